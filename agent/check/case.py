"""One run of a check in progress, with its tools. Only code writes the trail."""

import sys
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from automations.checks import catalogue, check_runs, measuring, probing
from automations.checks.measuring import Measured
from automations.checks.probing import Reader
from automations.model.checks import rules
from automations.model.checks.freshness import Freshness
from automations.model.checks.report import Evidence, Step, Value
from automations.model.definition.check import Check
from automations.model.execution.runs import Run
from automations.model.execution.tools import Arguments, Tool, takes, text_of
from automations.model.items.item import Item, ItemList
from automations.model.messaging.words import moment
from automations.model.workspace.datasets import (
    DEFAULT_ROWS,
    MAX_ROWS,
    MAX_SQL,
    BadQuery,
    Dataset,
    Result,
    described,
    named,
)
from automations.runs.verdicts import POINTS_KEPT
from automations.store.context import Service
from automations.support.errors import Failure, Invalid
from automations.support.numbers import json_text
from automations.support.values import new_id

EVIDENCE_BYTES = 256 * 2**10  # of one query; a week of them is held in Redis
MAX_REASON = 300
PREVIOUS_RUNS = 5
RUNS_COMPARED = 30  # for a rule with a limit: enough to know which of its keys are regular
ROOM = 4_000  # characters of one tool's answer, for a model with a large context


@dataclass
class Case:
    service: Service
    run: Run
    check: Check
    datasets: list[Dataset]
    state: ItemList
    fund: Callable[[], Awaitable[None]]  # sets a model's price aside, or raises why there can be none
    began: datetime
    room: int = ROOM
    trail: list[Step] = field(default_factory=list)
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by its step's id
    read: dict[str, list[Dataset]] = field(default_factory=dict)  # likewise
    grounds: set[str] = field(default_factory=set)  # the steps that can be cited: each read a table
    measured: list[Measured] = field(default_factory=list)  # one for each rule
    data: dict[tuple[str, str], Freshness] = field(default_factory=dict)  # by dataset and table
    previous: list[Run] = field(default_factory=list)  # that the model may ask to read
    outage: Failure | None = None  # the latest failure that was not a query's own fault

    @cached_property
    def open(self) -> dict[str, Item]:
        """The findings that earlier runs left open, by key."""
        return {one.key: one for one in self.state.open}

    @property
    def reader(self) -> Reader:
        now = self.service.clock().astimezone(self.run.zone)
        return Reader(self.service, self.run.keeper, self.check, self.datasets, now)

    @property
    def values(self) -> list[Value]:
        return [value for one in self.measured for value in one.judged.values]

    async def measure(self) -> None:
        """Every pinned rule, and the data behind it."""
        if not self.check.rules:
            return
        most = POINTS_KEPT if any(rule.learned for rule in self.check.rules) else RUNS_COMPARED
        history = await check_runs.measurements(self.service, self.run, most)
        for rule in self.check.rules:
            step = self._next_id
            try:
                result = await self.query(rule.sql, f"Rule: {rule.name}", self.check.datasets, MAX_ROWS)
            except Invalid as error:
                blank = rules.unmeasured(self.check, rule).but(step=step)
                self.measured.append(Measured(measuring.unjudged(blank, error)))
            else:
                self.measured.append(
                    await measuring.measured(self.reader, rule, result, history, self.open, step=step)
                )
                self._saw(self.measured[-1].data)

    async def probe(self, steps: Collection[str]) -> None:
        """The data behind the queries that a model's verdict rests on."""
        for step in (one for one in self.trail if one.id in steps):
            try:
                self._saw(await probing.data_behind(self.reader, step.sql, self.read[step.id]))
            except BadQuery as error:
                raise Failure(str(error)) from None

    def data_findings(self) -> list[Item]:
        """Each gets its step in the trail."""
        found = []
        for one in (one for one in self.data.values() if one.problem):
            found.append(rules.data_finding(one, self._next_id))
            self.trail.append(Step(id=self._next_id, reason=_brief(f"Looked at the rows of {one.table}")))
        return found

    async def query(self, sql: str, reason: str, scope: tuple[str, ...], limit: int = DEFAULT_ROWS) -> Result:
        """Raises `Invalid`, once the failure is in the trail."""
        step, reader = (
            Step(id=self._next_id, reason=_brief(reason), sql=_storable(sql[:MAX_SQL])),
            self.reader,
        )
        try:
            result = await reader.query(sql, scope, limit=limit)
        except (BadQuery, Failure) as error:
            self.outage = error if isinstance(error, Failure) else self.outage
            self.trail.append(step.but(error=str(error)))
            raise Invalid(str(error)) from None
        self.read[step.id] = used = reader.behind(result)
        if await probing.reads_a_table(sql, used):
            self.grounds.add(step.id)
        rows = _fitting(result.rows[:DEFAULT_ROWS], EVIDENCE_BYTES)
        self.evidence[step.id] = kept = Evidence.model_construct(
            id=new_id(), columns=result.columns, rows=rows
        )
        cut = result.truncated or len(rows) < len(result.rows)
        self.trail.append(step.but(evidence=kept.id, row_count=len(rows), truncated=cut))
        return result

    @property
    def overview(self) -> str:
        """The datasets, as the model is told of them at the start."""
        return described(self.datasets, 2 * self.room)

    def tools(self) -> list[Tool]:
        """The tools that can tell the model something new. No others, since each is sent with every call."""
        about, parameters = (
            f"Run one read-only SELECT, for up to {DEFAULT_ROWS:,} rows.",
            takes("reason", "sql"),
        )
        if any(one.live for one in self.datasets):
            about += " Name `dataset` for a live one."
            parameters = takes("reason", "sql", dataset="string")
        offered = [Tool("query", about, parameters, self._query)]
        if self.overview != described(self.datasets, sys.maxsize):
            about = "The tables, columns and sample values of the datasets, or of one table."
            offered.append(Tool("datasets", about, takes("reason", table="string"), self._describe))
        if self.previous:
            about = "This check's latest verdicts and findings."
            offered.append(Tool("previous_runs", about, takes("reason"), self._previous))
        return offered

    def shown(self, step: Step) -> str:
        """A query's outcome as a model reads it."""
        if (evidence := self.evidence.get(step.id)) is None:
            return f"{step.id} failed: {step.error}"
        rows = _fitting(evidence.rows, self.room)
        count = f"{'more than ' * step.truncated}{step.row_count} row(s)"
        count += f", of which the first {len(rows)} follow" if len(rows) < step.row_count else ""
        lines = (json_text(row, ensure_ascii=False) for row in (evidence.columns, *rows))
        return "\n".join([f"{step.id} gave {count}:", *lines])

    @property
    def _next_id(self) -> str:
        return f"E{len(self.trail) + 1}"

    async def _query(self, arguments: Arguments) -> str:
        sql, reason = text_of(arguments, "sql"), text_of(arguments, "reason")
        scope = self.check.datasets
        if name := str(arguments.get("dataset") or ""):
            if name.casefold() not in {one.id for one in self.datasets}:
                raise Invalid(f"This check can read only: {', '.join(scope)}.")
            scope = (one.name,) if (one := named(self.datasets, name)).live else scope
        await self.query(sql, reason, scope)
        return self.shown(self.trail[-1])

    async def _describe(self, arguments: Arguments) -> str:
        self._note(arguments, "Looked up the datasets")
        wanted = str(arguments.get("table") or "").casefold()
        narrowed = [one for one in self.datasets if one.id == wanted]
        if wanted and not narrowed:
            narrowed = [await catalogue.table(self.service, self.datasets, wanted)]
        return described(narrowed or self.datasets, 2 * self.room)

    async def _previous(self, arguments: Arguments) -> str:
        self._note(arguments, "Read previous runs")
        lines = []
        for run in self.previous:
            assert run.report
            lines.append(f"{moment(run.due, run.zone)}: {run.report.headline}")
            lines += [f"- {one.title} ({one.state}): {one.detail}" for one in run.report.findings]
        return "\n".join(lines)[: self.room]

    def _saw(self, data: Iterable[Freshness]) -> None:
        for one in data:
            if one.problem or (one.dataset, one.table) not in self.data:
                self.data[one.dataset, one.table] = one

    def _note(self, arguments: Arguments, what: str) -> None:
        self.trail.append(Step(id=self._next_id, reason=f"{what}: {_brief(text_of(arguments, 'reason'))}"))


def _fitting(rows: list[list[object]], room: int) -> list[list[object]]:
    for count, row in enumerate(rows):
        if (room := room - len(str(row))) < 0:
            return rows[:count]
    return rows


def _brief(reason: str) -> str:
    return _storable(" ".join(reason.split())[:MAX_REASON])


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()  # a tool call's JSON can hold half of a surrogate pair
