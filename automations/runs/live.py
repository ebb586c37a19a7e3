"""The progress of a chat turn or a run, passed from its worker to a door in any process.

It is only for showing. It is written only while a door follows, is gone when the work ends, and is never the answer.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

from automations.model.execution.runs import Run
from automations.model.messaging.conversations import Turn
from automations.model.messaging.places import OPERATOR
from automations.runs import browsing
from automations.store import layout
from automations.store.context import Service
from automations.support.errors import Failure, NotFound
from automations.support.values import Frozen

FRAME_SECONDS = 0.08  # between updates: smooth enough to read along
FOLLOWED_FOR = timedelta(seconds=30)  # after a door was last heard from
KEPT = timedelta(minutes=15)  # the longest step; it matters only if the worker dies


class Progress(Frozen):
    """Each one replaces the one before."""

    step: str  # such as "Reading a channel"
    text: str = ""  # the answer so far: unchecked, and it may yet be withdrawn


class Broadcast:
    """Publishes one turn's or run's progress, from its worker."""

    def __init__(self, service: Service, id: str, started_by: str | None = None) -> None:
        self._store, self._id = service.store, id
        self._followed = [layout.followed(one).name for one in (id, started_by) if one]
        self._latest: Progress | None = None
        self._sending: asyncio.Task[None] | None = None
        self._written = False

    async def followed(self) -> bool:
        return any(await self._store.strings(self._followed))

    def show(self, progress: Progress) -> None:
        self._latest = progress
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._send())

    async def close(self) -> None:
        if self._sending:
            self._sending.cancel()
        if self._written:
            with suppress(Failure):
                await self._store.write(layout.progress(self._id).delete)

    async def _send(self) -> None:
        with suppress(Failure):
            while self._latest and await self.followed():
                value, self._latest, self._written = self._latest.model_dump_json(), None, True
                await self._store.write(partial(layout.progress(self._id).set, value=value, kept=KEPT))
                await asyncio.sleep(FRAME_SECONDS)


async def expect(service: Service, id: str) -> None:
    """Say that a turn will be followed. Call it before handing the turn in, or its first words may be missed.

    A run has no id until it starts, so a person's id stands for the runs that they are about to start.
    """
    await service.store.write(partial(layout.followed(id).set, value=1, kept=FOLLOWED_FOR))


async def of_turn(service: Service, actor: str, id: str) -> AsyncIterator[Progress]:
    """Ends once the turn has been answered. Only the person who asked may follow it."""

    async def answered() -> bool:
        turn = await service.store.get(Turn, id)
        if turn and turn.actor != actor:
            raise NotFound("There is no such message.")
        return turn is None or turn.answered

    async for progress in _follow(service, id, answered):
        yield progress


async def of_run(service: Service, actor: str, id: str) -> AsyncIterator[Progress]:
    """Ends with the run. Who may read its result is settled only then, so others than its keeper get no text."""
    run = await browsing.run(service, actor, id)

    async def finished() -> bool:
        return (await browsing.run(service, actor, run.id)).finished

    async for progress in _follow(service, run.id, finished):
        yield _for(actor, run, progress)


async def glance(service: Service, id: str) -> Progress | None:
    """A turn's latest progress, for a door that polls. The caller has checked whose turn it is."""
    await expect(service, id)
    latest = await layout.progress(id).get(service.store)
    return Progress.model_validate_json(latest) if latest else None


async def glance_at_run(service: Service, actor: str, run: Run) -> Progress | None:
    """As `glance`, for a run that this person may see."""
    progress = None if run.finished else await glance(service, run.id)
    return progress and _for(actor, run, progress)


def _for(actor: str, run: Run, progress: Progress) -> Progress:
    return progress if actor in (OPERATOR, run.keeper) else progress.but(text="")


async def _follow(service: Service, id: str, ended: Callable[[], Awaitable[bool]]) -> AsyncIterator[Progress]:
    shown, renew_at = None, 0.0
    while not await ended():
        if time.monotonic() >= renew_at:
            renew_at = time.monotonic() + FOLLOWED_FOR.total_seconds() / 3
            await expect(service, id)
        if (latest := await layout.progress(id).get(service.store)) and latest != shown:
            shown = latest
            yield Progress.model_validate_json(latest)
        await asyncio.sleep(FRAME_SECONDS)
