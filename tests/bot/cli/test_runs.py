import signal
import subprocess
import threading

from automations.manage import controls
from tests.bot.cli.specs import imported, refusal, spec
from tests.harness import wait_for
from tests.standins.model import Reply, error


def test_waiting_with_no_worker_carries_out_that_run_and_no_other(daybook, model):
    imported(daybook, spec("Mine"), spec("Other"))
    assert "No worker is running" in daybook.invoke("run", "Other").stderr
    model.script("Hello.")

    run = daybook.cli("run", "Mine", "--wait", "--json")

    assert (run["status"], run["output"], run["reason"], run["credits"]) == ("succeeded", "Hello.", None, 1)
    assert run["due"][-6] in "+-"
    assert daybook.cli("runs", "Mine", "--json") == [run] == [daybook.cli("result", run["id"], "--json")]
    (other,) = daybook.runs("Other")
    assert (other.status, other.tasks) == ("pending", ())


def test_waiting_uses_the_worker_that_is_there(daybook, model):
    imported(daybook, spec())
    model.script("Hello.")
    daybook.start("worker")

    result = daybook.invoke("run", "Digest", "--wait")

    assert (result.stdout, result.stderr, len(model.requests)) == ("Hello.\n", "", 1)


def test_waiting_finishes_a_run_that_was_left_with_no_worker(daybook, model):
    imported(daybook, spec())
    left = daybook.cli("run", "Digest", "--json")
    model.script("Hello.")

    run = daybook.cli("run", "Digest", "--wait", "--json")

    assert (run["id"], run["status"]) == (left["id"], "succeeded")


def test_waiting_works_through_the_runs_that_it_queues_behind(daybook, model):
    imported(daybook, spec(if_running="queue"))
    daybook.cli("run", "Digest")
    model.script("First.", "Second.")

    assert daybook.cli("run", "Digest", "--wait") == "Second.\n"
    assert [one["output"] for one in daybook.cli("runs", "Digest", "--limit", 1, "--skip", 1, "--json")] == [
        "First."
    ]


def test_a_failed_run_is_an_error_that_gives_the_reason(daybook, model):
    imported(daybook, spec())
    model.script(error("bad_key"))

    assert "Failed" in refusal(daybook, "run", "Digest", "--wait")
    assert "key" in daybook.cli("runs", "Digest")


def test_a_cancel_ends_the_wait_and_the_request(daybook, model):
    (saved,) = imported(daybook, spec())
    model.script(Reply("Late.", hold=True))

    def cancel():
        wait_for(lambda: model.requests)
        daybook.call(controls.cancel, "operator", f"{saved['id']}-1")

    threading.Thread(target=cancel).start()

    assert daybook.cli("run", "Digest", "--wait", "--json")["status"] == "cancelled"
    wait_for(lambda: model.requests[0].hung_up)
    assert "already ended" in refusal(daybook, "cancel", f"{saved['id']}-1")


def test_ctrl_c_leaves_no_run_behind_that_nobody_is_working_on(daybook, model):
    imported(daybook, spec())
    model.script(Reply("Late.", hold=True))
    process = daybook.spawn(
        "run",
        "Digest",
        "--wait",
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: model.requests, seconds=60)

    process.send_signal(signal.SIGINT)

    assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert daybook.runs()[0].status == "cancelled"


def test_waiting_posts_the_result_and_resend_posts_it_again(daybook, model, slack, team):
    imported(daybook, spec(destinations=["#general"]))
    model.script("Hello.")

    run = daybook.cli("run", "Digest", "--wait", "--json")
    (delivery,) = run["deliveries"]
    assert delivery["status"] == "sent"
    daybook.cli("resend", run["id"], "--delivery", delivery["id"])
    daybook.start("worker")

    wait_for(lambda: len(slack.posts(team.general, "Hello.")) == 2)
    assert len(model.requests) == 1
