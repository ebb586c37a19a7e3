"""The form's choice of lane, and the sections of a device automation, which has far fewer."""

from dataclasses import replace
from typing import Any

from automations.drafts.form.state import LANES
from automations.model.definition import device_lane
from automations.model.definition.fields import MAX_INSTRUCTION, described
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from bot.slack.views.elements import actions, button, context, header, section
from bot.slack.views.form.controls import Fields, Item, Sheet
from bot.slack.views.form.tasks import MAX_SPARE
from bot.slack.views.overview import LANE_BADGES


def lane(sheet: Sheet) -> list[Item]:
    """The choice of lane, which only a new automation has."""
    data, as_json = sheet.form.data, button("Edit as JSON", "form:json")
    if sheet.form.purpose != "create" or data.get("check"):
        return [section(f"*Where it runs*\n{LANE_BADGES[data['lane']]}: {LANES[data['lane']]}", as_json)]
    choice = Fields(data).choice("lane", described(Spec)["lane"].label, LANE_BADGES, live=True)

    def take(value: Any) -> None:
        choice.take(value)
        data["model"] = None  # the lanes have no model in common

    return [
        replace(choice, take=take),
        section(f"{LANES[data['lane']]} This cannot be changed later.", as_json),
    ]


def prompt(sheet: Sheet) -> list[Item]:
    form = sheet.form
    hint = f"What the coding agent is asked, in a folder that each person picks. Up to {MAX_INSTRUCTION:,} characters."
    fields = Fields(form.data["tasks"][0], "tasks.0.")
    return [
        *fields.text(
            "instruction", described(Task)["instruction"].label, spare=form.spare, optional=False, hint=hint
        ),
        *actions(button("More room to write", "form:room") if form.spare < MAX_SPARE else None),
    ]


def running(sheet: Sheet) -> list[Item]:
    fields = Fields(sheet.form.data)
    offered = {None: "Whichever is installed"} | device_lane.AGENTS
    if (model := sheet.form.data.get("model")) and "/" in model:
        offered[model] = model
    return [
        header("Running"),
        fields.choice("model", "Coding agent", offered),
        *fields.of(Spec, "timeout_seconds", "max_retries", "if_running"),
        context("It spends no credits, and its results stay on each device."),
    ]
