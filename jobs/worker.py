"""The worker: one event loop with a pump for each agenda, so that nothing waits behind long runs."""

import asyncio
import gc
from contextlib import suppress
from dataclasses import replace
from functools import partial

from agent.chat.graph import ChatAgent
from agent.models import Models
from automations.asking import polls
from automations.drafts import resuming
from automations.model.ports import Agenda
from automations.notebooks import searching
from automations.operations import presence
from automations.runs import firing, running, triggering
from automations.store.context import Service
from automations.support.errors import Failure
from automations.support.values import build_validators
from jobs.delivering import deliver
from jobs.listener import listening
from jobs.pump import Handler, Pump
from jobs.repeating import for_ever
from jobs.running import Agents, carry_out, execute
from jobs.trials import try_out
from jobs.turns import converse

FIRINGS_AT_ONCE = 50  # each may start a run, and more of those together would hold up chat and cancels
CHORES_AT_ONCE = 200  # deadlines and expiries: each is one commit
TURNS_AT_ONCE = 200
QUEUES_AT_ONCE = 2_000  # results that wait for Slack's allowance hold theirs, and an answer must find room
STOP_POLL_SECONDS = 0.2  # a cancel has to stop the work within a second
INDEX_SECONDS = 30  # between looks at whether the search index is behind
GC_THRESHOLD = 1_000_000  # new objects: more than a thousand runs in flight hold, so no scan delays a burst
GC_SECONDS = 30  # at that threshold, a quiet worker would otherwise keep its garbage for days
FIRING_SECONDS = 1  # at shutdown, for the commits that are under way
HAND_BACK_SECONDS = 5  # if Redis is away at shutdown, the leases lapse instead


class Worker:
    """It is its own service's bell: work that it makes for itself starts without a trip through rq."""

    def __init__(self, service: Service, models: Models, *, concurrency: int) -> None:
        others = service.bell
        self._service = service = replace(service, bell=self)
        build_validators()
        for model in service.catalogue.offered():
            models.prepare(model)
        tasks, chat = Agents(service, models), ChatAgent(service, models)
        handlers: dict[Agenda, tuple[Handler, int]] = {
            "due": (lambda id, _: self._fire(tasks, id), FIRINGS_AT_ONCE),
            "runs": (partial(execute, service, tasks), concurrency),
            "deadlines": (lambda id, _: running.check(service, id), CHORES_AT_ONCE),
            "turns": (lambda id, _: converse(service, chat.answer, id), TURNS_AT_ONCE),
            "outbox": (lambda queue, _: deliver(service, queue), QUEUES_AT_ONCE),
            "arrivals": (lambda id, _: triggering.attend(service, id), CHORES_AT_ONCE),
            "polls": (lambda id, _: polls.look_ahead(service, id), CHORES_AT_ONCE),
            "questions": (lambda id, _: polls.attend(service, id), CHORES_AT_ONCE),
            "trials": (lambda id, _: try_out(service, tasks, id), TURNS_AT_ONCE),
            "drafts": (lambda id, _: resuming.attend(service, id), CHORES_AT_ONCE),
        }
        self._pumps = {
            agenda: Pump(service, others, agenda, handle, capacity=capacity)
            for agenda, (handle, capacity) in handlers.items()
        }

    def ring(self, agenda: Agenda) -> None:
        self._pumps[agenda].wake()

    async def work(self, url: str, *, drain_seconds: float) -> None:
        """Work until cancelled, then give what is in progress `drain_seconds` to finish."""
        loop, pumps = asyncio.get_running_loop(), self._pumps.values()

        def on_ring(agenda: Agenda) -> None:
            loop.call_soon_threadsafe(self.ring, agenda)

        gc.freeze()  # the imported libraries are most of the heap, and never garbage
        gc.set_threshold(GC_THRESHOLD)
        upkeep = [asyncio.create_task(pump.renew_for_ever()) for pump in pumps]
        stopping = for_ever("look for cancelled runs", self._drop_stopped_runs, every=STOP_POLL_SECONDS)
        upkeep += map(asyncio.create_task, (stopping, self._keep_index(), _collect_garbage()))
        try:
            with listening(url, on_ring):
                async with presence.announced(self._service, "worker"), asyncio.TaskGroup() as taking:
                    for pump in pumps:
                        taking.create_task(pump.take_for_ever())
        finally:
            with suppress(TimeoutError, Failure):
                async with asyncio.timeout(drain_seconds + HAND_BACK_SECONDS):
                    await self._pumps["due"].drain(FIRING_SECONDS)  # first, because a firing can start a run
                    await asyncio.gather(*(pump.drain(drain_seconds) for pump in pumps))
            for task in upkeep:
                task.cancel()

    async def _keep_index(self) -> None:
        await asyncio.sleep(INDEX_SECONDS)  # runs that waited for this start come first
        await for_ever(
            "update the search index", partial(searching.keep_current, self._service), every=INDEX_SECONDS
        )

    async def _fire(self, agent: Agents, id: str) -> None:
        """Where there is room, the run starts here, which saves reading and writing it a second time."""
        runs = self._pumps["runs"]
        with runs.room_for(1) as room:
            if run := await firing.fire(self._service, id, claim=bool(room)):
                runs.adopt(run.id, partial(carry_out, self._service, agent, run))

    async def _drop_stopped_runs(self) -> None:
        if held := self._pumps["runs"].held:
            for id in await running.stopped(self._service) & held.keys():
                held[id].cancel()


async def _collect_garbage() -> None:
    while True:
        await asyncio.sleep(GC_SECONDS)
        gc.collect()
