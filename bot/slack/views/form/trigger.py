"""The form's section for what sets an automation off besides the clock."""

from dataclasses import replace
from typing import Any

from automations.model.definition.triggers import MAX_DEBOUNCE, MAX_RUNS_AN_HOUR, Trigger, of_its_kind
from bot.slack.views.elements import context, plain
from bot.slack.views.form.controls import FIELD, Control, Fields, Item, Sheet

KINDS = {
    None: "Nothing else",
    "document": "A document arrives in a notebook",
    "message": "A message is posted in a channel",
    "reaction": "Someone reacts to a message",
    "webhook": "Its webhook is called",
}
PACE = ("debounce_seconds", "max_runs_per_hour")


def trigger(sheet: Sheet) -> list[Item]:
    data = sheet.form.data
    if given := data.get("trigger") or {}:
        data["trigger"] = given = of_its_kind(given)
    chosen = {"on": given.get("on")}
    kind = Fields(chosen).choice("on", "Also run when", KINDS, live=True)

    def take(value: Any) -> None:
        kind.take(value)
        given.update({name: Trigger.model_fields[name].default for name in PACE} | given | chosen)
        data["trigger"] = given if chosen["on"] else None

    choice = replace(kind, path="trigger.on", take=take, hint="To run only then, set Repeat to No schedule.")
    if not given:
        return [choice]
    fields = Fields(given, "trigger.")
    wait = f"Whatever comes within this time of the last one shares its run. Up to {MAX_DEBOUNCE:,}."
    rate = f"Up to {MAX_RUNS_AN_HOUR}. What comes beyond that waits for the next run."
    return [
        choice,
        *_particulars(fields),
        fields.number("debounce_seconds", "Wait for more (seconds)", optional=False, hint=wait),
        fields.number("max_runs_per_hour", "Runs an hour, at most", optional=False, hint=rate),
    ]


def _particulars(fields: Fields) -> list[Item]:
    match fields.data["on"]:
        case "document":
            return [
                fields.search("notebook", "In the notebook", "reading", empty="Choose one", optional=False),
                fields.line("folder", "Only in the folder", example="contracts"),
            ]
        case "message":
            fields.data.setdefault("from_apps", True)
            return [
                _channel(fields.data),
                _phrases(fields.data),
                fields.switches("from_apps", "Whose messages", {"from_apps": "Other apps' messages too"}),
            ]
        case "reaction":
            return [_channel(fields.data), fields.optional_line("emoji", "With the emoji", example="ticket")]
        case _:
            return [
                context("Once it is saved, *Webhook secret* on its page gives the address and the secret.")
            ]


def _channel(given: dict[str, Any]) -> Control:
    id = (given.get("channel") or {}).get("id") or ""
    element = {
        "type": "conversations_select",
        "action_id": FIELD,
        "placeholder": plain("Choose a channel"),
        "filter": {"include": ["public", "private"]},
        **({"initial_conversation": id} if id else {}),
    }

    def take(picked: str) -> None:
        given["channel"] = {"id": picked}

    return Control("trigger.channel", "In the channel", element, id, take, optional=False)


def _phrases(given: dict[str, Any]) -> Control:
    shown = "\n".join(given.get("containing") or ())
    element = {"type": "plain_text_input", "action_id": FIELD, "multiline": True}

    def take(text: str | None) -> None:
        given["containing"] = [line for line in (text or "").splitlines() if line.strip()]

    hint = "One word or phrase to a line; outage* also finds outages. Leave it empty for every message."
    initial = {"initial_value": shown} if shown else {}
    return Control("trigger.containing", "Containing any of", element | initial, shown, take, hint=hint)
