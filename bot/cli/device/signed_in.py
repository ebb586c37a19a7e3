"""The cloud automations of the workspace that this device is signed in to, reached with its member's key."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import click

from automations.manage.listing import Entry
from automations.model.definition.spec import Spec
from automations.support.errors import Invalid
from bot.cli import editor, tables
from bot.cli.device import signed_in_runs
from bot.cli.device.signed_in_runs import PAGE, Ask
from bot.cli.output import brief, fields, print_json, say, table, warn
from bot.cli.tables import Json
from bot.json_views import AutomationView
from jobs.device import unattended, workspace
from jobs.device.context import Device

LISTING_SECONDS = 10  # a list is better short than late
READING = {
    "show",
    "runs",
    "result",
    "pdf",
    "evidence",
    "items",
    "answers",
    "version list",
    "version show",
    "schedule slots",
}
_REVIEW = "A result is reviewed by a person, and never with a key. Use its card in Slack or in the browser."
# What no key may do, by the command's first word.
WITHHELD = {
    "post": _REVIEW,
    "discard": _REVIEW,
    "webhook": "A webhook's secret is never given to a key. Press Webhook secret on the automation's page.",
}


async def entries(device: Device, view: str) -> list[Entry]:
    rows: list[AutomationView] = []
    arguments: Json = {"view": "listed" if view == "active" else view, "limit": PAGE}
    while True:
        async with asyncio.timeout(LISTING_SECONDS):
            page = await workspace.ask(device, "list_automations", arguments)
        rows += map(AutomationView.model_validate, page["automations"])
        if not page["next_cursor"]:
            break
        arguments["cursor"] = page["next_cursor"]
    return [
        Entry(
            id=one.id,
            name=one.name,
            status=one.status,
            next_run=one.next_run,
            last_run="waiting" if one.waiting else one.last_run,
            tags=list(one.tags),
            summary=one.summary,
            schedule=None,
            lane=one.lane,
            when=one.schedule_words,
        )
        for one in rows
        if one.lane == "cloud"  # a shared one is listed as this device's copy
    ]


async def carry_out(device: Device, command: str, options: Json) -> None:
    async def ask(tool: str, **arguments: Any) -> Json:
        given = {name: value for name, value in arguments.items() if value is not None}
        return await workspace.ask(device, tool, given)

    if why := WITHHELD.get(command.split()[0]):
        if "id" in options:  # a mistyped id or name is told as that
            await ask("get_automation_run", run=options["id"], include_pdf=False)
        else:
            await ask("get_automation", automation=options["name"])
        raise Invalid(why)
    if command not in READING:
        unattended.refuse(device)
    await COMMANDS[command](ask, **options)


async def _switch(tool: str, ask: Ask, name: str, as_json: bool, **arguments: Any) -> None:
    one = await ask(tool, automation=name, **arguments)
    return print_json(one) if as_json else say(f"{one['name']}: {_standing(one)}")


async def _skip(ask: Ask, name: str, when: tuple[str, ...], as_json: bool) -> None:
    await _switch("skip_automation_runs", ask, name, as_json, when=" ".join(when))


async def _delete(ask: Ask, name: str, yes: bool, as_json: bool) -> None:
    one = await ask("get_automation", automation=name)
    if not yes and sys.stdin.isatty():
        click.confirm(f"Delete {one['name']!r}, with its runs and versions?", abort=True, err=True)
    gone = await ask("delete_automation", automation=one["id"])
    return print_json(gone) if as_json else say(f"{one['name']}: Deleted. Its notes stay.")


async def _edit(ask: Ask, name: str, as_json: bool) -> None:
    one = await ask("get_automation", automation=name)

    async def save(data: Any) -> Json:
        spec = _changes(one["spec"], data)
        return await ask("update_automation", automation=one["id"], spec=spec, version=one["version"])

    if saved := await editor.until_saved(one["spec"], save):
        _report_saved(saved, as_json)
        for sentence in saved["assumed"]:
            warn(f"Assumed: {sentence}")
    elif as_json:
        print_json(one)


async def _take_over(ask: Ask, name: str, as_json: bool) -> None:
    _report_saved(await ask("take_over_automation", automation=name), as_json)


async def _restore(ask: Ask, name: str, number: int, as_json: bool) -> None:
    _report_saved(await ask("restore_automation_version", automation=name, version=number), as_json)


async def _versions(ask: Ask, name: str, as_json: bool) -> None:
    tables.versions((await ask("list_automation_versions", automation=name))["versions"], as_json)


async def _version(ask: Ask, name: str, number: int) -> None:
    print_json(
        (await ask("list_automation_versions", automation=name, version=number))["spec"], indented=True
    )


async def _due_times(ask: Ask, name: str, limit: int, as_json: bool) -> None:
    if limit > PAGE:
        warn(f"The workspace gives the latest {PAGE} at most.")
    found = await ask("list_automation_due_times", automation=name, limit=min(limit, PAGE))
    tables.due_times(found["due_times"], as_json)


async def _answers(ask: Ask, name: str, as_json: bool) -> None:
    tables.answers((await ask("get_automation_people", automation=name))["answers"], as_json)


async def _rotation(ask: Ask, name: str, action: str | None, people: tuple[str, ...], as_json: bool) -> None:
    if action:
        await ask(
            "update_automation_rotation", automation=name, action=action.replace("-", "_"), people=people
        )
    if (rotation := (await ask("get_automation_people", automation=name))["rotation"]) is None:
        raise Invalid(f"{name} has no rotation.")
    turns = [("Now", rotation["current"]), *((brief(one["at"]), one["person"]) for one in rotation["coming"])]
    lines = [(when, f"@{person}") for when, person in turns if person]
    return print_json(rotation) if as_json else table(["When", "Whose turn"], lines)


def _report_saved(saved: Json, as_json: bool) -> None:
    return print_json(saved["automation"] or saved) if as_json else say(saved["message"])


def _changes(before: Any, after: Any) -> Any:
    """`after`, with null for each field that was taken out, which is how the workspace is told to reset one."""
    if isinstance(before, list) and isinstance(after, list):
        return [*map(_changes, before, after), *after[len(before) :]]
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return after
    changed = {
        key: value if key == "schedule" else _changes(before.get(key), value) for key, value in after.items()
    }
    return dict.fromkeys(before) | changed


def _standing(one: Json) -> str:
    until = f" until {brief(one['paused_until'])}" if one.get("paused_until") else ""
    return f"{one['status'].title()}{until}" + (
        f". Next run: {brief(one['next_run'])}" if one["next_run"] else ""
    )


async def _show(ask: Ask, name: str, as_json: bool) -> None:
    from automations.drafts.spec_rows import spec_rows

    one = await ask("get_automation", automation=name)
    if as_json:
        return print_json(one)
    return fields(
        [
            ("Name", one["name"]),
            ("Id", one["id"]),
            ("Status", _standing(one)),
            ("Why", one["status_reason"]),
            *((row.label, row.text) for row in spec_rows(Spec.model_validate(one["spec"]))),
            ("Version", f"{one['version']}, runs with the rights of @{one['keeper']}"),
            ("Latest", one["summary"]),
        ]
    )


COMMANDS: dict[str, Callable[..., Awaitable[Any]]] = {
    "show": _show,
    "edit": _edit,
    "pause": partial(_switch, "pause_automation"),
    "resume": partial(_switch, "resume_automation"),
    "archive": partial(_switch, "archive_automation"),
    "schedule on": partial(_switch, "switch_automation_schedule", on=True),
    "schedule off": partial(_switch, "switch_automation_schedule", on=False),
    "schedule slots": _due_times,
    "skip": _skip,
    "delete": _delete,
    "take-over": _take_over,
    "version list": _versions,
    "version show": _version,
    "version restore": _restore,
    "answers": _answers,
    "rotation": _rotation,
    **signed_in_runs.COMMANDS,
}
