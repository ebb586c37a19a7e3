from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from automations.manage import actions, admin, controls
from automations.model.definition.automation import MAX_WAITING
from automations.model.execution.slots import MAX_MISSED_LISTED
from automations.model.messaging.places import OPERATOR
from automations.notebooks import notes
from automations.runs import firing
from automations.store import agendas
from automations.support.errors import Stale
from tests.automations.runs import steps
from tests.automations.runs.steps import HOURLY, NOTED, carry_out, fire, outcomes
from tests.harness import wait_for

EVERY_MINUTE = {"when": "every minute"}
IN_HALF_AN_HOUR = {"when": "in 30 minutes"}


def test_a_due_automation_runs_and_saves_a_dated_note(daybook, model):
    model.script("Hello.")
    daybook.start()
    saved = daybook.save(schedule=HOURLY, tasks=[NOTED])

    daybook.move_to(saved.next_run)
    run = daybook.wait_for_run()

    assert (run.status, run.output, run.credits, run.due) == ("succeeded", "Hello.", 1, saved.next_run)
    (note,) = daybook.call(notes.notes, OPERATOR, "digests")
    assert (note.title, note.text) == (f"Digest — {saved.next_run.date()}", "Hello.")


def test_a_restart_after_a_finished_slot_repeats_nothing(daybook, model, redis_server):
    model.responder = "Hello."
    daybook.start("worker")
    saved = daybook.save(schedule={"when": "daily at 22:00"}, tasks=[NOTED], destinations=["terminal"])
    daybook.move_to(saved.next_run)
    daybook.wait_for_run()

    daybook.stop()
    daybook.advance(minutes=30)
    daybook.start("worker")
    daybook.call(firing.fire, saved.id)

    assert (len(daybook.runs()), len(steps.told(redis_server)), steps.saved_notes(daybook)) == (
        1,
        1,
        ["Hello."],
    )


def test_race_of_many_workers_to_fire_one_slot_makes_one_run(daybook):
    saved = daybook.save(schedule=HOURLY, if_running="always")
    daybook.move_to(saved.next_run)

    steps.together(daybook, *(firing.fire(daybook.service, saved.id) for _ in range(10)))

    assert (len(daybook.runs()), outcomes(daybook)) == (1, ["ran"])


@pytest.mark.parametrize("fired", [False, True])
def test_race_of_a_death_with_a_firing_never_loses_the_slot(daybook, model, fired):
    model.script("Hello.")
    saved = daybook.save(schedule=HOURLY)
    daybook.move_to(saved.next_run)
    daybook.call(agendas.take, "due", 1)
    if fired:
        daybook.call(firing.fire, saved.id)

    daybook.advance(seconds=16)
    daybook.start("worker")

    assert daybook.wait_for_run().status == "succeeded"
    assert outcomes(daybook) == ["ran"]


def test_race_of_a_pause_with_a_firing_leaves_one_cancelled_run(daybook):
    saved = daybook.save(schedule=HOURLY)
    daybook.move_to(saved.next_run)

    service = daybook.service
    steps.together(daybook, controls.pause(service, OPERATOR, "Digest"), firing.fire(service, saved.id))

    assert [run.status for run in daybook.runs()] == ["cancelled"]
    assert (len(outcomes(daybook)), daybook.show().next_run) == (1, None)


def test_a_due_slot_that_has_no_job_is_fired_by_the_sweep(daybook, model, redis_server):
    model.script("Hello.")
    daybook.start("worker")
    saved = daybook.save(schedule=HOURLY)
    wait_for(lambda: redis_server.client.scard("rq:workers"))
    daybook.offset = saved.next_run - datetime.now(UTC)  # unlike `move_to`, this rings nobody

    daybook.start("scheduler")

    assert daybook.wait_for_run().status == "succeeded"


@pytest.mark.parametrize("day", ["2027-03-28", "2027-10-31"])
def test_firings_keep_their_local_time_across_a_clock_change(daybook, day):
    berlin = ZoneInfo("Europe/Berlin")
    sunday = datetime.fromisoformat(day).replace(tzinfo=berlin)
    daybook.move_to(sunday - timedelta(hours=1))
    daybook.save(name="Night", schedule={"when": "30 2 * * *", "timezone": berlin.key})
    daybook.save(schedule={"when": "0 9 * * 1-5", "timezone": berlin.key})

    nights = [fire(daybook, "Night").astimezone(berlin) for _ in range(2)]
    morning = fire(daybook).astimezone(berlin)

    assert [night.date() - sunday.date() for night in nights] == [timedelta(0), timedelta(days=1)]
    assert f"{morning:%a %H:%M}" == "Mon 09:00"


def test_daily_five_times_survives_a_restart_and_completes(daybook, model):
    model.responder = "Hello."
    daybook.start("worker")
    daybook.save(schedule={"when": "daily at 9am, 5 times"})

    for count in range(1, 6):
        daybook.move_to(daybook.show().next_run)
        daybook.wait_for_run(count=count)
        if count == 2:
            daybook.stop()
            daybook.start("worker")

    assert (daybook.show().status, outcomes(daybook)) == ("completed", ["ran"] * 5)


def test_run_now_on_a_one_off_says_that_it_will_still_fire_and_offers_to_cancel_that(daybook):
    saved = daybook.save(schedule=IN_HALF_AN_HOUR)

    card = daybook.call(actions.press, OPERATOR, "run", saved.id)
    assert "will still run" in card.status
    assert daybook.show().next_run == saved.next_run

    daybook.call(actions.press, OPERATOR, card.buttons[-1].action, card.buttons[-1].value)
    assert daybook.show().next_run is None


def test_after_a_downtime_only_the_latest_slot_runs(daybook):
    daybook.save(schedule=HOURLY, if_running="queue")

    first = fire(daybook, hours=3, minutes=10)

    assert outcomes(daybook) == ["missed", "missed", "missed", "ran"]
    latest, *missed = daybook.runs()
    assert (latest.status, latest.due) == ("pending", first + timedelta(hours=3))
    assert {(run.status, run.reason[:11], run.credits) for run in missed} == {("cancelled", "Not started", 0)}


def test_a_month_of_missed_minutes_is_covered_by_a_bounded_number_of_records(daybook):
    daybook.save(schedule=EVERY_MINUTE)

    first = fire(daybook, days=30)

    oldest, following, *rest = steps.slots(daybook)
    assert (oldest.due, oldest.through) == (first, following.due - timedelta(minutes=1))
    assert len(rest) == MAX_MISSED_LISTED


def test_a_one_off_over_an_hour_late_is_not_started_and_its_owner_is_told(daybook, redis_server):
    daybook.save(schedule=IN_HALF_AN_HOUR)

    fire(daybook, minutes=61)

    assert (outcomes(daybook), daybook.show().status, steps.spent(daybook)) == (["missed"], "completed", 0)
    (notice,) = steps.told(redis_server)
    assert "Not started" in notice


def test_a_run_that_no_worker_took_for_an_hour_is_not_started(daybook, model):
    daybook.save()
    run = steps.run_now(daybook)

    daybook.advance(minutes=61)
    daybook.start("worker")

    assert steps.ended(daybook, run).reason.startswith("Not started")
    assert not model.requests


@pytest.mark.parametrize("was_running", [False, True])
def test_a_run_left_by_a_downtime_does_not_make_the_next_slot_an_overlap(daybook, was_running):
    daybook.save(schedule=HOURLY)
    fire(daybook)
    if was_running:
        steps.claim(daybook, daybook.runs()[0])

    fire(daybook, minutes=5)

    assert [run.status for run in daybook.runs()] == ["pending", "timed_out" if was_running else "cancelled"]


def test_an_overlap_is_skipped_by_default_and_is_not_listed_among_the_runs(daybook):
    daybook.save(schedule=EVERY_MINUTE)
    fire(daybook)

    fire(daybook)

    assert (outcomes(daybook), len(daybook.runs())) == (["ran", "skipped"], 1)
    with pytest.raises(Stale, match="already running"):
        steps.run_now(daybook)


def test_the_owner_of_a_one_off_that_is_skipped_is_told(daybook, redis_server):
    daybook.save(schedule=IN_HALF_AN_HOUR)
    steps.run_now(daybook)

    fire(daybook)

    assert "Skipped" in steps.told(redis_server)[0]


def test_queued_runs_are_limited_and_go_singly_in_order(daybook):
    daybook.save(schedule=EVERY_MINUTE, if_running="queue")
    for _ in range(MAX_WAITING + 2):
        fire(daybook)
    first, second, third, *_ = daybook.runs()[::-1]

    def ready():
        return [run.id for run in daybook.runs() if run.ready_at and not run.finished]

    assert outcomes(daybook) == ["ran"] * (MAX_WAITING + 1) + ["skipped"]
    assert (ready(), steps.claim(daybook, second)) == ([first.id], None)
    carry_out(daybook, first)
    assert ready() == [second.id]
    daybook.call(controls.cancel, OPERATOR, second.id)
    assert ready() == [third.id]


def test_a_queued_runs_lateness_begins_when_its_turn_comes(daybook):
    daybook.save(if_running="queue", timeout_seconds=86_400)
    first, second = steps.run_now(daybook), steps.run_now(daybook)
    claimed = steps.claim(daybook, first)

    daybook.advance(hours=3)
    daybook.call(steps.running.report, claimed, steps.done())

    assert carry_out(daybook, second).status == "succeeded"


def test_always_lets_runs_overlap(daybook, model):
    daybook.start("worker")
    daybook.save(if_running="always")

    steps.in_flight(daybook, model)
    steps.in_flight(daybook, model)

    assert [run.status for run in daybook.runs()] == ["running", "running"]


def test_a_slot_that_comes_while_everything_is_paused_is_recorded(daybook):
    daybook.save(schedule=HOURLY)
    daybook.call(admin.set_policy, OPERATOR, paused=True)

    fire(daybook)

    assert (outcomes(daybook), daybook.runs()) == (["paused"], [])


def test_a_day_of_quiet_checks_leaves_history_and_no_post_note_or_charge(daybook, redis_server):
    daybook.save(schedule=HOURLY, tasks=[NOTED], destinations=["terminal"])

    for _ in range(24):
        fire(daybook)
        carry_out(daybook, daybook.runs()[0], steps.done("", quiet=True))

    assert (outcomes(daybook), len(daybook.runs())) == (["quiet"] * 24, 24)
    assert (steps.told(redis_server), steps.spent(daybook)) == ([], 0)
    assert not redis_server.client.keys("daybook:note:*")


def test_a_period_runs_from_the_last_scheduled_success_and_run_now_does_not_move_it(daybook):
    daybook.save(schedule=HOURLY)
    first = fire(daybook)
    assert carry_out(daybook, daybook.runs()[0]).since == first - timedelta(hours=1)

    daybook.advance(minutes=20)
    carry_out(daybook, steps.run_now(daybook))
    fire(daybook)
    daybook.call(controls.cancel, OPERATOR, daybook.runs()[0].id)
    fire(daybook)

    assert daybook.runs()[0].since == first
