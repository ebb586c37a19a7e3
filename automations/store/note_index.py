"""Where a notebook's notes are listed: by time, and in groups by what they were made from.

A notebook has many notes and few groups, so those that someone may not see are left out without being read.
"""

import asyncio
import hashlib

from automations.model.workspace.notebooks import Note
from automations.model.workspace.sources import SourceRef
from automations.store import layout
from automations.store.database import Store
from automations.store.structures import Set, Writer
from automations.support.values import Frozen

Sources = tuple[SourceRef, ...]


class _Group(Frozen):
    sources: Sources


def add(tx: Writer, note: Note) -> None:
    layout.notes(note.notebook).put(tx, note.id, note.created_at.timestamp())
    if note.sources:
        layout.note_groups(note.notebook).add(tx, _Group(sources=note.sources).model_dump_json())
        _group(note.notebook, note.sources).add(tx, note.id)


def remove(tx: Writer, note: Note) -> None:
    layout.notes(note.notebook).remove(tx, note.id)
    _group(note.notebook, note.sources).remove(tx, note.id)


def remove_lost(tx: Writer, notebook: str, id: str, groups: list[Sources]) -> None:
    """Unlist a note whose record is gone, so that its group is not known."""
    layout.notes(notebook).remove(tx, id)
    for sources in groups:
        _group(notebook, sources).remove(tx, id)


def forget(tx: Writer, notebook: str, groups: list[Sources]) -> None:
    for key in (layout.notes(notebook), layout.note_groups(notebook), *(_group(notebook, g) for g in groups)):
        key.delete(tx)


async def groups(store: Store, notebook: str) -> list[Sources]:
    return [
        _Group.model_validate_json(one).sources for one in await layout.note_groups(notebook).members(store)
    ]


async def notes_in(store: Store, notebook: str, groups: list[Sources]) -> set[str]:
    found = await asyncio.gather(*(_group(notebook, sources).members(store) for sources in groups))
    return {id for ids in found for id in ids}


def _group(notebook: str, sources: Sources) -> Set:
    spelt = _Group(sources=sources).model_dump_json()
    return layout.note_group(notebook, hashlib.sha256(spelt.encode()).hexdigest()[:16])
