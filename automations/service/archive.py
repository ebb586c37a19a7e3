"""Reports are kept for good: a run that has one leaves Redis for the file store, instead of being dropped."""

from automations import runs
from automations.automation import Automation
from automations.errors import NotFound
from automations.runs import Run
from automations.service.context import Service
from automations.store.layout import PREFIX
from automations.store.transaction import Transaction

WAITING = "archiving"  # the ids of runs to move; the file store cannot take part in a commit
DISCARDED = "discarded"  # keys to delete from it, for the same reason
AT_ONCE = 100


def put_away(tx: Transaction, run: Run) -> None:
    tx.do("SADD", WAITING, run.id)
    tx.do("SADD", _keys(run.automation), _key(run.id), *(file.key for file in run.files))


def forget(tx: Transaction, automation: str) -> None:
    tx.do("SUNIONSTORE", DISCARDED, PREFIX + DISCARDED, PREFIX + _keys(automation))
    tx.do("DEL", _keys(automation))


async def move(service: Service) -> None:
    while ids := await service.store.call("SRANDMEMBER", WAITING, AT_ONCE):
        for id in ids:
            await _move(service, id.decode())


async def find(service: Service, id: str) -> Run | None:
    """A run that is older than those that its automation keeps in Redis."""
    if not await service.store.call("SISMEMBER", _keys(runs.automation_of(id)), _key(id)):
        return None
    try:
        return await service.store.get(Run, id) or Run.model_validate_json(await service.files.get(_key(id)))
    except NotFound:
        return None


async def exist(service: Service, automation: str) -> bool:
    return bool(await service.store.call("EXISTS", _keys(automation)))


async def _move(service: Service, id: str) -> None:
    if run := await service.store.get(Run, id):
        await service.files.put(_key(id), run.model_dump_json().encode())

    async def work(tx: Transaction) -> None:
        if await tx.get(Run, id) != run:  # it has just been given a PDF, and is written again
            return
        if run:
            kept = await tx.get(Automation, run.automation)
            tx.do("SADD", _keys(run.automation) if kept else DISCARDED, _key(id), *(f.key for f in run.files))
        tx.remove(Run, id)
        tx.do("SREM", WAITING, id)

    await service.transact(work)


def _key(id: str) -> str:
    return f"reports/{id}.json"


def _keys(automation: str) -> str:
    return f"archived:{automation}"
