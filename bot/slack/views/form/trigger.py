"""The form's section for what sets an automation off besides the clock."""

from dataclasses import replace
from typing import Any

from automations.drafts.form.state import TRIGGERS
from automations.model.definition.fields import described
from automations.model.definition.spec import Spec
from automations.model.definition.triggers import (
    SETTINGS,
    Trigger,
    of_its_kind,
)
from bot.slack.views.elements import context
from bot.slack.views.form.controls import Fields, Item, Sheet

PACE = ("debounce_seconds", "max_runs_per_hour")


def trigger(sheet: Sheet) -> list[Item]:
    data = sheet.form.data
    if given := data.get("trigger") or {}:
        data["trigger"] = given = of_its_kind(given)
    chosen = {"on": given.get("on")}
    about = described(Spec)["trigger"]
    kind = Fields(chosen).choice("on", about.label, TRIGGERS, live=True)

    def take(value: Any) -> None:
        kind.take(value)
        given.update({name: Trigger.model_fields[name].default for name in PACE} | given | chosen)
        data["trigger"] = given if chosen["on"] else None

    choice = replace(kind, path="trigger.on", take=take, hint=about.help)
    if not given:
        return [choice]
    fields = Fields(given, "trigger.")
    own = SETTINGS[given["on"]]
    secret = context("Once it is saved, *Webhook secret* on its page gives the address and the secret.")
    return [
        choice,
        *(fields.of(Trigger, own[0], required=True) if own else [secret]),
        *fields.of(Trigger, *own[1:], *PACE),
    ]
