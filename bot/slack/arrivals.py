"""What Slack's events mean for channels' logs and for triggers. It calls nothing in Slack: the ack is waiting."""

from automations.asking import answering
from automations.channels import bulk, deletions, log, threads
from automations.model.execution.arrivals import Arrival, reaction
from automations.model.workspace.channel_log import Said
from automations.runs import triggering
from automations.store.context import Service
from bot.slack import markup
from bot.slack.api import Identity, Json
from bot.slack.directory import SlackDirectory
from bot.slack.history import POSTED, app_name, said_of

JOINS_AND_LEAVES = {"channel_join", "channel_leave", "group_join", "group_leave"}


async def log_message(service: Service, me: Identity, event: Json, *, request: bool) -> None:
    """`request` is for a post that is addressed to Daybook, which its words need not show."""
    channel, subtype = event["channel"], event.get("subtype")
    before = event.get("previous_message") or {}
    gone = subtype == "message_deleted" or (event.get("message") or {}).get("subtype") == "tombstone"
    if gone and not me.wrote(before):
        ts = event.get("deleted_ts") or event["message"]["ts"]
        await deletions.deleted(service, channel, ts, before.get("thread_ts"))
    if event["type"] != "message" or event.get("channel_type") == "im":
        return
    if subtype == "message_changed":
        await log.hear(service, channel, said_of(me, event["message"]), change=True)
    elif subtype == "message_deleted":
        ts = event["deleted_ts"]
        thread = before.get("thread_ts") or await log.parent_of(service, channel, ts)
        await log.hear(
            service,
            channel,
            Said(ts=ts, kind="deleted", thread=None if thread == ts else thread),
            change=True,
        )
    elif not event.get("hidden"):
        said = said_of(me, event)
        await log.hear(service, channel, said.but(kind="request") if request else said)
        if said.thread and not me.wrote(event):
            await threads.replied(service, channel, said.thread, said.ts)
        if subtype in JOINS_AND_LEAVES:
            await bulk.members_changed(service, channel)


async def hear_post(service: Service, directory: SlackDirectory, me: Identity, event: Json) -> None:
    """For a post that is not addressed to Daybook."""
    if event.get("channel_type") == "im":
        await _hear_rewritten(service, directory, me, event)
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


async def _hear_rewritten(service: Service, directory: SlackDirectory, me: Identity, event: Json) -> None:
    """An answer follows the direct message that it was given in."""
    before, after = event.get("previous_message") or {}, event.get("message") or {}
    if before.get("user") and not me.wrote(before):
        gone = event.get("subtype") == "message_deleted" or after.get("subtype") == "tombstone"
        text = None if gone else markup.plain(after.get("text") or "", directory.people_seen)
        if gone or after.get("text") != before.get("text"):
            await answering.rewritten(service, before["user"], before["ts"], text)


async def hear_reaction(service: Service, me: Identity, event: Json) -> None:
    item = event["item"]
    if item["type"] != "message" or event["user"] == me.user:
        return
    channel, ts, added = item["channel"], item["ts"], event["type"] == "reaction_added"
    await log.hear_reaction(service, channel, ts, event["reaction"], event["user"], on=added)
    if added and event.get("item_user") != me.user:
        arrival = reaction(channel, ts, event["reaction"], me.link(channel, ts, None), service.clock())
        await triggering.hear(service, channel, arrival)
