"""Finding the figures in a model's prose that are in no query's result, and do not follow from one.

A figure follows if it is a column's sum or average, a share of that sum, a change from the row or the run before,
or the sum, difference or ratio of two figures that its own paragraph gives or names. It may be rounded.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import accumulate, combinations, pairwise
from statistics import median

from automations.checks.tables.printing import TOLD_ROWS, total
from automations.checks.tables.table import Table
from automations.support.numbers import exact, is_number

MAX_NAMED = 10  # figures, in a message
MAX_OPERANDS = 16  # of one paragraph; with more, nearly any number would follow from two of them
LEADING = 10  # "the top three make up 60%"
HEDGED = Decimal("0.1")  # how far off "about 1,000" may be

_MONTH = (
    r"(?:Jan|Feb|M[aä]r|Apr|Ma[iy]|Jun|Jul|Aug|Sep|O[ck]t|Nov|De[cz])"
    r"(?:uary?|ruary?|ch|z|il|[eiy]|ust|t|tember|ober|ember)?\b\.?"
)
_DAYS = r"\d\d?(?:st|nd|rd|th|\.)?(?:(?: ?[-–] ?| to | and )\d\d?(?:st|nd|rd|th|\.)?)?"
_WEEKDAY = r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?(?: the)?"
_YEAR = r",? (?:19|20)\d\d\b(?![.,]\d)"
_NOT_FIGURES = re.compile(
    rf"```.*?```|https?://\S+|[\[【]\^?s?\d[\ds,; –-]*[\]】]"
    rf"|\d{{4}}-W?\d\d(?:-\d\d(?:T[\d:.+Z-]+)?)?|\b\d\d?:\d\d(?::\d\d)?"
    rf"|\b\d\d?/\d\d?/\d{{2,4}}|\b\d\d?\.\d\d?\.\d{{4}}"
    rf"|(?<![\d.,]){_DAYS} (?:of )?{_MONTH}(?:{_YEAR})?|\b{_MONTH}{_YEAR}"
    rf"|\b(?:{_MONTH}|{_WEEKDAY}) {_DAYS}(?![\d%]|[.,]\d)(?:,? (?:of )?{_MONTH})?(?:{_YEAR})?|\b(?:in|since|Q\d){_YEAR}"
    r"|^[ \t>#*]*\d+[.)] |\b\d+(?:st|nd|rd|th| ?[ap]m)\b|(?i:\b(?:top|week|item|last|past) \d\d?\b(?![.,]\d|%))"
    r"|(?<![\d.,])\d\d?[- ](?:week|month)s?\b",
    re.DOTALL | re.MULTILINE,
)
_FIGURE = re.compile(
    r"(?P<hedge>(?i:about|around|roughly|nearly|almost|over|under|than|approximately|some) |[~≈])?[$€£¥]?"
    r"(?<![^\W\d_]|[\d#])(?P<digits>\d{1,3}(?:[ \u202f\xa0'’]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*)"
    r"(?:(?P<percent> ?(?:%|per ?cent\b|(?:percentage )?points?\b|pp\b|pts\b))"
    r"|(?P<scale>(?:k|K|m|M|bn|B)\b| (?:thousand|million|billion|Mio)\b))?"
)
_SCALES = {"k": 3, "t": 3, "m": 6, "b": 9}
_IN_PERCENT = re.compile(r"(?i)pct|percent|%|rate|share|margin|growth|change|ratio")


@dataclass(frozen=True)
class _Figure:
    text: str
    start: int
    readings: tuple[tuple[Decimal, Decimal], ...]  # what it can mean, and how far off that may be
    percent: bool


@dataclass
class _Known:
    """The figures that prose may give, without signs, since prose puts those in words."""

    amounts: list[Decimal] = field(default_factory=list)
    percentages: list[Decimal] = field(default_factory=list)

    def add_change(self, now: Decimal | None, before: Decimal | None, *, points: int = 0) -> None:
        if now is not None and before is not None:
            self.amounts += [before, now - before]
            self.percentages += [100 * (now - before) / before] if before else []
            self.percentages += [points * before, points * (now - before)] if points else []

    def add_ratios(self, one: Decimal, other: Decimal) -> None:
        self.amounts += [one + other, one - other]
        for above, below in ((one, other), (other, one)):
            if below:
                self.amounts.append(above / below)
                self.percentages += [100 * above / below, 100 * (above - below) / below]

    def sort(self) -> "_Known":
        self.amounts, self.percentages = sorted(map(abs, self.amounts)), sorted(map(abs, self.percentages))
        return self

    def meaning(self, figure: _Figure) -> Decimal | None:
        values = self.percentages if figure.percent else self.amounts
        for value, leeway in figure.readings:
            at = bisect_left(values, value - leeway)
            if at < len(values) and values[at] <= value + leeway:
                return values[at]
        return None


def unsupported(prose: str, tables: Sequence[Table], given: Iterable[str]) -> list[str]:
    """The figures in the prose that nothing supports, as written.

    `given` is all other text that the model had, whose figures it may repeat.
    """
    return list(dict.fromkeys(figure.text for _, figure in _unsupported(prose, tables, given)))


def flagged(prose: str, tables: Sequence[Table], given: Iterable[str], mark: str) -> str:
    """The prose with a warning mark after each of these figures."""
    for offset, figure in reversed(list(_unsupported(prose, tables, given))):
        end = offset + figure.start + len(figure.text)
        prose = f"{prose[:end]} {mark}{prose[end:]}"
    return prose


def complaint(figures: Sequence[str]) -> str:
    return (
        f"These figures are in no query's result, and do not follow from one: {', '.join(figures[:MAX_NAMED])}. "
        "Write the whole answer again, with only figures that you were given. If you work one out, give the two "
        "that it comes from beside it."
    )


def _unsupported(prose: str, tables: Sequence[Table], given: Iterable[str]) -> Iterator[tuple[int, _Figure]]:
    known = _Known()
    for table in tables:
        _learn(known, table)
    for text in given:
        years = set(map(int, re.findall(r"\b(?:19|20)\d\d\b", text)))
        known.amounts += [Decimal(year - back) for year in years for back in (0, 1)]
        for figure in _figures(_blanked(text)):
            (known.percentages if figure.percent else known.amounts).append(figure.readings[0][0])
    known.sort()
    for line in re.finditer(r".+", _blanked(prose)):
        meant = {figure: known.meaning(figure) for figure in _figures(line[0])}
        if None in meant.values():
            near = _from_paragraph(prose[line.start() : line.end()], meant, tables)
            yield from (
                (line.start(), one) for one, value in meant.items() if value is near.meaning(one) is None
            )


def _learn(known: _Known, table: Table) -> None:
    known.amounts += map(Decimal, (len(table.rows), *range(1, min(len(table.rows), LEADING))))
    long = len(table.rows) > 2 * TOLD_ROWS
    shown = [*range(TOLD_ROWS), *range(len(table.rows))[-TOLD_ROWS:]] if long else range(len(table.rows))
    for measure, (at, style) in enumerate(table.styles.items()):
        values = [exact(table.rows[row][at]) for row in shown if is_number(table.rows[row][at])]
        if not values:
            continue
        in_percent = style.unit == "%" or _IN_PERCENT.search(table.columns[at])
        fractions = style.format == "percent" or all(abs(one) <= 1 for one in values)
        for points in (100,) * fractions + (1,) * bool(in_percent and style.format != "percent"):
            known.percentages += [points * one for one in values]
        points = 100 if fractions else 1 if in_percent else 0
        known.amounts += values
        for row in (row for row in shown if row in table.before):
            known.add_change(
                table.numbers(table.rows[row])[measure], table.before[row][measure], points=points
            )
        if table.periods:
            for before, now in (*pairwise(values), (values[0], values[-1])):
                known.add_change(now, before, points=points)
        if len(values) > 1 and not table.truncated:
            whole, leading = total(table, at), list(accumulate(values[:LEADING]))
            count = sum(is_number(row[at]) for row in table.rows)
            known.amounts += [whole, whole / count, *leading, *([] if long else [median(values)])]
            known.percentages += [100 * one / whole for one in (*values, *leading) if whole]
            if len(table.before) == len(table.rows) and not table.gone:
                earlier = filter(None, (one[measure] for one in table.before.values()))
                known.add_change(whole, sum(earlier, Decimal(0)))
    for row in shown:
        known.amounts += [exact(table.rows[row][at]) for at in table.labels if is_number(table.rows[row][at])]


def _from_paragraph(text: str, meant: dict[_Figure, Decimal | None], tables: Sequence[Table]) -> _Known:
    """What follows from the figures that it gives, from the rows that it names, and from results of one row."""
    operands = [value for figure, value in meant.items() if value is not None and not figure.percent]
    for table in tables:
        for row, key in zip(table.rows[:TOLD_ROWS], table.keys, strict=False):
            if len(table.rows) == 1 or any(
                len(name) > 1 and name.casefold() in text.casefold() for name in key
            ):
                operands += [one for one in table.numbers(row) if one is not None]
    operands = list(dict.fromkeys(operands))[:MAX_OPERANDS]
    near = _Known([sum(operands, Decimal(0))] if operands else [])
    for pair in combinations(operands, 2):
        near.add_ratios(*pair)
    rates = [value for figure, value in meant.items() if value is not None and figure.percent][:MAX_OPERANDS]
    near.percentages += [made for one, other in combinations(rates, 2) for made in (one + other, one - other)]
    return near.sort()


def _blanked(text: str) -> str:
    """The text with dates, times, links, markers and code as spaces, so that the rest stays where it is."""
    return _NOT_FIGURES.sub(lambda found: " " * len(found[0]), text)


def _figures(text: str) -> Iterator[_Figure]:
    for found in _FIGURE.finditer(text):
        power = _SCALES[found["scale"].strip()[0].lower()] if found["scale"] else 0
        readings = tuple(
            _reading(one.scaleb(power), bool(found["hedge"])) for one in _values(found["digits"])
        )
        if readings:
            start = found.end("hedge") if found["hedge"] else found.start()
            yield _Figure(text[start : found.end()], start, readings, bool(found["percent"]))


def _values(digits: str) -> Iterator[Decimal]:
    """What a figure can mean: read with a decimal point, and with a decimal comma."""
    digits = re.sub(r"[ \u202f\xa0'’]", "", digits)
    for group, mark in (",.", ".,"):
        if re.fullmatch(
            rf"(?:\d{{1,30}}|\d{{1,3}}(?:[{group}]\d{{3}}){{1,9}})(?:[{mark}]\d{{1,30}})?", digits
        ):
            yield Decimal(digits.replace(group, "").replace(mark, "."))


def _reading(value: Decimal, hedged: bool) -> tuple[Decimal, Decimal]:
    last = Decimal(1).scaleb(int(value.as_tuple().exponent))
    rounded = Decimal(1).scaleb(int(value.normalize().as_tuple().exponent))
    return value, max(last / 2, min(rounded, value * HEDGED) if hedged else Decimal(0))
