"""Documents: the files and pages that a notebook holds, each with its versions."""

import hashlib
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from automations.model.workspace.notebooks import Notebook
from automations.model.workspace.web import Validators
from automations.support.values import Frozen, Record

MAX_BYTES = 50 * 2**20  # a file is held in memory while it is read
MAX_VERSIONS = 200  # a week of hourly changes, so that a weekly task still finds the text it last saw
MAX_NAME = 255  # the longest file name on common file systems

Status = Literal["added", "updated", "unchanged", "refused"]


class Folder(Frozen):
    """A folder on disk that was added whole."""

    uri: str
    under: str  # the notebook's folder that it was put in, or empty


@dataclass(frozen=True)
class Incoming:
    """A file on its way in. Another with the same `origin` is its next version.

    The ending of `name` says what kind of file it is, unless `media_type` does.
    """

    origin: str
    name: str
    folder: str
    data: bytes
    media_type: str | None = None
    charset: str | None = None
    added_with: Folder | None = None
    validators: Validators | None = None


class Version(Frozen):
    id: str
    number: int
    at: datetime
    by: str
    size: int
    digest: str  # of the file
    content: str  # of the text: a file that was only saved again is not news


class Document(Record, stored_as="source"):
    notebook: str
    origin: str
    name: str
    folder: str  # "plans/2027", or empty
    media_type: str
    versions: tuple[Version, ...]  # oldest first
    on: bool = True
    added_with: Folder | None = None
    validators: Validators | None = None

    @property
    def version(self) -> Version:
        return self.versions[-1]

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.name}" if self.folder else self.name

    @property
    def image(self) -> bool:
        return self.media_type.startswith("image/")

    def within(self, folder: str) -> bool:
        return not folder or f"{self.folder}/".casefold().startswith(f"{folder}/".casefold())

    def as_of(self, moment: datetime) -> "Document | None":
        """None if it had not been added yet."""
        versions = tuple(version for version in self.versions if version.at <= moment)
        return self.but(versions=versions) if versions else None

    def key(self, part: str) -> str:
        """Where a part of its latest version is in the file store."""
        return f"sources/{self.id}-{self.version.id}.{part}"


class Outcome(Frozen):
    """What became of one file. `remark` is the cause of a refusal, or what falls short in a success."""

    name: str
    status: Status
    document: Document | None = None
    remark: str = ""

    @property
    def words(self) -> str:
        if self.document is None:
            return f"Could not add {self.name}. {self.remark}"
        said = {
            "added": f"Added {self.name}.",
            "updated": f"Added version {self.document.version.number} of {self.name}.",
            "unchanged": f"{self.name} is unchanged.",
        }[self.status]
        return f"{said} {self.remark}".strip()


class Reference(Frozen):
    """What an `@name` means: one document, or a folder if `document` is empty."""

    notebook: Notebook
    path: str
    document: str = ""


def source_id(notebook: str, origin: str) -> str:
    return f"s{digest(f'{notebook} {origin}'.encode(errors='replace'))[:20]}"


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def tidy_name(name: str) -> str:
    """One printable line that is safe as a file's name. macOS decomposes accents, and keyboards do not."""
    spaced = "".join(c if c.isprintable() else " " for c in unicodedata.normalize("NFC", name))
    name = " ".join(spaced.replace("/", "-").replace("\\", "-").split())
    if len(name) > MAX_NAME:
        name = f"{name[: MAX_NAME - 21]}…{name[-20:]}"
    return name if name.strip(".") else "untitled"


def tidy_folder(folder: str) -> str:
    return "/".join(tidy_name(part) for part in folder.split("/") if part.strip(". "))
