"""Notebooks and their notes."""

from automations.cards.results import dated_title
from automations.errors import Invalid, NotFound
from automations.places import OPERATOR
from automations.runs import Run
from automations.service import access, members
from automations.service.context import Service
from automations.store.transaction import Transaction
from automations.workspace.members import Member
from automations.workspace.notebooks import Note, Notebook


def save(tx: Transaction, run: Run, index: int) -> None:
    name, result = run.spec.tasks[index].save_to, run.tasks[index].result
    assert name and result
    notebook = run.reach.notebooks[name]
    several = sum(task.save_to == name for task in run.spec.tasks) > 1
    note = Note(
        id=f"{run.id}-{index + 1}",
        notebook=notebook.id,
        title=f"{dated_title(run)} (task {index + 1})" if several else dated_title(run),
        text=result.text,
        run=run.id,
        automation=run.automation,
        created_at=tx.now,
    )
    tx.put(notebook)
    tx.put(note)
    tx.do("ZADD", f"notes:{notebook.id}", tx.now.timestamp(), note.id)


async def notebooks(service: Service, actor: str) -> list[Notebook]:
    member = await members.allowed(service, actor, "view")
    ids = dict.fromkeys(id for _, id in await service.store.listed("notebooks"))
    return [
        found
        for found in await service.store.get_many(Notebook, list(ids))
        if await _sees(service, member, found)
    ]


async def notebook(service: Service, actor: str, name: str) -> Notebook:
    """By id or name. A channel's may be named without its "#"."""
    member = await members.allowed(service, actor, "view")
    store = service.store
    ids = await store.named("notebooks", name) or await store.named("notebooks", f"#{name}") or [name]
    found = [one for one in await store.get_many(Notebook, ids) if await _sees(service, member, one)]
    if not found:
        raise NotFound(f'There is no notebook called "{name}".')
    if len(found) > 1:
        raise Invalid(f'Several notebooks are called "{name}". Use one of their ids: {", ".join(ids)}.')
    return found[0]


async def notes(
    service: Service, actor: str, name: str, *, offset: int = 0, limit: int | None = None
) -> list[Note]:
    """Newest first."""
    key = f"notes:{(await notebook(service, actor, name)).id}"
    ids = await service.store.call("ZREVRANGE", key, offset, -1 if limit is None else offset + limit - 1)
    return await service.store.get_many(Note, [id.decode() for id in ids])


async def _sees(service: Service, member: Member, notebook: Notebook) -> bool:
    if member.id == OPERATOR:
        return True
    return await access.sees(
        service, member, await access.notebook_audience(service, notebook, receiving=False)
    )
