"""Changing JSON in the person's editor."""

import json
import sys
import tempfile
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import click

from automations.drafts import transfer
from automations.support.errors import DaybookError, Invalid
from bot.cli.output import warn

T = TypeVar("T")


async def until_saved(original: dict[str, Any], save: Callable[[Any], Awaitable[T | None]]) -> T | None:
    """Edit it until `save` takes it. None if nothing changed; a refused edit is kept in a file."""
    text = json.dumps(original, indent=2, ensure_ascii=False).encode()
    while True:
        text = click.edit(text, extension=".json", require_save=False) or b""
        try:
            transfer.check_shape(data := transfer.parse(text))
            saved = None if data == original else await save(data)
        except DaybookError as error:
            if isinstance(error, Invalid) and sys.stdin.isatty():
                warn(str(error))
                if click.confirm("Edit it again?", default=True, err=True):
                    continue
            with tempfile.NamedTemporaryFile(prefix="daybook-", suffix=".json", delete=False) as kept:
                kept.write(text)
            raise Invalid(f"{error}\nNothing was saved. Your edit is in {kept.name}") from None
        if saved is None:
            warn("Nothing was changed.")
        return saved
