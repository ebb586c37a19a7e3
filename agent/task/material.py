"""What a task reads. Code fetches it, so what was read is a fact and not the model's claim."""

from dataclasses import dataclass, field
from datetime import tzinfo

from agent.meter import Meter
from agent.models import Models
from agent.tools.tool import Evidence, Tool
from automations.cards.words import counted, moment
from automations.errors import Failure
from automations.places import Ref
from automations.runs import Run
from automations.service import access
from automations.service.context import Service
from automations.workspace.channels import Message
from automations.workspace.credits import Model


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
    pieces: list[Piece] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    notebooks: list[str] = field(default_factory=list)  # the ids of those that "any notebook" drew on
    quiet: bool = False

    def add(self, title: str, lines: list[str]) -> None:
        self.pieces.append(Piece(title, lines))
        self.evidence.grounded = True

    @property
    def period_words(self) -> str:
        return " to ".join(moment(at, self.run.zone) for at in self.run.period)


async def read_channels(work: Work) -> None:
    for channel in work.run.task.channels:
        try:
            await _read_channel(work, channel)
        except Failure as failure:
            if not failure.permanent:
                raise
            work.evidence.miss(f"#{channel.label}", failure)


async def _read_channel(work: Work, ref: Ref) -> None:
    channel = await work.service.slack.channel(ref)
    if channel is None:
        raise access.unseen(ref)
    if not channel.joined:
        raise access.not_joined(channel)
    history = await work.service.slack.history(channel.id, *work.run.period)
    count = sum(not message.earlier for message in history.messages)
    work.evidence.read.append(f"{counted(count, 'message')} in #{channel.name}, {work.period_words}")
    if history.gaps:
        work.evidence.miss(f"all of #{channel.name}", Failure(" ".join(history.gaps), permanent=True))
    if count:
        lines = [_line(message, work.run.zone) for message in history.messages]
        work.add(f"Messages in #{channel.name}, {work.period_words}", lines)


def _line(message: Message, zone: tzinfo) -> str:
    when = "earlier" if message.earlier else f"{message.at.astimezone(zone):%a %H:%M}"
    # Indenting a message's later lines stops them from passing as someone else's message.
    text = message.text.replace("\n", "\n    ")
    return f"{'  ↳ ' if message.thread else ''}[{when}] {message.author}: {text}"
