"""The chat as a runtime: this device's automations fire while it is open."""

import asyncio
import signal
from contextlib import AsyncExitStack

from automations.device.records import DeviceRun
from automations.model.messaging.card import Card
from automations.support.errors import DaybookError
from bot.cli.device.listing import in_workspace
from bot.device import headline, opened_device, standing
from bot.settings import Settings
from bot.terminal.screen import Screen
from jobs.device import managing, processes, running, runtime, unattended
from jobs.device.context import Device


class DeviceRuntime:
    def __init__(self, settings: Settings, screen: Screen) -> None:
        self._settings = settings
        self._screen = screen
        self._stack = AsyncExitStack()
        self._device: Device | None = None
        self._runtime: runtime.Runtime | None = None
        self._clock: asyncio.Task[None] | None = None
        self._leaving: asyncio.Task[None] | None = None

    async def open(self) -> None:
        try:
            self._device = device = self._stack.enter_context(opened_device(self._settings))
            if unattended.runtime_above(device):
                return
            self._runtime = await self._stack.enter_async_context(runtime.opened(device, "open", self._show))
            loop = asyncio.get_running_loop()
            for number in processes.farewells():
                loop.add_signal_handler(number, self._signalled, number)
                self._stack.callback(loop.remove_signal_handler, number)
            self._runtime.tick()
            self._clock = asyncio.create_task(self._runtime.keep_time())
        except DaybookError as error:  # the chat works without them
            self._screen.problem(f"This device's automations are not running. {error}")

    async def rows(self) -> list[tuple[str, str]]:
        automations = managing.listed(self._device) if self._device else []
        rows = [(one.name, f"On this device. {standing(one)}") for one in automations]
        if self._device and self._device.store.preferences().sign_in:
            cloud = await in_workspace(self._device, "listed", self._screen.problem)
            rows += [(one.name, f"In the workspace. {one.status.title()}. {one.when}") for one in cloud]
        return rows

    async def finish(self) -> None:
        """Fire nothing more, and wait for what has begun. Piped input can end before a missed firing is made up."""
        if self._clock:
            self._clock.cancel()
        while self._runtime and self._runtime.busy:  # noqa: ASYNC110
            await asyncio.sleep(running.POLL_SECONDS)

    async def close(self) -> None:
        await (self._leaving or self._close())

    async def _close(self) -> None:
        if self._clock:
            self._clock.cancel()
        await self._stack.aclose()

    def _signalled(self, number: int) -> None:
        """Handle the signals that end the chat.

        An agent is in a process group of its own, and would outlive a closed terminal with no time limit.
        """

        def leave(_: object) -> None:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

        if self._leaving is None:
            self._leaving = asyncio.create_task(self._close())
            self._leaving.add_done_callback(leave)

    def _show(self, run: DeviceRun) -> None:
        self._screen.card(
            Card(
                title=run.spec.name,
                status=headline(run),
                markdown=run.output or "",
                footer=("On this device",),
            )
        )
