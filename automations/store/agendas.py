"""How workers find work. Taking an item is a lease: if it is not finished or renewed, it comes due again."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

from automations.model.ports import Agenda
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.values import Record

R = TypeVar("R", bound=Record)

LEASE = timedelta(seconds=15)  # with the sweep, another worker takes over well within 30 s


async def take(service: Service, agenda: Agenda, limit: int) -> tuple[list[str], datetime]:
    """Up to `limit` items that are due, oldest first, and the end of their lease."""
    await service.store.steady()
    now = service.clock()
    return await service.store.lease(agenda, now, now + LEASE, take=limit), now + LEASE


async def renew(service: Service, agenda: Agenda, items: Sequence[str]) -> None:
    now = service.clock()
    await service.store.lease(agenda, now, now + LEASE, renew=items)


async def put_back(service: Service, agenda: Agenda, item: str, *, seconds: float = 0) -> None:
    at = service.clock() + timedelta(seconds=seconds)
    await service.store.write(lambda tx: layout.agenda(agenda).put(tx, item, at.timestamp(), only="present"))


async def outlook(
    service: Service, agendas: Sequence[Agenda], *, after: float
) -> tuple[dict[Agenda, float], float | None]:
    """The earliest time on each agenda that has one, and the time of the first firing after `after`."""
    *firsts, following = await service.store.earliest(
        [*((agenda, 0.0) for agenda in agendas), ("due", after)]
    )
    return {agenda: first for agenda, first in zip(agendas, firsts, strict=True) if first}, following


async def first_in(service: Service, agenda: Agenda, queue: str, kind: type[R]) -> R | None:
    """The record at the front of a queue. Items whose records are gone are dropped on the way."""
    while id := await _next_in_queue(service, agenda, queue):
        if record := await service.store.get(kind, id):
            return record
        await service.store.write(partial(layout.queue(agenda, queue).remove, item=id))
    return None


async def _next_in_queue(service: Service, agenda: Agenda, queue: str) -> str | None:
    """The first item of a queue. An empty queue leaves the agenda, unless something arrives just then."""

    async def work(tx: Transaction) -> str | None:
        first = await layout.queue(agenda, queue).first(service.store)
        if first is None:
            layout.queue(agenda, queue).require_at_most(tx, 0)
            tx.plan(agenda, queue, None)
        return first

    return await service.transact(work)
