"""Which of Slack's events can set a trigger off. It calls nothing in Slack, because the ack is waiting."""

from automations.model.definition.triggers import emoji_name
from automations.model.execution.arrivals import Arrival
from automations.runs import triggering
from automations.store.context import Service
from bot.slack import markup
from bot.slack.api import Identity, Json
from bot.slack.directory import SlackDirectory
from bot.slack.history import app_name
from bot.slack.posts import BY_PEOPLE

POSTED = {*BY_PEOPLE, "bot_message"}  # not an edit, a deletion or a join


async def hear_post(service: Service, directory: SlackDirectory, me: Identity, event: Json) -> None:
    """For a post that is not addressed to Daybook."""
    if event["type"] != "message" or event.get("channel_type") == "im":
        return
    if event.get("subtype") not in POSTED or me.wrote(event):
        return
    channel, ts, user = event["channel"], event["ts"], event.get("user", "")
    text = markup.markup_of(event)
    names = {id: directory.people_seen.get(id, "") for id in markup.PERSON.findall(text)}
    for id in markup.CHANNEL.findall(text):
        if (named := directory.channels_seen.get(id)) and not named.private:
            names[id] = named.name
    arrival = Arrival(
        kind="message",
        key=f"{channel}:{ts}",
        at=service.clock(),
        subject=ts,
        author=app_name(event) or directory.people_seen.get(user) or user or "an app",
        text=markup.plain(text, names),
        link=me.link(channel, ts, event.get("thread_ts")),
        by_app=bool(event.get("bot_id")) or user == "USLACKBOT",
    )
    await triggering.hear(service, channel, arrival)


async def hear_reaction(service: Service, me: Identity, event: Json) -> None:
    item = event["item"]
    if item["type"] == "message" and me.user not in (event["user"], event.get("item_user")):
        channel, ts = item["channel"], item["ts"]
        arrival = Arrival(
            kind="reaction",
            key=f"{channel}:{ts}:reaction",
            at=service.clock(),
            subject=ts,
            text=emoji_name(event["reaction"]),
        )
        await triggering.hear(service, channel, arrival)
