"""Each automation's backlog: the arrivals that are waiting for a run.

Adding to it writes no record, so a burst does not conflict with itself. Whatever changes its front also
writes the automation, which is how a reader of the front knows that it has not moved.
"""

import asyncio
from collections.abc import Callable
from datetime import timedelta
from typing import Literal

from automations.model.definition.automation import Automation
from automations.model.execution import arrivals as rules
from automations.model.execution.arrivals import Arrival, Batch, Pace
from automations.model.execution.runs import Run
from automations.model.workspace.members import Policy
from automations.model.workspace.webhooks import Hook
from automations.runs import unhandled
from automations.runs.cards.triggers import arrived_words
from automations.store import indexes, layout
from automations.store.context import Service
from automations.store.transaction import Transaction

Fate = Literal["accepted", "duplicate", "ignored", "inactive", "full"]

MAX_WAITING = 10_000  # five hours of runs at the default rate
MAX_CALLS_WAITING = 1_000  # a webhook's bodies are large, and its sender can be told to come back
REMEMBERED = timedelta(days=3)  # Slack redelivers for a day, and webhook senders commonly for three
_POLICY = layout.record_key(Policy, "workspace")


async def listeners(service: Service, topic: str) -> list[str]:
    return await service.store.named(indexes.TRIGGERS, topic)


async def announce(service: Service, tx: Transaction, source: str, arrival: Arrival) -> None:
    """Add it to the backlog of each automation that it sets off. Where none listens, that is one read."""
    topic = rules.topic(arrival.kind, source)
    if ids := await listeners(service, topic):
        await tx.fetch(_POLICY, *(layout.record_key(Automation, id) for id in ids))
        await asyncio.gather(*(offer(service, tx, id, topic, arrival) for id in ids))


async def offer(service: Service, tx: Transaction, id: str, topic: str, arrival: Arrival) -> Fate:
    await tx.fetch(layout.record_key(Automation, id), _POLICY)
    automation, policy = await tx.get(Automation, id), await tx.get(Policy, "workspace")
    if not (automation and automation.spec.trigger):
        return "ignored"
    trigger = automation.spec.trigger
    if rules.topic_of(automation.spec, automation.reach) != topic or not rules.sets_off(trigger, arrival):
        return "ignored"
    if automation.status != "active" or (policy and policy.paused):
        return "inactive"
    limit = MAX_CALLS_WAITING if trigger.on == "webhook" else MAX_WAITING
    full = await size(service, id) >= limit
    if full and trigger.on == "webhook":  # its id stays unused, for when it is sent again
        return "full"
    if not await tx.once(f"arrived:{id}:{arrival.key}", REMEMBERED):
        return "duplicate"
    if full:
        layout.dropped_arrivals(id).add(tx, 1)
        return "full"
    layout.backlog(id).require_at_most(tx, limit - 1)
    tx.push("arrivals", id, arrival.model_dump_json(exclude_defaults=True))
    return "accepted"


async def size(service: Service, id: str) -> int:
    return await layout.backlog(id).size(service.store)


async def between(service: Service, id: str, first: int, last: int) -> list[Arrival]:
    return await layout.backlog(id).between(service.store, first, last)


async def hand_over(service: Service, tx: Transaction, run: Run) -> Run:
    """Give a run that this transaction has just made the oldest arrivals, if any are waiting."""
    id, trigger = run.automation, run.spec.trigger
    if not (trigger and (taken := rules.for_one_run(await between(service, id, 0, rules.MAX_IN_RUN - 1)))):
        return run
    layout.backlog(id).drop_first(tx, len(taken))
    if dropped := await tx.number(layout.dropped_arrivals(id)):
        layout.dropped_arrivals(id).add(tx, -dropped)
    tx.put(Batch(id=run.id, arrivals=taken, dropped=dropped))
    tx.put(run := run.but(set_off_by=arrived_words(trigger, len(taken))))
    return run


async def withdraw(
    service: Service, tx: Transaction, automation: Automation, unwanted: Callable[[Arrival], bool]
) -> int:
    """Take arrivals out of the backlog, and say how many."""
    waiting = layout.backlog(automation.id)
    texts = [text for text, arrival in await waiting.written(service.store) if unwanted(arrival)]
    for text in texts:
        waiting.remove(tx, text)
    if texts:
        tx.put(automation.but(withdrawn=automation.withdrawn + len(texts)))
    return len(texts)


async def given(service: Service, run: Run) -> Batch | None:
    return await service.store.get(Batch, run.id) if run.set_off_by else None


async def settle(tx: Transaction, automation: Automation, run: Run) -> None:
    """After a run: put back what it failed to handle, and look at what came in the meantime."""
    if batch := run.set_off_by and await tx.get(Batch, run.id):
        tx.remove(Batch, run.id)
        paused = automation.status == "paused" or (await tx.get(Policy, "workspace") or Policy()).paused
        again, given_up = rules.after_run(batch, run, paused=paused)
        same = rules.topic_of(run.spec, run.reach) == rules.topic_of(automation.spec, automation.reach)
        if not (same and automation.status in ("active", "paused")):
            again, given_up = [], [*again, *given_up]
        if given_up and automation.status != "completed":
            why = f"Run {run.id} did not finish, and they are not tried again. {run.reason}"
            unhandled.tell(tx, automation.owners, run, given_up, len(given_up), why)
        if again:
            layout.backlog(automation.id).prepend(tx, *again)
            if batch.dropped:
                layout.dropped_arrivals(automation.id).add(tx, batch.dropped)
        pace = await tx.get(Pace, automation.id) or Pace(id=automation.id)
        tx.put(pace.but(not_before=rules.retry_at(run, tx.now) if again and run.cause else None))
    wake(tx, automation)


def wake(tx: Transaction, automation: Automation) -> None:
    if automation.spec.trigger and automation.status == "active":
        tx.plan("arrivals", automation.id, tx.now)


def clear(tx: Transaction, id: str) -> None:
    layout.backlog(id).delete(tx)
    layout.dropped_arrivals(id).delete(tx)
    tx.plan("arrivals", id, None)


async def give_up(service: Service, tx: Transaction, automation: Automation, why: str) -> None:
    """Empty the backlog, and tell its owners what was in it."""
    if oldest := await between(service, automation.id, 0, unhandled.MAX_LISTED - 1):
        count = await size(service, automation.id) + await tx.number(layout.dropped_arrivals(automation.id))
        unhandled.tell(tx, automation.owners, automation, oldest, count, why)
    clear(tx, automation.id)


def take_from(tx: Transaction, *runs: str) -> None:
    """Drop what these runs were given, so that their ending neither puts it back nor reports it."""
    for run in runs:
        tx.remove(Batch, run)


def forget(tx: Transaction, id: str) -> None:
    """Empty the backlog, when the automation is deleted or its trigger changes: it was for another spec."""
    clear(tx, id)
    tx.remove(Pace, id)
    tx.remove(Hook, id)
