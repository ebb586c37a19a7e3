"""Notebooks and their notes."""

from contextlib import suppress

from automations.cards.card import Card
from automations.cards.results import dated_title
from automations.errors import Invalid, NotFound
from automations.places import MAX_NAME, OPERATOR, Place, Ref
from automations.runs import Run
from automations.service import access, members, old_notes, outbox
from automations.service.context import Service
from automations.store.transaction import Transaction
from automations.values import new_id
from automations.workspace.members import Member
from automations.workspace.notebooks import Note, Notebook, shared_notebook


def save(tx: Transaction, run: Run, index: int) -> None:
    name, result = run.spec.saves_to[index], run.tasks[index].result
    assert name and result
    notebook = run.reach.notebooks[name]
    several = run.spec.saves_to.count(name) > 1
    note = Note(
        id=f"{run.id}-{index + 1}",
        notebook=notebook.id,
        title=f"{dated_title(run)} (task {index + 1})" if several else dated_title(run),
        text=(run.output if run.review and all(one.quiet for one in run.results[index + 1 :]) else None)
        or result.text,
        run=run.id,
        automation=run.automation,
        created_at=tx.now,
    )
    tx.put(notebook)
    tx.put(note)
    tx.do("ZADD", f"notes:{notebook.id}", tx.now.timestamp(), note.id)
    touch(tx, notebook.id)
    if (
        notebook.kind == "channel"
    ):  # whether it is mirrored is looked up when sending, to keep this commit cheap
        outbox.post(tx, Place(kind="canvas", id=notebook.id, name=notebook.name[1:]), Card())


def touch(tx: Transaction, notebook_id: str) -> None:
    """Tell every process's search index that the notebook has changed. Each catches up when next asked."""
    tx.do("SET", f"revision:{notebook_id}", new_id())


async def notebooks(service: Service, actor: str) -> list[Notebook]:
    member = await members.allowed(service, actor, "view")
    ids = dict.fromkeys(id for _, id in await service.store.listed("notebooks"))
    return await _seen(service, member, await service.store.get_many(Notebook, list(ids)))


async def notebook(service: Service, actor: str, name: str) -> Notebook:
    """By id or name. A channel's may be named without its "#"."""
    member = await members.allowed(service, actor, "view")
    store = service.store
    ids = await store.named("notebooks", name) or await store.named("notebooks", f"#{name}") or [name]
    found = await _seen(service, member, await store.get_many(Notebook, ids))
    if not found:
        raise NotFound(f'There is no notebook called "{name}".')
    if len(found) > 1:
        raise Invalid(f'Several notebooks are called "{name}". Use one of their ids: {", ".join(ids)}.')
    return found[0]


async def writable(service: Service, actor: str, name: str) -> Notebook:
    """The notebook that this person means to add to. A new one is stored with the first thing put in it."""
    member = await members.allowed(service, actor, "edit")
    name = " ".join(name.split())
    if not (name.lstrip("#@") and name.isprintable() and len(name) <= MAX_NAME):
        raise Invalid(f"A notebook needs a name of up to {MAX_NAME} printable characters.")
    if name.startswith("@"):
        return await _personal(service, member, name)
    if not name.startswith("#"):
        with suppress(NotFound):
            return await notebook(service, actor, name)
    # A channel's or a person's id stands for their notebook, even before it exists.
    if name == member.id != OPERATOR:
        return await _personal(service, member, f"@{member.name}")
    ref = Ref.model_validate(name)
    named = name.startswith("#") or (service.directory and ref.id.startswith(("C", "G")))
    channel = await service.slack.channel(ref) if named or service.directory else None
    if channel and not await access.can_open(service, member, channel):
        channel = None
    if named and channel is None:
        raise access.unseen(ref)
    # A shell drops a "#", and files meant for a private channel must not land where everyone sees them.
    if channel is None or not (named or channel.private):
        return shared_notebook(name)
    return Notebook(id=channel.id, name=f"#{channel.name}", kind="channel")


async def notes(
    service: Service, actor: str, name: str, *, offset: int = 0, limit: int | None = None
) -> list[Note]:
    """Newest first."""
    return await newest(service, (await notebook(service, actor, name)).id, offset=offset, limit=limit)


async def newest(
    service: Service, notebook_id: str, *, offset: int = 0, limit: int | None = None
) -> list[Note]:
    """The caller has checked access."""
    key = f"notes:{notebook_id}"
    ids = await service.store.call("ZREVRANGE", key, offset, -1 if limit is None else offset + limit - 1)
    return await old_notes.wherever(service, [id.decode() for id in ids])


async def size(service: Service, notebook: Notebook) -> tuple[int, int]:
    """How many sources and notes it has."""
    call = service.store.call
    return await call("ZCARD", f"sources:{notebook.id}"), await call("ZCARD", f"notes:{notebook.id}")


async def _personal(service: Service, member: Member, name: str) -> Notebook:
    if name.casefold() == f"@{member.name}".casefold():
        return Notebook(id=member.id, name=f"@{member.name}", kind="person")
    person = await service.slack.person(Ref(name=name[1:])) if member.id == OPERATOR else None
    if person is None:
        raise Invalid(f"The {name} notebook is that person's own. Choose another notebook.")
    return Notebook(id=person.id, name=f"@{person.name}", kind="person")


async def _seen(service: Service, member: Member, notebooks: list[Notebook]) -> list[Notebook]:
    if member.id == OPERATOR:
        return notebooks
    return [notebook for notebook, _ in await access.seen_notebooks(service, member, notebooks)]
