"""What a process keeps doing: the loop behind it, and keeping it going beside other work."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import NoReturn

from automations.support.errors import Failure, NewerData

log = logging.getLogger(__name__)

AFTER_ERROR_SECONDS = 1.0


async def for_ever(what: str, step: Callable[[], Awaitable[object]], *, every: float = 0) -> NoReturn:
    """Take the step again and again, starting at most once in `every` seconds. No error ends it or goes unsaid."""
    while True:
        began, wait = time.monotonic(), 0.0
        try:
            await step()
        except NewerData:
            wait = AFTER_ERROR_SECONDS  # the process is about to stop, and says why
        except Exception as error:
            log.error("Could not %s: %s", what, error, exc_info=not isinstance(error, Failure))
            wait = AFTER_ERROR_SECONDS
        await asyncio.sleep(max(wait, began + every - time.monotonic()))


@asynccontextmanager
async def beside(serving: Coroutine[None, None, None]) -> AsyncIterator[None]:
    """Keep this going for as long as the block lasts."""
    task = asyncio.create_task(serving)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()
