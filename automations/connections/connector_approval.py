"""Deciding on a gated call that was asked for in chat. The agent cannot import this module."""

from automations.connections import connectors
from automations.connections.cards import answer_card
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.connectors import (
    Answer,
    PendingCall,
)
from automations.model.workspace.members import Member
from automations.people import access, audit, members
from automations.store import outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure, NotFound, Stale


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
            raise NotFound("That request no longer exists. Ask again.")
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
