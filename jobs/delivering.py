"""Empties one queue of the outbox, at Slack's pace."""

import asyncio
import logging

from automations.model.messaging.deliveries import PACE_SECONDS, Delivery
from automations.runs import sending
from automations.store import agendas
from automations.store.context import Service
from automations.support.errors import Failure, Unavailable
from automations.support.waiting import PERSON, Waiter, on_behalf_of
from jobs.tracing import current_run

log = logging.getLogger(__name__)

LOOKUP_SECONDS = 120  # that a result waits to learn who would see it; Slack counts calls by the minute


async def deliver(service: Service, queue: str) -> None:
    while delivery := await sending.first_in(service, queue):
        current_run.set(delivery.run)
        try:
            with on_behalf_of(_waiter_for(delivery)):
                await sending.send_part(service, delivery)
        except Exception as error:
            if not isinstance(error, Failure):
                log.exception("Delivery %s met an unexpected error", delivery.id)
                error = Failure(f"Daybook met an unexpected error ({type(error).__name__}).", permanent=True)
            if isinstance(error, Unavailable) and error.retry_after:  # hundreds do, in a large burst
                log.debug("Delivery %s waits: %s", delivery.id, error)
            else:
                log.warning("Delivery %s failed: %s", delivery.id, error)
            if wait := await sending.failed(service, delivery, error):
                return await agendas.put_back(service, "outbox", queue, seconds=wait)
        if delivery.run and delivery.place.kind != "email":
            await asyncio.sleep(PACE_SECONDS)
    return None


def _waiter_for(delivery: Delivery) -> Waiter:
    """Results go oldest first, after everything that is said to a person."""
    return (
        Waiter(delivery.created_at.timestamp(), LOOKUP_SECONDS)
        if delivery.run or delivery.routine
        else PERSON
    )
