"""What set a run off, as material."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta

from automations.model.definition.spec import Spec
from automations.model.definition.triggers import Trigger
from automations.model.execution.arrivals import Arrival
from automations.model.execution.evidence import Cited
from automations.model.messaging.card import Row
from automations.model.messaging.places import Ref
from automations.model.messaging.words import counted, moment
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.channels import Channel, Message
from automations.model.workspace.notebooks import Notebook
from automations.notebooks import documents
from automations.runs import backlog
from automations.runs.cards.triggers import trigger_rows
from automations.sources.channels import message_lines
from automations.sources.kind import (
    SourceKind,
    notebook_refs,
)
from automations.sources.library import Library
from automations.sources.lookup import Lookup
from automations.sources.material import Material
from automations.support.errors import Failure, NotFound

INSTANT = timedelta(microseconds=1)
SET_OFF = "which set this run off"


class Triggers(SourceKind[Trigger]):
    def used_by(self, part: Trigger) -> bool:
        return True

    async def resolve(self, part: Trigger, lookup: Lookup, path: str) -> Trigger:
        if part.channel:
            return part.but(channel=await lookup.readable_channel(part.channel, f"{path}.channel"))
        if part.notebook:
            with lookup.noting(f"{path}.notebook"):
                notebook = await lookup.notebook(part.notebook, receiving=False)
                if notebook.kind == "shared" and not await lookup.service.store.get(Notebook, notebook.id):
                    lookup.warnings.append(
                        f'There is no notebook called "{notebook.name}" yet. Its first document will make it.'
                    )
        return part

    def refs(self, part: Trigger, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        if part.channel:
            return [SourceRef(kind="channel", id=part.channel.id, name=part.channel.name)]
        return notebook_refs([part.notebook], notebooks) if part.notebook else [SourceRef(kind="webhook")]

    def card_rows(self, part: Trigger, spec: Spec) -> Iterable[Row]:
        return trigger_rows(part)


def has_nothing_to_do(material: Material) -> bool:
    """Whether it works only on what arrives, and nothing was waiting, or what was has since been removed."""
    run = material.run
    return run.spec.needs_arrivals and not (
        material.pieces or run.results or (run.spec.schedule and not run.set_off_by)
    )


async def read_arrivals(material: Material) -> None:
    trigger = material.run.spec.trigger
    if not (trigger and (batch := await backlog.given(material.service, material.run))):
        return
    material.readings.add(f"{material.run.set_off_by}, {SET_OFF}", str(material.run.set_off_by))
    if batch.dropped:
        full = Failure(f"{backlog.MAX_WAITING:,} were already waiting.", permanent=True)
        material.readings.miss(counted(batch.dropped, f"further {trigger.on}"), full)
    if trigger.on == "document":
        await _Arrived(material).read(batch.arrivals)
    elif trigger.channel is None:
        _calls(material, batch.arrivals)
    elif trigger.on == "message":
        _messages(material, trigger.channel, batch.arrivals)
    else:
        for arrival in batch.arrivals:
            await _reacted_to(material, trigger.channel, arrival)


def _calls(material: Material, arrivals: Sequence[Arrival]) -> None:
    for call in arrivals:
        source = Cited(kind="answer", label=f"Webhook call {call.subject}", at=call.at)
        title = f"The body of a webhook call on {moment(call.at, material.run.zone)}, {SET_OFF}"
        material.add(title, material.ledger.marked(source, call.text.strip() or "(empty)"))


def _messages(material: Material, channel: Ref, arrivals: Sequence[Arrival]) -> None:
    said = (
        Message(ts=one.subject, at=one.at, author=one.author, text=one.text, link=one.link)
        for one in arrivals
    )
    lines = list(message_lines(material, said, Channel(id=channel.id, name=channel.label)))
    material.add(f"Messages in #{channel.label}, {SET_OFF}", lines)


async def _reacted_to(material: Material, channel: Ref, reaction: Arrival) -> None:
    """Slack's event names the message, and does not quote it. One that has been deleted is passed over."""
    try:
        history = await material.service.slack.thread(channel.id, reaction.subject, material.run.due)
    except NotFound:
        return
    if history.gaps:
        material.readings.miss(
            f"all of a thread in #{channel.label}", Failure(history.gaps[0], permanent=True)
        )
    said = [one for one in history.messages if reaction.subject in (one.ts, one.thread)]
    if said:
        title = (
            f"A message in #{channel.label} and its replies. It got a :{reaction.text}: reaction, {SET_OFF}"
        )
        material.add(title, list(message_lines(material, said, Channel(id=channel.id, name=channel.label))))


class _Arrived(Library):
    async def read(self, arrivals: Sequence[Arrival]) -> None:
        """Each document once, however many versions came. One that has since been removed is passed over."""
        for id in dict.fromkeys(one.subject for one in arrivals):
            times = [one.at for one in arrivals if one.subject == id]
            source = await documents.get(self._material.service, id)
            if source and source.on:
                self._period = min(times) - INSTANT, max(times)
                await self._documents([source.as_of(max(times)) or source])
