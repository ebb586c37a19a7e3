"""What set a run off, as material."""

from collections.abc import Sequence
from datetime import timedelta

from agent.task.documents import Library
from agent.task.material import Work, message_lines
from automations.model.execution.arrivals import Arrival
from automations.model.execution.evidence import Cited
from automations.model.messaging.places import Ref
from automations.model.messaging.words import counted, moment
from automations.model.workspace.channels import Message
from automations.notebooks import documents
from automations.runs import backlog
from automations.support.errors import Failure, NotFound

INSTANT = timedelta(microseconds=1)
SET_OFF = "which set this run off"


def has_nothing_to_do(work: Work) -> bool:
    """Whether it works only on what arrives, and nothing was waiting, or what was has since been removed."""
    run = work.run
    return run.spec.needs_arrivals and not (
        work.pieces or run.results or (run.spec.schedule and not run.set_off_by)
    )


async def read_arrivals(work: Work) -> None:
    trigger = work.run.spec.trigger
    if not (trigger and (batch := await backlog.given(work.service, work.run))):
        return
    work.evidence.read.append(f"{work.run.set_off_by}, {SET_OFF}")
    if batch.dropped:
        full = Failure(f"{backlog.MAX_WAITING:,} were already waiting.", permanent=True)
        work.evidence.miss(counted(batch.dropped, f"further {trigger.on}"), full)
    if trigger.on == "document":
        await _Arrived(work).read(batch.arrivals)
    elif trigger.channel is None:
        _calls(work, batch.arrivals)
    elif trigger.on == "message":
        _messages(work, trigger.channel, batch.arrivals)
    else:
        for arrival in batch.arrivals:
            await _reacted_to(work, trigger.channel, arrival)


def _calls(work: Work, arrivals: Sequence[Arrival]) -> None:
    for call in arrivals:
        source = Cited(kind="answer", label=f"Webhook call {call.subject}", at=call.at)
        title = f"The body of a webhook call on {moment(call.at, work.run.zone)}, {SET_OFF}"
        work.add(title, work.ledger.marked(source, call.text.strip() or "(empty)"))


def _messages(work: Work, channel: Ref, arrivals: Sequence[Arrival]) -> None:
    said = (
        Message(ts=one.subject, at=one.at, author=one.author, text=one.text, link=one.link)
        for one in arrivals
    )
    lines = list(message_lines(work, said, channel.label))
    work.add(f"Messages in #{channel.label}, {SET_OFF}", lines)


async def _reacted_to(work: Work, channel: Ref, reaction: Arrival) -> None:
    """Slack's event names the message, and does not quote it. One that has been deleted is passed over."""
    try:
        history = await work.service.slack.thread(channel.id, reaction.subject, work.run.due)
    except NotFound:
        return
    if history.gaps:
        work.evidence.miss(f"all of a thread in #{channel.label}", Failure(history.gaps[0], permanent=True))
    said = [one for one in history.messages if reaction.subject in (one.ts, one.thread)]
    if said:
        title = (
            f"A message in #{channel.label} and its replies. It got a :{reaction.text}: reaction, {SET_OFF}"
        )
        work.add(title, list(message_lines(work, said, channel.label)))


class _Arrived(Library):
    async def read(self, arrivals: Sequence[Arrival]) -> None:
        """Each document once, however many versions came. One that has since been removed is passed over."""
        for id in dict.fromkeys(one.subject for one in arrivals):
            times = [one.at for one in arrivals if one.subject == id]
            source = await documents.get(self._work.service, id)
            if source and source.on:
                self._period = min(times) - INSTANT, max(times)
                await self._documents([source.as_of(max(times)) or source])
