"""Slack channels, or one thread of a channel, as a source."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.execution.runs import Run
from automations.model.messaging.card import Row
from automations.model.messaging.places import Ref
from automations.model.messaging.words import counted, moment
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.channels import Channel, Message
from automations.model.workspace.notebooks import Notebook
from automations.people import access
from automations.sources.kind import (
    PastNews,
    Stage,
    TaskSource,
    period_words,
    reads,
)
from automations.sources.lookup import Lookup, unique
from automations.sources.material import Material
from automations.sources.transcript import transcript
from automations.store.context import Service
from automations.support.errors import Failure, NotFound


class Channels(TaskSource):
    stage: Stage = "news"

    def used_by(self, part: Task) -> bool:
        return bool(part.channels)

    async def resolve(self, part: Task, lookup: Lookup, path: str) -> Task:
        channels = [await lookup.readable_channel(ref, f"{path}.channels") for ref in part.channels]
        if part.thread and not lookup.problems:
            with lookup.noting(f"{path}.thread"):
                await lookup.service.slack.thread(channels[0].id, part.thread, lookup.service.clock())
        return part.but(channels=unique(channels))

    def refs(self, part: Task, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        return [SourceRef(kind="channel", id=ref.id, name=ref.name) for ref in part.channels]

    def card_rows(self, part: Task, spec: Spec) -> Iterable[Row]:
        names = ", ".join(f"#{ref.label}" for ref in part.channels)
        if part.thread:
            begun = moment(datetime.fromtimestamp(float(part.thread), UTC), UTC)
            return [reads(f"The thread in {names} begun {begun} UTC: all of it, when it has news")]
        return [reads(f"{names}: messages and replies {period_words(part)}")]

    def can_replay(self, task: Task, *, first: bool) -> bool:
        return not task.thread  # only whole channels are counted

    async def past_news(self, service: Service, run: Run, task: Task, since: datetime) -> list[PastNews]:
        found = await asyncio.gather(*(service.slack.activity(ref.id, since) for ref in task.channels))
        return [PastNews("message", one.times, one.known_from, task.look_back_hours) for one in found]

    async def read(self, material: Material) -> None:
        await read_channels(material, material.run.task.channels)


async def read_channels(material: Material, channels: Iterable[Ref], *, naming_quiet: bool = True) -> None:
    """Without `naming_quiet`, those that have nothing new are only counted in what is said to have been read."""
    quiet = 0
    for channel in channels:
        try:
            quiet += not await _read_channel(material, channel, naming_quiet=naming_quiet)
        except Failure as failure:
            if not failure.permanent:
                raise
            material.readings.miss(f"#{channel.label}", failure)
            material.fall_behind(channel.id)
            material.channels.pop(channel.id, None)
    if quiet:
        material.readings.add(f"{counted(quiet, 'channel')} with nothing new", channels=quiet)


async def _read_channel(material: Material, ref: Ref, *, naming_quiet: bool) -> bool:
    """Whether it has been named in what was read."""
    channel = await material.service.slack.channel(ref)
    if channel is None:
        raise access.unseen(ref)
    if not channel.joined:
        raise access.not_joined(channel)
    material.channels[channel.id] = channel
    period = material.period_of(ref.id)
    if thread := material.run.task.thread:
        await _read_thread(material, channel, thread, period)
        return True
    history = await material.service.slack.history(channel.id, *period)
    count = sum(not message.earlier for message in history.messages)
    if named := bool(count or naming_quiet):
        name = f"{counted(count, 'message')} in #{channel.name}"
        material.readings.add(f"{name}, {material.words(period)}", name, channels=1, messages=count)
    if history.gaps:
        material.incomplete.add(channel.id)
        why = Failure(" ".join(history.gaps), permanent=True)
        material.readings.miss(f"all of #{channel.name}", why, matters=history.unread_from is not None)
    if history.unread_from and not material.run.task.look_back_hours:
        material.behind[ref.id] = history.unread_from
    if count:
        lines = list(message_lines(material, history.messages, channel))
        material.add(f"Messages in #{channel.name}, {material.words(period)}", lines)
    return named


async def _read_thread(
    material: Material, channel: Channel, ts: str, period: tuple[datetime, datetime]
) -> None:
    """Read the whole thread, but only when some of it is new. To a first run it all is."""
    try:
        history = await material.service.slack.thread(channel.id, ts, period[1])
    except NotFound as error:
        raise Failure(str(error), permanent=True, own=True) from None
    seen_before = bool(material.run.last_success or material.run.task.look_back_hours)
    said = [one.but(earlier=one.earlier or (seen_before and one.at <= period[0])) for one in history.messages]
    new, where = sum(not one.earlier for one in said), f"a thread in #{channel.name}"
    material.readings.add(f"{counted(len(said), 'message')} of {where}, {new:,} new", where)
    if history.gaps:
        material.incomplete.add(channel.id)
        material.readings.miss(f"all of {where}", Failure(" ".join(history.gaps), permanent=True))
    if new:
        material.add(f"The messages of {where}", list(message_lines(material, said, channel)))


def message_lines(material: Material, messages: Iterable[Message], channel: Channel) -> Iterator[str]:
    return transcript(material.ledger, messages, channel, material.run.zone)
