"""A rule's rows as values: which keys are over the limit, or unusual, and what is kept for their trends."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from automations.model.checks import rules
from automations.model.checks.report import Measurement, Value
from automations.model.checks.usual import usual
from automations.model.workspace.datasets import BadQuery, Result
from automations.support.numbers import FLOAT_DIGITS, Number, is_number, json_text

MAX_OPEN = 500  # keys of one rule that are each a finding; the rest are one together
MAX_COMPARED = 200  # keys whose history is kept, which an unusual one needs
MAX_LABEL = 120
REGULAR = 3  # runs in a row with a key, after which its absence counts as 0
_DATE = re.compile(r"\b\d{4}-(?:\d\d|W\d\d)\b")

Series = dict[str, list[tuple[datetime, float]]]


class NoNumber(BadQuery):
    """No row, or NULL, which may be so only today."""


@dataclass(frozen=True)
class Judged:
    values: list[Value]  # those that tripped, worst first, or else the nearest to it
    numbers: dict[str, float | None]  # for the history, by series
    rest: list[str] = field(default_factory=list)  # the keys that tripped beyond `MAX_OPEN`


def numbers_of(result: Result) -> dict[str | None, Number | None]:
    """By key, which is None for a query of one number. NULL or NaN is never taken for zero."""
    if len(result.columns) < 2:
        if len(result.rows) > 1 or result.truncated:
            raise BadQuery(
                "The query has to give one number, or rows of a key and a number. It gave several rows of one column."
            )
        if not result.rows or result.rows[0][0] is None:
            shown = "NULL" if result.rows else "no row"
            raise NoNumber(f"The query has to give one number, and it gave {shown}.")
        return {None: _number(result.rows[0][0], "The query has to give one number")}
    if plain := _plain_numbers(result):
        return plain
    numbers: dict[str | None, Number | None] = {}
    for *key, cell in result.rows:
        if (label := _label(key)) in numbers:
            raise BadQuery(f'Two rows have the key "{label}". Group by every column but the last.')
        numbers[label] = (
            None if cell in (None, "nan") else _number(cell, "The last column has to be a number")
        )
    if numbers and all(number is None for number in numbers.values()):
        raise NoNumber("The last column has to be a number, and it is NULL in every row.")
    return numbers


def _plain_numbers(result: Result) -> dict[str | None, Number | None]:
    """The same for rows of an id or a name and a number, a column at a time. Empty if any row needs more care."""
    if len(result.columns) != 2:
        return {}
    keys, cells = ([row[column] for row in result.rows] for column in (0, 1))
    kinds = set(map(type, keys))
    named = kinds == {str} and all(keys) and max(map(len, keys)) <= MAX_LABEL
    if not ((kinds == {int} or named) and set(map(type, cells)) <= {int, float, Decimal}):
        return {}
    numbers: dict[str | None, Number | None] = dict(
        zip(map(str, keys), map(_without_noise, cells), strict=True)
    )
    return numbers if len(numbers) == len(keys) else {}


def series_of(history: Sequence[Measurement], at: datetime) -> Series:
    """Each series' numbers, in the zone of `at`."""
    series: Series = defaultdict(list)
    for one in history:
        when = one.at.astimezone(at.tzinfo)
        for name, number in one.values.items():
            if number is not None:
                series[name].append((when, number))
    return series


def judged(
    blank: Value, result: Result, history: Sequence[Measurement], at: datetime, open: Collection[str]
) -> Judged:
    """`history` is oldest first, and `open` has the keys of the open findings. Raises `BadQuery`."""
    numbers, threshold = numbers_of(result), blank.threshold
    history = [one for one in history if blank.key in one.values]
    series = series_of(history, at)

    def valued(label: str | None, number: Number | None, **more: Any) -> Value:
        value = blank.but(label=label, number=number, **more)
        if not threshold.learned or number is None:
            past = series.get(value.series)
            return value.but(before=past[-1][1]) if past else value
        is_open = rules.finding_key(value) in open
        found = usual(series.get(value.series, ()), at, float(number), is_open=is_open)
        if found and found.weekday:
            found = found.but(weekday=f"{at - timedelta(value.days_back):%A}")
        return value.but(usual=found)

    if None in numbers:
        value = valued(None, numbers[None])
        return Judged([value], {blank.key: float(numbers[None] or 0)})
    if threshold.learned and len(numbers) > MAX_COMPARED:
        raise BadQuery(
            f"It gave {len(numbers):,} keys. Up to {MAX_COMPARED} can be compared with their history."
        )

    known = {label: number for label, number in numbers.items() if label is not None and number is not None}
    blank = blank.but(keys=len(known), nulls=len(numbers) - len(known))
    if threshold.learned:
        every = sorted((valued(*one) for one in known.items()), key=_oddness, reverse=True)
        ranked, tripped = list(known), [one for one in every if one.tripped]
        nearest, rest = every[:1], []
    else:
        ranked = threshold.ranked(known, MAX_COMPARED)
        over = ranked[: threshold.count_tripped(map(known.__getitem__, ranked))]
        if len(over) > MAX_OPEN:  # those that are open keep their places
            over.sort(key=lambda label: rules.finding_key(blank, label) not in open)
        tripped, rest = [valued(label, known[label]) for label in over[:MAX_OPEN]], over[MAX_OPEN:]
        nearest = [valued(label, known[label]) for label in ranked[:1]]
    if not (blank.blind or result.truncated):
        absent = (valued(label, 0, absent=True) for label in _missing(blank, numbers, history, series, open))
        tripped = [*(one for one in absent if one.tripped), *tripped]
    if open:
        nulls = (label for label, number in numbers.items() if number is None)
        tripped += [valued(label, None) for label in nulls if rules.finding_key(blank, label) in open]
    if result.truncated and not tripped:
        raise BadQuery(
            f"It gave more than {len(numbers):,} keys. Leave out those that are well, with HAVING."
        )
    labels = {*ranked[:MAX_COMPARED], *(one.label for one in tripped if one.label in known)}
    kept = {f"{blank.key}:{label}": float(known[label]) for label in labels if label is not None}
    return Judged(tripped or nearest or [blank], {blank.key: None, **kept}, rest)


def _missing(
    blank: Value,
    present: Collection[str | None],
    history: Sequence[Measurement],
    series: Series,
    open: Collection[str],
) -> Iterator[str]:
    """GROUP BY gives no row for a key whose rows have stopped, which is when it matters most."""
    threshold, prefix = blank.threshold, f"{blank.key}:"
    if not (threshold.learned or (threshold.comparison[0] == "<" and threshold.tripped_by(0))):
        return
    for name, points in series.items():
        label = name.removeprefix(prefix)
        # Dates leave a moving window, and a key that only ever tripped is one that the SQL filters.
        if label == name or label in present or _DATE.search(label):
            continue
        regular = sum(name in one.values for one in history[-REGULAR:]) == REGULAR
        was_well = not all(threshold.tripped_by(number) for _, number in points)
        if was_well and (regular or rules.finding_key(blank, label) in open):
            yield label


def _oddness(value: Value) -> float:
    if value.usual is None or value.number is None:
        return -1
    return abs(float(value.number) - value.usual.expected) / (value.usual.high - value.usual.low or 1)


def _label(cells: Sequence[Any]) -> str:
    label = " / ".join(
        "(none)" if cell is None else (cell or "(empty)") if isinstance(cell, str) else json_text(cell)
        for cell in cells
    )
    return label if len(label) <= MAX_LABEL else f"{label[:MAX_LABEL]}… ({rules.key_of(label)})"


def _number(cell: Any, needed: str) -> Number:
    if not is_number(cell):
        raise BadQuery(f"{needed}, and it gave {repr(cell)[:80]}.")
    return _without_noise(cell)


def _without_noise(number: Number) -> Number:
    """For a database that keeps amounts as floats, where a ledger that balances adds up to -2.8e-14."""
    if not isinstance(number, float) or (0.01 <= abs(number) < 1e12 and round(number * 100) / 100 == number):
        return number  # most amounts, which are much quicker to recognise than to round
    # What cancelling leaves behind is tiny and has only a few bits, unlike a small quotient.
    if abs(number) < 2**-17 and (math.frexp(number)[0] * 2**20).is_integer():
        return 0
    return float(f"{number:.{FLOAT_DIGITS}g}")
