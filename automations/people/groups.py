"""The people whom a spec describes: by name, as a user group, or as a channel's members."""

from collections.abc import Sequence

from automations.model.messaging.places import Ref
from automations.model.workspace.members import Person
from automations.people import access
from automations.store.context import Service
from automations.support.errors import Failure

REACHABLE = ("admin", "member", "guest")  # Daybook cannot write to another organisation's people


async def ids_of(service: Service, people: Sequence[Ref], channels: Sequence[Ref] = ()) -> list[str]:
    """As the groups and channels are now."""
    ids: list[str] = []
    for ref in people:
        if not ref.is_group:
            ids.append(ref.id)
        elif group := await service.slack.group(ref):
            ids += group.members
        else:
            raise Failure(
                f"The user group @{ref.label} no longer exists. Name another.", permanent=True, own=True
            )
    for ref in channels:
        if await service.slack.channel(ref) is None:
            raise access.unseen(ref)
        ids += sorted(await service.slack.members(ref.id))
    return list(dict.fromkeys(ids))


async def reachable(service: Service, people: Sequence[Ref], channels: Sequence[Ref] = ()) -> list[Person]:
    ids = await ids_of(service, people, channels)
    found = await service.slack.people([Ref(id=id) for id in ids])
    return [person for person in found if person and person.standing in REACHABLE]
