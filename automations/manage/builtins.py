"""Built-in automations: staging them from their declarations, and their switch.

Each is an ordinary automation that is paused while it is off, so firing, runs and delivery treat it like any other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from automations import schedule as schedules
from automations.drafts.resolving import Resolved, resolve
from automations.model.definition import automation as rules
from automations.model.definition.automation import Automation
from automations.model.definition.declaration import FIXED, ID_PREFIX, UNCHOSEN, Declaration, Staged
from automations.model.definition.spec import Spec
from automations.model.messaging.places import OPERATOR, Place, Ref, privately
from automations.model.workspace.audiences import Reach
from automations.model.workspace.audit import DAYBOOK
from automations.model.workspace.members import Member
from automations.people import audit, members
from automations.runs import browsing, engine, firing
from automations.store import indexes
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Forbidden, Invalid, NotFound, Stale

INDEX = indexes.automations("staged")  # with those that are unlisted or retired


class NeedsChannel(Invalid):
    def __init__(self, name: str) -> None:
        super().__init__(
            f'Which channel should "{name}" read? Name one when you switch it on: in chat, under Built-ins in '
            "Home, or with `daybook builtin on --channel`.",
            field="channel",
        )


@dataclass(frozen=True)
class Listing:
    """A built-in as one person may see it."""

    declaration: Declaration
    name: str
    description: str
    on: bool
    may_switch: bool
    automation: Automation | None  # None while it is at work in a private channel that they are not in


async def stage(service: Service, declared: Sequence[Declaration], *, only_missing: bool = False) -> None:
    """Bring the store in line with these declarations. Any number of processes may do so at once.

    A command passes `only_missing`, because it may not have been given the folder that the processes were.
    """
    stored = {one.id: one for one in await _stored(service)}
    for declaration in declared:
        before = stored.pop(declaration.automation_id, None)
        if not (before and only_missing):
            await _stage(service, declaration, before)
    for id in () if only_missing else stored:
        await service.transact(partial(_retire, service, id))


async def listed(service: Service, actor: str, *, unlisted: bool = False) -> list[Listing]:
    """By name, whether on or off."""
    member = await members.allowed(service, actor, "view")
    return [
        await _listing(service, member, one)
        for one in await _stored(service)
        if _staged(one).listed or (unlisted and not _staged(one).retired)
    ]


async def switch(
    service: Service, actor: str, name: str, *, on: bool, channel: Ref | None = None, anew: bool = False
) -> Listing:
    """Whoever switches one on becomes its keeper, so what it names is checked with their rights.

    With no `channel` it keeps the one that it last had, unless it is switched on `anew`.
    """
    member = await members.allowed(service, actor, "pause")
    before = await _named(service, name)
    staged, shown = _staged(before), await _listing(service, member, before)
    declaration = staged.declaration
    if not declaration.switchable:
        raise Forbidden(
            f'"{before.name}" is built in, and its switch is fixed. An operator sets that in its file.'
        )
    member.require(declaration.switching)
    if shown.on and shown.automation is None and (on or not member.may("administer")):
        raise Forbidden(
            f'"{before.name}" is at work in a private channel. Its members or an Owner can switch it off.'
        )
    if channel and not declaration.takes_channel:
        raise Invalid(f'"{before.name}" takes no channel.', field="channel")
    if on and shown.on and not channel:
        return shown
    staged, resolved = staged.but(choice=on), None
    if on:
        place = Place(kind="channel", id=channel.id, name=channel.name) if channel else staged.place
        staged = staged.but(place=place if channel or (shown.automation and not anew) else None)
        if declaration.needs_channel and staged.place is None:
            raise NeedsChannel(before.name)
        resolved = await _resolved(service, staged, member)
        if why := _obstacle(resolved):
            raise Invalid(why, field="channel")
        staged = staged.but(place=_looked_up(staged.place, resolved))

    async def work(tx: Transaction) -> Automation:
        current = await firing.catch_up(service, tx, await engine.stored(tx, before.id))
        if _staged(current).declaration != declaration or (on and current.version != before.version):
            raise Stale(f'"{before.name}" has been changed in the meantime. Try again.')
        audit.log(tx, member.ref, f"switched {'on' if on else 'off'} a built-in", before.id, before.name)
        if resolved is None:
            off = current.but(builtin=_staged(current).but(choice=False))
            return await _stopped(service, tx, off, f"Switched off by @{member.name}.")
        # What was said while it was off, or in another channel, is not caught up on.
        fresh = current.but(keeper=member.ref, requester=member.ref, covered_until=None, summary="")
        return _started(tx, _defined(tx, fresh, staged, resolved))

    return await _listing(service, member, await service.transact(work))


def require_own(automation: Automation, done: str) -> None:
    if automation.builtin:
        raise Forbidden(f'"{automation.name}" cannot be {done}. {FIXED}')


async def _stage(service: Service, declaration: Declaration, before: Automation | None) -> None:
    was = before.builtin if before else None
    staged = Staged(declaration=declaration, zone=service.timezone)
    if was:
        staged = staged.but(choice=was.choice, place=was.place if declaration.takes_channel else None)
    on = declaration.is_on(staged.choice)
    # One that could never start, or that nobody can switch on again, gets another try at each start-up.
    stuck = on and before and before.status_reason and not (before.last_run and declaration.switchable)
    if staged == was and not stuck:
        return
    keeper = await members.member(service, before.keeper.id if before and staged.choice else OPERATOR)
    resolved, why = Resolved(_as_declared(service, staged), Reach(), ()), None
    if on and declaration.needs_channel and staged.place is None:
        why = str(NeedsChannel(resolved.spec.name))
    elif on:
        resolved = await _resolved(service, staged, keeper)
        why = _obstacle(resolved)
    if before and (why or not on):  # a lookup that failed, or was not made, must not make it less private
        circles = (*before.reach.private_to, *resolved.reach.private_to)
        resolved = Resolved(resolved.spec, Reach(private_to=tuple(dict.fromkeys(circles))), ())

    async def work(tx: Transaction) -> Automation | None:
        current = await tx.get(Automation, declaration.automation_id)
        if (current and (current.builtin, current.version)) != (before and (was, before.version)):
            return current
        fresh = Automation(
            id=declaration.automation_id,
            version=0,
            spec=resolved.spec,
            reach=Reach(),
            keeper=keeper.ref,
            requester=keeper.ref,
            timezone=staged.zone,
            created_at=tx.now,
            status="paused",
        )
        base = await firing.catch_up(service, tx, current) if current else fresh
        automation = _defined(tx, base.but(keeper=keeper.ref), staged, resolved)
        if staged != was and (was or on):
            audit.log(tx, DAYBOOK, "staged a built-in", automation.id, automation.name)
        if on and not why:
            _started(tx, automation)
        else:
            await _stopped(service, tx, automation, "An operator has changed this built-in.", why)
        return None

    overtaking = await service.transact(work)
    if overtaking and _staged(overtaking).declaration != declaration:  # by a switch, not by another start-up
        await _stage(service, declaration, overtaking)


async def _retire(service: Service, id: str, tx: Transaction) -> None:
    """Stop and hide a built-in whose file has gone.

    Its switch and history are kept, in case that comes back.
    """
    automation = await engine.stored(tx, id)
    if not _staged(automation).retired:
        audit.log(tx, DAYBOOK, "retired a built-in", id, automation.name)
        retired = automation.but(builtin=_staged(automation).but(retired=True))
        await _stopped(service, tx, retired, "An operator has removed this built-in.")


def _as_declared(service: Service, staged: Staged) -> Spec:
    return staged.declaration.read(zone=staged.zone, now=service.clock(), place=staged.place or UNCHOSEN)


async def _resolved(service: Service, staged: Staged, keeper: Member) -> Resolved:
    spec = _as_declared(service, staged.but(place=staged.place or privately(keeper.id)))
    return await resolve(service, spec, [keeper], None)


def _obstacle(resolved: Resolved) -> str | None:
    wider = [
        f"{one.words} That needs a card, which a built-in does not have." for one in resolved.reach.widenings
    ]
    return " ".join([*(problem.message for problem in resolved.problems), *wider]) or None


def _looked_up(place: Place | None, resolved: Resolved) -> Place | None:
    """The channel with its id, so that renaming the channel does not lose it."""
    spec = resolved.spec
    read = [ref for task in spec.tasks for ref in task.channels]
    for ref in (*read, *(one.ref for one in spec.destinations if one.kind == "channel")):
        if place and ref.id and (ref.id == place.id or ref.name.casefold() == place.name.casefold()):
            return place.but(id=ref.id, name=ref.name)
    return place


def _defined(tx: Transaction, automation: Automation, staged: Staged, resolved: Resolved) -> Automation:
    spec, previous = resolved.spec, automation.spec.schedule if automation.status == "active" else None
    assert spec.schedule
    as_private = set(automation.reach.private_to) <= set(resolved.reach.private_to)
    return automation.but(
        version=automation.version + 1,
        spec=spec.but(schedule=schedules.anchored(spec.schedule, tx.now.replace(microsecond=0), previous)),
        reach=resolved.reach,
        summary=automation.summary if as_private else "",  # it quotes the last run
        builtin=staged,
    )


def _started(tx: Transaction, automation: Automation) -> Automation:
    active = automation.but(status="active", status_reason=None, own_failures=0, undelivered={})
    return engine.arm(tx, rules.rearmed(active, tx.now))


async def _stopped(
    service: Service, tx: Transaction, automation: Automation, reason: str, why: str | None = None
) -> Automation:
    paused = engine.arm(tx, automation.but(status="paused", status_reason=why, next_run=None))
    return await engine.cancel_all(service, tx, paused, reason)


async def _stored(service: Service) -> list[Automation]:
    return await service.store.get_many(Automation, [id for _, id in await service.store.listed(INDEX)])


async def _named(service: Service, name: str) -> Automation:
    wanted = " ".join(name.casefold().split())
    for one in await _stored(service):
        if (
            wanted in (one.id, one.id.removeprefix(ID_PREFIX), one.name.casefold())
            and not _staged(one).retired
        ):
            return one
    raise NotFound(f'There is no built-in called "{name}". `daybook builtin list` shows them.')


async def _listing(service: Service, member: Member, automation: Automation) -> Listing:
    declaration = _staged(automation).declaration
    return Listing(
        declaration,
        automation.name,
        automation.spec.description,
        on=automation.status != "paused",
        may_switch=declaration.switchable and member.may(declaration.switching),
        automation=automation if await browsing.visible(service, member, automation) else None,
    )


def _staged(automation: Automation) -> Staged:
    assert automation.builtin
    return automation.builtin
