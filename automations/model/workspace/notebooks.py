"""Notebooks, and the dated notes that runs save in them."""

import hashlib
from datetime import datetime
from typing import Literal

from automations.model.workspace.sources import SourceRef
from automations.support.values import Record


class Notebook(Record, stored_as="notebook"):
    """A channel's notebook ("#support") or a person's ("@sam") has their id. Any other is the workspace's."""

    name: str
    kind: Literal["channel", "person", "shared"]

    @property
    def circles(self) -> tuple[str, ...]:
        """Whose it is, unless it is the workspace's."""
        return {"channel": (self.id,), "person": (f"@{self.id}",), "shared": ()}[self.kind]

    @property
    def ref(self) -> SourceRef:
        return SourceRef(kind="notebook", id=self.id, name=self.name)


class Note(Record, stored_as="note"):
    notebook: str
    title: str
    text: str
    run: str
    automation: str
    created_at: datetime
    sources: tuple[SourceRef, ...] = ()  # all that its run was made from
    authors: tuple[str, ...] = ()  # the names of those whose messages it cites
    revision: int = 0  # how many times it has been edited


def shared_notebook(name: str) -> Notebook:
    """The workspace's notebook with this name. Its id follows from the name, so two creators make one."""
    digest = hashlib.sha256(name.casefold().encode()).hexdigest()
    return Notebook(id=f"n{digest[:16]}", name=name, kind="shared")


class Mirror(Record, stored_as="mirror"):
    """The canvas that shows the notes of the channel with this id. It is kept while off, to be used again."""

    canvas: str
    by: str  # who switched it on, and hears if it stops
    on: bool = True
    off_at: datetime | None = None  # while it is off, the canvas has the notes up to then
    outdated: bool = False  # one of those may have been taken back
    sources: tuple[SourceRef, ...] | None = (
        None  # what the notes that it shows were made from, if that is known
    )
