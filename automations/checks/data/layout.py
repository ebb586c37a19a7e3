"""Where the table is in a sheet: under any title, and without its units, footnotes or empty rows."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice

from automations.checks.data.columns import MISSING, UNIT
from automations.checks.data.grids import TOP_ROWS, Grid, Row
from automations.support.errors import Invalid

MAX_COLUMNS = 2_000  # PostgreSQL stops at 1,600 and SQLite at 2,000
MAX_FOOTNOTES = 5  # more rows of one cell than this are data
HEADER_SHARE = 0.6  # a title or a row of group names fills less of the table's width

_NUMBER = re.compile(r"[-+−(]?[$€£¥]?[-−]?\d[\d.,' \xa0\u202f]*(?:[eE][-+]?\d+)?[-%)]? ?[$€£¥]?")
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[ T].*)?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_UNIT_WORDS = (
    r"units?|pieces|pcs\.?|qty|count|each|ea|days|hours|h|min|s|g|t|m|l|#|text|date|id|y/n|yes/no|true/false"
    r"|[ymd]{2,4}[-./][ymd]{2}[-./][ymd]{2,4}|[$€£]\w{1,4}|[km]?(?:usd|eur|gbp)"
)
_UNIT = re.compile(rf"{UNIT}|[(\[].{{1,12}}[)\]]|in \S{{1,8}}|(?i:{_UNIT_WORDS})")


def table_in(grid: Grid) -> tuple[list[str], Iterator[Row]]:
    """The header's cells, and the rows of data, each as wide as the header."""
    rows: Iterator[Row] = (row for row in grid.rows if "".join(row[1]).strip())
    if grid.names is not None:
        header, body = grid.names, rows
    else:
        rows = (row for row in rows if not (row[1][0].startswith("```") and len(row[1]) == 1))
        top = [(line, [cell.strip() for cell in cells]) for line, cells in islice(rows, TOP_ROWS)]
        if not top:
            return [], iter(())
        at = _header_at(top, grid)
        header, below = top[at][1], top[at + 1 :]
        if at:
            grid.remarks.append(f"What stands above the header in {grid.unit} {top[at][0]} was left out.")
        if len(below) > 1 and _gives_units(below[0][1], below[1][1]):
            grid.remarks.append(f"The units in {grid.unit} {below[0][0]} were left out.")
            below = below[1:]
        # A sheet has no separators to go wrong, so there a value without a heading is a column too.
        width = max(len(cells) for _, cells in top) if grid.sheet else len(header)
        header = header + [""] * (width - len(header))
        body = _without_footnotes(_fitted(chain(below, rows), header, grid), len(_filled(header)), grid)
    if len(header) > MAX_COLUMNS:
        raise Invalid(f"It has {len(header):,} columns, and the limit is {MAX_COLUMNS:,}.")
    return header, body


def column_names(header: list[str]) -> list[str]:
    """Distinct in any letter case, as SQL needs."""
    taken: dict[str, str] = {}
    for position, cell in enumerate(header, 1):
        name = stem = " ".join(unicodedata.normalize("NFC", cell).split()) or f"column_{position}"
        copy = 1
        while name.casefold() in taken:
            name = f"{stem}_{(copy := copy + 1)}"
        taken[name.casefold()] = name
    return list(taken.values())


def _header_at(top: list[Row], grid: Grid) -> int:
    widest = max(len(_filled(cells)) for _, cells in top)
    for at, (line, cells) in enumerate(top):
        filled, later = _filled(cells), top[at + 1 :]
        if later and _is_preamble(top, at, widest):
            continue
        if at and grid.separator and _could_be_a_list(top, at):
            raise Invalid(
                f'Line {line} could be the header, or a value with "{grid.separator}" in it. Put quotes around '
                "such values, or an empty line under the title."
            )
        for cell, under in zip(cells, later[0][1] if later else (), strict=False):
            if _kind(cell) and _kind(cell) == _kind(under) and not _numbered(filled):
                raise Invalid(
                    f'{grid.unit.title()} {line} should name the columns, but has the value "{cell[:40]}". '
                    "Add a row of names above the data."
                )
        return at
    raise AssertionError("the last row is never a preamble")


def _is_preamble(top: list[Row], at: int, widest: int) -> bool:
    (line, cells), later = top[at], top[at + 1 :]
    filled = _filled(cells)
    if len(filled) < widest and ((filled[0].startswith("#") and filled[0] != "#") or filled[0].endswith(":")):
        return True
    if len(filled) <= widest * HEADER_SHARE:
        # A header that leaves columns unnamed is still one, if data follows at once.
        return len(filled) == 1 or any(map(_kind, filled)) or not any(map(_kind, later[0][1]))
    if len(filled) < widest and _heads(later, widest):
        return True
    # Details of an export can be as wide as a narrow table, but a gap sets them apart from its header.
    for offset, (next_line, _) in enumerate(later[:MAX_FOOTNOTES]):
        if next_line > line + offset + 1:
            return len(filled) <= max(widest - 1, 2) and _heads(later[offset:], widest)
    return False


def _could_be_a_list(top: list[Row], at: int) -> bool:
    """Whether this may be one column of names, in which "Smith, John" looks like a header under a title."""
    (above, title), (line, cells) = top[at - 1 : at + 1]
    bare = len(title) == 1 and above == line - 1 and not title[0].startswith("#")
    return bare and not _heads(top[at:], len(_filled(cells)))


def _heads(rows: list[Row], widest: int) -> bool:
    """Whether the first row is all labels, over a row with numbers or dates in it."""
    labels = _filled(rows[0][1])
    plain = not any(_kind(cell) or _UNIT.fullmatch(cell) or cell.lower() in MISSING for cell in labels)
    return plain and len(labels) == widest and len(rows) > 1 and any(map(_kind, rows[1][1]))


def _numbered(cells: list[str]) -> bool:
    """Whether the columns are called after years, or 1, 2, 3 and so on."""
    values = [cell for cell in cells if _kind(cell)]
    counting = len(values) > 2 and values == [str(n + 1) for n in range(len(values))]
    return counting or all(map(_YEAR.fullmatch, values))


def _gives_units(cells: list[str], under: list[str]) -> bool:
    pairs = [(cell, below) for cell, below in zip(cells, under, strict=False) if cell]
    # A column without a unit often has a dash, and one of dates its pattern.
    units = [(cell, below) for cell, below in pairs if cell.lower() not in MISSING]
    over_numbers = any(_kind(below) == "number" for _, below in units or pairs)
    dashes = not units and len(pairs) > 1 and set(_filled(cells)) <= set("-–—")
    return over_numbers and (dashes or (bool(units) and all(_UNIT.fullmatch(cell) for cell, _ in units)))


def _fitted(rows: Iterator[Row], header: list[str], grid: Grid) -> Iterator[Row]:
    width, repeats = len(header), 0
    for line, cells in rows:
        if len(cells) != width:
            if extra := _filled(cells[width:]):
                fix = (
                    "Give it a heading."
                    if grid.sheet
                    else f'Put quotes around values with "{grid.separator}".'
                )
                raise Invalid(
                    f'{grid.unit.title()} {line} has more values than the header has names: "{extra[0][:40]}" '
                    f"is left over. {fix}"
                )
            cells = cells[:width] + [""] * (width - len(cells))
        if cells == header and width > 1:
            repeats += 1
        else:
            yield line, cells
    if repeats:
        grid.remarks.append(f"The header is repeated among the rows; {repeats:,} such were left out.")


def _without_footnotes(rows: Iterator[Row], width: int, grid: Grid) -> Iterator[Row]:
    """The rows without footnotes, which are words in a single cell, after a gap at the end."""
    held: list[Row] = []
    previous = None
    for row in rows:
        line, cells = row
        apart = held or (previous is not None and line > previous + 1)
        previous = line
        one_sentence = apart and width > 2 and len(filled := _filled(cells)) == 1 and " " in filled[0]
        if one_sentence and len(held) < MAX_FOOTNOTES:
            held.append(row)
            continue
        if held:
            yield from held
            held = []
        yield row
    if held:
        grid.remarks.append(f"The note under the table, from {grid.unit} {held[0][0]}, was left out.")


def _filled(cells: list[str]) -> list[str]:
    return [text for cell in cells if (text := cell.strip())]


def _kind(cell: str) -> str | None:
    return "date" if _DATE.fullmatch(cell) else "number" if _NUMBER.fullmatch(cell) else None
