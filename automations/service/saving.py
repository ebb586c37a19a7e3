"""Turning an approved spec into an automation, or into the next version of one."""

from automations import automation as rules
from automations import schedule as schedules
from automations.arrivals import topic_of
from automations.automation import Automation, Version
from automations.drafts import Draft
from automations.service import audit, backlog, engine, firing
from automations.service.context import Service
from automations.service.drafting import require_version
from automations.spec import Spec
from automations.store.transaction import Transaction
from automations.values import new_id
from automations.workspace.members import Member

VERSIONS_KEPT = 100


def _threads(spec: Spec) -> set[tuple[str, str | None]]:
    return {(task.thread, task.condition) for task in spec.tasks if task.thread}


def _watches_anew(before: Automation, spec: Spec) -> bool:
    """Whether it has something else to wait for, so that it may no longer be completed, or may be now."""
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
        if set(before.reach.private_to) - set(draft.reach.private_to):
            automation = automation.but(summary="")  # it quotes a run that fewer people could see
        if topic_of(spec, draft.reach) != topic_of(before.spec, before.reach):
            backlog.forget(tx, before.id)
        if _threads(spec) - _threads(before.spec):
            automation = automation.but(last_success=None)  # so that the next run reads all of the thread
        if spec.schedule != before.spec.schedule or _watches_anew(before, spec):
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
            schedule_on=spec.lane == "cloud",  # a device automation's schedule is kept by each device
        )
        automation = rules.rearmed(fresh, tx.now)
    version = Version(
        number=automation.version, spec=spec, by=keeper.ref, at=tx.now, private_to=draft.reach.private_to
    )
    tx.do("LPUSH", f"versions:{automation.id}", version.model_dump_json())
    tx.do("LTRIM", f"versions:{automation.id}", 0, VERSIONS_KEPT - 1)
    detail = f"{spec.name}, version {automation.version}"
    audit.log(tx, keeper.ref, "changed" if before else "created", automation.id, detail, draft.private_to)
    return engine.arm(tx, await engine.promote(tx, automation, at=tx.now))
