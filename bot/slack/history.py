"""Reading a channel's messages for a period, with the replies in its threads."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal

from automations.channels.threads import OLD
from automations.model.workspace.channels import History, Message, Reaction
from automations.support.errors import NotFound
from bot.slack import markup
from bot.slack.api import Api, Identity, Json, Refused

MAX_MESSAGES = 50_000  # about 100 MB while they are read; the rest is reported as a gap
THREADS_AT_ONCE = 4
NOISE = {"channel_join", "channel_leave", "group_join", "group_leave", "tombstone"}

Namer = Callable[[set[str], set[str]], Awaitable[Mapping[str, str]]]


def stamp(moment: datetime) -> str:
    return f"{max(moment.timestamp(), 0):.6f}"


def moment_of(ts: str) -> datetime:
    return datetime.fromtimestamp(float(ts), UTC)


async def read_history(
    api: Api, namer: Namer, channel: str, since: datetime, until: datetime, revived: Sequence[str]
) -> History:
    """`namer` gives the names of people and of channels. `revived` are old threads known to have new replies."""
    me = await api.identity()
    start, end = Decimal(stamp(since)), Decimal(stamp(until))
    found: dict[str, Json] = {}
    threads = set(revived)
    gaps: dict[str, None] = {}
    bounds = {"channel": channel, "latest": stamp(until), "inclusive": True}

    def keep(message: Json) -> bool:
        if len(found) >= MAX_MESSAGES:
            gaps[f"only {MAX_MESSAGES:,} messages were read, and the period has more."] = None
            return False
        found[message["ts"]] = message
        return True

    async def read_thread(parent: str) -> None:
        try:
            replies = api.pages("conversations.replies", "messages", ts=parent, oldest=stamp(since), **bounds)
            async for reply in replies:
                if (reply["ts"] == parent or start < Decimal(reply["ts"]) <= end) and not keep(reply):
                    return
        except Refused as refusal:
            if refusal.code != "thread_not_found":  # deleted a moment ago
                raise

    # Slack lists a reply only under its parent, so older parents have to be read to find new replies.
    oldest = stamp(since - OLD)
    async for message in api.pages("conversations.history", "messages", oldest=oldest, **bounds):
        new = start < Decimal(message["ts"]) <= end
        latest = message.get("latest_reply")
        answered = Decimal(latest) > start if latest else bool(message.get("reply_count"))
        if (new or answered) and not keep(message):
            break
        # A reply that was also sent to the channel leads to its thread, however old that is.
        if answered or (new and _parent(message)):
            threads.add(_parent(message) or message["ts"])
    waiting = sorted(threads)
    while waiting and not gaps:
        batch, waiting = waiting[:THREADS_AT_ONCE], waiting[THREADS_AT_ONCE:]
        await asyncio.gather(*map(read_thread, batch))

    said = [m for m in found.values() if not me.wrote(m) and m.get("subtype") not in NOISE]
    parents = {_parent(message) for message in said}
    said = [m for m in said if Decimal(m["ts"]) > start or m["ts"] in parents]
    return History(messages=await _messages(me, namer, channel, said, start), gaps=tuple(gaps))


async def read_one_thread(api: Api, namer: Namer, channel: str, ts: str, until: datetime) -> History:
    me, found, gaps = await api.identity(), dict[str, Json](), []
    bounds = {"channel": channel, "latest": stamp(until), "inclusive": True}
    try:
        async for message in api.pages("conversations.replies", "messages", ts=ts, **bounds):
            if len(found) >= MAX_MESSAGES:
                gaps.append(f"only {MAX_MESSAGES:,} messages were read, and the thread has more.")
                break
            found[message["ts"]] = message
    except Refused as refusal:
        if refusal.code != "thread_not_found":
            raise
        raise NotFound("That thread does not exist, or has been deleted. Check its link.") from None
    said = [m for m in found.values() if not me.wrote(m) and m.get("subtype") not in NOISE]
    return History(messages=await _messages(me, namer, channel, said, Decimal(0)), gaps=tuple(gaps))


async def _messages(
    me: Identity, namer: Namer, channel: str, said: list[Json], start: Decimal
) -> tuple[Message, ...]:
    said.sort(key=lambda m: (Decimal(_parent(m) or m["ts"]), Decimal(m["ts"])))
    texts = [markup.markup_of(message) for message in said]
    people = {id for text in texts for id in markup.PERSON.findall(text)}
    people |= {m["user"] for m in said if m.get("user") and not app_name(m)}
    names = await namer(people, {id for text in texts for id in markup.CHANNEL.findall(text)})
    return tuple(
        Message(
            ts=message["ts"],
            at=moment_of(message["ts"]),
            author=app_name(message) or names.get(user := message.get("user", "")) or user or "an app",
            text=markup.plain(text, names),
            thread=_parent(message),
            link=me.link(channel, message["ts"], _parent(message)),
            earlier=Decimal(message["ts"]) <= start,
            author_id="" if message.get("bot_id") else message.get("user", ""),
            mentions=tuple(dict.fromkeys(markup.PERSON.findall(text))),
            reactions=tuple(
                Reaction(name=one["name"], count=one["count"], people=tuple(one.get("users", ())))
                for one in message.get("reactions", ())
            ),
        )
        for message, text in zip(said, texts, strict=True)
        if text
    )


def _parent(message: Json) -> str | None:
    thread: str | None = message.get("thread_ts")
    return thread if thread != message["ts"] else None


def app_name(message: Json) -> str | None:
    return message.get("username") or (message.get("bot_profile") or {}).get("name")
