"""A cursor's rows as JSON values, within limits, the same for every engine."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import accumulate
from types import NoneType
from typing import Any, NamedTuple, Protocol

from automations.model.workspace.datasets import BadQuery, Column, literal
from automations.support.numbers import all_narrowed, json_text, narrowed
from automations.support.text import clipped

BYTES_PER_RESULT = 16 * 2**20  # as text, roughly; it crosses a pipe and is kept as evidence
NUMBER_BYTES = 8
BATCH = 200  # rows fetched at a time, so that little is read past the limit
SAMPLED_ROWS = 2_000  # enough to meet every common value of a column
SAMPLES = 5
SAMPLE_CHARACTERS = 40
ONE_SELECT = "Only one SELECT statement can be run: datasets are read-only."


class Cursor(Protocol):
    @property
    def description(self) -> Any: ...

    def fetchmany(self, size: int, /) -> Sequence[Sequence[Any]]: ...


class Fetched(NamedTuple):
    columns: tuple[str, ...]
    rows: list[list[Any]]
    truncated: bool


def fetched(cursor: Cursor, limit: int) -> Fetched:
    columns = tuple(column[0] for column in cursor.description or ())
    rows: list[list[Any]] = []
    size = 0
    while batch := cursor.fetchmany(BATCH):
        room = limit - len(rows)
        values = [_plain_column(column) for column in zip(*batch[:room], strict=True)]
        more = list(map(list, zip(*values, strict=True))) if values else [[] for _ in batch[:room]]
        if (grown := size + sum(map(_size, values))) > BYTES_PER_RESULT:
            rows += more[: bisect(list(accumulate(map(_size, more))), BYTES_PER_RESULT - size)]
            if not rows:
                raise BadQuery(f"One row is over {BYTES_PER_RESULT >> 20} MB. Select less of it.")
            return Fetched(columns, rows, True)
        rows += more
        size = grown
        if len(batch) > room:
            return Fetched(columns, rows, True)
    return Fetched(columns, rows, False)


def _plain_column(values: Sequence[Any]) -> Sequence[Any]:
    """A column at a time, since one of a single type needs little or no work for each value."""
    kinds = set(map(type, values))
    if kinds <= {int, str, NoneType} or (kinds == {float} and all(map(math.isfinite, values))):
        return values
    if kinds == {Decimal} and all(map(Decimal.is_finite, values)):
        return all_narrowed(values)
    return list(map(plain, values))


def _size(values: Sequence[Any]) -> int:
    """Spelling a number out to measure it would take longer than fetching it."""
    if set(map(type, values)) <= {int, float} and max(map(abs, values), default=0) < 2**63:
        return NUMBER_BYTES * len(values)
    return len(str(values))


def plain(value: object) -> Any:
    match value:
        case None | int() | str():
            return value
        case Decimal() if value.is_finite():
            return narrowed(value)
        case float() | Decimal():
            return float(value) if math.isfinite(value) else str(float(value))
        case date() | time():
            return value.isoformat()
        case bytes():
            return f"\\x{value.hex()}"
        case list() | tuple():
            return [plain(item) for item in value]
        case dict():
            return {str(key): plain(item) for key, item in value.items()}
    return str(value)


def profiled(
    columns: Iterable[Sequence[str]], sample: Sequence[Sequence[Any]], links: dict[str, str]
) -> tuple[Column, ...]:
    """Columns, given as names and types, with their commonest values as SQL would spell them."""
    return tuple(
        Column(name=name, type=kind, samples=_commonest(row[i] for row in sample), references=links.get(name))
        for i, (name, kind, *_) in enumerate(columns)
    )


def _commonest(values: Iterable[Any]) -> tuple[str, ...]:
    counts = Counter(_spelled(plain(value)) for value in values)
    # Checks are often about what is missing, so that is shown however rare it is.
    gaps = [gap for gap in ("NULL", "''") if counts.pop(gap, 0)]
    common = [value for value, _ in counts.most_common(SAMPLES - len(gaps))]
    return (*common[:1], *gaps, *common[1:])


def _spelled(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, int | float | Decimal):
        return str(value).lower()
    text = value if isinstance(value, str) else json_text(value, ensure_ascii=False)
    return literal(" ".join(clipped(text, SAMPLE_CHARACTERS).splitlines()))
