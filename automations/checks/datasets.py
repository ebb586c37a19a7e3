"""Looking at datasets and querying them. Adding and removing are in `dataset_admin`."""

import asyncio
import os
import shutil
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from automations.checks.data.rows import Fetched
from automations.model.workspace.datasets import (
    DEFAULT_ROWS,
    DESCRIPTION_CHARACTERS,
    MAX_ROWS,
    MAX_SQL,
    QUERY_SECONDS,
    BadQuery,
    Dataset,
    Result,
    described,
    named,
    routed,
)
from automations.model.workspace.members import Member
from automations.people import access, members
from automations.store import layout
from automations.store.context import Service
from automations.support import children
from automations.support.children import OutOfMemory, OutOfTime
from automations.support.errors import Failure, Invalid, NotFound, Stale

QUERY_MEMORY = 2 * 2**30
CACHED_SECONDS = 7 * 24 * 3600  # a copy unused for this long may be of a dataset that another host removed
ATTEMPTS = 3  # each one lost means that the dataset was replaced at that very moment


async def listed(service: Service, actor: str) -> list[Dataset]:
    """Those that the actor may see, by name."""
    member = await members.allowed(service, actor, "view")
    return [one.but(sealed_url=None) for one in await _visible(service, member, ())]


async def find(service: Service, actor: str, name: str) -> Dataset:
    return named(await listed(service, actor), name)


async def describe(
    service: Service, actor: str, *, datasets: Sequence[str] = (), limit: int = DESCRIPTION_CHARACTERS
) -> str:
    """Tables, columns, types, row counts and sample values, for a model. No names means all the actor's."""
    member = await members.allowed(service, actor, "view")
    return described(await _visible(service, member, datasets), limit)


async def query(
    service: Service,
    actor: str,
    sql: str,
    *,
    datasets: Sequence[str] = (),
    limit: int = DEFAULT_ROWS,
    seconds: float = QUERY_SECONDS,
    timezone: str | None = None,
) -> Result:
    """Run one SELECT over these datasets, or over any that the actor may see.

    Raises `BadQuery` when other SQL could work, `NotFound` for a dataset that is gone or private, and
    `Failure` when a database cannot be reached. Cancelling the task stops the query.
    """
    member = await members.allowed(service, actor, "view")
    if not sql.strip() or len(sql) > MAX_SQL or "\0" in sql or sql.encode(errors="replace").decode() != sql:
        raise BadQuery(f"A query is one SELECT, in up to {MAX_SQL:,} characters of plain text.")
    if not 0 < limit <= MAX_ROWS:
        raise Invalid(f"A query can give from 1 to {MAX_ROWS:,} rows.", field="limit")
    seconds = min(seconds, QUERY_SECONDS)
    for _ in range(ATTEMPTS):
        used = await _visible(service, member, datasets)
        if not (len(used) == 1 and (datasets or used[0].live)):
            used = await _read_by(sql, used)
        with suppress(Stale):
            found = await _run(service, used, sql, limit, timezone or member.timezone, seconds)
            circles = sorted({circle for one in used for circle in one.private_to})
            return Result.model_construct(
                **found._asdict(), datasets=tuple(one.name for one in used), private_to=tuple(circles)
            )
    names = ", ".join(one.name for one in used)
    raise Failure(f"The data of {names} is missing from the file store, or damaged. Add the file again.")


def file_key(version: str) -> str:
    return f"datasets/{version}.duckdb"


def cached(service: Service, version: str) -> Path:
    return service.cache / "datasets" / f"{version}.duckdb"


@asynccontextmanager
async def scratch(service: Service) -> AsyncIterator[Path]:
    """A folder from which a finished file can be moved into the cache in one step."""
    folder = service.cache / "datasets"
    try:
        await asyncio.to_thread(_tidy, folder)
        with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as made:
            yield Path(made)
    except OSError as error:
        raise Failure(f"Datasets cannot be kept in {folder}: {error.strerror}.") from error


async def _visible(service: Service, member: Member, names: Sequence[str]) -> list[Dataset]:
    ids = await layout.DATASETS.members(service.store)
    every = await service.store.get_many(Dataset, ids)
    visible = await access.seen_datasets(service, member, every)
    return list({one.id: one for one in (named(visible, name) for name in names)}.values()) or visible


async def _read_by(sql: str, scope: list[Dataset]) -> list[Dataset]:
    try:
        tables = await _call("duck:tables_in", sql, seconds=QUERY_SECONDS)
    except BadQuery as error:
        if any(one.live for one in scope):
            raise BadQuery(f"{error} If the query is for a live connection, name that dataset.") from None
        raise
    return [one for one in scope if not one.live] if tables is None else routed(scope, tables)


async def _run(
    service: Service, used: list[Dataset], sql: str, limit: int, timezone: str, seconds: float
) -> Fetched:
    call: tuple[Any, ...]
    if used and used[0].sealed_url:
        url = _url(service, used[0].name, used[0].sealed_url)
        if used[0].engine == "sqlite":
            call = ("sqlite:query", url, sql, limit)
        else:
            call = ("postgresql:query", url, sql, limit, timezone, seconds)
    else:
        files = {one.name: str(await _local(service, one.version)) for one in used if one.version}
        call = ("duck:query", files, sql, limit, timezone)
    try:
        found: Fetched = await _call(*call, seconds=seconds)
    except Stale:  # replaced since it was looked up, or this host's copy is damaged
        for version in filter(None, (one.version for one in used)):
            cached(service, version).unlink(missing_ok=True)
        raise
    return found


async def _call(function: str, *arguments: Any, seconds: float) -> Any:
    try:
        return await children.call(
            f"automations.checks.data.{function}", *arguments, seconds=seconds, memory=QUERY_MEMORY
        )
    except OutOfTime:
        raise BadQuery(f"The query was stopped after {seconds:g} s. Filter or aggregate more.") from None
    except OutOfMemory:
        raise BadQuery("The query needs more memory than it may have. Filter or aggregate more.") from None


def _url(service: Service, name: str, sealed: str) -> str:
    try:
        return service.vault.unseal(sealed)
    except Failure:
        raise Failure(
            f"The URL of {name} was encrypted with a key that this process does not have. Give every host "
            "the same DAYBOOK_SECRET_KEY, or connect it again.",
            permanent=True,
        ) from None


async def _local(service: Service, version: str) -> Path:
    path = cached(service, version)
    if not _mark_used(path):
        try:
            data = await service.files.get(file_key(version))
        except NotFound:
            raise Stale("It has been replaced.") from None
        async with scratch(service) as folder:
            await asyncio.to_thread((folder / path.name).write_bytes, data)
            (folder / path.name).replace(path)
    return path


def _mark_used(path: Path) -> bool:
    try:
        os.utime(path)
    except OSError:
        return False
    return True


def _tidy(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # another process is tidying too
            if path.stat().st_mtime < time.time() - CACHED_SECONDS:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
