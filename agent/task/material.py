"""What a task reads. Code fetches it, so what was read is a fact and not the model's claim."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from agent.meter import Meter
from agent.models import Models
from agent.task.ledger import Ledger, defused
from agent.tools.tool import Evidence, Tool
from automations.model.execution.evidence import Cited
from automations.model.execution.runs import Run
from automations.model.messaging.places import Ref
from automations.model.messaging.words import counted, moment
from automations.model.workspace.channels import Channel, Message
from automations.model.workspace.credits import Model
from automations.people import access
from automations.store.context import Service
from automations.support.errors import Failure, NotFound


@dataclass(frozen=True)
class Piece:
    """Text from one source. Its lines may be read in separate parts, each under the same title."""

    title: str
    lines: list[str]


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    data: bytes


@dataclass
class Work:
    """One attempt at a task: what it has been given, and what it has read and made so far."""

    service: Service
    models: Models
    run: Run
    model: Model
    meter: Meter
    evidence: Evidence = field(default_factory=Evidence)
    ledger: Ledger = field(default_factory=Ledger)
    behind: dict[str, datetime] = field(default_factory=dict)  # sources that the next run has to catch up on
    pieces: list[Piece] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    notebooks: list[str] = field(default_factory=list)  # the ids of those that "any notebook" drew on
    quiet: bool = False

    def add(self, title: str, lines: list[str]) -> None:
        self.pieces.append(Piece(title, lines))
        self.evidence.grounded = True

    def period_of(self, source: str) -> tuple[datetime, datetime]:
        """The run's period, begun earlier for a source that earlier runs could not read."""
        since, until = self.run.period
        return since if self.run.task.look_back_hours else min(
            since, self.run.behind.get(source, since)
        ), until

    def fall_behind(self, source: str) -> None:
        """Leave this source's period for the next run to cover."""
        if not self.run.task.look_back_hours:
            self.behind[source] = self.period_of(source)[0]

    def words(self, period: tuple[datetime, datetime]) -> str:
        return " to ".join(moment(at, self.run.zone) for at in period)


async def read_channels(work: Work) -> None:
    for channel in work.run.task.channels:
        try:
            await _read_channel(work, channel)
        except Failure as failure:
            if not failure.permanent:
                raise
            work.evidence.miss(f"#{channel.label}", failure)
            work.fall_behind(channel.id)


async def _read_channel(work: Work, ref: Ref) -> None:
    channel = await work.service.slack.channel(ref)
    if channel is None:
        raise access.unseen(ref)
    if not channel.joined:
        raise access.not_joined(channel)
    period = work.period_of(ref.id)
    if thread := work.run.task.thread:
        await _read_thread(work, channel, thread, period)
        return
    history = await work.service.slack.history(channel.id, *period)
    count = sum(not message.earlier for message in history.messages)
    work.evidence.read.append(f"{counted(count, 'message')} in #{channel.name}, {work.words(period)}")
    if history.gaps:
        work.evidence.miss(f"all of #{channel.name}", Failure(" ".join(history.gaps), permanent=True))
    if count:
        lines = list(message_lines(work, history.messages, channel.name))
        work.add(f"Messages in #{channel.name}, {work.words(period)}", lines)


async def _read_thread(work: Work, channel: Channel, ts: str, period: tuple[datetime, datetime]) -> None:
    """All of it, but only when some of it is new. To a first run it all is."""
    try:
        history = await work.service.slack.thread(channel.id, ts, period[1])
    except NotFound as error:
        raise Failure(str(error), permanent=True, own=True) from None
    seen_before = bool(work.run.last_success or work.run.task.look_back_hours)
    said = [one.but(earlier=seen_before and one.at <= period[0]) for one in history.messages]
    new, where = sum(not one.earlier for one in said), f"a thread in #{channel.name}"
    work.evidence.read.append(f"{counted(len(said), 'message')} of {where}, {new:,} new")
    if history.gaps:
        work.evidence.miss(f"all of {where}", Failure(" ".join(history.gaps), permanent=True))
    if new:
        work.add(f"The messages of {where}", list(message_lines(work, said, channel.name)))


def message_lines(work: Work, messages: Iterable[Message], channel: str) -> Iterator[str]:
    day = None
    for message in messages:
        label, at = f"{message.author} in #{channel}", message.at.astimezone(work.run.zone)
        marker = work.ledger.enter(
            Cited(kind="message", label=label, excerpt=message.text, link=message.link, at=message.at)
        )
        work.ledger.shown.append(message.text)
        when = f"{at:%H:%M}" if at.date() == day else f"{at:%a} {at.day} {at:%b %H:%M}"
        when += " (before the period)" if message.earlier else ""
        day = at.date()
        # Indenting a message's later lines stops them from passing as someone else's message.
        said = defused(f"{message.author}: {message.text}").replace("\n", "\n    ")
        yield f"{'  ↳ ' if message.thread else ''}{marker} {when} {said}"
