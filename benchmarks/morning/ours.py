"""Daybook's morning: a bot, a scheduler and two workers as real processes."""

import math
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from automations.operations import presence
from benchmarks.morning.measuring import Morning, await_posts
from benchmarks.morning.office import DIGEST, Office, respond
from benchmarks.morning.people import Person
from benchmarks.workspace import using, workspace
from tests.harness import wait_for
from tests.standins.rationed import Rationed
from tests.standins.slack.tiers import Tiers

WORKERS = 2
START_SECONDS = 180
SAVED_A_SECOND = 8  # a cautious guess, used only to choose the slot


def morning(scenario):
    with (
        Rationed(responder=respond, tokens_a_minute=scenario.tokens_a_minute) as model,
        workspace({**using(model), "DAYBOOK_EMBEDDINGS": "off"}) as (daybook, slack),
        ThreadPoolExecutor() as beside,
    ):
        office = Office(slack, scenario)
        workers = _start(daybook, slack, reads_ahead=scenario.logged)
        (person := Person(office)).draft()
        before = 10 + scenario.digests / SAVED_A_SECOND + scenario.talk_seconds + scenario.lead_seconds
        slot = math.ceil(time.time() + before)
        _save(daybook, office, slot)
        slack.tiers, slack.pace = Tiers(), 1
        slack.drop_events(scenario.dropped)
        office.talk(scenario.talk_seconds)
        assert time.time() < slot - 0.8 * scenario.lead_seconds, (
            "the day's talk ran late; try a quieter machine"
        )
        office.chatter(until=slot)
        time.sleep(max(0, slot - time.time()))
        model.go_down(slot + scenario.outage_seconds - time.time())

        over = threading.Event()
        interrupting = beside.submit(person.interrupt, slot, over)
        try:
            if scenario.kills_workers:
                _replace(daybook, model, workers)
            posted = await_posts(slack, scenario, slot)
        finally:
            over.set()
        interrupting.result()
        time.sleep(10)  # for a double, or a notice, to show
        return Morning.of(scenario, office, model, slot, posted, person, (daybook.folder / "log").read_text())


def _spawn(daybook, kind, env=None):
    with (daybook.folder / "log").open("a") as log:
        return daybook.spawn(kind, env={"DAYBOOK_LOG_LEVEL": "info", **(env or {})}, stdout=log, stderr=log)


def _start(daybook, slack, *, reads_ahead):
    """A scheduler without Slack's settings fills no log."""
    _spawn(daybook, "bot")
    _spawn(daybook, "scheduler", env={} if reads_ahead else dict.fromkeys(slack.env, ""))
    workers = [_spawn(daybook, "worker") for _ in range(WORKERS)]

    def ready():
        time.sleep(0.2)
        return slack.sockets and [daybook.call(presence.alive, kind) for kind in ("scheduler", "worker")] == [
            1,
            WORKERS,
        ]

    try:
        wait_for(ready, START_SECONDS)
    except AssertionError:
        sys.exit((daybook.folder / "log").read_text()[-4_000:])
    return workers


def _save(daybook, office, slot):
    """Each by its own keeper. People do this over weeks, so Slack's limits are not yet on."""
    schedule = {"when": f"{datetime.fromtimestamp(slot, UTC):%S %M %H} * * *", "timezone": "UTC"}
    for number, keeper, channel, destination in office.digests():
        task = {"instruction": f"Write morning digest {number}.", "channels": [channel]}
        daybook.save(
            keeper, name=f"Morning {number}", schedule=schedule, tasks=[task], destinations=[destination]
        )


def _replace(daybook, model, workers):
    model.wait_for(
        lambda: any(one.status == 200 and DIGEST.search(one.text) for one in model.requests), timeout=300
    )
    time.sleep(2)
    for worker in workers:
        worker.kill()
        _spawn(daybook, "worker")
