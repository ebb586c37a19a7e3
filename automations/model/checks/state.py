"""A check's findings from run to run, and whether a run has anything to tell."""

from datetime import datetime
from decimal import Decimal

from automations.model.checks import rules
from automations.model.checks.judging import MAX_OPEN
from automations.model.checks.report import MAX_FINDINGS, Report, Value
from automations.model.definition.check import MAX_RULES
from automations.model.items.carrying import carry
from automations.model.items.item import Item, ItemList, Settled
from automations.support.numbers import exact

MAX_CARRIED = 2 * MAX_RULES * MAX_OPEN + MAX_FINDINGS
MAX_SHOWN = 100  # in one run's report, which is kept for good; the list of open items has them all
# Much worse is twice or half the number that was last told. One that cannot double, as an uptime of 99%
# cannot, has to move by this share of itself and end this many times as far past its limit.
MOVED = Decimal("0.15")
TIMES_AS_FAR = 10


def reconciled(state: ItemList, report: Report, now: datetime) -> tuple[ItemList, Report]:
    """The report with each finding's state and whether it is news, and the items for the next run."""
    gone = {
        one.key: Settled(at=now)
        for one in state.open
        if one.key in report.cleared or (report.complete and not one.rule)
    }
    known = {one.key: one for one in state.items}
    values = {rules.finding_key(one): one for one in report.values}
    carried = carry(state.items, report.findings, gone, now, most=MAX_CARRIED)
    current = [_graded(one, known.get(one.key), values.get(one.key), now) for one in carried.open]

    # Whatever is snoozed, the channel's last word has to be true.
    news = report.verdict != state.told or bool(carried.woken) or any(is_news(one, now) for one in current)

    remembered = [one for one in carried.kept if not one.is_open and one.snoozed(now)]
    state = state.but(told=report.verdict, items=(*current, *remembered))
    current.sort(key=lambda one: not is_news(one, now))
    resolved = [one.but(detail="", worse=False) for one in carried.resolved]  # no longer true
    shown = [*current, *resolved][:MAX_SHOWN]
    keys = {one.key for one in shown}
    return state, report.but(
        findings=tuple(shown),
        more=max(len(current) - MAX_SHOWN, 0),
        values=tuple(one for one in report.values if not one.tripped or rules.finding_key(one) in keys),
        news=news,
        cleared=(),
        points=(),
    )


def is_news(finding: Item, now: datetime) -> bool:
    return finding.worse or (finding.state == "new" and not finding.snoozed(now))


def much_worse(value: Value | None, before: Item | None) -> bool:
    if not (value and value.tripped and before) or value.number is None or before.level is None:
        return False
    mark = value.usual.expected if value.usual else value.threshold.limit or 0
    told, number = exact(before.level), exact(value.number)
    was, now = told - exact(mark), number - exact(mark)
    if abs(now) <= abs(was):
        return False
    if abs(number) >= 2 * abs(told) or abs(number) <= abs(told) / 2 or told * number < 0:
        return True
    return abs(number - told) >= MOVED * abs(told) and abs(now) >= TIMES_AS_FAR * abs(was)


def _graded(finding: Item, before: Item | None, value: Value | None, now: datetime) -> Item:
    """Acknowledging or snoozing a finding is about the size that it had."""
    if much_worse(value, before) and before and (before.is_open or before.snoozed(now)):
        return finding.but(worse=True, acknowledged_by=None, snoozed_until=None)
    if before and before.level is not None and (before.is_open or before.snoozed(now)):
        return finding.but(worse=False, level=before.level)
    return finding.but(worse=False)
