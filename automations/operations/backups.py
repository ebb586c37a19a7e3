"""Backing up and restoring. Both carry every key and every file."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args
from zipfile import ZipFile

from automations.operations import diagnostics, migrations, presence, removals, withdrawals
from automations.store import backup_file, snapshot, vault
from automations.store.backup_file import FILES, KEYS, MANIFEST, Backup, Manifest
from automations.store.context import Service
from automations.store.files import WITNESS
from automations.support.errors import Invalid, NotFound

FILES_AT_ONCE = 16  # a bucket answers each request in tens of milliseconds
BYTES_AT_ONCE = 64 * 2**20


@dataclass(frozen=True)
class Summary:
    manifest: Manifest
    secrets: int  # tokens and addresses that are stored encrypted
    unreadable: int  # of those, with this process's key
    replaced: Path | None = None  # a backup of what was there before
    confirmed: bool = True  # otherwise keys and roles are off until an Owner confirms them


async def back_up(service: Service, path: Path) -> Summary:
    """The workspace as it was at one moment. Work goes on meanwhile."""
    if (files := await diagnostics.files_shared(service, settle=False)).fix:
        raise Invalid(f"No backup was made. {files.detail} {files.fix}")
    return await _back_up(service, path)


async def _back_up(service: Service, path: Path) -> Summary:
    _require_outside(service, path)
    present: dict[str, bool] = {}
    sealed: dict[str, list[str]] = {}
    with backup_file.writing(path) as archive:
        async with snapshot.locked(service.store):
            with archive.open(KEYS, "w", force_zip64=True) as lines:
                async for entries in snapshot.entries(service.store):
                    for entry in entries:
                        lines.write(line := backup_file.line(entry))
                        present[entry.key] = entry.kind != "none"
                        if (found := vault.sealed_in(line)) or entry.key in sealed:
                            sealed[entry.key] = found
            made_at = service.clock()
            # A file is stored before any record names it, and none is deleted while the lock is held.
            sizes = await _copy_files(service, archive)
        manifest = Manifest(
            made_at=made_at, keys=sum(present.values()), files=len(sizes), file_bytes=sum(sizes)
        )
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
    return _summary(service, manifest, [one for found in sealed.values() for one in found])


async def restore(service: Service, path: Path, *, keep_replaced_in: Path | None = None) -> Summary:
    """Only into an empty workspace, unless it is told where to keep a backup of what it replaces."""
    _require_outside(service, path)
    with backup_file.reading(path) as backup:
        if running := [kind for kind in get_args(presence.Process) if await presence.alive(service, kind)]:
            raise Invalid(f"Stop Daybook before restoring. Still running: {', '.join(running)}.")
        before = await service.files.sizes()
        # Files that the backup has as well may be left from a restore that was cut short.
        others = sorted(key for key in before.keys() - set(backup.files) if not key.startswith(f"{WITNESS}/"))
        if others:  # they are about to be deleted
            await service.files.require_own(settle=False)
        if not others and await snapshot.is_empty(service.store):
            keep_replaced_in = None
        elif keep_replaced_in is None:
            raise Invalid(
                "This Redis or file store already holds data, so nothing was changed. "
                "With --replace, that data is first saved as another backup, and then replaced."
            )
        else:
            await _back_up(service, keep_replaced_in)
        standing, removed = await withdrawals.standing(service), await removals.so_far(service)
        entries = withdrawals.unconfirmed(backup.entries())
        async with snapshot.replacing(service.store, entries, int(service.clock().timestamp() * 1000)):
            await _put_files(service, backup)
        # Run numbers go back too, and a new note must not find the passages of an old one with its id.
        for start in range(0, len(others), FILES_AT_ONCE):
            await asyncio.gather(*map(service.files.unchecked.delete, others[start : start + FILES_AT_ONCE]))
        await migrations.upgrade(service)
        confirmed = await withdrawals.carry_over(service, standing)
        await removals.repeat(service, removed)
        sealed = {entry.key: vault.sealed_in(backup_file.line(entry)) for entry in backup.entries()}
    summary = _summary(service, backup.manifest, [one for found in sealed.values() for one in found])
    return replace(summary, replaced=keep_replaced_in, confirmed=confirmed)


async def _copy_files(service: Service, archive: ZipFile) -> list[int]:
    async def fetched(key: str) -> bytes | None:
        try:
            return await service.files.unchecked.get(key)
        except NotFound:  # it was on its way out before the backup began
            return None

    sizes = []
    for keys in _batches(await service.files.sizes()):
        for key, data in zip(keys, await asyncio.gather(*map(fetched, keys)), strict=True):
            if data is not None:
                await asyncio.to_thread(archive.writestr, FILES + key, data)
                sizes.append(len(data))
    return sizes


async def _put_files(service: Service, backup: Backup) -> None:
    for keys in _batches(backup.sizes):
        await asyncio.gather(*(service.files.unchecked.put(key, backup.read(key)) for key in keys))


def _batches(sizes: dict[str, int]) -> list[list[str]]:
    batches: list[list[str]] = []
    held = 0
    for key, size in sizes.items():
        if not batches or len(batches[-1]) == FILES_AT_ONCE or held + size > BYTES_AT_ONCE:
            batches.append([])
            held = 0
        batches[-1].append(key)
        held += size
    return batches


def _summary(service: Service, manifest: Manifest, sealed: Sequence[str]) -> Summary:
    return Summary(manifest, len(sealed), service.vault.unreadable(sealed))


def _require_outside(service: Service, path: Path) -> None:
    if (folder := service.files.folder) and path.resolve().is_relative_to(folder.resolve()):
        raise Invalid(f"{path} is inside the file store. Keep backups somewhere else.")
