"""An automation, a run and a list of automations, each with only the buttons that its reader may press."""

from collections.abc import Sequence

from automations.drafts.spec_rows import spec_rows
from automations.manage.cards.controls import failure, standing
from automations.model.checks.report import VERDICTS
from automations.model.definition.automation import Automation
from automations.model.execution.runs import Receipt, Run, TaskRun, status_words
from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.words import LOCAL_MODEL, counted, moment
from automations.model.workspace.members import Member
from automations.runs.cards.checks import pdf_buttons
from automations.runs.cards.reviews import review_buttons
from automations.runs.cards.triggers import secret_buttons, when_words

DELETE_QUESTION = "Its runs and versions go for good; its notes stay. Archiving keeps everything."


def automation_card(automation: Automation, runs: Sequence[Run], member: Member) -> Card:
    """`runs` are its latest, newest first. Editing is the door's own business, so there is no button for it."""
    rows = spec_rows(automation.spec)
    if automation.status_reason:
        why = "Why it paused" if automation.status == "paused" else "Why it ended"
        rows.insert(0, Row(label=why, text=automation.status_reason, warning=True))
    if automation.verdict:
        rows.insert(0, Row(label="Last verdict", text=verdict_words(automation)))
    if runs:
        rows.append(Row(label="Latest runs", text="\n".join(map(run_line, runs))))
    footer = [keeping(automation)]
    if automation.requester.id != automation.keeper.id:
        footer.append(f"Asked by @{automation.requester.label}")
    return Card(
        title=automation.name,
        status=standing(automation),
        rows=tuple(rows),
        footer=(*footer, f"Version {automation.version}", f"Id {automation.id}"),
        buttons=automation_buttons(automation, member),
    )


def keeping(automation: Automation) -> str:
    who = f"@{automation.keeper.label}"
    return (
        f"Shared by {who}"
        if automation.spec.lane == "device"
        else f"Runs in the cloud with the rights of {who}"
    )


def automation_buttons(automation: Automation, member: Member) -> tuple[Button, ...]:
    def button(action: str, label: str) -> Button:
        return Button(action=action, label=label, value=automation.id)

    status, buttons = automation.status, []
    if member.may("run") and automation.spec.lane == "cloud":
        buttons.append(button("run", "Run now"))
    if automation.builtin:
        declaration, on = automation.builtin.declaration, status != "paused"
        switch = button("pause", "Switch off") if on else button("resume", "Switch on")
        may = declaration.switchable and member.may(declaration.switching)
        return (*(buttons if on else ()), *([switch] if may else ()))
    if member.may("pause"):
        if status == "active":
            buttons.append(button("pause", "Pause"))
        elif status == "paused" or (status == "completed" and automation.status_reason):
            buttons.append(button("resume", "Resume"))
        buttons.append(button("resume", "Restore") if status == "archived" else button("archive", "Archive"))
    if member.may("edit") and member.id != automation.keeper.id and automation.spec.lane == "cloud":
        question = f"It will run with your rights in place of those of @{automation.keeper.label}."
        buttons.append(button("take_over", "Take over").but(confirm=question))
    if member.may("administer") or (member.may("edit") and member.id == automation.keeper.id):
        buttons += secret_buttons(automation.spec, automation.id)
    if member.may("delete"):
        buttons.append(button("delete", "Delete").but(style="danger", confirm=DELETE_QUESTION))
    return tuple(buttons)


def verdict_words(automation: Automation) -> str:
    last = automation.verdict
    return f"{VERDICTS[last.verdict]}, on {moment(last.at, automation.zone)}" if last else ""


def run_line(run: Run) -> str:
    """When it was due, how it stands, and why."""
    line = f"{moment(run.due, run.zone)}: {run_standing(run)}"
    return f"{line}. {run.why}" if run.why else line


def run_standing(run: Run) -> str:
    words = "Missed" if run.cause == "late" else status_words(run.standing)
    words = VERDICTS[run.report.verdict] if run.report else words
    if any(receipt.status == "not_delivered" for receipt in run.deliveries):
        return f"{words}, not delivered"
    if run.review and run.review.status != "posted":
        return f"{words}, {'waiting for review' if run.in_review else 'discarded'}"
    return f"{words}, nothing new" if run.quiet else words


def run_card(run: Run, member: Member) -> Card:
    rows = [Row(label="Why", text=run.why, warning=True)] if run.why else []
    if run.set_off_by:
        rows.append(Row(label="Set off by", text=run.set_off_by))
    if run.started_at:
        rows.append(Row(label="Ran", text=_timing(run)))
    if run.pdf and run.pdf.error:
        rows.append(Row(label="The PDF could not be rendered", text=run.pdf.error, warning=True))
    if (
        run.since and not run.spec.check and not any(result.read for result in run.results)
    ):  # what was read names its own period
        period = f"{moment(run.since, run.zone)} to {moment(run.due, run.zone)}"
        rows.append(Row(label="Period", text=period))
    for number, task in enumerate(run.tasks, 1):
        rows += _task_rows(task, f"Task {number}" if len(run.spec.tasks) > 1 else "Outcome")
    if run.files:
        rows.append(Row(label="Files", text="\n".join(f"{f.name} ({f.size:,} bytes)" for f in run.files)))
    if run.review:
        rows.append(Row(label="Review", text=run.review.words))
    if run.deliveries:
        rows.append(Row(label="Deliveries", text="\n".join(map(receipt_line, run.deliveries))))
    rows.append(Row(label="Cost", text=cost_words(run)))
    buttons = list(pdf_buttons(run)) if member.may("run") else []
    if not run.finished and member.may("cancel"):
        buttons.append(Button(action="cancel", label="Cancel", value=run.id, style="danger"))
    if member.may("run") and any(receipt.status == "not_delivered" for receipt in run.deliveries):
        buttons.append(Button(action="resend", label="Resend", value=run.id, style="primary"))
    if member.may("approve"):
        buttons += review_buttons(run) if run.reviewed_by(member.id) else ()
    footer = [f"Run {run.id}", f"Version {run.version}"]
    if any(result.local_model for result in run.results):
        footer.append(LOCAL_MODEL)
    return Card(
        title=run.spec.name,
        status=f"{run_standing(run)}: the run {'started by hand on' if run.started_by else 'due'} "
        f"{moment(run.due, run.zone)}",
        rows=tuple(rows),
        markdown=run.output or "",
        footer=tuple(footer),
        buttons=tuple(buttons),
    )


def receipt_line(receipt: Receipt) -> str:
    verb = {"sent": "Sent", "pending": "On its way", "not_delivered": "Not delivered"}[receipt.status]
    line = f"{verb}: {receipt.place.words}"
    return f"{line}. {receipt.reason}" if receipt.reason else line


def cost_words(run: Run) -> str:
    usage = run.usage
    parts = [counted(run.credits, "credit"), counted(usage.model_calls, "model call")]
    if usage.tool_calls:
        parts.append(counted(usage.tool_calls, "tool call"))
    return ", ".join([*parts, counted(usage.tokens, "token")])


def list_card(automations: Sequence[Automation], *, filtered: bool = False) -> Card:
    if not automations:
        return Card(title="Automations", status="None fits that." if filtered else "There are none here yet.")
    rows = (Row(label=one.name, text=f"{when_words(one.spec)}\n{outlook(one)}") for one in automations)
    return Card(title="Automations", rows=tuple(rows))


def outlook(automation: Automation) -> str:
    """Its status, its next firing and how its last run went. A failure comes first."""
    words = standing(automation)
    if failing := failure(automation):
        return f"{failing}. {words}"
    return f"{words}. Last run: {status_words(automation.recent[-1])}" if automation.recent else words


def next_firing(automation: Automation) -> str | None:
    return moment(automation.next_run, automation.zone) if automation.next_run else None


def _timing(run: Run) -> str:
    assert run.started_at
    started = moment(run.started_at, run.zone)
    if run.ended_at is None:
        return f"Since {started}"
    return (
        f"{started}, for {counted(max(1, round((run.ended_at - run.started_at).total_seconds())), 'second')}"
    )


def _task_rows(task: TaskRun, label: str) -> list[Row]:
    lines = [status_words(task.status)]
    lines += [f"Try {n}: {one.error}" for n, one in enumerate(task.attempts, 1) if one.error]
    if task.result and task.result.read:
        lines.append(f"Read {'; '.join(task.result.read)}")
    lines += [change.words for change in task.changes]
    rows = [Row(label=label, text="\n".join(lines))]
    if task.result and task.result.gaps:
        label = "Note" if task.result.report else f"{label}: not read"
        rows.append(Row(label=label, text="\n".join(task.result.gaps), warning=True))
    return rows
