"""Slots: the times at which an automation came due, and what became of each."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from automations import schedule as schedules
from automations.model.execution.runs import Run
from automations.schedule import Schedule
from automations.support.values import Frozen

Outcome = Literal[
    "ran", "skipped", "paused", "missed", "quiet", "out_of_credits", "not_delivered", "in_review", "discarded"
]

# After a long downtime, older slots share one record: a week of a one-minute schedule would
# otherwise push every real run out of the history.
MAX_MISSED_LISTED = 100


class Slot(Frozen):
    due: datetime
    outcome: Outcome
    run: str | None = None
    through: datetime | None = None  # it stands for every slot from `due` to this one


@dataclass(frozen=True)
class Arrears:
    """The slots that have come due. Only the latest may run."""

    latest: datetime
    missed: list[Slot]


def arrears(schedule: Schedule, first: datetime, now: datetime) -> Arrears:
    following = schedules.next_after(schedule, first)
    if following is None or following > now:
        return Arrears(first, [])
    dues: list[datetime] = []
    due = _latest(schedule, now, first)
    while due > first and len(dues) <= MAX_MISSED_LISTED:
        dues.append(due)
        due = _latest(schedule, due - timedelta(seconds=1), first)
    oldest = Slot(due=first, outcome="missed", through=due if due > first else None)
    return Arrears(dues[0], [oldest, *(Slot(due=due, outcome="missed") for due in reversed(dues[1:]))])


def outcome_of(run: Run) -> Outcome:
    """What became of a slot that was given a run."""
    if run.cause == "late":
        return "missed"
    if run.cause == "credits":
        return "out_of_credits"
    if any(receipt.status == "not_delivered" for receipt in run.deliveries):
        return "not_delivered"
    if run.review and run.review.status != "posted":
        return "in_review" if run.in_review else "discarded"
    return "quiet" if run.quiet else "ran"


def _latest(schedule: Schedule, at: datetime, floor: datetime) -> datetime:
    return max((schedules.latest(schedule, at) or floor).astimezone(UTC), floor)
