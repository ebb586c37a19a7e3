"""Sharing Slack's answers, so that access is current and a burst still stays within the rate limits.

Each click, run or delivery is its own asyncio task. A task's first lookup goes to Slack, or joins one that
is on its way. Only when a method has used its allowance does a task accept an answer that another was given.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from weakref import WeakSet

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

MINUTE = 60
# One decision asks the same question many times. The outbox's pace is no shorter, so each delivery asks anew.
SAME_TASK_SECONDS = 1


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
        self._calls: deque[float] = deque()

    async def get(self, key: K) -> V:
        reader = asyncio.current_task()
        answer = self._answers.get(key)
        if answer is None or not self._serves(answer, reader):
            answer = self._ask(key)
        if reader:
            answer.readers.add(reader)
        answer.waiting += 1
        try:
            return await asyncio.shield(answer.fetching)
        finally:
            answer.waiting -= 1
            if not answer.waiting and answer.fetching.cancel():  # every reader was cancelled
                self._drop(key, answer)

    def forget(self) -> None:
        self._answers.clear()

    def _serves(self, answer: _Answer[V], reader: asyncio.Task[Any] | None) -> bool:
        if not answer.fetching.done():
            return True
        age = time.monotonic() - answer.at
        return (reader in answer.readers and age < SAME_TASK_SECONDS) or self._recent() >= self.allowance

    def _recent(self) -> int:
        while self._calls and self._calls[0] < time.monotonic() - MINUTE:
            self._calls.popleft()
        return len(self._calls)

    def _ask(self, key: K) -> _Answer[V]:
        async def fetch() -> V:
            try:
                value = await self._fetch(key)
            except BaseException:
                self._drop(key, answer)
                raise
            answer.at = time.monotonic()
            asyncio.get_running_loop().call_later(self._busy_seconds, self._drop, key, answer)
            return value

        self._recent()
        self._calls.append(time.monotonic())
        self._answers[key] = answer = _Answer(asyncio.create_task(fetch()))
        return answer

    def _drop(self, key: K, answer: _Answer[V]) -> None:
        if self._answers.get(key) is answer:
            del self._answers[key]
