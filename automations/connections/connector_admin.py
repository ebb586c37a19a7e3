"""Registering connectors, and deciding on their gated calls. The agent cannot import this module."""

import re
from urllib.parse import urlsplit

from automations.connections import connectors
from automations.connections.cards import answer_card
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.connectors import Answer, Connector, ConnectorTool, PendingCall
from automations.model.workspace.members import Member
from automations.people import access, audit, members
from automations.store import layout, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure, Invalid, NotFound, Stale

# Short and plain, because it is typed after an "@" and becomes part of its tools' names.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,29}")
_TOKEN = re.compile(r"[!-~]{1,8000}")  # what a header can carry


async def register(
    service: Service, actor: str, name: str, url: str, token: str | None
) -> tuple[Connector, list[ConnectorTool]]:
    """Add a connector, or replace the one of this name, once it has answered with its tools."""
    owner = await members.allowed(service, actor, "administer")
    if not _NAME.fullmatch(name := name.strip()):
        raise Invalid("A connector's name is up to 30 letters, digits, dashes or underscores.", field="name")
    token = (token or "").strip().removeprefix("Bearer ")
    if token and not _TOKEN.fullmatch(token):
        raise Invalid("A token is one line of ASCII characters, without spaces.", field="token")
    connector = Connector(
        id=name.casefold(),
        name=name,
        url=_checked(url.strip()),
        sealed_token=service.vault.seal(token) if token else None,
        added_by=owner.ref,
        added_at=service.clock(),
    )
    tools = await connectors.tools(service, connector)

    async def work(tx: Transaction) -> None:
        action = "replaced" if await tx.get(Connector, connector.id) else "added"
        tx.put(connector)
        layout.CONNECTORS.add(tx, connector.id)
        audit.log(tx, owner.ref, f"{action} a connector", connector.id, name)

    await service.transact(work)
    return connector.but(sealed_token=None), tools


async def remove(service: Service, actor: str, name: str) -> Connector:
    owner = await members.allowed(service, actor, "administer")

    async def work(tx: Transaction) -> Connector:
        connector = await tx.get(Connector, name.casefold())
        if connector is None:
            raise NotFound(f'There is no connector called "{name}".')
        tx.remove(Connector, connector.id)
        layout.CONNECTORS.remove(tx, connector.id)
        audit.log(tx, owner.ref, "removed a connector", connector.id, connector.name)
        return connector.but(sealed_token=None)

    return await service.transact(work)


async def approve_call(service: Service, actor: str, id: str) -> None:
    """Make the call and post its answer. The decision is stored first, so the call is made at most once."""
    pending = await _decide(service, await members.allowed(service, actor, "approve"), id, "approved")
    try:
        connector = await connectors.find(service, pending.connector)
        if connector.url != pending.url:
            raise Failure("The connector has been replaced since this was asked. Ask again.", permanent=True)
        answer = await connectors.call(service, connector, pending.tool, pending.arguments)
    except Failure as failure:
        doubt = "" if failure.permanent else " Check there whether it took effect before asking again."
        answer = Answer(text=f"{failure}{doubt}", failed=True)

    async def work(tx: Transaction) -> None:
        outbox.post(tx, pending.place, answer_card(pending, answer))

    await service.transact(work)


async def reject_call(service: Service, actor: str, id: str) -> None:
    await _decide(service, await members.allowed(service, actor, "ask"), id, "rejected")


async def _decide(service: Service, member: Member, id: str, status: str) -> PendingCall:
    async def work(tx: Transaction) -> PendingCall:
        pending = await tx.get(PendingCall, id)
        if pending is None or not await _sees(service, member, pending):
            raise NotFound("That request no longer exists.")
        own = member.id == pending.requester.id
        if not own:
            member.require("approve")
        if pending.decided_by:
            raise Stale(f"This was already {pending.status} by @{pending.decided_by.label}.")
        if tx.now >= pending.expires_at:
            raise Stale("This request has expired. Ask again.")
        connectors.show(tx, pending := pending.but(status=status, decided_by=member.ref))
        audit.log(tx, member.ref, f"{status} a call", id, f"{pending.connector}: {pending.tool}")
        return pending

    return await service.transact(work)


async def _sees(service: Service, member: Member, pending: PendingCall) -> bool:
    if member.id in (OPERATOR, pending.requester.id):
        return True
    audience = await access.place_audience(service, pending.place)
    return audience is not None and await access.sees(service, member, audience)


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise Invalid("A connector's URL starts with https:// or http://, and names a host.", field="url")
    if parts.username or parts.password:
        raise Invalid("Give the secret as the token, which is encrypted, and not in the URL.", field="url")
    return url
