"""A task's open items as a source: what has happened to each, and the replies under the posts that listed them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256

from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.execution.runs import Run
from automations.model.items import tracking
from automations.model.items.item import Anchor, Item, Settled
from automations.model.messaging.card import Row
from automations.model.messaging.places import Ref
from automations.model.messaging.words import minutes_span
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.channels import Channel, Message
from automations.model.workspace.notebooks import Notebook
from automations.people import access, groups
from automations.runs import tracked
from automations.sources.channels import message_lines
from automations.sources.kind import Stage, TaskSource
from automations.sources.lookup import Lookup
from automations.sources.material import Material
from automations.support.errors import Failure

# These mean "done" in any team. What another reaction means is for the model to say.
TICKS = {"white_check_mark", "heavy_check_mark", "ballot_box_with_check"}
LOCAL = "The local model keeps no open items and counts no themes. It writes a plain digest."


class OpenItems(TaskSource):
    stage: Stage = "news"  # after the channels, so that it adds only what they did not show

    def used_by(self, part: Task) -> bool:
        return bool(part.tracks or part.themes or part.channels or part.my_channels or part.ask)

    async def resolve(self, part: Task, lookup: Lookup, path: str) -> Task:
        if (part.tracks or part.themes) and lookup.service.catalogue.is_local(lookup.model):
            lookup.warnings.append(LOCAL)
        return part.but(
            escalate_to=await lookup.people_or_groups(part.escalate_to, f"{path}.escalate_to"),
            mention_among=await lookup.people_or_groups(part.mention_among, f"{path}.mention_among"),
        )

    def refs(self, part: Task, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        return ()  # each item has its own, which are checked when it is read

    def card_rows(self, part: Task, spec: Spec) -> Iterator[Row]:
        if minutes := part.raise_after_minutes:
            text = f"Each item once, at the first run after it has been open {minutes_span(minutes)}"
            yield Row(label="Raises", text=f"{text}. Other runs post nothing")
        if minutes := part.escalate_after_minutes:
            people = ", ".join(one.words for one in part.escalate_to)
            text = f"Each item once, when it has been open {minutes_span(minutes)}"
            yield Row(label="Escalates", text=f"{text}, mentioning {people}" if people else text)
        if part.mention_waiting:
            when = "is escalated" if part.escalate_after_minutes else "is first listed"
            among = ", ".join(one.words for one in part.mention_among)
            among = among or ("the people asked" if part.ask else "its channel's members")
            text = f"Whoever an item waits on, among {among}, when it {when}"
            yield Row(label="Also mentions", text=text)

    def can_replay(self, task: Task, *, first: bool) -> bool:
        return not task.tracks  # only a model can say what would have been open

    async def read(self, material: Material) -> None:
        if not tracking.applies(material.run):
            return
        material.known = await tracked.known_to(material.service, material.run)
        among = await groups.ids_of(material.service, material.run.task.mention_among)
        material.update = material.update.but(among=tuple(among))
        if not material.known.items:
            return
        await _drop_what_is_lost(material)
        by_channel: dict[str, list[Item]] = defaultdict(list)
        for item in material.known.open:
            if item.anchor:
                by_channel[item.anchor.channel].append(item)
        for channel, items in by_channel.items():
            await _follow(material, channel, items)
        if material.known.open:
            await _read_replies_under_posts(material, material.known.posts)


def anchor_of(material: Material, channel: Channel, message: Message) -> Anchor:
    parent = message.thread or message.ts
    thread = [
        other
        for where, other in material.ledger.messages.values()
        if where.id == channel.id and (other.thread or other.ts) == parent
    ]
    return Anchor(channel=channel.id, ts=message.ts, thread=parent, seen=_look(message, thread))


def _look(message: Message, thread: Iterable[Message]) -> str:
    """All that can change about an item with no new message: its text, and the reactions in its thread."""
    reactions = {(one.ts, reaction.name, reaction.count) for one in thread for reaction in one.reactions}
    digest = sha256(repr((message.text, sorted(reactions))).encode(errors="replace")).hexdigest()[:12]
    return f"{digest}+" if _is_ticked(message) else digest


def _is_ticked(message: Message) -> bool:
    return any(reaction.name in TICKS for reaction in message.reactions)


async def _ticked_by(material: Material, message: Message) -> str:
    ids = [id for reaction in message.reactions if reaction.name in TICKS for id in reaction.people]
    person = await material.service.slack.person(Ref(id=ids[0])) if ids else None
    return f"✅ from @{person.name}" if person else "✅"


async def _drop_what_is_lost(material: Material) -> None:
    run, known = material.run, material.known
    assert known
    named = {ref.id for ref in run.task.channels} | {*material.channels, *material.behind}
    approved = {(one.kind, one.id) for one in run.reach.sources}
    readers, lost = None, []
    for item in known.items:
        beyond = [one for one in item.sources if (one.kind, one.id) not in approved]
        if item.anchor:
            kept = item.anchor.channel in named
        elif beyond:
            readers = readers or await access.readers_of(material.service, run, named=False)
            kept = await readers.may_have(beyond)
        else:
            kept = True
        if not kept:
            lost.append(item.key)
        elif item.is_open or not (item.settled and item.settled.reported):
            material.sources += beyond
    material.known = known.but(items=tuple(one for one in known.items if one.key not in lost))
    material.update = material.update.but(lost=tuple(lost))


async def _follow(material: Material, id: str, items: Sequence[Item]) -> None:
    """A tick settles an item, and a deletion removes it. Any other change is shown to the model."""
    anchors = {item.key: item.anchor for item in items if item.anchor}
    channel, history = material.channels.get(id), None
    if channel and id not in material.behind:
        parents = [anchor.thread for anchor in anchors.values()]
        history = await material.service.slack.threads(id, parents, material.run.due)
        if history.gaps:
            why = Failure(" ".join(history.gaps), permanent=True)
            material.readings.miss(f"every open item's thread in #{channel.name}", why, matters=False)
    threads: dict[str, list[Message]] = defaultdict(list)
    for message in history.messages if history else ():
        threads[message.thread or message.ts].append(message)
    shown = {message.ts for where, message in material.ledger.messages.values() if where.id == id}
    since, update = material.period_of(id)[0], material.update
    seen, settled, unread, deleted = dict(update.seen), dict(update.settled), list[str](), list[str]()
    for key, anchor in anchors.items():
        thread = threads[anchor.thread]
        source = next((one for one in thread if one.ts == anchor.ts), None)
        if not (channel and history and source):
            # Run now may have opened it after this run came due.
            early = float(anchor.ts) > material.run.due.timestamp()
            (unread if early or not history or history.gaps else deleted).append(key)
            continue
        seen[key] = _look(source, thread)
        if _is_ticked(source) and not anchor.seen.endswith("+"):
            settled[key] = Settled(at=material.run.due, how=await _ticked_by(material, source))
        elif anchor.ts not in shown and (
            seen[key] != anchor.seen or any(one.at > since and not one.earlier for one in thread)
        ):
            said = [one.but(earlier=one.earlier or one.at <= since) for one in thread]
            material.add(
                f"The thread of item {key}, as it is now", list(message_lines(material, said, channel))
            )
            shown |= {one.ts for one in thread}
    material.update = update.but(
        seen=seen, settled=settled, unread=(*update.unread, *unread), lost=(*update.lost, *deleted)
    )


async def _read_replies_under_posts(material: Material, posts: Sequence[str]) -> None:
    """In a channel that the task reads they are among its messages, and in a direct message they are chat."""
    service, run = material.service, material.run
    threads: dict[str, list[str]] = defaultdict(list)
    for earlier in await service.store.get_many(Run, list(posts)):
        for place in earlier.threads:
            read = place.id in material.channels and not run.task.thread
            if place.kind == "channel" and place.thread and not read:
                threads[place.id].append(place.thread)
    for id, parents in threads.items():
        channel = await service.slack.channel(Ref(id=id))
        if channel is None or not channel.joined:
            continue
        history = await service.slack.threads(id, parents, run.due)
        since = run.period[0]
        answered = {one.thread for one in history.messages if one.at > since and not one.earlier} - {None}
        replies = [
            one.but(earlier=one.earlier or one.at <= since)
            for one in history.messages
            if (one.thread or one.ts) in answered
        ]
        source = SourceRef(kind="channel", id=id, name=channel.name)
        if replies and await (await access.readers_of(service, run)).may_have([source]):
            material.sources.append(source)
            lines = list(message_lines(material, replies, channel))
            material.add(f"Replies under this automation's earlier posts in #{channel.name}", lines)
