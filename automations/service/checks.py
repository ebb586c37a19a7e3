"""What a run of a data check reads and leaves behind: its findings, its trend and its evidence."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from automations import runs
from automations.automation import Automation
from automations.checks import printing, watch, wording
from automations.checks.report import EVIDENCE_KEPT, Evidence, Measurement, Report
from automations.checks.watch import Watch
from automations.errors import Failure
from automations.reports import rendering
from automations.reports.charts import MAX_POINTS
from automations.runs import File, Result, Run
from automations.service.context import Service
from automations.store.transaction import Transaction
from automations.values import new_id

SPARK_POINTS = 14
RUNS_SEARCHED = 20  # for previous runs that have a verdict
POINTS_KEPT = 1_000  # a full chart for the oldest run in Redis; each report also keeps its own values


async def watch_of(service: Service, run: Run) -> Watch:
    return _carried(await service.store.get(Watch, run.automation), run)


async def previous(service: Service, run: Run, limit: int) -> list[Run]:
    """Newest first, and only those whose data this run's audience may see as well."""
    automation = await service.store.get(Automation, run.automation)
    numbers = range(automation.last_run, 0, -1)[:RUNS_SEARCHED] if automation else ()
    every = await service.store.get_many(Run, [runs.run_id(run.automation, number) for number in numbers])
    return [
        one
        for one in every
        if one.report
        and set(_datasets(one)) <= set(_datasets(run))
        and set(one.reach.private_to) <= set(run.reach.private_to)
    ][:limit]


async def measurements(service: Service, run: Run, most: int = POINTS_KEPT) -> list[Measurement]:
    """Up to and including this run's, oldest first."""
    raws = await service.store.call("LRANGE", _trend_key(run.automation), 0, most - 1)
    return [one for one in map(Measurement.model_validate_json, reversed(raws)) if one.at <= run.due]


async def keep_evidence(service: Service, evidence: Iterable[Evidence]) -> None:
    async def work(tx: Transaction) -> None:
        for one in evidence:
            tx.put(one, kept=EVIDENCE_KEPT)

    await service.transact(work)


async def with_trends(service: Service, run: Run, result: Result, now: datetime) -> Result:
    """With each rule's latest values and, if it will be posted, their charts. A chart that fails is left out."""
    assert result.report
    _, report = watch.reconciled(await watch_of(service, run), result.report, now)
    if not (report.values and (report.news or run.spec.say_nothing_new or run.started_by)):
        return result
    history = [*await measurements(service, run, MAX_POINTS), _measurement(run, report)]
    latest, files = {}, list[File]()
    for value, trend in zip(report.values, printing.trends(run, report, history), strict=True):
        latest[value.key] = tuple(point.value for point in trend.points[-SPARK_POINTS:])
        if len(trend.points) > 1 and (report.news or run.spec.say_nothing_new):
            with suppress(Failure):
                picture = await rendering.chart(trend)
                files.append(await keep_file(service, run, f"trend-{len(files) + 1}.png", picture))
    return result.but(report=result.report.but(trends=latest), files=tuple(files))


async def keep_file(service: Service, run: Run, name: str, data: bytes) -> File:
    kind = {"png": "image/png", "pdf": "application/pdf", "csv": "text/csv"}[name.rpartition(".")[2]]
    file = File(name=name, key=f"runs/{run.id}/{new_id()}", media_type=kind, size=len(data))
    await service.files.put(file.key, data)
    return file


async def concluded(tx: Transaction, run: Run, result: Result) -> Result:
    """Part of the run's last commit, so that a button pressed meanwhile is neither lost nor ignored."""
    assert result.report
    before = _carried(await tx.get(Watch, run.automation), run)
    after, report = watch.reconciled(before, result.report, tx.now)
    tx.put(after)
    if report.values:
        tx.do("LPUSH", _trend_key(run.automation), _measurement(run, report).model_dump_json())
        tx.do("LTRIM", _trend_key(run.automation), 0, POINTS_KEPT - 1)
    return result.but(report=report, text=wording.text_of(report, run.zone))


def forget(tx: Transaction, automation: str) -> None:
    tx.remove(Watch, automation)
    tx.do("DEL", _trend_key(automation))


def _carried(stored: Watch | None, run: Run) -> Watch:
    return watch.carried(stored, run.automation, _datasets(run), run.reach.private_to)


def _datasets(run: Run) -> tuple[str, ...]:
    return run.spec.check.datasets if run.spec.check else ()


def _measurement(run: Run, report: Report) -> Measurement:
    return Measurement(at=run.due, values={value.key: value.number for value in report.values})


def _trend_key(automation: str) -> str:
    return f"trend:{automation}"
