"""`daybook connector`: the MCP servers that tasks and chat can use."""

from typing import Any

import click

from automations.connections import connector_admin, connectors
from automations.model.messaging.words import counted
from automations.model.workspace import vendors
from automations.model.workspace.connectors import Connector, SignInNeeded
from automations.store.context import Service
from automations.support.errors import Invalid
from bot.cli import piped
from bot.cli.output import json_option, print_json, say, stamp, table
from bot.cli.session import OPERATOR, with_service


@click.group()
def connector() -> None:
    """Add, list and remove connectors (MCP servers)."""


def _token(_: click.Context, __: click.Parameter, given: str | None) -> str | None:
    return piped.secret("Token") if given == "-" else given


@connector.command()
@click.argument("name")
@click.argument("url", required=False)
@click.option(
    "--token",
    is_flag=False,
    flag_value="-",
    callback=_token,
    help="A bearer token, or a scheme and its value. With no value it is asked for, or read from a pipe, "
    "and stays out of shell history.",
)
@click.option("--may-change", is_flag=True, help="For one known by name: do not use its read-only address.")
@json_option
@with_service
async def add(
    service: Service, name: str, url: str | None, token: str | None, may_change: bool, as_json: bool
) -> None:
    """Register the MCP server at URL, or replace the connector called NAME.

    GitHub, Linear, Jira, Confluence, Notion and Sentry need no URL. For a sign-in it prints a link.
    """
    if may_change:
        if url or (vendor := vendors.named(name)) is None:
            raise Invalid(f"--may-change chooses the address, so give no URL and one of: {vendors.NAMES}.")
        name, url = vendor.name, vendor.address(may_change=True)
    try:
        added, tools = await connector_admin.register(service, OPERATOR, name, url, token)
    except SignInNeeded as needed:
        if token:
            raise
        if (link := await connector_admin.link_to(service, OPERATOR, name, url)) is None:
            advice = "Give --token, or start `daybook web` or `daybook serve` and run this again to sign in."
            raise Invalid(f"{needed} {advice}") from None
        if as_json:
            return print_json({"name": name, "sign_in": link})
        return say(f"{name} is not added yet. Connect it here; the link works once:\n{link}")
    if as_json:
        print_json({**_facts(added), "tools": [{"name": tool.name, "gated": tool.gated} for tool in tools]})
        return None
    say(f"Added {added.name}, with {counted(len(tools), 'tool')}.")
    return table(["Tool", "Kind"], [(tool.name, "gated" if tool.gated else "read-only") for tool in tools])


@connector.command("list")
@json_option
@with_service
async def list_(service: Service, as_json: bool) -> None:
    """List the connectors. Tokens are never shown."""
    found = await connectors.listed(service, OPERATOR)
    if as_json:
        print_json([_facts(one) for one in found])
        return
    rows = [(one.name, one.url, f"@{one.added_by.label}", "lapsed" if one.lapsed else "") for one in found]
    table(
        ["Name", "URL", "Added by", "Sign-in"],
        rows,
        empty="No connectors yet. Add one with `daybook connector add`.",
    )


@connector.command()
@click.argument("name")
@json_option
@with_service
async def remove(service: Service, name: str, as_json: bool) -> None:
    """Remove a connector and its token. Tasks that name it fail until it is added again."""
    removed = await connector_admin.remove(service, OPERATOR, name)
    if as_json:
        print_json(_facts(removed))
    else:
        say(f"Removed {removed.name}.")


def _facts(one: Connector) -> dict[str, Any]:
    return {
        "name": one.name,
        "url": one.url,
        "added_by": one.added_by.label,
        "added_at": stamp(one.added_at),
        "lapsed": one.lapsed,
    }
