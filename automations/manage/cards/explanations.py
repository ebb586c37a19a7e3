"""Whether an automation posted, why not, and the button that puts it right. All of it is read from the record."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from automations.manage.cards.automations import receipt_line, run_standing
from automations.manage.cards.breaks import skipped_runs
from automations.manage.cards.controls import standing
from automations.manage.remedies import REMEDIES
from automations.model.definition.automation import Automation
from automations.model.execution.runs import Run
from automations.model.execution.slots import Slot
from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.words import moment

SHOWN = 8  # so that a question about any day of the last week is answered
OVERDUE = timedelta(minutes=1)  # a live scheduler is seconds late at most


@dataclass(frozen=True)
class _Cause:
    words: str
    fixes: tuple[Button, ...] = ()


def history_card(
    automation: Automation, runs: Sequence[Run], slots: Sequence[Slot], *, halted: bool, now: datetime
) -> Card:
    """`halted` is whether an Owner has paused everything."""
    events: list[Run | Slot] = [*runs, *(slot for slot in slots if slot.run is None)]
    events = sorted(events, key=lambda event: event.due, reverse=True)[:SHOWN]
    causes = [_cause(automation, event) for event in events]
    obstacles = _obstacles(automation, runs, halted=halted, now=now)
    last = events[0] if events else None
    rows, links = [], []
    if causes and causes[0]:
        rows.append(Row(label="Why it did not post", text=causes[0].words, warning=True))
    elif isinstance(last, Run) and last.reason:
        rows.append(Row(label="Why", text=last.reason, warning=True))
    skips = [
        f"@{one.by.label} skipped {which}."
        for one in automation.skips
        if (which := skipped_runs(automation, one))
    ]
    if skips:
        rows.append(Row(label="Skipped", text="\n".join(skips)))
    if obstacles:
        rows.append(Row(label="As it stands", text="\n".join(one.words for one in obstacles), warning=True))
    if isinstance(last, Run) and any(receipt.status == "sent" for receipt in last.deliveries):
        rows.append(Row(label="Deliveries", text="\n".join(map(receipt_line, last.deliveries))))
        links = [f"[See the post]({receipt.link})" for receipt in last.deliveries if receipt.link]
    earlier = [
        f"{moment(event.due, automation.zone)}: {cause.words if cause else 'Posted.'}"
        for event, cause in zip(events[1:], causes[1:], strict=True)
    ]
    if earlier:
        rows.append(Row(label="Before that", text="\n".join(earlier)))
    fixes = [fix for cause in (*obstacles, *causes[:1]) if cause for fix in cause.fixes]
    fixes += _still_to_send(events[1:], causes[1:])
    return Card(
        title=automation.name,
        status=_headline(automation, last),
        rows=tuple(rows),
        markdown="\n\n".join(links),
        footer=(standing(automation),) if last else (),
        buttons=tuple(dict.fromkeys(fix for fix in fixes if not (halted and fix.action == "run"))),
    )


def _headline(automation: Automation, last: Run | Slot | None) -> str:
    if last is None:
        return f"It has not run yet. {standing(automation)}"
    if isinstance(last, Slot):
        return f"It came due {moment(last.through or last.due, automation.zone)}, and did not run"
    began = "started" if last.started_at else "was due"
    return f"Its last run {began} {moment(last.started_at or last.due, last.zone)}: {run_standing(last)}"


def _obstacles(automation: Automation, runs: Sequence[Run], *, halted: bool, now: datetime) -> list[_Cause]:
    """What keeps it from firing from here on."""

    def button(action: str, label: str) -> Button:
        return Button(action=action, label=label, value=automation.id, style="primary")

    found = []
    if automation.spec.lane == "device":
        return [_Cause("It runs on people's own devices, where its results stay.")]
    if halted:
        question = "Every active automation in the workspace will run again."
        resume = button("resume_everything", "Resume everything").but(confirm=question)
        found.append(_Cause("An Owner has paused everything.", (resume,)))
    if automation.status == "archived":
        found.append(_Cause("It is archived, so it does not run.", (button("resume", "Restore"),)))
    elif automation.status == "paused":
        why = automation.status_reason
        keeper_gone = why and runs and runs[0].cause == "access" and not automation.builtin
        fixes = (*([button("take_over", "Take over")] if keeper_gone else []), button("resume", "Resume"))
        found.append(
            _Cause(f"It paused itself. {why}" if why else "It is paused, so it does not run.", fixes)
        )
    if automation.spec.schedule and not automation.schedule_on:
        found.append(_Cause("Its schedule is switched off.", (button("schedule_on", "Switch on"),)))
    elif automation.next_run and now - automation.next_run > OVERDUE:
        due = moment(automation.next_run, automation.zone)
        words = f"It was due {due}, and nothing has started it. Check that `daybook serve` is running."
        found.append(_Cause(words, (_run_now(automation),)))
    elif not (runs or found):
        found.append(_Cause("Nothing has set it off yet.", (_run_now(automation),)))
    return found


def _cause(automation: Automation, event: Run | Slot) -> _Cause | None:
    """Why the run was not posted, or None if it was. A remedy is offered only if it has not been applied."""
    spec, again = automation.spec, (_run_now(automation),)

    def remedy(name: str, *, needed: bool) -> tuple[Button, ...]:
        if not needed or automation.builtin or spec.check:
            return ()
        question = f"{REMEDIES[name].effect} This saves a new version, which runs with your rights."
        value = f"{automation.id}:{automation.version}:{name}"
        return (Button(action="remedy", label=REMEDIES[name].label, value=value, confirm=question),)

    if isinstance(event, Slot):
        if event.outcome == "paused":
            return _Cause("An Owner had paused everything.", again)
        queue = remedy("queue", needed=spec.if_running == "skip")
        return _Cause("It was skipped, because an earlier run had not finished.", (*again, *queue))
    run = event
    if not run.finished:
        behind = (
            "It is waiting to start. If that lasts, check that `daybook serve` is running."
            if run.ready_at
            else "It is queued behind an earlier run."
        )
        cancel = Button(action="cancel", label="Cancel this run", value=run.id)
        if run.wait:
            return _Cause(f"It is waiting, and will go on by itself. {run.wait.reason}", (cancel,))
        return _Cause("It is still running." if run.status == "running" else behind, (cancel,))
    if run.status not in ("succeeded", "needs_attention"):
        short = run.status == "timed_out" and spec.timeout_seconds <= run.spec.timeout_seconds
        return _Cause(run.reason or "", (*again, *remedy("more_time", needed=short)))
    if run.review and run.review.status != "posted":
        review = Button(action="review", label="Review", value=run.id, style="primary")
        return _Cause(f"{run.review.words}.", (review,) if run.in_review else ())
    if unsent := [receipt for receipt in run.deliveries if receipt.status != "sent"]:
        resend = Button(action="resend", label="Resend", value=run.id, style="primary")
        refused = any(receipt.status == "not_delivered" for receipt in unsent)
        return _Cause(" ".join(map(receipt_line, unsent)), (resend,) if refused else ())
    if run.deliveries:
        return None
    if run.quiet:
        silent = bool(spec.destinations) and not spec.say_nothing_new
        return _Cause(_silence(run), remedy("always_post", needed=silent))
    notebooks = " and ".join(name for name in dict.fromkeys(run.spec.saves_to) if name)
    if run.spec.destinations:
        return _Cause("It found nothing that needs attention.")
    kept = f"a note in the {notebooks} notebook" if notebooks else "in its history"
    return _Cause(
        f"It has nowhere to post, so the result is {kept}.", remedy("to_me", needed=not spec.destinations)
    )


def _silence(run: Run) -> str:
    for task, result in zip(run.spec.tasks, run.results, strict=False):
        if result.met is False:
            return f"Its condition was not met: “{task.only_if}”."
    read = "; ".join(dict.fromkeys(phrase for result in run.results for phrase in result.read))
    return f"There was nothing to say. It read {read}." if read else "There was nothing to say."


def _still_to_send(events: Sequence[Run | Slot], causes: Sequence[_Cause | None]) -> list[Button]:
    """An earlier result that was refused, or waits for review, can still be sent."""
    return [
        fix.but(label=f"{fix.label} {moment(event.due, event.zone)}", style=None)
        for event, cause in zip(events, causes, strict=True)
        if cause and isinstance(event, Run)
        for fix in cause.fixes
        if fix.action in ("resend", "review")
    ]


def _run_now(automation: Automation) -> Button:
    return Button(action="run", label="Run now", value=automation.id)
