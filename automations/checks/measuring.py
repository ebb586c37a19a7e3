"""Measuring a pinned rule, today and for past days. A card and a run do it the same way."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import Any

from automations.checks import probing, statements
from automations.checks.probing import Reader
from automations.model.checks import freshness, judging, rules
from automations.model.checks.freshness import Freshness
from automations.model.checks.judging import Judged
from automations.model.checks.report import Measurement, Value
from automations.model.checks.statement import Statement
from automations.model.checks.usual import LEAST_TO_SPLIT
from automations.model.definition.check import Rule
from automations.model.workspace.datasets import MAX_ROWS, MAX_SQL, QUERY_SECONDS, BadQuery, Result

LEARNED_DAYS = 56  # that a rule without a limit is run for, so that it knows what is usual from the start
TREND_DAYS = 28
TREND_SECONDS = 5.0  # only a chart depends on it
SETTLING = timedelta(days=2)  # a table's first days give a query only part of what it looks at


class Timeless(BadQuery):
    """The query would give the same for any day."""


@dataclass(frozen=True)
class Measured:
    judged: Judged
    data: list[Freshness] = field(default_factory=list)
    past: list[Measurement] = field(default_factory=list)  # days that were run now, to add to the history
    whole: bool = False  # it saw every key, on good data, so what it did not find is gone


async def statement_of(reader: Reader, rule: Rule, result: Result) -> Statement | None:
    used = reader.behind(result)
    return await statements.read(rule.sql, used[0].engine) if used else None


async def measured(
    reader: Reader,
    rule: Rule,
    result: Result,
    history: Sequence[Measurement] = (),
    open: Collection[str] = (),
    *,
    step: str = "",
    on_a_card: bool = False,
) -> Measured:
    """`result` is what its query gave just now. Rows that it could never judge are the value's `error`."""
    blank = rules.unmeasured(reader.check, rule, await statement_of(reader, rule, result)).but(step=step)
    data, past = list[Freshness](), list[Measurement]()
    try:
        data = await probing.data_behind(reader, rule.sql, reader.behind(result), explained=on_a_card)
        blank = blank.but(blind=any(one.problem for one in data))
        if not on_a_card:
            await _refuse_whole_rate(reader, rule, result)
            past = await _past_days(reader, rule, result, blank, history)
        history = sorted([*history, *past], key=lambda one: one.at)
        judged = judging.judged(blank, result, history, reader.now, open)
    except BadQuery as error:
        return Measured(unjudged(blank, error), data)
    return Measured(judged, data, past, whole=not (blank.blind or result.truncated))


async def _refuse_whole_rate(reader: Reader, rule: Rule, result: Result) -> None:
    """Saving refuses any integer division. A rate that was saved with one would be 0, and Healthy, for ever."""
    if (statement := await statement_of(reader, rule, result)) and statement.share:
        await statements.refuse_integer_division(rule.sql, reader.behind(result)[0])


async def _past_days(
    reader: Reader, rule: Rule, result: Result, blank: Value, history: Sequence[Measurement]
) -> list[Measurement]:
    """Those that its history lacks, so that it knows what is usual, or has a trend, from its first run."""
    known = {one.at.astimezone(reader.now.tzinfo).date() for one in history if blank.key in one.values}
    if len(known) >= (LEAST_TO_SPLIT if rule.learned else 1) or len(result.rows) > judging.MAX_COMPARED:
        return []
    count, seconds = (LEARNED_DAYS, QUERY_SECONDS) if rule.learned else (TREND_DAYS, TREND_SECONDS)
    days = [at for at in days_before(reader.now, count) if at.date() not in known]
    try:
        return measurements(blank, await replayed(reader, rule, result, days, seconds))
    except BadQuery:
        return []


def unjudged(blank: Value, error: Exception) -> Judged:
    return Judged([blank.but(error=str(error))], {blank.key: None})


def days_before(at: datetime, count: int) -> list[datetime]:
    return [at - timedelta(days=n) for n in range(count, 0, -1)]


def measurements(blank: Value, results: dict[datetime, Result]) -> list[Measurement]:
    found = []
    for at, result in results.items():
        with suppress(BadQuery):
            found.append(Measurement(at=at, values=judging.judged(blank, result, (), at, ()).numbers))
    return found


async def replayed(
    reader: Reader, rule: Rule, today: Result, moments: Sequence[datetime], seconds: float = QUERY_SECONDS
) -> dict[datetime, Result]:
    """What the query would have given at each time, from the rows dated before it. Raises `BadQuery` with why not."""
    statement, used = await statement_of(reader, rule, today), reader.behind(today)
    tables = await probing.tables_of(reader, statement, used) if statement else {}
    mentioned = statement.columns if statement else frozenset()
    dated = {
        use: names
        for use, (dataset, table) in tables.items()
        if (
            names := [
                dataset.spelled(c.name)
                for c in freshness.date_columns(table, ())
                if c.name.casefold() in mentioned
            ]
        )
    }
    if not (statement and statement.clocks and dated):
        raise Timeless("Its SQL does not pick rows by today's date.")
    use, (column, *_) = next(iter(dated.items()))
    first = f"SELECT min({column}) FROM {statement.sql[use.start : use.end]}"
    try:
        began = date.fromisoformat(
            (await reader.query(first, today.datasets, seconds=seconds)).rows[0][0][:10]
        )
    except (TypeError, ValueError):
        return {}
    moments = [at for at in moments if at.date() >= began + SETTLING]
    selects = [f"SELECT {n}, q.* FROM ({statement.as_of(at, dated)}) AS q" for n, at in enumerate(moments)]
    rows: defaultdict[int, list[list[Any]]] = defaultdict(list)
    at_once = max(MAX_SQL // (max(map(len, selects), default=0) + len(" UNION ALL ")), 1)
    for start in range(0, len(selects), at_once):
        sql = " UNION ALL ".join(selects[start : start + at_once])
        found = await reader.query(sql, today.datasets, limit=MAX_ROWS, seconds=seconds)
        if found.truncated:
            raise BadQuery("It gives too many rows.")
        for n, *row in found.rows:
            rows[n].append(row)
    return {at: today.but(rows=rows[n], truncated=False) for n, at in enumerate(moments)}


def rejudged(found: Measured, result: Result, history: Sequence[Measurement], at: datetime) -> Measured:
    """With a history that came later."""
    blank = found.judged.values[0].but(label=None, number=None)
    return found if blank.error else replace(found, judged=judging.judged(blank, result, history, at, ()))
