"""Handing all of one person's automations to another. The Owner who does it learns nothing of the private ones."""

from collections import defaultdict
from typing import Literal

from automations.drafts import saving
from automations.drafts.drafting import Proposal, compose
from automations.manage import builtins, leavers, listing
from automations.model.definition import automation as rules
from automations.model.definition.automation import Automation
from automations.model.definition.spec import Spec
from automations.model.execution.runs import Run, run_id
from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.places import Ref, privately
from automations.model.messaging.words import counted
from automations.model.workspace.members import Member
from automations.people import audit, members
from automations.runs import browsing, engine
from automations.store import indexes, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import DaybookError, Invalid, Unavailable

Outcome = Literal["handed", "offered", "archived", "left"]

MAX_OFFERS = 3  # people who are asked to take over one private automation
MAX_CONSIDERED = 50  # of its channel's members
MAX_NAMED = 10
HOW = "They run with this person's rights from now on. Private ones go only to people who may see them."


async def hand_over(service: Service, actor: str, leaver: Ref, successor: Ref) -> Card:
    """Each automation is its own commit, so after an interruption the same request finishes the rest."""
    owner = await members.allowed(service, actor, "administer")
    old = await members.member(service, await listing.owner_named(service, leaver))
    new = await _successor(service, successor, old)
    gone = await leavers.has_left(service, old.id)
    ids = [id for _, id in await service.store.listed(indexes.automations(f"owner:{old.id}"))]
    outcomes: dict[Outcome, list[Automation]] = defaultdict(list)
    for automation in await service.store.get_many(Automation, ids):
        outcomes[await _pass_on(service, automation, owner, old, new, gone=gone)].append(automation)
    handed = await browsing.seen_by(service, new, outcomes["handed"])

    async def work(tx: Transaction) -> None:
        detail = f"from @{old.name} to @{new.name}: {counted(len(outcomes['handed']), 'automation')}"
        audit.log(tx, owner.ref, "handed over", old.id, detail)
        if handed and new.id != actor:
            status = f"@{owner.name} has handed you {counted(len(handed), 'automation')} of @{old.name}'s."
            outbox.post(tx, privately(new.id), Card(status=status, rows=(_names(handed),)))

    await service.transact(work)
    return Card(status=_summary(outcomes, old, new))


async def _successor(service: Service, ref: Ref, old: Member) -> Member:
    person = None if service.directory is None else await service.slack.person(ref)
    new = await members.member(service, person.id) if person else None
    if new is None or not new.may("approve") or new.id == old.id:
        raise Invalid(f"Hand them to an Editor or an Owner other than @{old.name}.", field="successor")
    return new


async def _pass_on(
    service: Service, automation: Automation, owner: Member, old: Member, new: Member, *, gone: bool
) -> Outcome:
    if f"@{old.id}" in automation.reach.private_to:
        return await _archive(service, automation, owner, old) if gone else "left"
    sees = await browsing.visible(service, new, automation)
    if automation.keeper.id != old.id:
        return await _change_requester(service, automation, new.ref if sees else automation.keeper)
    try:
        if sees and await _take(service, automation, owner, old, new, gone=gone):
            return "handed"
    except Unavailable:
        raise
    except DaybookError:
        pass  # someone has to look at it
    return await _offer(
        service, automation, old, [new] if sees else await _insiders(service, automation, old)
    )


async def _take(
    service: Service, automation: Automation, owner: Member, old: Member, new: Member, *, gone: bool
) -> bool:
    """Change the keeper. False if the automation would then read anything else, or reach anyone else."""
    if automation.builtin:
        await builtins.switch(service, owner.id, automation.id, on=False)
        await builtins.switch(service, new.id, automation.id, on=True)
        return True
    spec = _without(automation.spec, old.id) if gone else automation.spec
    proposal = Proposal(spec, target=automation.id, version=automation.version)
    draft = await compose(service, new.id, proposal, privately(new.id))
    read, was_read = ({(one.kind, one.id) for one in it.reach.sources} for it in (draft, automation))
    if draft.problems or read - was_read or automation.reach.unapproved(draft.reach.widenings):
        return False

    async def work(tx: Transaction) -> None:
        taken = await saving.install(service, tx, draft, new)
        if taken.requester.id == old.id:
            taken = taken.but(requester=new.ref)
        last = await tx.get(Run, run_id(taken.id, taken.last_run))
        if taken.status == "paused" and taken.status_reason and last and last.cause == "access":
            taken = rules.rearmed(taken.but(status="active", status_reason=None), tx.now)
        engine.arm(tx, taken)

    await service.transact(work)
    return True


def _without(spec: Spec, person: str) -> Spec:
    """The spec without the person who left. A deactivated account can be neither written to nor mentioned."""
    return spec.but(
        destinations=tuple(place for place in spec.destinations if place.id != person),
        mentions=tuple(one for one in spec.mentions if one.id != person),
    )


async def _change_requester(service: Service, automation: Automation, requester: Ref) -> Outcome:
    async def work(tx: Transaction) -> None:
        tx.put((await engine.stored(tx, automation.id)).but(requester=requester))

    await service.transact(work)
    return "handed" if requester != automation.keeper else "left"


async def _archive(service: Service, automation: Automation, owner: Member, old: Member) -> Outcome:
    if automation.builtin:
        await builtins.switch(service, owner.id, automation.id, on=False)
        return "archived"

    async def work(tx: Transaction) -> None:
        archived = (await engine.stored(tx, automation.id)).but(status="archived", next_run=None)
        await engine.cancel_all(service, tx, engine.arm(tx, archived), f"@{old.name} has left.")
        audit.log(tx, owner.ref, "archived", archived.id, archived.name, archived.reach.private_to)
        stopped = Card(title=archived.name, status=f"This has stopped, because @{old.name} has left.")
        for place in archived.spec.destinations:
            if place.kind == "dm" and place.id != old.id:
                outbox.post(tx, place, stopped)

    await service.transact(work)
    return "archived"


async def _insiders(service: Service, automation: Automation, old: Member) -> list[Member]:
    """Some Editors who may see it, with its requester first."""
    ids = [automation.requester.id]
    for circle in sorted(automation.reach.channels):
        ids += sorted(await service.slack.members(circle))[:MAX_CONSIDERED]
    found: list[Member] = []
    for id in dict.fromkeys(ids):
        if id != old.id and len(found) < MAX_OFFERS:
            member = await members.member(service, id)
            if member.may("approve") and await browsing.visible(service, member, automation):
                found.append(member)
    return found


async def _offer(service: Service, automation: Automation, old: Member, people: list[Member]) -> Outcome:
    buttons = [Button(action="take_over", label="Take over", value=automation.id, style="primary")]
    if automation.status == "paused":
        buttons.append(Button(action="resume", label="Resume", value=automation.id))
    status = f"It runs with the rights of @{old.name}, and needs a new owner. Can it be you?"
    card = Card(title=automation.name, status=status, buttons=tuple(buttons))

    async def work(tx: Transaction) -> None:
        for person in people:
            outbox.post(tx, privately(person.id), card, private_to=automation.reach.channels)

    await service.transact(work)
    return "offered" if people else "left"


def _names(automations: list[Automation]) -> Row:
    names = ", ".join(one.name for one in automations[:MAX_NAMED])
    rest = len(automations) - MAX_NAMED
    return Row(label="Now yours", text=f"{names}, and {rest:,} more" if rest > 0 else names)


def _summary(outcomes: dict[Outcome, list[Automation]], old: Member, new: Member) -> str:
    words: dict[Outcome, str] = {
        "handed": f"Handed to @{new.name}",
        "offered": "Offered to Editors who may see them",
        "archived": f"Archived, because they were for @{old.name} alone",
        "left": "Private, and left with those who may see them",
    }
    told = [f"{text}: {len(outcomes[outcome]):,}." for outcome, text in words.items() if outcomes[outcome]]
    return " ".join(told) or f"@{old.name} owns no automations."
