"""Items from run to run. A run says what it found and what is settled, and all else stays as it was."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from automations.model.items.item import Item, ItemList, Settled
from automations.model.workspace.audiences import Reach

# Resolved items are remembered so that a snooze outlasts a recovery, and nothing settled is raised again.
MAX_REMEMBERED = 200


@dataclass(frozen=True)
class Carried:
    open: list[Item]  # those that were found come first
    resolved: list[Item]  # since a run last reported
    woken: list[Item]  # the open ones whose snooze has just ended
    past: list[Item]  # resolved and reported before, newest first

    @property
    def shown(self) -> tuple[Item, ...]:
        return (*self.open, *self.resolved)

    @property
    def kept(self) -> tuple[Item, ...]:
        """What the next run starts from, once this one has reported."""
        reported = [one.but(settled=one.settled and one.settled.but(reported=True)) for one in self.resolved]
        return (*self.open, *[*reported, *self.past][:MAX_REMEMBERED])


def carry(
    known: Sequence[Item], found: Sequence[Item], settled: Mapping[str, Settled], now: datetime, *, most: int
) -> Carried:
    """`settled` is by key. An item that is found although it was resolved is new again. At most `most` stay open."""
    rest = {item.key: item for item in known}
    current = [_continued(item, rest.pop(item.key, None), now) for item in found]
    resolved, past = list[Item](), list[Item]()
    for item in rest.values():
        if not item.is_open:
            (resolved if item.settled and not item.settled.reported else past).append(item)
        elif item.key in settled:
            resolved.append(item.but(evidence=()).resolved(settled[item.key]))
        else:
            current.append(item.but(state="open", evidence=()))
    woken = {one.key for one in current if one.snoozed_until and not one.snoozed(now)}
    current = [one.but(snoozed_until=None) if one.key in woken else one for one in current[:most]]
    past.sort(key=lambda one: not one.snoozed(now))
    return Carried(current, resolved, [one for one in current if one.key in woken], past)


def list_for(stored: ItemList | None, id: str, reach: Reach, keeper: str) -> ItemList:
    """After an edit, items follow only into a run that reads their sources and is as private as they were."""
    current = (stored or ItemList(id=id)).but(
        sources=reach.sources, private_to=reach.private_to, keeper=keeper
    )
    if stored is None:
        return current
    if not set(stored.private_to) <= set(reach.private_to):
        return current.but(items=(), themes={}, counted=False, posts=())
    read = {(one.kind, one.id) for one in reach.sources}
    same_sources = all((one.kind, one.id) in read for one in stored.sources)
    # One that has sources of its own is checked against those when a run reads it.
    return current.but(items=tuple(one for one in stored.items if same_sources or one.sources))


def _continued(item: Item, before: Item | None, now: datetime) -> Item:
    item = item.with_marks_of(before) if before else item
    if before and before.is_open:
        return item.but(state="open", since=before.since)
    return item.but(state="new", since=item.since or now)
