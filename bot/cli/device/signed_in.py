"""The cloud automations of the workspace that this device is signed in to, reached with its member's key."""

import asyncio
import json
import sys
import time
from typing import Any

import click

from automations.drafts import transfer
from automations.manage.listing import Entry
from automations.model.definition.spec import Spec
from automations.support.errors import Invalid
from bot.cli.output import brief, fields, print_json, say, table, warn
from bot.json_views import AutomationView
from jobs.device import unattended, workspace
from jobs.device.context import Device

PAGE = 100  # the most that the workspace gives at once
LISTING_SECONDS = 10  # a list is better short than late
POLL_SECONDS = 1
READING = ("show", "runs", "items")

Json = dict[str, Any]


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


def carry_out(device: Device, command: str, options: Json) -> None:
    def ask(tool: str, **arguments: Any) -> Json:
        return asyncio.run(workspace.ask(device, tool, arguments))

    if command not in READING:
        unattended.refuse(device)
    one, as_json = ask("get_automation", automation=options["name"]), options.get("as_json")
    id, name = one["id"], one["name"]
    match command:
        case "show":
            return print_json(one) if as_json else _show(one)
        case "pause":
            until = {"until": options["until"]} if options["until"] else {}
            return _report(ask("pause_automation", automation=id, **until), as_json)
        case "skip":
            return _report(
                ask("skip_automation_runs", automation=id, when=" ".join(options["when"])), as_json
            )
        case "resume":
            return _report(ask("resume_automation", automation=id), as_json)
        case "delete":
            if not options["yes"] and sys.stdin.isatty():
                click.confirm(f"Delete {name!r}, with its runs and versions?", abort=True, err=True)
            ask("delete_automation", automation=id)
            gone = {"id": id, "name": name, "deleted": True}
            return print_json(gone) if as_json else say(f"{name}: Deleted. Its notes stay.")
        case "run":
            run = ask("run_automation", automation=id)
            while options["wait"] and run["status"] in ("pending", "running"):
                time.sleep(POLL_SECONDS)
                run = ask("get_automation_run", run=run["id"], include_pdf=False)
            return print_json(run) if as_json else _outcome(run)
        case "runs":
            runs: list[Json] = []
            wanted, more = options["skip"] + options["limit"], {"limit": PAGE}
            while len(runs) < wanted and more.get("cursor", True):
                page = ask("list_automation_runs", automation=id, **more)
                runs, more = [*runs, *page["runs"]], more | {"cursor": page["next_cursor"]}
            runs = runs[options["skip"] : wanted]
            lines = [(r["id"], r["status"], brief(r["due"]), r["reason"] or r["output"]) for r in runs]
            headings = ["Id", "Status", "Due", "Result"]
            return print_json(runs) if as_json else table(headings, lines, empty="It has not run yet.")
        case "items":
            items = ask("list_automation_items", automation=id)["items"]
            rows = [(item["key"], item["title"], item["state"]) for item in items]
            return (
                print_json(items)
                if as_json
                else table(["Key", "Item", "State"], rows, empty="Nothing is open.")
            )
        case "edit":
            if (spec := _edited(one["spec"])) is None:
                return warn("Nothing was changed.")
            saved = ask("update_automation", automation=id, spec=spec, version=one["version"])
            return print_json(saved["automation"] or saved) if as_json else say(saved["message"])
    raise Invalid(
        f'"{name}" is in the workspace, where a key cannot do `{command}`. Ask Daybook in Slack, or use its Home tab.'
    )


def _edited(spec: Json) -> Json | None:
    """The changed fields. The workspace resets one that is given as null."""
    text = click.edit(json.dumps(spec, indent=2, ensure_ascii=False).encode(), extension=".json")
    transfer.check_shape(edited := transfer.parse(text) if text else spec)
    return _changes(spec, edited) if edited != spec else None


def _changes(before: Any, after: Any) -> Any:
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


def _report(one: Json, as_json: object) -> None:
    return print_json(one) if as_json else say(f"{one['name']}: {_standing(one)}")


def _show(one: Json) -> None:
    from automations.drafts.spec_rows import spec_rows

    fields(
        [
            ("Name", one["name"]),
            ("Id", one["id"]),
            ("Status", _standing(one)),
            ("Why", one["status_reason"]),
            *((row.label, row.text) for row in spec_rows(Spec.model_validate(one["spec"]))),
            ("Version", f"{one['version']}, kept by @{one['keeper']}"),
            ("Latest", one["summary"]),
        ]
    )


def _outcome(run: Json) -> None:
    if run["status"] in ("pending", "running"):
        return say(f"{run['name']}: run {run['id']} is {run['status']}.")
    if run["status"] not in ("succeeded", "needs_attention"):
        raise click.ClickException(run["reason"] or run["status"])
    return say(run["output"] or "Nothing new.")
