"""Sharing Slack's answers, so that access is current and a burst still stays within the rate limits.

Each click, run or delivery is its own asyncio task. A task's first lookup goes to Slack, or joins one that
is on its way. Only when a method has used its allowance does a task accept an answer that another was given.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Coroutine, Hashable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from weakref import WeakSet

from automations.support.waiting import waiter

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

MINUTE = 60
# One decision asks the same question many times. The outbox's pace is no shorter, so each delivery asks anew.
SAME_TASK_SECONDS = 1
SHARED = "Slack has not answered yet."


@dataclass
class _Answer(Generic[V]):
    fetching: asyncio.Task[V]
    at: float = 0
    waiting: int = 0
    readers: WeakSet[asyncio.Task[Any]] = field(default_factory=WeakSet)


class Lookups(Generic[K, V]):
    """`allowance` is in calls a minute. Beyond it, an answer serves everyone for `busy_seconds`."""

    def __init__(
        self, fetch: Callable[[K], Coroutine[Any, Any, V]], *, allowance: int, busy_seconds: float
    ) -> None:
        self.allowance = allowance
        self._fetch = fetch
        self._busy_seconds = busy_seconds
        self._answers: dict[K, _Answer[V]] = {}
        # A call waits for Slack's allowance with its caller's patience, so only callers who wait alike may
        # share it.
        self._coming: dict[tuple[K, str], _Answer[V]] = {}
        self._calls: deque[float] = deque()

    async def get(self, key: K) -> V:
        reader, place = asyncio.current_task(), (key, waiter().line)
        if (known := self._answers.get(key)) and self._serves(known, reader):
            return known.fetching.result()
        joins = place in self._coming
        answer = self._coming[place] if joins else self._ask(place)
        if reader:
            answer.readers.add(reader)
        answer.waiting += 1
        try:
            with waiter().waiting(SHARED) if joins else nullcontext():
                return await asyncio.shield(answer.fetching)
        finally:
            answer.waiting -= 1
            if not answer.waiting and answer.fetching.cancel():  # every reader was cancelled
                _drop(self._coming, place, answer)

    def forget(self) -> None:
        self._answers.clear()
        self._coming.clear()
        self._calls.clear()

    def recent(self) -> int:
        """The calls of the last minute."""
        while self._calls and self._calls[0] < time.monotonic() - MINUTE:
            self._calls.popleft()
        return len(self._calls)

    def _serves(self, answer: _Answer[V], reader: asyncio.Task[Any] | None) -> bool:
        age = time.monotonic() - answer.at
        return (reader in answer.readers and age < SAME_TASK_SECONDS) or self.recent() >= self.allowance

    def _ask(self, place: tuple[K, str]) -> _Answer[V]:
        key, _ = place

        async def fetch() -> V:
            try:
                value = await self._fetch(key)
            finally:
                wanted = _drop(self._coming, place, answer)
            if wanted:
                answer.at, self._answers[key] = time.monotonic(), answer
                asyncio.get_running_loop().call_later(self._busy_seconds, _drop, self._answers, key, answer)
            return value

        self.recent()
        self._calls.append(time.monotonic())
        self._coming[place] = answer = _Answer(asyncio.create_task(fetch()))
        return answer


def _drop(answers: dict[K, _Answer[V]], key: K, answer: _Answer[V]) -> bool:
    """False if it has been forgotten or replaced."""
    if there := answers.get(key) is answer:
        del answers[key]
    return there
