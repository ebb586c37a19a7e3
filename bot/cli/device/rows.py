"""What the commands outside `daybook device` do to one of this device's automations or runs."""

import asyncio
from typing import Any

import click
from pydantic import TypeAdapter, ValidationError

from automations.device.records import DeviceAutomation, DeviceRun
from automations.model.definition.parsing import explained
from automations.support.errors import Invalid
from bot.cli import editor, tables
from bot.cli.device import commands
from bot.cli.output import print_json, say
from bot.device import automation_json, headline, run_json
from jobs.device import background, managing, unattended
from jobs.device.context import Device

# The `daybook device` command that does the same.
SAME = {
    "show": "show",
    "pause": "off",
    "archive": "off",
    "resume": "on",
    "schedule on": "on",
    "schedule off": "off",
    "schedule slots": "runs",
    "delete": "remove",
    "run": "run",
    "runs": "runs",
}
# Why not, by the command's first word.
LACKING = {
    "skip": "a run cannot be skipped. `daybook pause` stops it until `daybook resume`",
    "pause": "a pause cannot end by itself. Leave out --until, and `daybook resume` it when you like",
    "version": "earlier versions are not kept. `daybook show` has the present one",
    "take-over": "it already runs with your rights",
    "webhook": "only its schedule or `daybook run` starts it",
    "test": "there are no previews. `daybook run` runs it, and posts nothing",
    **dict.fromkeys(("items", "item"), "no open items are kept. `daybook runs` has its results"),
    **dict.fromkeys(("answers", "rotation"), "it asks nobody, and nobody takes turns"),
    **dict.fromkeys(
        ("resend", "post", "discard"), "results are not sent anywhere. `daybook result` shows one"
    ),
    **dict.fromkeys(("evidence", "pdf"), "there are no data checks. `daybook result` shows a run"),
    "result": "a run's files stay in its project's folder. Leave out --save",
}
EDITABLE = ("name", "description", "prompt", "model", "timeout_seconds", "max_retries", "if_running")


def on_automation(device: Device, found: DeviceAutomation, command: str, options: dict[str, Any]) -> Any:
    if command == "edit":
        return _edit(device, found, options["as_json"])
    if command not in SAME or options.get("until"):
        raise _lacking(found.name, command)
    same = commands.device.commands[SAME[command]]
    shared = {one.name: options[one.name] for one in same.params if one.name in options}
    return click.get_current_context().invoke(same, **shared | {"name": found.id})


def on_run(device: Device, run: DeviceRun, command: str, options: dict[str, Any]) -> None:
    if command == "result" and not options["save"]:
        return tables.run(run_json(run), options["as_json"])
    if command != "cancel":
        raise _lacking(run.spec.name, command)
    unattended.refuse(device)
    ended = managing.cancel_run(device, run.id)
    background.wake(device)
    return print_json(run_json(ended)) if options["as_json"] else say(headline(ended))


def _lacking(name: str, command: str) -> Invalid:
    return Invalid(f'"{name}" runs on this device, where {LACKING[command.split()[0]]}.')


def _edit(device: Device, found: DeviceAutomation, as_json: bool) -> None:
    unattended.refuse(device)
    row = automation_json(device, found)
    before = {name: row[name] for name in EDITABLE} | {
        "model": row["model"] or managing.AUTO,
        "when": row["schedule_words"] if found.spec.schedule else "on demand",
    }

    async def save(data: Any) -> managing.Saved:
        if not isinstance(data, dict) or set(data) - set(before):
            raise Invalid(f"Keep it an object with these fields: {', '.join(before)}.")
        changed = {name: value for name, value in data.items() if value != before[name]}
        try:
            return managing.edit(device, found.id, TypeAdapter(managing.Changes).validate_python(changed))
        except ValidationError as error:
            raise explained(error) from None

    saved = asyncio.run(editor.until_saved(before, save))
    background.wake(device)
    commands.report_saved(device, saved or managing.Saved(found, ()), as_json)
