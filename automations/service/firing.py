"""Firing: claiming an automation's due slot. The claim, the slot's record and its run are one commit."""

from automations import automation as rules
from automations import slots
from automations.automation import Automation
from automations.cards.words import moment
from automations.progress import NOT_STARTED, TOO_LATE, Cancelled
from automations.runs import MAX_LATENESS
from automations.service import engine
from automations.service.context import Service
from automations.slots import Slot
from automations.store import layout
from automations.store.transaction import Transaction
from automations.workspace.members import Policy

SLOTS_KEPT = 1_000  # for each automation


async def fire(service: Service, id: str) -> None:
    """Harmless when called early, late or twice."""

    async def work(tx: Transaction) -> None:
        await tx.fetch(layout.record_key(Automation, id), layout.record_key(Policy, "workspace"))
        automation = await tx.get(Automation, id)
        if automation is None:
            tx.plan("due", id, None)
        else:
            engine.arm(tx, await catch_up(service, tx, automation))

    await service.transact(work)


async def catch_up(service: Service, tx: Transaction, automation: Automation) -> Automation:
    """Deal with every slot that is due. A change to the schedule or status starts here, so that none vanishes."""
    schedule, first = automation.spec.schedule, automation.next_run
    if schedule is None or first is None or first > tx.now:
        return automation
    due = slots.arrears(schedule, first, tx.now)
    policy = await tx.get(Policy, "workspace")
    if policy and policy.paused:
        _record(tx, automation, Slot(due=first, outcome="paused", through=due.latest if due.missed else None))
    else:
        for slot in due.missed:
            reason = f"{NOT_STARTED}: Daybook was not running, and only the latest missed firing is made up."
            if slot.through:
                reason += f" This stands for every firing up to {moment(slot.through, schedule.tzinfo)}."
            automation = await _miss(service, tx, automation, slot, reason)
        if tx.now - due.latest > MAX_LATENESS:
            automation = await _miss(
                service, tx, automation, Slot(due=due.latest, outcome="missed"), TOO_LATE
            )
        elif rules.admits(automation):
            run = await engine.enqueue(tx, automation, due.latest)
            _record(tx, automation, Slot(due=due.latest, outcome="ran", run=run.id))
            automation = await engine.stored(tx, automation.id)
        else:
            _record(tx, automation, Slot(due=due.latest, outcome="skipped"))
    return rules.rearmed(automation, due.latest)


async def _miss(
    service: Service, tx: Transaction, automation: Automation, slot: Slot, reason: str
) -> Automation:
    automation, run = rules.with_run(automation, slot.due)
    tx.put(automation)
    await engine.apply(service, tx, run, Cancelled(reason, "late"))
    _record(tx, automation, slot.but(run=run.id))
    return await engine.stored(tx, automation.id)


def _record(tx: Transaction, automation: Automation, slot: Slot) -> None:
    key = f"slots:{automation.id}"
    tx.do("LPUSH", key, slot.model_dump_json(exclude_none=True))
    tx.do("LTRIM", key, 0, SLOTS_KEPT - 1)
