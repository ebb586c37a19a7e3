"""Where lines come from: a person at a prompt, or a pipe."""

import asyncio
import sys
from collections.abc import Callable
from typing import Protocol

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.patch_stdout import patch_stdout

from automations.support.errors import Invalid
from bot.cli.output import plain
from bot.terminal.screen import Screen

PROMPT = "› "
REFRESH_SECONDS = 0.1
MAX_LINE = 1_000_000  # characters; far past any message, so the pipe holds something other than talk


class Keyboard(Protocol):
    """Both methods raise `EOFError` when there is no more to read."""

    async def line(self) -> str: ...

    async def field(self, label: str, value: str) -> str:
        """A new value for one field of a form."""

    async def text(self, label: str, value: str) -> str:
        """The same for a text of several lines."""


class Pipe:
    """Each line is shown as it is read, so that the output reads as a conversation."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._input = click.open_file("-", encoding="utf-8-sig", errors="replace")

    async def line(self) -> str:
        if line := await self._read():
            self._screen.say(f"{PROMPT}{line}\n", "bold")
        return line

    async def field(self, label: str, value: str) -> str:
        """An empty line keeps the value."""
        value = await self._read() or value
        self._screen.say(f"  {label}: {value}")
        return value

    async def text(self, label: str, value: str) -> str:
        return await self.field(label, value)

    async def _read(self) -> str:
        line: str = await asyncio.to_thread(self._input.readline, MAX_LINE + 1)
        if len(line) > MAX_LINE:
            raise Invalid(f"A line of the input is longer than the limit of {MAX_LINE:,} characters.")
        if not line:
            raise EOFError
        return line.strip()


class Prompt:
    """What is printed while it waits appears above it. `activity` says what is going on meanwhile."""

    def __init__(self, words: Callable[[], list[str]], activity: Callable[[], str]) -> None:
        self._activity = activity
        self._session: PromptSession[str] = PromptSession(
            self._message,
            completer=_Words(words),
            complete_while_typing=False,
            reserve_space_for_menu=0,
            refresh_interval=REFRESH_SECONDS,
        )

    async def line(self) -> str:
        """Ctrl-C clears the line or, on an empty one, leaves."""
        try:
            with patch_stdout(raw=True):
                line = await self._session.prompt_async()
        except KeyboardInterrupt:
            if not self._session.default_buffer.text:
                raise EOFError from None
            return ""
        if line.strip():
            sys.stdout.write("\n")
        return line.strip()

    async def field(self, label: str, value: str) -> str:
        return await self._edited(PromptSession([("ansicyan", f"  {label}: ")]), value)

    async def text(self, label: str, value: str) -> str:
        keys = f"  {label}: Esc and then Enter when you are done, or Ctrl-C to cancel.\n"
        return await self._edited(PromptSession([("ansicyan", keys)], multiline=True), value)

    async def _edited(self, session: PromptSession[str], value: str) -> str:
        try:
            with patch_stdout(raw=True):
                return (await session.prompt_async(default=value)).strip()
        except KeyboardInterrupt:
            raise EOFError from None

    def _message(self) -> StyleAndTextTuples:
        activity = "" if self._session.app.is_done else self._activity()
        return [("ansibrightblack", f"{plain(activity)}\n" if activity else ""), ("bold ansicyan", PROMPT)]


class _Words(Completer):
    def __init__(self, words: Callable[[], list[str]]) -> None:
        self._words = words

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> list[Completion]:
        typed = document.text_before_cursor
        if typed.startswith("/add "):
            path = Document(typed.rpartition(" ")[2])
            return list(PathCompleter(expanduser=True).get_completions(path, complete_event))
        return [Completion(word, -len(typed)) for word in self._words() if word.startswith(typed)]
