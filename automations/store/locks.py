"""Taking turns between processes, so that work is not done twice. It saves effort, and guards no data."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure
from automations.support.values import new_id
from automations.support.waiting import waiter

LAPSES = timedelta(seconds=10)  # after its holder dies
ASK_SECONDS = (0.02, 0.5)  # at first, and at most


@asynccontextmanager
async def held(service: Service, name: str, reason: str) -> AsyncIterator[None]:
    """A run that has to wait for it shows `reason`."""
    key, mine = layout.lock(name), new_id()

    async def take(tx: Transaction) -> bool:
        if free := await tx.text(key) in (None, mine):
            key.set(tx, mine, kept=LAPSES)
        return free

    async def give_back(tx: Transaction) -> None:
        if await tx.text(key) == mine:
            key.delete(tx)

    async def renew() -> None:
        while True:
            await asyncio.sleep(LAPSES.total_seconds() / 3)
            with suppress(Failure):
                await service.transact(take)

    if not await service.transact(take):
        wait, longest = ASK_SECONDS
        with waiter().waiting(reason):
            while not await service.transact(take):  # noqa: ASYNC110  # another process holds it
                await asyncio.sleep(wait := min(wait * 1.5, longest))
    renewing = asyncio.create_task(renew())
    try:
        yield
    finally:
        renewing.cancel()
        with suppress(Failure, TimeoutError):
            async with asyncio.timeout(1):
                await service.transact(give_back)
