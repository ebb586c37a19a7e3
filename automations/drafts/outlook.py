"""The rows of an approval card that say what will come of it: when it runs, what it covers and what it costs."""

from datetime import datetime, timedelta

from automations import schedule as schedules
from automations.model.definition.automation import Skip, unskipped
from automations.model.definition.drafts import Draft
from automations.model.messaging.card import Row
from automations.model.messaging.words import counted, moment
from automations.schedule import Schedule

FIRINGS_SHOWN = 3
MONTH = timedelta(days=30)
COSTLY = 0.5  # of the month's credits: one automation that takes more leaves too little for the rest
CREDITS = "Credits count uses of a model, and the workspace has {:,} a month."


def outlook_rows(draft: Draft, now: datetime) -> list[Row]:
    spec, before = draft.spec, draft.target.spec if draft.target else None
    if spec.lane == "device":  # it costs nothing, and first fires only after someone switches it on
        return []
    rows, first = [], "The last 24 hours"
    schedule = spec.schedule and schedules.anchored(spec.schedule, now, before.schedule if before else None)
    if draft.target and draft.target.status in ("paused", "archived"):
        rows.append(Row(label="Next run", text=f"None while it is {draft.target.status}"))
    elif schedule and (firings := _firings(schedule, draft.target.skips if draft.target else (), now)):
        soonest, *later = (moment(at, schedule.tzinfo) for at in firings)
        unmoved = before is not None and before.schedule == spec.schedule
        rows.append(Row(label="Next run", text=soonest, detail=unmoved))
        rows += [Row(label="Later runs", text="\n".join(later), detail=True)] if later else []
        first = f"From {moment(schedules.one_cadence_back(schedule, firings[0]), schedule.tzinfo)}"
    periodic = any(
        (task.channels or task.only_new) and not (task.look_back_hours or task.thread) for task in spec.tasks
    )
    if periodic and not before:
        rows.append(Row(label="First run covers", text=first, detail=True))
    if not before and any(task.watch and not task.condition for task in spec.tasks):
        rows.append(Row(label="First run", text="Only keeps a copy of each page, to compare with next time"))
    return rows + _cost(draft, schedule, now)


def _firings(schedule: Schedule, skips: tuple[Skip, ...], now: datetime) -> list[datetime]:
    found = [now]
    while len(found) <= FIRINGS_SHOWN and (due := unskipped(schedule, skips, found[-1])):
        found.append(due)
    return found[1:]


def _cost(draft: Draft, schedule: Schedule | None, now: datetime) -> list[Row]:
    spec = draft.spec
    per_run = draft.price * (1 if spec.check else sum(task.needs_model for task in spec.tasks))
    if not per_run:
        return []
    words, monthly = f"{counted(per_run, 'credit')} a run", 0
    if spec.check and spec.check.rules:
        words = f"Nothing while it is healthy, and {words} when it has to investigate"
    elif schedule and not schedule.one_off:
        monthly = schedules.count_between(schedule, now, now + MONTH) * per_run
        words += f", up to {monthly:,} in the next 30 days"
    if spec.trigger:
        words += f"; its trigger can spend at most {spec.trigger.max_runs_per_hour * per_run:,} an hour"
    if draft.allowance is None:
        return [Row(label="Cost", text=words, detail=True)]
    words += f". {CREDITS.format(draft.allowance)}"
    costly = monthly > draft.allowance * COSTLY
    if costly:
        words += " When they run out, every automation stops."
    return [Row(label="Cost", text=words, warning=costly, detail=not costly)]
