"""Limits and outages, which a run that nobody is waiting for sits out."""

import itertools

import pytest

from automations.model.execution import progress
from automations.runs import outages
from jobs import waiting
from tests.automations.runs import steps
from tests.automations.runs.steps import HOURLY, told
from tests.harness import wait_for
from tests.standins.model import Reply
from tests.standins.rationed import Bucket, Rationed


@pytest.fixture
def model(brisk, monkeypatch):
    monkeypatch.setattr(waiting, "SHOW_SECONDS", 0.01)
    with Rationed(responder=lambda _: "Hello.") as model:
        yield model


def held_up(daybook, name="Digest"):
    return wait_for(lambda: (runs := daybook.runs(name)) and runs[0].wait and runs[0])


def owners_heard(daybook, redis_server, words):
    daybook.call(outages.announce)
    wait_for(lambda: not redis_server.client.exists("daybook:agenda:outbox"))
    return sum(words in card for card in told(redis_server))


def test_a_run_sits_out_a_long_outage_across_workers_and_the_owners_hear_of_its_start_and_end(
    daybook, model, redis_server, monkeypatch
):
    monkeypatch.setattr(waiting, "SHOW_SECONDS", 0.5)  # longer than a try takes, as it is in earnest
    daybook.start("worker")
    daybook.save(schedule=HOURLY, max_retries=0, timeout_seconds=60)
    model.go_down(600)
    steps.fire(daybook)
    run = held_up(daybook)

    assert "HTTP 503" in run.wait.reason
    for door in (("runs", "Digest"), ("result", run.id), ("show", "Digest"), ("list",)):
        wait_for(lambda door=door: "waiting" in daybook.cli(*door).lower())
    assert "HTTP 503" in wait_for(lambda: daybook.cli("runs", "Digest", "--json")[0]["waiting"])
    assert owners_heard(daybook, redis_server, "outage") == 0

    daybook.stop()
    daybook.advance(minutes=30)
    daybook.start("worker")
    wait_for(lambda: owners_heard(daybook, redis_server, "waiting out an outage"))
    model.go_down(0)

    run = steps.ended(daybook, run)
    assert (run.status, len(run.tasks[0].attempts)) == ("succeeded", 1)
    assert daybook.show().waiting_for is None
    assert [owners_heard(daybook, redis_server, "outage") for _ in range(2)] == [2, 2]


def test_after_an_hour_a_run_gives_up_and_the_next_covers_its_period(
    daybook, model, redis_server, monkeypatch
):
    # The clock has to jump during a pause: between two tries, the hour would not count as waiting.
    monkeypatch.setattr(progress, "BACKOFF_SECONDS", 3)
    daybook.start("worker")
    daybook.save(schedule={"when": "daily"})
    model.go_down(600)
    steps.fire(daybook)
    run = held_up(daybook)

    daybook.advance(minutes=60)

    assert "waits for an hour at most" in steps.ended(daybook, run).reason
    assert "HTTP 503" in told(redis_server)[0]
    model.go_down(0)
    steps.fire(daybook)
    assert daybook.wait_for_run(count=2).since == run.since


def test_a_tasks_own_time_limit_stands_still_while_it_waits(daybook, model):
    daybook.start("worker")
    daybook.save(schedule=HOURLY, max_retries=0, tasks=[{"instruction": "Greet.", "timeout_seconds": 1}])
    model.go_down(1.3)
    steps.fire(daybook)

    assert daybook.wait_for_run().status == "succeeded"


def test_someone_who_pressed_run_now_is_told_of_an_outage_or_a_limit_at_once(daybook, model, redis_server):
    daybook.start("worker")
    daybook.save()
    model.go_down(600)
    assert "HTTP 503" in steps.ran(daybook).reason

    model.go_down(0)
    model.buckets["requests"] = bucket = Bucket("requests", 1)
    bucket.drain()
    steps.run_now(daybook)
    wait_for(lambda: "limiting the rate" in told(redis_server)[-1])


@pytest.mark.parametrize("tells", [True, False])
def test_a_burst_over_the_providers_limit_loses_nothing(daybook, model, tells):
    daybook.start("worker")
    for number in range(6):
        daybook.save(name=f"Digest {number}", schedule=HOURLY, max_retries=0)
    model.tells, model.buckets["requests"] = tells, Bucket("requests", 600)
    model.buckets["requests"].drain(seconds=0.3)
    daybook.move_to(daybook.show("Digest 0").next_run)

    assert {daybook.wait_for_run(f"Digest {number}").status for number in range(6)} == {"succeeded"}
    assert len(model.requests) == 6


def test_parts_that_were_condensed_outlive_their_worker(daybook, model, slack, team, redis_server):
    daybook.env["DAYBOOK_CONTEXT_TOKENS"] = "4000"
    for number in range(120):
        slack.seed(
            team.editor, team.support, f"Report {number}: the printer on the third floor is jammed again."
        )
    count = itertools.count()
    model.responder = lambda _: Reply("Notes.", hold=next(count) == 1)
    daybook.start("worker")
    daybook.save(tasks=[{"instruction": "Summarise.", "channels": ["#support"]}])
    run = steps.run_now(daybook)
    wait_for(
        lambda: (
            len(model.requests) > 1
            and redis_server.client.hlen(f"daybook:condensed:{run.id}") == len(model.requests) - 1
        )
    )

    daybook.stop()
    daybook.start("worker")

    assert steps.ended(daybook, run).status == "succeeded"
    answered = [request.text for request in model.requests if request.status == 200]
    assert len(answered) == len(set(answered)) > 2
    assert not redis_server.client.keys("daybook:condensed:*")


def test_a_missed_slot_is_reported_once_needs_attention_and_leaves_no_gap(daybook, redis_server):
    daybook.save(schedule={"when": "every Monday at 9"})

    first = steps.fire(daybook, minutes=62)

    (notice,) = told(redis_server)
    assert "Missed" in notice and '"action":"run"' in notice
    assert "Digest" in daybook.cli("list", "--only", "needs_attention")
    steps.fire(daybook)
    run = steps.carry_out(daybook, daybook.runs()[0])
    assert (first - run.since).days == 7
    assert "Digest" not in daybook.cli("list", "--only", "needs_attention")

    steps.fire(daybook, days=22)
    assert len(told(redis_server)) == 2
