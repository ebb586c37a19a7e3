"""Triggers at work: recording what arrives, and starting a run when its wait is over."""

from datetime import datetime, timedelta

from automations.model.definition.automation import Automation, way_is_clear
from automations.model.execution import arrivals as rules
from automations.model.execution.arrivals import Arrival, Pace
from automations.model.execution.slots import Slot
from automations.model.workspace.members import Policy
from automations.runs import backlog, engine, history
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction

PAUSED_RECHECK = timedelta(minutes=1)  # lifting the workspace's pause touches no automation


async def hear(service: Service, source: str, arrival: Arrival) -> None:
    """Record something that happened in the channel with this id, durably."""
    await service.transact(lambda tx: backlog.announce(service, tx, source, arrival))


async def attend(service: Service, id: str) -> None:
    """Start a run for an automation's backlog, or plan when to look again. Harmless at any time."""

    async def work(tx: Transaction) -> None:
        automation = await tx.get(Automation, id)
        # A resume, an edit and the end of a run each put it back on the agenda.
        able = automation and automation.status == "active" and way_is_clear(automation)
        tx.plan("arrivals", id, await _serve(service, tx, automation) if automation and able else None)

    await service.transact(work)


async def _serve(service: Service, tx: Transaction, automation: Automation) -> datetime | None:
    """Gives the time to look again."""
    id, trigger = automation.id, automation.spec.trigger
    if trigger is None:
        return None
    ends = [*await backlog.between(service, id, 0, 0), *await backlog.between(service, id, -1, -1)]
    if len(ends) < 2:
        layout.backlog(id).require_at_most(tx, 0)
        return None
    if (await tx.get(Policy, "workspace") or Policy()).paused:
        return tx.now + PAUSED_RECHECK
    pace = await tx.get(Pace, id) or Pace(id=id)
    if (ready := rules.ready_at(trigger, pace, ends[0].at, ends[1].at)) > tx.now:
        return ready
    run = await engine.enqueue(tx, automation, tx.now, event=True)
    await backlog.hand_over(service, tx, run)
    history.record(tx, id, Slot(due=run.due, outcome="ran", run=run.id))
    tx.put(rules.started(pace, tx.now))
    return tx.now
