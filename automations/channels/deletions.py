"""A message that is deleted in Slack leaves Daybook's copies of it: what waits for a run, evidence, items and chat."""

from datetime import timedelta

from automations.model.definition.automation import Automation
from automations.model.execution import arrivals
from automations.model.execution.arrivals import Batch
from automations.model.execution.evidence import Cited, message_of
from automations.model.execution.runs import Run, automation_of
from automations.model.items.item import Item, ItemList
from automations.model.messaging import conversations
from automations.model.messaging.conversations import Turn
from automations.model.workspace.audit import DAYBOOK, TakenBack
from automations.people import audit
from automations.runs import backlog, rewriting
from automations.store import indexes, layout
from automations.store.context import Service
from automations.store.transaction import Transaction

REMEMBERED = timedelta(days=1)  # longer than a run that had already read it can go on


async def deleted(service: Service, channel: str, ts: str, thread: str | None = None) -> None:
    """Remove the message's copies. Harmless when the event comes twice, or before the message itself."""
    store = service.store
    # First, so that a run which ends from here on leaves it out by itself.
    await store.write(lambda tx: layout.deleted_message(channel, ts).set(tx, 1, kept=REMEMBERED))
    listening = await backlog.listeners(service, arrivals.topic("message", channel))
    runs = await store.named(indexes.QUOTING, f"{channel}:{ts}")
    readers = {*await store.named(indexes.CIRCLES, channel), *map(automation_of, runs)}
    reading = await store.get_many(ItemList, list(readers))
    lists = [one.id for one in reading if _without(one, channel, ts) != one]

    async def work(tx: Transaction) -> None:
        changed = {id for id in listening if await _unqueue(service, tx, id, channel, ts)}
        for id in runs:
            if run := await tx.get(Run, id):
                tx.put(run.with_results(lambda result: result.without_messages({(channel, ts)})))
                await rewriting.forget_talk(tx, run)
                changed.add(run.automation)
        for id in lists:
            if items := await tx.get(ItemList, id):
                tx.put(_without(items, channel, ts))
                changed.add(id)
        await _unsay(tx, channel, ts, thread)
        audit.took_back(tx, TakenBack(at=tx.now, message=(channel, ts, thread)))
        for id in sorted(changed):
            audit.log(tx, DAYBOOK, "forgot a deleted message", id, f"{channel}, {ts}", (channel,))

    await service.transact(work)


async def _unqueue(service: Service, tx: Transaction, id: str, channel: str, ts: str) -> bool:
    """Whether the message was waiting for a run of this automation, or had been given to one."""
    if (automation := await tx.get(Automation, id)) is None:
        return False
    # Slack does not keep its events in order. The time of its post makes this the first to hear of it.
    heard = not await tx.once(f"arrived:{id}:{channel}:{ts}", backlog.REMEMBERED)
    recent = tx.now.timestamp() - float(ts) < backlog.REMEMBERED.total_seconds()
    if recent and not heard:
        return False
    found = await backlog.withdraw(service, tx, automation, lambda one: one.subject == ts)
    for run in (*automation.active, *automation.waiting):
        if (batch := await tx.get(Batch, run)) and any(one.subject == ts for one in batch.arrivals):
            tx.put(batch.but(arrivals=tuple(one for one in batch.arrivals if one.subject != ts)))
            found += 1
    return bool(found)


async def _unsay(tx: Transaction, channel: str, ts: str, thread: str | None) -> None:
    """Clear the chat that the message may have been part of. A chat's lines do not record their messages."""
    turn = await tx.get(Turn, f"{channel}:{ts}")
    if turn and not (turn.answered or turn.tries):
        tx.put(turn.but(answered=True, text="", quoted="", attachments=()), kept=conversations.TURN_KEPT)
        tx.pop("turns", turn.conversation, turn.id)
    await rewriting.forget_lines(tx, channel if channel.startswith("D") else f"{channel}:{thread or ts}")


def _without(items: ItemList, channel: str, ts: str) -> ItemList:
    def is_it(source: Cited | None) -> bool:
        return source is not None and message_of(source.link) == (channel, ts)

    def kept(item: Item) -> Item:
        settled = item.settled
        return item.but(settled=settled.but(source=None)) if settled and is_it(settled.source) else item

    return items.but(items=tuple(kept(item) for item in items.items if not is_it(item.source)))
