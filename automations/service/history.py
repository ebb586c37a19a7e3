"""An automation's history of runs and slots, which is bounded, and goes when the automation does."""

import asyncio
from collections.abc import Iterable

from automations import runs
from automations.automation import Automation
from automations.happenings import SlotPassed
from automations.runs import File, Run
from automations.service import archive, checks
from automations.service.archive import DISCARDED
from automations.service.context import Service
from automations.slots import Slot, outcome_of
from automations.store import layout
from automations.store.transaction import Transaction

RUNS_KEPT = 500  # for each automation; its notes are kept for good
SLOTS_KEPT = 1_000
FILES_AT_ONCE = 100


def record(tx: Transaction, automation: str, slot: Slot) -> None:
    tx.happenings.append(SlotPassed(slot.outcome))
    tx.do("LPUSH", _slots_key(automation), _stored(slot))
    tx.do("LTRIM", _slots_key(automation), 0, SLOTS_KEPT - 1)


async def trimmed(tx: Transaction, automation: Automation) -> Automation:
    first = automation.first_run
    while automation.last_run - first >= RUNS_KEPT:
        oldest = await tx.get(Run, runs.run_id(automation.id, first))
        if oldest and not (oldest.finished and all(one.status != "pending" for one in oldest.deliveries)):
            break
        if oldest:
            _keep_outcome(tx, oldest)
            (archive.put_away if oldest.report else _remove)(tx, oldest)
        first += 1
    return automation if first == automation.first_run else automation.but(first_run=first)


async def forget(tx: Transaction, automation: Automation) -> None:
    """Remove its runs, their files and its slots. The runs must have ended."""
    ids = [runs.run_id(automation.id, n) for n in range(automation.first_run, automation.last_run + 1)]
    await tx.fetch(*(layout.record_key(Run, id) for id in ids))
    for id in ids:
        if run := await tx.get(Run, id):
            _remove(tx, run)
    tx.do("DEL", _slots_key(automation.id))
    archive.forget(tx, automation.id)
    checks.forget(tx, automation.id)
    tx.do("DEL", layout.copies_key(automation.id))


async def delete_files(service: Service) -> None:
    """Delete the files of runs that have been removed."""
    while keys := await service.store.call("SRANDMEMBER", DISCARDED, FILES_AT_ONCE):
        if await _backing_up(service):
            return
        await asyncio.gather(*(service.files.delete(key.decode()) for key in keys))
        await service.store.call("SREM", DISCARDED, *keys)


async def delete_file(service: Service, key: str) -> None:
    """Delete a file that no record names any more: now or, if a backup may still need it, afterwards."""
    if await _backing_up(service):
        await service.store.call("SADD", DISCARDED, key)
    else:
        await service.files.delete(key)


async def _backing_up(service: Service) -> bool:
    return bool(await service.store.call("EXISTS", layout.BACKUP_LOCK))


def discard(tx: Transaction, files: Iterable[File]) -> None:
    for file in files:
        tx.do("SADD", DISCARDED, file.key)


def _remove(tx: Transaction, run: Run) -> None:
    tx.remove(Run, run.id)
    discard(tx, run.files)


def _keep_outcome(tx: Transaction, run: Run) -> None:
    """A slot's outcome is read from its run, so a slot that outlives the run has to be told."""
    slot = Slot(due=run.due, outcome="ran", run=run.id)
    if run.trigger != "manual" and (outcome := outcome_of(run)) != slot.outcome:
        key = _slots_key(run.automation)
        tx.do("LINSERT", key, "AFTER", _stored(slot), _stored(slot.but(outcome=outcome)))
        tx.do("LREM", key, -1, _stored(slot))


def _slots_key(automation: str) -> str:
    return f"slots:{automation}"


def _stored(slot: Slot) -> str:
    return slot.model_dump_json(exclude_none=True)
