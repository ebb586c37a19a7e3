"""Confirmations of a skip and of a pause that ends by itself, each with Undo."""

from datetime import datetime, timedelta

from automations import schedule as schedules
from automations.manage.breaks import Break, has_a_run_left
from automations.manage.cards.controls import standing
from automations.model.definition.automation import Automation, Skip
from automations.model.messaging.card import Button, Card
from automations.model.messaging.words import moment
from automations.model.workspace.members import Member

_SECOND = timedelta(seconds=1)


def skipped_card(automation: Automation) -> Card:
    skip = automation.skips[-1]
    return Card(
        title=automation.name,
        status=f"Skipping {skipped_runs(automation, skip)}. {standing(automation).removeprefix('Active. ')}",
        buttons=(undo_button(automation, skip),),
    )


def undo_button(automation: Automation, skip: Skip) -> Button:
    return Button(action="undo_skip", label="Undo", value=f"{automation.id}:{skip.id}")


def skip_buttons(automation: Automation, member: Member, now: datetime) -> tuple[Button, ...]:
    """For an automation's page. The button names the run, so that a double click skips only one."""
    if automation.builtin or automation.spec.lane != "cloud" or not member.may("pause"):
        return ()
    due = automation.next_run
    skip = (
        [Button(action="skip", label="Skip next run", value=f"{automation.id}:{due.isoformat()}")]
        if due
        else []
    )
    return (
        *skip,
        *(undo_button(automation, one).but(label="Undo skip") for one in _coming(automation, now)[-1:]),
    )


def skipping(automation: Automation, now: datetime) -> str:
    """The runs that are still to be skipped, as a sentence. Empty if there are none."""
    runs = [skipped_runs(automation, one) for one in _coming(automation, now)]
    return f"Skipping {' and '.join(runs)}." if runs else ""


def _coming(automation: Automation, now: datetime) -> list[Skip]:
    return [
        one
        for one in automation.skips
        if one.end > now and skipped_runs(automation, one) and has_a_run_left(automation, one, now)
    ]


def paused_card(pause: Break) -> Card:
    before, id = pause.before, pause.after.id
    if before.wakes_at:
        undo = Button(action="pause", label="Undo", value=f"{id}:until {before.wakes_at.isoformat()}")
    else:
        undo = Button(action="pause" if before.status == "paused" else "resume", label="Undo", value=id)
    return Card(title=before.name, status=standing(pause.after), buttons=(undo,))


def skipped_runs(automation: Automation, skip: Skip) -> str:
    schedule, zone, parts = automation.spec.schedule, automation.zone, []
    for start, end in sorted(skip.spans):
        first = schedule and schedules.next_after(schedule, start - _SECOND)
        last = schedule and schedules.latest(schedule, end - _SECOND)
        if first and last and first <= last:
            through = "" if first == last else f" to {moment(last, zone)}"
            parts.append(f"the run{'s from' if through else ' on'} {moment(first, zone)}{through}")
    return " and ".join(parts)
