"""When arrivals get their run, and that none is lost on the way."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from automations.manage import admin, controls
from automations.model.execution import arrivals
from automations.model.workspace.credits import Plan
from automations.runs import backlog
from tests.automations.runs.triggers.steps import given_up, hooked, runs_after_a_look, save, waiting
from tests.harness import wait_for
from tests.standins.model import Reply, error


@pytest.fixture(autouse=True)
def answering(model):
    model.responder = lambda request: "Noted."


def test_what_comes_during_the_debounce_shares_one_run(daybook, model):
    sender = hooked(daybook, debounce_seconds=60)
    sender.send("first-call")
    daybook.advance(seconds=40)
    sender.send("second-call")
    daybook.advance(seconds=40)
    assert not runs_after_a_look(daybook)
    daybook.advance(seconds=21)
    run = daybook.wait_for_run()
    assert (run.trigger, run.set_off_by, run.credits) == ("event", "2 webhook calls", 1)
    assert model.requests[0].text.index("first-call") < model.requests[0].text.index("second-call")


def test_a_steady_stream_cannot_put_the_run_off_for_ever(daybook):
    sender = hooked(daybook, debounce_seconds=60)
    for _ in range(6):
        sender.send("again")
        daybook.advance(seconds=51)
    assert daybook.wait_for_run().set_off_by == "6 webhook calls"


def test_what_passes_the_rate_limit_waits_for_the_next_run(daybook, model):
    sender = hooked(daybook, max_runs_per_hour=1)
    sender.send("one")
    daybook.wait_for_run()
    sender.send("held-back")
    daybook.advance(minutes=59)
    assert len(runs_after_a_look(daybook)) == 1
    daybook.advance(minutes=1)
    daybook.wait_for_run(count=2)
    assert "held-back" in model.requests[1].text


@pytest.mark.parametrize(("overlap", "at_once"), [("skip", 1), ("queue", 1), ("always", 2)])
def test_what_comes_during_a_run_obeys_the_overlap_setting_and_is_kept(daybook, model, overlap, at_once):
    model.script(held := Reply("Slow.", hold=True))
    sender = hooked(daybook, {"if_running": overlap})
    sender.send("early-call")
    model.wait_for(lambda: model.requests)
    sender.send("late-call")
    assert len(runs_after_a_look(daybook)) == at_once
    held.release()
    daybook.wait_for_run(count=2)
    assert "late-call" in model.requests[1].text
    assert "early-call" not in model.requests[1].text


def test_each_call_of_a_burst_reaches_exactly_one_run(daybook, model, monkeypatch):
    monkeypatch.setattr(arrivals, "MAX_IN_RUN", 25)
    sender = hooked(daybook, max_runs_per_hour=60)
    with ThreadPoolExecutor(12) as pool:
        codes = list(pool.map(lambda n: sender.send(f"<event {n // 2}>", id=f"e{n // 2}"), range(120)))
    assert sorted(codes) == [200] * 60 + [202] * 60
    wait_for(lambda: not waiting(daybook))
    daybook.wait_for_run()
    told = "".join(request.text for request in model.requests)
    assert [told.count(f"event {n}>") + told.count(f"event {n}&") for n in range(60)] == [1] * 60


def test_a_pause_refuses_new_calls_and_keeps_those_that_were_accepted(daybook, model):
    model.script(Reply("Slow.", hold=True))
    sender = hooked(daybook)
    sender.send("in-the-run")
    model.wait_for(lambda: model.requests)
    sender.send("before-the-pause")
    daybook.cli("pause", "Digest")
    assert sender.send("during-the-pause") == 409
    assert len(runs_after_a_look(daybook)) == 1
    daybook.cli("resume", "Digest")
    assert daybook.wait_for_run(count=2).set_off_by == "2 webhook calls"
    assert model.requests[1].text.index("in-the-run") < model.requests[1].text.index("before-the-pause")
    assert not given_up(daybook)


def test_a_cancel_and_an_archive_say_what_they_give_up(daybook, model):
    model.script(Reply("Slow.", hold=True))
    sender = hooked(daybook, max_runs_per_hour=1)
    sender.send("a", id="cancelled-call")
    model.wait_for(lambda: model.requests)
    daybook.cli("cancel", daybook.runs()[0].id)
    sender.send("b", id="waiting-call")
    daybook.cli("archive", "Digest")
    assert given_up(daybook) == ["cancelled-call", "waiting-call"]
    assert (waiting(daybook), sender.send("c")) == (0, 409)


def test_nothing_starts_while_everything_is_paused(daybook):
    sender = hooked(daybook, debounce_seconds=60)
    sender.send("before")
    daybook.call(admin.set_policy, "operator", paused=True)
    assert sender.send("during") == 409
    daybook.advance(minutes=5)
    assert not runs_after_a_look(daybook)
    daybook.call(admin.set_policy, "operator", paused=False)
    daybook.advance(minutes=1)
    assert daybook.wait_for_run().set_off_by == "1 webhook call"


def test_what_a_failed_run_was_given_goes_to_a_later_one(daybook, model):
    model.script(error("bad_key"))
    hooked(daybook).send("precious")
    assert daybook.wait_for_run().status == "failed"
    assert len(runs_after_a_look(daybook)) == 1
    daybook.advance(minutes=15)
    assert daybook.wait_for_run(count=2).status == "succeeded"
    assert "precious" in model.requests[1].text


def test_an_arrival_that_keeps_failing_runs_is_given_up(daybook, model):
    model.responder = lambda request: ""
    hooked(daybook, {"max_retries": 0}).send("poison", id="bad-call")
    for count in range(1, arrivals.MAX_TRIES + 1):
        assert daybook.wait_for_run(count=count).status == "failed"
        daybook.advance(minutes=15)
    assert waiting(daybook) == 0
    assert len(runs_after_a_look(daybook)) == arrivals.MAX_TRIES
    assert given_up(daybook) == ["bad-call"]


def test_without_credits_no_model_is_asked_and_the_arrival_is_kept(daybook, model):
    daybook.service.catalogue = daybook.service.catalogue.but(plan=Plan(monthly_credits=0))
    save(daybook, "document", notebook="Inbox")
    daybook.start()
    (daybook.folder / "a.md").write_text("Text.")
    daybook.cli("source", "add", "Inbox", "a.md")
    assert daybook.wait_for_run().cause == "credits"
    assert (waiting(daybook), model.requests) == (1, [])


def test_run_now_takes_what_is_waiting_and_is_quiet_when_nothing_is(daybook, model):
    sender = hooked(daybook, debounce_seconds=600)
    daybook.call(controls.run_now, "operator", "Digest")
    assert daybook.wait_for_run().quiet
    sender.send("waiting-call")
    daybook.call(controls.run_now, "operator", "Digest")
    assert daybook.wait_for_run(count=2).output == "Noted."
    assert ["waiting-call" in request.text for request in model.requests] == [True]


def test_a_full_backlog_tells_the_sender_to_come_back_and_then_takes_that_call(daybook, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_CALLS_WAITING", 1)
    sender = hooked(daybook, debounce_seconds=60)
    assert [sender.send("a"), sender.send("b", id="b")] == [202, 429]
    daybook.advance(minutes=1)
    daybook.wait_for_run()
    assert sender.send("b", id="b") == 202


def test_deleting_it_leaves_no_arrival_and_no_secret(daybook, redis_server):
    sender = hooked(daybook, debounce_seconds=60)
    sender.send("private")
    id = daybook.show().id
    daybook.call(admin.delete, "operator", "Digest")
    assert [key for key in redis_server.client.keys(f"*{id}*") if b":once:" not in key] == []
    assert sender.send("later") == 401
