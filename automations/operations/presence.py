"""Which processes are alive."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Literal

from automations.store import layout
from automations.store.context import Service
from automations.support.errors import Failure
from automations.support.values import new_id

log = logging.getLogger(__name__)

Process = Literal["bot", "scheduler", "worker", "web"]

BEAT_SECONDS = 2
SILENT_SECONDS = 6  # three missed beats


async def alive(service: Service, kind: Process) -> int:
    return await layout.alive(kind).size(service.store, service.store.clock().timestamp() - SILENT_SECONDS)


@asynccontextmanager
async def announced(service: Service, kind: Process) -> AsyncIterator[None]:
    key, name = layout.alive(kind), new_id()

    async def say() -> None:
        await service.store.write(lambda tx: key.put(tx, name, service.store.clock().timestamp()))

    async def beat() -> None:
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            try:
                await say()
            except Failure as failure:
                log.warning("Could not report that this %s is alive: %s", kind, failure)

    await service.store.write(
        lambda tx: key.drop_up_to(tx, service.store.clock().timestamp() - SILENT_SECONDS)
    )
    await say()
    beating = asyncio.create_task(beat())
    try:
        yield
    finally:
        beating.cancel()
        with suppress(TimeoutError, Failure):  # Redis may be away, and then the entry lapses by itself
            async with asyncio.timeout(1):
                await service.store.write(lambda tx: key.remove(tx, name))
