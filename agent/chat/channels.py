"""Messages from Slack in a chat turn: a channel's over any period, or a thread's."""

import asyncio
from datetime import datetime, time, timedelta, tzinfo

from langchain_core.messages import HumanMessage, SystemMessage

from agent.chat import triggers
from agent.chat.exchange import Exchange
from agent.chat.quoted import CITE
from agent.chat.tools import ReadChannelCall
from agent.loop import report
from agent.task.fitting import divided, fenced
from automations.model.messaging.places import Ref
from automations.model.messaging.words import counted, moment
from automations.model.workspace.channels import Channel
from automations.people import access
from automations.schedule.zones import tzinfo_of
from automations.sources.ledger import confined
from automations.sources.material import BYTES_PER_TOKEN, Piece
from automations.sources.transcript import transcript
from automations.support.errors import Invalid, NotFound
from prompts import prompt

MAX_PARTS = 12  # each is a model call, for which someone is waiting
PARTS_AT_ONCE = 4
PART_SHARE = 0.5  # of the model's context


async def read_channel(exchange: Exchange, call: ReadChannelCall) -> str:
    service, zone, now = (
        exchange.service,
        tzinfo_of(exchange.opened.member.timezone),
        exchange.service.clock(),
    )
    if call.thread:
        ref, parent = triggers.thread_named(exchange, call.thread)
        channel = await _readable(exchange, ref)
        history, where = await service.slack.thread(channel.id, parent, now), f"a thread in #{channel.name}"
    else:
        channel = await _readable(exchange, exchange.channel(call.channel))
        since, until = _period(call, now, zone)
        history = await service.slack.history(channel.id, since, until)
        where = f"#{channel.name}, {moment(since, zone)} to {moment(until, zone)}"
    exchange.update(exposed=True)
    lines = list(transcript(exchange.ledger, history.messages, channel, zone))
    said = history.messages
    if sum(map(len, lines)) > exchange.room:
        lines, left_out = await _condensed(exchange, lines, where)
        said = said[left_out:]
    read, every = (sum(not one.earlier for one in messages) for messages in (said, history.messages))
    part = "" if read == every else f"the last {read:,} of "
    phrase = "; ".join([f"{part}{counted(every, 'message')} in {where}", *history.gaps])
    exchange.readings.got(where, phrase)
    return "\n".join([f"This is {phrase}. {CITE}", *lines])


async def _readable(exchange: Exchange, ref: Ref) -> Channel:
    service, member = exchange.service, exchange.opened.member
    channel = await service.slack.channel(ref)
    if channel is None or not await access.can_open(service, member, channel):
        raise access.unseen(ref)
    audience = await access.place_audience(service, exchange.turn.place)
    source = await access.channel_audience(service, channel, receiving=False)
    if audience and await access.widenings(service, [source], [audience]):
        raise NotFound(f"Not everyone here can see #{channel.name}. Ask in a direct message.")
    if not channel.joined:
        raise access.not_joined(channel)
    return channel


def _period(call: ReadChannelCall, now: datetime, zone: tzinfo) -> tuple[datetime, datetime]:
    until = min(now, datetime.combine(call.until, time.max, zone)) if call.until else now
    since = (
        datetime.combine(call.since, time.min, zone) if call.since else until - timedelta(hours=call.hours)
    )
    if since >= until:
        raise Invalid("That period is empty, or has not begun.")
    return since, until


async def _condensed(exchange: Exchange, lines: list[str], where: str) -> tuple[list[str], int]:
    """The model's notes on the messages, and how many of the oldest messages did not fit even so."""
    room = int(exchange.model.context_tokens * PART_SHARE)
    every = divided([Piece(f"Messages in {where}", lines)], room)
    parts, limit = every[-MAX_PARTS:], asyncio.Semaphore(PARTS_AT_ONCE)
    if len(parts) == 1:
        return lines, 0
    words = exchange.room // len(parts) // (3 * BYTES_PER_TOKEN)

    async def noted(number: int, part: list[Piece]) -> str:
        async with limit:
            report(f"Reading part {number} of {len(parts)}")
            material, asker = fenced(part), exchange.opened.member.name
            request = f"{material}\n\nYour notes are for this request of {asker}'s:\n{exchange.request}"
            messages = [SystemMessage(prompt("condense", words=words)), HumanMessage(request)]
            notes = await exchange.models.ask(exchange.model, messages, exchange.meter)
        return f"Notes on part {number} of {len(parts)}:\n{confined(notes.text.strip(), material)}"

    notes = [asyncio.create_task(noted(number, part)) for number, part in enumerate(parts, 1)]
    try:
        skipped = [line for part in every[:-MAX_PARTS] for piece in part for line in piece.lines]
        return await asyncio.gather(*notes), sum(line.lstrip(" ↳").startswith("[s") for line in skipped)
    finally:
        for unfinished in notes:
            unfinished.cancel()
