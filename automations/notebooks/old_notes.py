"""Notes are kept for good. Old ones move to the file store, and Redis keeps only their place in the notebook."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from datetime import timedelta

from automations.model.messaging.words import counted
from automations.model.workspace.notebooks import Note
from automations.store import indexes, layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure, NotFound

IN_REDIS = timedelta(days=35)  # a monthly digest of notes still finds them all there
AT_ONCE = 32  # requests to the file store
_ID = re.compile(r"[\w-]{1,200}", re.ASCII)  # an id may have been typed, and becomes a file's key


async def wherever(service: Service, ids: Sequence[str]) -> list[Note]:
    """The notes that exist, from Redis or the file store, in the order asked. The caller checks access."""
    found = {note.id: note for note in await service.store.get_many(Note, ids)}
    missing = [id for id in ids if id not in found and _ID.fullmatch(id)]
    for start in range(0, len(missing), AT_ONCE):
        moved = await asyncio.gather(*(_moved(service, id) for id in missing[start : start + AT_ONCE]))
        found |= {note.id: note for note in moved if note}
    return [found[id] for id in ids if id in found]


async def listed(service: Service, notebook: str, ids: Sequence[str]) -> list[Note]:
    """As `wherever`, for ids from a notebook's own list. A note that has lost its file is an error."""
    found = await wherever(service, ids)
    if lost := await lost_among(service, notebook, set(ids) - {note.id for note in found}):
        raise Failure(
            f"The file store is missing {counted(len(lost), 'note')} of this notebook. Restore a backup or, if "
            "they are lost for good, run `daybook notebook forget-lost`.",
            permanent=True,
        )
    return found


async def lost_among(service: Service, notebook: str, absent: Iterable[str]) -> list[str]:
    """Of notes that could not be read, those that have not simply been deleted meanwhile."""
    return [id for id in absent if await layout.notes(notebook).score(service.store, id) is not None]


async def write(service: Service, note: Note) -> None:
    await service.files.put(file_key(note.id), note.model_dump_json().encode())


async def move_old(service: Service) -> None:
    """Harmless when cut short, or done by several schedulers at once."""
    until = (service.clock() - IN_REDIS).timestamp()
    for notebook in {id for _, id in await service.store.listed(indexes.NOTEBOOKS)}:
        since = float(await layout.NOTES_MOVED_UNTIL.get(service.store, notebook) or "-inf")
        old = await layout.notes(notebook).between(service.store, since, until)
        for start in range(0, len(old), AT_ONCE):
            if not await move(service, old[start : start + AT_ONCE]):
                break


async def move(service: Service, ids: list[str]) -> bool:
    """False if one of them changed on the way, and is left for the next time."""
    copied = await service.store.get_many(Note, ids)
    await asyncio.gather(*(write(service, note) for note in copied))

    async def work(tx: Transaction) -> bool:
        await tx.fetch(*(layout.record_key(Note, note.id) for note in copied))
        if any([await tx.get(Note, note.id) not in (note, None) for note in copied]):
            return False
        for note in copied:
            gone = await tx.get(Note, note.id) is None
            if gone and await layout.notes(note.notebook).score(service.store, note.id) is None:
                layout.DISCARDED.add(tx, file_key(note.id))  # it was deleted while it was being copied
            tx.remove(Note, note.id)
        if copied:
            layout.NOTES_MOVED_UNTIL.set(tx, copied[-1].notebook, copied[-1].created_at.timestamp())
        return True

    return await service.transact(work)


async def _moved(service: Service, id: str) -> Note | None:
    try:
        return Note.model_validate_json(await service.files.get(file_key(id)))
    except NotFound:
        return None


def file_key(id: str) -> str:
    return f"notes/{id}.json"


def passages_key(id: str, revision: int) -> str:
    """Where the search index keeps a note's passages, with their vectors."""
    return f"notes/{id}{f'.{revision}' if revision else ''}.passages"
