"""Keeps this host's search index in step with Redis and the file store.

Every change to a notebook sets its revision, so a search of unchanged notebooks costs one round trip.
"""

import asyncio
import shutil
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TypeVar

from filelock import FileLock, Timeout

from automations.model.execution.evidence import uncited
from automations.model.workspace.documents import Document
from automations.model.workspace.notebooks import Note
from automations.notebooks import old_notes
from automations.notebooks.search import embedding
from automations.notebooks.search.folder import index_folder
from automations.notebooks.search.index import Damaged, Entry, Found, Index
from automations.notebooks.search.keywords import Owner, Scope
from automations.notebooks.search.passages import Passages, cut, unpacked
from automations.store import layout
from automations.store.context import Service
from automations.support import children
from automations.support.errors import Failure, NotFound

T = TypeVar("T")

FORMAT = 1  # of the index's files; another one is built beside them
BATCH = 2_000  # entries indexed in one step
READERS = 16  # files open at once
STEP = 32  # passages embedded in one call, which cannot be interrupted
CATCH_UP = 200  # passages that a search embeds if that is all that wait, in a second or two
NEWEST = 8  # those that it embeds of a longer backlog; the rest are found by keyword meanwhile
IN_BACKGROUND = 1_000  # those that a worker embeds in one round
# An index that nothing has opened for this long is of a workspace that has gone.
UNUSED_SECONDS = 30 * 24 * 3600
LOCK_POLL_SECONDS = 0.01
CUT_HERE = 50_000  # characters; even with no spaces or sentences, that takes a fraction of a second
CUT_SECONDS = 180  # ten times what the longest such text takes
_NOTE = "note"  # how a note's stamp begins; its revision follows


def model(service: Service) -> embedding.Model:
    return embedding.model(service.embeddings, service.cache)


async def prepare(service: Service, text: str) -> Passages:
    """A text's passages, with vectors if the model can be had."""
    return await _embedded(service, await _cut(text))


async def _cut(text: str) -> Passages:
    if len(text) <= CUT_HERE:
        return await asyncio.to_thread(cut, text)
    passages: Passages = await children.parse(f"{cut.__module__}:cut", text, seconds=CUT_SECONDS)
    return passages


async def find(service: Service, query: str, scope: Scope, limit: int) -> list[Found]:
    index = _index(service)

    async def search() -> list[Found]:
        if not await _refresh(service, index, scope.notebooks):
            return []
        encoder = await asyncio.to_thread(model(service).encoder)
        if encoder:
            await _catch_up(service, index, scope.notebooks, CATCH_UP, NEWEST)
        vector = await asyncio.to_thread(encoder.query, query) if encoder else None
        return await asyncio.to_thread(index.find, query, vector, scope, limit)

    return await _mending(index, search)


async def build(service: Service, notebooks: Sequence[str]) -> None:
    """Do ahead of time what a search of these notebooks would begin with. Embedding is left to a worker."""
    index = _index(service)
    await _mending(index, lambda: _refresh(service, index, notebooks))


async def keep_current(service: Service) -> None:
    """A worker's round: follow the notebooks that have been searched on this host, and embed what waits."""
    index = _index(service)

    async def follow() -> None:
        notebooks = list(await asyncio.to_thread(index.revisions))
        await _refresh(service, index, notebooks)
        await _catch_up(service, index, notebooks, IN_BACKGROUND, IN_BACKGROUND)

    await _mending(index, follow)


async def passages_of(service: Service, record: Document | Note) -> Passages:
    """Raises `NotFound` for a document that has just been changed or removed."""
    try:
        return unpacked(await service.files.get(_key(record)), model(service).tag)
    except NotFound:
        if isinstance(record, Note):
            return await _cut(uncited(record.text))
    try:
        return await _cut((await service.files.get(record.key("text"))).decode())
    except NotFound:
        if await service.store.get(Document, record.id) != record:
            raise
        raise Failure(
            f"{record.path} is missing from the file store, so its notebook cannot be searched. "
            "Restore a backup, or remove that source and add it again.",
            permanent=True,
        ) from None


def _index(service: Service) -> Index:
    return Index(index_folder(service) / f"{model(service).tag}-{FORMAT}")


async def _mending(index: Index, work: Callable[[], Awaitable[T]]) -> T:
    try:
        with suppress(Damaged):
            return await work()
        return await work()
    except OSError as error:
        raise Failure(f"The search index cannot be kept in {index.folder}: {error.strerror}.") from error


async def _refresh(service: Service, index: Index, notebooks: Sequence[str]) -> bool:
    """Update the index for these notebooks, and say whether any exists.

    A deleted notebook is dropped from the index, even if nobody asks for it.
    """
    held = await asyncio.to_thread(index.revisions)
    if not held:
        await asyncio.to_thread(_remove_unused, service)
    ids = list({*notebooks, *held})
    revisions = dict(
        zip(ids, await service.store.strings([layout.revision(id).name for id in ids]), strict=True)
    )
    for id in [*notebooks, *(id for id in held if revisions[id] is None)]:
        if held.get(id) != revisions[id] or (id in held and revisions[id] is None):
            # A cancelled search must not let go of the lock while its thread is still changing the index.
            await asyncio.shield(_refresh_one(service, index, id))
    return any(revisions[id] for id in notebooks)


async def _refresh_one(service: Service, index: Index, notebook: str) -> None:
    store = service.store
    async with _write_lock(index):
        (revision,) = await store.strings([layout.revision(notebook).name])
        if revision and revision == (await asyncio.to_thread(index.revisions)).get(notebook):
            return
        notes, held = await asyncio.gather(
            layout.notes(notebook).between(store), asyncio.to_thread(index.stamps, notebook)
        )
        edited = await layout.edited_notes(notebook).items(store)
        wanted = dict.fromkeys(notes, _NOTE)
        wanted |= {id: _NOTE + number for id, number in edited.items() if id in wanted}
        wanted |= await layout.searchable(notebook).items(store)
        removed = [id for id, stamp in held.items() if wanted.get(id) != stamp]
        missing = [id for id, stamp in wanted.items() if held.get(id) != stamp]
        count = len(held) - len(removed)
        for start in range(0, len(missing) or bool(removed), BATCH):
            loaded = await _load(service, notebook, {id: wanted[id] for id in missing[start : start + BATCH]})
            await asyncio.to_thread(
                index.change, notebook, [] if start else removed, [one for one, _ in loaded]
            )
            count += len(loaded)
        await asyncio.to_thread(index.settle, notebook, revision, count)


@asynccontextmanager
async def _write_lock(index: Index) -> AsyncIterator[None]:
    """Searches of other notebooks go on meanwhile."""
    lock = FileLock(index.folder / "write.lock", blocking=False)
    while True:
        with suppress(Timeout):
            lock.acquire()
            break
        await asyncio.sleep(LOCK_POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


async def _load(
    service: Service, notebook: str, stamps: dict[str, str]
) -> list[tuple[Entry, Document | Note]]:
    records: list[Document | Note] = [
        *await service.store.get_many(Document, [id for id in stamps if not stamps[id].startswith(_NOTE)]),
        *await old_notes.listed(service, notebook, [id for id in stamps if stamps[id].startswith(_NOTE)]),
    ]
    loaded = {}
    waiting = iter(records)

    async def reader() -> None:
        for record in waiting:
            with suppress(NotFound):
                loaded[record.id] = _entry(record, await passages_of(service, record))

    await asyncio.gather(*(reader() for _ in range(READERS)))
    return [(loaded[record.id], record) for record in records if record.id in loaded]


def _entry(record: Document | Note, passages: Passages) -> Entry:
    if isinstance(record, Document):
        owner = Owner(record.id, record.notebook, record.version.at.timestamp())
        return Entry(owner, record.version.id, PurePosixPath(record.name).stem, passages)
    owner = Owner(record.id, record.notebook, record.created_at.timestamp(), record.automation)
    return Entry(owner, f"{_NOTE}{record.revision or ''}", record.title, passages)


def _key(record: Document | Note) -> str:
    if isinstance(record, Document):
        return record.key("passages")
    return old_notes.passages_key(record.id, record.revision)


async def _catch_up(
    service: Service, index: Index, notebooks: Collection[str], all_of: int, or_else: int
) -> None:
    """Embed notes, and documents that were added without this model: all if they are few, or else the newest."""
    waiting = await asyncio.to_thread(index.waiting, notebooks, all_of + 1)
    if not waiting or not await asyncio.to_thread(model(service).encoder):
        return
    budget = all_of if sum(one.passages for one in waiting) <= all_of else or_else
    chosen: dict[str, dict[str, str]] = defaultdict(dict)
    for one in waiting:
        if budget > 0:
            chosen[one.notebook][one.entry] = one.stamp
            budget -= one.passages
    done = []
    for notebook, stamps in chosen.items():
        for entry, record in await _load(service, notebook, stamps):
            if not entry.passages.meanings:  # another host may have done it
                entry = replace(entry, passages=await _embedded(service, entry.passages))
                await _keep(service, record, entry.passages)
            done.append(entry)
    await asyncio.to_thread(index.embed, done)


async def _keep(service: Service, record: Document | Note, passages: Passages) -> None:
    """Store the passages.

    Their file has the text, so it must not outlive a deletion or an edit made meanwhile.
    """
    store, id = service.store, record.id
    await service.files.put(_key(record), passages.packed())
    if isinstance(record, Document):
        now = await store.get(Document, id)
        stands = now is not None and record.version.id in (version.id for version in now.versions)
    else:
        revision = int(await layout.edited_notes(record.notebook).get(store, id) or 0)
        stands = (
            revision <= record.revision and await layout.notes(record.notebook).score(store, id) is not None
        )
    if not stands:
        await service.files.delete(_key(record))


def _remove_unused(service: Service) -> None:
    for mark in index_folder(service).parent.glob("*/*/used"):
        with suppress(OSError):
            if time.time() - mark.stat().st_mtime > UNUSED_SECONDS:
                shutil.rmtree(mark.parent)
                mark.parents[1].rmdir()


async def _embedded(service: Service, passages: Passages) -> Passages:
    chosen = model(service)
    encoder = await asyncio.to_thread(chosen.encoder)
    if encoder is None:
        return passages
    meanings = []
    for start in range(0, len(passages.texts), STEP):
        meanings += await asyncio.to_thread(encoder.passages, passages.texts[start : start + STEP])
    return Passages(passages.texts, meanings, chosen.tag)
