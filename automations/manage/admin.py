"""What only Owners do."""

import asyncio
import re
from decimal import Decimal
from itertools import chain
from typing import Any, get_args

from automations.drafts import duplicates
from automations.manage import builtins, leavers, listing
from automations.model.definition.automation import Automation
from automations.model.execution import runs
from automations.model.messaging.places import Place, Ref
from automations.model.workspace.credits import Kind
from automations.model.workspace.members import Grant, Member, Policy, Role
from automations.people import access, audit, members, prices
from automations.people.charges import in_dollars
from automations.runs import backlog, browsing, engine, history
from automations.store import indexes, layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Invalid


async def delete(service: Service, actor: str, name: str) -> Automation:
    """Stops its runs and removes its history. Its notes stay."""
    member = await members.allowed(service, actor, "delete")
    found = await browsing.find(service, member, name)
    builtins.require_own(found, "deleted")

    async def work(tx: Transaction) -> Automation:
        automation = await engine.stored(tx, found.id)
        backlog.take_from(tx, *automation.active, *automation.waiting)
        automation = await engine.cancel_all(service, tx, automation, "Deleted.")
        await history.forget(tx, automation)
        backlog.forget(tx, found.id)
        tx.remove(Automation, found.id)
        tx.plan("due", found.id, None)
        layout.versions(found.id).delete(tx)
        audit.log(tx, member.ref, "deleted", found.id, automation.name, automation.reach.private_to)
        return automation

    return await service.transact(work)


async def set_role(service: Service, actor: str, who: Ref, role: Role) -> Member:
    owner = await members.allowed(service, actor, "administer")
    person = await service.slack.person(who)
    if person is None or person.standing in ("bot", "gone"):
        raise Invalid(f"I can't find one person called @{who.label}.", field="person")
    if person.id == actor and role != "owner" and await members.owners(service) == [actor]:
        raise Invalid("You are the only Owner. Make someone else an Owner first.", field="role")

    async def work(tx: Transaction) -> None:
        tx.put(Grant(id=person.id, role=role))
        audit.log(tx, owner.ref, "set a role", person.id, f"@{person.name}: {role}")

    await service.transact(work)
    await leavers.announce(service, person.id)
    return await members.member(service, person.id)


async def granted(service: Service, actor: str) -> list[Member]:
    """The people whose role an Owner has set."""
    await members.allowed(service, actor, "administer")
    return [await members.member(service, id) for _, id in await service.store.listed(indexes.GRANTS)]


async def set_policy(service: Service, actor: str, **changes: Any) -> Policy:
    """Change some of `Policy`'s fields. Pausing everything also cancels every run in progress or waiting."""
    owner = await members.allowed(service, actor, "administer")
    if approvals := changes.get("approvals_channel"):
        changes["approvals_channel"] = await _usable_channel(service, owner, approvals)

    if changes.get("monthly_cap") is not None:
        changes["monthly_cap"] = _cap(service, changes["monthly_cap"])

    async def work(tx: Transaction) -> Policy:
        before = await tx.get(Policy, "workspace") or Policy()
        policy = Policy.model_validate({**dict(before), **changes})
        tx.put(policy)
        for field, value in policy:
            if value != getattr(before, field):
                audit.log(tx, owner.ref, "changed a setting", field, f"{field}: {_words(value)}")
        return policy

    policy = await service.transact(work)
    if changes.get("paused"):
        await _cancel_everything(service, f"Everything was paused by @{owner.name}.")
    return policy


def _words(setting: Place | Decimal | bool | None) -> str:
    if isinstance(setting, Decimal):
        return in_dollars(setting)
    return setting.words if isinstance(setting, Place) else "on" if setting else "off"


def _cap(service: Service, typed: str) -> Decimal | None:
    if (text := typed.strip().lower()) in ("", "none", "off"):
        return None
    amount = re.fullmatch(r"\$? ?((?:\d{1,3}(?:,\d{3}){1,2}|\d{1,9})(?:\.\d\d?)?)", text)
    if not (amount and (cap := Decimal(amount[1].replace(",", "")))):
        raise Invalid("Give the cap in US dollars, such as 250 or 19.50, or none.", field="monthly_cap")
    offered = [model for kind in get_args(Kind) for model in service.catalogue.offered(kind)]
    if unknown := [model.name for model in offered if not prices.is_known(model, service.clock())]:
        raise Invalid(
            f"A cap could not hold, because the price of {unknown[0]} is unknown. An operator can give it "
            "as dollars_per_million in the catalogue.",
            field="monthly_cap",
        )
    return cap


async def _usable_channel(service: Service, owner: Member, place: Place) -> Place:
    channel = await service.slack.channel(place.ref)
    if channel is None or not await access.can_open(service, owner, channel):
        raise Invalid(str(access.unseen(place.ref)), field="approvals_channel")
    if not channel.joined:
        raise Invalid(str(access.not_joined(channel)), field="approvals_channel")
    return Place(kind="channel", id=channel.id, name=channel.name)


async def _cancel_everything(service: Service, reason: str) -> None:
    async def cancel(id: str) -> None:
        async def work(tx: Transaction) -> None:
            if automation := await tx.get(Automation, id):
                await engine.cancel_all(service, tx, automation, reason)

        await service.transact(work)

    unfinished = await layout.agenda("runs").between(service.store)
    await asyncio.gather(*map(cancel, {runs.automation_of(id) for id in unfinished}))


async def duplicated(service: Service, actor: str) -> list[list[Automation]]:
    """The groups of automations that repeat one another, among those that this Owner may see."""
    owner = await members.allowed(service, actor, "administer")
    every = [one async for one in listing.everything(service)]
    groups = await asyncio.to_thread(duplicates.groups, every, service.clock())
    open_to = {one.id for one in await browsing.seen_by(service, owner, [*chain(*groups)])}
    seen = [[one for one in group if one.id in open_to] for group in groups]
    return [group for group in seen if len(group) > 1]
