"""Telling an automation's owners of arrivals that no run will be given again."""

from collections.abc import Sequence

from automations.model.definition.automation import Automation
from automations.model.execution.arrivals import Arrival
from automations.model.execution.runs import Run
from automations.model.messaging.card import Card, Row
from automations.model.messaging.places import privately
from automations.runs.cards.triggers import arrived_words
from automations.store import outbox
from automations.store.transaction import Transaction

MAX_LISTED = 20


def tell(
    tx: Transaction,
    owners: Sequence[str],
    of: Automation | Run,
    oldest: Sequence[Arrival],
    count: int,
    why: str,
) -> None:
    """`of` has the spec that they came for. They are named and never quoted, so that a deletion leaves no copy."""
    assert of.spec.trigger
    listed = oldest[:MAX_LISTED]
    links = [f"[Message {number}]({one.link})" for number, one in enumerate(listed, 1) if one.link]
    names = [one.text if one.kind == "document" else one.subject for one in listed if not one.link]
    card = Card(
        title=of.spec.name,
        status=f"Not handled: {arrived_words(of.spec.trigger, count)}",
        rows=(Row(label="Why", text=why), *([Row(label="Which", text=", ".join(names))] if names else [])),
        markdown=", ".join(links),
        footer=(f"These are the first {len(listed)}.",) if count > len(listed) else (),
    )
    for owner in owners:
        outbox.post(tx, privately(owner), card, private_to=of.reach.channels, sources=of.reach.sources)
