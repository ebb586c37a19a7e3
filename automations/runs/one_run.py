"""For a door that waits on one thing: taking only one run's work, and knowing when the inbox has been read."""

from datetime import datetime

from automations.model.asking.questions import Poll, poll_of, question_id
from automations.model.definition.automation import Automation
from automations.model.execution.runs import Run
from automations.model.messaging.card import Card
from automations.model.messaging.deliveries import Delivery
from automations.model.messaging.places import Place
from automations.model.ports import Agenda
from automations.store import agendas, layout, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction

_ASKING: tuple[Agenda, ...] = ("questions", "outbox")
SAME_SECONDS = 1e-4  # scores are doubles, so a sum may be off in its last digits


async def work_for(service: Service, id: str) -> list[tuple[Agenda, str]]:
    """What stands between a run and its delivered result: itself or those it queues behind, then its queues."""
    store = service.store
    run = await store.get(Run, id)
    if run is None:
        return []
    if run.finished:
        pending = [receipt.delivery for receipt in run.deliveries if receipt.status == "pending"]
        return [("outbox", delivery.queue) for delivery in await store.get_many(Delivery, pending)]
    if run.answers_close and (poll := await store.get(Poll, poll_of(run, len(run.tasks) - 1))):
        theirs = {*(question_id(poll.id, one) for one in poll.people), *(f"dm:{one}:" for one in poll.people)}
        work: list[tuple[Agenda, str]] = [("runs", id)]
        for agenda in _ASKING:
            due = await layout.agenda(agenda).between(store, high=service.clock().timestamp())
            work += [(agenda, item) for item in due if item in theirs]
        return work
    automation = await store.get(Automation, run.automation)
    ahead = automation.active if automation and id in automation.waiting else (id,)
    return [("runs", one) for one in ahead]


async def take(service: Service, agenda: Agenda, item: str) -> datetime | None:
    """Lease one item if it is due. Returns the end of the lease."""
    key, now = layout.agenda(agenda), service.clock()
    until = now + agendas.LEASE
    score = await key.score(service.store, item)
    if score is None or score > now.timestamp():
        return None
    # Adding the difference lands on `until` only if nobody has leased it in between. If it was finished
    # meanwhile this puts it back, which is harmless: the next worker finds nothing to do.
    landed = await key.raised_by(service.store, item, until.timestamp() - score)
    return until if abs(landed - until.timestamp()) < SAME_SECONDS else None


async def mark_inbox(service: Service, place: Place) -> None:
    """Put an empty card in the terminal's inbox. Whoever reads it has read all that came before."""

    async def work(tx: Transaction) -> None:
        outbox.post(tx, place, Card())

    await service.transact(work)
