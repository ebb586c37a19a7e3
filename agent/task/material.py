"""What a task reads. Code fetches it, so what was read is a fact and not the model's claim."""

from dataclasses import dataclass, field
from datetime import tzinfo

from automations.cards.words import counted, moment
from automations.errors import Failure
from automations.places import Ref
from automations.runs import Run
from automations.service import access
from automations.service.context import Service
from automations.workspace.channels import Message


@dataclass(frozen=True)
class Piece:
    """Text from one source. Its lines may be read in separate parts, each under the same title."""

    title: str
    lines: list[str]


@dataclass
class Material:
    pieces: list[Piece] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)


async def gather(service: Service, run: Run) -> Material:
    """Raises "could not check" rather than returning nothing when something could not be read."""
    material = Material()
    failures = []
    for channel in run.task.channels:
        try:
            await _read_channel(service, run, channel, material)
        except Failure as failure:
            if not failure.permanent:
                raise
            failures.append(failure)
            material.gaps.append(f"#{channel.label}. {failure}")
    if material.gaps and not material.pieces:
        own = bool(failures) and all(failure.own for failure in failures)
        raise Failure(f"Could not check {' '.join(material.gaps)}", permanent=True, own=own)
    return material


async def _read_channel(service: Service, run: Run, ref: Ref, material: Material) -> None:
    channel = await service.slack.channel(ref)
    if channel is None:
        raise access.unseen(ref)
    if not channel.joined:
        raise access.not_joined(channel)
    since, until = run.period
    history = await service.slack.history(channel.id, since, until)
    period = f"{moment(since, run.zone)} to {moment(until, run.zone)}"
    count = sum(not message.earlier for message in history.messages)
    material.read.append(f"{counted(count, 'message')} in #{channel.name}, {period}")
    material.gaps += [f"#{channel.name}: {gap}" for gap in history.gaps]
    if count:
        lines = [_line(message, run.zone) for message in history.messages]
        material.pieces.append(Piece(f"Messages in #{channel.name}, {period}", lines))


def _line(message: Message, zone: tzinfo) -> str:
    when = "earlier" if message.earlier else f"{message.at.astimezone(zone):%a %H:%M}"
    # Indenting a message's later lines stops them from passing as someone else's message.
    text = message.text.replace("\n", "\n    ")
    return f"{'  ↳ ' if message.thread else ''}[{when}] {message.author}: {text}"
