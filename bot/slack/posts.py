"""Which posts are meant for Daybook, and the turn that each one becomes."""

import asyncio
import re
from contextlib import suppress

from automations.drafts import chat
from automations.model.messaging.conversations import MAX_TEXT, Attachment, Turn
from automations.model.messaging.places import MAX_NAME, Place, Ref
from automations.store.context import Service
from automations.support.errors import Failure
from automations.support.text import clipped
from bot.slack import markup
from bot.slack.api import Json
from bot.slack.directory import SlackDirectory
from bot.slack.history import BY_PEOPLE

# Names are nearly always known already. Slack waits 3 s for its ack, and an id will do for a name.
NAMING_SECONDS = 1.5
MAX_NAMED = 50  # people, or channels, in one post
NO_WORDS = "(This came with no words of its own.)"


async def turn_of(service: Service, directory: SlackDirectory, event: Json) -> Turn | None:
    """None for a post that is not addressed to Daybook. Every delivery of one post gives the same id."""
    user, text = event.get("user"), event.get("text") or ""
    by_app = event.get("bot_id") or user == "USLACKBOT"
    if not user or by_app or event.get("subtype") not in BY_PEOPLE or "edited" in event:
        return None
    me = await directory.api.identity()
    channel, ts, thread = event["channel"], event["ts"], event.get("thread_ts")
    direct = event.get("channel_type") == "im" or channel.startswith("D")
    conversation = channel if direct else f"{channel}:{thread or ts}"
    mentioned = dict.fromkeys(markup.PERSON.findall(text))
    addressed = direct or me.user in mentioned
    if not (addressed or (thread and await chat.is_drafting(service, conversation, user))):
        return None

    people = [id for id in mentioned if id != me.user][:MAX_NAMED]
    channels = list(dict.fromkeys(markup.CHANNEL.findall(text)))[:MAX_NAMED]
    groups = dict(markup.GROUP.findall(text)[:MAX_NAMED])
    directory.forget()
    names: dict[str, str] = {}
    with suppress(Failure, TimeoutError):
        async with asyncio.timeout(NAMING_SECONDS):
            names = await directory.names({user, *people}, set(channels), user)
            if not direct and channel not in directory.channels_seen:
                await directory.channel(Ref(id=channel))
            for id in [id for id, handle in groups.items() if not handle]:
                groups[id] = group.name if (group := await directory.group(Ref(id=id))) else ""
    labels = {token[1][1:]: token[2] for token in markup.TOKEN.finditer(text)}
    names = {id: labels.get(id) or id for id in (*people, *channels)} | names | {me.user: "Daybook"}
    names |= {id: handle or id for id, handle in groups.items()}
    if direct:
        place = Place(kind="dm", id=user, name=names.get(user, ""), thread=thread)
    else:
        here = directory.channels_seen.get(channel)
        place = Place(kind="channel", id=channel, name=here.name if here else "", thread=thread or ts)
    request = re.sub(rf"^\s*<@{me.user}(\|[^>]*)?>[\s,:]*", "", text) or text
    quoted = clipped(markup.plain(markup.beside_text(event), directory.people_seen | names), MAX_TEXT)
    return Turn(
        id=f"{channel}:{ts}",
        conversation=conversation,
        actor=user,
        place=place,
        text=markup.plain(request, names).strip() or (NO_WORDS if quoted else ""),
        quoted=quoted,
        channels=tuple(Ref(id=id, name=names[id][:MAX_NAME]) for id in channels),
        people=tuple(Ref(id=id, name=names[id][:MAX_NAME]) for id in (*people, *groups)),
        attachments=await _attachments(directory, event.get("files") or []),
        ts=ts,
        at=service.clock(),
    )


async def _attachments(directory: SlackDirectory, files: list[Json]) -> tuple[Attachment, ...]:
    async def attachment(file: Json) -> Attachment:
        # In a channel shared with another organisation, the event has only the file's id.
        if not file.get("name"):
            with suppress(Failure, TimeoutError):
                async with asyncio.timeout(NAMING_SECONDS / 2):
                    file = (await directory.api.read("files.info", file=file["id"]))["file"]
        return Attachment(id=file["id"], name=file.get("name") or file["id"])

    return tuple(await asyncio.gather(*map(attachment, files)))
