"""Using connectors. Registering them, and approving a call, are elsewhere: the agent cannot import those."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from automations.connections import connector_offers
from automations.connections.cards import call_card
from automations.model.messaging.places import Place
from automations.model.workspace import vendors
from automations.model.workspace.connectors import (
    CALL_KEPT,
    CALL_LIFETIME,
    Answer,
    Connector,
    ConnectorTool,
    NotConnected,
    PendingCall,
    SignInNeeded,
)
from automations.people import members
from automations.store import layout, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure, Invalid
from automations.support.values import new_id

if TYPE_CHECKING:
    from automations.connections.mcp_client import Credential

MAX_ARGUMENTS = 10_000  # characters: whoever approves a call has to read all of it


async def listed(service: Service, actor: str) -> list[Connector]:
    """By name. Some services put a secret in the URL, so only Owners are given it."""
    owner = (await members.allowed(service, actor, "view")).may("administer")
    ids = await layout.CONNECTORS.members(service.store)
    found = await service.store.get_many(Connector, ids)
    return [one.but(sealed_token=None, url=one.url if owner else "") for one in found]


async def stored(service: Service, name: str) -> Connector | None:
    """A connector by its own name, or by that of its vendor's product: "Jira" finds Atlassian."""
    found = await service.store.get(Connector, name.strip().removeprefix("@").casefold())
    if found is None and (vendor := vendors.named(name)):
        return await service.store.get(Connector, vendor.name.casefold())
    return found


async def find(service: Service, name: str) -> Connector:
    if connector := await stored(service, name):
        return connector
    if vendor := vendors.named(name):
        raise NotConnected(vendor.name)
    raise Failure(
        f'There is no connector called "{name}". An Owner can add one with `daybook connector add`.',
        permanent=True,
        own=True,
    )


async def tools(service: Service, connector: Connector) -> list[ConnectorTool]:
    """A connector's tools, asked for afresh each time, because one that was read-only may no longer be."""
    async with _reaching(service, connector) as credential:
        from automations.connections import mcp_client

        return await mcp_client.list_tools(connector.url, credential)


async def call(service: Service, connector: Connector, tool: str, arguments: dict[str, Any]) -> Answer:
    """The caller has already decided that this tool may be used."""
    async with _reaching(service, connector) as credential:
        from automations.connections import mcp_client

        return await mcp_client.call_tool(connector.url, credential, tool, arguments)


async def ask(
    service: Service, actor: str, place: Place, connector: Connector, tool: str, arguments: dict[str, Any]
) -> PendingCall:
    """Store a gated call, and post the card that asks for its approval."""
    member = await members.allowed(service, actor, "ask")
    if len(json.dumps(arguments, ensure_ascii=False)) > MAX_ARGUMENTS:
        raise Invalid(f"A call that needs approval can have {MAX_ARGUMENTS:,} characters of arguments.")
    pending = PendingCall(
        id=new_id(),
        connector=connector.name,
        url=connector.url,
        tool=tool,
        arguments=arguments,
        requester=member.ref,
        place=place,
        expires_at=service.clock() + CALL_LIFETIME,
    )

    async def work(tx: Transaction) -> None:
        show(tx, pending)

    await service.transact(work)
    return pending


def show(tx: Transaction, pending: PendingCall) -> None:
    tx.put(pending, kept=CALL_KEPT)
    outbox.post(tx, pending.place, call_card(pending), key=f"call:{pending.id}")


async def load_sdk() -> None:
    """Off the event loop, which the import would hold up for a second."""
    await asyncio.to_thread(import_module, "automations.connections.oauth")


@asynccontextmanager
async def _reaching(service: Service, connector: Connector) -> AsyncIterator["Credential"]:
    await load_sdk()
    from automations.connections import oauth

    opening = f"The connector {connector.name} cannot be used."
    try:
        if connector.authorization:
            yield oauth.auth_for(service, connector.url, connector.authorization)
        else:
            yield service.vault.unseal(connector.sealed_token) if connector.sealed_token else None
    except SignInNeeded as refusal:
        await connector_offers.note_refusal(service, connector, refusal)
        raise SignInNeeded(f"{opening} {refusal}", refusal.challenge) from None
    except Failure as failure:
        raise Failure(
            f"{opening} {failure}",
            permanent=failure.permanent,
            own=failure.own,
            retry_after=failure.retry_after,
        ) from None
    if connector.lapsed:
        await connector_offers.note_recovery(service, connector)
