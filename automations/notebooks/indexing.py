"""Keeps this process's search index in step with Redis and the file store.

Every change to a notebook sets its revision, so a search of unchanged notebooks costs one round trip.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from weakref import WeakKeyDictionary

from automations.model.execution.evidence import uncited
from automations.model.workspace.documents import Document
from automations.model.workspace.notebooks import Note
from automations.notebooks import old_notes
from automations.notebooks.search import embedding
from automations.notebooks.search.index import Entry, Found, Index, Scope
from automations.notebooks.search.passages import Passages, cut, unpacked
from automations.store import layout
from automations.store.context import Service
from automations.store.database import Store
from automations.support import children
from automations.support.errors import Failure, NotFound

BATCH = 2_000  # entries indexed in one step
READERS = 16  # files open at once
STEP = 32  # passages embedded in one call, which cannot be interrupted
CATCH_UP = 200  # passages that one search embeds, a second or two; the rest are found by keyword meanwhile
CUT_HERE = 50_000  # characters; even with no spaces or sentences, that takes a fraction of a second
CUT_SECONDS = 180  # ten times what the longest such text takes
_NOTE = "note"  # how a note's stamp begins; its revision follows


@dataclass
class _Held:
    index: Index = field(default_factory=Index)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    revisions: dict[str, bytes | None] = field(default_factory=dict)  # by notebook
    stamps: dict[str, dict[str, str]] = field(default_factory=dict)  # by notebook, then entry
    unembedded: dict[str, tuple[Entry, str]] = field(default_factory=dict)  # with its key in the file store


_HELD: WeakKeyDictionary[Store, _Held] = WeakKeyDictionary()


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
    held = _HELD.get(service.store) or _HELD.setdefault(service.store, _Held())
    await _refresh(service, held, scope.notebooks)
    if not any(held.stamps.get(notebook) for notebook in scope.notebooks):
        return []
    encoder = await asyncio.to_thread(model(service).encoder)
    if encoder and held.unembedded:
        await asyncio.shield(_catch_up(service, held, set(scope.notebooks)))

    vector = await asyncio.to_thread(encoder.query, query) if encoder else None
    return await asyncio.to_thread(held.index.find, query, vector, scope, limit)


async def _refresh(service: Service, held: _Held, notebooks: Sequence[str]) -> None:
    revisions = await service.store.strings([layout.revision(id).name for id in notebooks])
    for notebook, revision in zip(notebooks, revisions, strict=True):
        if held.revisions.get(notebook) != revision:
            # A cancelled search must not let go of the lock while its thread is still changing the index.
            await asyncio.shield(_refresh_one(service, held, notebook, revision))


async def _refresh_one(service: Service, held: _Held, notebook: str, revision: bytes | None) -> None:
    async with held.lock:
        if held.revisions.get(notebook) == revision:
            return
        notes = await layout.notes(notebook).between(service.store)
        edited = await layout.edited_notes(notebook).items(service.store)
        wanted = {id: _NOTE + edited.get(id, "") for id in notes} | await layout.searchable(notebook).items(
            service.store
        )
        stamps = held.stamps.setdefault(notebook, {})
        removed = [id for id, stamp in stamps.items() if wanted.get(id) != stamp]
        if removed:
            await asyncio.to_thread(held.index.change, removed, [])
        for id in removed:
            del stamps[id]
            held.unembedded.pop(id, None)
        missing = [id for id in wanted if id not in stamps]
        for start in range(0, len(missing), BATCH):
            ids = missing[start : start + BATCH]
            loaded = await _load(service, notebook, ids, wanted)
            await asyncio.to_thread(held.index.change, [], [entry for entry, _ in loaded])
            stamps.update({entry.id: wanted[entry.id] for entry, _ in loaded})
            held.unembedded.update({e.id: (e, key) for e, key in loaded if e.passages.meanings is None})
        held.revisions[notebook] = revision


async def _load(
    service: Service, notebook: str, ids: list[str], stamps: dict[str, str]
) -> list[tuple[Entry, str]]:
    records: list[Document | Note] = [
        *await service.store.get_many(Document, [id for id in ids if not stamps[id].startswith(_NOTE)]),
        *await old_notes.listed(service, notebook, [id for id in ids if stamps[id].startswith(_NOTE)]),
    ]
    loaded = {}
    waiting = iter(records)

    async def reader() -> None:
        for record in waiting:
            try:
                loaded[record.id] = await _entry(service, record)
            except NotFound:
                assert isinstance(record, Document)
                if await service.store.get(Document, record.id) == record:  # it has not just been removed
                    raise Failure(
                        f"{record.path} is missing from the file store, so its notebook cannot be searched. "
                        "Restore a backup, or remove that source and add it again.",
                        permanent=True,
                    ) from None

    await asyncio.gather(*(reader() for _ in range(READERS)))
    return [loaded[record.id] for record in records if record.id in loaded]


async def _entry(service: Service, record: Document | Note) -> tuple[Entry, str]:
    key = (
        record.key("passages")
        if isinstance(record, Document)
        else old_notes.passages_key(record.id, record.revision)
    )
    try:
        passages = unpacked(await service.files.get(key), model(service).tag)
    except NotFound:
        text = (
            (await service.files.get(record.key("text"))).decode()
            if isinstance(record, Document)
            else uncited(record.text)
        )
        passages = await _cut(text)
    if isinstance(record, Document):
        return Entry(record.id, record.notebook, PurePosixPath(record.name).stem, passages), key
    return Entry(record.id, record.notebook, record.title, passages, record.automation), key


async def _catch_up(service: Service, held: _Held, notebooks: set[str]) -> None:
    """Embed notes, and sources that were added without this model, newest first."""
    async with held.lock:
        done, budget = [], CATCH_UP
        for entry, key in reversed(held.unembedded.values()):
            if budget <= 0:
                break
            if entry.notebook in notebooks:
                passages = await _embedded(service, entry.passages)
                await service.files.put(key, passages.packed())
                done.append(replace(entry, passages=passages))
                budget -= len(passages.texts)
        if done:
            await asyncio.to_thread(held.index.change, [], done)
        for entry in done:
            del held.unembedded[entry.id]


async def _embedded(service: Service, passages: Passages) -> Passages:
    chosen = model(service)
    encoder = await asyncio.to_thread(chosen.encoder)
    if encoder is None:
        return passages
    meanings = []
    for start in range(0, len(passages.texts), STEP):
        meanings += await asyncio.to_thread(encoder.passages, passages.texts[start : start + STEP])
    return Passages(passages.texts, meanings, chosen.tag)
