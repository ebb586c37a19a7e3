"""Notebooks, and the dated notes that runs save in them."""

import hashlib
from datetime import datetime
from typing import Literal

from automations.support.values import Record


class Notebook(Record, stored_as="notebook"):
    """A channel's notebook ("#support") or a person's ("@sam") has their id. Any other is the workspace's."""

    name: str
    kind: Literal["channel", "person", "shared"]


class Note(Record, stored_as="note"):
    notebook: str
    title: str
    text: str
    run: str
    automation: str
    created_at: datetime


def shared_notebook(name: str) -> Notebook:
    """The workspace's notebook with this name. Its id follows from the name, so two creators make one."""
    digest = hashlib.sha256(name.casefold().encode()).hexdigest()
    return Notebook(id=f"n{digest[:16]}", name=name, kind="shared")


class Mirror(Record, stored_as="mirror"):
    """The canvas that shows the notes of the channel with this id. It is kept while off, to be used again."""

    canvas: str
    by: str  # who switched it on, and hears if it stops
    on: bool = True
