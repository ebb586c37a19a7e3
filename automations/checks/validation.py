"""What resolving a data check's spec looks up: its datasets, its template and today's values."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from automations.checks import datasets, measuring, probing, statements
from automations.checks.measuring import LEARNED_DAYS, Timeless
from automations.checks.probing import Reader
from automations.model.checks import judging, rules, state
from automations.model.checks.freshness import Freshness, holds_dates
from automations.model.checks.judging import NoNumber
from automations.model.checks.report import Measurement, Report, Value
from automations.model.definition.check import Check, Rule
from automations.model.definition.drafts import Problem
from automations.model.definition.fields import MAX_LISTED
from automations.model.items.item import ItemList
from automations.model.messaging.words import counted
from automations.model.workspace.datasets import MAX_ROWS, BadQuery, Dataset, Result, named
from automations.model.workspace.members import Member
from automations.people import access
from automations.store.context import Service
from automations.support.errors import Failure, Invalid, NotFound

TODAY_SECONDS = 10  # someone is waiting for the card; a run allows a query longer
BACKTEST_SECONDS = 5
BACKTEST_DAYS = 30
DATES_SHOWN = 6
LEARNS = " It will learn what is usual from its own runs, which takes about two weeks of daily ones."


@dataclass(frozen=True)
class Outlook:
    """What a rule gives today, how fresh its tables are, and how often it would have alerted."""

    values: Sequence[Value]
    data: Sequence[Freshness] = ()
    past: str = ""


@dataclass(frozen=True)
class _Backtest:
    start: datetime
    days: int
    tripped: int
    alerts: Sequence[str]  # their dates

    def words(self, today: Sequence[Value]) -> str:
        """They stand beside today's verdict, so they account for it. Past days are not judged for freshness."""
        if not self.days:
            return "Its data does not go back far enough to run it for past days."
        lead = f"Run at {self.start:%H:%M} on {counted(self.days, 'past day')}, it would"
        if self.alerts:
            dates = ", ".join(["…"] * (len(self.alerts) > DATES_SHOWN) + list(self.alerts[-DATES_SHOWN:]))
            alerts = counted(len(self.alerts), "alert")
            return f"{lead} have needed attention on {self.tripped}, with {alerts}: {dates}."
        if any(one.tripped for one in today):
            return f"{lead} have found nothing, so what it finds today is new."
        if any(one.blind or one.error for one in today):
            return f"{lead} have found nothing in the numbers. That leaves out late or missing data, as today's is."
        return f"{lead} never have alerted."


async def datasets_for(service: Service, check: Check, people: Sequence[Member]) -> list[Dataset]:
    """With none named, those of the whole workspace: a private one is never read unless it was chosen."""
    visible = await datasets.listed(service, people[0].id)
    for person in people[1:]:
        visible = await access.seen_datasets(service, person, visible)
    if check.datasets:
        return list({one.id: one for one in (named(visible, name) for name in check.datasets)}.values())
    shared = [one for one in visible if not one.private_to]
    if not visible:
        raise Invalid(
            "There is no dataset to check. Add one in Home, under Data, or with `daybook dataset add`."
        )
    if not 0 < len(shared) <= MAX_LISTED:
        raise Invalid("Name the datasets that it reads.")
    return shared


async def today(service: Service, actor: str, check: Check, rule: Rule, timezone: str | None) -> Result | str:
    """Its rows, or why it has none just now. Raises `BadQuery` for a query that could never be judged."""
    try:
        async with asyncio.timeout(TODAY_SECONDS):
            result = await datasets.query(
                service, actor, rule.sql, datasets=check.datasets, limit=MAX_ROWS, timezone=timezone
            )
    except TimeoutError:
        return f"It took over {TODAY_SECONDS} s here. Test gives it as long as a run does."
    except (Failure, NotFound) as error:
        return str(error)
    with suppress(NoNumber):
        judging.judged(rules.unmeasured(check, rule), result, (), service.clock(), ())
    for dataset in await datasets.listed(service, actor):
        if dataset.name in result.datasets:
            await statements.refuse_integer_division(rule.sql, dataset)
    return result


async def outlook(reader: Reader, rule: Rule, firing: datetime | None) -> Outlook:
    """For a card. `firing` gives the time of day at which past days are run. Raises as `today` does."""
    blank, now = rules.unmeasured(reader.check, rule), reader.now
    result = await today(reader.service, reader.actor, reader.check, rule, str(now.tzinfo))
    if isinstance(result, str):
        return Outlook([blank.but(error=result)])
    try:
        async with asyncio.timeout(TODAY_SECONDS):
            found = await measuring.measured(reader, rule, result, on_a_card=True)
    except (TimeoutError, Failure) as error:
        return Outlook([blank.but(error=str(error) or "Finding how fresh its data is took too long here.")])

    clock = (firing or now).astimezone(now.tzinfo)
    moments = measuring.days_before(
        now.replace(hour=clock.hour, minute=clock.minute, second=0, microsecond=0),
        BACKTEST_DAYS + LEARNED_DAYS * rule.learned,
    )
    try:
        async with asyncio.timeout(BACKTEST_SECONDS):
            results = await measuring.replayed(reader, rule, result, moments, BACKTEST_SECONDS + 1)
    except TimeoutError:
        return Outlook(found.judged.values, found.data, "Not run for past days, which would take too long.")
    except (BadQuery, Failure) as error:
        why = f"It cannot be run for past days. {str(error).splitlines()[0]}"
        if isinstance(error, Timeless) and not rule.learned:  # it is about how things stand, as many are
            return Outlook(found.judged.values, found.data)
        return Outlook(found.judged.values, found.data, why + LEARNS * rule.learned)
    history, past = await asyncio.to_thread(_backtest, blank, results, moments[-BACKTEST_DAYS])
    if rule.learned:
        found = measuring.rejudged(found, result, history, now)
    return Outlook(found.judged.values, found.data, past.words(found.judged.values))


def unknown_names(check: Check, before: Check | None, scope: Sequence[Dataset]) -> Iterator[Problem]:
    """Of tables and columns in its settings. One that has gone since it was saved does not bar other edits."""
    tables = {name: table for one in scope for table in one.tables for name in probing.names(one, table)}
    for name in check.may_be_quiet:
        if name.casefold() not in tables and not (before and name in before.may_be_quiet):
            yield Problem(field="check.may_be_quiet", message=f'Its datasets have no table called "{name}".')
    for name in check.dated_by:
        table, _, wanted = name.casefold().rpartition(".")
        columns = tables[table].columns if table in tables else ()
        fits = any(one.name.casefold() == wanted and (holds_dates(one) or not one.samples) for one in columns)
        if not (fits or (before and name in before.dated_by)):
            message = f'"{name}" is not a column of dates in its datasets. Write it like orders.created_at.'
            yield Problem(field="check.dated_by", message=message)


def _backtest(
    blank: Value, results: dict[datetime, Result], start: datetime
) -> tuple[list[Measurement], _Backtest]:
    history = measuring.measurements(blank, {at: one for at, one in results.items() if at < start})
    known, days, tripped, alerts = ItemList(id=""), 0, 0, []
    for at, result in (one for one in results.items() if one[0] >= start):
        keys = tuple(one.key for one in known.open)
        try:
            judged = judging.judged(blank, result, history, at, keys)
        except BadQuery:
            continue
        history.append(Measurement(at=at, values=judged.numbers))
        if any(one.learning for one in judged.values):
            continue
        findings = tuple(rules.finding(one) for one in judged.values if one.tripped)
        report = Report(
            verdict="healthy", summary="", findings=findings, values=tuple(judged.values), cleared=keys
        )
        known, report = state.reconciled(known, report, at)
        days, tripped = days + 1, tripped + bool(findings)
        alerts += [f"{at.day} {at:%b}"] if report.news else []
    return history, _Backtest(start, days, tripped, alerts)
