"""A table as people read it, as a model is told it, and as CSV."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from automations.checks.tables.table import Table, day_of
from automations.model.checks.figures import PLAIN, Style, column, figure
from automations.model.checks.wording import escaped
from automations.model.messaging.words import counted
from automations.model.workspace.datasets import cell_text
from automations.support.numbers import exact, is_number
from automations.support.spreadsheets import csv_of
from automations.support.text import clipped

POSTED_ROWS = 25  # about a screen
TOLD_ROWS = 200  # a few thousand tokens
MAX_COLUMNS = 12
MAX_CELL = 120  # characters
MAX_GONE = 5
NOTHING = "–"


class Printed(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    caption: str


def printed(table: Table, most: int) -> Printed:
    """The table as people read it. A long series shows its latest rows."""
    if len(table.rows) == 1 and table.styles and (table.before or len(table.styles) > 1):
        return _one_row(table)
    rising = table.period is not None and str(table.rows[0][table.period]) < str(table.rows[-1][table.period])
    latest = rising and not table.truncated
    every = range(len(table.rows))
    shown = every[-most:] if latest else every[:most]
    columns: list[tuple[str, list[str], bool]] = []
    for at, name in enumerate(table.columns[:MAX_COLUMNS]):
        cells = [table.rows[row][at] for row in shown]
        if at not in table.styles:
            columns.append((heading(name), labels(table, at, cells), False))
            continue
        columns.append((heading(name), _figures(cells, table.styles[at]), True))
        if (table.before or table.new) and 2 * len(table.styles) + len(table.labels) <= MAX_COLUMNS:
            columns.append(("Change", [_change(table, row, at) for row in shown], True))
    notes = _notes(table, compared=len(columns) > len(table.columns[:MAX_COLUMNS]))
    if len(shown) < len(every) or table.truncated:
        whole = f"{'more than ' * table.truncated}{len(every):,}"
        notes.insert(0, f"The {'last' if latest else 'first'} {len(shown):,} of {whole} rows.")
    if len(table.columns) > MAX_COLUMNS:
        notes.append(f"Without its last {counted(len(table.columns) - MAX_COLUMNS, 'column')}.")
    header, texts, numeric = zip(*columns, strict=True)
    return Printed(
        list(header), [list(row) for row in zip(*texts, strict=True)], list(numeric), " ".join(notes)
    )


def markdown(table: Table, most: int = POSTED_ROWS) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(escaped, cells))} |"

    title, shown = f"**{escaped(table.name)}**", printed(table, most)
    if not table.rows:
        return f"{title}\n\n{escaped(f'No rows. {shown.caption}')}"
    if len(table.rows) == len(table.columns) == 1 and not table.before:
        return f"{title}: {escaped(shown.rows[0][0])}"
    rule = "|" + "".join("---:|" if numeric else "---|" for numeric in shown.numeric)
    rows = "\n".join([line(shown.header), rule, *map(line, shown.rows)])
    return "\n\n".join(filter(None, [title, rows, escaped(shown.caption)]))


def told(table: Table) -> str:
    """The table for a model, with the sums and changes that it would otherwise work out for itself."""
    shown = printed(table, TOLD_ROWS)
    lines = [" | ".join(row) for row in (shown.header, *shown.rows)] if table.rows else ["No rows."]
    if len(table.rows) > 1 and not table.truncated:
        sums = [
            f"{heading(table.columns[at])} {figure(total(table, at), style)}"
            for at, style in table.styles.items()
            if not is_percentage(style)
        ]
        lines += [f"Sums of all {len(table.rows):,} rows: {'; '.join(sums)}."] if sums else []
    return "\n".join(
        [*lines, shown.caption or "", "" if table.against else "There is no earlier run to compare with."]
    )


def spreadsheet(table: Table) -> bytes:
    """The table as CSV, with every digit and no units.

    Each measure is followed by its earlier value, if any.
    """
    measures = list(table.styles) if table.before else []
    header = [*table.columns, *(f"{table.columns[at]} before" for at in measures)]
    rows = (
        [cell_text(cell, null="") for cell in (*row, *table.before.get(at, [None] * len(measures)))]
        for at, row in enumerate(table.rows)
    )
    return csv_of([header, *rows])


def heading(name: str) -> str:
    """`order_count` and `OrderCount` as "Order count". An expression stays as it is."""
    if not re.fullmatch(r"[\w ]+", name):
        return clipped(name, MAX_CELL)
    words = (
        re.sub(r"(?<=[a-z])[A-Z](?=[a-z]|$)", lambda found: f" {found[0].lower()}", name)
        .replace("_", " ")
        .strip()
    )
    return words[:1].upper() + words[1:]


def labels(table: Table, at: int, cells: Sequence[Any]) -> list[str]:
    days = [day for cell in cells if (day := day_of(str(cell)))] if at == table.period else []
    # "2027-03" can be a year's third week as well as its third month.
    if (
        days
        and len(days) == len(cells)
        and "week" not in table.columns[at].casefold() * (len(str(cells[0])) == 7)
    ):
        monthly = all(day.day == 1 for day in days) and (len(set(days)) > 1 or len(str(cells[0])) == 7)
        return [f"{day:%b %Y}" if monthly else f"{day.day} {day:%b %Y}" for day in days]
    return [" ".join(clipped(cell_text(cell, null=NOTHING), MAX_CELL).split()) for cell in cells]


def total(table: Table, at: int) -> Decimal:
    return sum((exact(row[at]) for row in table.rows if is_number(row[at])), Decimal(0))


def is_percentage(style: Style) -> bool:
    return style.format == "percent" or style.unit == "%"


def change(now: Decimal | None, before: Decimal | None, style: Style) -> str:
    if now is None or before is None:
        return NOTHING
    if now == before:
        return "no change"
    sign, gap = "+" if now > before else "−", abs(now - before)
    if is_percentage(style):
        return f"{sign}{figure(gap, style).removesuffix('%')} points"
    share = (
        f" ({sign}{figure(gap / before, Style(format='percent', decimals=1))})"
        if before > 0 and now >= 0
        else ""
    )
    whole = style == PLAIN and gap == int(gap)  # among amounts with pence
    return f"{sign}{f'{gap:,.2f}' if whole else _figures([gap], style)[0]}{share}"


def _figures(cells: Sequence[Any], style: Style) -> list[str]:
    if style == PLAIN and all(cell is None or cell == int(cell) for cell in cells):
        style = Style(format="number", decimals=2)
    return [NOTHING if cell is None else cell for cell in column(cells, style)]


def _change(table: Table, row: int, at: int) -> str:
    if row not in table.before:
        running = table.period is not None and str(table.rows[row][table.period]) == table.unfinished
        return "so far" if running else "new" if row in table.new else NOTHING
    measure = list(table.styles).index(at)
    return change(table.numbers(table.rows[row])[measure], table.before[row][measure], table.styles[at])


def _one_row(table: Table) -> Printed:
    """A figure to a line, which reads better than one wide row."""
    (row,) = table.rows
    rows = []
    for measure, (at, style) in enumerate(table.styles.items()):
        if table.before:
            both = _figures([row[at], table.before[0][measure]], style)
            rows.append([heading(table.columns[at]), *both, _change(table, 0, at)])
        else:
            rows.append([heading(table.columns[at]), *_figures([row[at]], style)])
    about = [f"{heading(table.columns[at])}: {labels(table, at, [row[at]])[0]}." for at in table.labels]
    header = ["Figure", "Now", "Before", "Change"] if table.before else ["Figure", "Value"]
    caption = " ".join([*about, *_notes(table, compared=bool(table.before))])
    return Printed(header, rows, [False, *[True] * (len(header) - 1)], caption)


def _notes(table: Table, *, compared: bool) -> list[str]:
    notes = [f"Change is against {table.against}."] if compared else []
    if table.unfinished:
        notes.append("The latest period is not over yet.")
    if table.gone:
        more = f" and {len(table.gone) - MAX_GONE:,} more" if len(table.gone) > MAX_GONE else ""
        notes.append(f"No longer listed: {'; '.join(table.gone[:MAX_GONE])}{more}.")
    return notes
