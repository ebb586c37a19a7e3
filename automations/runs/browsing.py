"""Finding and reading automations and runs. What a person may not see reads as if it did not exist."""

from collections import defaultdict
from dataclasses import dataclass

from automations.model.definition.automation import Automation, Version
from automations.model.execution import runs as run_rules
from automations.model.execution.runs import Run
from automations.model.execution.slots import Slot, outcome_of
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.members import Member
from automations.people import access, members
from automations.runs import archive
from automations.store import indexes, layout
from automations.store.context import Service
from automations.store.indexes import SEPARATOR
from automations.support.errors import Invalid, NotFound

EVERY, BUILTINS = indexes.automations("all"), indexes.automations("builtin")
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


@dataclass(frozen=True)
class Shelf:
    automations: list[Automation]
    offset: int
    total: int


async def visible(service: Service, member: Member, automation: Automation) -> bool:
    return await access.in_circles(service, member, automation.reach.private_to, keeper=automation.keeper.id)


async def find(service: Service, member: Member, name: str) -> Automation:
    """By id, or by a name that only one of those the member can see has."""
    store = service.store
    by_id = await store.get(Automation, name)
    name = " ".join(name.split())
    ids = [] if by_id else await store.named(EVERY, name) or await store.named(BUILTINS, name)
    candidates = [by_id] if by_id else await store.get_many(Automation, ids)
    matches = [automation for automation in candidates if await visible(service, member, automation)]
    matches = [automation for automation in matches if not automation.builtin] or matches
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
    """By name. Views: listed, all, archived, paused, failed, needs_attention, mine, builtin and `tag:<tag>`."""
    member = await members.allowed(service, actor, "view")
    index = _index(actor, view)
    found: list[tuple[str, Automation]] = []
    size, hidden = limit + 1, None
    while len(found) <= limit and (entries := await service.store.listed(index, after=after, limit=size)):
        if hidden is None and size > limit + 1:
            hidden = await _hidden(service, member)
        cursors = {id: cursor for cursor, id in entries if id not in (hidden or ())}
        for one in await service.store.get_many(Automation, list(cursors)[: limit + 1]):
            if len(found) <= limit and await visible(service, member, one):
                found.append((cursors[one.id], one))
        after = list(cursors.values())[limit] if len(cursors) > limit else entries[-1][0]
        size *= 2
    return Page([one for _, one in found[:limit]], found[limit - 1][0] if len(found) > limit else None)


async def shelf(service: Service, actor: str, view: str = "listed", *, offset: int = 0, limit: int) -> Shelf:
    """A numbered page of one of `page`'s views, with the total. An offset past the end gives the last page."""
    member = await members.allowed(service, actor, "view")
    hidden = await _hidden(service, member)
    ids = [id for _, id in await service.store.listed(_index(actor, view)) if id not in hidden]
    offset = min(offset, max(len(ids) - 1, 0) // limit * limit)
    found = await service.store.get_many(Automation, ids[offset : offset + limit])
    return Shelf([one for one in found if await visible(service, member, one)], offset, len(ids))


async def tags(service: Service, actor: str) -> list[str]:
    """The tags of the automations that this person may see, in lower case."""
    hidden = await _hidden(service, await members.allowed(service, actor, "view"))
    entries = await service.store.listed(indexes.TAGS)
    return list(dict.fromkeys(_listed_as(entry) for entry, id in entries if id not in hidden))


async def _hidden(service: Service, member: Member) -> set[str]:
    """The ids to leave out of a list unread. `visible` still has the last word on the rest."""
    if member.id == OPERATOR:
        return set()
    audiences: dict[str, list[str]] = defaultdict(list)
    for entry, id in await service.store.listed(indexes.PRIVATE):
        audiences[_listed_as(entry)].append(id)
    hidden: set[str] = set()
    joined = None
    for audience, ids in audiences.items():
        keeper, *circles = audience.split()
        channels = {circle for circle in circles if not circle.startswith("@")}
        if channels and joined is None:
            joined = await service.slack.private_channels(member.id)
        people = set(circles) - channels
        if channels.difference(joined or ()) or not await access.in_circles(
            service, member, people, keeper=keeper
        ):
            hidden.update(ids)
    return hidden


def _listed_as(entry: str) -> str:
    return entry.rpartition(SEPARATOR)[0]


def _index(actor: str, view: str) -> str:
    return indexes.automations(f"owner:{actor}" if view == "mine" else view.casefold())


async def versions(service: Service, actor: str, name: str) -> list[Version]:
    """Newest first."""
    member = await members.allowed(service, actor, "view")
    found = await find(service, member, name)
    every = await layout.versions(found.id).between(service.store)
    return [
        one for one in every if await access.in_circles(service, member, one.private_to, keeper=one.by.id)
    ]


async def runs(
    service: Service, actor: str, name: str, *, offset: int = 0, limit: int = 20, newest: int | None = None
) -> list[Run]:
    """Newest first, from the run with the number `newest` if that is given."""
    member = await members.allowed(service, actor, "view")
    found = await find(service, member, name)
    numbers = range((found.last_run if newest is None else newest) - offset, 0, -1)[:limit]
    ids = [run_rules.run_id(found.id, number) for number in numbers]
    recent = sum(number >= found.first_run for number in numbers)
    every = await service.store.get_many(Run, ids[:recent])
    if ids[recent:] and await archive.exist(service, found.id):
        every += filter(None, [await archive.find(service, id) for id in ids[recent:]])
    return [
        one
        for one in every
        if await access.in_circles(service, member, one.reach.private_to, keeper=one.keeper)
    ]


async def find_run(service: Service, member: Member, id: str) -> Run:
    found = await service.store.get(Run, id) or await archive.find(service, id)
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
    every = await layout.slots(found.id).between(service.store, 0, limit - 1)
    ran = {one.id: one for one in await service.store.get_many(Run, [slot.run for slot in every if slot.run])}
    return [slot.but(outcome=outcome_of(ran[slot.run])) if slot.run in ran else slot for slot in every]
