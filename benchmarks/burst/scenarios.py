"""Daybook's side: real processes, fed through the service."""

import asyncio
import math
import statistics
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from automations.drafts import approval, chat
from automations.drafts.drafting import Proposal
from automations.manage import controls
from automations.model.definition.parsing import read_spec
from automations.model.messaging.conversations import Turn
from automations.model.messaging.places import OPERATOR, Place
from automations.model.workspace.notebooks import shared_notebook
from automations.operations import presence
from automations.runs import browsing
from benchmarks.burst import measuring
from benchmarks.burst.model import instruction, served
from benchmarks.rig import rigged, until

NOTEBOOK = "Digests"
SAVED_AT_ONCE = 500
SAVED_PER_SECOND = 1_500  # a cautious guess, used only to choose a due time that is still ahead
PROBES_AT = (0.3, 1.0, 1.7, 2.4)  # seconds into the burst
SINGLES = 5
IDLE_SECONDS = 8


@dataclass
class Quiet:
    lateness: list[float]
    core_share: float  # of the scheduler, both workers and Redis together
    listing: float


@asynccontextmanager
async def running(workers=2):
    async with served() as model:
        with rigged(model.url) as rig:
            rig.spawn("daybook", "scheduler")
            rig.workers = [rig.spawn("daybook", "worker") for _ in range(workers)]
            async with rig.opened() as daybook:

                async def ready():
                    return await presence.alive(daybook.service, "worker") == workers

                assert await until(ready, 60), "the workers did not start"
                yield rig, model, daybook.service


async def save(service, kind, numbers, due=None):
    """Automations that fire every day at the second of `due`."""
    data = {"name": kind, "tasks": [{"instruction": "-", "save_to": NOTEBOOK}]}
    if due:
        data["schedule"] = {"when": f"{datetime.fromtimestamp(due, UTC):%S %M %H} * * *", "timezone": "UTC"}
    spec = read_spec(data, zone="UTC", now=service.clock()).spec
    draft = await approval.prepare(service, OPERATOR, Proposal(spec))

    def numbered(number):
        task = draft.spec.tasks[0].but(instruction=instruction(kind, number))
        return draft.but(spec=draft.spec.but(name=f"{kind} {number}", tasks=(task,)))

    for start in range(0, len(numbers), SAVED_AT_ONCE):
        await approval.commit(
            service, OPERATOR, [numbered(n) for n in numbers[start : start + SAVED_AT_ONCE]]
        )


async def burst(count, *, limit):
    """The burst, and the longest that a chat turn and a cancel waited during it."""
    async with running() as (rig, model, service):
        await save(service, "held", range(len(PROBES_AT)))
        held = [await controls.run_now(service, OPERATOR, f"held {n}") for n in range(len(PROBES_AT))]
        assert await until(lambda: len(model.arrived["held"]) == len(held), 30)
        due = math.ceil(time.time() + 2 + count / SAVED_PER_SECOND)
        await save(service, "burst", range(count), due)

        async def probe(number):
            await asyncio.sleep(due + PROBES_AT[number] - time.time())
            began, name, text = time.time(), f"chat-{number}", instruction("chat", number)
            place = Place(kind="terminal")
            turn = Turn(
                id=name, conversation=name, actor=OPERATOR, place=place, text=text, at=service.clock()
            )
            await asyncio.gather(
                chat.receive(service, turn), controls.cancel(service, OPERATOR, held[number].id)
            )
            return began

        def notes():
            return rig.redis.zcard(f"daybook:notes:{shared_notebook(NOTEBOOK).id}")

        probes = asyncio.gather(*map(probe, range(len(PROBES_AT))))
        result = await measuring.measure(rig, model, due, count, notes, limit=limit)
        began = await probes
        await until(lambda: len(model.arrived["chat"]) == len(model.hung_up["held"]) == len(began), limit)
        waits = [
            max(seen.get(number, math.inf) - at for number, at in enumerate(began))
            for seen in (model.arrived["chat"], model.hung_up["held"])
        ]
        return result, *waits


async def in_flight(count):
    """The resident megabytes of one worker whose runs are all waiting for the model."""
    async with running(workers=1) as (rig, model, service):
        await save(service, "held", range(count))
        await asyncio.gather(*(controls.run_now(service, OPERATOR, f"held {n}") for n in range(count)))
        assert await until(lambda: len(model.arrived["held"]) == count, 60), "not all were in flight"
        return (
            sum(process.memory_info().rss for process in measuring.family(rig.workers)) / measuring.MEGABYTE
        )


async def idle(stored):
    """A quiet system, first almost empty and then with `stored` automations that are not due."""
    async with running() as (rig, model, service):
        later = time.time() + 12 * 3600
        await save(service, "idle", range(100), later)
        few = await _quiet(rig, model, service, "first")
        await save(service, "idle", range(100, stored), later)
        await until(lambda: not rig.redis.info("persistence")["aof_rewrite_in_progress"], 30)
        return few, await _quiet(rig, model, service, "second")


async def _quiet(rig, model, service, kind):
    cpu = measuring.cpu_seconds(rig.processes)
    await asyncio.sleep(IDLE_SECONDS)
    share = (measuring.cpu_seconds(rig.processes) - cpu) / IDLE_SECONDS
    dues = [math.ceil(time.time()) + 1 + number for number in range(SINGLES)]
    for number, due in enumerate(dues):
        await save(service, kind, [number], due)
    assert await until(lambda: len(model.arrived[kind]) == SINGLES, 30), "a single automation did not fire"
    listings = []
    for _ in range(50):
        began = time.perf_counter()
        await browsing.page(service, OPERATOR, limit=20)
        listings.append(time.perf_counter() - began)
    return Quiet(
        [model.arrived[kind][n] - due for n, due in enumerate(dues)], share, statistics.median(listings)
    )
