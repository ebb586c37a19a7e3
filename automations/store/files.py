"""The file store: a folder, or an S3-compatible bucket given as an `s3://bucket/prefix` URL."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from automations.store import layout
from automations.store.database import Store
from automations.store.structures import PREFIX
from automations.support.errors import Failure, NotFound
from automations.support.values import new_id

if TYPE_CHECKING:
    from obstore.store import ObjectStore

WITNESS = "witness"  # the folder of the file by which a process knows the workspace's own file store
TRUSTED_SECONDS = 2  # a volume can be unmounted under a running process, but a burst needs only one check


class FileStore:
    """Keys are made by code, never from a file's name. A `put` is atomic."""

    def __init__(self, location: str) -> None:
        self._location = location

    async def put(self, key: str, data: bytes) -> None:
        with self._explained():
            await self._store.put_async(key, data)

    async def get(self, key: str) -> bytes:
        with self._explained():
            return bytes(await (await self._store.get_async(key)).bytes_async())

    async def delete(self, key: str) -> None:
        with suppress(NotFound), self._explained():
            await self._store.delete_async(key)

    async def sizes(self) -> dict[str, int]:
        """Every file's, by key."""
        with self._explained():
            return {one["path"]: one["size"] async for page in self._store.list_async() for one in page}

    @property
    def folder(self) -> Path | None:
        return None if "://" in self._location else Path(self._location).expanduser()

    @cached_property
    def _store(self) -> "ObjectStore":
        from obstore.store import LocalStore, from_url  # most commands never open a file

        if (folder := self.folder) is None:
            return from_url(self._location)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return LocalStore(folder)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from obstore.exceptions import BaseError

        try:
            yield
        except FileNotFoundError as error:
            raise NotFound("That file is no longer in the file store.") from error
        except (BaseError, OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise Failure(f"The file store cannot be used: {cause}. Check DAYBOOK_FILES.") from error


class ForeignStore(Failure):
    FIX = (
        "Give every process the same DAYBOOK_FILES, such as s3://bucket/daybook. To move the store, copy all of "
        f"it. If it is lost for good, restore a backup, or delete the Redis key {PREFIX}{layout.WITNESS.name}."
    )
    CAUSE = "This is not the file store that the workspace began with, so Daybook will not use it."

    def __init__(self) -> None:
        super().__init__(f"{self.CAUSE} {self.FIX}", permanent=True)


class WorkspaceFiles(FileStore):
    """Changes nothing, and calls no file missing, in a store that is not the workspace's.

    The workspace's own has a witness file, whose name is in Redis. The first store to be written to gets it.
    """

    def __init__(self, location: str, store: Store) -> None:
        super().__init__(location)
        self.unchecked = FileStore(location)  # for a restore, which brings its own witness
        self._redis = store
        self._checking = asyncio.Lock()
        self._trusted_until = 0.0

    async def put(self, key: str, data: bytes) -> None:
        await self.require_own(settle=True)
        await super().put(key, data)

    async def get(self, key: str) -> bytes:
        try:
            return await super().get(key)
        except NotFound:
            await self.require_own(settle=False)
            raise

    async def delete(self, key: str) -> None:
        await self.require_own(settle=False)
        await super().delete(key)

    async def require_own(self, *, settle: bool) -> bool:
        """False if the workspace has no file store yet. With `settle`, this one then becomes it."""
        async with self._checking:
            if time.monotonic() < self._trusted_until:
                return True
            known = await layout.WITNESS.get(self._redis)
            if known is None:
                if not settle:
                    return False
                await super().put(f"{WITNESS}/{(name := new_id())}", b"Daybook keeps its files here.\n")
                known = await layout.WITNESS.get_or_set(self._redis, name)
            try:
                await super().get(f"{WITNESS}/{known}")
            except NotFound:
                raise ForeignStore from None
            self._trusted_until = time.monotonic() + TRUSTED_SECONDS
            return True
