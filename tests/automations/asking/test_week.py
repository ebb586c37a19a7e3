"""A stand-up of eight people in three time zones, and a rotation, through a week with restarts."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from tests.automations.asking.conftest import go_to, settle, summarising
from tests.standins.slack import pings_in, text_of

TOKYO, BERLIN, NEW_YORK = "Asia/Tokyo", "Europe/Berlin", "America/New_York"
ZONES = dict.fromkeys(["aki", "ren"], TOKYO) | dict.fromkeys(["eva", "jon", "mia"], BERLIN)
ZONES |= dict.fromkeys(["dan", "liz", "sam"], NEW_YORK)
ASKED_AT = {TOKYO: 0, BERLIN: 8, NEW_YORK: 14}  # the hour in UTC of 09:15 there, in January
MONDAY = datetime(2035, 1, 8, tzinfo=UTC)
QUESTION, NUDGE = "Reply here by", "only reminder"


def test_nobody_is_asked_or_nudged_twice_and_each_turn_is_one_persons(daybook, slack, model):
    people = {name: slack.add_user(name, tz=zone) for name, zone in ZONES.items()}
    names = {id: name for name, id in people.items()}
    eng, ops = (slack.add_channel(name, people.values()) for name in ("eng", "ops"))
    model.script(*[summarising] * 5)
    daybook.move_to(MONDAY - timedelta(hours=12))
    daybook.start()
    daybook.save(
        people["eva"],
        name="Stand-up",
        schedule={"when": "every weekday at 9:15", "timezone": BERLIN},
        tasks=[
            {"instruction": "What's new?", "ask": {"people": ["#eng"], "minutes": 45, "local_time": True}}
        ],
        destinations=["#eng"],
        timeout_seconds=60,
    )
    daybook.save(
        people["eva"],
        name="On call",
        schedule={"when": "every weekday at 9:15", "timezone": BERLIN},
        tasks=[{"instruction": "Watch the pager.", "reminder": True}],
        rotation=["@eva", "@jon", "@mia"],
        destinations=["#ops"],
    )

    def restart():
        daybook.stop()
        daybook.start()

    def sent(words):
        return Counter(name for name, id in people.items() for _ in slack.posts(id, words))

    asked, nudged = Counter(), Counter()
    for day in range(5):
        for zone, hour in ASKED_AT.items():
            at = MONDAY + timedelta(days=day, hours=hour, minutes=15)
            here = [name for name in ZONES if ZONES[name] == zone and not (name == "liz" and day in (1, 2))]
            here = [name for name in here if not (name == "ren" and day > 2)]
            settle(daybook)
            daybook.move_to(at)
            if hour == list(ASKED_AT.values())[day % 3] and day < 3:  # while the questions are going out
                restart()
                daybook.advance(seconds=20)
            settle(daybook)
            asked.update(here)
            assert sent(QUESTION) - sent(NUDGE) == asked

            silent = {"sam", "jon"} if day == 3 else {"sam"}
            for name in set(here) - silent:
                special = {("liz", 0): "away until Thursday", ("ren", 2): "stop", ("mia", 1): "skip"}
                special["dan", 0] = "blocked on eva"
                slack.say(people[name], people[name], special.get((name, day), f"day {day}"))
            nudged.update(silent & set(here))
            if (day, zone) == (3, BERLIN):
                settle(daybook)
                restart()
            go_to(daybook, at + timedelta(minutes=31))
            assert sent(NUDGE) == nudged

        assert len(slack.messages(eng)) == day and daybook.runs("Stand-up")[0].standing == "waiting"
        if day == 4:  # it is down when the summary is due, for longer than any other wait may last
            daybook.stop()
            daybook.move_to(MONDAY + timedelta(days=day, hours=18))
            daybook.start()
        go_to(daybook, max(daybook.now(), MONDAY + timedelta(days=day, hours=15)))
        if day == 0:
            daybook.cli("rotation", "On call", "swap", "@jon", "@mia")
        if day == 2:
            daybook.cli("rotation", "On call", "skip")

    go_to(daybook, MONDAY + timedelta(days=6, hours=12))
    assert (sent(QUESTION) - sent(NUDGE), sent(NUDGE)) == (asked, nudged)
    summaries = [text_of(post) for post in slack.messages(eng)]
    assert [run.status for run in daybook.runs("Stand-up")] == ["succeeded"] * 5 and len(summaries) == 5
    assert "6 of 8 answered" in summaries[0] and "Did not reply: sam. Away: liz." in summaries[0]
    assert "Skipped: mia. Away: liz." in summaries[1]
    assert "Did not reply: jon, sam. Opted out: ren." in summaries[3]
    assert all(
        "dan is blocked on eva" in one and f"aki: day {day}" in one for day, one in enumerate(summaries)
    )
    assert not slack.pinged(eng)
    turns = [[names[id] for id in pings_in(post)] for post in slack.messages(ops)]
    assert turns == [["eva"], ["mia"], ["jon"], ["jon"], ["mia"]]
    assert len(model.requests) == 5  # no answer was a chat turn
