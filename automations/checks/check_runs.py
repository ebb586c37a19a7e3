"""What a run of a data check reads and leaves behind: its findings, its trend and its evidence."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import dropwhile

from automations.checks.reports import printing, rendering
from automations.checks.reports.charts import MAX_POINTS
from automations.model.checks import state
from automations.model.checks.report import EVIDENCE_KEPT, Evidence, Measurement
from automations.model.definition.automation import Automation
from automations.model.execution import runs
from automations.model.execution.results import File, Result
from automations.model.execution.runs import Run
from automations.model.items.item import ItemList
from automations.runs.verdicts import POINTS_KEPT, datasets_of, state_for
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure
from automations.support.values import new_id

SPARK_POINTS = 14
CHARTS_POSTED = 3
RUNS_SEARCHED = 20  # for previous runs that have a verdict


async def state_of(service: Service, run: Run) -> ItemList:
    return state_for(await service.store.get(ItemList, run.automation), run)


async def previous(service: Service, run: Run, limit: int) -> list[Run]:
    """Earlier runs, newest first, and only those whose data this run's audience may see as well."""
    automation = await service.store.get(Automation, run.automation)
    numbers = range(automation.last_run, 0, -1)[:RUNS_SEARCHED] if automation else ()
    every = await service.store.get_many(Run, [runs.run_id(run.automation, number) for number in numbers])
    return [
        one
        for one in every
        if one.report
        and set(datasets_of(one)) <= set(datasets_of(run))
        and set(one.reach.private_to) <= set(run.reach.private_to)
    ][:limit]


async def measurements(service: Service, run: Run, most: int = POINTS_KEPT) -> list[Measurement]:
    """The pinned rules' values in each run up to and including this one, oldest first."""
    newest = await layout.trend(run.automation).between(service.store, 0, most - 1)
    # Days that a rule was run for afterwards were added later than runs that followed them.
    return sorted((one for one in reversed(newest) if one.at <= run.due), key=lambda one: one.at)


async def keep_evidence(service: Service, evidence: Iterable[Evidence]) -> None:
    async def work(tx: Transaction) -> None:
        for one in evidence:
            tx.put(one, kept=EVIDENCE_KEPT)

    await service.transact(work)


async def with_trends(service: Service, run: Run, result: Result, now: datetime) -> Result:
    """The result with each rule's latest values and, if it will be posted, their charts.

    A chart that fails is left out.
    """
    assert result.report
    _, report = state.reconciled(await state_of(service, run), result.report, now)
    if not (report.values and (report.news or run.spec.say_nothing_new or run.started_by)):
        return result
    history = sorted(
        [*await measurements(service, run, MAX_POINTS), *result.report.points], key=lambda one: one.at
    )
    latest, files = {}, list[File]()
    for value in report.values:
        numbers = [one.values.get(value.series) for one in history if value.key in one.values]
        latest[value.series] = tuple(dropwhile(lambda number: number is None, numbers[-SPARK_POINTS:]))
    for trend in (
        printing.trends(run, report, history, CHARTS_POSTED)
        if report.news or run.spec.say_nothing_new
        else ()
    ):
        if len(trend.points) > 1:
            with suppress(Failure):
                picture = await rendering.chart(trend)
                files.append(await keep_file(service, run, f"trend-{len(files) + 1}.png", picture))
    return result.but(report=result.report.but(trends=latest), files=tuple(files))


async def keep_file(service: Service, run: Run, name: str, data: bytes) -> File:
    kind = {"png": "image/png", "pdf": "application/pdf", "csv": "text/csv"}[name.rpartition(".")[2]]
    file = File(name=name, key=f"runs/{run.id}/{new_id()}", media_type=kind, size=len(data))
    await service.files.put(file.key, data)
    return file
