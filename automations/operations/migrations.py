"""Brings stored data up to this release's format.

Each step visits its keys in order, and each batch commits together with a mark of how far the step has come. So a
step changes a key exactly once, however many processes try at once, and it resumes after a crash.
"""

import asyncio
import logging
import time
from bisect import bisect_right
from typing import get_args

from automations.operations import presence
from automations.operations.upgrades import STEPS, Step
from automations.store import layout, snapshot
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure
from automations.support.values import Frozen

log = logging.getLogger(__name__)

KEYS_AT_ONCE = 200
STILL_RUNNING = (
    "The stored data has to be upgraded, and an older Daybook is still using it ({}). Stop every Daybook process, "
    "then start this one again."
)


class Progress(Frozen):
    began_at: int  # the format that the data had
    done: tuple[str, ...] = ()  # the names of steps
    after: str = ""  # the last key that the next step has changed


async def upgrade(service: Service, *, patient: bool = False) -> None:
    """A `patient` process waits for older ones to stop, and any other gives up on them."""
    await _wait_for_older_processes(service, patient=patient)
    if (progress := await service.transact(_begin)) is None:
        return
    for step in STEPS:
        if step.format > progress.began_at and step.name not in progress.done:
            log.info("Upgrading the stored data: %s", step.name)
            await _take(service, step)

    await service.transact(_end)


async def _wait_for_older_processes(service: Service, *, patient: bool) -> None:
    """Older processes would go on writing the old format.

    One that was killed seems alive for some seconds more.
    """
    give_up = time.monotonic() + presence.SILENT_SECONDS + presence.BEAT_SECONDS
    while True:
        running = [kind for kind in get_args(presence.Process) if await presence.alive(service, kind)]
        if not running or await layout.STORED_FORMAT.get(service.store) == str(layout.FORMAT):
            return
        if time.monotonic() > give_up:
            if not patient:
                raise Failure(STILL_RUNNING.format(", ".join(running)), permanent=True)
            log.warning("Waiting for an older Daybook to stop, so that the stored data can be upgraded")
            give_up = float("inf")
        await asyncio.sleep(presence.BEAT_SECONDS / 4)


async def _begin(tx: Transaction) -> Progress | None:
    """The new format is stored first, so that an older Daybook refuses data that is half upgraded."""
    stored, progress = int(await tx.text(layout.STORED_FORMAT) or layout.FORMAT), await _progress(tx)
    if stored < layout.FORMAT:
        progress = progress or Progress(began_at=stored)
        layout.STORED_FORMAT.set(tx, layout.FORMAT)
        layout.MIGRATION.set(tx, progress.model_dump_json())
    return progress


async def _take(service: Service, step: Step) -> None:
    keys = await snapshot.keys_from(service.store, step.keys)

    async def batch(tx: Transaction) -> bool:
        """False once the step is done."""
        progress = await _progress(tx)
        if progress is None or step.name in progress.done:
            return False
        start = bisect_right(keys, progress.after)
        if some := keys[start : start + KEYS_AT_ONCE]:
            await asyncio.gather(*(step.change(service, tx, key) for key in some))
        progress = (
            progress.but(after=some[-1]) if some else progress.but(done=(*progress.done, step.name), after="")
        )
        layout.MIGRATION.set(tx, progress.model_dump_json())
        return bool(some)

    while await service.transact(batch):
        pass


async def _end(tx: Transaction) -> None:
    layout.MIGRATION.delete(tx)


async def _progress(tx: Transaction) -> Progress | None:
    text = await tx.text(layout.MIGRATION)
    return Progress.model_validate_json(text) if text else None
