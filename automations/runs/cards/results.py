"""What a run has to say: its result, and the notices about it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from automations.model.definition.automation import Automation
from automations.model.execution.runs import Run, status_words
from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.places import Place
from automations.model.messaging.words import LOCAL_MODEL, moment
from automations.model.workspace.connectors import Change, tool_words
from automations.runs.cards import readings
from automations.runs.cards.checks import report_card
from automations.runs.cards.items import post_buttons, standing


def dated_title(run: Run) -> str:
    return f"{run.spec.name} — {run.due.astimezone(run.zone).date().isoformat()}"


def result_card(run: Run) -> Card:
    results = run.results
    if run.report:
        return report_card(run, results[0], run.report, dated_title(run))
    items = () if run.quiet else run.as_published().items
    pings = (person for result in results for person in result.pings if items)
    return Card(
        title=dated_title(run),
        status=f"Needs attention: {run.reason}"
        if run.status == "needs_attention"
        else standing(items, run.due),
        mentions=()
        if run.quiet
        else tuple(dict.fromkeys([*run.spec.mentions, *pings, *filter(None, [run.turn])])),
        markdown=run.output or "Nothing new.",
        files=tuple(run.files),
        footer=tuple(remarks(run)),
        brief="" if run.is_trial else readings.brief(run),
        buttons=(*post_buttons(run.id, items), *allow_buttons(run), *_turn_buttons(run)),
        about=run.id,
    )


def remarks(run: Run) -> list[str]:
    """What it read, and then whatever else a reader of its result has to know."""
    results, read = run.results, readings.lines(run)
    lines = [*read, *(change.words for change in run.changes)]
    lines += [f"Not read: {gap}" for result in results for gap in result.gaps]
    lines += [remark for result in results for remark in result.remarks]
    if run.set_off_by and not read:  # a reminder reads nothing
        lines.append(f"Set off by {run.set_off_by}")
    if run.fulfilled:
        lines.append(f"Its end condition is met: {run.fulfilled}")
    if run.review and run.review.text and run.review.by:
        lines.append(f"Edited by @{run.review.by.label}")
    if any(result.local_model for result in results):
        lines.append(LOCAL_MODEL)
    return lines


def details_card(run: Run) -> Card:
    return Card(
        title=dated_title(run), rows=(Row(label="Read", text="\n".join(readings.phrases(run)) or "Nothing"),)
    )


def with_way_out(card: Card, run: Run, action: Literal["opt_out", "unsubscribe"]) -> Card:
    """For someone who gets a result as a direct message, and does not own its automation."""
    label = "Unsubscribe" if action == "unsubscribe" else "Stop sending me this"
    return card.but(buttons=(*card.buttons, Button(action=action, label=label, value=run.automation)))


def _turn_buttons(run: Run) -> tuple[Button, ...]:
    if not (run.turn and run.spec.rotation[1:]):
        return ()
    return (
        Button(action="hand_over", label="Hand over to the next", value=f"{run.automation} {run.turn.id}"),
        Button(action="swap", label="Swap turns", value=run.automation),
    )


def allow_buttons(run: Run) -> tuple[Button, ...]:
    if not run.wanted or run.is_trial:
        return ()
    question = (
        f"Later runs may use {tool_words(run.wanted)} without asking, with your rights. If the task's "
        "instruction does not call for that, something that it read did: leave it refused."
    )
    label = "Allow this tool" if len(run.wanted) == 1 else "Allow these tools"
    return (Button(action="allow", label=label, value=run.id, confirm=question),)


def ending_card(run: Run) -> Card:
    """How a run ended and why, without its result."""
    return Card(
        title=run.spec.name,
        status=f"{status_words(run.status)}: the run due {moment(run.due, run.zone)}",
        rows=(Row(label="Why", text=run.reason or "", warning=True), *change_rows(run.changes)),
    )


def unposted_card(run: Run) -> Card:
    """For whoever started a run by hand, when no post will tell them how it went. It quotes nothing."""
    if run.status not in ("succeeded", "needs_attention"):
        return ending_card(run)
    if not run.quiet:
        status = "Done. It has nowhere to post, so the result is in its history."
    elif any(result.met is False for result in run.results):
        status = "Done. Its condition was not met, so nothing was posted."
    else:
        status = "Done. There was nothing new, so nothing was posted."
    return Card(title=run.spec.name, status=status)


def change_rows(changes: Sequence[Change]) -> list[Row]:
    return [Row(label="Changes", text="\n".join(change.words for change in changes))] if changes else []


def failure_card(run: Run) -> Card:
    return ending_card(run).but(
        footer=("You will hear again when it recovers, not about each repeat.",), buttons=(_run_now(run),)
    )


def missed_card(run: Run) -> Card:
    recurs = run.spec.schedule and not run.spec.schedule.one_off
    return ending_card(run).but(
        status=f"Missed: the run due {moment(run.due, run.zone)}",
        footer=("The next run covers its period too.",) if recurs and run.reach.sources else (),
        buttons=(_run_now(run),),
    )


def waiting_card(run: Run, reason: str) -> Card:
    if run.answers_close:
        cancel = Button(action="cancel", label="Cancel this run", value=run.id)
        return Card(title=run.spec.name, status=f"Asking now. {reason}", buttons=(cancel,))
    return Card(
        title=run.spec.name,
        status="Waiting: the run that you started goes on as soon as it can",
        rows=(Row(label="Why", text=reason, warning=True),),
        buttons=(Button(action="cancel", label="Cancel this run", value=run.id),),
    )


def skipped_card(automation: Automation, due: datetime) -> Card:
    assert automation.spec.schedule
    return Card(
        title=automation.name,
        status=f"Skipped: the run due {moment(due, automation.spec.schedule.tzinfo)}",
        rows=(Row(label="Why", text="An earlier run had not finished.", warning=True),),
        buttons=(Button(action="run", label="Run now", value=automation.id),),
    )


def recovery_card(run: Run) -> Card:
    return Card(
        title=run.spec.name, status=f"Working again: the run due {moment(run.due, run.zone)} succeeded"
    )


def paused_card(automation: Automation, *, keeper_gone: bool) -> Card:
    action, label = (
        ("take_over", "Take over") if keeper_gone and not automation.builtin else ("resume", "Resume")
    )
    return Card(
        title=automation.name,
        status="Paused: it cannot work as it is",
        rows=(Row(label="Why", text=automation.status_reason or "", warning=True),),
        buttons=(Button(action=action, label=label, value=automation.id, style="primary"),),
    )


def undelivered_card(run: Run, place: Place, reason: str) -> Card:
    return Card(
        title=dated_title(run),
        status=f"Not delivered to {place.words}",
        rows=(Row(label="Why", text=reason, warning=True),),
        footer=("The result is kept. Resend posts it without running anything again.",),
        buttons=(Button(action="resend", label="Resend", value=run.id, style="primary"),),
    )


def incident_card(reason: str) -> Card:
    return Card(
        title="Runs are failing",
        rows=(Row(label="Why", text=reason, warning=True),),
        footer=("Nothing has been paused: automations will work again as soon as this is fixed.",),
    )


def _run_now(run: Run) -> Button:
    return Button(action="run", label="Run now", value=run.automation)
