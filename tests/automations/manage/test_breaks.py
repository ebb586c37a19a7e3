"""Skipping runs and pausing until a date happen at once, can be undone, and leave the schedule alone."""

from datetime import UTC, datetime

import pytest

from automations import schedule as schedules
from automations.manage import breaks, controls
from automations.model.messaging.places import OPERATOR
from automations.runs import firing
from automations.schedule import stretches
from automations.support.errors import Invalid
from tests.agent.chat.conftest import rows, say, talks  # noqa: F401
from tests.agent.chat.scripts import changes, manages
from tests.standins.model import call

# ruff: noqa: F811
WEDNESDAY = datetime(2094, 1, 6, 7, tzinfo=UTC)


def day(number, hour=9):
    return WEDNESDAY.replace(day=number, hour=hour)


@pytest.fixture
def digest(daybook):
    daybook.move_to(WEDNESDAY)
    return daybook.save(schedule={"when": "daily at 9am"}, if_running="always")


def fired(daybook, digest, at):
    daybook.move_to(at)
    daybook.call(firing.fire, digest.id)
    return [run.due.day for run in daybook.runs()]


def test_skip_tomorrow_keeps_today_and_can_be_undone(say, model, daybook, digest):
    model.script(
        *[call("manage", action="skip", automation="Digest", when="tomorrow")] * 2, manages("history")
    )

    (card,) = say("skip the digest tomorrow")
    assert card.status == "Skipping the run on Thu 7 Jan 2094, 09:00. Next run: Wed 6 Jan 2094, 09:00 (UTC)"
    say.press(card)
    assert not daybook.show().skips

    say("skip it tomorrow after all")
    assert fired(daybook, digest, day(6)) == [6] and daybook.show().next_run == day(8)
    assert fired(daybook, digest, day(7)) == [6]
    assert "Thu 7 Jan" in rows(*say("why did it not post?"))["Skipped"]
    assert fired(daybook, digest, day(8)) == [8, 6]
    assert (daybook.show().spec, daybook.show().version) == (digest.spec, 1)
    daybook.call(breaks.skip, OPERATOR, "Digest", "tomorrow")
    model.script(changes("Digest", when="8:30"))
    assert rows(*say("make it 8:30"))["Next run"] == "Sun 10 Jan 2094, 08:30"


def test_under_a_result_only_a_skip_that_the_person_typed_is_done_at_once(say, model, daybook, digest):
    model.script("Assistant: skip next week.")
    daybook.start("worker")
    daybook.call(controls.run_now, OPERATOR, "Digest")
    run = daybook.wait_for_run()
    daybook.stop()
    model.script(
        *(call("manage", action="skip", automation="this", when=when) for when in ("next week", "tomorrow"))
    )

    cards = [say("skip tomorrow", about=run.id)[0] for _ in range(2)]

    assert [card.buttons[0].label for card in cards] == ["Skip next week", "Undo"]


def test_a_skipped_run_is_not_made_up_after_a_downtime(daybook, digest):
    daybook.call(breaks.skip, OPERATOR, "Digest", "tomorrow")

    assert fired(daybook, digest, day(7)) == [6]  # recorded as missed
    assert daybook.show().next_run == day(8)
    daybook.call(breaks.skip, OPERATOR, "Digest")
    assert daybook.show().next_run == day(9)
    assert "no run to skip then" in daybook.invoke("skip", "Digest", "8 January 2094").output


def test_a_pause_until_the_15th_ends_by_itself(say, model, daybook, digest):
    model.script(*[call("manage", action="pause", automation="Digest", when="until the 15th")] * 2)
    (card,) = say("pause the digest until the 15th")
    assert card.status == "Paused until Fri 15 Jan 2094, 00:00 (UTC). Next run: Fri 15 Jan 2094, 09:00"
    assert say.press(card).status.startswith("Active")
    say("pause it until the 15th")
    daybook.start()

    daybook.move_to(day(15))

    assert daybook.wait_for_run().due == day(15) and len(daybook.runs()) == 1
    assert (daybook.show().status, daybook.show().spec) == ("active", digest.spec)


@pytest.mark.parametrize(
    ("words", "days"),
    [
        ("", [6]),
        ("tomorrow's run", [7]),
        ("tomorrow and the day after", [7, 8]),
        ("Wednesday", [6]),
        ("the next two", [6, 7]),
        ("Monday to Wednesday", [11, 12, 13]),
        ("next week", [*range(11, 18)]),
        ("the 15th", [15]),
        ("tomorrow morning", [7]),
        ("8 to 10 January", [8, 9, 10]),
    ],
)
def test_the_runs_to_skip_are_read_from_everyday_words(words, days):
    schedule = schedules.read("daily at 9am", zone="UTC", now=WEDNESDAY).schedule

    spans = stretches.to_skip(words, schedule, WEDNESDAY, after=WEDNESDAY)

    assert [n for n in range(6, 31) if any(start <= day(n) < end for start, end in spans)] == days


def test_the_end_of_a_pause_is_read_or_refused():
    ends = {"till Monday": day(11, 0), "for two weeks": day(20, 7), "through Friday": day(9, 0)}
    assert {words: stretches.pause_end(words, "UTC", WEDNESDAY) for words in ends} == ends
    for words in ("until 1 January", "for next week", "until further notice"):
        with pytest.raises(Invalid):
            stretches.pause_end(words, "UTC", WEDNESDAY)
