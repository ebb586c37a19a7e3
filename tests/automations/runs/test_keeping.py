"""Redis and the file store hold nothing for ever that no one owns."""

import re

import pytest

from automations.manage import admin, controls
from automations.model.execution.results import File
from automations.model.messaging.places import OPERATOR
from automations.runs import history, running
from automations.support.errors import NotFound
from jobs import doorbell
from jobs.listener import listening
from tests.automations.runs import steps
from tests.automations.runs.steps import HOURLY, NOTED
from tests.harness import wait_for
from tests.standins.model import error

# The workspace's own. Notes stay for good, and each of the others is of a bounded size.
NOTES = r"daybook:(note|notes|note-groups?|notebook|revision|touched)(:.*)?|daybook:index:notebooks"
BOUNDED = r"daybook:(format|audit|taken-back|inbox|inbox:seen|alive:\w+)|rq:(queues|workers(:.*)?|queue:.*)"


def with_file(daybook, key):
    daybook.run(daybook.service.files.put(key, b"a,b"))
    return steps.done(files=(File(name="a.csv", key=key, media_type="text/csv", size=3),))


def has_file(daybook, key):
    daybook.call(history.delete_files)
    try:
        return bool(daybook.run(daybook.service.files.get(key)))
    except NotFound:
        return False


def test_every_key_has_an_expiry_or_goes_with_its_automation(
    daybook, model, slack, team, redis_server, brisk
):
    model.script("Hello.", error("bad_key"))
    daybook.start("scheduler", "worker")
    fields = {"tasks": [NOTED], "destinations": [team.general], "tags": ["a"], "if_running": "queue"}
    saved = daybook.save(team.editor, schedule=HOURLY, **fields)
    daybook.move_to(saved.next_run)
    daybook.wait_for_run()
    steps.ran(daybook)
    steps.in_flight(daybook, model)
    steps.run_now(daybook)

    daybook.call(admin.delete, OPERATOR, "Digest")

    def unowned():
        client = redis_server.client
        lasting = [key.decode() for key in client.scan_iter() if client.ttl(key) == -1]
        return [key for key in lasting if not re.fullmatch(f"{NOTES}|{BOUNDED}", key)]

    try:
        wait_for(lambda: not unowned(), 5)
    except AssertionError:
        pytest.fail(f"These keys would stay for ever: {unowned()}")


def test_old_runs_go_with_their_files_and_their_slots_keep_their_outcome(daybook, monkeypatch, redis_server):
    monkeypatch.setattr(history, "RUNS_KEPT", 2)
    daybook.save(schedule=HOURLY)

    for event in (with_file(daybook, "old"), steps.done("", quiet=True), with_file(daybook, "new"), None):
        steps.fire(daybook)
        steps.carry_out(daybook, daybook.runs()[0], event)

    assert len(daybook.runs()) == len(redis_server.client.keys("daybook:run:*")) == 2
    assert steps.outcomes(daybook) == ["ran", "quiet", "ran", "ran"]
    assert (has_file(daybook, "old"), has_file(daybook, "new")) == (False, True)


def test_deleting_an_automation_deletes_its_runs_files(daybook):
    daybook.save()
    steps.carry_out(daybook, steps.run_now(daybook), with_file(daybook, "report"))

    daybook.call(admin.delete, OPERATOR, "Digest")

    assert not has_file(daybook, "report")


def test_the_files_of_a_result_that_came_too_late_are_deleted(daybook):
    daybook.save()
    run = steps.claim(daybook, steps.run_now(daybook))
    daybook.call(controls.cancel, OPERATOR, run.id)

    daybook.call(running.report, run, with_file(daybook, "late"))

    assert not has_file(daybook, "late")


def test_a_job_expires_even_if_its_worker_dies_while_taking_it(daybook, redis_server):
    client, expiries = redis_server.client, []
    daybook.save()

    with listening(redis_server.url, lambda _: expiries.extend(map(client.ttl, client.keys("rq:job:*")))):
        steps.run_now(daybook)
        wait_for(lambda: expiries and not client.keys("rq:job:*"))

    assert min(expiries) > 0


def test_jobs_do_not_pile_up_while_no_worker_runs(daybook, redis_server):
    client = redis_server.client
    daybook.save(if_running="always")
    daybook.save(name="Soon", schedule={"when": "every minute"})
    daybook.start("scheduler")

    for _ in range(30):
        steps.run_now(daybook)
    wait_for(lambda: client.exists("rq:scheduler:scheduled_jobs"))
    daybook.stop()

    assert client.llen("rq:queue:daybook-runs") <= doorbell.MAX_UNANSWERED + 1
    assert -1 not in {client.ttl(key) for key in client.keys("rq:job:*")}
