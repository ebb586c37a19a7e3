"""Sending what is in the outbox, once. After an unknown outcome it looks before it posts again."""

import asyncio
from datetime import timedelta

from automations.model.definition.automation import FAILURES_TO_PAUSE, Automation
from automations.model.definition.drafts import KEPT as CARD_KEPT
from automations.model.execution.events import DeliveryEnded
from automations.model.execution.provenance import Provenance, of_run
from automations.model.execution.runs import Receipt, Run
from automations.model.messaging import conversations, deliveries
from automations.model.messaging.card import Card
from automations.model.messaging.conversations import Origin
from automations.model.messaging.deliveries import Delivery, Post, Shown
from automations.model.messaging.places import Place, privately
from automations.model.ports import Messenger
from automations.people import access, members
from automations.runs import engine
from automations.runs.cards.results import undelivered_card
from automations.store import agendas, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure, OutcomeUnknown
from automations.support.values import new_id

# A worker that stalled for longer than this between recording a try and making it may have lost its lease.
MAX_STALL = timedelta(seconds=5)
RETRACT_WAITS = (1, 2, 4, 8)  # seconds between tries to remove a double


async def first_in(service: Service, queue: str) -> Delivery | None:
    """The delivery at the front of a queue. With none, the queue is closed."""
    return await agendas.first_in(service, "outbox", queue, Delivery)


async def send_part(service: Service, delivery: Delivery) -> None:
    """Take a delivery one message further. A failure is for the caller to pass to `failed`."""
    if delivery.place.kind == "owners":
        return await _address_owners(service, delivery)
    if not await _wanted(service, delivery):
        return await _close(service, delivery, Failure("The recipient may no longer see this."))
    messenger = service.messengers.get(delivery.place.kind)
    if messenger is None:
        raise Failure(f"{delivery.place.traits.setting} is not set for the worker.", permanent=True)
    if delivery.key and not (delivery.posts or delivery.sending_since):
        shown = await service.store.get(Shown, delivery.key)
        if shown and await messenger.replace(delivery, shown.posts):
            return await _close(service, delivery, None)
    if post := delivery.sending_since and await messenger.find(delivery):
        await _record(service, messenger, delivery, post)
    elif delivery.trying_until and delivery.trying_until > service.clock():
        # After a stall two workers can hold one queue, and the other's post may be on its way.
        raise Failure("An earlier try has not been answered.", retry_after=deliveries.PACE_SECONDS)
    else:
        await _send(service, messenger, delivery)
    return None


async def failed(service: Service, delivery: Delivery, failure: Failure) -> float | None:
    """Record a failure. Returns how long its queue has to wait, or None if the delivery was given up."""

    async def work(tx: Transaction) -> float | None:
        current = await tx.get(Delivery, delivery.id)
        if current is None or current.finished:
            return None
        old = tx.now - current.created_at > deliveries.GIVE_UP_AFTER
        if failure.permanent or (old and current.failures >= deliveries.LEAST_RETRIES):
            await _finish(service, tx, current, failure)
            return None
        tx.put(current.but(failures=current.failures + 1))
        return deliveries.wait_after(current.failures + 1, failure.retry_after)

    return await service.transact(work)


async def _wanted(service: Service, delivery: Delivery) -> bool:
    if (delivery.private_to or delivery.sources) and delivery.place.kind != "channel":
        recipient = await members.member(service, delivery.place.id)
        if not await access.may_see(
            service, recipient, Provenance(delivery.sources, private_to=delivery.private_to)
        ):
            return False
    if delivery.routine and delivery.card.about:  # a subscriber's copy of a result
        reader = await members.member(service, delivery.place.id)
        copied = await service.store.get(Run, delivery.card.about)
        return bool(copied and reader.may("view") and await access.may_see(service, reader, of_run(copied)))
    if delivery.run:
        run = await service.store.get(Run, delivery.run)
        if run is None:
            return False
        if run.status in ("succeeded", "needs_attention"):
            await access.check_delivery(service, run, delivery.place)
    return True


async def _send(service: Service, messenger: Messenger, delivery: Delivery) -> None:
    began = service.clock()
    trying = delivery.but(
        token=new_id(),
        sending_since=delivery.sending_since or began,
        trying_until=began + deliveries.TRY_LASTS,
    )
    if not await _swap(service, delivery, trying) or service.clock() - began > MAX_STALL:
        return
    try:
        post = await messenger.send(trying)
    except Failure as failure:
        since = (trying if isinstance(failure, OutcomeUnknown) else delivery).sending_since
        await _swap(service, trying, trying.but(sending_since=since, trying_until=None))
        raise
    if not await _record(service, messenger, trying, post):
        await _retract(messenger, post)


async def _retract(messenger: Messenger, post: Post) -> None:
    for wait in RETRACT_WAITS:
        try:
            return await messenger.retract(post)
        except Failure as failure:
            if failure.permanent:
                raise
            await asyncio.sleep(failure.retry_after or wait)
    return await messenger.retract(post)


async def _swap(service: Service, was: Delivery, to: Delivery) -> bool:
    """Store the delivery. False if another try has been made since `was` was read."""

    async def work(tx: Transaction) -> bool:
        current = await tx.get(Delivery, was.id)
        if current is None or current.finished or (current.token, current.posts) != (was.token, was.posts):
            return False
        tx.put(to.but(failures=current.failures))
        return True

    return await service.transact(work)


async def _record(service: Service, messenger: Messenger, delivery: Delivery, post: Post) -> bool:
    """False if another worker, which took over during a stall, has recorded a different message for this part."""
    part, parts = len(delivery.posts), messenger.parts(delivery)

    async def work(tx: Transaction) -> bool:
        current = await tx.get(Delivery, delivery.id)
        if current is None or len(current.posts) > part:
            return current is None or current.posts[part].ts == post.ts
        current = current.but(posts=(*current.posts, post), sending_since=None, trying_until=None, failures=0)
        if (about := current.run or current.card.about) and part == 0:
            _remember_post(tx, current.place, post.ts, about)
        if len(current.posts) < parts:
            tx.put(current, kept=deliveries.KEPT if current.finished else None)
            return True
        if current.key:
            tx.put(Shown(id=current.key, posts=current.posts), kept=CARD_KEPT)
        await _finish(service, tx, current, None)
        return True

    return await service.transact(work)


async def _address_owners(service: Service, delivery: Delivery) -> None:
    owners = await members.owners(service)

    async def work(tx: Transaction) -> None:
        if await tx.get(Delivery, delivery.id) == delivery:
            for owner in owners:
                outbox.post(tx, privately(owner), delivery.card, private_to=delivery.private_to)
            await _finish(service, tx, delivery, None)

    await service.transact(work)


async def _close(service: Service, delivery: Delivery, refusal: Failure | None) -> None:
    async def work(tx: Transaction) -> None:
        if await tx.get(Delivery, delivery.id) == delivery:
            await _finish(service, tx, delivery, refusal)

    await service.transact(work)


async def _finish(service: Service, tx: Transaction, delivery: Delivery, refusal: Failure | None) -> None:
    # Without its card, which would be one more copy of something that may be taken back.
    tx.put(delivery.but(finished=True, card=Card()), kept=deliveries.KEPT)
    tx.pop("outbox", delivery.queue, delivery.id)
    if delivery.place.kind != "owners":  # that one only becomes a delivery to each of them
        tx.events.append(DeliveryEnded(delivery, sent=refusal is None))
    run = await tx.get(Run, delivery.run) if delivery.run else None
    if run is None:
        return
    receipt = Receipt(
        delivery=delivery.id,
        place=delivery.place,
        status="not_delivered" if refusal else "sent",
        link=delivery.posts[0].link if delivery.posts else None,
        ts=delivery.posts[0].ts if delivery.posts else None,
        reason=str(refusal) if refusal else None,
    )
    tx.put(run.but(deliveries=tuple(receipt if r.delivery == delivery.id else r for r in run.deliveries)))
    if automation := await tx.get(Automation, run.automation):
        await _count_refusals(service, tx, automation, run, receipt, own=bool(refusal and refusal.own))


async def _count_refusals(
    service: Service, tx: Transaction, automation: Automation, run: Run, receipt: Receipt, *, own: bool
) -> None:
    """The owner hears of the first refusal, and a destination that goes on refusing pauses the automation."""
    place = f"{receipt.place.kind}:{receipt.place.id}"
    others = {other: count for other, count in automation.undelivered.items() if other != place}
    if receipt.reason is None:
        if place in automation.undelivered:
            tx.put(automation.but(undelivered=others))
        return
    count = automation.undelivered.get(place, 0) + 1
    tx.put(automation := automation.but(undelivered={**others, place: count}))
    if count == 1:
        outbox.tell_owners(tx, automation, undelivered_card(run, receipt.place, receipt.reason))
    if count >= FAILURES_TO_PAUSE and own and automation.status == "active":
        await engine.pause_itself(service, tx, automation, receipt.reason)


def _remember_post(tx: Transaction, place: Place, ts: str, run: str) -> None:
    """Let questions under this post be answered from the run that it came from."""
    tx.put(Origin(id=f"{place.id}:{place.thread or ts}", run=run), kept=conversations.KEPT)
    if place.kind == "dm" and not place.thread:
        tx.put(Origin(id=f"{place.id}:", run=run), kept=conversations.JUST_SHOWN)
