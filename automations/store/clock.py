"""Redis's clock, which is the one that all processes go by. Their hosts' clocks need not agree."""

import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime


class Clock:
    """It runs on this host's monotonic clock, so setting the host's time does not move it."""

    def __init__(self) -> None:
        self._offset = time.time() - time.monotonic()

    def __call__(self) -> datetime:
        return datetime.fromtimestamp(time.monotonic() + self._offset, UTC)

    async def set_by(self, ask: Callable[[], Awaitable[tuple[int, int]]]) -> None:
        """Correct the clock by one answer from Redis.

        Redis read its time between the question and the answer, so the clock moves only if it lies outside
        that span.
        """
        asked = time.monotonic()
        seconds, microseconds = await ask()
        told = seconds + microseconds / 1e6
        self._offset = min(max(self._offset, told - time.monotonic()), told - asked)
