"""Firing: claiming an automation's due slot. The claim, the slot's record and its run are one commit."""

from automations.model.definition import automation as rules
from automations.model.definition.automation import Automation
from automations.model.execution import slots
from automations.model.execution.progress import NOT_STARTED, TOO_LATE, Cancelled, Checked
from automations.model.execution.runs import MAX_LATENESS, Run, run_id
from automations.model.execution.slots import Slot
from automations.model.messaging.words import moment
from automations.model.workspace.credits import month_of
from automations.model.workspace.members import Policy
from automations.runs import engine, history, running
from automations.runs.cards.results import skipped_card
from automations.store import agendas, layout, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction

OVERTAKEN = f"{NOT_STARTED}: Daybook was not running, and only the latest missed run is made up."


async def fire(service: Service, id: str, *, claim: bool = False) -> Run | None:
    """Harmless when called early, late or twice.

    With `claim`, a run that can start at once is leased and claimed in the same commit, for the caller to do.
    """

    async def work(tx: Transaction) -> Run | None:
        committed = layout.committed_credits(month_of(tx.now))
        await tx.fetch(layout.record_key(Automation, id), layout.record_key(Policy, "workspace"), committed)
        before = await tx.get(Automation, id)
        if before is None:
            tx.plan("due", id, None)
            return None
        automation = engine.arm(tx, await catch_up(service, tx, before))
        newest = run_id(id, automation.last_run)
        if claim and automation.last_run > before.last_run and newest in automation.active:
            tx.plan("runs", newest, tx.now + agendas.LEASE)
            return await running.claimed(service, tx, newest)
        return None

    return await service.transact(work)


async def catch_up(service: Service, tx: Transaction, automation: Automation) -> Automation:
    """Deal with every slot that is due. A change to the schedule or status starts here, so that none vanishes."""
    if automation.wakes_at and automation.wakes_at <= tx.now:
        tx.put(automation := rules.after_pause(automation))
    schedule, first = automation.spec.schedule, automation.next_run
    if schedule is None or first is None or first > tx.now:
        return automation
    due = slots.arrears(schedule, first, tx.now)
    policy = await tx.get(Policy, "workspace")
    if policy and policy.paused:
        automation = rules.owing(automation, first)
        history.record(
            tx, automation.id, Slot(due=first, outcome="paused", through=due.latest if due.missed else None)
        )
    else:
        automation = await _without_overdue_runs(service, tx, automation)
        too_late = tx.now - due.latest > MAX_LATENESS
        for slot in due.missed:
            if automation.skipped_until(slot.due):
                continue
            reason = TOO_LATE if too_late else OVERTAKEN
            if slot.through:
                reason += f" The same goes for every run due up to {moment(slot.through, schedule.tzinfo)}."
            automation = await _miss(service, tx, automation, slot, reason)
        if automation.skipped_until(due.latest):
            automation = rules.owing(automation, first)
        elif too_late:
            automation = await _miss(
                service, tx, automation, Slot(due=due.latest, outcome="missed"), TOO_LATE
            )
        elif rules.admits(automation):
            run = await engine.enqueue(tx, automation, due.latest)
            history.record(tx, automation.id, Slot(due=due.latest, outcome="ran", run=run.id))
            automation = await engine.stored(tx, automation.id)
        else:
            history.record(tx, automation.id, Slot(due=due.latest, outcome="skipped"))
            automation = rules.owing(automation, due.latest)
            if schedule.one_off:
                outbox.tell_owners(tx, automation, skipped_card(automation, due.latest))
    engine.tell_if_ended(tx, automation, after := rules.rearmed(automation, due.latest))
    return after


async def _without_overdue_runs(service: Service, tx: Transaction, automation: Automation) -> Automation:
    """A run that a downtime left behind must not make the next slot count as an overlap."""
    if automation.spec.if_running == "always" or not automation.active:
        return automation
    for id in automation.active:
        if run := await tx.get(Run, id):
            await engine.stop(service, tx, run, Checked())
    return await engine.stored(tx, automation.id)


async def _miss(
    service: Service, tx: Transaction, automation: Automation, slot: Slot, reason: str
) -> Automation:
    automation, run = rules.with_run(automation, slot.due)
    tx.put(automation)
    await engine.apply(service, tx, run, Cancelled(reason, "late"))
    history.record(tx, automation.id, slot.but(run=run.id))
    return await engine.stored(tx, automation.id)
