"""A version of a file dataset: one DuckDB database in the file store, and each host's copy of it."""

import asyncio
import os
import shutil
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from automations.model.workspace.datasets import Spelling, Table
from automations.runs import history
from automations.store.context import Service
from automations.support import children
from automations.support.children import OutOfMemory, OutOfTime
from automations.support.errors import Failure, Invalid, NotFound, Stale
from automations.support.values import new_id

LOAD_SECONDS = 600  # several times what the largest file takes
LOAD_MEMORY = 4 * 2**30  # the file, its text and DuckDB's buffers
CACHED_SECONDS = 7 * 24 * 3600  # a copy unused for this long may be of a dataset that another host removed


class Loaded(NamedTuple):
    version: str
    tables: tuple[Table, ...]
    remarks: tuple[str, ...]


async def load(
    service: Service,
    files: Sequence[tuple[str, bytes]],
    name: str,
    spelling: Spelling,
    *,
    is_folder: bool = False,
) -> Loaded:
    """Nothing refers to the new version yet, so the caller has to save or discard it."""
    version = new_id()
    async with _scratch(service) as folder:
        sources, target = {}, folder / "loaded.duckdb"
        for number, (filename, data) in enumerate(files):
            sources[filename] = folder / f"source{number}"
            await asyncio.to_thread(sources[filename].write_bytes, data)
        first = files[0][0]
        call = ("load_folder", sources, target) if is_folder else ("load", sources[first], target, first)
        try:
            tables, remarks = await children.call(
                f"automations.checks.data.loading:{call[0]}",
                *call[1:],
                name,
                spelling,
                seconds=LOAD_SECONDS,
                memory=LOAD_MEMORY,
            )
        except (OutOfTime, OutOfMemory):
            raise Invalid(
                f"It could not be read in {LOAD_SECONDS // 60} minutes and {LOAD_MEMORY >> 30} GB of memory. "
                "Split it up, or save it as Parquet."
            ) from None
        await service.files.put(_key(version), await asyncio.to_thread(target.read_bytes))
        target.replace(cached(service, version))
    return Loaded(version, tables, remarks)


async def discard(service: Service, version: str | None) -> None:
    if version:
        with suppress(Failure):  # the change itself has been made, and nothing refers to the file
            await history.delete_file(service, _key(version))
        cached(service, version).unlink(missing_ok=True)


def cached(service: Service, version: str) -> Path:
    return service.cache / "datasets" / f"{version}.duckdb"


async def local(service: Service, version: str) -> Path:
    """This host's copy, fetched if need be."""
    path = cached(service, version)
    if not _mark_used(path):
        try:
            data = await service.files.get(_key(version))
        except NotFound:
            raise Stale("It has been replaced.") from None
        async with _scratch(service) as folder:
            await asyncio.to_thread((folder / path.name).write_bytes, data)
            (folder / path.name).replace(path)
    return path


def _key(version: str) -> str:
    return f"datasets/{version}.duckdb"


@asynccontextmanager
async def _scratch(service: Service) -> AsyncIterator[Path]:
    """A folder from which a finished file can be moved into the cache in one step."""
    folder = service.cache / "datasets"
    try:
        await asyncio.to_thread(_tidy, folder)
        with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as made:
            yield Path(made)
    except OSError as error:
        raise Failure(f"Datasets cannot be kept in {folder}: {error.strerror}.") from error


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
