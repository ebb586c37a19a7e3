"""What only Owners do."""

import asyncio
from typing import Any

from automations.manage import builtins
from automations.model.definition.automation import Automation
from automations.model.execution import runs
from automations.model.messaging.places import Place, Ref
from automations.model.workspace.members import Grant, Member, Policy, Role
from automations.people import access, audit, members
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
        automation = await engine.cancel_all(service, tx, await engine.stored(tx, found.id), "Deleted.")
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

    async def work(tx: Transaction) -> Policy:
        before = await tx.get(Policy, "workspace") or Policy()
        policy = Policy.model_validate({**dict(before), **changes})
        tx.put(policy)
        for field, value in policy:
            if value != getattr(before, field):
                words = value.words if isinstance(value, Place) else "on" if value else "off"
                audit.log(tx, owner.ref, "changed a setting", field, f"{field}: {words}")
        return policy

    policy = await service.transact(work)
    if changes.get("paused"):
        await _cancel_everything(service, f"Everything was paused by @{owner.name}.")
    return policy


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
