"""The commands about runs and open items, for the workspace that this device is signed in to."""

import asyncio
from base64 import b64decode
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import click

from automations.model.checks import wording
from automations.model.checks.report import Evidence, Step
from automations.model.execution.evidence import footnoted
from automations.support.errors import Invalid
from bot.cli import tables
from bot.cli.output import brief, print_json, say, table, warn, write_into
from bot.cli.tables import Json

PAGE = 100  # the most that the workspace gives at once
POLL_SECONDS = 1
UNFINISHED = ("pending", "running")

Ask = Callable[..., Awaitable[Json]]  # a tool's name, and its arguments by keyword


async def run(ask: Ask, name: str, wait: bool, as_json: bool) -> None:
    one = await ask("run_automation", automation=name)
    while wait and one["status"] in UNFINISHED:
        await asyncio.sleep(POLL_SECONDS)
        one = await ask("get_automation_run", run=one["id"], include_pdf=False)
    if as_json:
        return print_json(one)
    if one["status"] in UNFINISHED:
        return say(f"{one['name']}: run {one['id']} is {one['status']}.")
    if one["output"] or one["quiet"]:
        say(footnoted(one["output"] or "Nothing new."))
    if one.get("review") == "waiting":
        warn("It waits for review, on the card that its reviewers were sent.")
    if one["status"] != "succeeded":
        raise click.ClickException(f"Run {one['id']}: {one['reason'] or one['status']}")
    return None


async def runs(ask: Ask, name: str, limit: int, skip: int, as_json: bool) -> None:
    found: list[Json] = []
    more: Json = {"limit": min(PAGE, skip + limit)}
    while len(found) < skip + limit and more.get("cursor", True):
        page = await ask("list_automation_runs", automation=name, **more)
        found, more = [*found, *page["runs"]], more | {"cursor": page["next_cursor"]}
    found = found[skip : skip + limit]
    if as_json:
        return print_json(found)
    lines = [(one["id"], one["status"], brief(one["due"]), one["reason"] or one["output"]) for one in found]
    return table(["Id", "Status", "Due", "Result"], lines, empty="It has not run yet.")


async def result(ask: Ask, id: str, save: Path | None, as_json: bool) -> None:
    one = await ask("get_automation_run", run=id, include_pdf=False)
    if save:
        for file in (await ask("get_automation_run_files", run=id))["files"]:
            warn(f"Saved {write_into(save, file['name'], b64decode(file['base64']))}")
    tables.run(one, as_json)


async def pdf(ask: Ask, id: str, path: Path | None, as_json: bool) -> None:
    from bot.cli.data.checks import save

    (file,) = (await ask("get_automation_run_files", run=id, report=True))["files"]
    await save(path := path or Path(Path(file["name"]).name), b64decode(file["base64"]))
    if as_json:
        print_json({"path": str(path)})


async def cancel(ask: Ask, id: str, as_json: bool) -> None:
    one = await ask("cancel_automation_run", run=id)
    return print_json(one) if as_json else say(f"{one['name']}: run {id} is cancelled.")


async def resend(ask: Ask, id: str, delivery: str | None, as_json: bool) -> None:
    one = await ask("resend_automation_run", run=id, delivery=delivery)
    return print_json(one) if as_json else say(f"{one['name']}: sending it again.")


async def evidence(ask: Ask, id: str, step: str | None, path: Path | None, as_json: bool) -> None:
    from bot.cli.data.checks import print_rows, save

    if step is None:
        trail = (await ask("get_automation_run", run=id, include_pdf=False))["evidence"]
        lines = "\n".join(wording.step_line(_step(one)) for one in trail)
        return print_json(trail) if as_json else say(lines or "That run made no queries.")
    found = await ask("get_automation_run_evidence", run=id, step=step)
    while cursor := found.pop("next_cursor"):
        page = await ask("get_automation_run_evidence", run=id, step=step, cursor=cursor)
        found = page | {"rows": found["rows"] + page["rows"]}
    rows = (
        None
        if found["error"]
        else Evidence.model_construct(id=step, columns=found["columns"], rows=found["rows"])
    )
    if path:
        if rows is None:
            raise Invalid(found["error"])
        await save(path, wording.spreadsheet(rows))
    if as_json:
        print_json(found)
    elif not path:
        print_rows(_step(found), rows)
    return None


def _step(one: Json) -> Step:
    return Step.model_validate({name: value for name, value in one.items() if name in Step.model_fields})


async def items(ask: Ask, name: str, as_json: bool) -> None:
    _print_items((await ask("list_automation_items", automation=name))["items"], as_json)


async def item(
    ask: Ask, action: str, name: str, key: str, to: str | None, days: int | None, as_json: bool
) -> None:
    found = await ask("list_automation_items", automation=name)
    for one in [key] if key else [each["key"] for each in found["items"]]:
        found = await ask(
            "update_automation_item", automation=name, key=one, action=action, assignee=to, days=days
        )
    _print_items(found["items"], as_json)


def _print_items(found: list[Json], as_json: bool) -> None:
    def standing(one: Json) -> str:
        marks = [
            one["acknowledged_by"] and "Acknowledged",
            one["snoozed_until"] and f"Snoozed until {brief(one['snoozed_until'])}",
            one["assignee"] and f"Assigned to @{one['assignee']['name']}",
        ]
        return ", ".join(filter(None, marks))

    rows = [(one["key"], one["title"], standing(one)) for one in found]
    return (
        print_json(found) if as_json else table(["Key", "Item", "Standing"], rows, empty="Nothing is open.")
    )


async def test(ask: Ask, which: str, as_json: bool) -> None:
    trial = await ask("test_automation", automation=which)
    if as_json:
        return print_json(trial)
    say("\n".join(filter(None, [trial["status"], *trial["findings"], footnoted(trial["output"])])))
    for remark in trial["remarks"]:
        warn(remark)
    return None


COMMANDS: dict[str, Callable[..., Awaitable[Any]]] = {
    one.__name__: one for one in (run, runs, result, pdf, cancel, resend, evidence, items, item, test)
}
