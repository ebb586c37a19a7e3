"""How an item's state and age are put."""

from datetime import datetime, timedelta, tzinfo

from automations.model.items.item import Item
from automations.model.messaging.words import counted, moment

STATES = {"new": "New", "open": "Still open", "resolved": "Resolved"}


def age_of(item: Item, now: datetime) -> str | None:
    """Rounded down, so that it never claims a longer wait than there has been."""
    if item.since is None or (age := now - item.since) < timedelta(minutes=1):
        return None
    if age < timedelta(hours=1):
        return counted(age // timedelta(minutes=1), "minute")
    return counted(age.days, "day") if age.days > 1 else counted(age // timedelta(hours=1), "hour")


def marks_of(item: Item, zone: tzinfo) -> list[str]:
    """Whom it waits on, and what people have done about it."""
    marks = []
    if item.waits_on and item.is_open and not item.assignee:
        names = (f"@{person.label}" if person.id else person.label for person in item.waits_on)
        marks.append(f"waits on {', '.join(names)}")
    if item.escalated_at and item.is_open:
        marks.append("escalated")
    if item.acknowledged_by:
        marks.append(f"acknowledged by @{item.acknowledged_by.label}")
    if item.snoozed_until and item.is_open:
        marks.append(f"snoozed until {moment(item.snoozed_until, zone)}")
    if item.assignee:
        marks.append(f"assigned to @{item.assignee.label}")
    return marks


def state_of(item: Item, zone: tzinfo, now: datetime | None = None) -> str:
    """With its age, if `now` is given."""
    word = "Much worse" if item.worse and item.is_open else STATES[item.state]
    age = age_of(item, now) if now and item.is_open else None
    return ", ".join([word + (f" ({age})" if age else ""), *marks_of(item, zone)])


def detail_of(item: Item) -> str:
    """As plain text, with what it rests on."""
    if not item.is_open:
        return f"{item.settled.how}." if item.settled and item.settled.how else "It is no longer found."
    if item.source:
        return f"{item.detail} {item.source.link or f'({item.source.label})'}".strip()
    cited = f"[{', '.join(item.evidence)}]" if item.evidence else "(Not looked at again in this run.)"
    return f"{item.detail} {cited}".strip()
