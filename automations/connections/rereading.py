"""Reading a notebook's URLs, files and folders again, before a run that uses them."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname
from weakref import WeakKeyDictionary

from automations.connections import gathering
from automations.connections.gathering import LocalFile
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.documents import MAX_BYTES, Document, Folder, digest, tidy_folder
from automations.notebooks import documents
from automations.notebooks.reading import formats
from automations.store.context import Service
from automations.store.database import Store
from automations.support.errors import Failure, Invalid

AT_ONCE = 6  # addresses of one notebook, which are often all at one site
MAX_REMEMBERED = 50_000  # files whose digests a process keeps, so that an unchanged one is not opened
_OUT_OF_REACH = "This worker cannot reach it."


@dataclass(frozen=True)
class Stale:
    """Something that is still as it was last read."""

    name: str
    why: str
    is_fault: bool = False  # and not just out of this worker's reach
    document: str = ""  # its id, unless this is about a folder or a new file


# For each address, file or folder: when it was last begun on, and the work.
_LATEST: WeakKeyDictionary[Store, dict[str, tuple[datetime, asyncio.Task[list[Stale]]]]] = WeakKeyDictionary()


def is_followed(document: Document) -> bool:
    """Only the operator's files are read from a worker's disk."""
    is_file = document.origin.startswith("file://") and document.version.by == OPERATOR
    return is_file or _is_address(document)


async def reread(service: Service, wanted: Iterable[Document], due: datetime) -> list[Stale]:
    """Bring these up to date, and the rest of their folders. Runs that are due together share the work."""
    ids = {one.id: one for one in wanted if is_followed(one)}
    units = {
        f"{one.notebook} {one.added_with.uri if one.added_with else one.origin}": one for one in ids.values()
    }
    latest, limit = _LATEST.setdefault(service.store, {}), asyncio.Semaphore(AT_ONCE)

    async def shared(key: str, document: Document) -> list[Stale]:
        async with limit:
            if key not in latest or latest[key][0] < due or _went_wrong(latest[key][1]):
                again = _address_again if _is_address(document) else _files_again
                latest[key] = (service.clock(), asyncio.create_task(again(service, document)))
            return await asyncio.shield(latest[key][1])

    found = await asyncio.gather(*(shared(*unit) for unit in units.items()))
    return [one for some in found for one in some if not one.document or one.document in ids]


def _went_wrong(task: asyncio.Task[list[Stale]]) -> bool:
    return task.done() and bool(
        task.cancelled() or task.exception() or any(one.is_fault for one in task.result())
    )


async def _address_again(service: Service, document: Document) -> list[Stale]:
    from automations.connections import pages  # slow to import
    from automations.connections.watching import checking

    try:
        page = await pages.fetch_if_changed(
            document.origin, document.validators, allowed_hosts=service.web.allowed_hosts, max_bytes=MAX_BYTES
        )
        if page is None or digest(page.data) == document.version.digest:
            return []
        if page.media_type == formats.HTML:
            was = await documents.original(service, document) if document.media_type == formats.HTML else None
            if not await checking.differs(page, was, service.clock() - document.version.at):
                return []
    except Failure as failure:
        # An address's password is not kept, so one that needs it can only be added again.
        return [
            Stale(document.path, str(failure), not isinstance(failure, pages.PasswordNeeded), document.id)
        ]
    incoming = gathering.of_page(document.origin, document.name, document.folder, page)
    outcome = await documents.add_beside(service, document, incoming)
    return [] if outcome.document else [Stale(document.path, outcome.remark, True, document.id)]


async def _files_again(service: Service, document: Document) -> list[Stale]:
    held, new, stale = [document], list[LocalFile](), []
    if folder := document.added_with:
        root = _path(folder.uri)
        if not await asyncio.to_thread(lambda: os.path.isdir(root) and root.resolve() == root):  # noqa: PTH112
            return [Stale(f"the folder {root.name}", _OUT_OF_REACH)]
        everything = await documents.of_notebook(service, document.notebook)
        held = [one for one in everything if one.on and one.added_with == folder]
        known = {one.origin for one in everything} | await documents.left_out(service, document.notebook)
        switched_off = {one.folder for one in everything} - {one.folder for one in everything if one.on}
        new = await asyncio.to_thread(_new_files, folder, known, switched_off)
    for one, changed in zip(
        held, await asyncio.to_thread(lambda: list(map(_has_changed, held))), strict=True
    ):
        if changed is None:
            stale.append(
                Stale(one.path, "It has left its folder." if folder else _OUT_OF_REACH, document=one.id)
            )
        elif changed:
            incoming = await asyncio.to_thread(
                gathering.opened, LocalFile(_path(one.origin), one.folder, folder)
            )
            if not (outcome := await documents.add_beside(service, one, incoming)).document:
                stale.append(Stale(one.path, outcome.remark, True, one.id))
    for file in new:
        outcome = await documents.add_beside(
            service, document, await asyncio.to_thread(gathering.opened, file)
        )
        stale += [] if outcome.document else [Stale(outcome.name, f"It could not be added. {outcome.remark}")]
    return stale


def _has_changed(document: Document) -> bool | None:
    """None if it is not there."""
    path = _path(document.origin)
    with suppress(OSError):
        if path.resolve() == path and path.is_file():  # a link in its place could lead anywhere
            found = path.stat()
            return (
                _digest(path, found.st_size, found.st_mtime_ns, found.st_ctime_ns) != document.version.digest
            )
    return None


def _new_files(folder: Folder, known: set[str], switched_off: set[str]) -> list[LocalFile]:
    found = []
    for file in gathering.planned([_path(folder.uri)], folder.under):
        if isinstance(file, LocalFile) and file.path.resolve().as_uri() not in known:
            with suppress(Invalid):  # a kind of file that is never read
                formats.media_type(file.path.name)
                found += [] if tidy_folder(file.folder) in switched_off else [file]
    return found


@lru_cache(MAX_REMEMBERED)
def _digest(path: Path, *_stamp: int) -> str:
    with path.open("rb") as stream:
        return digest(stream.read(MAX_BYTES + 1))


def _is_address(document: Document) -> bool:
    return document.origin.lower().startswith(("http://", "https://"))


def _path(uri: str) -> Path:
    return Path(url2pathname(urlsplit(uri).path))
