"""Finding and reading automations and runs. What a person may not see reads as if it did not exist."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from automations.model.definition.automation import Automation, Version
from automations.model.execution import provenance
from automations.model.execution import runs as run_rules
from automations.model.execution.provenance import Provenance
from automations.model.execution.runs import Run
from automations.model.execution.slots import Slot, outcome_of
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.members import Member
from automations.people import access, members
from automations.people.sight import Sight
from automations.runs import archive
from automations.store import indexes, layout
from automations.store.context import Service
from automations.store.indexes import SEPARATOR
from automations.support.errors import Invalid, NotFound
from automations.support.near_names import did_you_mean, nearest

EVERY, BUILTINS = indexes.automations("all"), indexes.automations("builtin")
NO_AUTOMATION = "There is no automation by that name or id that you can see."
NO_RUN = "There is no run with that id that you can see."


class NoAutomation(NotFound):
    """Told apart so that a command can go on to look in the other lane."""

    def __init__(self, suggestion: str = "") -> None:
        super().__init__(NO_AUTOMATION + suggestion)
        self.suggestion = suggestion


class NoRun(NotFound):
    """Told apart for the same reason as `NoAutomation`."""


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
    return await access.may_see(service, member, provenance.of_automation(automation))


async def seen_by(service: Service, member: Member, automations: list[Automation]) -> list[Automation]:
    return await _seen(Sight(service), member, automations)


async def _seen(sight: Sight, member: Member, automations: list[Automation]) -> list[Automation]:
    """The automations that this person may see, each without its summary if that quotes what they may not."""
    if member.id == OPERATOR:
        return automations
    made = [provenance.of_automation(one) for one in automations]
    sight.expect(made)
    return [
        one if await sight.may_see(member, provenance.of_summary(one)) else one.but(summary="")
        for one, whence in zip(automations, made, strict=True)
        if await sight.may_see(member, whence)
    ]


async def find(service: Service, member: Member, name: str, *, suggest: bool = True) -> Automation:
    """By id, or by a name that only one of those the member can see has."""
    store = service.store
    by_id = await store.get(Automation, name)
    name = " ".join(name.split())
    ids = [] if by_id else await store.named(EVERY, name) or await store.named(BUILTINS, name)
    candidates = [by_id] if by_id else await store.get_many(Automation, ids)
    matches = await seen_by(service, member, candidates)
    matches = [automation for automation in matches if not automation.builtin] or matches
    if not matches:
        raise NoAutomation(await _near_names(service, member, name) if suggest else "")
    if len(matches) > 1:
        raise Ambiguous(matches)
    return matches[0]


async def _near_names(service: Service, member: Member, name: str) -> str:
    names = {id: _listed_as(entry) for entry, id in await service.store.listed(EVERY)}
    near = await service.store.get_many(Automation, nearest(name, names))
    return did_you_mean([one.name for one in await _seen(Sight(service), member, near)])


async def automation(service: Service, actor: str, name: str) -> Automation:
    return await find(service, await members.allowed(service, actor, "view"), name)


async def page(
    service: Service, actor: str, view: str = "listed", *, after: str | None = None, limit: int
) -> Page:
    """By name. Views: listed, all, archived, paused, failed, needs_attention, mine, builtin, tag:TAG, owner:ID."""
    member = await members.allowed(service, actor, "view")
    index = _index(actor, view)
    found: list[tuple[str, Automation]] = []
    size, hidden, sight = limit + 1, None, Sight(service)
    while len(found) <= limit and (entries := await service.store.listed(index, after=after, limit=size)):
        if hidden is None and size > limit + 1:
            hidden = await _hidden(sight, member)
        cursors = {id: cursor for cursor, id in entries if id not in (hidden or ())}
        some = await service.store.get_many(Automation, list(cursors)[: limit + 1])
        found += [(cursors[one.id], one) for one in await _seen(sight, member, some)]
        after = list(cursors.values())[limit] if len(cursors) > limit else entries[-1][0]
        size *= 2
    return Page([one for _, one in found[:limit]], found[limit - 1][0] if len(found) > limit else None)


async def shelf(
    service: Service, actor: str, view: str = "listed", *, offset: int = 0, limit: int, matching: str = ""
) -> Shelf:
    """A numbered page of one of `page`'s views, with the total. An offset past the end gives the last page.

    With `matching`, only those whose names have all of its words.
    """
    member = await members.allowed(service, actor, "view")
    hidden = await _hidden(sight := Sight(service), member)
    entries = await service.store.listed(_index(actor, view))
    for word in set(indexes.folded(matching).split()):
        entries = [entry for entry in entries if word in _listed_as(entry[0])]
    ids = [id for _, id in entries if id not in hidden]
    offset = min(offset, max(len(ids) - 1, 0) // limit * limit)
    found = await service.store.get_many(Automation, ids[offset : offset + limit])
    return Shelf(await _seen(sight, member, found), offset, len(ids))


async def due_by(service: Service, actor: str, until: datetime, *, limit: int) -> Shelf:
    """The automations whose schedules fire by then, soonest first."""
    member = await members.allowed(service, actor, "view")
    hidden = await _hidden(sight := Sight(service), member)
    ids = [
        id
        for id in await layout.agenda("due").between(service.store, high=until.timestamp())
        if id not in hidden
    ]
    return Shelf(
        await _seen(sight, member, await service.store.get_many(Automation, ids[:limit])), 0, len(ids)
    )


async def tags(service: Service, actor: str) -> list[str]:
    """The tags of the automations that this person may see, in lower case."""
    hidden = await _hidden(Sight(service), await members.allowed(service, actor, "view"))
    entries = await service.store.listed(indexes.TAGS)
    return list(dict.fromkeys(_listed_as(entry) for entry, id in entries if id not in hidden))


async def _hidden(sight: Sight, member: Member) -> set[str]:
    """The ids to leave out of a list without reading them. `_seen` still has to check the rest."""
    if member.id == OPERATOR:
        return set()
    service, store = sight.service, sight.service.store
    theirs = await sight.channels_of(member)
    own = {id for _, id in await store.listed(_index(member.id, "mine"))}
    if not member.full:
        touching = await store.named(indexes.CIRCLES, *theirs, f"@{member.id}")
        near = await store.get_many(Automation, list(own.union(touching)))
        return {id for _, id in await store.listed(EVERY)} - {
            one.id for one in await _seen(sight, member, near)
        }
    closed = {one.id for one in await service.slack.joined() if one.private} - theirs
    hidden = set(await store.named(indexes.CIRCLES, *closed)) - own
    groups: dict[str, list[str]] = defaultdict(list)
    for entry, id in await store.listed(indexes.PRIVATE):
        groups[_listed_as(entry)].append(id)
    made = {
        group: Provenance(keeper=group.split()[0], private_to=tuple(group.split()[1:])) for group in groups
    }
    sight.expect(made.values())
    for group, ids in groups.items():
        if not await sight.may_see(member, made[group]):
            hidden.update(ids)
    return hidden


def _listed_as(entry: str) -> str:
    return entry.rpartition(SEPARATOR)[0]


def _index(actor: str, view: str) -> str:
    return indexes.automations(f"owner:{actor}" if view == "mine" else indexes.view_named(view))


async def versions(service: Service, actor: str, name: str) -> list[Version]:
    """Newest first."""
    member = await members.allowed(service, actor, "view")
    found = await find(service, member, name)
    every = await layout.versions(found.id).between(service.store)
    sight = Sight(service)
    return [one for one in every if await sight.may_see(member, provenance.of_version(one, found))]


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
    sight = Sight(service)
    return [_as_shown(one, member) for one in every if await sight.may_see(member, provenance.of_run(one))]


def _as_shown(run: Run, member: Member) -> Run:
    return run if run.reviewed_by(member.id) else run.as_published()


async def find_run(service: Service, member: Member, id: str) -> Run:
    found = await service.store.get(Run, id) or await archive.find(service, id)
    if found is None or not await access.may_see(service, member, provenance.of_run(found)):
        raise NoRun(NO_RUN)
    return _as_shown(found, member)


async def run(service: Service, actor: str, id: str) -> Run:
    return await find_run(service, await members.allowed(service, actor, "view"), id)


async def slots(service: Service, actor: str, name: str, *, limit: int = 20) -> list[Slot]:
    """What became of each time that it came due, newest first."""
    found = await automation(service, actor, name)
    every = await layout.slots(found.id).between(service.store, 0, limit - 1)
    ran = {one.id: one for one in await service.store.get_many(Run, [slot.run for slot in every if slot.run])}
    return [slot.but(outcome=outcome_of(ran[slot.run])) if slot.run in ran else slot for slot in every]
