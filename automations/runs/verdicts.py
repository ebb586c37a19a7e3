"""What a data check's verdict leaves for its next run: the state of its findings, and its trend."""

from automations.model.checks import state, wording
from automations.model.execution.results import Result
from automations.model.execution.runs import Run
from automations.model.items.carrying import list_for
from automations.model.items.item import ItemList
from automations.runs.cards.checks import not_running_card
from automations.store import layout, outbox
from automations.store.transaction import Transaction

POINTS_KEPT = 1_000  # a full chart for the oldest run in Redis; each report also keeps its own values


async def concluded(tx: Transaction, run: Run, result: Result) -> Result:
    """Carry the findings over, in the run's last commit, so that a button pressed meanwhile is neither lost
    nor ignored.
    """
    assert result.report
    before = state_for(await tx.get(ItemList, run.automation), run)
    after, report = state.reconciled(before, result.report, tx.now)
    tx.put(after)
    if points := result.report.points:
        layout.trend(run.automation).prepend(tx, *reversed(points), keep=POINTS_KEPT)
    return result.but(report=report, text=wording.text_of(report, run.zone))


async def lapsed(tx: Transaction, run: Run) -> None:
    """Silence means Healthy, so a check's readers hear, once, that it has ended without a verdict."""
    if not run.spec.check or run.report or run.status not in ("failed", "timed_out"):
        return
    known = await tx.get(ItemList, run.automation) or state_for(None, run)
    if known.told != "not_running":
        tx.put(known.but(told="not_running"))
        for place in run.spec.destinations:
            outbox.post(tx, place, not_running_card(run), run=run.id)


def forget(tx: Transaction, automation: str) -> None:
    tx.remove(ItemList, automation)
    layout.trend(automation).delete(tx)


def state_for(stored: ItemList | None, run: Run) -> ItemList:
    return list_for(stored, run.automation, run.reach, run.keeper)


def datasets_of(run: Run) -> tuple[str, ...]:
    return run.spec.check.datasets if run.spec.check else ()
