"""The workspace's people and channels, as they are now."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from automations.model.messaging.conversations import Turn
from automations.model.messaging.places import Ref
from automations.model.workspace.channels import Activity, Channel, History
from automations.model.workspace.members import Person, Standing
from automations.support.errors import Failure, NotFound
from bot.slack import files
from bot.slack.activity import Census
from bot.slack.api import PAGE, Api, Identity, Json, Refused
from bot.slack.history import read_history, read_one_thread
from bot.slack.lookups import Lookups

log = logging.getLogger(__name__)

# Calls a minute that may be spent on being exactly current: somewhat over half of each of Slack's tiers.
TIER_2, TIER_3, TIER_4 = 12, 30, 60
BUSY_SECONDS = 5  # how old an answer about access can be in a burst
LISTS_BUSY_SECONDS = 60  # the same for the lists of all people and all channels, which are slow to read
FEW = 10  # more unknown people than this are found in the list of everyone, not one by one
WORKING = "eyes"
WORKING_SECONDS = 3  # the next turn waits for this sign, which is not worth more
UNSEEN = {"channel_not_found", "user_not_found", "user_not_visible"}


@dataclass(frozen=True)
class _Account:
    person: Person
    names: frozenset[str]  # everything that they are called, case-folded


class SlackDirectory:
    def __init__(self, api: Api, revived: Callable[[str, datetime], Awaitable[list[str]]]) -> None:
        self.api = api
        self._revived = revived
        # Names as last seen. They label text, and never decide who may see what.
        self.people_seen: dict[str, str] = {}
        self.channels_seen: dict[str, Channel] = {}
        self._census = Census(api)
        self._people = Lookups(self._fetch_person, allowance=TIER_4, busy_seconds=BUSY_SECONDS)
        self._channels = Lookups(self._fetch_channel, allowance=TIER_3, busy_seconds=BUSY_SECONDS)
        self._members = Lookups(self._fetch_members, allowance=TIER_4, busy_seconds=BUSY_SECONDS)
        self._histories = Lookups(self._fetch_history, allowance=TIER_3, busy_seconds=BUSY_SECONDS)
        self._joined = Lookups(self._fetch_list, allowance=TIER_3, busy_seconds=BUSY_SECONDS)
        self._theirs = Lookups(self._fetch_theirs, allowance=TIER_3, busy_seconds=BUSY_SECONDS)
        self._public = Lookups(self._fetch_list, allowance=TIER_2, busy_seconds=LISTS_BUSY_SECONDS)
        self._roster = Lookups(self._fetch_roster, allowance=TIER_2, busy_seconds=LISTS_BUSY_SECONDS)

    def forget(self) -> None:
        """Make the next answers about access current even in a burst. People click seldom enough for that."""
        for lookups in (self._people, self._channels, self._members, self._joined, self._theirs):
            lookups.forget()

    async def learn_names(self) -> None:
        await self._joined.get("users.conversations")
        await self._public.get("conversations.list")
        await self._roster.get(None)

    async def person(self, ref: Ref) -> Person | None:
        if ref.id:
            return await self._people.get(ref.id)
        wanted = ref.name.casefold()
        accounts = [a for a in (await self._roster.get(None)).values() if a.person.standing != "gone"]
        fitting = [account for account in accounts if wanted in account.names] or [
            account for account in accounts if any(name.startswith(f"{wanted} ") for name in account.names)
        ]
        return await self._people.get(fitting[0].person.id) if len(fitting) == 1 else None

    async def admins(self) -> list[Person]:
        return [a.person for a in (await self._roster.get(None)).values() if a.person.standing == "admin"]

    async def channel(self, ref: Ref) -> Channel | None:
        name = ref.name.casefold()
        listed = (
            None
            if ref.id
            else (await self._joined.get("users.conversations")).get(name)
            or (await self._public.get("conversations.list")).get(name)
        )
        id = listed.id if listed else ref.id
        info = await self._channels.get(id) if id else None
        return _channel(info) if info else None

    async def members(self, channel: str) -> frozenset[str]:
        return await self._members.get(channel)

    async def joined(self) -> list[Channel]:
        return list((await self._joined.get("users.conversations")).values())

    async def channels_of(self, person: str) -> frozenset[str]:
        return await self._theirs.get(person)

    async def has_outsiders(self, channel: str) -> bool:
        info = await self._channels.get(channel)
        if info is None or info.get("is_ext_shared") or info.get("is_pending_ext_shared"):
            return True
        members, roster = await self.members(channel), await self._roster.get(None)
        for id in members:
            person = roster[id].person if id in roster else await self._people.get(id)
            if person is None or person.standing in ("guest", "outsider"):
                return True
        return False

    async def history(self, channel: str, since: datetime, until: datetime) -> History:
        return await self._histories.get((channel, since, until))

    async def thread(self, channel: str, ts: str, until: datetime) -> History:
        return await read_one_thread(self.api, self.names, channel, ts, until)

    async def threads(self, channel: str, parents: Sequence[str], until: datetime) -> History:
        found = []
        for parent in sorted(set(parents)):
            with suppress(NotFound):
                found.append(await self.thread(channel, parent, until))
        return History(
            messages=tuple(message for one in found for message in one.messages),
            gaps=tuple(gap for one in found for gap in one.gaps),
        )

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
        if len(people - self.people_seen.keys()) > FEW:
            await self._roster.get(None)
        await asyncio.gather(
            *map(self._people.get, people - self.people_seen.keys()),
            *map(self._channels.get, channels - self.channels_seen.keys()),
        )
        names = {id: self.people_seen[id] for id in people if id in self.people_seen}
        for channel in filter(None, map(self.channels_seen.get, channels)):
            if not channel.private or (reader and reader in await self.members(channel.id)):
                names[channel.id] = channel.name
        return names

    async def _fetch_person(self, id: str) -> Person | None:
        me = await self.api.identity()
        found = await self._one("users.info", user=id)
        return self._account(found["user"], me).person if found else None

    async def _fetch_roster(self, _: None) -> Mapping[str, _Account]:
        me = await self.api.identity()
        roster = {u["id"]: self._account(u, me) async for u in self.api.pages("users.list", "members")}
        self._roster.allowance = TIER_2 if len(roster) <= PAGE else 0
        return roster

    async def _fetch_channel(self, id: str) -> Json | None:
        # Someone's direct messages with the bot are never a channel that a spec can name.
        found = None if id.startswith("D") else await self._one("conversations.info", channel=id)
        if not found or found["channel"].get("is_im"):
            return None
        self.channels_seen[id] = _channel(found["channel"])
        return dict(found["channel"])

    async def _fetch_list(self, method: str) -> Mapping[str, Channel]:
        named = {}
        async for info in self.api.pages(method, "channels", types="public_channel,private_channel"):
            info.setdefault("is_member", method == "users.conversations")  # which leaves that field out
            self.channels_seen[info["id"]] = named[info["name"].casefold()] = _channel(info)
        return named

    async def _fetch_members(self, channel: str) -> frozenset[str]:
        return frozenset(await self._all("conversations.members", "members", channel=channel))

    async def _fetch_theirs(self, person: str) -> frozenset[str]:
        shared = await self._all(
            "users.conversations", "channels", user=person, types="public_channel,private_channel"
        )
        return frozenset(info["id"] for info in shared)

    async def _all(self, method: str, key: str, **arguments: str) -> list[Any]:
        with _unless_unseen():
            return [item async for item in self.api.pages(method, key, **arguments)]
        return []

    async def _fetch_history(self, asked: tuple[str, datetime, datetime]) -> History:
        channel, since, _ = asked
        return await read_history(self.api, self.names, *asked, await self._revived(channel, since))

    async def _one(self, method: str, **arguments: str) -> Json | None:
        with _unless_unseen():
            return await self.api.read(method, **arguments)
        return None

    def _account(self, user: Json, me: Identity) -> _Account:
        profile = user.get("profile") or {}
        called = [profile.get("display_name"), profile.get("real_name"), user.get("name")]
        names = [name for name in called if name] or [user["id"]]
        self.people_seen[user["id"]] = names[0]
        person = Person(
            id=user["id"],
            name=names[0],
            standing=_standing(user, me),
            timezone=user.get("tz") or None,
            email=profile.get("email") or None,
        )
        return _Account(person, frozenset(name.casefold() for name in names))


@contextmanager
def _unless_unseen() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.code not in UNSEEN:
            raise


def _channel(info: Json) -> Channel:
    return Channel(
        id=info["id"],
        name=info.get("name") or info["id"],
        private=bool(info.get("is_private")),
        archived=bool(info.get("is_archived")),
        joined=bool(info.get("is_member")),
    )


def _standing(user: Json, me: Identity) -> Standing:
    if user.get("deleted"):
        return "gone"
    if user.get("is_bot") or user["id"] == "USLACKBOT":
        return "bot"
    # Someone from another workspace of the same organisation belongs here only if they have joined this one.
    if user.get("team_id") != me.team and me.team not in (user.get("enterprise_user") or {}).get("teams", []):
        return "outsider"
    if user.get("is_restricted") or user.get("is_ultra_restricted"):
        return "guest"
    return "admin" if user.get("is_admin") or user.get("is_owner") else "member"
