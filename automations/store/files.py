"""The file store: a folder, or an S3-compatible bucket given as an `s3://bucket/prefix` URL."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from automations.support.errors import Failure, NotFound

if TYPE_CHECKING:
    from obstore.store import ObjectStore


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
