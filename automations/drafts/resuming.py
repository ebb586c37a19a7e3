"""A draft that was waiting for a connector carries on once an Owner has connected it."""

from automations.connections import connectors
from automations.drafts import drafting, today
from automations.drafts.resolving import resolve
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft
from automations.model.messaging.card import Card
from automations.people import members
from automations.store import outbox
from automations.store.context import Service
from automations.store.transaction import Transaction


async def attend(service: Service, id: str) -> None:
    """A draft comes due when it expires, and when a connector that it needs is added."""
    draft = await service.store.get(Draft, id)
    if draft and draft.status == "open" and draft.expires_at > service.clock():
        added = [name for name in draft.missing_connectors if await connectors.stored(service, name)]
        if added:
            return await _resume(service, draft, added)
    return await drafting.expire(service, id)


async def _resume(service: Service, before: Draft, added: list[str]) -> None:
    people = [await members.member(service, one.id) for one in (before.requester, before.author)]
    target = await service.store.get(Automation, before.target.id) if before.target else None
    resolved = await resolve(service, before.spec, people, target)
    draft = before.but(
        revision=before.revision + 1,
        spec=resolved.spec,
        reach=resolved.reach,
        problems=resolved.problems,
        warnings=resolved.warnings,
    )
    draft = await today.added(service, draft)
    state = "has something else to fix: see its card" if draft.problems else "is ready to approve"
    notice = Card(status=f"{' and '.join(added)} is connected, and “{draft.spec.name}” {state}.")

    async def work(tx: Transaction) -> None:
        if await tx.get(Draft, draft.id) == before:  # whatever changed it has planned it afresh
            drafting.show(tx, draft)
            outbox.post(tx, draft.places[0], notice)

    await service.transact(work)
