"""Turning an approved spec into an automation, or into the next version of one."""

from automations import schedule as schedules
from automations.drafts.drafting import require_version
from automations.model.definition import automation as rules
from automations.model.definition.automation import Automation, Version
from automations.model.definition.drafts import Draft
from automations.model.definition.spec import Spec
from automations.model.execution import provenance
from automations.model.execution.arrivals import topic_of
from automations.model.workspace.members import Member
from automations.people import audit
from automations.runs import backlog, engine, firing
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.values import new_id

VERSIONS_KEPT = 100


def _threads(spec: Spec) -> set[tuple[str, str | None]]:
    return {(task.thread, task.condition) for task in spec.tasks if task.thread}


def _awaits_something_else(before: Automation, spec: Spec) -> bool:
    """Whether the trigger or an end condition changed, so that Completed has to be decided afresh."""
    awaited, was_awaited = ([task.until for task in one.tasks if task.until] for one in (spec, before.spec))
    return spec.trigger != before.spec.trigger or bool(awaited and awaited != was_awaited)


async def install(service: Service, tx: Transaction, draft: Draft, keeper: Member) -> Automation:
    """A change keeps the status and history, and moves the next firing only if the schedule changed."""
    before = await engine.stored(tx, draft.target.id) if draft.target else None
    spec, now = draft.spec, tx.now.replace(microsecond=0)
    if spec.schedule:
        previous = before.spec.schedule if before else spec.schedule if draft.exported else None
        spec = spec.but(schedule=schedules.anchored(spec.schedule, now, previous))
    if before and draft.target:
        require_version(before, draft.target.version)
        before = await firing.catch_up(service, tx, before)
        automation = before.but(
            version=before.version + 1,
            spec=spec,
            reach=draft.reach,
            keeper=keeper.ref,
            own_failures=0,
            undelivered={},
        )
        moved = set(provenance.homes(before.spec, before.reach)) - set(provenance.homes(spec, draft.reach))
        if moved or set(before.reach.private_to) - set(draft.reach.private_to):
            automation = automation.but(summary="")  # it quotes a run that was for other people
        if topic_of(spec, draft.reach) != topic_of(before.spec, before.reach):
            await backlog.give_up(
                service, tx, before, f"@{keeper.name} changed its trigger while they waited."
            )
            backlog.forget(tx, before.id)
        if _threads(spec) - _threads(before.spec):
            automation = automation.but(last_success=None)  # so that the next run reads all of the thread
        if spec.schedule != before.spec.schedule or _awaits_something_else(before, spec):
            automation = rules.rearmed(automation, tx.now)
    else:
        fresh = Automation(
            id=new_id(),
            spec=spec,
            reach=draft.reach,
            keeper=keeper.ref,
            requester=draft.requester,
            timezone=draft.timezone,
            created_at=tx.now,
            status=draft.starts.status,
            # A device automation's schedule is kept by each device.
            schedule_on=spec.lane == "cloud" and draft.starts.schedule_on,
        )
        automation = rules.rearmed(fresh, tx.now)
        if fresh.status == "completed" and automation.status != "completed":
            automation = fresh.but(status_reason="It had already ended when it was exported.")
    version = Version(
        number=automation.version, spec=spec, by=keeper.ref, at=tx.now, private_to=draft.reach.private_to
    )
    layout.versions(automation.id).prepend(tx, version, keep=VERSIONS_KEPT)
    detail = f"{spec.name}, version {automation.version}"
    audit.log(tx, keeper.ref, "changed" if before else "created", automation.id, detail, draft.private_to)
    return engine.arm(tx, await engine.promote(tx, automation, at=tx.now))
