"""Who an actor is right now. Roles are looked up on every call and never carried in a request."""

from automations.model.messaging.places import OPERATOR, Ref
from automations.model.workspace.members import Action, Grant, Member, Policy, role_of
from automations.store import indexes
from automations.store.context import Service


async def policy(service: Service) -> Policy:
    return await service.store.get(Policy, "workspace") or Policy()


async def member(service: Service, actor: str) -> Member:
    if actor == OPERATOR:
        return Member(id=OPERATOR, name=OPERATOR, role="owner", timezone=service.timezone)
    person = await service.slack.person(Ref(id=actor))
    if person is None:
        return Member(id=actor, name=actor, role="none", timezone=service.timezone, full=False)
    chosen = await policy(service)
    return Member(
        id=actor,
        name=person.name,
        role=role_of(person, await service.store.get(Grant, actor)),
        timezone=person.timezone or service.timezone,
        full=person.standing in ("admin", "member"),
        editors_delete=chosen.editors_delete,
        unconfirmed=chosen.unconfirmed and person.standing != "admin",
    )


async def allowed(service: Service, actor: str, action: Action) -> Member:
    """The actor, or `Forbidden`."""
    found = await member(service, actor)
    found.require(action)
    return found


async def owners(service: Service) -> list[str]:
    """The workspace's Owners in Slack, or the operator where there is no Slack."""
    if service.directory is None:
        return [OPERATOR]
    candidates = [person.id for person in await service.directory.admins()]
    candidates += [id for _, id in await service.store.listed(indexes.GRANTS)]
    return [id for id in dict.fromkeys(candidates) if (await member(service, id)).role == "owner"]
