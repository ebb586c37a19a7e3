"""An automation's history of runs and slots, which is bounded, and goes when the automation does."""

import asyncio
from collections.abc import Iterable

from automations.model.definition.automation import Automation
from automations.model.execution import runs
from automations.model.execution.events import SlotPassed
from automations.model.execution.results import File
from automations.model.execution.runs import Run
from automations.model.execution.slots import Slot, outcome_of
from automations.model.messaging.card import Card
from automations.runs import archive, verdicts
from automations.runs.cards.reviews import review_card
from automations.store import layout, outbox
from automations.store.context import Service
from automations.store.structures import Writer
from automations.store.transaction import Transaction

RUNS_KEPT = 500  # for each automation; its notes are kept for good
SLOTS_KEPT = 1_000
FILES_AT_ONCE = 100


def record(tx: Transaction, automation: str, slot: Slot) -> None:
    tx.events.append(SlotPassed(slot.outcome))
    layout.slots(automation).prepend(tx, slot, keep=SLOTS_KEPT)


async def trimmed(tx: Transaction, automation: Automation) -> Automation:
    first = automation.first_run
    while automation.last_run - first >= RUNS_KEPT:
        oldest = await tx.get(Run, runs.run_id(automation.id, first))
        if oldest and not (oldest.finished and all(one.status != "pending" for one in oldest.deliveries)):
            break
        if oldest:
            _keep_outcome(tx, oldest)
            if oldest.in_review:
                outbox.tell_reviewers(tx, oldest, _lapsed_card(oldest))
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
    layout.slots(automation.id).delete(tx)
    archive.forget(tx, automation.id)
    verdicts.forget(tx, automation.id)
    layout.page_copies(automation.id).delete(tx)
    tx.plan("polls", automation.id, tx.now)  # which removes its questions and their answers


async def delete_files(service: Service) -> None:
    """Delete the files of runs that have been removed."""
    while keys := await layout.DISCARDED.some(service.store, FILES_AT_ONCE):
        if await _backing_up(service):
            return
        await asyncio.gather(*map(service.files.delete, keys))
        await service.store.write(lambda tx: layout.DISCARDED.remove(tx, *keys))


async def delete_file(service: Service, key: str) -> None:
    """Delete a file that no record names any more: now or, if a backup may still need it, afterwards."""
    if await _backing_up(service):
        await service.store.write(lambda tx: layout.DISCARDED.add(tx, key))
    else:
        await service.files.delete(key)


async def _backing_up(service: Service) -> bool:
    return await layout.BACKUP_LOCK.exists(service.store)


def discard(tx: Writer, files: Iterable[File]) -> None:
    layout.DISCARDED.add(tx, *(file.key for file in files))


def _remove(tx: Transaction, run: Run) -> None:
    tx.remove(Run, run.id)
    discard(tx, run.files)


def _lapsed_card(run: Run) -> Card:
    """It has the text, of which it is now the only copy."""
    status = f"Not posted: it waited for review through {RUNS_KEPT} later runs. You can still copy its text."
    return review_card(run).but(status=status, rows=(), files=(), buttons=(), about=None)


def _keep_outcome(tx: Transaction, run: Run) -> None:
    """A slot's outcome is read from its run, so a slot that outlives the run has to be told."""
    slot = Slot(due=run.due, outcome="ran", run=run.id)
    if run.trigger != "manual" and (outcome := outcome_of(run)) != slot.outcome:
        layout.slots(run.automation).replace(tx, slot, slot.but(outcome=outcome))
