"""Searching documents and notes. Importing this is cheap: the index and the model load on first use."""

import asyncio
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Literal

from pydantic import Field

from automations.model.execution.runs import Run
from automations.model.workspace.documents import Document
from automations.model.workspace.notebooks import Note
from automations.model.workspace.sources import SourceRef
from automations.notebooks import notes, old_notes
from automations.notebooks.search.folder import index_folder
from automations.notebooks.search.period import ALWAYS, Period, separated
from automations.people import members
from automations.people.access import Readers
from automations.runs import earlier
from automations.store import indexes, layout
from automations.store.context import Service
from automations.support.errors import Invalid, NotFound
from automations.support.values import Frozen

DEFAULT_LIMIT = 10
MAX_LIMIT = 1_000
MENTIONS = 200  # passages looked through for the first mention of something
MAX_QUERY = 4_000  # characters; the model reads no further
LARGE = 2_000  # notes and documents; a first search indexes fewer in under a second


class Hit(Frozen):
    """A passage.

    `source` is the document's name or the note's title, and `id` is that document's or note's.
    """

    source: str
    text: str
    kind: Literal["source", "note"]
    id: str
    notebook: str  # its id
    position: int  # among the passages of that document or note
    folder: str = ""
    url: str | None = None  # a page's address, or the post of a note's result
    at: datetime | None = None  # when a note was saved
    sources: tuple[SourceRef, ...] = Field((), exclude=True)  # what a note was made from


async def search(
    service: Service,
    actor: str,
    query: str,
    notebook: str | None = None,
    limit: int = DEFAULT_LIMIT,
    *,
    since: date | None = None,
    until: date | None = None,
) -> list[Hit]:
    """The best passages that this person may see, for their eyes only. The days are theirs, and both count."""
    member = await members.allowed(service, actor, "view")
    query, period = separated(query, member.timezone, since, until)
    if not query.strip():
        raise Invalid("Say what to search for.")
    if len(query) > MAX_QUERY:
        raise Invalid(f"A search can be up to {MAX_QUERY:,} characters long. Shorten it.")
    if not 1 <= limit <= MAX_LIMIT:
        raise Invalid(f"A search gives from 1 to {MAX_LIMIT:,} results.")
    seen = (
        [await notes.notebook(service, actor, notebook)]
        if notebook
        else await notes.notebooks(service, actor)
    )
    return await passages(
        service, Readers(service, member), query, [one.id for one in seen], limit, period=period
    )


async def passages(
    service: Service,
    readers: Readers,
    query: str,
    notebook_ids: Sequence[str],
    limit: int = DEFAULT_LIMIT,
    *,
    only: Collection[str] | None = None,
    without_automation: str | None = None,
    period: Period = ALWAYS,
) -> list[Hit]:
    """The best passages of these notebooks' notes and documents that are on, which must be open to `readers`.

    `only` narrows it to the documents and notes with these ids; `without_automation` leaves out its notes.
    """
    if not (notebook_ids and query.strip()):
        return []
    from automations.notebooks import indexing
    from automations.notebooks.search.keywords import Scope

    query = query[:MAX_QUERY].encode(errors="replace").decode()
    scope = Scope(
        notebook_ids,
        only,
        without_automation,
        await notes.withheld(service, readers, notebook_ids),
        period.since,
        period.before,
    )
    found = await indexing.find(service, query, scope, limit)
    ids = list({one.entry for one in found})
    records: dict[str, Document | Note] = {one.id: one for one in await service.store.get_many(Document, ids)}
    saved = await notes.allowed(
        readers, await old_notes.wherever(service, [id for id in ids if id not in records])
    )
    records |= {note.id: note for note in saved}
    runs = await earlier.runs_of(service, saved)
    texts: dict[str, list[str]] = {}
    unread = iter(records.values())

    async def reader() -> None:
        for record in unread:
            with suppress(NotFound):  # it has just been removed
                texts[record.id] = (await indexing.passages_of(service, record)).texts

    await asyncio.gather(*(reader() for _ in range(indexing.READERS)))
    return [
        _hit(records[id], position, texts[id][position], runs)
        for id, position in found
        if position < len(texts.get(id, ()))
    ]


async def first_mention(
    service: Service, readers: Readers, query: str, notebook_ids: Sequence[str]
) -> Hit | None:
    """The oldest note's passage that has all these words, unless so many have them that one may be missed."""
    words = re.findall(r"\w+", query.casefold())
    hits = await passages(service, readers, query, notebook_ids, MENTIONS)
    having = [hit for hit in hits if words and all(word in hit.text.casefold() for word in words)]
    dated = {hit.at: hit for hit in reversed(having) if hit.at}
    return dated[min(dated)] if dated and len(having) < MENTIONS // 2 else None


async def keep_current(service: Service) -> None:
    """Have this host's index follow what has changed, if it has one."""
    if index_folder(service).exists():
        from automations.notebooks import indexing

        await indexing.keep_current(service)


async def keep_ready(service: Service) -> None:
    """Have this host index every notebook before anyone searches, if a search would otherwise wait long."""
    store = service.store
    ids = list({id for _, id in await store.listed(indexes.NOTEBOOKS)})
    sizes = await asyncio.gather(
        layout.DOCUMENT_COUNT.get(store), *(layout.notes(id).size(store) for id in ids)
    )
    if sum(sizes) >= LARGE:
        from automations.notebooks import indexing

        await indexing.build(service, ids)


def shortfall(service: Service) -> str:
    """After adding or searching: a sentence to show if the embedding model was missing, or else nothing."""
    from automations.notebooks import indexing

    return indexing.model(service).remark


def _hit(record: Document | Note, position: int, text: str, runs: dict[str, Run]) -> Hit:
    hit = Hit(source="", text=text, kind="note", id=record.id, notebook=record.notebook, position=position)
    if isinstance(record, Note):
        return hit.but(
            source=record.title,
            at=record.created_at,
            sources=record.sources,
            url=earlier.link_to(runs.get(record.run)),
        )
    url = record.origin if record.origin.startswith(("http://", "https://")) else None
    return hit.but(source=record.name, kind="source", folder=record.folder, url=url)
