"""A check's findings from run to run, and whether a run has anything to tell."""

from datetime import datetime

from automations.model.checks.report import MAX_FINDINGS, Report
from automations.model.items.carrying import carry
from automations.model.items.item import ItemList, Settled


def reconciled(state: ItemList, report: Report, now: datetime) -> tuple[ItemList, Report]:
    """The report with each finding's state and whether it is news, and the items for the next run."""
    gone = {one.key: Settled(at=now) for one in state.open} if report.complete else {}
    carried = carry(state.items, report.findings, gone, now, most=MAX_FINDINGS)

    awake = [one for one in carried.open if not one.snoozed(now)]
    changed = report.verdict != state.told and (report.verdict == "healthy" or bool(awake))
    news = changed or bool(carried.woken) or any(one.state == "new" for one in awake)

    kept = tuple(one for one in carried.kept if one.is_open or one.snoozed(now))
    shown = tuple(one if one.is_open else one.but(detail="") for one in carried.shown)  # no longer true
    state = state.but(told=report.verdict if news else state.told, items=kept)
    return state, report.but(findings=shown, news=news)
