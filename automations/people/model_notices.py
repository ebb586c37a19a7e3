"""Telling the Owners that a model has given way to another."""

from datetime import timedelta

from automations.model.messaging.card import Card
from automations.model.messaging.places import Place
from automations.store import outbox
from automations.store.context import Service
from automations.store.transaction import Transaction

TOLD_FOR = timedelta(days=365)  # every process finds out for itself at each start, and the Owners hear once


async def replaced(service: Service, gone: str, instead: str) -> None:
    card = Card(
        title="Daybook has changed models",
        status=f'The provider does not offer "{gone}", so Daybook is using "{instead}".',
        footer=("Its price and its answers may differ. An operator can choose another with DAYBOOK_MODEL.",),
    )

    async def work(tx: Transaction) -> None:
        if await tx.once(f"model:{gone}:{instead}", TOLD_FOR):
            outbox.post(tx, Place(kind="owners"), card)

    await service.transact(work)
