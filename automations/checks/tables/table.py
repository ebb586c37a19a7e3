"""A query's rows, with which columns name a row and which measure it, and each row's numbers a period earlier."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from typing import Any

from automations.model.checks.figures import PLAIN, Style
from automations.model.execution.evidence import Numbers
from automations.model.workspace.datasets import Result, cell_text
from automations.support.numbers import FLOAT_DIGITS, exact, is_number

MAX_REMEMBERED = 200  # rows that a run keeps for the next to compare with
MAX_KEY = 200  # characters

_PERIOD = re.compile(r"(?:19|20)\d\d(?:-W?\d\d|-?Q[1-4]|-\d\d-\d\d(?:[T ][\d:.+Z-]+)?)?")
_NAMES_A_ROW = re.compile(
    r"(?i:(?:^|[\W_])(?:id|no|code|zip|year|quarter|month|week|day|hour|rank))$|[a-z]Id$"
)
_NAMES_A_NUMBER = re.compile(
    r"(?i)(?:^|[\W_])(?:per|this|last|previous|prior|next|to|count|sum|avg|total)[\W_]"
)

Before = Sequence[Decimal | None]  # a number for each measure


@dataclass(frozen=True)
class Table:
    name: str
    sql: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    truncated: bool
    styles: Mapping[int, Style]  # of the measures, by their positions
    period: int | None  # the column that says which day, week, month or year a row is of
    before: Mapping[int, Before] = field(default_factory=dict)  # by the row's position
    against: str = ""  # what those are of
    new: frozenset[int] = frozenset()  # the rows that were not there then
    gone: Sequence[str] = ()  # the names of those that are no longer there
    unfinished: str | None = None  # the last period, if it is still running

    @property
    def labels(self) -> list[int]:
        return [at for at in range(len(self.columns)) if at not in self.styles]

    @property
    def periods(self) -> list[str]:
        return [] if self.period is None else sorted({str(row[self.period]) for row in self.rows})

    @property
    def keys(self) -> list[tuple[str, ...]]:
        """What names each row, apart from its period."""
        named = [at for at in self.labels if at != self.period]
        return [tuple(cell_text(row[at], null="") for at in named) for row in self.rows]

    def numbers(self, row: Sequence[Any]) -> list[Decimal | None]:
        return [None if row[at] is None else exact(row[at]) for at in self.styles]

    @property
    def kept(self) -> Numbers | None:
        """The rows for the next run to compare with.

        None if they cannot be told apart, or compare with each other.
        """
        if not self.styles or len(self.rows) > MAX_REMEMBERED or len(self.periods) > 1:
            return None
        keys = [json.dumps(key, ensure_ascii=False) for key in self.keys]
        if len(set(keys)) < len(keys) or any(len(key) > MAX_KEY for key in keys):
            return None
        values = (tuple(None if one is None else str(one) for one in self.numbers(row)) for row in self.rows)
        named = "\n".join([self.sql, *(self.columns[at] for at in self.styles)])
        return Numbers(
            query=hashlib.sha256(named.encode()).hexdigest()[:16], rows=dict(zip(keys, values, strict=True))
        )


def table_of(name: str, sql: str, result: Result, given: Mapping[str, Style]) -> Table:
    """`given` has the styles that were asked for, by the column's name in lower case."""
    rows = [[_without_noise(cell) for cell in row] for row in result.rows]
    cells = [[row[at] for row in rows] for at in range(len(result.columns))]
    styles = {}
    for at, column in enumerate(result.columns):
        numbers = [cell for cell in cells[at] if cell is not None]
        if not all(map(is_number, numbers)) or not (numbers or at or len(cells) == 1):
            continue
        whole = all(isinstance(number, int) for number in numbers)
        names_a_row = whole and _NAMES_A_ROW.search(column) and not _NAMES_A_NUMBER.search(column)
        if style := given.get(column.casefold()):
            styles[at] = style
        elif not names_a_row or at == len(cells) - 1:
            styles[at] = Style(format="number") if whole else PLAIN
    periods = (
        at
        for at, some in enumerate(cells[:2])  # further right, a date says something about its row
        if at not in styles and some and all(_PERIOD.fullmatch(str(cell)) for cell in some)
        if isinstance(some[0], str) or "year" in result.columns[at].casefold()
    )
    return Table(name, sql, result.columns, rows, result.truncated, styles, next(periods, None))


def against_periods(table: Table, today: date) -> Table:
    """Where its rows are of several periods, each is compared with the one before."""
    if table.period is None or len(periods := table.periods) < 2 or table.truncated:
        return table
    found = {(str(row[table.period]), key): row for row, key in zip(table.rows, table.keys, strict=True)}
    if len(found) < len(table.rows):
        return table
    earlier = dict(zip(periods[1:], periods, strict=False))
    unfinished = periods[-1] if _is_running(periods, today) else None
    before = {
        at: table.numbers(found[earlier[period], key])
        for at, (period, key) in enumerate(found)
        if period != unfinished and (earlier.get(period), key) in found
    }
    return replace(table, before=before, against="the period listed before it", unfinished=unfinished)


def against_run(table: Table, kept: Sequence[Numbers], when: str) -> Table:
    """Compared with what an earlier run kept of the same query, if it did."""
    own = table.kept
    earlier = next((one.rows for one in kept if own and one.query == own.query), None)
    if own is None or earlier is None:
        return table
    return replace(
        table,
        before={
            at: [None if one is None else Decimal(one) for one in earlier[key]]
            for at, key in enumerate(own.rows)
            if key in earlier
        },
        against=f"the run of {when}",
        new=frozenset(at for at, key in enumerate(own.rows) if key not in earlier),
        gone=[", ".join(json.loads(key)) for key in earlier if key not in own.rows and key != "[]"],
    )


def day_of(period: str) -> date | None:
    """The first day of a day or a month."""
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d(?:-\d\d(?:[T ]00:00:00.*)?)?", period):
            return date.fromisoformat(f"{period}-01"[:10])
    return None


def _without_noise(cell: Any) -> Any:
    """A database that adds up floats gives 37.620000000000005, which must not count as a change from 37.62."""
    noisy = isinstance(cell, float) and float(f"{cell:.{FLOAT_DIGITS}g}") != cell
    return float(f"{cell:.{FLOAT_DIGITS - 1}g}") if noisy else cell


def _is_running(periods: Sequence[str], today: date) -> bool:
    """Whether the period is unfinished. Half a month beside a whole one would look like a collapse."""
    quarter = f"Q{(today.month + 2) // 3}"
    now = (f"{today:%Y}", f"{today:%Y-%m}", f"{today:%G-W%V}", f"{today:%Y-W%W}", f"{today:%Y}-{quarter}")
    if periods[-1] in (*now, f"{today:%Y}{quarter}"):
        return True
    days = [day for period in periods if (day := day_of(period))]
    if len(days) < len(periods):
        return False
    if all(day.day == 1 for day in days):
        months = [day.year * 12 + day.month for day in (*days[-2:], today)]
        return 0 <= months[2] - months[1] < months[1] - months[0]
    return 0 <= (today - days[-1]).days < (7 if all(day.weekday() == 0 for day in days) else 1)
