"""Takes an agenda's due items in batches, and gives each a task on the event loop."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial

from automations.model.ports import Agenda, Bell
from automations.store import agendas
from automations.store.context import Service
from automations.support.errors import NewerData
from jobs.repeating import for_ever

log = logging.getLogger(__name__)

Handler = Callable[[str, datetime], Awaitable[None]]
"""Takes an item and the end of its first lease. Its own last commit takes the item off the agenda."""

BATCH = 50
RENEW_SECONDS = agendas.LEASE.total_seconds() / 4
CALL_OTHERS_SECONDS = 0.25
BUSY_LOOP_SECONDS = 0.005  # for one turn; on a slower loop, more work would only delay chat and cancels


class Pump:
    def __init__(
        self, service: Service, others: Bell, agenda: Agenda, handle: Handler, *, capacity: int
    ) -> None:
        self.agenda = agenda
        self.held: dict[str, asyncio.Task[None]] = {}
        self._service = service
        self._others = others
        self._handle = handle
        self._capacity = capacity
        self._woken = asyncio.Event()
        self._full = False
        self._kept_free = 0
        self._taken_again: dict[str, datetime] = {}
        self._called_others = 0.0

    @contextmanager
    def room_for(self, most: int) -> Iterator[int]:
        """How many more items fit, up to `most`. That room is kept free until the block ends."""
        room = max(0, min(most, self._capacity - len(self.held) - self._kept_free))
        self._kept_free += room
        try:
            yield room
        finally:
            self._kept_free -= room
            if room:
                self._made_room()

    def adopt(self, item: str, work: Callable[[], Awaitable[None]]) -> None:
        """Hold an item that was leased in some other commit."""
        if item not in self.held:
            self.held[item] = task = asyncio.create_task(self._guarded(item, work))
            task.add_done_callback(lambda _: self._release(item))

    def wake(self) -> None:
        self._woken.set()

    async def take_for_ever(self) -> None:
        await for_ever(f"take work from {self.agenda}", self._take)

    async def renew_for_ever(self) -> None:
        await for_ever(f"renew the leases on {self.agenda}", self._renew, every=RENEW_SECONDS)

    async def _take(self) -> None:
        self._woken.clear()
        with self.room_for(BATCH) as room:
            self._full = not room
            more = self._full or await self._start_some(room) == room
        if more:
            self._call_others()
        await (_loop_has_room() if more and room else self._woken.wait())

    async def _start_some(self, most: int) -> int:
        items, until = await agendas.take(self._service, self.agenda, most)
        for item in items:
            self.start(item, until)
        return len(items)

    async def _renew(self) -> None:
        if self.held:
            await agendas.renew(self._service, self.agenda, list(self.held))

    async def drain(self, seconds: float) -> None:
        """Let what is held finish, then hand the rest back for another worker."""
        self._taken_again.clear()
        if self.held:
            await asyncio.wait(self.held.values(), timeout=seconds)
        unfinished = dict(self.held)
        for task in unfinished.values():
            task.cancel()
        await asyncio.gather(*unfinished.values(), return_exceptions=True)
        await asyncio.gather(*(agendas.put_back(self._service, self.agenda, item) for item in unfinished))
        if unfinished:
            self._others.ring(self.agenda)

    def start(self, item: str, until: datetime) -> None:
        """Handle an item that has been leased until then."""
        if item in self.held:  # it came due again just as its task here was ending
            self._taken_again[item] = until
        else:
            self.adopt(item, partial(self._handle, item, until))

    async def _guarded(self, item: str, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except NewerData:
            pass  # the process is about to stop, and says why
        except Exception:
            log.exception(
                "Could not handle %s of %s; it comes due again when its lease ends", item, self.agenda
            )

    def _release(self, item: str) -> None:
        del self.held[item]
        if until := self._taken_again.pop(item, None):
            self.start(item, until)
        else:
            self._made_room()

    def _made_room(self) -> None:
        if self._full:
            self._full = False
            self.wake()

    def _call_others(self) -> None:
        if time.monotonic() - self._called_others > CALL_OTHERS_SECONDS:
            self._called_others = time.monotonic()
            self._others.ring(self.agenda)


async def _loop_has_room() -> None:
    while True:
        began = time.monotonic()
        await asyncio.sleep(0)
        if time.monotonic() - began < BUSY_LOOP_SECONDS:
            return
