"""Notebooks and their notes."""

from contextlib import suppress

from automations.model.messaging.places import MAX_NAME, OPERATOR, Ref
from automations.model.workspace.members import Member
from automations.model.workspace.notebooks import Note, Notebook, shared_notebook
from automations.notebooks import old_notes
from automations.people import access, members
from automations.store import indexes, layout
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
    return await newest(service, (await notebook(service, actor, name)).id, offset=offset, limit=limit)


async def newest(
    service: Service, notebook_id: str, *, offset: int = 0, limit: int | None = None
) -> list[Note]:
    """The caller has checked access."""
    ids = await layout.notes(notebook_id).highest(service.store, offset=offset, limit=limit)
    return await old_notes.wherever(service, ids)


async def size(service: Service, notebook: Notebook) -> tuple[int, int]:
    """How many sources and notes it has."""
    store = service.store
    return await layout.documents(notebook.id).size(store), await layout.notes(notebook.id).size(store)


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


async def note(service: Service, actor: str, id: str) -> Note:
    for found in await old_notes.wherever(service, [id]):
        with suppress(NotFound):
            await notebook(service, actor, found.notebook)
            return found
    raise NotFound("There is no note with that id that you can see.")
