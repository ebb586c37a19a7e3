import pytest

from agent import meter
from automations.manage import admin, controls
from automations.model.execution.progress import MAX_INTERRUPTIONS, Acted, Erred, HandedBack
from automations.model.execution.results import Usage
from automations.model.messaging.places import OPERATOR
from automations.runs import running
from automations.store import agendas
from automations.support.errors import Failure, NotFound
from tests.automations.runs import steps
from tests.automations.runs.steps import NOTED, claim, current, done, in_flight, ran
from tests.standins.model import Reply, call, error

TWO = [NOTED, {"instruction": "Go on."}]


@pytest.fixture
def working(daybook, brisk):
    daybook.start("worker")


def test_tasks_run_in_order_and_the_run_records_everything(daybook, model, working):
    model.script(Reply("First.", usage=(10, 2)), Reply("Second.", usage=(20, 3)), "A.", "B.")
    saved = daybook.save(tasks=TWO)

    run = ran(daybook)

    assert "First." in model.requests[1].text
    assert (run.spec, run.trigger, run.output, run.credits) == (saved.spec, "manual", "Second.", 2)
    assert [(task.result.text, len(task.attempts)) for task in run.tasks] == [("First.", 1), ("Second.", 1)]
    assert run.usage == Usage(model_calls=2, input_tokens=30, output_tokens=5)
    assert (run.last_success, ran(daybook).last_success) == (None, run.due)


def test_an_answer_that_was_cut_short_needs_attention(daybook, model, working):
    model.script(Reply("It beg", finish_reason="length"))
    daybook.save()

    assert ran(daybook).status == "needs_attention"


def test_an_answer_with_half_a_surrogate_pair_is_stored(daybook, model, working):
    model.script("Done \ud83d")
    daybook.save()

    assert ran(daybook).output == "Done ?"


def test_a_worker_has_more_requests_open_than_the_http_librarys_default(daybook, model, working):
    model.responder = Reply("Late.", hold=True)
    daybook.save(if_running="always")

    for _ in range(110):
        steps.run_now(daybook)

    assert model.wait_for(lambda: len(model.requests) == 110)


def test_a_worker_never_has_more_runs_in_flight_than_its_concurrency(daybook, model):
    daybook.env["DAYBOOK_CONCURRENCY"] = "2"
    model.responder = reply = Reply("Late.", hold=True)
    names = [daybook.save(name=f"Digest {n}", schedule=steps.HOURLY).name for n in range(5)]
    daybook.start("worker")

    daybook.advance(hours=1)
    model.wait_for(lambda: len(model.requests) == 2 and all(map(daybook.runs, names)))

    assert sorted(daybook.runs(name)[0].status for name in names) == ["pending"] * 3 + ["running"] * 2
    reply.release()
    assert {daybook.wait_for_run(name).status for name in names} == {"succeeded"}


def test_at_its_limit_a_run_stops_where_it_is(daybook, model, working):
    model.script("First.", Reply("Late.", hold=True))
    daybook.save(tasks=TWO, timeout_seconds=1)

    run = ran(daybook)

    assert (run.status, run.credits, steps.saved_notes(daybook)) == ("timed_out", 1, ["First."])
    assert (run.tasks[1].status, run.tasks[1].attempts[0].error) == ("timed_out", run.reason)
    model.wait_for(lambda: model.requests[1].hung_up)


def test_a_task_out_of_its_own_time_is_retried_and_then_times_the_run_out(daybook, model, working):
    model.responder = Reply("Late.", hold=True)
    daybook.save(tasks=[{**NOTED, "timeout_seconds": 1, "max_retries": 1}], max_retries=5)

    run = ran(daybook)

    assert (run.status, len(run.tasks[0].attempts), run.credits) == ("timed_out", 2, 0)


def test_a_retry_that_works_is_charged_once_and_keeps_the_error(daybook, model, working):
    model.script(error("server"), "Hello.")
    daybook.save()

    run = ran(daybook)

    assert (run.status, steps.spent(daybook)) == ("succeeded", 1)
    assert "HTTP 500" in run.tasks[0].attempts[0].error


@pytest.mark.parametrize(
    ("kind", "tries"), [("server", 3), ("bad_key", 1), ("no_quota", 1), ("unknown_model", 1)]
)
def test_only_errors_that_may_pass_are_retried(daybook, model, working, kind, tries):
    model.responder = error(kind)
    daybook.save()

    assert (ran(daybook).status, len(model.requests)) == ("failed", tries)


@pytest.mark.parametrize(
    ("kind", "waits"), [("exponential", [1, 2, 4]), ("linear", [1, 2, 3]), ("none", [0, 0, 0])]
)
def test_backoff_grows_as_chosen(daybook, kind, waits):
    daybook.save(max_retries=3, retry_backoff=kind)
    run = claim(daybook, steps.run_now(daybook))

    for _ in waits:
        daybook.move_to(run.tasks[0].attempts[-1].started_at)
        daybook.advance(milliseconds=1)
        run = daybook.call(running.report, run, Erred(Failure("Down."), Usage()))

    attempts = run.tasks[0].attempts
    assert [(attempts[n + 1].started_at - attempts[n].ended_at).total_seconds() for n in range(3)] == waits


def test_retry_after_is_honoured(daybook, model, working):
    model.script(error("rate_limit", retry_after=0.3), "Hello.")
    daybook.save(retry_backoff="none")

    assert ran(daybook).status == "succeeded"
    assert model.requests[1].arrived - model.requests[0].arrived >= 0.29


def test_a_retry_after_beyond_the_limit_fails_at_once(daybook, model, working):
    model.script(error("rate_limit", retry_after=3_600))
    daybook.save()

    assert "no time left" in ran(daybook).reason


def test_a_backoff_outlives_a_hand_back(daybook):
    daybook.save()
    run = claim(daybook, steps.run_now(daybook))
    run = daybook.call(running.report, run, Erred(Failure("Slow down.", retry_after=120), Usage()))

    daybook.call(running.report, run, HandedBack(Usage()))

    assert claim(daybook, run).tasks[0].attempts == run.tasks[0].attempts


@pytest.mark.parametrize(("cap", "words"), [("MAX_MODEL_CALLS", "model calls"), ("MAX_TOKENS", "tokens")])
def test_caps_hold_across_a_runs_tasks(daybook, model, working, monkeypatch, cap, words):
    monkeypatch.setattr(meter, cap, 1)
    model.responder = "Hello."
    daybook.save(tasks=TWO)

    run = ran(daybook)

    assert (run.status, len(model.requests)) == ("failed", 1)
    assert words in run.reason


def test_a_model_that_calls_tools_for_ever_is_stopped_with_a_reason(daybook, model, working, monkeypatch):
    monkeypatch.setattr(meter, "MAX_TOOL_CALLS", 3)
    model.responder = call("look")
    daybook.save()

    run = ran(daybook)

    assert (run.status, run.usage.tool_calls, run.credits) == ("failed", 3, 0)
    assert "limit of 3 tool calls" in run.reason


def test_cancel_shows_at_once_closes_the_request_and_keeps_what_was_saved(daybook, model, working):
    model.script("First.", Reply("Late.", hold=True))
    daybook.save(tasks=TWO)
    run = steps.run_now(daybook)
    model.wait_for(lambda: len(model.requests) == 2)

    daybook.cli("cancel", run.id)

    assert current(daybook, run).status == "cancelled"
    model.wait_for(lambda: model.requests[1].hung_up)
    assert (steps.saved_notes(daybook), steps.spent(daybook)) == (["First."], 1)


def test_pause_cancels_the_run_in_progress_and_those_waiting(daybook, model, working):
    daybook.save(if_running="queue", schedule=steps.HOURLY)
    in_flight(daybook, model)
    steps.run_now(daybook)

    daybook.cli("pause", "Digest")

    assert [run.status for run in daybook.runs()] == ["cancelled", "cancelled"]
    model.wait_for(lambda: model.requests[0].hung_up)
    model.script("Even when paused.")
    assert (ran(daybook).status, daybook.show().next_run) == ("succeeded", None)


def test_delete_stops_the_run_and_keeps_the_notes(daybook, model, working):
    model.script("Hello.")
    daybook.save(tasks=[NOTED])
    ran(daybook)
    run, _ = in_flight(daybook, model)

    daybook.call(admin.delete, OPERATOR, "Digest")

    model.wait_for(lambda: model.requests[1].hung_up)
    assert steps.saved_notes(daybook) == ["Hello."]
    with pytest.raises(NotFound):
        current(daybook, run)


def test_race_of_a_cancel_with_a_finish_has_one_winner(daybook):
    daybook.save(tasks=[NOTED])
    run, service = claim(daybook, steps.run_now(daybook)), daybook.service

    steps.together(daybook, controls.cancel(service, OPERATOR, run.id), running.report(service, run, done()))

    assert (current(daybook, run).status, steps.spent(daybook)) in {("cancelled", 0), ("succeeded", 1)}


def test_race_of_a_stalled_worker_with_its_successor_saves_and_charges_once(daybook):
    daybook.save(tasks=[NOTED])
    stalled = claim(daybook, steps.run_now(daybook))
    successor = claim(daybook, stalled)

    daybook.call(running.report, stalled, done("Stale."))
    for _ in range(2):
        daybook.call(running.report, successor, done("Fresh."))

    assert (steps.saved_notes(daybook), steps.spent(daybook)) == (["Fresh."], 1)


def test_race_of_a_lapsed_lease_with_its_claim_leaves_the_run_to_others(daybook):
    daybook.save()
    run = steps.run_now(daybook)
    _, until = daybook.call(agendas.take, "runs", 1)

    daybook.advance(seconds=16)

    assert daybook.call(running.claim, run.id, until) is None


def test_a_live_worker_keeps_its_run_by_renewing_a_lease_that_has_lapsed(daybook):
    daybook.save()
    run = steps.run_now(daybook)
    daybook.call(agendas.take, "runs", 1)

    daybook.advance(seconds=20)
    daybook.call(agendas.renew, "runs", [run.id])

    assert daybook.call(agendas.take, "runs", 1)[0] == []


def test_a_task_that_had_acted_is_not_repeated_after_its_worker_dies(daybook, model):
    daybook.save()
    run = daybook.call(running.report, claim(daybook, steps.run_now(daybook)), Acted())

    daybook.start("worker")
    run = steps.ended(daybook, run)

    assert (run.status, model.requests) == ("failed", [])
    assert "acted on the outside world" in run.reason


def test_a_task_that_keeps_losing_its_worker_fails(daybook):
    daybook.save()
    run = steps.run_now(daybook)

    claims = [claim(daybook, run) for _ in range(MAX_INTERRUPTIONS + 1)]

    assert (all(claims[:-1]), current(daybook, run).status) == (True, "failed")


def test_a_run_three_minutes_past_its_limit_times_out_and_the_next_starts(daybook, model, working):
    daybook.save(if_running="queue")
    stuck, _ = in_flight(daybook, model)
    following = steps.run_now(daybook)
    model.script("Hello.")

    daybook.advance(seconds=600 + 181)

    assert steps.ended(daybook, following).status == "succeeded"
    assert current(daybook, stuck).status == "timed_out"


def test_parallel_runs_cannot_overspend(daybook, model, redis_server):
    steps.allow_credits(daybook, 7)
    model.responder = "Hello."
    daybook.save(if_running="always")
    for _ in range(30):
        steps.run_now(daybook)

    daybook.start("worker", "worker")
    daybook.wait_for_run(count=30)

    assert sorted(run.cause or "" for run in daybook.runs()) == [""] * 7 + ["credits"] * 23
    assert (steps.spent(daybook), len(model.requests)) == (7, 7)
