"""What commands print. Text from people, sources and models is never taken for an escape sequence or markup."""

import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any

import click

from automations.support.errors import Invalid
from automations.support.numbers import json_text

GAP = "  "
MIN_COLUMN = 12  # a column that has to give way still shows this much

# Control characters other than tab and newline, overrides of the writing direction, and lone surrogates.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")


def plain(text: str) -> str:
    """The text with whatever a terminal would act on spelled out, as in `\\x1b`."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def say(text: str = "") -> None:
    click.echo(plain(text))


def warn(text: str) -> None:
    """For standard error, which keeps standard output to the data."""
    click.echo(plain(text), err=True)


def print_json(value: Any, *, indented: bool = False) -> None:
    """One JSON value: indented for a person to read or edit, and otherwise on one line, in ASCII."""
    if indented or sys.stdout.isatty():
        text = json_text(value, indent=2, ensure_ascii=False)
        click.echo(_UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode())
    else:
        click.echo(json_text(value).encode())


def stamp(at: datetime | None, zone: tzinfo = UTC) -> str | None:
    """A time for JSON: ISO 8601 with a numeric offset."""
    return at.astimezone(zone).isoformat() if at else None


def brief(iso: str | None) -> str:
    """A `stamp` for a table, to the second."""
    return f"{iso[:19]}{iso[-6:]}" if iso else ""


def table(headings: Sequence[str], rows: Iterable[Iterable[object]], *, empty: str = "") -> None:
    """One line a row. On a terminal the widest columns are cut to fit; in a pipe nothing is.

    Rich's tables take seconds to lay out ten thousand rows, and these have one line a cell.
    """
    lines = [[_cell(value) for value in row] for row in rows]
    if not lines:
        if empty:
            warn(empty)
        return
    columns = list(zip([heading.upper() for heading in headings], *lines, strict=True))
    widths = [max(map(_width, column)) for column in columns]
    if sys.stdout.isatty():
        widths = _narrowed(widths, shutil.get_terminal_size().columns - len(GAP) * (len(widths) - 1))
    padded = [
        [_fitted(cell, width) for cell in column] for column, width in zip(columns, widths, strict=True)
    ]
    head, *body = (GAP.join(row).rstrip() for row in zip(*padded, strict=True))
    click.secho(head, bold=True)
    sys.stdout.write("\n".join(body) + "\n")


def fields(pairs: Iterable[tuple[str, object]]) -> None:
    """Labels with their values in full, leaving out those with nothing to say."""
    shown = [(plain(label), plain(str(value))) for label, value in pairs if value not in (None, "")]
    width = max((_width(label) for label, _ in shown), default=0)
    for label, value in shown:
        indented = value.replace("\n", "\n" + " " * width + GAP)
        click.echo(f"{click.style(_fitted(label, width), bold=True)}{GAP}{indented}")


def _cell(value: object) -> str:
    text = "" if value is None else str(value)
    return text if text.isprintable() else plain(" ".join(text.split()))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _fitted(text: str, width: int) -> str:
    if (spare := width - _width(text)) >= 0:
        return text + " " * spare
    from rich.cells import set_cell_size

    return set_cell_size(text, width - 1) + "…"


def _narrowed(widths: list[int], room: int) -> list[int]:
    cap = min(max(widths), room)
    while cap > MIN_COLUMN and sum(min(width, cap) for width in widths) > room:
        cap -= 1
    return [min(width, max(cap, MIN_COLUMN)) for width in widths]


def write_into(folder: Path, name: str, data: bytes) -> Path:
    """Save a run's file. A model chose the name, so it must not leave the folder or replace a file."""
    path = folder / (Path(name).name.lstrip(".") or "file")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(data)
    except OSError as error:
        raise Invalid(f"Cannot write {path}: {error.strerror}. Choose another folder.") from None
    return path
