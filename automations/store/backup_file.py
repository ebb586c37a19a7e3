"""A backup: a ZIP file of `manifest.json`, `redis.jsonl` with a line for each key, and `files/`."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import NamedTemporaryFile
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import BaseModel

from automations.store.layout import FORMAT
from automations.store.snapshot import Entry
from automations.support.errors import Failure, Invalid

MANIFEST, KEYS, FILES = "manifest.json", "redis.jsonl", "files/"
LAYOUT = 1  # of this file, as FORMAT is of the data in it
MAX_MANIFEST = 2**16
MAX_LINE = 2**29  # what Redis allows a value
MAX_FILE = 2**32  # each is held in memory on its way; the largest dataset is far smaller
CHUNK = 2**20


class Manifest(BaseModel):
    layout: int = LAYOUT
    format: int = FORMAT
    made_at: datetime
    keys: int
    files: int
    file_bytes: int


@contextmanager
def writing(path: Path) -> Iterator[ZipFile]:
    """The file appears whole or not at all, and only this user can read it."""
    try:
        with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
            try:
                with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                    yield archive
                draft.flush()
                os.fsync(draft.fileno())
                Path(draft.name).replace(path)
            finally:
                Path(draft.name).unlink(missing_ok=True)
    except OSError as error:
        raise Failure(f"{path} cannot be written: {error.strerror}.") from error


def line(entry: Entry) -> bytes:
    return json.dumps(entry).encode() + b"\n"


class Backup:
    """One that has been read to its end and found whole."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        with archive.open(MANIFEST) as stream:
            facts = json.loads(stream.read(MAX_MANIFEST))
        if facts["layout"] > LAYOUT or facts["format"] > FORMAT:
            raise Invalid(
                f"This backup was made by a newer Daybook (data format {facts['format']}, file layout "
                f"{facts['layout']}; this one reads up to {FORMAT} and {LAYOUT}). Upgrade Daybook."
            )
        self.manifest = Manifest.model_validate(facts)
        self.files = [name.removeprefix(FILES) for name in archive.namelist() if name not in (MANIFEST, KEYS)]
        self._check()
        self.sizes = {key: archive.getinfo(FILES + key).file_size for key in self.files}

    def entries(self) -> Iterator[Entry]:
        with self._archive.open(KEYS) as stream:
            while raw := stream.readline(MAX_LINE):
                yield Entry(*json.loads(raw))

    def read(self, key: str) -> bytes:
        return self._archive.read(FILES + key)

    def _check(self) -> None:
        for key in self.files:
            if {"", ".", ".."} & set(key.split("/")) or "\\" in key or not key.isprintable():
                raise ValueError(f"{key!r} would lead out of the file store")
            if self._archive.getinfo(FILES + key).file_size > MAX_FILE:
                raise ValueError(f"{key!r} is larger than any file that Daybook keeps")
            with self._archive.open(FILES + key) as stream:
                while stream.read(CHUNK):  # at the end, its checksum is compared
                    pass
        present = {entry.key: _sound(entry).kind != "none" for entry in self.entries()}
        found = (sum(present.values()), len(set(self.files)))
        if found != (self.manifest.keys, self.manifest.files) or not present.get("format"):
            raise ValueError("it does not hold the keys and files that its manifest counts")


@contextmanager
def reading(path: Path) -> Iterator[Backup]:
    def refusal(cause: object) -> Invalid:
        return Invalid(f"{path} is damaged, or is not a Daybook backup: {cause}. Nothing was changed.")

    damage = (BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, RuntimeError, OSError)
    try:
        archive = ZipFile(path)
    except damage as error:
        raise refusal(error) from error
    with archive:
        try:
            backup = Backup(archive)
        except damage as error:
            raise refusal(str(error).partition("\n")[0]) from error
        yield backup


def _sound(entry: Entry) -> Entry:
    values = entry.values
    if entry.kind == "stream":
        values = [part for id, fields in values for part in (id, *fields)]
    if not (
        entry.kind in ("string", "list", "set", "hash", "zset", "stream", "none")
        and isinstance(entry.expires, int | None)
        and isinstance(values, list)
        and all(isinstance(value, str) for value in (entry.key, *values))
    ):
        raise ValueError(f"a line of {KEYS} is not a key with its value")
    return entry
