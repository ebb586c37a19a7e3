"""A run's waits for outside services: they are shown on the run, and its time limits stand still meanwhile."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from datetime import datetime, timedelta

from automations.model.execution.progress import Resumed, Waits
from automations.model.execution.runs import Run
from automations.runs import running
from automations.store.context import Service
from automations.support.waiting import Waiter

SHOW_SECONDS = 1  # a shorter wait is not worth a commit
STARTED_BY_HAND = 1  # its rank: after chat and clicks, and before every run that nobody is waiting for


class RunWaiter(Waiter):
    """For one attempt. A run that a person started stands in line only for as long as its time limit."""

    def __init__(self, service: Service, run: Run) -> None:
        if run.unattended:
            super().__init__(run.due.timestamp(), run.patience(service.clock()).total_seconds(), True)
        else:
            super().__init__(STARTED_BY_HAND, (run.limit - run.waited).total_seconds())
        self._service = service
        self._run = run
        self._waits: list[Waits] = []
        self._since: datetime | None = None
        self._unshown = timedelta()  # waited, and not yet on the run's record
        self._limits: dict[asyncio.Timeout, float | None] = {}  # and the seconds that each had left
        self._showing: asyncio.Task[None] | None = None
        self._shown: Waits | None = None

    def patience(self) -> float:
        return self.seconds - self._so_far().total_seconds()

    @contextmanager
    def waiting(self, reason: str, *, outage: bool = False, already: float = 0) -> Iterator[None]:
        self._waits.append(wait := Waits(reason, outage))
        if len(self._waits) == 1:
            self._stop_clock(already)
        try:
            yield
        finally:
            self._waits.remove(wait)
            if not self._waits:
                self._start_clock()

    @asynccontextmanager
    async def timeout(self, seconds: float | None) -> AsyncIterator[asyncio.Timeout]:
        """Like `asyncio.timeout`, but waiting does not count."""
        async with asyncio.timeout(seconds) as limit:
            self._limits[limit] = None
            try:
                yield limit
            finally:
                del self._limits[limit]
                if self._showing and not self._limits:
                    self._showing.cancel()

    def _so_far(self) -> timedelta:
        return self._service.clock() - self._since if self._since else timedelta()

    def _stop_clock(self, already: float) -> None:
        self._since = self._service.clock() - timedelta(seconds=already)
        for limit in self._limits:
            if (when := limit.when()) is not None and not limit.expired():
                self._limits[limit] = when - asyncio.get_running_loop().time() + already
                limit.reschedule(None)
        if self._limits and not self._showing:
            self._showing = asyncio.create_task(self._show())

    def _start_clock(self) -> None:
        if not self._shown:
            self._unshown += self._so_far()
        self.seconds, self._since = self.patience(), None
        for limit, left in self._limits.items():
            if left is not None and not limit.expired():
                limit.reschedule(asyncio.get_running_loop().time() + left)

    async def _show(self) -> None:
        """Record the wait on the run once it has lasted for two polls, so that a quick retry does not
        flicker.
        """
        wait = self._current()
        while True:
            await asyncio.sleep(SHOW_SECONDS)
            before, wait = wait, self._current()
            if wait == before != self._shown:
                already = timedelta() if self._shown else self._unshown + self._so_far()
                self._shown, self._unshown = wait, timedelta()
                await running.report(
                    self._service, self._run, replace(wait, already=already) if wait else Resumed()
                )

    def _current(self) -> Waits | None:
        return max(self._waits, key=lambda wait: wait.outage, default=None)
