"""Listing an automation's open items, and what people do about them.

`id` is an automation's name or id, or a run's id for the items that the run showed. `key` picks one item, and
without it all that are open are meant.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from automations.model.definition.automation import Automation
from automations.model.execution import provenance
from automations.model.execution.runs import Run
from automations.model.items.item import SNOOZE, Item, ItemList, Settled
from automations.model.messaging.card import Card
from automations.model.messaging.places import OPERATOR, Ref, privately
from automations.model.workspace.members import Member
from automations.people import access, audit, members
from automations.runs import browsing
from automations.runs.cards.items import items_card, marked_card, reopen_button
from automations.store import outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Invalid, NotFound, Stale

MAX_SNOOZE_DAYS = 366
NOT_OPEN = "That is not open, or no longer is, so nothing has changed."

Change = Callable[[Item, Member, datetime], Item]


@dataclass(frozen=True)
class Listing:
    automation: Automation
    items: list[Item]
    zone: tzinfo
    run: Run | None = None  # whose words they are in, if they were asked for by a run
    stored: ItemList | None = None  # None if there is none that this person may see

    @property
    def id(self) -> str:
        return self.run.id if self.run else self.automation.id


async def listed(service: Service, actor: str, id: str) -> Listing:
    """The open items, even those that are snoozed or have not waited long enough to be raised."""
    return await _listing(service, await members.allowed(service, actor, "view"), id)


async def as_card(service: Service, actor: str, id: str, start: int = 0) -> Card:
    found = await listed(service, actor, id)
    return items_card(found.automation.name, found.id, found.items, start, found.zone, service.clock())


async def done(service: Service, actor: str, id: str, key: str = "") -> Card:
    """Mark it done. A data check that finds it again reports it as new."""

    def change(item: Item, by: Member, now: datetime) -> Item:
        return item.resolved(Settled(at=now, how=f"Marked done by @{by.name}"))

    card = await _mark(service, actor, id, key, "marked done", change)
    return card.but(buttons=(reopen_button(f"{id}:{key}"),)) if key else card


async def reopen(service: Service, actor: str, id: str, key: str) -> Card:
    def change(item: Item, *_: object) -> Item:
        return item.but(state="open", settled=None)

    return await _mark(service, actor, id, key, "reopened", change, of_open=False)


async def acknowledge(service: Service, actor: str, id: str, key: str = "") -> Card:
    return await _mark(
        service, actor, id, key, "acknowledged", lambda item, by, _: item.but(acknowledged_by=by.ref)
    )


async def snooze(service: Service, actor: str, id: str, key: str = "", *, days: int = SNOOZE.days) -> Card:
    if not 1 <= days <= MAX_SNOOZE_DAYS:
        raise Invalid(f"A snooze lasts from 1 to {MAX_SNOOZE_DAYS} days.", field="days")
    return await _mark(
        service, actor, id, key, "snoozed", lambda item, _, now: item.but(snoozed_until=now + timedelta(days))
    )


async def assign(service: Service, actor: str, id: str, key: str = "", *, to: Ref | None = None) -> Card:
    """Assign it to the actor, unless `to` names someone.

    They are told, and later posts about it mention them.
    """
    listing = await listed(service, actor, id)
    person = await service.slack.person(to) if to else None
    if to and person is None:
        raise Invalid(f"I can't find one person called @{to.label}.", field="person")
    assignee = await members.member(service, person.id if person else actor)
    if not await _may_see(service, assignee, id, listing):
        what = "check" if listing.automation.spec.check else "automation"
        raise Invalid(f"@{assignee.name} cannot see this {what}. Choose someone who can.", field="person")
    return await _mark(
        service,
        actor,
        id,
        key,
        "assigned",
        lambda item, *_: item.but(assignee=assignee.ref),
        tell=assignee.id,
    )


# By the action of its button.
MARKS: dict[str, Callable[[Service, str, str, str], Awaitable[Card]]] = {
    "done": done,
    "reopen": reopen,
    "acknowledge": acknowledge,
    "snooze": snooze,
    "assign": assign,
}


async def as_they_stand(service: Service, run: Run) -> dict[str, Item]:
    """Those of a run's items that are still open, by key, with what people have done about them since."""
    stored = await service.store.get(ItemList, run.automation)
    return {one.key: one for one in _in_words_of(run, stored.open if stored else [])}


async def _listing(service: Service, member: Member, id: str) -> Listing:
    run = None
    try:
        automation = await browsing.find(service, member, id)
    except NotFound as unknown:
        try:
            run = await browsing.find_run(service, member, id)
        except NotFound:
            raise unknown from None
        if (owner := await service.store.get(Automation, run.automation)) is None:
            raise
        automation = owner
    stored = await service.store.get(ItemList, automation.id)
    if stored and not run:
        keeper = stored.keeper or automation.keeper.id
        made = provenance.of_automation(automation)._replace(
            sources=stored.sources, private_to=stored.private_to, keeper=keeper, quotes=True
        )
        # Under review, the list may hold what has not been posted, or what a reviewer took out.
        held = automation.spec.review_before_posting and member.id not in (OPERATOR, *automation.owners)
        stored = stored if not held and await access.may_see(service, member, made) else None
    zone = run.zone if run else automation.zone
    return Listing(automation, _in_words_of(run, stored.open if stored else []), zone, run, stored)


async def _may_see(service: Service, member: Member, id: str, listing: Listing) -> bool:
    try:
        return member.may("view") and (await _listing(service, member, id)).items == listing.items
    except NotFound:
        return False


async def _mark(
    service: Service,
    actor: str,
    id: str,
    key: str,
    verb: str,
    change: Change,
    *,
    tell: str = OPERATOR,
    of_open: bool = True,
) -> Card:
    member = await members.allowed(service, actor, "view")
    listing = await _listing(service, member, id)
    automation, run = listing.automation, listing.run
    # A Viewer may deal with what waits on them.
    theirs = [one.key for one in listing.items if actor in (ref.id for ref in one.people)]
    if key not in theirs:
        await members.allowed(service, actor, "run")

    async def work(tx: Transaction) -> Card:
        stored = await tx.get(ItemList, automation.id)
        if not (stored and listing.stored and (run or stored.private_to == listing.stored.private_to)):
            raise Stale(NOT_OPEN)
        chosen = [one for one in stored.items if one.is_open == of_open and key in ("", one.key)]
        changed = {one.key: change(one, member, tx.now) for one in chosen if _in_words_of(run, [one])}
        if not changed:
            raise Stale(NOT_OPEN if of_open else "That is not a settled item, so nothing has changed.")
        shown = _in_words_of(run, list(changed.values()))
        card = marked_card(automation.name, shown, f"{verb.capitalize()} by @{member.name}", listing.zone)
        after = stored.but(items=tuple(changed.get(one.key, one) for one in stored.items))
        if after == stored:
            return card
        tx.put(after)
        noun = "findings" if automation.spec.check else "items"
        audit.log(tx, member.ref, f"{verb} {noun}", automation.id, automation.name, stored.private_to)
        for thread in run.threads if run else ():
            outbox.post(tx, thread, card, run=listing.id)
        if tell not in (actor, OPERATOR, *automation.opted_out):
            outbox.post(tx, privately(tell), card.but(status=f"@{member.name} assigned this to you"))
        return card

    return await service.transact(work)


def _in_words_of(run: Run | None, items: list[Item]) -> list[Item]:
    """The items as this run showed them. A later run may have read what this one's readers may not see."""
    if run is None:
        return items
    shown = {one.key: one for one in run.items if one.is_open}
    return [
        shown[one.key]
        .with_marks_of(one)
        .but(**({} if one.is_open else {"state": one.state, "settled": one.settled}))
        for one in items
        if one.key in shown
    ]
