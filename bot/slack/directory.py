"""The workspace's people and channels, as they are now.

Each is asked about by itself. In a burst the same answers, no older, come from lists that all processes share.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from math import inf
from typing import Any, TypeVar

from automations.channels import bulk, reading
from automations.model.messaging.conversations import Turn
from automations.model.messaging.places import Ref
from automations.model.workspace.channel_log import Page, Said
from automations.model.workspace.channels import Activity, Channel, Group, History
from automations.model.workspace.members import Person
from automations.store.context import Service
from automations.support.errors import Failure
from automations.support.waiting import at_most, on_behalf_of, unless_limited, waiter
from bot.slack import files, history
from bot.slack.accounts import Conversation, Conversations, Roster, account_of, conversation_of
from bot.slack.activity import Census
from bot.slack.api import PAGE, Api, Json, Refused
from bot.slack.lookups import Lookups
from bot.slack.markup import FILE_CHARS

log = logging.getLogger(__name__)

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
L = TypeVar("L", Conversations, Roster)

# Calls a minute that may be spent on being exactly current: somewhat over half of each of Slack's tiers.
TIER_2, TIER_3, TIER_4 = 12, 30, 60
BURST = 20  # after this many in a minute, runs turn to the lists and leave the rest for people
BUSY_SECONDS = 5  # how old an answer about access can be in a burst
LISTS_BUSY_SECONDS = 60  # the same for the lists of all people and all channels, which are slow to read
BRIEF_SECONDS = 1  # to wait for one way of asking, while there is another
RETRY_SECONDS = 3  # before both are tried again
LONG_ROSTER = 4 * PAGE  # a longer one cannot be read often enough to stand in for asking about one person
FEW = 10  # more unknown people than this are found in the list of everyone, not one by one
WORKING = "eyes"
WORKING_SECONDS = 3  # the next turn waits for this sign, which is not worth more
UNSEEN = {"channel_not_found", "user_not_found", "user_not_visible"}
JOINED, ALL = "users.conversations", "conversations.list"


class SlackDirectory:
    def __init__(self, api: Api, service: Service) -> None:
        self.api = api
        self._service = service
        # Names as last seen. They label text, and never decide who may see what.
        self.people_seen: dict[str, str] = {}
        self.channels_seen: dict[str, Channel] = {}
        self._census = Census(api)
        self._people = Lookups(self._fetch_person, allowance=TIER_4, busy_seconds=BUSY_SECONDS)
        self._channels = Lookups(self._fetch_channel, allowance=TIER_3, busy_seconds=BUSY_SECONDS)
        self._members = Lookups(self._fetch_members, allowance=TIER_4, busy_seconds=BUSY_SECONDS)
        self._joined = Lookups(self._fetch_list, allowance=TIER_3, busy_seconds=BUSY_SECONDS)
        self._theirs = Lookups(self._fetch_theirs, allowance=TIER_3, busy_seconds=BUSY_SECONDS)
        self._public = Lookups(self._fetch_list, allowance=TIER_2, busy_seconds=LISTS_BUSY_SECONDS)
        self._roster = Lookups(self._fetch_roster, allowance=TIER_2, busy_seconds=LISTS_BUSY_SECONDS)
        self._groups = Lookups(self._fetch_groups, allowance=TIER_2, busy_seconds=LISTS_BUSY_SECONDS)
        self._texts = Lookups(self._fetch_text, allowance=0, busy_seconds=LISTS_BUSY_SECONDS)
        self._counted = Lookups(self._counted_members, allowance=0, busy_seconds=0)
        self._all_joined = _shared(service, "joined", Conversations, partial(self._fetch_list, JOINED))
        self._all_channels = _shared(service, "channels", Conversations, partial(self._fetch_list, ALL))
        self._all_people = _shared(service, "people", Roster, partial(self._fetch_roster, None))

    def forget(self) -> None:
        """Make the next answers about access current even in a burst. People click seldom enough for that."""
        for lookups in (self._people, self._channels, self._members, self._joined, self._theirs):
            lookups.forget()

    async def learn_names(self) -> None:
        await self._joined.get(JOINED)
        await self._public.get(ALL)
        await self._roster.get(None)

    async def person(self, ref: Ref) -> Person | None:
        if ref.id:
            return await _asked(self._people, ref.id, self._listed_person)
        named = (await self._everyone()).named(ref.name)
        return await self.person(Ref(id=named.id)) if named else None

    async def people(self, refs: Sequence[Ref]) -> list[Person | None]:
        if len(refs) <= FEW:
            return list(await asyncio.gather(*map(self.person, refs)))
        roster = await self._everyone()

        async def found(ref: Ref) -> Person | None:
            if ref.id in roster.accounts:
                return roster.accounts[ref.id].person
            return await self.person(ref) if ref.id else roster.named(ref.name)

        return [await found(ref) for ref in refs]

    async def group(self, ref: Ref) -> Group | None:
        groups, name = await self.groups(), ref.name.casefold()
        return next((one for one in groups if (one.id == ref.id if ref.id else one.name == name)), None)

    async def groups(self) -> list[Group]:
        return await self._groups.get(None)

    async def admins(self) -> list[Person]:
        return [a.person for a in (await self._everyone()).accounts.values() if a.person.standing == "admin"]

    async def channel(self, ref: Ref) -> Channel | None:
        id = ref.id
        if not id:
            listed = (await self._own()).named(ref.name) or (await self._public.get(ALL)).named(ref.name)
            id = listed.channel.id if listed else ""
        found = await self._conversation(id) if id else None
        return found.channel if found else None

    async def members(self, channel: str) -> frozenset[str]:
        return await _asked(self._members, channel, self._listed_members)

    async def prepare(self, circle: str) -> None:
        if circle.startswith("@"):
            await self.api.dm(circle[1:], seconds=inf)
            return
        listed = (await self._all_channels.get(bulk.RECENT)).by_id.get(circle)
        if listed and listed.members is not None:
            await bulk.members(
                self._service, circle, listed.members, self._fetch_members, age=bulk.MEMBERS_AHEAD
            )

    async def joined(self) -> list[Channel]:
        return [one.channel for one in (await self._own()).by_id.values()]

    async def channels_of(self, person: str) -> frozenset[str]:
        return await self._theirs.get(person)

    async def has_outsiders(self, channel: str) -> bool:
        found = await self._conversation(channel)
        if found is None or found.external:
            return True
        members, roster = await self.members(channel), (await self._everyone()).accounts
        for id in members:
            person = roster[id].person if id in roster else await self._people.get(id)
            if person is None or person.standing in ("guest", "outsider"):
                return True
        return False

    async def history(self, channel: str, since: datetime, until: datetime) -> History:
        found = await reading.period(self._service, channel, since.timestamp(), until.timestamp())
        return await self._readable(channel, found)

    async def thread(self, channel: str, ts: str, until: datetime) -> History:
        return await self._readable(channel, await history.one_thread(self.api, channel, ts, until))

    async def threads(self, channel: str, parents: Sequence[str], until: datetime) -> History:
        found = await reading.whole_threads(self._service, channel, parents, until.timestamp())
        return await self._readable(channel, found)

    def pages(self, channel: str, before: str | None) -> AsyncIterator[Page]:
        return history.pages(self.api, channel, before)

    async def replies(self, channel: str, parent: str) -> list[Said]:
        return await history.replies(self.api, channel, parent)

    async def activity(self, channel: str, since: datetime) -> Activity:
        return await self._census.activity.get((channel, since))

    async def download(self, file: str, *, max_bytes: int) -> bytes:
        return await files.download(self.api, file, max_bytes)

    async def show_working(self, turn: Turn, working: bool) -> None:
        method = "reactions.add" if working else "reactions.remove"
        try:
            async with asyncio.timeout(WORKING_SECONDS):
                channel = await self.api.dm(turn.place.id) if turn.place.kind == "dm" else turn.place.id
                await self.api.write(method, channel=channel, timestamp=turn.ts, name=WORKING)
        except (Failure, TimeoutError) as error:
            log.debug("%s failed: %s", method, error)

    async def names(self, people: set[str], channels: set[str], reader: str | None = None) -> dict[str, str]:
        """Names by id. A private channel is named only for a `reader` who is in it."""
        unknown = len(people - self.people_seen.keys())
        if unknown > FEW or (unknown and self._people.recent() >= BURST):
            accounts = (await self._everyone()).accounts
            self.people_seen |= {id: accounts[id].person.name for id in people & accounts.keys()}
        await asyncio.gather(
            *(self.person(Ref(id=id)) for id in people - self.people_seen.keys()),
            *map(self._conversation, channels - self.channels_seen.keys()),
        )
        names = {id: self.people_seen[id] for id in people if id in self.people_seen}
        for channel in filter(None, map(self.channels_seen.get, channels)):
            if not channel.private or (reader and reader in await self.members(channel.id)):
                names[channel.id] = channel.name
        return names

    async def _readable(self, channel: str, found: reading.Found) -> History:
        await history.with_files(found, self._texts.get)
        return await history.readable(await self.api.identity(), self.names, channel, found)

    async def _conversation(self, id: str) -> Conversation | None:
        return await _asked(self._channels, id, self._listed_channel)

    async def _own(self) -> Conversations:
        return await _asked(self._joined, JOINED, lambda _: self._all_joined.get(bulk.CURRENT))

    async def _everyone(self) -> Roster:
        calm = waiter().for_a_person or max(self._people.recent(), self._members.recent()) < BURST
        if calm and self._roster.allowance:  # it has none once it is known to take several pages
            with unless_limited(), on_behalf_of(at_most(BRIEF_SECONDS)):
                return await self._roster.get(None)
        return await self._all_people.get(bulk.RECENT)

    async def _listed_person(self, id: str) -> Person | None:
        if len(self.people_seen) > LONG_ROSTER:
            return None
        if account := (await self._all_people.get(bulk.CURRENT)).accounts.get(id):
            self.people_seen[id] = account.person.name
        return account.person if account else None

    async def _listed_channel(self, id: str) -> Conversation | None:
        if found := (await self._all_joined.get(bulk.CURRENT)).by_id.get(id):
            self.channels_seen[id] = found.channel
        return found

    async def _listed_members(self, channel: str) -> frozenset[str] | None:
        listed = (await self._all_channels.get(bulk.CURRENT)).by_id.get(channel)
        if listed is None or listed.members is None:
            return None
        return await self._counted.get((channel, listed.members))

    async def _counted_members(self, asked: tuple[str, int]) -> frozenset[str]:
        return await bulk.members(self._service, *asked, self._fetch_members, age=bulk.MEMBERS_KEPT)

    async def _fetch_person(self, id: str) -> Person | None:
        me = await self.api.identity()
        if not (found := await self._one("users.info", user=id)):
            return None
        person = account_of(found["user"], me).person
        self.people_seen[id] = person.name
        return person

    async def _fetch_roster(self, _: None) -> Roster:
        me = await self.api.identity()
        accounts = {u["id"]: account_of(u, me) async for u in self.api.pages("users.list", "members")}
        self.people_seen |= {id: account.person.name for id, account in accounts.items()}
        self._roster.allowance = TIER_2 if len(accounts) <= PAGE else 0
        return Roster(accounts=accounts)

    async def _fetch_groups(self, _: None) -> list[Group]:
        listed = (await self.api.read("usergroups.list", include_users=True))["usergroups"]
        return [Group(id=one["id"], name=one["handle"], members=one.get("users") or ()) for one in listed]

    async def _fetch_channel(self, id: str) -> Conversation | None:
        # Someone's direct messages with the bot are never a channel that a spec can name.
        found = None if id.startswith("D") else await self._one("conversations.info", channel=id)
        if not found or found["channel"].get("is_im"):
            return None
        conversation = conversation_of(found["channel"])
        self.channels_seen[id] = conversation.channel
        return conversation

    async def _fetch_list(self, method: str) -> Conversations:
        listed = self.api.pages(method, "channels", types="public_channel,private_channel")
        by_id = {info["id"]: conversation_of(info, joined=method == JOINED) async for info in listed}
        self.channels_seen |= {id: one.channel for id, one in by_id.items()}
        return Conversations(by_id=by_id)

    async def _fetch_text(self, file: str) -> str:
        return (await self.download(file, max_bytes=FILE_CHARS)).decode(errors="replace")

    async def _fetch_members(self, channel: str) -> frozenset[str]:
        return frozenset(await self._all("conversations.members", "members", channel=channel))

    async def _fetch_theirs(self, person: str) -> frozenset[str]:
        shared = await self._all(JOINED, "channels", user=person, types="public_channel,private_channel")
        return frozenset(info["id"] for info in shared)

    async def _all(self, method: str, key: str, **arguments: str) -> list[Any]:
        with _unless_unseen():
            return [item async for item in self.api.pages(method, key, **arguments)]
        return []

    async def _one(self, method: str, **arguments: str) -> Json | None:
        with _unless_unseen():
            return await self.api.read(method, **arguments)
        return None


def _shared(
    service: Service, name: str, kind: type[L], fetch: Callable[[], Awaitable[L]]
) -> Lookups[timedelta, L]:
    """A list that all processes share, by the age that it may have."""
    return Lookups(partial(bulk.listed, service, name, kind, fetch), allowance=0, busy_seconds=1)


async def _asked(lookups: Lookups[K, V], key: K, listed: Callable[[K], Awaitable[V | None]]) -> V:
    """Look something up by itself or in a shared list, whichever Slack's limits allow.

    `listed` gives None for what the lists do not say.
    """
    briefly = at_most(BRIEF_SECONDS)
    if waiter().for_a_person or lookups.recent() < BURST:
        with unless_limited(), on_behalf_of(briefly):
            return await lookups.get(key)
    while True:
        with unless_limited(), on_behalf_of(briefly):
            if (found := await listed(key)) is not None:
                return found
            break
        # Both are rate-limited. A list answers everyone at once, so waiting only for the single lookup is not
        # enough.
        if waiter().patience() < RETRY_SECONDS * 2:
            break
        with unless_limited(), on_behalf_of(briefly):
            return await lookups.get(key)
        with waiter().waiting(bulk.SHARED):
            await asyncio.sleep(RETRY_SECONDS)
    return await lookups.get(key)


@contextmanager
def _unless_unseen() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.code not in UNSEEN:
            raise
