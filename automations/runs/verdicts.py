"""What a data check's verdict leaves for its next run: the state of its findings, and its trend."""

from automations.model.checks import state, wording
from automations.model.checks.report import Measurement, Report
from automations.model.execution.runs import Result, Run
from automations.model.items.carrying import list_for
from automations.model.items.item import ItemList
from automations.store import layout
from automations.store.transaction import Transaction

POINTS_KEPT = 1_000  # a full chart for the oldest run in Redis; each report also keeps its own values


async def concluded(tx: Transaction, run: Run, result: Result) -> Result:
    """Part of the run's last commit, so that a button pressed meanwhile is neither lost nor ignored."""
    assert result.report
    before = state_for(await tx.get(ItemList, run.automation), run)
    after, report = state.reconciled(before, result.report, tx.now)
    tx.put(after)
    if report.values:
        layout.trend(run.automation).prepend(tx, measurement_of(run, report), keep=POINTS_KEPT)
    return result.but(report=report, text=wording.text_of(report, run.zone))


def forget(tx: Transaction, automation: str) -> None:
    tx.remove(ItemList, automation)
    layout.trend(automation).delete(tx)


def state_for(stored: ItemList | None, run: Run) -> ItemList:
    return list_for(stored, run.automation, run.reach, run.keeper)


def datasets_of(run: Run) -> tuple[str, ...]:
    return run.spec.check.datasets if run.spec.check else ()


def measurement_of(run: Run, report: Report) -> Measurement:
    return Measurement(at=run.due, values={value.key: value.number for value in report.values})
