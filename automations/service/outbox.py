"""Putting a card in the outbox, as part of the change that it reports."""

from collections.abc import AsyncIterator

from automations.automation import Automation
from automations.cards.card import Card
from automations.deliveries import Delivery
from automations.places import Place, privately
from automations.runs import Receipt, Run
from automations.service.context import Service
from automations.store.transaction import Transaction
from automations.values import new_id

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
) -> Receipt:
    delivery = Delivery(
        id=new_id(), place=place, card=card, created_at=tx.now, run=run, key=key, private_to=private_to
    )
    if place.kind == "terminal":
        tx.do("XADD", "inbox", "MAXLEN", "~", INBOX_KEPT, "*", "json", delivery.model_dump_json())
        return Receipt(delivery=delivery.id, place=place, status="sent")
    tx.put(delivery)
    tx.push("outbox", delivery.lane, delivery.id)
    return Receipt(delivery=delivery.id, place=place)


def tell_owners(tx: Transaction, automation: Automation, card: Card) -> None:
    """Tell its keeper and its requester, each only if they may still see it when the message is sent."""
    for owner in automation.owners:
        post(tx, privately(owner), card, private_to=automation.reach.channels)


def tell_reviewers(tx: Transaction, run: Run, card: Card) -> None:
    """Show this card to each, in place of the one that they have for this run."""
    for reviewer in run.review.reviewers if run.review else ():
        post(tx, privately(reviewer), card, key=f"review:{run.id}:{reviewer}", private_to=run.reach.channels)


async def inbox(service: Service) -> AsyncIterator[Delivery]:
    """Cards for the terminal as they arrive, starting with those that no terminal has shown yet."""
    seen = (await service.store.call("GET", "inbox:seen") or b"0").decode()
    while True:
        for seen, raw in await service.store.follow("inbox", seen, seconds=INBOX_WAIT_SECONDS):  # noqa: B020
            await service.store.call("SET", "inbox:seen", seen)
            yield Delivery.model_validate_json(raw)
