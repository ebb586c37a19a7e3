"""Confirmations. Each is built from what was stored, never from what a model said."""

from itertools import takewhile

from automations.model.definition import automation as rules
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft
from automations.model.execution.runs import Run
from automations.model.messaging.card import Button, Card
from automations.model.messaging.words import counted, moment, zoned_moment
from automations.runs.cards.triggers import trigger_words


def standing(automation: Automation) -> str:
    """Its status and what comes next."""
    if automation.waiting_for:
        return f"Waiting. {automation.waiting_for}"
    if automation.next_run:
        return f"Active. Next run: {zoned_moment(automation.next_run, automation.zone)}"
    if automation.wakes_at:
        due = rules.after_pause(automation).next_run
        then = f". Next run: {moment(due, automation.zone)}" if due else ""
        return f"Paused until {zoned_moment(automation.wakes_at, automation.zone)}{then}"
    if automation.builtin and automation.status == "paused":
        return "Switched off"
    if automation.status != "active":
        return automation.status.title()
    if automation.spec.lane == "device":
        return "Shared: each person switches it on with `daybook device on`"
    if automation.spec.trigger:
        return f"Active. It runs w{trigger_words(automation.spec.trigger)[1:]}"
    return "Active, with its schedule switched off" if not automation.schedule_on else "Active, on demand"


def failure(automation: Automation) -> str | None:
    """What a row of a list leads with, ahead of its status."""
    if not automation.failing:
        return None
    ended = [status for status in reversed(automation.recent) if status != "cancelled"]
    count = len(list(takewhile(lambda status: status in ("failed", "timed_out"), ended)))
    return f"Failing: {counted(count, 'run')} in a row" if count > 1 else "Failing"


def started_card(run: Run, automation: Automation) -> Card:
    status = "Running now." if run.ready_at else "Queued behind the run in progress."
    buttons = [Button(action="cancel", label="Cancel this run", value=run.id)]
    if automation.next_run and run.spec.schedule and run.spec.schedule.one_off:
        status += f" It will still run at {zoned_moment(automation.next_run, run.zone)}."
        buttons.append(Button(action="schedule_off", label="Cancel the later run", value=automation.id))
    return Card(title=automation.name, status=status, buttons=tuple(buttons))


def status_card(automation: Automation) -> Card:
    return Card(title=automation.name, status=standing(automation), buttons=_resume(automation))


def saved_card(automation: Automation) -> Card:
    status = (
        f"Saved as version {automation.version}, with the rights of @{automation.keeper.label}. "
        f"{standing(automation)}"
    )
    tasks = automation.spec.tasks if automation.spec.lane == "cloud" else ()
    if why := next(filter(None, (task.undeliverable for task in tasks)), None):
        status += f". ⚠️ {why.removesuffix('.')}"
    return Card(title=automation.name, status=status, buttons=_resume(automation))


def offered_card(draft: Draft) -> Card:
    why = (
        "another person has to approve it"
        if draft.needs_another
        else "it would show something to people who cannot see it now"
    )
    where = " and ".join(place.words for place in draft.places if place.kind == "channel") or "your messages"
    return Card(title=draft.spec.name, status=f"Not saved yet: {why}. Its card is in {where}.")


def outcome_card(saved: Automation | Draft) -> Card:
    return saved_card(saved) if isinstance(saved, Automation) else offered_card(saved)


def cancelled_card(run: Run) -> Card:
    return Card(title=run.spec.name, status=run.reason or "")


def resent_card(run: Run) -> Card:
    return Card(title=run.spec.name, status="Sending the result again.")


def delete_card(automation: Automation) -> Card:
    """Asks before deleting."""
    return Card(
        title=automation.name,
        status="Delete it? Its runs and versions go for good; its notes stay. Archiving keeps everything.",
        buttons=(
            Button(action="delete", label="Delete", value=automation.id, style="danger"),
            Button(action="archive", label="Archive instead", value=automation.id),
        ),
    )


def deleted_card(automation: Automation) -> Card:
    return Card(title=automation.name, status="Deleted. Its notes stay.")


def _resume(automation: Automation) -> tuple[Button, ...]:
    paused = automation.status == "paused"
    return (Button(action="resume", label="Resume", value=automation.id),) if paused else ()
