"""Reads what follows /add."""

import os
import shlex
from pathlib import Path

from automations.support.errors import Invalid


def notebook_and_paths(arguments: str) -> tuple[str, list[str]]:
    """The first of several words names the notebook, unless it is a file."""
    try:
        words = [arguments] if _found(arguments) else shlex.split(arguments)
    except ValueError:
        raise Invalid("A quotation mark is not closed. Put a path that has one in double quotes.") from None
    if not words:
        raise Invalid("Say what to add: /add [NOTEBOOK] PATH…")
    paths = [word if "://" in word else os.path.expanduser(word) for word in words]  # noqa: PTH111
    if len(words) > 1 and not (_found(words[0]) and (os.sep in words[0] or Path(paths[0]).is_file())):
        return words[0], paths[1:]
    if "://" in words[0]:
        raise Invalid("Name a notebook for that page: /add NOTEBOOK URL")
    first = Path(paths[0]).resolve()
    return (first if first.is_dir() else first.parent).name or "Documents", paths


def _found(path: str) -> bool:
    return os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111  # Path raises on odd input
