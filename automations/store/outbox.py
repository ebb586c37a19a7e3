"""Putting a card in the outbox, as part of the change that it reports."""

from collections.abc import AsyncIterator
from functools import partial

from automations.model.definition.automation import Automation
from automations.model.execution.runs import Receipt, Run
from automations.model.messaging.card import Card
from automations.model.messaging.deliveries import Delivery
from automations.model.messaging.places import Place, privately
from automations.model.workspace.sources import SourceRef
from automations.store import feeds, layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.values import new_id

INBOX_KEPT = 1_000  # cards for the terminal; results also stay in their runs and notes
INBOX_WAIT_SECONDS = 5


def post(
    tx: Transaction,
    place: Place,
    card: Card,
    *,
    run: str | None = None,
    key: str | None = None,
    private_to: tuple[str, ...] = (),
    sources: tuple[SourceRef, ...] = (),
    routine: bool = False,
) -> Receipt:
    delivery = Delivery(
        id=new_id(),
        place=place,
        card=card,
        created_at=tx.now,
        run=run,
        key=key,
        private_to=private_to,
        sources=sources,
        routine=routine,
    )
    if place.kind == "web":
        feeds.add(tx, place.id, feeds.entry_of(delivery))
        return Receipt(delivery=delivery.id, place=place, status="sent")
    feeds.echo(tx, delivery)
    if place.kind == "terminal":
        layout.INBOX.append(tx, delivery, keep=INBOX_KEPT)
        return Receipt(delivery=delivery.id, place=place, status="sent")
    tx.put(delivery)
    tx.push("outbox", delivery.queue, delivery.id)
    return Receipt(delivery=delivery.id, place=place)


def tell_owners(tx: Transaction, automation: Automation, card: Card) -> None:
    """Tell its keeper and its requester, each only if they may still see it when the message is sent."""
    for owner in automation.owners:
        post(tx, privately(owner), card, private_to=automation.reach.channels)


def tell_reviewers(tx: Transaction, run: Run, card: Card) -> None:
    """Show this card to each, in place of the one that they have for this run."""
    for reviewer in run.review.reviewers if run.review else ():
        key = f"review:{run.id}:{reviewer}"
        post(tx, privately(reviewer), card, key=key, private_to=run.reach.channels, sources=run.sources)


async def inbox(service: Service) -> AsyncIterator[Delivery]:
    """Cards for the terminal as they arrive, starting with those that no terminal has shown yet."""
    seen = await layout.INBOX_SEEN.get(service.store) or "0"
    while True:
        for seen, raw in await service.store.follow(layout.INBOX, seen, seconds=INBOX_WAIT_SECONDS):  # noqa: B020
            await service.store.write(partial(layout.INBOX_SEEN.set, value=seen))
            yield Delivery.model_validate_json(raw)
