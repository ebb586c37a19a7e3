"""The approval card. It shows everything that is being approved, in full."""

from datetime import datetime, timedelta

from automations import schedule as schedules
from automations.drafts.spec_rows import compared, spec_rows
from automations.model.definition.drafts import Draft
from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.words import LOCAL_MODEL, counted, moment
from automations.runs.cards.checks import NO_RULE, today_rows
from automations.runs.cards.triggers import secret_buttons
from automations.schedule import Schedule

FIRINGS_SHOWN = 3
MONTH = timedelta(days=30)
MAX_FIRINGS_COUNTED = 200  # a busier schedule's month is estimated from these, to keep the card quick


def draft_card(draft: Draft, now: datetime) -> Card:
    rows = compared(draft.target.spec, draft.spec) if draft.target else spec_rows(draft.spec)
    if draft.status in ("open", "approved"):
        rows += _outlook(draft, now)
        rows += [Row(label="Replay", text=draft.replay)] if draft.replay else []
        rows += [Row(label="Wider audience", text=w.words, warning=True) for w in draft.reach.widenings]
        rows += [Row(label="Note", text="\n".join(draft.warnings), warning=True)] if draft.warnings else []
    if draft.status == "open":
        rows += today_rows(draft.today)
        rows += draft.seen
        if draft.spec.check and not draft.spec.check.rules:
            rows.append(Row(label="No threshold", text=NO_RULE, warning=True))
        if draft.assumed:
            rows.append(Row(label="Assumed", text="\n".join(draft.assumed), warning=True))
        rows += [
            Row(label="Fix this first", text=problem.message, warning=True) for problem in draft.problems
        ]
    footer = [f"Asked by @{draft.requester.label}"]
    if draft.edited_by:
        footer.append(f"Edited by @{draft.edited_by.label}")
    if draft.local_model:
        footer.append(LOCAL_MODEL)
    return Card(
        title=draft.spec.name,
        status=_status(draft),
        rows=tuple(rows),
        footer=tuple(footer),
        buttons=_buttons(draft),
    )


def replaced_card(draft: Draft, by: str) -> Card:
    return Card(
        title=draft.spec.name, status=f"Out of date: @{by} asked for a change. The new card is below."
    )


def _outlook(draft: Draft, now: datetime) -> list[Row]:
    spec = draft.spec
    if spec.lane == "device":  # it costs nothing, and first fires only after someone switches it on
        return []
    per_run = draft.price * (1 if spec.check else sum(not task.reminder for task in spec.tasks))
    periodic = any(
        (task.channels or task.only_new) and not (task.look_back_hours or task.thread) for task in spec.tasks
    )
    pinned = bool(spec.check and spec.check.rules)
    cost = f"{counted(per_run, 'credit')} a run"
    if pinned:
        cost = f"Nothing while it is healthy, and {cost} when it has to investigate"
    rows, first = [], "The last 24 hours"
    if spec.schedule:
        schedule = schedules.anchored(
            spec.schedule, now, draft.target.spec.schedule if draft.target else None
        )
        firings = schedules.upcoming(schedule, now, FIRINGS_SHOWN)
        if firings:
            rows.append(Row(label="Next runs", text="\n".join(moment(at, schedule.tzinfo) for at in firings)))
            first = f"From {moment(schedules.one_cadence_back(schedule, firings[0]), schedule.tzinfo)}"
        if not (schedule.one_off or pinned):
            cost += f", about {firings_a_month(schedule, now) * per_run:,} in the next 30 days"
    if spec.trigger:
        cost += f"; its trigger can spend at most {spec.trigger.max_runs_per_hour * per_run:,} an hour"
    if periodic and not draft.target:
        rows.append(Row(label="First run covers", text=first))
    if not draft.target and any(task.watch and not task.condition for task in spec.tasks):
        rows.append(Row(label="First run", text="Only keeps a copy of each page, to compare with next time"))
    return [*rows, Row(label="Cost", text=cost)] if per_run else rows


def firings_a_month(schedule: Schedule, now: datetime) -> int:
    at = now
    for count in range(MAX_FIRINGS_COUNTED):
        following = schedules.next_after(schedule, at)
        if following is None or following > now + MONTH:
            return count
        at = following
    return round(MAX_FIRINGS_COUNTED * (MONTH / (at - now)))


def _status(draft: Draft) -> str:
    if draft.decided_by:
        return f"{draft.status.title()} by @{draft.decided_by.label}"
    if draft.status == "expired":
        return "Expired without a decision"
    what = "A change" if draft.target else "A new automation"
    who = f"an Editor other than @{draft.author.label} to approve it" if draft.needs_another else "approval"
    return f"{what}, waiting for {who}"


def _buttons(draft: Draft) -> tuple[Button, ...]:
    if draft.automation and draft.spec.lane == "cloud":
        return (
            Button(action="run", label="Run now", value=draft.automation),
            *secret_buttons(draft.spec, draft.automation),
        )
    if draft.status != "open":
        return ()
    value = f"{draft.id}:{draft.revision}"
    return (
        Button(action="approve", label="Approve", value=value, style="primary"),
        Button(action="reject", label="Reject", value=value, style="danger"),
        Button(action="edit", label="Edit", value=value),
        *([Button(action="test", label="Test", value=value)] if draft.spec.check else []),
        *([Button(action="preview", label="Preview", value=value)] if draft.previewable else []),
    )
