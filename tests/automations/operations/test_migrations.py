"""Upgrading the stored data: in place, once, after a crash, and never under an older process."""

import asyncio
import subprocess
import time

import pytest

from automations.operations import backups, migrations, presence
from automations.operations.upgrades import rewriting
from automations.store import layout
from automations.support.errors import Failure, NewerData
from tests.automations.operations.make_fixture import SECRET_KEY
from tests.automations.operations.test_stored_format import FIXTURE
from tests.harness import wait_for


@pytest.fixture
def old(daybook, redis_server, monkeypatch):
    """A Redis and a file store as format 1 left them."""

    async def nothing(_):
        pass

    daybook.env["DAYBOOK_SECRET_KEY"] = SECRET_KEY
    with monkeypatch.context() as patched:
        patched.setattr(migrations, "upgrade", nothing)
        daybook.call(backups.restore, FIXTURE)
    assert redis_server.client.get("daybook:format") == b"1"
    return daybook


def test_the_first_command_upgrades_it_in_place(old, redis_server):
    assert len(old.cli("list", "--json")) == 5

    assert int(redis_server.client.get("daybook:format")) == layout.FORMAT
    assert not redis_server.client.exists("daybook:migration")
    sources = {
        name: [(one.kind, one.name) for one in old.show(name).reach.sources]
        for name in ("Support digest", "VAT", "Intake", "Deploys")
    }
    assert sources == {
        "Support digest": [("channel", "support")],
        "VAT": [("dataset", "suppliers")],
        "Intake": [("notebook", "Inbox")],
        "Deploys": [("webhook", "")],
    }
    assert all(run.reach.sources for run in old.runs("Support digest"))


def test_each_record_is_changed_once_despite_a_crash_and_rival_processes(old, monkeypatch):
    visits = 0

    def mark(automation):
        nonlocal visits
        if (visits := visits + 1) == 4:
            raise ConnectionAbortedError
        automation["summary"] += "!"

    async def three_at_once():
        await asyncio.gather(*(migrations.upgrade(old.service) for _ in range(3)))

    monkeypatch.setattr(migrations, "STEPS", [*migrations.STEPS, rewriting(2, "mark", "automation", mark)])
    monkeypatch.setattr(migrations, "KEYS_AT_ONCE", 2)
    with pytest.raises(ConnectionAbortedError):
        old.call(migrations.upgrade)
    old.run(three_at_once())

    assert [old.show(one["id"]).summary.count("!") for one in old.cli("list", "--json")] == [1] * 5


def test_it_is_not_upgraded_under_an_older_process(old, redis_server, monkeypatch):
    monkeypatch.setattr(presence, "SILENT_SECONDS", 0)
    monkeypatch.setattr(presence, "BEAT_SECONDS", 0.1)
    redis_server.client.zadd("daybook:alive:worker", {"older": time.time() + 60})

    with pytest.raises(Failure, match="older Daybook is still using it"):
        old.call(migrations.upgrade)

    assert redis_server.client.get("daybook:format") == b"1"


def test_nothing_is_written_to_newer_data(daybook, redis_server):
    daybook.save()
    redis_server.client.set("daybook:format", layout.FORMAT + 1)

    with pytest.raises(NewerData):
        daybook.save(name="Another")


def test_a_running_process_stops_when_the_data_becomes_newer(daybook, redis_server):
    scheduler = daybook.spawn("scheduler", stderr=subprocess.PIPE, text=True, env={"PORT": "0"})
    wait_for(lambda: daybook.call(presence.alive, "scheduler"), seconds=60)

    redis_server.client.set("daybook:format", layout.FORMAT + 1)

    said = scheduler.communicate(timeout=60)[1]
    assert scheduler.returncode and "Upgrade Daybook" in said and "Traceback" not in said
