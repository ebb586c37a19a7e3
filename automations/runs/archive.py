"""Reports are kept for good: a run that has one leaves Redis for the file store, instead of being dropped."""

from collections.abc import AsyncIterator
from pathlib import PurePosixPath

from automations.model.definition.automation import Automation
from automations.model.execution import runs
from automations.model.execution.runs import Run
from automations.store import layout, snapshot
from automations.store.context import Service
from automations.store.structures import Set
from automations.store.transaction import Transaction
from automations.support.errors import Failure, NotFound

AT_ONCE = 100


def put_away(tx: Transaction, run: Run) -> None:
    layout.ARCHIVING.add(tx, run.id)
    layout.archived_files(run.automation).add(tx, _key(run.id), *(file.key for file in run.files))


def forget(tx: Transaction, automation: str) -> None:
    layout.DISCARDED.add_all_of(tx, layout.archived_files(automation))
    layout.archived_files(automation).delete(tx)


async def move(service: Service) -> None:
    while ids := await layout.ARCHIVING.some(service.store, AT_ONCE):
        for id in ids:
            await _move(service, id)


async def find(service: Service, id: str) -> Run | None:
    """A run that is older than those that its automation keeps in Redis."""
    if not await layout.archived_files(runs.automation_of(id)).has(service.store, _key(id)):
        return None
    try:
        return await service.store.get(Run, id) or Run.model_validate_json(await service.files.get(_key(id)))
    except NotFound:
        raise Failure(
            f"The report of {id} is missing from the file store. Restore it from a backup."
        ) from None


async def every(service: Service) -> AsyncIterator[Run]:
    for key in await snapshot.keys_from(service.store, layout.archived_files("").name):
        for file in await Set(key).members(service.store):
            if file == _key(id := PurePosixPath(file).stem) and (run := await find(service, id)):
                yield run


async def replace(service: Service, run: Run) -> None:
    if await layout.archived_files(run.automation).has(service.store, _key(run.id)):
        await service.files.put(_key(run.id), run.model_dump_json().encode())


async def exist(service: Service, automation: str) -> bool:
    return await layout.archived_files(automation).exists(service.store)


async def _move(service: Service, id: str) -> None:
    if run := await service.store.get(Run, id):
        await service.files.put(_key(id), run.model_dump_json().encode())

    async def work(tx: Transaction) -> None:
        if await tx.get(Run, id) != run:  # it has just been given a PDF, and is written again
            return
        if run:
            kept = await tx.get(Automation, run.automation)
            files = layout.archived_files(run.automation) if kept else layout.DISCARDED
            files.add(tx, _key(id), *(f.key for f in run.files))
        tx.remove(Run, id)
        layout.ARCHIVING.remove(tx, id)

    await service.transact(work)


def _key(id: str) -> str:
    return f"reports/{id}.json"
