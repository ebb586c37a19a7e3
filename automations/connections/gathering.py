"""Turns the files, folders and URLs that someone typed into documents on their way into a notebook."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urldefrag, urlsplit

from automations.model.workspace.documents import MAX_BYTES, Folder, Incoming, Outcome
from automations.notebooks.reading import formats
from automations.store.context import Service
from automations.support.errors import Failure, Invalid

if TYPE_CHECKING:
    from automations.connections.pages import Page

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "node_modules"}


@dataclass(frozen=True)
class LocalFile:
    path: Path
    folder: str
    added_with: Folder | None = None


def planned(paths: Iterable[str | Path], folder: str = "") -> list[LocalFile | str | Outcome]:
    """Files, URLs, and refusals for what is not there. A folder keeps its name and its layout."""
    plan: list[LocalFile | str | Outcome] = []
    for given in map(str, paths):
        path = Path(os.path.expanduser(given))  # noqa: PTH111  # Path's own raises for "~$lock.docx"
        if given.lower().startswith(("http://", "https://")):
            plan.append(given)
        elif given and os.path.isdir(path):  # noqa: PTH112  # Path's own raises where it may not look
            plan += list(_walk(path.resolve(), folder)) or [_refused(given, "The folder has no files.")]
        else:
            plan.append(LocalFile(path, folder))
    return plan


async def arrivals(
    service: Service, plan: Iterable[LocalFile | str | Outcome], folder: str = ""
) -> AsyncIterator[Incoming | Outcome]:
    """One at a time, so that a large folder is never in memory at once."""
    for item in plan:
        if isinstance(item, LocalFile):
            yield await asyncio.to_thread(opened, item)
        else:
            yield await _fetched(service, item, folder) if isinstance(item, str) else item


def _walk(root: Path, folder: str) -> Iterator[LocalFile | Outcome]:
    errors: list[OSError] = []
    for parent, folders, names in os.walk(root, onerror=errors.append):
        folders[:] = sorted(filter(_meant, folders))
        inside = f"{folder}/{Path(parent).relative_to(root.parent).as_posix()}"
        for path in (Path(parent, name) for name in (*sorted(filter(_meant, names)), *folders)):
            if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
                yield _refused(str(path), "It is a link to somewhere outside the folder. Add it by name.")
            elif path.name not in folders:
                yield LocalFile(path, inside, Folder(uri=root.as_uri(), under=folder))
    for error in errors:
        yield _refused(error.filename, f"{error.strerror}.")


def _meant(name: str) -> bool:
    """Whether a file is content: not hidden, an Office lock file, or something that a system leaves behind."""
    return not (name.startswith((".", "~$")) or name.casefold() in _CLUTTER)


def opened(file: LocalFile) -> Incoming | Outcome:
    try:
        if file.path.exists() and not file.path.is_file():
            return _refused(str(file.path), "It is not an ordinary file.")
        with file.path.open("rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            data = stream.read(min(size, MAX_BYTES) + 1)  # one byte over is enough to have it refused
        return Incoming(
            file.path.resolve().as_uri(), file.path.name, file.folder, data, added_with=file.added_with
        )
    except OSError as error:
        return _refused(str(file.path), f"{error.strerror}.")


async def _fetched(service: Service, url: str, folder: str) -> Incoming | Outcome:
    from automations.connections.pages import fetch

    try:
        page = await fetch(url, allowed_hosts=service.web.allowed_hosts, max_bytes=MAX_BYTES)
    except (Failure, Invalid) as error:
        return _refused(url, str(error))
    address = urlsplit(urldefrag(url).url)
    name = unquote(address.path.rstrip("/").rpartition("/")[2])
    if page.media_type == formats.HTML or not name:  # half the web is called "index.html"
        name = f"{address.hostname}{unquote(address.path).rstrip('/')}"
    # The origin is shown in citations, so a password in the address stays out of it.
    origin = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
    return of_page(origin, name, folder, page)


def of_page(origin: str, name: str, folder: str, page: "Page") -> Incoming:
    validators = None if "@" in urlsplit(page.url).netloc else page.validators  # they name the address
    return Incoming(origin, name, folder, page.data, page.media_type, page.charset, validators=validators)


def _refused(name: str, cause: str) -> Outcome:
    return Outcome(name=name.encode(errors="replace").decode(), status="refused", remark=cause)
