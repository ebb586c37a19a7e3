"""Finding and reading automations and runs. What a person may not see reads as if it did not exist."""

from dataclasses import dataclass

from automations import runs as run_rules
from automations.automation import Automation, Version
from automations.errors import Invalid, NotFound
from automations.runs import Run
from automations.service import access, members
from automations.service.context import Service
from automations.slots import Slot, outcome_of
from automations.workspace.members import Member

NO_AUTOMATION = "There is no automation by that name or id that you can see."
NO_RUN = "There is no run with that id that you can see."


class Ambiguous(Invalid):
    def __init__(self, matches: list[Automation]) -> None:
        ids = ", ".join(automation.id for automation in matches)
        super().__init__(f'Several automations are called "{matches[0].name}". Use one of their ids: {ids}.')
        self.matches = matches


@dataclass(frozen=True)
class Page:
    automations: list[Automation]
    more: str | None  # pass as `after` for the next page


async def visible(service: Service, member: Member, automation: Automation) -> bool:
    return await access.in_circles(service, member, automation.reach.private_to, keeper=automation.keeper.id)


async def find(service: Service, member: Member, name: str) -> Automation:
    """By id, or by a name that only one of those the member can see has."""
    store = service.store
    by_id = await store.get(Automation, name)
    ids = [] if by_id else await store.named("automations:all", " ".join(name.split()))
    candidates = [by_id] if by_id else await store.get_many(Automation, ids)
    matches = [automation for automation in candidates if await visible(service, member, automation)]
    if not matches:
        raise NotFound(NO_AUTOMATION)
    if len(matches) > 1:
        raise Ambiguous(matches)
    return matches[0]


async def automation(service: Service, actor: str, name: str) -> Automation:
    return await find(service, await members.allowed(service, actor, "view"), name)


async def page(
    service: Service, actor: str, view: str = "listed", *, after: str | None = None, limit: int
) -> Page:
    """By name. Views: listed, all, archived, paused, failed, needs_attention, mine and `tag:<tag>`."""
    member = await members.allowed(service, actor, "view")
    index = f"automations:{f'owner:{actor}' if view == 'mine' else view.casefold()}"
    found: list[tuple[str, Automation]] = []
    size = limit + 1
    while len(found) <= limit and (entries := await service.store.listed(index, after=after, limit=size)):
        cursors = {id: cursor for cursor, id in entries}
        for one in await service.store.get_many(Automation, list(cursors)):
            if len(found) <= limit and await visible(service, member, one):
                found.append((cursors[one.id], one))
        after, size = entries[-1][0], size * 2
    return Page([one for _, one in found[:limit]], found[limit - 1][0] if len(found) > limit else None)


async def versions(service: Service, actor: str, name: str) -> list[Version]:
    """Newest first."""
    member = await members.allowed(service, actor, "view")
    found = await find(service, member, name)
    every = map(
        Version.model_validate_json, await service.store.call("LRANGE", f"versions:{found.id}", 0, -1)
    )
    return [
        one for one in every if await access.in_circles(service, member, one.private_to, keeper=one.by.id)
    ]


async def runs(service: Service, actor: str, name: str, *, offset: int = 0, limit: int = 20) -> list[Run]:
    """Newest first."""
    member = await members.allowed(service, actor, "view")
    found = await find(service, member, name)
    numbers = range(found.last_run - offset, found.first_run - 1, -1)[:limit]
    every = await service.store.get_many(Run, [run_rules.run_id(found.id, number) for number in numbers])
    return [
        one
        for one in every
        if await access.in_circles(service, member, one.reach.private_to, keeper=one.keeper)
    ]


async def find_run(service: Service, member: Member, id: str) -> Run:
    found = await service.store.get(Run, id)
    if found is None or not await access.in_circles(
        service, member, found.reach.private_to, keeper=found.keeper
    ):
        raise NotFound(NO_RUN)
    return found


async def run(service: Service, actor: str, id: str) -> Run:
    return await find_run(service, await members.allowed(service, actor, "view"), id)


async def slots(service: Service, actor: str, name: str, *, limit: int = 20) -> list[Slot]:
    """What became of each time that it came due, newest first."""
    found = await automation(service, actor, name)
    raws = await service.store.call("LRANGE", f"slots:{found.id}", 0, limit - 1)
    every = [Slot.model_validate_json(raw) for raw in raws]
    ran = {one.id: one for one in await service.store.get_many(Run, [slot.run for slot in every if slot.run])}
    return [slot.but(outcome=outcome_of(ran[slot.run])) if slot.run in ran else slot for slot in every]
