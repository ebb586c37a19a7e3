"""Specs as JSON: import, export, editing in an editor, and versions."""

import gc
from collections.abc import Awaitable, Callable
from typing import Any, BinaryIO, TypeVar

import click

from automations.drafts import approval, transfer
from automations.drafts.drafting import Proposal
from automations.manage import listing
from automations.manage.cards.controls import saved_card
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft
from automations.model.definition.parsing import Reading, read_spec
from automations.model.definition.spec import Spec
from automations.runs import browsing
from automations.store.context import Service
from automations.support.errors import Invalid
from bot import history_views
from bot.cli import editor, lanes, records, tables
from bot.cli.completion import complete_name, name_argument
from bot.cli.output import json_option, print_json, say, table, warn
from bot.cli.session import OPERATOR, with_service

T = TypeVar("T")


@click.command("import")
@click.argument("file", type=click.File("rb"))
@json_option
@with_service
async def import_(service: Service, file: BinaryIO, as_json: bool) -> None:
    """Create or change automations from a JSON file of one, or of a list. FILE may be - for standard input.

    One that matches by id, or by a name that only one automation has, becomes its next version. If any
    entry is bad, each bad one is named and nothing is saved.
    """
    gc.disable()  # all that it builds is kept until the commit, so each search for garbage would be wasted
    try:
        imported = await transfer.import_specs(service, OPERATOR, file.read(transfer.MAX_BYTES + 1))
    except Invalid as error:
        raise Invalid(f"{getattr(file, 'name', '<stdin>')}: {error}") from None
    finally:
        gc.enable()
    rows = [
        {**records.saved_json(one.saved), "assumed": one.assumed, "warnings": one.warnings}
        for one in imported
    ]
    if as_json:
        print_json(rows)
    else:
        lines = [(row["id"], row["name"], row["status"], row["next_run"], row["version"]) for row in rows]
        table(["Id", "Name", "Status", "Next run", "Version"], lines, empty="The list is empty.")
    remarks: dict[str, list[str]] = {}
    for row, one in zip(rows, imported, strict=True):
        for remark in (*(f"Assumed: {sentence}" for sentence in one.assumed), *one.warnings):
            remarks.setdefault(remark, []).append(row["name"])
        if isinstance(one.saved, Draft):
            warn(_offered(one.saved))
    for remark, (first, *others) in remarks.items():
        warn(f"{first}{f' and {len(others):,} more' if others else ''}: {remark}")


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=complete_name)
@click.option("--json", is_flag=True, expose_value=False, help="It prints JSON either way.")
@with_service
async def export(service: Service, names: tuple[str, ...]) -> None:
    """Print automations as JSON that `import` takes back: those named, or all, archived ones included."""
    if names:
        specs = [await _exported(service, name) for name in names]
    else:
        specs = [transfer.exported(automation) async for automation in listing.everything(service)]
    print_json(specs, indented=True)


async def _exported(service: Service, name: str) -> dict[str, Any]:
    try:
        return transfer.exported(await browsing.automation(service, OPERATOR, name))
    except browsing.NoAutomation as missing:
        return await lanes.spec_elsewhere(name, missing)


@click.command()
@name_argument
@json_option
@with_service
async def edit(service: Service, name: str, as_json: bool) -> None:
    """Change an automation, as JSON, in $VISUAL or $EDITOR. For a new schedule, write {"when": "words"}."""
    automation = await browsing.automation(service, OPERATOR, name)

    async def save(reading: Reading) -> Automation | Draft:
        proposal = Proposal(reading.spec, reading.assumed, target=automation.id, version=automation.version)
        return await approval.submit(service, OPERATOR, proposal)

    report_saved(await in_editor(service, automation.spec, automation.timezone, save) or automation, as_json)


async def in_editor(
    service: Service, spec: Spec, zone: str, save: Callable[[Reading], Awaitable[T]]
) -> T | None:
    """Edit a spec until `save` takes it. None if it was left as it was; a refused edit is kept in a file."""
    zone = spec.schedule.timezone if spec.schedule else zone

    async def read_and_save(data: Any) -> T | None:
        reading = read_spec(data, zone=zone, now=service.clock())
        if reading.spec == spec:
            return None
        saved = await save(reading)
        for sentence in reading.assumed:
            warn(f"Assumed: {sentence}")
        return saved

    return await editor.until_saved(spec.written(), read_and_save)


@click.group()
def version() -> None:
    """List, show and restore an automation's versions."""


@version.command("list")
@name_argument
@json_option
@with_service
async def list_versions(service: Service, name: str, as_json: bool) -> None:
    """Who changed what, newest first."""
    found = await history_views.versions(service, OPERATOR, name)
    tables.versions([one.as_json() for one in found], as_json)


@version.command("show")
@name_argument
@click.argument("number", type=int)
@click.option("--json", is_flag=True, expose_value=False, help="It prints JSON either way.")
@with_service
async def show_version(service: Service, name: str, number: int) -> None:
    """Print one version as JSON."""
    print_json(await history_views.version_spec(service, OPERATOR, name, number), indented=True)


@version.command()
@name_argument
@click.argument("number", type=int)
@json_option
@with_service
async def restore(service: Service, name: str, number: int, as_json: bool) -> None:
    """Go back to an earlier version, by saving it as the next one."""
    report_saved(await approval.restore(service, OPERATOR, name, number), as_json)


def report_saved(saved: Automation | Draft, as_json: bool) -> None:
    if isinstance(saved, Draft):
        warn(_offered(saved))
    if as_json:
        print_json(records.saved_json(saved))
    elif isinstance(saved, Automation):
        say(f"{saved.name}: {saved_card(saved).status}")


def _offered(draft: Draft) -> str:
    why = (
        "another person has to approve it"
        if draft.needs_another
        else "it would show something to people who cannot see it now"
    )
    return f"{draft.spec.name}: not saved yet, because {why}. See `daybook draft show {draft.id}`."
