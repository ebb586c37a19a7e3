"""Slack's messages as the log keeps them, and the log's as people and models read them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from automations.channels.reading import MAX_MESSAGES, Found
from automations.model.workspace import channel_log
from automations.model.workspace.channel_log import Kind, Listed, Page, Said
from automations.model.workspace.channels import History, Message, Reaction
from automations.support.errors import DaybookError, NotFound
from automations.support.waiting import at_most, on_behalf_of
from bot.slack import markup
from bot.slack.api import Api, Identity, Json, Refused

BY_PEOPLE = {None, "file_share", "thread_broadcast", "me_message"}
POSTED = {*BY_PEOPLE, "bot_message"}  # every other subtype is a notice of Slack's, or a change to a message
MAX_FILES = 10  # for one channel in one run; each costs two requests
FILE_SECONDS = 1
OWN_POST_CHARS = 600  # enough to tell what the replies under it are about

Namer = Callable[[set[str], set[str]], Awaitable[Mapping[str, str]]]


def stamp(moment: datetime) -> str:
    return f"{max(moment.timestamp(), 0):.6f}"


def moment_of(ts: str | float) -> datetime:
    return datetime.fromtimestamp(float(ts), UTC)


def kind_of(me: Identity, message: Json) -> Kind:
    if message.get("subtype") == "tombstone":
        return "deleted"
    if message.get("subtype") not in POSTED:
        return "notice"
    if me.wrote(message):
        return "own"
    addressed = not message.get("bot_id") and me.user in markup.PERSON.findall(message.get("text") or "")
    return "request" if addressed else "talk"


def said_of(me: Identity, message: Json) -> Said:
    kind, thread = kind_of(me, message), message.get("thread_ts")
    said = Said(ts=message["ts"], thread=thread if thread != message["ts"] else None, kind=kind)
    if kind == "deleted":
        return said
    text = markup.markup_of(message)
    if kind == "own":
        text = "" if said.thread else markup.opening(text, OWN_POST_CHARS)
    reactions = []
    for one in message.get("reactions") or ():
        people = tuple(user for user in one.get("users", ()) if user != me.user)
        if count := one["count"] - (me.user in one.get("users", ())):
            reactions.append(Reaction(name=one["name"], count=count, people=people))
    return said.but(
        user=message.get("user") or "",
        app="Daybook" if kind == "own" else app_name(message) or "",
        text=text,
        files=markup.short_text_files(message) if kind == "talk" else {},
        reactions=tuple(reactions),
        edited_at=float((message.get("edited") or {}).get("ts") or 0),
    )


def app_name(message: Json) -> str | None:
    return message.get("username") or (message.get("bot_profile") or {}).get("name")


async def pages(api: Api, channel: str, before: str | None) -> AsyncIterator[Page]:
    """A page costs the same however far back it reaches, so none is bounded by date."""
    me = await api.identity()
    async for body, more in api.bodies("conversations.history", channel=channel, latest=before):
        messages = body.get("messages") or []
        listed = [Listed(said_of(me, m), m.get("reply_count", 0), m.get("latest_reply")) for m in messages]
        yield Page(listed, more)


async def replies(api: Api, channel: str, ts: str) -> list[Said]:
    """It stops one message past the limit."""
    me, found = await api.identity(), dict[str, Said]()
    try:
        async for message in api.pages("conversations.replies", "messages", channel=channel, ts=ts):
            found[message["ts"]] = said_of(me, message)
            if len(found) > MAX_MESSAGES:
                break
    except Refused as refusal:
        if refusal.code != "thread_not_found":
            raise
        return []
    return list(found.values())


async def one_thread(api: Api, channel: str, ts: str, until: datetime) -> Found:
    if not (whole := await replies(api, channel, ts)):
        raise NotFound("That thread does not exist, or has been deleted. Check its link.")
    found = Found(messages=[(one, False) for one in channel_log.talk(whole) if one.at <= until.timestamp()])
    if whole[0].kind not in ("talk", "deleted"):
        found.messages.insert(0, (whole[0], True))
    if len(whole) > MAX_MESSAGES:
        found.gaps.append(f"only {MAX_MESSAGES:,} messages were read, and the thread has more.")
    return found


async def with_files(found: Found, text_of: Callable[[str], Awaitable[str]]) -> None:
    """Put in the newest of its short text files. One that cannot be had at once stays as its name."""
    shared = [
        (at, id) for at, (said, earlier) in enumerate(found.messages) for id in said.files if not earlier
    ]

    async def put_in(at: int, id: str) -> None:
        with suppress(DaybookError), on_behalf_of(at_most(FILE_SECONDS)):
            text = await text_of(id)
            said, earlier = found.messages[at]
            found.messages[at] = said.but(text=markup.with_file(said.text, said.files[id], text)), earlier

    await asyncio.gather(*(put_in(*one) for one in shared[-MAX_FILES:]))


async def readable(me: Identity, namer: Namer, channel: str, found: Found) -> History:
    """`namer` gives the names of people and of channels."""
    texts = [said.text for said, _ in found.messages]
    people = {id for text in texts for id in markup.PERSON.findall(text)}
    people |= {said.user for said, _ in found.messages if said.user and not said.app}
    names = await namer(people, {id for text in texts for id in markup.CHANNEL.findall(text)})
    messages = tuple(
        Message(
            ts=said.ts,
            at=moment_of(said.ts),
            author=said.app or names.get(said.user) or said.user or "an app",
            author_id="" if said.app else said.user,
            text=markup.plain(said.text, names),
            thread=said.thread,
            link=me.link(channel, said.ts, said.thread),
            earlier=earlier,
            mentions=tuple(dict.fromkeys(markup.PERSON.findall(said.text))),
            reactions=said.reactions,
            own=said.kind == "own",
        )
        for said, earlier in found.messages
    )
    unread_from = None if found.unread_from is None else moment_of(found.unread_from)
    return History(messages=messages, gaps=tuple(found.gaps), unread_from=unread_from)
