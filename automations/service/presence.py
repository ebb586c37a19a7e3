"""Which processes are alive."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Literal

from automations.errors import Failure
from automations.service.context import Service
from automations.values import new_id

log = logging.getLogger(__name__)

Process = Literal["bot", "scheduler", "worker"]

BEAT_SECONDS = 2
SILENT_SECONDS = 6  # three missed beats


async def alive(service: Service, kind: Process) -> int:
    return int(await service.store.call("ZCOUNT", f"alive:{kind}", time.time() - SILENT_SECONDS, "+inf"))


@asynccontextmanager
async def announced(service: Service, kind: Process) -> AsyncIterator[None]:
    key, name = f"alive:{kind}", new_id()

    async def say() -> None:
        await service.store.call("ZADD", key, time.time(), name)

    async def beat() -> None:
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            try:
                await say()
            except Failure as failure:
                log.warning("Could not report that this %s is alive: %s", kind, failure)

    await service.store.call("ZREMRANGEBYSCORE", key, "-inf", time.time() - SILENT_SECONDS)
    await say()
    beating = asyncio.create_task(beat())
    try:
        yield
    finally:
        beating.cancel()
        with suppress(TimeoutError, Failure):  # Redis may be away, and then the entry lapses by itself
            async with asyncio.timeout(1):
                await service.store.call("ZREM", key, name)
