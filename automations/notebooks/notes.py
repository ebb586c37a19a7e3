"""Notebooks and their notes."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from automations.model.execution.provenance import Provenance
from automations.model.execution.runs import Run
from automations.model.messaging.places import MAX_NAME, OPERATOR, Ref
from automations.model.workspace.members import Member
from automations.model.workspace.notebooks import Note, Notebook, shared_notebook
from automations.notebooks import old_notes
from automations.people import access, members
from automations.people.access import Readers
from automations.people.sight import Sight
from automations.store import indexes, layout, note_index
from automations.store.context import Service
from automations.support.errors import Invalid, NotFound


async def notebooks(service: Service, actor: str) -> list[Notebook]:
    member = await members.allowed(service, actor, "view")
    ids = dict.fromkeys(id for _, id in await service.store.listed(indexes.NOTEBOOKS))
    return await _seen(service, member, await service.store.get_many(Notebook, list(ids)))


async def notebook(service: Service, actor: str, name: str) -> Notebook:
    """By id or name. A channel's may be named without its "#"."""
    member = await members.allowed(service, actor, "view")
    store = service.store
    ids = (
        await store.named(indexes.NOTEBOOKS, name)
        or await store.named(indexes.NOTEBOOKS, f"#{name}")
        or [name]
    )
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
    found, readers = (
        await notebook(service, actor, name),
        Readers(service, await members.member(service, actor)),
    )
    return await newest(service, readers, found.id, offset=offset, limit=limit)


async def newest(
    service: Service, readers: Readers, notebook_id: str, *, offset: int = 0, limit: int | None = None
) -> list[Note]:
    """The newest notes that these readers may have.

    The caller has checked that the notebook is open to them.
    """
    listed = layout.notes(notebook_id)
    if closed := await withheld(service, readers, [notebook_id]):
        ids = await listed.highest(service.store, limit=limit and offset + limit + len(closed))
        ids = [id for id in ids if id not in closed][offset:][:limit]
    else:
        ids = await listed.highest(service.store, offset=offset, limit=limit)
    return await allowed(readers, await old_notes.listed(service, notebook_id, ids))


async def withheld(service: Service, readers: Readers, notebook_ids: Sequence[str]) -> set[str]:
    """The ids of the notes to leave out without reading them. `allowed` still has to check the rest."""
    groups = await asyncio.gather(*(note_index.groups(service.store, id) for id in notebook_ids))
    readers.sight.expect(Provenance(sources) for some in groups for sources in some)
    found: set[str] = set()
    for id, some in zip(notebook_ids, groups, strict=True):
        closed = [sources for sources in some if not await readers.may_have(sources)]
        found |= await note_index.notes_in(service.store, id, closed)
    return found


async def allowed(readers: Readers, found: Sequence[Note]) -> list[Note]:
    answers = {sources: await readers.may_have(sources) for sources in {note.sources for note in found}}
    return [note for note in found if answers[note.sources]]


async def size(service: Service, notebook: Notebook, actor: str = OPERATOR) -> tuple[int, int]:
    """How many documents the notebook has, and how many notes that this person may see."""
    store = service.store
    closed = await withheld(service, Readers(service, await members.member(service, actor)), [notebook.id])
    return await layout.documents(notebook.id).size(store), await layout.notes(notebook.id).size(store) - len(
        closed
    )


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
    return await access.seen_notebooks(Sight(service), member, notebooks)


async def note(service: Service, actor: str, id: str) -> Note:
    for found in await old_notes.wherever(service, [id]):
        with suppress(NotFound):
            await notebook(service, actor, found.notebook)
            if await layout.notes(found.notebook).score(service.store, id) is None:
                break  # it has been deleted, and its file is still to go
            if await Readers(service, await members.member(service, actor)).may_have(found.sources):
                return found
    raise NotFound("There is no note with that id that you can see.")


async def of_run(service: Service, actor: str, run: Run) -> list[Note]:
    """The notes that the run saved, as far as this person may see them."""
    found = []
    for number, notebook in enumerate(run.spec.saves_to, 1):
        with suppress(NotFound):
            found += [await note(service, actor, f"{run.id}-{number}")] if notebook and run.results else []
    return found
