"""A task's queries. Code runs them, compares their rows with the period before, and gives those to the model."""

import asyncio
from collections.abc import Iterable, Mapping

from automations.checks import datasets, probing, refreshing, statements, validation
from automations.checks.tables import plotting, printing
from automations.checks.tables.table import Table, against_periods, against_run, table_of
from automations.model.checks.figures import Style
from automations.model.definition.check import Check
from automations.model.definition.queries import SHOWN_AS, TaskQuery
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.execution.evidence import Cited
from automations.model.messaging.card import Row
from automations.model.messaging.words import counted, moment
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.datasets import DEFAULT_ROWS, MAX_ROWS, BadQuery, Dataset, named
from automations.model.workspace.notebooks import Notebook
from automations.people import access
from automations.runs import earlier
from automations.sources.kind import Stage, TaskSource, reads
from automations.sources.lookup import Lookup
from automations.sources.material import Material, Queried
from automations.store.context import Service
from automations.support.errors import Failure, Invalid, NotFound

RUNS_SEARCHED = 3  # for one in which the query did not fail
TRIED_ROWS = 200
UPLOADED = "The dataset {} is an uploaded file, so it has new numbers only when someone adds the file again."


class Queries(TaskSource):
    # Numbers are always worth posting, but beside a watch only when that has changed.
    stage: Stage = "documents"

    def used_by(self, part: Task) -> bool:
        return bool(part.queries)

    async def resolve(self, part: Task, lookup: Lookup, path: str) -> Task:
        scope = await datasets.listed(lookup.service, lookup.people[0].id)
        for person in lookup.people[1:]:
            scope = await access.seen_datasets(lookup.service, person, scope)
        saved = (
            [query for task in lookup.before.spec.tasks for query in task.queries] if lookup.before else []
        )
        queries = list(part.queries)
        for at, query in enumerate(part.queries):
            with lookup.noting(f"{path}.queries.{at}.sql"):
                if query in saved:  # the data may have changed, which must not bar other edits
                    used = [named(scope, name) for name in query.datasets]
                else:
                    used = await tried(lookup.service, lookup.people[0].id, query, scope, lookup.warnings)
                lookup.datasets += [one for one in used if one not in lookup.datasets]
                queries[at] = query.but(datasets=tuple(one.name for one in used))
        return part.but(queries=tuple(queries))

    def refs(self, part: Task, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        return [SourceRef(kind="dataset", id=name.casefold(), name=name) for name in _datasets(part)]

    def card_rows(self, part: Task, spec: Spec) -> Iterable[Row]:
        names = _datasets(part)
        yield reads(f"The dataset{'s' * (len(names) > 1)} {', '.join(names)}" if names else "Its queries")
        for query in part.queries:
            lines = [query.sql, *([f"Units: {'; '.join(query.units)}"] if query.units else [])]
            if show := part.shown_as(query):
                lines.append(f"Posted as {SHOWN_AS[show].lower()}.")
            yield Row(label=f"Query: {query.name}", text="\n".join(lines))

    def can_replay(self, task: Task, *, first: bool) -> bool:
        return False

    async def read(self, material: Material) -> None:
        service, run = material.service, material.run
        visible = await datasets.listed(service, run.keeper)
        fresh: dict[str, Dataset] = {}
        stale: dict[str, Failure] = {}
        for name in _datasets(run.task):
            try:
                fresh[name] = await refreshing.for_run(service, named(visible, name))
            except NotFound:
                stale[name] = Failure(f"The dataset {name} has been removed.", permanent=True, own=True)
            except Failure as failure:
                stale[name] = failure

        async def attempt(query: TaskQuery) -> Table | Failure:
            if failure := next((stale[name] for name in query.datasets if name in stale), None):
                return failure
            zone = run.spec.schedule.timezone if run.spec.schedule else run.timezone
            used, limit = (
                [fresh[name] for name in query.datasets],
                MAX_ROWS if run.task.attach_csv else DEFAULT_ROWS,
            )
            try:
                return await _table(service, run.keeper, query, used, limit, zone)
            except (Invalid, NotFound) as error:
                return Failure(str(error), permanent=True, own=True)
            except Failure as failure:
                return failure

        found = await asyncio.gather(*map(attempt, run.task.queries))
        for query, table in zip(run.task.queries, found, strict=True):
            if isinstance(table, Failure):
                material.readings.miss(f"the query “{query.name}”", table)
                continue
            source = "; ".join(_source(material, fresh[name]) for name in query.datasets) or "no dataset"
            table = await _compared(material, table)
            doubts = await _doubts(material, query, [fresh[name] for name in query.datasets])
            material.queried.append(Queried(query, table, source, doubts))
            cited = Cited(kind="answer", label=f"the query “{query.name}”")
            lines = material.ledger.marked(cited, "\n".join([printing.told(table).strip(), *doubts]))
            material.add(f"The rows of the query “{query.name}”: {' '.join(query.sql.split())}", lines)
            material.readings.got(
                query.name, source, *(_name(material, fresh[name]) for name in query.datasets)
            )


async def tried(
    service: Service, actor: str, query: TaskQuery, scope: list[Dataset], warnings: list[str]
) -> list[Dataset]:
    """The datasets of `scope` that it reads. Raises `Invalid` if it could never give what it is to post."""
    try:
        used = await _read_by(service, actor, query, scope)
        for dataset in used:
            await statements.refuse_integer_division(query.sql, dataset)
        async with asyncio.timeout(validation.TODAY_SECONDS):
            table = await _table(service, actor, query, used, TRIED_ROWS, None)
        if unknown := query.styles.keys() - {table.columns[at].casefold() for at in table.styles}:
            if table.rows:
                raise Invalid(f'It has a unit for "{min(unknown)}", and no column of numbers with that name.')
        elif query.show in ("line", "bar") and table.rows:
            plotting.plots(table, query.show)
        warnings += [UPLOADED.format(one.name) for one in used if not (one.live or one.origin)]
        if not table.rows:
            warnings.append(f"The query “{query.name}” gives no rows today.")
    except (Invalid, NotFound) as error:
        raise Invalid(f"The query “{query.name}” cannot be used. {error}") from None
    except (TimeoutError, Failure) as error:
        why = str(error) or f"It took over {counted(validation.TODAY_SECONDS, 'second')}."
        warnings.append(f"The query “{query.name}” could not be tried. {why}")
    return used


async def _read_by(service: Service, actor: str, query: TaskQuery, scope: list[Dataset]) -> list[Dataset]:
    """The datasets that the query reads. Those that it names may be left over from other SQL."""
    if not scope:
        raise BadQuery("There is no dataset. Add one in Home, under Data, or with `daybook dataset add`.")
    preferred = [named(scope, name) for name in query.datasets]
    statement = await statements.read(query.sql, preferred[0].engine) if preferred else None
    if statement and len(statements.tables_of(statement, preferred)) < len(statement.tables):
        preferred = []
    return await datasets.read_by(service, actor, query.sql, [one.name for one in preferred or scope])


async def _table(
    service: Service, actor: str, query: TaskQuery, used: list[Dataset], limit: int, zone: str | None
) -> Table:
    names = [one.name for one in used]
    result = await datasets.query(service, actor, query.sql, datasets=names, limit=limit, timezone=zone)
    styles = query.styles
    statement = await statements.read(query.sql, used[0].engine if used else "duckdb")
    if statement and statement.share:
        rate = Style(format="percent") if statement.share == "fraction" else Style(unit="%")
        styles.setdefault(result.columns[-1].casefold(), rate)
    return table_of(query.name, query.sql, result, styles)


async def _compared(material: Material, table: Table) -> Table:
    run = material.run
    if len(table.periods) > 1:
        return against_periods(table, run.due.astimezone(run.zone).date())
    for other in reversed(await earlier.runs_before(material.service, run, RUNS_SEARCHED)):
        kept = [one for result in other.results for one in result.numbers]
        if (compared := against_run(table, kept, moment(other.due, run.zone))).against:
            return compared
    return table


async def _doubts(material: Material, query: TaskQuery, used: list[Dataset]) -> list[str]:
    """A feed that has stopped would otherwise be reported as a week without orders."""
    run = material.run
    now = material.service.clock().astimezone(run.zone)
    reader = probing.Reader(material.service, run.keeper, Check(goal=query.name), used, now)
    try:
        return [
            f"{one.title}: {one.age}."
            for one in await probing.data_behind(reader, query.sql, used)
            if one.problem
        ]
    except (Invalid, NotFound, Failure) as error:
        return [f"How recent the data of “{query.name}” is could not be told. {error}"]


def _source(material: Material, dataset: Dataset) -> str:
    if dataset.live:
        return f"{dataset.name}, live"
    since = moment(dataset.changed_at or dataset.added_at, material.run.zone)
    return f"{dataset.name}, {'up to date and last changed' if dataset.origin else 'as added'} on {since}"


def _name(material: Material, dataset: Dataset) -> str:
    """An uploaded file's age matters enough for a short footer."""
    at = (dataset.changed_at or dataset.added_at).astimezone(material.run.zone)
    return dataset.name if dataset.live or dataset.origin else f"{dataset.name} as of {at.day} {at:%b %Y}"


def _datasets(task: Task) -> list[str]:
    return list(dict.fromkeys(name for query in task.queries for name in query.datasets))
