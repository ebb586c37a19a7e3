"""The runtime: fires what is due on this device, and carries the runs out."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from datetime import datetime, timedelta

from automations.device.records import DeviceAutomation, DeviceRun
from automations.model.execution.progress import Cancelled
from automations.support.errors import DaybookError, Failure, NotFound
from jobs.device import firing, presence, running, workspace
from jobs.device.context import Device

log = logging.getLogger(__name__)

# It looks at the clock rather than sleeping until a firing, which a laptop's lid would delay.
TICK_SECONDS = 0.5
MAX_AT_ONCE = 4  # coding agents, each of which can take a gigabyte
REFRESH_EVERY = timedelta(minutes=5)  # how long a withdrawn or edited shared one can still look switched on
CLOSED = "Daybook was closed while it ran."

Report = Callable[[DeviceRun], None]


class Runtime:
    def __init__(self, device: Device, kind: presence.Kind, name: str, report: Report) -> None:
        self._device = device
        self._kind = kind
        self._name = name
        self._report = report
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._refreshing: asyncio.Task[None] | None = None
        self._refreshed: datetime | None = None

    @property
    def busy(self) -> bool:
        return bool(self._tasks)

    async def keep_time(self, until: Callable[[], bool] = lambda: False) -> None:
        while not until():
            try:
                self.tick()
            except Failure as failure:  # a full disk or a held lock passes, and nobody is there to restart it
                log.warning("%s", failure)
            await asyncio.sleep(TICK_SECONDS)

    def tick(self) -> None:
        device = self._device
        # A run that starts from a terminal gets Daybook's tools, so the background gives way to one.
        if self._kind == "background" and presence.anyone(device, "open"):
            return
        self._refresh()
        for automation in device.store.awake(now := device.clock()):
            self._adopt_orphans(automation)
            due = automation.next_run and automation.next_run <= now
            if due and (run := firing.fire(device, automation.id)) and run.finished:
                self._report(run)
            self._start(automation.id)

    async def run_now(self, automation: DeviceAutomation) -> DeviceRun:
        """Wait for its end. If it has to queue, another runtime may be the one to carry it out."""
        device = self._device
        self._adopt_orphans(automation)
        with device.store.transaction():
            id = firing.by_hand(device, automation.id).id
            self._start(automation.id)
        try:
            while (run := device.store.get(DeviceRun, id)) and (not run.finished or id in self._tasks):
                await asyncio.sleep(running.POLL_SECONDS)
                if run.status == "pending":
                    self._adopt_orphans(firing.stored(device, automation.id))
                    self._start(automation.id)
        except asyncio.CancelledError:
            firing.apply(device, id, Cancelled("You cancelled it."))
            raise
        if run is None:
            raise NotFound("The automation was removed while it ran.")
        return run

    async def close(self) -> None:
        ids, tasks = list(self._tasks), [*self._tasks.values(), *filter(None, [self._refreshing])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        ended = [firing.apply(self._device, id, Cancelled(CLOSED)) for id in ids]
        with suppress(OSError):  # the terminal may have gone
            for run in filter(None, ended):
                self._report(run)

    def _start(self, automation: str) -> None:
        if len(self._tasks) < MAX_AT_ONCE and (run := firing.start(self._device, automation, self._name)):
            self._take(run)

    def _adopt_orphans(self, automation: DeviceAutomation) -> None:
        for id in automation.active:
            run = None if id in self._tasks else self._device.store.get(DeviceRun, id)
            # A run of this runtime that has no asyncio task is one whose ending could not be written.
            orphaned = run and (run.runtime == self._name or firing.clear_if_orphaned(self._device, run))
            if run and orphaned and (adopted := firing.adopt(self._device, run, self._name)):
                self._take(adopted)

    def _take(self, run: DeviceRun) -> None:
        self._tasks[run.id] = task = asyncio.create_task(self._carry_out(run))
        task.add_done_callback(lambda _: self._tasks.pop(run.id))

    async def _carry_out(self, run: DeviceRun) -> None:
        automation = self._device.store.get(DeviceAutomation, run.automation)
        if automation and automation.origin == "shared":
            await self._ask_workspace()  # which cancels the run if it has been edited or withdrawn
        if ended := await running.carry_out(self._device, run, with_tools=self._kind != "background"):
            self._report(ended)

    def _refresh(self) -> None:
        now = self._device.clock()
        stale = self._refreshed is None or abs(now - self._refreshed) >= REFRESH_EVERY
        if stale and (self._refreshing is None or self._refreshing.done()):
            self._refreshed, self._refreshing = now, asyncio.create_task(self._ask_workspace())

    async def _ask_workspace(self) -> None:
        with suppress(DaybookError):  # offline, the version that the person switched on still runs
            await workspace.refresh(self._device)


@asynccontextmanager
async def opened(
    device: Device, kind: presence.Kind, report: Report = lambda run: None
) -> AsyncIterator[Runtime]:
    """`report` is given each run as it ends. Leaving cancels those in progress."""
    with presence.present(device, kind) as name:
        runtime = Runtime(device, kind, name, report)
        try:
            yield runtime
        finally:
            await runtime.close()
