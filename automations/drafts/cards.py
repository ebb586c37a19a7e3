"""The approval card. It shows everything that is being approved, in full."""

from datetime import UTC, datetime, timedelta

from automations import schedule as schedules
from automations.model.definition import device_lane
from automations.model.definition.drafts import Draft
from automations.model.definition.spec import Reference, Spec, Task
from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.words import LOCAL_MODEL, counted, moment, schedule_words, span
from automations.runs.cards.checks import NO_RULE, check_rows, today_rows
from automations.runs.cards.triggers import secret_buttons, trigger_rows
from automations.schedule import Schedule

FIRINGS_SHOWN = 3
MONTH = timedelta(days=30)
MAX_FIRINGS_COUNTED = 200  # a busier schedule's month is estimated from these, to keep the card quick

_OPTIONS = {
    "model": "Model",
    "image_model": "Image model",
    "vision_model": "Vision model",
    "reasoning_effort": "Reasoning effort",
    "timeout_seconds": "Timeout (seconds)",
    "max_retries": "Retries",
    "retry_backoff": "Backoff",
    "if_running": "If already running",
    "run_without_approvals": "Run without asking for approvals",
    "email_result": "Email the result",
    "say_nothing_new": "Post when there is nothing new",
}
CAN_USE = {
    "documents": "Documents only",
    "documents_and_web": "Documents and the web",
    "web": "The web only",
}


def draft_card(draft: Draft, now: datetime) -> Card:
    rows = compared(draft.target.spec, draft.spec) if draft.target else spec_rows(draft.spec)
    if draft.status in ("open", "approved"):
        rows += _outlook(draft, now)
        rows += [Row(label="Replay", text=draft.replay)] if draft.replay else []
        rows += [Row(label="Wider audience", text=w.words, warning=True) for w in draft.reach.widenings]
        rows += [Row(label="Note", text="\n".join(draft.warnings), warning=True)] if draft.warnings else []
    if draft.status == "open":
        rows += today_rows(draft.today)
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


def spec_rows(spec: Spec) -> list[Row]:
    """Every part of a spec that is not at its default."""
    if spec.lane == "device":
        return _device_rows(spec)
    rows = []
    if spec.description:
        rows.append(Row(label="Description", text=spec.description))
    rows += check_rows(spec.check) if spec.check else []
    for number, task in enumerate(spec.tasks, 1):
        rows += _task_rows(spec, task, number if len(spec.tasks) > 1 else None)
    places = "; ".join(_destination(spec, index) for index in range(len(spec.destinations)))
    label = "Posts to" if len(spec.tasks) <= 1 else "Posts the last result to"
    if spec.check and places and not spec.say_nothing_new:
        places += ", only when the verdict changes or a finding is new"
    rows.append(Row(label=label, text=places or "Nowhere: the result stays in its history"))
    if spec.review_before_posting:
        who = "Whoever asked for it and whoever approved it"
        rows.append(Row(label="Review", text=f"{who} see each result first, to post, edit or discard it"))
    if spec.mentions:
        rows.append(Row(label="Mentions", text=", ".join(f"@{person.label}" for person in spec.mentions)))
    return rows + _envelope_rows(spec)


def _device_rows(spec: Spec) -> list[Row]:
    rows = [Row(label="Where it runs", text=device_lane.SHARED)]
    rows += [Row(label="Description", text=spec.description)] if spec.description else []
    rows += [Row(label="Task", text=task.instruction) for task in spec.tasks[:1]]
    rows.append(Row(label="Coding agent", text=device_lane.agent_words(spec)))
    return rows + _envelope_rows(spec.but(model=None))


def _envelope_rows(spec: Spec) -> list[Row]:
    rows = trigger_rows(spec.trigger) if spec.trigger else []
    if spec.schedule or not spec.trigger:
        rows.append(Row(label="Schedule", text=schedule_words(spec.schedule)))
    if spec.tags:
        rows.append(Row(label="Tags", text=", ".join(spec.tags)))
    for field, label in _OPTIONS.items():
        value = getattr(spec, field)
        if value != Spec.model_fields[field].default:
            rows.append(Row(label=label, text={"True": "Yes", "False": "No"}.get(str(value), str(value))))
    return rows


def compared(before: Spec, after: Spec) -> list[Row]:
    """All of `after`, with what each changed row replaces."""
    old = {row.label: row.text for row in spec_rows(before)}
    rows = [Row(label="Name", text=after.name, before=before.name)] if before.name != after.name else []
    for row in spec_rows(after):
        was = old.pop(row.label, "Not set")
        rows.append(row if was == row.text else row.but(before=was))
    return rows + [Row(label=label, text="Not set", before=text) for label, text in old.items()]


def _task_rows(spec: Spec, task: Task, number: int | None) -> list[Row]:
    def label(part: str) -> str:
        return f"Task {number} {part}".strip() if number else part.capitalize() or "Task"

    rows = [Row(label=label(""), text=task.instruction)]
    if task.reminder:
        rows.append(
            Row(label=label("reminder"), text="Posted as it is written, with no model and no credits")
        )
    else:
        rows.append(Row(label=label("reads"), text=_reads(task, triggered=bool(spec.trigger))))
    if task.only_if:
        rows.append(Row(label=label("posts only if"), text=task.only_if))
    if task.until:
        rows.append(Row(label=label("ends itself when"), text=task.until))
    if task.uses_web:
        rows.append(Row(label=label("can use"), text=CAN_USE[task.can_use]))
    if task.connectors:
        gated = (
            "It may change things there without asking."
            if spec.run_without_approvals
            else "It may only read: tools that change things are refused."
        )
        rows.append(
            Row(
                label=label("connectors"),
                text=f"{', '.join(task.connectors)}. {gated}",
                warning=spec.run_without_approvals,
            )
        )
    if task.save_to:
        rows.append(Row(label=label("saves to"), text=f"The {task.save_to} notebook, as a dated note"))
    if task.timeout_seconds is not None:
        rows.append(Row(label=label("time limit"), text=counted(task.timeout_seconds, "second")))
    if task.max_retries is not None:
        rows.append(Row(label=label("retry limit"), text=str(task.max_retries)))
    return rows


def _reads(task: Task, *, triggered: bool) -> str:
    hours = task.look_back_hours
    period = f"over the last {span(hours)}" if hours else "since the last successful run"
    parts = ["What set it off"] if triggered else []
    if task.thread:
        begun = moment(datetime.fromtimestamp(float(task.thread), UTC), UTC)
        parts.append(
            f"The thread in #{task.channels[0].label} begun {begun} UTC: all of it, when it has news"
        )
    elif task.channels:
        parts.append(f"{', '.join(f'#{c.label}' for c in task.channels)}: messages and replies {period}")
    which = f"documents added or changed {period}" if task.only_new else "all its documents"
    if task.notebook:
        parts.append(f"The {task.notebook} notebook: {which}, with other automations' notes")
    parts += [f"The folder {_located(folder)}: {which}" for folder in task.folders]
    changed = f", if changed {period}" if task.only_new else ""
    parts += [f"The file {_located(file)}{changed}" for file in task.files]
    parts += [f"The page {url}: what changed since the last successful run" for url in task.watch]
    if task.any_notebook:
        which = which if task.only_new else "passages that bear on the task, if there are any"
        parts.append(f"Any notebook that its audience may see: {which}")
    if task.earlier_runs:
        parts.append(f"Its own last {counted(task.earlier_runs, 'result')}")
    return "\n".join(parts) or "No channel or notebook"


def _located(reference: Reference) -> str:
    return f"{reference.name} ({reference.notebook})" if reference.notebook else reference.name


def _destination(spec: Spec, index: int) -> str:
    place = spec.destinations[index]
    return f"{place.words}, as a new post" if place.kind == "channel" and not place.thread else place.words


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
