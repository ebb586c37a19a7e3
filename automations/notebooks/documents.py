"""A notebook's documents. Importing this is cheap: converters and the model load when a file is added."""

import asyncio
import inspect
import os
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable
from datetime import datetime

from automations.model.execution.arrivals import Arrival
from automations.model.workspace.documents import (
    MAX_BYTES,
    MAX_VERSIONS,
    Document,
    Incoming,
    Outcome,
    Reference,
    Status,
    Version,
    digest,
    source_id,
    tidy_folder,
    tidy_name,
)
from automations.model.workspace.notebooks import Notebook
from automations.notebooks import notes
from automations.notebooks.reading import formats
from automations.people import members
from automations.runs import backlog, history, noting
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Invalid, NotFound
from automations.support.values import new_id

__all__ = ["MAX_BYTES", "Document", "Incoming", "Outcome", "Reference"]

AT_ONCE = min(os.cpu_count() or 1, 4) + 1  # files being read; more would take every thread from searches
TOO_LARGE = f"It is larger than {MAX_BYTES >> 20} MB. Split it up."
MAX_NAMED = 5  # candidates that an error lists
_PARTS = ("original", "text", "passages")

Arrivals = Iterable[Incoming | Outcome] | AsyncIterable[Incoming | Outcome]


async def add(
    service: Service,
    actor: str,
    notebook: str,
    incoming: Arrivals,
    report: Callable[[Outcome], object] | None = None,
) -> list[Outcome]:
    """Returns once they can be searched. `report`, which may be async, hears each outcome in order.

    A door passes a refused `Outcome` in place of a file that it could not fetch.
    """
    target = await notes.writable(service, actor, notebook)
    outcomes: list[Outcome] = []
    working: deque[tuple[str, asyncio.Task[Outcome]]] = deque()

    async def finish_one() -> None:
        outcomes.append(await working[0][1])
        working.popleft()
        if report and inspect.isawaitable(reported := report(outcomes[-1])):
            await reported

    try:
        async for item in _each(incoming):
            origin = item.origin if isinstance(item, Incoming) else ""
            while len(working) >= AT_ONCE or any(origin == other for other, _ in working):
                await finish_one()
            working.append((origin, asyncio.create_task(_outcome(service, actor, target, item))))
        while working:
            await finish_one()
    finally:
        for _, task in working:
            task.cancel()
        await asyncio.gather(*(task for _, task in working), return_exceptions=True)
    return outcomes


async def add_beside(service: Service, other: Document, item: Incoming | Outcome) -> Outcome:
    """For a run: the next version of `other`, or a new file of its folder, in the name of whoever added it."""
    if (notebook := await service.store.get(Notebook, other.notebook)) is None or not await get(
        service, other.id
    ):
        return Outcome(name=other.path, status="refused", remark="It has been removed.")
    return await _outcome(service, other.version.by, notebook, item)


async def left_out(service: Service, notebook_id: str) -> set[str]:
    """The origins of files that were removed, and must not come back with their folder."""
    return set(await layout.left_out(notebook_id).members(service.store))


async def of_notebook(service: Service, notebook_id: str) -> list[Document]:
    """A notebook's documents. The caller has checked access."""
    return await _held(service, notebook_id)


async def listed(service: Service, actor: str, notebook: str) -> list[Document]:
    """By folder and name."""
    return await _held(service, (await notes.notebook(service, actor, notebook)).id)


async def by_notebook(service: Service, actor: str) -> AsyncIterator[tuple[Notebook, list[Document]]]:
    """Every notebook that this person may see, with its documents."""
    for notebook in await notes.notebooks(service, actor):
        yield notebook, await _held(service, notebook.id)


async def switch(service: Service, actor: str, notebook: str, name: str, *, on: bool) -> list[Document]:
    """`name` is a document's id, path or name, or a folder."""

    def change(tx: Transaction, document: Document) -> Document:
        return _put(tx, document.but(on=on))

    return await _change(service, actor, notebook, name, change)


async def remove(service: Service, actor: str, notebook: str, name: str) -> list[Document]:
    """Remove a document or a folder, with every version. `name` is as for `switch`."""
    removed = await _change(service, actor, notebook, name, _drop)
    for document in removed:
        await _discard(service, document, document.versions)
    return removed


async def remove_all(service: Service, notebook_id: str) -> None:
    """The caller has checked access."""
    ids = await layout.documents(notebook_id).between(service.store)
    for document in await _change_each(service, ids, _drop):
        await _discard(service, document, document.versions)

    async def work(tx: Transaction) -> None:
        layout.left_out(notebook_id).delete(tx)

    await service.transact(work)


async def referenced(service: Service, actor: str, name: str, notebook: str | None = None) -> Reference:
    """The one file or folder that an `@name` means, among those that this person may see.

    It may be an id, a path, or a name with or without its ending, and may start with "Notebook/".
    """
    seen = (
        [await notes.notebook(service, actor, notebook)]
        if notebook
        else await notes.notebooks(service, actor)
    )
    name = name.removeprefix("@")
    found = []
    for one in seen:
        held = await _held(service, one.id)
        head, _, rest = name.partition("/")
        inside = _matches(one, held, rest) if rest and head.casefold() == one.name.casefold() else []
        found += inside or _matches(one, held, name)
    return _only(found, name)


async def exist(service: Service) -> bool:
    """Whether any notebook has a document. Runs that ask together share one round trip."""
    return await layout.DOCUMENT_COUNT.get(service.store) > 0


async def stocked(service: Service) -> list[Notebook]:
    """The notebooks that have documents, whoever may see them."""
    ids = await layout.DOCUMENTS_BY_NOTEBOOK.between(service.store, 1)
    return await service.store.get_many(Notebook, ids)


async def switched_on(
    service: Service, notebook_id: str, *, folder: str = "", period: tuple[datetime, datetime] | None = None
) -> list[Document]:
    """For a run. With a period: those added or changed in it, as they stood at its end."""
    held = await _held(service, notebook_id, period[0] if period else None)
    found = [document for document in held if document.on and document.within(folder)]
    if period is None:
        return found
    return [then for one in found if (then := one.as_of(period[1])) and then.version.at > period[0]]


async def get(service: Service, id: str) -> Document | None:
    return await service.store.get(Document, id)


async def text(service: Service, document: Document) -> str:
    """The document's text, which is empty for an image."""
    return (await service.files.get(document.key("text"))).decode()


async def previous_text(service: Service, document: Document, since: datetime | None = None) -> str | None:
    """Its text as it stood at `since`, or else one version back. None if it had none."""
    before = document.as_of(since) if since else document.but(versions=document.versions[:-1])
    return await text(service, before) if before and before.versions else None


async def original(service: Service, document: Document) -> bytes:
    """The file as it was added: for an image, the picture."""
    return await service.files.get(document.key("original"))


async def _each(items: Arrivals) -> AsyncIterator[Incoming | Outcome]:
    if isinstance(items, AsyncIterable):
        async for item in items:
            yield item
    else:
        for item in items:
            yield item


async def _outcome(service: Service, actor: str, notebook: Notebook, item: Incoming | Outcome) -> Outcome:
    if isinstance(item, Outcome):
        return item
    name, folder = tidy_name(item.name), tidy_folder(item.folder)
    try:
        if len(item.data) > MAX_BYTES:
            raise Invalid(TOO_LARGE)
        document = Document(
            id=source_id(notebook.id, item.origin),
            notebook=notebook.id,
            origin=item.origin,
            name=name,
            folder=folder,
            media_type=formats.media_type(name, item.media_type),
            versions=(),
            added_with=item.added_with,
            validators=item.validators,
        )
        return await _take(service, actor, notebook, document, item)
    except Invalid as error:
        return Outcome(name=f"{folder}/{name}" if folder else name, status="refused", remark=str(error))


async def _take(
    service: Service, actor: str, notebook: Notebook, document: Document, item: Incoming
) -> Outcome:
    from automations.notebooks import indexing
    from automations.notebooks.reading import conversion

    data, before = item.data, await get(service, document.id)
    fingerprint = await asyncio.to_thread(digest, data)
    if before and (before.version.digest, before.path, before.added_with) == (
        fingerprint,
        document.path,
        document.added_with,
    ):
        return Outcome(name=document.path, status="unchanged", document=before)
    converted = await conversion.convert(data, document.media_type, item.charset)
    words = converted.text.encode(errors="replace")
    version = Version(
        id=new_id(),
        number=1,
        at=service.clock(),
        by=actor,
        size=len(data),
        digest=fingerprint,
        content=digest(words) if words else fingerprint,
    )
    document = document.but(media_type=converted.media_type, versions=(version,))
    passages = await indexing.prepare(service, words.decode() or f"An image: {document.name}")
    # Files go first, under a new id, so that a record never points at something that is not there.
    for part, content in zip(_PARTS, (data, words, passages.packed()), strict=True):
        await service.files.put(document.key(part), content)

    async def announce(tx: Transaction) -> None:
        arrival = Arrival(kind="document", key=version.id, at=tx.now, subject=document.id, text=document.path)
        await backlog.announce(service, tx, notebook.id, arrival)

    async def work(tx: Transaction) -> tuple[Status, Document, tuple[Version, ...]]:
        current = await tx.get(Document, document.id)
        tx.put(notebook)
        if current is None:
            _count(tx, document, 1)
            layout.left_out(notebook.id).remove(tx, document.origin)
            await announce(tx)
            return "added", _put(tx, document.but(versions=(version.but(at=tx.now),))), ()
        last, kept = current.version, current.versions
        if last.content == version.content:
            same = (*kept[:-1], version.but(number=last.number, at=last.at, by=last.by))
            return "unchanged", _put(tx, document.but(on=current.on, versions=same)), (last,)
        if current.on:
            await announce(tx)
        kept += (version.but(number=last.number + 1, at=tx.now),)
        return (
            "updated",
            _put(tx, document.but(on=current.on, versions=kept[-MAX_VERSIONS:])),
            kept[:-MAX_VERSIONS],
        )

    status, saved, dropped = await service.transact(work)
    await _discard(service, saved, dropped)
    return Outcome(name=saved.path, status=status, document=saved, remark=converted.remark)


def _put(tx: Transaction, document: Document) -> Document:
    tx.put(document)
    layout.documents(document.notebook).put(tx, document.id, document.version.at.timestamp())
    if document.on:
        layout.searchable(document.notebook).set(tx, document.id, document.version.id)
    else:
        layout.searchable(document.notebook).remove(tx, document.id)
    noting.touch(tx, document.notebook)
    return document


def _drop(tx: Transaction, document: Document) -> Document:
    tx.remove(Document, document.id)
    layout.documents(document.notebook).remove(tx, document.id)
    layout.searchable(document.notebook).remove(tx, document.id)
    if document.added_with:
        layout.left_out(document.notebook).add(tx, document.origin)
    _count(tx, document, -1)
    noting.touch(tx, document.notebook)
    return document


def _count(tx: Transaction, document: Document, by: int) -> None:
    layout.DOCUMENT_COUNT.add(tx, by)
    layout.DOCUMENTS_BY_NOTEBOOK.raise_by(tx, document.notebook, by)


async def _discard(service: Service, document: Document, versions: Iterable[Version]) -> None:
    for version in versions:
        for part in _PARTS:
            await history.delete_file(service, document.but(versions=(version,)).key(part))


async def _held(service: Service, notebook: str, since: datetime | None = None) -> list[Document]:
    ids = await layout.documents(notebook).between(service.store, since.timestamp() if since else 0)
    found = await service.store.get_many(Document, ids)
    return sorted(
        found, key=lambda document: (document.folder.casefold(), document.name.casefold(), document.id)
    )


async def _change(
    service: Service,
    actor: str,
    notebook: str,
    name: str,
    change: Callable[[Transaction, Document], Document],
) -> list[Document]:
    await members.allowed(service, actor, "edit")
    found = await notes.notebook(service, actor, notebook)
    held = await _held(service, found.id)
    meant = _only(_matches(found, held, name), name)
    ids = (
        [meant.document]
        if meant.document
        else [document.id for document in held if document.within(meant.path)]
    )
    return await _change_each(service, ids, change)


async def _change_each(
    service: Service, ids: list[str], change: Callable[[Transaction, Document], Document]
) -> list[Document]:
    async def work(tx: Transaction) -> list[Document]:
        current = await asyncio.gather(*(tx.get(Document, id) for id in ids))
        return [change(tx, document) for document in current if document]

    return await service.transact(work)


def _matches(notebook: Notebook, held: list[Document], name: str) -> list[Reference]:
    """A whole path is preferred to the end of one. A closing slash asks for a folder."""
    wanted = tidy_folder(name).casefold()
    files = [] if name.endswith("/") else held
    if exact := [one for one in files if name in (one.id, one.origin)]:
        return [Reference(notebook=notebook, path=one.path, document=one.id) for one in exact]
    parts = [document.folder.split("/") for document in held if document.folder]
    folders = dict.fromkeys("/".join(one[: end + 1]) for one in parts for end in range(len(one)))
    known = [*((document.path, document.id) for document in files), *((folder, "") for folder in folders)]
    tests: list[Callable[[str], bool]] = [
        lambda path: path == wanted,
        lambda path: path.endswith(f"/{wanted}"),
        lambda path: f"/{path.rpartition('.')[0]}".endswith(f"/{wanted}"),
    ]
    for test in tests if wanted else []:
        if found := [(path, id) for path, id in known if test(path.casefold())]:
            return [Reference(notebook=notebook, path=path, document=id) for path, id in found]
    return []


def _only(found: list[Reference], name: str) -> Reference:
    if not found:
        raise NotFound(f'There is no file or folder called "{name}".')
    if len(found) > 1:
        choices = [
            f"{one.path} in {one.notebook.name} ({one.document or 'a folder'})" for one in found[:MAX_NAMED]
        ]
        raise Invalid(f'"{name}" could mean {" or ".join(choices)}. Use its whole path or its id.')
    return found[0]
