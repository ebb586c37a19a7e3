"""`daybook key`: the keys that MCP clients present."""

from typing import Any

import click

from automations.model.workspace.keys import Key, Scope
from automations.people import keys
from automations.store.context import Service
from bot.cli.operating.workspace import ref_of
from bot.cli.output import brief, json_option, print_json, say, stamp, table, warn
from bot.cli.session import OPERATOR, with_service


@click.group()
def key() -> None:
    """Create, list and revoke keys for the MCP server."""


@key.command()
@click.option("--scope", type=click.Choice(["read", "write"]), required=True)
@click.option(
    "--as", "who", metavar="@PERSON", help="The member whose rights it has. By default, the operator."
)
@click.option("--label", default="", help="What it is for.")
@json_option
@with_service
async def create(service: Service, scope: Scope, who: str | None, label: str, as_json: bool) -> None:
    """Print a new key. It is shown this once."""
    member = ref_of(who) if who else None
    made, text = await keys.create(service, OPERATOR, scope, who=member, label=label)
    if as_json:
        print_json({"key": text, **_facts(made)})
    else:
        say(text or "")
        warn(f"Keep it now: it is not shown again. `daybook key revoke {made.id}` ends it.")
    if member is None and service.directory:
        warn("It acts as the operator, who sees what comes from private channels too. --as narrows that.")


@key.command("list")
@json_option
@with_service
async def list_(service: Service, as_json: bool) -> None:
    """List the keys, without their secrets."""
    rows = [_facts(one) for one in await keys.listed(service, OPERATOR)]
    if as_json:
        return print_json(rows)
    lines = [(r["id"], r["scope"], f"@{r['member']}", r["label"], brief(r["created_at"])) for r in rows]
    empty = "No keys yet. Make one with `daybook key create --scope read`."
    return table(["Id", "Scope", "Acts as", "Label", "Created"], lines, empty=empty)


@key.command()
@click.argument("id")
@json_option
@with_service
async def revoke(service: Service, id: str, as_json: bool) -> None:
    """End a key at once. ID is its id, or the key itself."""
    revoked = await keys.revoke(service, OPERATOR, id.strip())
    if as_json:
        return print_json({**_facts(revoked), "revoked": True})
    return say(f"Revoked {revoked.id}.")


def _facts(one: Key) -> dict[str, Any]:
    return {
        "id": one.id,
        "scope": one.scope,
        "member": one.member.label,
        "label": one.label,
        "created_by": one.created_by.label,
        "created_at": stamp(one.created_at),
        "collected": one.digest is not None,
    }
