"""Slack's answers that all processes share, for a burst that asks about more than Slack's limits allow."""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import TypeVar

from automations.channels import listening
from automations.store import layout, locks
from automations.store.context import Service
from automations.store.structures import Writer
from automations.support.values import Frozen
from automations.support.waiting import waiter

V = TypeVar("V", bound=Frozen)

# With the second for which a process caches it, a list that decides access is no older than any other answer.
CURRENT = timedelta(seconds=4)
RECENT = timedelta(seconds=60)
MEMBERS_KEPT = timedelta(hours=1)
MEMBERS_AHEAD = timedelta(minutes=25)  # read this long ago, they last until a slot that is half an hour away
DM_KEPT = timedelta(days=30)
SHARED = "Slack is limiting the rate of listing people and channels."


async def listed(
    service: Service, name: str, kind: type[V], fetch: Callable[[], Awaitable[V]], age: timedelta
) -> V:
    """One of Slack's lists, no older than `age`, which is `CURRENT` or `RECENT`. One process reads it for all."""
    key = layout.slack_list(name, age)

    def keep(tx: Writer) -> None:
        for kept in (CURRENT, RECENT):
            layout.slack_list(name, kept).set(tx, text, kept=kept)

    if (text := await key.get(service.store)) is None:
        async with locks.held(service, f"{name}:{waiter().line}", SHARED):
            if (text := await key.get(service.store)) is None:
                text = (await fetch()).model_dump_json()
                await service.store.write(keep)
    return kind.model_validate_json(text)


async def dm(service: Service, person: str, fetch: Callable[[], Awaitable[str]]) -> str:
    """The id of the bot's conversation with this person, which never changes."""
    if (id := await layout.slack_dm(person).get(service.store)) is None:
        await keep_dm(service, person, id := await fetch())
    return id


async def keep_dm(service: Service, person: str, id: str) -> None:
    await service.store.write(lambda tx: layout.slack_dm(person).set(tx, id, kept=DM_KEPT))


class _Members(Frozen):
    ids: frozenset[str]
    count: int  # as the list of channels gave it, which need not count the same people
    read_at: float


async def members(
    service: Service,
    channel: str,
    count: int,
    fetch: Callable[[str], Awaitable[frozenset[str]]],
    *,
    age: timedelta,
) -> frozenset[str]:
    """A channel's members as read earlier, if neither an event nor its present `count` shows a change."""
    key = layout.slack_members(channel)
    if text := await key.get(service.store):
        known = _Members.model_validate_json(text)
        young = service.clock().timestamp() - known.read_at < age.total_seconds()
        if young and known.count == count and await listening.since(service) <= known.read_at:
            return known.ids
    read_at = service.clock().timestamp()
    found = _Members(ids=await fetch(channel), count=count, read_at=read_at)
    await service.store.write(lambda tx: key.set(tx, found.model_dump_json(), kept=MEMBERS_KEPT))
    return found.ids


async def members_changed(service: Service, channel: str) -> None:
    await service.store.write(layout.slack_members(channel).delete)
