"""Making drafts and showing their cards. Nothing here can approve one."""

from collections.abc import Sequence
from dataclasses import dataclass

from automations.connections import connector_offers
from automations.drafts import today
from automations.drafts.cards import draft_card, replaced_card
from automations.drafts.resolving import resolve
from automations.model.definition import drafts
from automations.model.definition.automation import Automation
from automations.model.definition.declaration import FIXED, ID_PREFIX
from automations.model.definition.drafts import Draft, Start, Target
from automations.model.definition.spec import Spec
from automations.model.execution import provenance
from automations.model.messaging.card import Card
from automations.model.messaging.places import Place
from automations.model.workspace.audit import DAYBOOK
from automations.model.workspace.members import Member, Policy
from automations.people import access, audit, members
from automations.runs import browsing
from automations.schedule import Expected
from automations.store import layout, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure, Forbidden, NotFound, Stale
from automations.support.values import new_id

NO_DRAFT = "There is no draft with that id that you can see. It may have expired."
MOVED = "Out of date: @{} changed it. The new card is in a direct message."
READ_AT_ONCE = 100


@dataclass(frozen=True)
class Proposal:
    spec: Spec
    assumed: Sequence[str] = ()
    target: str | None = None  # the id of the automation that it changes
    version: int | None = None  # the version that its author was looking at
    local_model: bool = False
    defaults: Sequence[str] = ()  # what was assumed about anything but the schedule
    from_file: bool = False


async def compose(
    service: Service, actor: str, proposal: Proposal, place: Place, *, replacing: Draft | None = None
) -> Draft:
    """A resolved draft that is not stored yet. With `replacing`, it is that draft's next revision and card."""
    author = await members.allowed(service, actor, "ask")
    if replacing and actor != replacing.requester.id:
        author.require("edit")
    target = replacing.target if replacing else None
    target_id = target.id if target else proposal.target
    before = await browsing.find(service, author, target_id) if target_id else None
    if before:
        if before.id.startswith(ID_PREFIX):
            raise Forbidden(f'"{before.name}" cannot be changed. {FIXED}')
        require_version(before, target.version if target else proposal.version or before.version)
        target = Target(
            id=before.id,
            version=before.version,
            spec=before.spec,
            private_to=before.reach.private_to,
            status=before.status,
            skips=before.skips,
        )
    requester = await members.member(service, replacing.requester.id) if replacing else author
    resolved = await resolve(service, proposal.spec, [requester, author], before)
    policy = await members.policy(service)
    assumed, earlier = (*proposal.assumed, *proposal.defaults), replacing.expected if replacing else ()
    draft = Draft(
        id=replacing.id if replacing else new_id(),
        revision=replacing.revision + 1 if replacing else 1,
        card=replacing.card + 1 if replacing else 1,
        spec=resolved.spec,
        reach=resolved.reach,
        problems=resolved.problems,
        warnings=resolved.warnings,
        target=target,
        assumed=assumed,
        expected=tuple(one for one in assumed if isinstance(one, Expected) or one in earlier),
        defaults=tuple(proposal.defaults),
        requester=requester.ref,
        edited_by=author.ref if author.id != requester.id else None,
        timezone=requester.timezone,
        places=(),
        needs_another=policy.second_approver or not author.may("approve"),
        price=_price(service, resolved.spec),
        allowance=service.catalogue.plan.monthly_credits,
        local_model=proposal.local_model,
        starts=replacing.starts if replacing else Start(),
        basis=replacing.basis if replacing else None,
        expires_at=service.clock() + drafts.LIFETIME,
    )
    if draft.missing_connectors:
        draft = draft.but(owners_to_ask=await connector_offers.owners_for(service, author))
    places = await _places(service, draft, place, policy)
    # A card may be seen by people who may not see the data that it is about.
    quotable = [await access.may_quote(service, one, where) for one in resolved.datasets for where in places]
    outlooks = resolved.outlooks if all(quotable) else ()
    values = tuple(value for one in outlooks for value in one.values)
    return draft.but(places=places, today=values, seen=today.outlook_rows(outlooks))


async def offer(tx: Transaction, draft: Draft) -> None:
    """Store a composed draft and show its card. `Stale` if the revision that it replaces has moved on."""
    if before := await tx.get(Draft, draft.id):
        before.require_current(draft.revision - 1, tx.now)
        for place in before.places:
            if place not in draft.places and draft.places[0].kind == "dm":
                moved = Card(title=before.spec.name, status=MOVED.format(draft.author.label))
                outbox.post(tx, place, moved, key=_card_key(before, place))
            elif before.card != draft.card or place not in draft.places:
                outbox.post(
                    tx, place, replaced_card(before, draft.author.label), key=_card_key(before, place)
                )
    for name in draft.missing_connectors:
        await connector_offers.ask_owners(tx, draft.owners_to_ask, name, draft.author)
    action = "redrafted" if before else "drafted"
    audit.log(tx, draft.author, action, draft.id, draft.spec.name, draft.private_to)
    show(tx, draft)


def show(tx: Transaction, draft: Draft) -> None:
    """Store a draft, and post or update its card."""
    tx.put(draft, kept=drafts.KEPT)
    tx.plan("drafts", draft.id, draft.expires_at if draft.status == "open" else None)
    card = draft_card(draft, tx.now)
    for place in draft.places:
        outbox.post(tx, place, card, key=_card_key(draft, place))


async def find(service: Service, member: Member, id: str) -> Draft:
    draft = await service.store.get(Draft, id)
    if draft is None or not await _visible(service, member, draft):
        raise NotFound(NO_DRAFT)
    return draft


async def details(service: Service, actor: str, id: str) -> Card:
    """What its card keeps behind Details."""
    card = draft_card(await find(service, await members.allowed(service, actor, "ask"), id), service.clock())
    return Card(title=card.title, status="Details", rows=card.details)


async def waiting_for(service: Service, actor: str, *, limit: int) -> list[Draft]:
    """The open drafts that this person could approve, newest first."""
    member = await members.allowed(service, actor, "view")
    if not member.may("approve"):
        return []
    ids = await layout.agenda("drafts").highest(service.store)
    found: list[Draft] = []
    for start in range(0, len(ids), READ_AT_ONCE):
        for draft in await service.store.get_many(Draft, ids[start : start + READ_AT_ONCE]):
            own = draft.needs_another and actor in (draft.requester.id, draft.author.id)
            if not own and draft.expires_at > service.clock() and await _visible(service, member, draft):
                found.append(draft)
                if len(found) == limit:
                    return found
    return found


async def expire(service: Service, id: str) -> None:
    async def work(tx: Transaction) -> None:
        draft = await tx.get(Draft, id)
        if draft is None or draft.status != "open":
            tx.plan("drafts", id, None)
        elif draft.expires_at > tx.now:
            tx.plan("drafts", id, draft.expires_at)
        else:
            audit.log(tx, DAYBOOK, "expired", id, draft.spec.name, draft.private_to)
            show(tx, draft.but(status="expired"))

    await service.transact(work)


def require_version(automation: Automation, version: int) -> None:
    if automation.version != version:
        raise Stale(
            f'@{automation.keeper.label} has changed "{automation.name}" in the meantime, so nothing was saved. '
            "Start again from its current version."
        )


async def _visible(service: Service, member: Member, draft: Draft) -> bool:
    involved = member.id in (draft.requester.id, draft.author.id) or (
        draft.needs_another and member.may("approve")
    )
    owners = [draft.requester.id, draft.author.id]
    made = provenance.of_spec(draft.spec, draft.reach, member.id if involved else "", owners)
    return await access.may_see(service, member, made._replace(private_to=draft.private_to))


async def _places(service: Service, draft: Draft, place: Place, policy: Policy) -> tuple[Place, ...]:
    """Where it was asked for, and the approvals channel if it needs another person and may be seen there."""
    approvals = policy.approvals_channel
    wanted = approvals and draft.needs_another and approvals.id != place.id
    if approvals and wanted and await access.fit_for(service, approvals, draft.spec, draft.private_to):
        return place, approvals
    return (place,)


def _price(service: Service, spec: Spec) -> int:
    try:
        return service.catalogue.choose(spec.model).price
    except Failure:
        return 0


def _card_key(draft: Draft, place: Place) -> str:
    return f"draft:{draft.id}:{draft.card}:{place.id}"
