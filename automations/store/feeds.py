"""What each chat in the web pages shows. A chat belongs to one person, and lapses when they stop using it."""

from datetime import timedelta

from automations.model.messaging.conversations import FeedEntry
from automations.model.messaging.deliveries import Delivery
from automations.model.messaging.places import OPERATOR, in_browser
from automations.store import layout
from automations.store.structures import Writer

ENTRIES_KEPT = 100  # results also stay in their runs and notes
KEPT = timedelta(days=30)


def add(tx: Writer, place: str, entry: FeedEntry) -> None:
    layout.feed(place).prepend(tx, entry, keep=ENTRIES_KEPT)
    layout.feed(place).expire(tx, KEPT)


def entry_of(delivery: Delivery) -> FeedEntry:
    if delivery.run:  # it is drawn from the run, as that is when it is read
        return FeedEntry(key=f"run:{delivery.run}", run=delivery.run)
    return FeedEntry(
        key=delivery.key or delivery.id,
        card=delivery.card,
        private_to=delivery.private_to,
        sources=delivery.sources,
    )


def echo(tx: Writer, delivery: Delivery) -> None:
    """A result for one person, and a notice for the operator, also go to their chat, if they have one."""
    place = delivery.place
    if place.kind == "terminal" and not place.id:
        person = OPERATOR
    elif place.kind == "dm" and delivery.run and not place.thread:
        person = place.id
    else:
        return
    layout.feed(in_browser(person).id).prepend_if_present(tx, entry_of(delivery), keep=ENTRIES_KEPT)
