"""What people do to an automation without changing its spec."""

from collections.abc import Awaitable, Callable
from datetime import timedelta

from automations.manage import builtins
from automations.model.definition import automation as rules
from automations.model.definition import device_lane
from automations.model.definition.automation import Automation
from automations.model.execution.progress import Cancelled
from automations.model.execution.runs import Run, status_words
from automations.model.messaging.places import OPERATOR, Place
from automations.model.workspace.members import Member, Policy
from automations.people import audit, members
from automations.runs import backlog, browsing, engine, firing
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Forbidden, Invalid, Stale

REQUEST_KEPT = timedelta(days=1)


async def run_now(
    service: Service,
    actor: str,
    name: str,
    *,
    request: str | None = None,
    asked_in: Place | None = None,
    within: timedelta = REQUEST_KEPT,
) -> Run:
    """Allowed when it is paused, but not when everything is. It never moves the next firing.

    One `request` starts at most one run `within` that time.
    """
    member = await members.allowed(service, actor, "run")
    found = await browsing.find(service, member, name)
    require_cloud(found)

    async def work(tx: Transaction) -> Run:
        automation = await engine.stored(tx, found.id)
        if (await tx.get(Policy, "workspace") or Policy()).paused:
            raise Forbidden("An Owner has paused everything, so no run was started. Ask one to resume it.")
        if automation.builtin and automation.status == "paused":  # what it names has not been checked
            raise Forbidden(f'"{automation.name}" is built in and switched off. Switch it on first.')
        if request and not await tx.once(f"run:{found.id}:{request}", within):
            raise Stale(f'"{automation.name}" has already been started.')
        if not rules.admits(automation):
            why = (
                "its queue is full"
                if automation.spec.if_running == "queue"
                else "it is set to do one run at a time"
            )
            raise Stale(f'"{automation.name}" is already running and {why}, so no run was started.')
        _log(tx, member, "ran", automation)
        run = await engine.enqueue(tx, automation, tx.now, by=actor)
        tx.put(run := run.but(asked_in=asked_in))
        return await backlog.hand_over(service, tx, run)

    return await service.transact(work)


async def cancel(service: Service, actor: str, id: str) -> Run:
    member = await members.allowed(service, actor, "cancel")
    found = await browsing.find_run(service, member, id)

    async def work(tx: Transaction) -> Run:
        run = await tx.get(Run, id) or found
        if run.finished:
            raise Stale(f"That run has already ended: {status_words(run.status)}.")
        _log(tx, member, "cancelled", await engine.stored(tx, run.automation), f", run {id}")
        return await engine.stop(service, tx, run, Cancelled(f"Cancelled by @{member.name}."))

    return await service.transact(work)


async def resend(service: Service, actor: str, id: str, *, delivery: str | None = None) -> Run:
    """Send a result again without rerunning it: the named delivery, or all that were not delivered."""
    member = await members.allowed(service, actor, "run")
    await browsing.find_run(service, member, id)

    async def work(tx: Transaction) -> Run:
        if (run := await tx.get(Run, id)) is None:
            raise Stale("That run is too old to resend. Its report can still be read.")
        again = [
            receipt
            for receipt in run.deliveries
            if (receipt.delivery == delivery and receipt.status != "pending")
            or (delivery is None and receipt.status == "not_delivered")
        ]
        if not again:
            raise Stale(f"There is nothing to resend: {_nothing_to_resend(run, actor, delivery)}")
        _log(tx, member, "resent", await engine.stored(tx, run.automation), f", run {id}")
        receipts = [engine.deliver(tx, run, r.place) if r in again else r for r in run.deliveries]
        tx.put(run := run.but(deliveries=tuple(receipts)))
        return run

    return await service.transact(work)


def _nothing_to_resend(run: Run, actor: str, delivery: str | None) -> str:
    if not run.deliveries:
        return "its result is waiting for review." if run.in_review else "that run sent nothing anywhere."
    sent = [receipt for receipt in run.deliveries if receipt.status == "sent"]
    if not sent or any(receipt.delivery == delivery for receipt in run.deliveries):
        return "it is still on its way."
    ways = "; ".join(f"--delivery {receipt.delivery} for {receipt.place.words}" for receipt in sent)
    why = "it has no delivery with that id." if delivery else "it has been delivered."
    return f"{why} To send it again, give {ways}." if actor == OPERATOR else why


async def pause(service: Service, actor: str, name: str) -> Automation:
    """Also cancels the run in progress, and those waiting."""
    return await _halt(service, actor, name, "paused")


async def archive(service: Service, actor: str, name: str) -> Automation:
    return await _halt(service, actor, name, "archived")


async def resume(service: Service, actor: str, name: str) -> Automation:
    """Bring it back from a pause, the archive or its end, or undo its skips.

    What came due meanwhile is not made up.
    """

    async def change(tx: Transaction, automation: Automation, member: Member) -> Automation:
        if automation.status not in ("paused", "archived") and not automation.status_reason:
            passed = tuple(skip for skip in automation.skips if skip.end <= tx.now)
            return (
                automation
                if passed == automation.skips
                else rules.rearmed(automation.but(skips=passed), tx.now)
            )
        # The operator's process may have no Slack to ask, and a device runs with its own user's rights.
        checked = actor != OPERATOR and automation.spec.lane == "cloud"
        if checked and not (await members.member(service, automation.keeper.id)).may("run"):
            raise Forbidden(
                f'"{automation.name}" runs with the rights of @{automation.keeper.label}, who has left or is '
                "no longer an Editor. Press Take over on its page in Home, and then resume it."
            )
        automation = automation.but(
            status="active", status_reason=None, paused_until=None, own_failures=0, undelivered={}
        )
        return rules.rearmed(automation, tx.now)

    return await apply(service, actor, name, "resumed", change, builtin_on=True)


async def switch_schedule(service: Service, actor: str, name: str, *, on: bool) -> Automation:
    """Stop or restart future firings, and nothing else."""

    async def change(tx: Transaction, automation: Automation, member: Member) -> Automation:
        require_cloud(automation)
        if automation.spec.schedule is None:
            raise Invalid(f'"{automation.name}" has no schedule to switch.')
        return rules.rearmed(automation.but(schedule_on=on), tx.now)

    return await apply(
        service, actor, name, f"switched the schedule {'on' if on else 'off'}", change, builtin_on=on
    )


async def _halt(service: Service, actor: str, name: str, status: rules.Status) -> Automation:
    async def change(tx: Transaction, automation: Automation, member: Member) -> Automation:
        tx.put(
            automation := automation.but(status=status, status_reason=None, paused_until=None, next_run=None)
        )
        why = f"{status.title()} by @{member.name}."
        if status == "archived":
            await backlog.give_up(service, tx, automation, why)
        return await engine.cancel_all(service, tx, automation, why)

    return await apply(service, actor, name, status, change, builtin_on=False if status == "paused" else None)


async def apply(
    service: Service,
    actor: str,
    name: str,
    action: str,
    change: Callable[[Transaction, Automation, Member], Awaitable[Automation]],
    *,
    builtin_on: bool | None,
) -> Automation:
    """A built-in has only its switch, which `builtin_on` sets. None means that the change is not for built-ins."""
    member = await members.allowed(service, actor, "pause")
    found = await browsing.find(service, member, name)
    if found.builtin and builtin_on is not None:
        return (await builtins.switch(service, actor, found.id, on=builtin_on)).automation or found
    builtins.require_own(found, action)

    async def work(tx: Transaction) -> Automation:
        before = await firing.catch_up(service, tx, await engine.stored(tx, found.id))
        after = await change(tx, before, member)
        if after != before:
            _log(tx, member, action, after)
        return engine.arm(tx, after)

    return await service.transact(work)


def require_cloud(automation: Automation) -> None:
    if automation.spec.lane == "device":
        raise Invalid(f'"{automation.name}": {device_lane.NOT_HERE}')


def _log(tx: Transaction, member: Member, action: str, automation: Automation, detail: str = "") -> None:
    audit.log(tx, member.ref, action, automation.id, automation.name + detail, automation.reach.private_to)
