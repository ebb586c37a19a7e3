"""A Redis that refuses, restarts or is away, and processes that die."""

import asyncio
import signal
import threading
import time
from contextlib import contextmanager, suppress
from datetime import timedelta
from types import SimpleNamespace

import pytest
import redis

from automations.operations import presence
from automations.runs import running
from automations.store import agendas, clock
from automations.store.context import opened_store
from bot import main
from bot.settings import Settings
from tests.automations.runs import steps
from tests.automations.runs.steps import HOURLY, NOTED
from tests.harness import wait_for
from tests.standins.model import Reply


@contextmanager
def configured(server, name, value, back):
    server.client.config_set(name, value)
    yield
    server.client.config_set(name, back)


@contextmanager
def read_only(server):
    # A replica of a port on which nothing can listen.
    server.client.replicaof("127.0.0.1", 0)
    yield
    server.client.replicaof("NO", "ONE")


@contextmanager
def busy(server):
    def spin():
        with suppress(redis.RedisError), redis.Redis.from_url(server.url) as client:
            client.eval("for i = 1, 2e9 do end", 0)

    server.client.config_set("busy-reply-threshold", 5)
    (spinning := threading.Thread(target=spin)).start()

    def refuses():
        try:
            return not server.client.ping()
        except redis.ResponseError:
            return True

    wait_for(refuses)
    yield
    server.client.script_kill()
    spinning.join()


@contextmanager
def loading(server):
    server.client.eval("for i = 1, 400 do redis.call('SET', 'filler', i) end", 0)
    server.kill()
    quick = server._command
    server._command = [*quick, "--key-load-delay", "500", "--loading-process-events-interval-bytes", "1024"]
    yield
    server.start()


OUTAGES = {
    "OOM": lambda server: configured(server, "maxmemory", 1, 0),
    "NOREPLICAS": lambda server: configured(server, "min-replicas-to-write", 1, 0),
    "READONLY": read_only,
    "BUSY": busy,
    "LOADING": loading,
}


@pytest.mark.parametrize("outage", OUTAGES)
def test_a_run_and_the_next_firing_ride_out_an_outage(daybook, model, redis_server, caplog, outage):
    daybook.start()
    saved = daybook.save(schedule=HOURLY, tasks=[NOTED])
    run, reply = steps.in_flight(daybook, model)

    with OUTAGES[outage](redis_server):
        reply.release()
        wait_for(lambda: any(record.name == "automations.store.database" for record in caplog.records))

    assert steps.ended(daybook, run).status == "succeeded"
    model.script("Again.")
    daybook.offset += saved.next_run - daybook.now()  # rings nobody, so the scheduler has to be alive
    daybook.wait_for_run(count=2)
    assert (steps.saved_notes(daybook), len(model.requests)) == (["Again.", "Late."], 2)


def test_a_command_reads_and_deletes_from_a_full_redis_and_explains_why_it_cannot_write(
    daybook, redis_server
):
    daybook.save()
    redis_server.client.config_set("maxmemory", 1)

    assert "Digest" in daybook.cli("list")
    refused = daybook.invoke("run", "Digest")
    assert refused.exit_code and "maxmemory" in refused.stderr
    daybook.cli("delete", "Digest", "--yes")
    assert daybook.cli("list", "--json") == []


def test_an_unexpected_error_is_logged_and_ends_no_loop(daybook, model, redis_server, caplog):
    daybook.save()
    redis_server.client.set("daybook:agenda:runs", "not a sorted set")
    daybook.start()
    wait_for(lambda: "take work from runs" in caplog.text and "fire what is due" in caplog.text)

    redis_server.client.delete("daybook:agenda:runs")
    model.script("Hello.")

    assert steps.ran(daybook).status == "succeeded"


def test_race_of_a_cancel_with_a_request_to_redis_never_loses_the_cancel(daybook):
    async def lost_after(turns):
        asking = asyncio.create_task(presence.alive(service, "worker"))
        for _ in range(turns):
            await asyncio.sleep(0)
        pending = asking.cancel()
        await asyncio.wait([asking])
        return pending and not asking.cancelled()

    service = daybook.service

    assert [turns for turns in range(12) if daybook.run(lost_after(turns))] == []


def test_a_worker_that_shuts_down_hands_its_run_back(daybook, model):
    daybook.start("worker")
    daybook.save(max_retries=0)
    run, _ = steps.in_flight(daybook, model)
    model.script("Hello.")

    daybook.stop()
    daybook.start("worker")

    run = steps.ended(daybook, run)
    assert (run.status, [attempt.interrupted for attempt in run.tasks[0].attempts]) == (
        "succeeded",
        [True, False],
    )


def test_after_sigkill_another_worker_resumes_from_the_unfinished_task(daybook, model):
    model.script("First.", Reply("Lost.", hold=True), "Second.")
    daybook.save(tasks=[NOTED, NOTED], max_retries=0)
    run = steps.run_now(daybook)
    doomed = daybook.spawn("worker")
    model.wait_for(lambda: len(model.requests) == 2)
    daybook.start("worker")

    doomed.kill()
    daybook.advance(seconds=agendas.LEASE.total_seconds())

    assert steps.ended(daybook, run).status == "succeeded"
    assert (steps.saved_notes(daybook), steps.spent(daybook)) == (["Second.", "First."], 2)


def test_processes_in_different_zones_fire_once_ride_out_a_restart_and_drain_on_sigterm(
    daybook, model, redis_server
):
    model.script(reply := Reply("Hello.", hold=True))
    zones = {"Pacific/Kiritimati": "scheduler", "America/Adak": "scheduler", "Asia/Kathmandu": "worker"}
    processes = [daybook.spawn(kind, env={"TZ": zone}) for zone, kind in zones.items()]
    wait_for(lambda: [daybook.call(presence.alive, kind) for kind in ("scheduler", "worker")] == [2, 1], 60)
    redis_server.kill()
    redis_server.start()
    due = (daybook.now() + timedelta(seconds=2)).replace(microsecond=0)
    daybook.save(schedule={"timezone": "Europe/Berlin", "once": due})
    model.wait_for(lambda: model.requests)

    for process in processes:
        process.send_signal(signal.SIGTERM)
    wait_for(lambda: not daybook.call(presence.alive, "worker"))
    reply.release()

    assert [process.wait() for process in processes] == [0, 0, 0]
    assert [(run.status, run.due) for run in daybook.runs()] == [("succeeded", due)]
    assert model.requests[0].arrived >= due.timestamp()


@pytest.mark.parametrize("seconds", [20, 900, -900])
def test_a_host_whose_clock_is_wrong_goes_by_rediss(daybook, model, redis_server, monkeypatch, seconds):
    monkeypatch.setattr(
        clock, "time", SimpleNamespace(time=lambda: time.time() + seconds, monotonic=time.monotonic)
    )
    daybook.save()
    run = steps.claim(daybook, steps.run_now(daybook))
    redis_server.client.zadd("daybook:agenda:runs", {run.id: time.time() + agendas.LEASE.total_seconds()})

    async def on_that_host():
        settings = Settings.model_validate({**daybook.env, "ENVIRONMENT": daybook.env})
        async with main.opened(settings) as other:
            await running.check(other.service, run.id)
            return await agendas.take(other.service, "runs", 1)

    taken, lease_ends = daybook.run(on_that_host())
    assert (taken, steps.current(daybook, run).status) == ([], "running")
    assert abs(lease_ends - daybook.now() - agendas.LEASE) < timedelta(seconds=2)


async def test_race_of_processes_to_start_on_an_empty_redis_stops_none(redis_server):
    async def start():
        async with opened_store(redis_server.url, patient=False) as store:
            return store.outdated

    assert await asyncio.gather(*(start() for _ in range(4))) == [False] * 4
