"""`daybook builtin`: the automations that come with Daybook, or from its operator's folder."""

import sys
from typing import Any

import click

from automations.manage import builtins
from automations.manage.builtins import Listing
from automations.manage.cards.controls import standing
from automations.model.messaging.words import schedule_words
from automations.store.context import Service
from bot.cli.operating.workspace import ref_of
from bot.cli.output import brief, json_option, print_json, say, stamp, table
from bot.cli.session import OPERATOR, with_daybook
from bot.main import Daybook, stage_builtins


@click.group()
def builtin() -> None:
    """List the built-in automations, and switch them on or off."""


@builtin.command("list")
@click.option("--all", "everything", is_flag=True, help="Include those that are declared as not listed.")
@json_option
@with_daybook
async def list_(daybook: Daybook, everything: bool, as_json: bool) -> None:
    """List them, on or off."""
    rows = [
        _facts(one) for one in await builtins.listed(await staged(daybook), OPERATOR, unlisted=everything)
    ]
    if as_json:
        return print_json(rows)
    lines = [
        (
            row["builtin"],
            row["name"],
            ("on" if row["on"] else "off") + ("" if row["switchable"] else " (fixed)"),
            row["schedule_words"],
            brief(row["next_run"]) or row["status_reason"],
        )
        for row in rows
    ]
    return table(["Id", "Name", "Switch", "Schedule", "Next run"], lines)


@builtin.command()
@click.argument("name")
@click.option("--channel", help="The channel that it reads or posts in, for one that takes a channel.")
@json_option
@with_daybook
async def on(daybook: Daybook, name: str, channel: str | None, as_json: bool) -> None:
    """Switch one on. NAME is its name or id."""
    service = await staged(daybook)
    try:
        switched = await builtins.switch(
            service, OPERATOR, name, on=True, channel=ref_of(channel) if channel else None
        )
    except builtins.NeedsChannel:
        if not sys.stdin.isatty():
            raise
        asked = click.prompt("Which channel should it read?", err=True)
        switched = await builtins.switch(service, OPERATOR, name, on=True, channel=ref_of(asked))
    _report(switched, as_json)


@builtin.command()
@click.argument("name")
@json_option
@with_daybook
async def off(daybook: Daybook, name: str, as_json: bool) -> None:
    """Switch one off, cancelling any run in progress."""
    _report(await builtins.switch(await staged(daybook), OPERATOR, name, on=False), as_json)


async def staged(daybook: Daybook) -> Service:
    """Stage the built-ins, so that they can be seen and switched before any process has been started."""
    await stage_builtins(daybook, only_missing=True)
    return daybook.service


def _report(one: Listing, as_json: bool) -> None:
    assert one.automation, "the operator sees everything"
    if as_json:
        print_json(_facts(one))
    else:
        say(f"{one.name}: {standing(one.automation)}")


def _facts(one: Listing) -> dict[str, Any]:
    automation = one.automation
    assert automation, "the operator sees everything"
    return {
        "id": automation.id,
        "builtin": one.declaration.id,
        "name": one.name,
        "description": one.description,
        "on": one.on,
        "switchable": one.declaration.switchable,
        "listed": one.declaration.listed,
        "status": automation.status,
        "status_reason": automation.status_reason,
        "schedule_words": schedule_words(automation.spec.schedule),
        "next_run": stamp(automation.next_run, automation.zone),
    }
