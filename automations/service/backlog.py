"""Each automation's backlog: the arrivals that are waiting for a run.

Adding to it writes no record, so a burst does not conflict with itself. Whatever changes its front also
writes the automation, which is how a reader of the front knows that it has not moved.
"""

import asyncio
from datetime import timedelta
from typing import Literal

from automations import arrivals as rules
from automations.arrivals import Arrival, Batch, Pace
from automations.automation import Automation
from automations.cards.triggers import arrived_words
from automations.runs import Run
from automations.service.context import Service
from automations.store import layout
from automations.store.transaction import Transaction
from automations.webhooks import Hook
from automations.workspace.members import Policy

Fate = Literal["accepted", "duplicate", "ignored", "inactive", "full"]

MAX_WAITING = 10_000  # five hours of runs at the default rate
MAX_CALLS_WAITING = 1_000  # a webhook's bodies are large, and its sender can be told to come back
REMEMBERED = timedelta(days=3)  # Slack redelivers for a day, and webhook senders commonly for three
_POLICY = layout.record_key(Policy, "workspace")


def key(automation: str) -> str:
    return layout.lane_key("arrivals", automation)


async def listeners(service: Service, topic: str) -> list[str]:
    return await service.store.named("triggers", topic)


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
    full = await service.store.call("LLEN", key(id)) >= limit
    if full and trigger.on == "webhook":  # its id stays unused, for when it is sent again
        return "full"
    if not await tx.once(f"arrived:{id}:{arrival.key}", REMEMBERED):
        return "duplicate"
    if full:
        tx.do("INCR", _dropped_key(id))
        return "full"
    tx.at_most("LLEN", key(id), limit - 1)
    tx.push("arrivals", id, arrival.model_dump_json(exclude_defaults=True))
    return "accepted"


async def size(service: Service, id: str) -> int:
    return int(await service.store.call("LLEN", key(id)))


async def between(service: Service, id: str, first: int, last: int) -> list[Arrival]:
    raws = await service.store.call("LRANGE", key(id), first, last)
    return [Arrival.model_validate_json(raw) for raw in raws]


async def hand_over(service: Service, tx: Transaction, run: Run) -> Run:
    """Give a run that this transaction has just made the oldest arrivals, if any are waiting."""
    id, trigger = run.automation, run.spec.trigger
    if not (trigger and (taken := rules.for_one_run(await between(service, id, 0, rules.MAX_IN_RUN - 1)))):
        return run
    tx.do("LTRIM", key(id), len(taken), -1)
    if dropped := await tx.number(_dropped_key(id)):
        tx.do("DECRBY", _dropped_key(id), dropped)
    tx.put(Batch(id=run.id, arrivals=taken, dropped=dropped))
    tx.put(run := run.but(set_off_by=arrived_words(trigger, len(taken))))
    return run


async def given(service: Service, run: Run) -> Batch | None:
    return await service.store.get(Batch, run.id) if run.set_off_by else None


async def settle(tx: Transaction, automation: Automation, run: Run) -> None:
    """After a run: put back what it failed to handle, and look at what came in the meantime."""
    if batch := run.set_off_by and await tx.get(Batch, run.id):
        tx.remove(Batch, run.id)
        same = rules.topic_of(run.spec, run.reach) == rules.topic_of(automation.spec, automation.reach)
        again = rules.unhandled(batch, run) if same and automation.status != "completed" else []
        if again:
            tx.do("LPUSH", key(automation.id), *(one.model_dump_json() for one in reversed(again)))
            if batch.dropped:
                tx.do("INCRBY", _dropped_key(automation.id), batch.dropped)
        pace = await tx.get(Pace, automation.id) or Pace(id=automation.id)
        tx.put(pace.but(not_before=rules.retry_at(run, tx.now) if again else None))
    wake(tx, automation)


def wake(tx: Transaction, automation: Automation) -> None:
    if automation.spec.trigger and automation.status == "active":
        tx.plan("arrivals", automation.id, tx.now)


def clear(tx: Transaction, id: str) -> None:
    tx.do("DEL", key(id))
    tx.do("DEL", _dropped_key(id))
    tx.plan("arrivals", id, None)


def forget(tx: Transaction, id: str) -> None:
    """When it is deleted, or listens to something else: what is waiting was approved for another spec."""
    clear(tx, id)
    tx.remove(Pace, id)
    tx.remove(Hook, id)


def _dropped_key(automation: str) -> str:
    return f"dropped:{automation}"
