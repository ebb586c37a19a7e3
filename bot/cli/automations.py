"""Seeing automations, and changing their status."""

import gc
import sys
from functools import cache
from typing import Any

import click
from pydantic_core import to_json

from automations.drafts import approval
from automations.drafts.spec_rows import spec_rows
from automations.manage import admin, breaks, controls, listing
from automations.manage.cards.breaks import skipped_card
from automations.manage.cards.controls import standing
from automations.model.definition.automation import Automation
from automations.model.definition.triggers import Trigger
from automations.model.execution.runs import status_words
from automations.model.messaging.words import schedule_words
from automations.people import credits
from automations.runs import browsing
from automations.runs.cards.triggers import trigger_words
from automations.schedule import Schedule
from automations.store.context import Service
from bot import history_views
from bot.cli import records, tables
from bot.cli.completion import name_argument
from bot.cli.device.listing import with_device
from bot.cli.output import fields, json_option, print_json, say, table
from bot.cli.session import OPERATOR, with_daybook, with_service
from bot.cli.specs import report_saved
from bot.main import Daybook, stage_builtins

VIEWS = ("all", "active", "completed", "archived", "paused", "failed", "needs_attention")


@click.command("list")
@click.option("--all", "everything", is_flag=True, help="Include archived ones.")
@click.option("--only", type=click.Choice(VIEWS[1:]), help="Only those in this state.")
@click.option("--builtins", is_flag=True, help="Include built-ins that are switched off.")
@click.option("--tag", help="Only those with this tag.")
@click.option(
    "--owner", metavar="PERSON", help="Only those that this person asked for, or that run with their rights."
)
@click.option("--long", "-l", is_flag=True, help="Add the schedule in words and the latest summary.")
@json_option
@with_daybook
async def list_(
    daybook: Daybook,
    builtins: bool,
    everything: bool,
    only: str | None,
    tag: str | None,
    owner: str | None,
    long: bool,
    as_json: bool,
) -> None:
    """List automations by name, this device's among them, leaving out archived ones."""
    gc.freeze()  # or each few hundred entries would set off a search of all that was imported
    status = only if only in ("active", "completed") else None  # these have no index of their own
    view = only if only and not status else ("all" if everything else "listed")
    entries = await with_device(daybook.settings, await listing.entries(daybook.service, view), view)
    if builtins:
        await stage_builtins(daybook, only_missing=True)
        both = {entry.id: entry for entry in (*entries, *await listing.entries(daybook.service, "builtin"))}
        entries = sorted(both.values(), key=lambda entry: entry.name.casefold())
    if status:
        entries = [entry for entry in entries if entry.status == status]
    if tag:
        entries = [entry for entry in entries if tag.casefold() in map(str.casefold, entry.tags)]
    if owner:
        id = await listing.owner_named(daybook.service, listing.person_typed(owner))
        entries = [entry for entry in entries if id in entry.owners]
    in_words = cache(lambda stored: schedule_words(Schedule.model_validate_json(stored)))
    rows: list[dict[str, Any]] = []
    for entry in entries:
        row = {
            "id": entry.id,
            "name": entry.name,
            "lane": entry.lane,
            "status": entry.status,
            "next_run": entry.next_run and entry.next_run.isoformat(),
            "last_run": entry.last_run,
            "owner": ", ".join(entry.owners.values()),
        }
        if long:
            when = [in_words(to_json(entry.schedule))] if entry.schedule else []
            when += [trigger_words(Trigger.model_validate(entry.trigger))] if entry.trigger else []
            row["schedule_words"] = ". ".join(when) or entry.when or "On demand"
            row["summary"] = entry.summary
        rows.append(row)
    if as_json:
        return print_json(rows)
    headings = [
        "Id",
        "Name",
        "Where",
        "Status",
        "Next run",
        "Last run",
        "Owner",
        *(["Schedule", "Latest"] if long else []),
    ]
    empty = "No automations to list. Ask for one in `daybook`, or use `daybook import`."
    if only or tag or owner:
        empty = "No automation fits that filter. `daybook list --all` shows every one."
    for row in rows:
        if row["last_run"] in ("failed", "timed_out") and row["status"] == "active":
            row["status"] = "failing"
    return table(headings, map(dict.values, rows), empty=empty)


@click.command()
@name_argument
@json_option
@with_service
async def show(service: Service, name: str, as_json: bool) -> None:
    """Show an automation in full. NAME is its name or id."""
    automation = await browsing.automation(service, OPERATOR, name)
    (spent,) = await credits.spent(service, [automation.id])
    if as_json:
        return print_json({**records.automation_json(automation), "credits_this_month": spent})
    return fields(
        [
            ("Name", automation.name),
            ("Id", automation.id),
            ("Status", standing(automation)),
            ("Why", automation.status_reason),
            *((row.label, row.text) for row in spec_rows(automation.spec)),
            ("Version", f"{automation.version}, runs with the rights of @{automation.keeper.label}"),
            ("Asked by", f"@{automation.requester.label}"),
            ("Recent runs", ", ".join(map(status_words, reversed(automation.recent)))),
            ("Latest", automation.summary),
            ("Credits this month", spent),
        ]
    )


@click.command()
@name_argument
@click.option("--until", metavar="WHEN", help='When it resumes by itself: "the 15th", "two weeks".')
@json_option
@with_service
async def pause(service: Service, name: str, until: str | None, as_json: bool) -> None:
    """Stop an automation until it is resumed, and cancel its runs in progress or waiting."""
    if until:
        return _report((await breaks.pause_until(service, OPERATOR, name, f"until {until}")).after, as_json)
    return _report(await controls.pause(service, OPERATOR, name), as_json)


@click.command()
@name_argument
@click.argument("when", nargs=-1)
@json_option
@with_service
async def skip(service: Service, name: str, when: tuple[str, ...], as_json: bool) -> None:
    """Leave out its next run, or those of WHEN: tomorrow, next week, 3 to 7 May. `resume` takes it back."""
    automation = await breaks.skip(service, OPERATOR, name, " ".join(when))
    if as_json:
        return print_json(records.automation_json(automation))
    return say(f"{automation.name}: {skipped_card(automation).status}")


@click.command()
@name_argument
@json_option
@with_service
async def resume(service: Service, name: str, as_json: bool) -> None:
    """Bring an automation back from a pause or the archive. What came due meanwhile is not made up."""
    _report(await controls.resume(service, OPERATOR, name), as_json)


@click.command()
@name_argument
@json_option
@with_service
async def archive(service: Service, name: str, as_json: bool) -> None:
    """Stop an automation and hide it from the list. Its history stays, and `resume` brings it back."""
    _report(await controls.archive(service, OPERATOR, name), as_json)


@click.command()
@name_argument
@click.option("--yes", "-y", is_flag=True, help="Do not ask first. A script with no terminal is never asked.")
@json_option
@with_service
async def delete(service: Service, name: str, yes: bool, as_json: bool) -> None:
    """Delete an automation with its runs and versions. Its notes stay."""
    found = await browsing.automation(service, OPERATOR, name)
    if not yes and sys.stdin.isatty():
        click.confirm(f"Delete {found.name!r}, with its runs and versions?", abort=True, err=True)
    await admin.delete(service, OPERATOR, found.id)
    if as_json:
        return print_json({"id": found.id, "name": found.name, "deleted": True})
    return say(f"{found.name}: Deleted. Its notes stay.")


@click.command("take-over")
@name_argument
@json_option
@with_service
async def take_over(service: Service, name: str, as_json: bool) -> None:
    """Have an automation run with your rights from now on."""
    report_saved(await approval.take_over(service, OPERATOR, name), as_json)


@click.group()
def schedule() -> None:
    """Switch an automation's schedule on or off, or see what became of each scheduled run."""


@schedule.command()
@name_argument
@json_option
@with_service
async def on(service: Service, name: str, as_json: bool) -> None:
    """Let it run on its schedule again."""
    _report(await controls.switch_schedule(service, OPERATOR, name, on=True), as_json)


@schedule.command()
@name_argument
@json_option
@with_service
async def off(service: Service, name: str, as_json: bool) -> None:
    """Stop its scheduled runs. A run in progress carries on."""
    _report(await controls.switch_schedule(service, OPERATOR, name, on=False), as_json)


@schedule.command()
@name_argument
@click.option("--limit", type=click.IntRange(1, 2**31), default=20, show_default=True)
@json_option
@with_service
async def slots(service: Service, name: str, limit: int, as_json: bool) -> None:
    """What became of each time that it came due, newest first."""
    found = await history_views.due_times(service, OPERATOR, name, limit)
    tables.due_times([one.as_json() for one in found], as_json)


def _report(automation: Automation, as_json: bool) -> None:
    if as_json:
        print_json(records.automation_json(automation))
    else:
        say(f"{automation.name}: {standing(automation)}")
