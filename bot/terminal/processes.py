"""Runs, inside the chat or `daybook web`, whichever processes are not running elsewhere."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import replace

from automations.model.messaging.places import OPERATOR
from automations.operations import presence
from automations.operations.presence import Process
from automations.people import sessions
from automations.runs import webhooks
from automations.support.errors import DaybookError
from bot.main import Daybook, everything, run_process, stage_builtins, with_local_model

DRAIN_SECONDS = 2  # someone is waiting to leave; what is unfinished is handed back
PORT_SECONDS = 3  # for the pages to be served; a port that is free takes a moment
POLL_SECONDS = 0.02


class Processes:
    def __init__(self, daybook: Daybook, report: Callable[[str], None]) -> None:
        self._daybook = replace(daybook, beside_web=True, attended=True)
        self._report = report
        self._stack = AsyncExitStack()
        self._tasks: dict[Process, asyncio.Task[None]] = {}

    @property
    def keeps_time(self) -> bool:
        """Whether schedules stop when the chat does."""
        return bool(self._tasks.keys() & {"scheduler", "worker"})

    @property
    def any(self) -> bool:
        return bool(self._tasks)

    async def sign_in_link(self) -> str | None:
        """The operator's, once the pages are served. None if their port cannot be had."""
        service = self._daybook.service
        for _ in range(round(PORT_SECONDS / POLL_SECONDS)):
            if address := await webhooks.address(service):
                return address + await sessions.link(service, OPERATOR)
            await asyncio.sleep(POLL_SECONDS)
        return None

    async def fill(self) -> None:
        """Start what is missing. Call it again and again, since a process elsewhere may stop."""
        for kind in everything(self._daybook.settings):
            if kind in self._tasks:
                if self._tasks[kind].done():
                    self._tasks[kind].result()
            elif not await presence.alive(self._daybook.service, kind):
                if kind == "scheduler":
                    await stage_builtins(self._daybook)
                if kind == "worker":
                    self._daybook = await self._stack.enter_async_context(
                        with_local_model(self._daybook, for_chat=True)
                    )
                self._tasks[kind] = asyncio.create_task(self._be(kind))

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        await self._stack.aclose()

    async def _be(self, kind: Process) -> None:
        try:
            await run_process(self._daybook, kind, drain_seconds=DRAIN_SECONDS)
        except DaybookError as error:
            if kind != "bot":  # the chat works without Slack's events, but not without the others
                raise
            self._report(f"The Slack bot is not running: {error}")
