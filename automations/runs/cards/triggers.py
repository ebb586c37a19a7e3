"""Triggers and end conditions, in words."""

from automations.model.definition.automation import Automation
from automations.model.definition.spec import Spec
from automations.model.definition.triggers import Trigger
from automations.model.execution.arrivals import MAX_DEBOUNCES
from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.words import counted, schedule_words


def trigger_words(trigger: Trigger) -> str:
    match trigger.on:
        case "document":
            return f"When a document is added or changed in {_source(trigger)}"
        case "message":
            phrases = " or ".join(f"“{phrase}”" for phrase in trigger.containing)
            what = f"contains {phrases}" if phrases else "is posted"
            return f"When a message in {_source(trigger)} {what}"
        case "reaction":
            how = f" with :{trigger.emoji}:" if trigger.emoji else ""
            return f"When someone reacts{how} to a message in {_source(trigger)}"
        case "webhook":
            return "When its webhook is called"


def when_words(spec: Spec) -> str:
    """All that starts it, in a line."""
    if spec.trigger is None:
        return schedule_words(spec.schedule)
    words = trigger_words(spec.trigger)
    return f"{schedule_words(spec.schedule)}, and w{words[1:]}" if spec.schedule else words


def arrived_words(trigger: Trigger, count: int) -> str:
    if trigger.on == "webhook":
        return counted(count, "webhook call")
    return f"{counted(count, trigger.on)} in {_source(trigger)}"


def trigger_rows(trigger: Trigger) -> list[Row]:
    who = "people and other apps" if trigger.from_apps else "people only"
    detail = {
        "document": "The run is given the document, or what changed in it.",
        "message": f"Posts and replies by {who} count, but never Daybook's own. The run is given them.",
        "reaction": "Each message counts once, and Daybook's own never do. The run is given it, with its replies.",
        "webhook": "Calls have to be signed with its secret. The run is given what they send.",
    }[trigger.on]
    wait = "Starts at once."
    if seconds := trigger.debounce_seconds:
        longest = counted(seconds * MAX_DEBOUNCES, "second")
        wait = f"Starts once nothing more has come for {counted(seconds, 'second')}, or after {longest}."
    limit = f"At most {counted(trigger.max_runs_per_hour, 'run')} an hour; what comes meanwhile waits for the next."
    return [
        Row(label="Trigger", text=f"{trigger_words(trigger)}. {detail}"),
        Row(label="Pace", text=f"{wait} {limit}"),
    ]


def secret_buttons(spec: Spec, automation: str) -> tuple[Button, ...]:
    hooked = spec.trigger and spec.trigger.on == "webhook"
    return (Button(action="webhook", label="Webhook secret", value=automation),) if hooked else ()


def secret_card(automation: Automation, url: str, secret: str, *, listening: bool) -> Card:
    """Only ever the answer to one person's press: it must not go through the outbox, which is stored."""
    rows = [Row(label="Send a POST to", text=url), Row(label="Secret", text=secret)]
    if not listening:
        note = "No process is serving webhooks yet, so this is only the path. `daybook serve` serves them."
        rows.append(Row(label="Note", text=note, warning=True))
    question = "Calls signed with the present secret will be refused from now on."
    return Card(
        title=automation.name,
        status="Only you can see this. Whoever has the secret can set the automation off.",
        rows=tuple(rows),
        footer=(
            "Paste both into a GitHub webhook, or sign each call as Standard Webhooks does: see docs/triggers.md.",
        ),
        buttons=(
            Button(action="rotate", label="Rotate", value=automation.id, style="danger", confirm=question),
        ),
    )


def completed_card(automation: Automation, *, resumable: bool) -> Card:
    return Card(
        title=automation.name,
        status="Completed: it will not run again",
        rows=(Row(label="Why", text=automation.status_reason or ""),),
        buttons=(Button(action="resume", label="Keep watching", value=automation.id),) if resumable else (),
    )


def _source(trigger: Trigger) -> str:
    if trigger.channel:
        return f"#{trigger.channel.label}"
    notebook = f"the {trigger.notebook} notebook"
    return f"the folder {trigger.folder} of {notebook}" if trigger.folder else notebook
