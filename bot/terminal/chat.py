"""`daybook` with no command: read a line, act on it, and wait for its answer before reading the next."""

import asyncio
import signal
import sys
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from automations.drafts import approval, drafting, trials
from automations.drafts import chat as turns
from automations.manage import actions
from automations.manage.cards.automations import outlook
from automations.model.definition.drafts import Draft
from automations.model.messaging.card import Button
from automations.model.messaging.conversations import Turn
from automations.model.messaging.places import OPERATOR, Place
from automations.runs import browsing, live
from automations.support.errors import DaybookError, Invalid
from automations.support.values import new_id
from bot.cli.drafts import edit_draft
from bot.cli.session import with_daybook
from bot.main import Daybook
from bot.terminal import form, notes, welcome
from bot.terminal.adding import notebook_and_paths
from bot.terminal.device import DeviceRuntime
from bot.terminal.feed import Feed
from bot.terminal.keyboard import Keyboard, Pipe, Prompt
from bot.terminal.offers import Offers
from bot.terminal.processes import Processes
from bot.terminal.running import Running
from bot.terminal.screen import Screen

POLL_SECONDS = 0.05
UPKEEP_SECONDS = 0.25
LISTED = 50  # a screenful; `daybook list` has them all
SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
COMMANDS = ["/add", "/drafts", "/help", "/json", "/list", "/notes", "/quit"]


@with_daybook
async def chat(daybook: Daybook) -> None:
    await Chat(daybook).hold()


class Chat:
    def __init__(self, daybook: Daybook) -> None:
        self._service = daybook.service
        self._screen = screen = Screen()
        self._place = Place(kind="terminal", id=f"terminal-{new_id()}")
        self._feed = Feed(daybook.service, screen, self._place)
        self._runs = Running(daybook.service)
        self._processes = Processes(daybook, screen.problem)
        self._device = DeviceRuntime(daybook.settings, screen)
        self._live = sys.stdin.isatty() and sys.stdout.isatty()
        self._keyboard: Keyboard = (
            Prompt(lambda: [*COMMANDS, *self._offers.words()], self._activity) if self._live else Pipe(screen)
        )

    @property
    def _offers(self) -> Offers:
        return self._feed.offers

    async def hold(self) -> None:
        await welcome.greet(self._service, self._screen)
        tasks: list[asyncio.Task[None]] = []
        try:
            await self._processes.fill()
            await self._device.open()
            tasks += map(asyncio.create_task, (self._feed.follow(), self._upkeep(), self._converse()))
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
            if not self._live:
                await self._device.finish()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            self._runs.follow({})
            await self._device.close()
            await self._processes.close()
        if self._processes.keeps_time and (await browsing.page(self._service, OPERATOR, limit=1)).automations:
            self._screen.say("Automations run only while this chat or `daybook serve` is open.", "dim")

    async def _upkeep(self) -> None:
        while True:
            await asyncio.sleep(UPKEEP_SECONDS)
            await self._processes.fill()
            await self._feed.check_runs()
            if self._live:
                self._runs.follow(self._feed.running)

    async def _converse(self) -> None:
        if link := await self._processes.sign_in_link():
            # On one line, so that it can be clicked or copied whole.
            self._screen.console.print(f"In the browser: {link}\n", style="dim", markup=False, soft_wrap=True)
        await self._feed.catch_up()
        with suppress(EOFError):
            while (line := await self._keyboard.line()).casefold() not in ("/quit", "/exit"):
                if not line:
                    continue
                try:
                    await self._act(line)
                except DaybookError as error:
                    self._screen.problem(str(error))
                if self._live:
                    self._runs.follow(self._feed.running)
                await self._feed.catch_up()
                if await trials.busy(self._service, OPERATOR):
                    await self._working("Trying it out…", self._tried())
                    await self._feed.catch_up()
                await self._feed.check_drafts()
                while self._feed.running and not self._live:
                    await self._feed.check_runs()
                    await asyncio.sleep(POLL_SECONDS)

    async def _act(self, line: str) -> None:
        command, _, rest = line.partition(" ")
        if self._live:
            await live.expect(self._service, OPERATOR)
        if button := self._offers.meant(line):
            await self._press(button)
        elif not line.startswith("/"):
            await self._ask(line)
        elif command == "/help":
            self._screen.pairs(welcome.HELP)
        elif command == "/add":
            await self._working("Reading…", self._add(rest))
        elif command == "/list":
            await self._list()
        elif command == "/notes":
            for card in await notes.cards(self._service, rest):
                self._feed.show(card)
        elif command == "/drafts":
            await self._drafts()
        elif (
            command == "/json" and (button := self._offers.meant(f"edit {rest}")) and button.action == "edit"
        ):
            await edit_draft(self._service, await self._draft(button))
        else:
            raise Invalid(f"{command} is not a command, and no card offers it now. /help lists the commands.")

    async def _ask(self, text: str) -> None:
        service, place = self._service, self._place
        turn = Turn(
            id=new_id(),
            conversation=place.id,
            actor=OPERATOR,
            place=place,
            text=text,
            at=service.clock(),
            about=self._feed.about,
        )
        if self._live:
            await live.expect(service, turn.id)
        await turns.receive(service, turn)

        async def answered() -> None:
            if self._live:
                async for progress in live.of_turn(service, OPERATOR, turn.id):
                    self._screen.progress(progress)
            while not await turns.answered(service, turn.id):  # noqa: ASYNC110  # the worker may be elsewhere
                await asyncio.sleep(POLL_SECONDS)

        await self._working("Thinking…", answered())

    async def _tried(self) -> None:
        while await trials.busy(self._service, OPERATOR):  # noqa: ASYNC110  # the worker may be elsewhere
            await asyncio.sleep(POLL_SECONDS)

    async def _press(self, button: Button) -> None:
        try:
            if button.action in ("edit", "edit_automation"):
                self._screen.say(f'Enter keeps a value, "{form.NONE}" clears it, and Ctrl-C cancels.', "dim")
                if button.action == "edit":
                    return await form.edit(
                        self._service, await self._draft(button), self._keyboard, self._screen
                    )
                return self._feed.show(
                    await form.edit_saved(self._service, button.value, self._keyboard, self._screen)
                )
            if button.action == "edit_result":
                return await form.edit_result(self._service, button.value, self._keyboard)
            if button.action == "edit_note":
                return self._feed.show(await notes.edit(self._service, button.value, self._keyboard))
            if button.confirm and (
                await self._keyboard.field(f"{button.confirm} (yes/no)", "")
            ).lower() not in ("y", "yes"):
                raise EOFError
        except EOFError:
            return self._screen.say("Nothing was changed.\n", "dim")
        if card := await actions.press(self._service, OPERATOR, button.action, button.value):
            if button.action not in ("run", "preview", "test", "evidence", "details"):
                self._offers.withdraw(button.action, button.value)
            self._feed.show(card)
        return None

    async def _draft(self, button: Button) -> Draft:
        id, revision = actions.draft_and_revision(button.value)
        return (await approval.open_draft(self._service, OPERATOR, id, revision, "edit"))[1]

    async def _add(self, arguments: str) -> None:
        from bot.cli.data.notebooks import add_paths  # with the readers and the index behind it

        notebook, paths = notebook_and_paths(arguments)
        outcomes = await add_paths(
            self._service, notebook, paths, lambda one: self._screen.say(f"  {one.words}")
        )
        if any(outcome.status != "refused" for outcome in outcomes):
            self._screen.say(f"  The {notebook} notebook is ready.", "green")
        self._screen.console.line()

    async def _list(self) -> None:
        page = await browsing.page(self._service, OPERATOR, limit=LISTED)
        rows = [(automation.name, outlook(automation)) for automation in page.automations]
        rows += await self._device.rows()
        more = [("…", "`daybook list` has the rest.")] if page.more else []
        self._screen.pairs([*rows, *more] or [("No automations yet.", "Ask for one.")])

    async def _drafts(self) -> None:
        drafts = await drafting.waiting_for(self._service, OPERATOR, limit=LISTED)
        for draft in reversed(drafts):
            self._feed.show_draft(draft)
        if not drafts:
            self._screen.say("No draft is waiting for approval.\n")

    async def _working(self, words: str, work: Coroutine[Any, Any, None]) -> None:
        """Show a spinner meanwhile. Ctrl-C ends the wait, not the chat."""
        if not self._live:
            return await work
        loop, task = asyncio.get_running_loop(), asyncio.create_task(work)
        loop.add_signal_handler(signal.SIGINT, task.cancel)
        try:
            with self._screen.working(words):
                await asyncio.wait([task])
        finally:
            task.cancel()
            loop.remove_signal_handler(signal.SIGINT)
        return self._screen.say("\nStopped waiting.\n", "dim") if task.cancelled() else task.result()

    def _activity(self) -> str:
        spinner = SPINNER[int(time.monotonic() * 10) % len(SPINNER)]
        return "\n".join(f"{spinner} {line}" for line in self._runs.lines(self._screen.console.width - 3))
