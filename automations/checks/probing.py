"""Asking the tables behind a verdict whether they have rows, and how recent."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from automations.checks import catalogue, datasets, statements
from automations.model.checks import freshness
from automations.model.checks.freshness import FILE_WAIT, Freshness, Rhythm
from automations.model.checks.statement import Statement, TableUse
from automations.model.definition.check import Check
from automations.model.messaging.words import counted
from automations.model.workspace.datasets import BadQuery, Column, Dataset, Result, Table, literal
from automations.store.context import Service

PROBE_SECONDS = 20
RHYTHM_DAYS = 60  # with rows
RHYTHM_SPAN = timedelta(days=800)  # two years of a table that gets rows monthly
REMEMBERED = 500
# Row-level security hides nothing if a policy lets this role read every row, and none restricts that.
_HIDDEN = """row_security_active({table}) AND NOT coalesce((
    SELECT bool_or(polpermissive AND pg_get_expr(polqual, polrelid) = 'true')
        AND bool_and(polpermissive OR pg_get_expr(polqual, polrelid) = 'true')
    FROM pg_policy WHERE polrelid = {table}::regclass AND polcmd IN ('r', '*') AND EXISTS (
        SELECT FROM unnest(polroles) AS r WHERE CASE r WHEN 0 THEN true ELSE pg_has_role(r, 'USAGE') END)
), false)"""

_answers: dict[tuple[str, str, str], list[list[Any]]] = {}  # about files, whose versions never change


@dataclass(frozen=True)
class Reader:
    """Who reads a check's data, and when."""

    service: Service
    actor: str
    check: Check
    datasets: Sequence[Dataset]
    now: datetime  # in the check's zone

    async def query(self, sql: str, scope: Sequence[str], **options: Any) -> Result:
        zone = str(self.now.tzinfo)
        return await datasets.query(self.service, self.actor, sql, datasets=scope, timezone=zone, **options)

    def behind(self, result: Result) -> list[Dataset]:
        return [one for one in self.datasets if one.name in result.datasets]


async def data_behind(
    reader: Reader, sql: str, used: Sequence[Dataset], *, explained: bool = False
) -> list[Freshness]:
    """Of each table that a query reads. `explained` also finds what is expected of one that is plainly fresh."""
    statement = await statements.read(sql, used[0].engine) if used else None
    found = list((await tables_of(reader, statement, used)).values()) if statement else _named_in(sql, used)
    mentioned = statement.columns if statement else frozenset()
    probes = list(
        {(one.id, t.namespace, t.name): _Probe(reader, one, t, mentioned) for one, t in found}.values()
    )
    # The others are probably lists to look things up in, which may stay the same for years.
    main = max(probes, key=lambda one: (one.column is not None, one.table.rows or 0), default=None)
    return [await one.freshness(main=one is main, explained=explained) for one in probes]


async def reads_a_table(sql: str, used: Sequence[Dataset]) -> bool:
    """A query that reads none has checked nothing."""
    statement = await statements.read(sql, used[0].engine) if used else None
    return bool(statements.tables_of(statement, used) if statement else _named_in(sql, used))


def _named_in(sql: str, used: Sequence[Dataset]) -> list[tuple[Dataset, Table]]:
    """For SQL that the engine knows and the parser does not."""
    words = set(re.findall(r'\w+|(?<=")[^"]+(?=")', sql.casefold()))
    return [
        (one, table)
        for one in used
        for table in one.tables
        if table.name.casefold() in words or (len(one.tables) == 1 and one.id in words)
    ]


async def tables_of(
    reader: Reader, statement: Statement, used: Sequence[Dataset]
) -> dict[TableUse, tuple[Dataset, Table]]:
    """With sample values where only those tell dates from other text, and a large database was stored without."""
    found = statements.tables_of(statement, used)
    for use, (dataset, table) in found.items():
        if dataset.engine == "sqlite" and not any(column.samples for column in table.columns):
            found[use] = dataset, (await catalogue.table(reader.service, [dataset], table.name)).tables[0]
    return found


def names(dataset: Dataset, table: Table) -> set[str]:
    """By which a check's settings may refer to it."""
    return {
        name.casefold()
        for name in (table.name, f"{table.schema_name or table.namespace or dataset.name}.{table.name}")
    }


class _Probe:
    def __init__(self, reader: Reader, dataset: Dataset, table: Table, mentioned: Collection[str]) -> None:
        self._reader, self._dataset, self.table = reader, dataset, table
        self._from = dataset.spelled(table.namespace, table.name)
        own = names(dataset, table)
        self._may_be_quiet = bool(own & {one.casefold() for one in reader.check.may_be_quiet})
        chosen = {one.casefold() for one in reader.check.dated_by}
        named = [c for c in table.columns if chosen & {f"{name}.{c.name.casefold()}" for name in own}]
        self.column: Column | None = next(iter(named or freshness.date_columns(table, mentioned)), None)
        self._chosen = bool(named)

    async def freshness(self, *, main: bool, explained: bool) -> Freshness:
        found = Freshness(dataset=self._dataset.name, table=self.table.full_name, age="it has no rows")
        filled, hidden = await self._rows()
        if hidden and not self._may_be_quiet:
            seen = "only some" if filled else "none"
            return found.but(problem="hidden", age=f"the connection's role may read {seen} of its rows")
        if not filled:
            return found if self._may_be_quiet else found.but(problem="empty")
        found = await self._dated(found)
        return found if self._may_be_quiet else await self._judged(found, main or self._chosen, explained)

    async def _rows(self) -> tuple[bool, bool]:
        if not self._dataset.live:
            return bool(self.table.rows), False
        hidden = _HIDDEN.format(table=literal(self._from)) if self._dataset.engine == "postgresql" else "0"
        try:
            ((filled, secured),) = await self._ask(f"SELECT EXISTS (SELECT 1 FROM {self._from}), {hidden}")
        except BadQuery as error:
            raise BadQuery(
                f"Whether {self.table.name} has any rows could not be found out. {error}"
            ) from None
        return bool(filled), bool(secured)

    async def _dated(self, found: Freshness) -> Freshness:
        now, why = self._reader.now, "it has no dates"
        if self.column:
            column = self._dataset.spelled(self.column.name)
            ahead = now.date() + timedelta(days=2)  # a date beyond tomorrow is a plan or a mistake
            try:
                ((text,),) = await self._ask(
                    f"SELECT max({column}) FROM {self._from} WHERE {column} < '{ahead}'"
                )
                newest = datetime.fromisoformat(text)
            except BadQuery as error:
                why = f"its latest {self.column.name} could not be read ({str(error).splitlines()[0]})"
            except (TypeError, ValueError):
                why = f"it has no past date in {self.column.name}"
            else:
                newest = newest.astimezone(now.tzinfo) if newest.tzinfo else newest.replace(tzinfo=now.tzinfo)
                age = f"its newest row is from {freshness.ago(newest, now, day_only=_is_day(newest))}"
                return found.but(column=self.column.name, newest=newest, age=age)
        if self._dataset.live:
            return found.but(age=f"{why}, so its age is unknown")
        changed = (self._dataset.changed_at or self._dataset.added_at).astimezone(now.tzinfo)
        return found.but(newest=changed, age=f"the file is from {freshness.ago(changed, now)}")

    async def _judged(self, found: Freshness, main: bool, explained: bool) -> Freshness:
        now, hours, newest = self._reader.now, self._reader.check.fresh_within_hours, found.newest
        if hours and main:
            found = found.but(expected=f"data under {counted(hours, 'hour')} old")
            if newest is None:
                return found.but(problem="undated")
            late = now - newest > timedelta(hours=hours, days=bool(found.column and _is_day(newest)))
        elif newest is None:
            return found
        elif found.column is None:
            found = found.but(expected=f"a new one at least every {FILE_WAIT} days" if main else "")
            late = main and (now - newest).days > FILE_WAIT
        elif (now.date() - newest.date()).days <= 1 and not explained:
            return found
        else:
            rhythm = await self._rhythm(newest.date())
            if hours or not (main or rhythm.weekdays):
                return found
            found, late = found.but(expected=rhythm.words), rhythm.missed(newest.date(), now.date())
        return found.but(problem="stale") if late else found

    async def _rhythm(self, newest: date) -> Rhythm:
        assert self.column
        column = self._dataset.spelled(self.column.name)
        as_text = self._dataset.engine == "sqlite" or not self.column.type.lower().startswith(
            ("date", "time")
        )
        day = f"substr({column}, 1, 10)" if as_text else f"CAST({column} AS DATE)"
        try:
            for span in (
                timedelta(RHYTHM_DAYS),
                RHYTHM_SPAN,
            ):  # a large table is not read further than needed
                rows = await self._ask(
                    f"SELECT {day}, count(*) FROM {self._from} WHERE {column} >= '{newest - span}' "
                    f"AND {column} < '{newest + timedelta(1)}' GROUP BY 1 ORDER BY 1 DESC LIMIT {RHYTHM_DAYS}"
                )
                rhythm = freshness.rhythm({date.fromisoformat(text): count for text, count in rows})
                if rhythm.weekdays:
                    break
        except (BadQuery, ValueError, OverflowError):
            return Rhythm()
        return rhythm

    async def _ask(self, sql: str) -> list[list[Any]]:
        key = self._dataset.version or "", str(self._reader.now.tzinfo), sql
        if key in _answers:
            return _answers[key]
        rows = (await self._reader.query(sql, [self._dataset.name], seconds=PROBE_SECONDS)).rows
        if self._dataset.version:
            if len(_answers) >= REMEMBERED:
                del _answers[next(iter(_answers))]
            _answers[key] = rows
        return rows


def _is_day(at: datetime) -> bool:
    """A date stands for any time on that day."""
    return not (at.hour or at.minute or at.second)
