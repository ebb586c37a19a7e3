"""The loop behind everything that a process keeps doing."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import NoReturn

from automations.errors import Failure

log = logging.getLogger(__name__)

AFTER_ERROR_SECONDS = 1.0


async def for_ever(what: str, step: Callable[[], Awaitable[object]], *, every: float = 0) -> NoReturn:
    """Take the step again and again, starting at most once in `every` seconds. No error ends it or goes unsaid."""
    while True:
        began, wait = time.monotonic(), 0.0
        try:
            await step()
        except Exception as error:
            log.error("Could not %s: %s", what, error, exc_info=not isinstance(error, Failure))
            wait = AFTER_ERROR_SECONDS
        await asyncio.sleep(max(wait, began + every - time.monotonic()))
