"""Skipping runs, and pausing until a date. Neither changes the schedule, and both can be undone."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from automations import schedule as schedules
from automations.manage import controls
from automations.model.definition import automation as rules
from automations.model.definition.automation import Automation, Skip
from automations.model.messaging.words import zoned_moment
from automations.model.workspace.members import Member
from automations.runs import engine
from automations.schedule import stretches
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Invalid, Stale
from automations.support.values import new_id

MAX_SKIPS = 50  # they are kept on the automation's own record
REMEMBERED = timedelta(days=8)  # after a skip has passed, to say why nothing was posted


@dataclass(frozen=True)
class Break:
    before: Automation
    after: Automation


async def skip(service: Service, actor: str, name: str, when: str = "") -> Automation:
    """With no words, its next run. The new skip is the last of its `skips`."""

    async def change(tx: Transaction, automation: Automation, member: Member) -> Automation:
        controls.require_cloud(automation)
        schedule, due = automation.spec.schedule, automation.next_run
        if schedule is None:
            raise Invalid(f'"{automation.name}" has no schedule to skip. It can be paused until a date.')
        if due is None:
            raise Invalid(f'"{automation.name}" has no run coming, so there is nothing to skip.')
        spans = stretches.to_skip(when, schedule, tx.now, after=due - timedelta(seconds=1))
        added = Skip(
            id=new_id(), by=member.ref, spans=tuple((max(start, tx.now), end) for start, end in spans)
        )
        if not any(
            rules.next_firing(automation, start - timedelta(seconds=1), before=end)
            for start, end in added.spans
        ):
            raise Invalid(
                f'"{automation.name}" has no run to skip then. Its next is {zoned_moment(due, automation.zone)}.'
            )
        kept = [one for one in automation.skips if one.end > tx.now - REMEMBERED]
        if len(kept) >= MAX_SKIPS:
            raise Invalid(f"It already has {MAX_SKIPS} skips. Change its schedule, or pause it until a date.")
        skipping = rules.rearmed(automation.but(skips=(*kept, added)), tx.now)
        return skipping if skipping.next_run == due else rules.owing(skipping, due)

    return await controls.apply(service, actor, name, "told to skip", change, builtin_on=None)


async def undo_skip(service: Service, actor: str, name: str, id: str) -> Automation:
    async def change(tx: Transaction, automation: Automation, member: Member) -> Automation:
        undone = next((one for one in automation.skips if one.id == id), None)
        if undone is None:
            raise Stale("That skip has already been undone.")
        if undone.end <= tx.now or not has_a_run_left(automation, undone, tx.now):
            raise Stale("The time for that run has passed. Run now does it at once.")
        skips = tuple(one for one in automation.skips if one.id != id)
        return rules.rearmed(automation.but(skips=skips), tx.now)

    return await controls.apply(service, actor, name, "told not to skip", change, builtin_on=None)


async def pause_until(service: Service, actor: str, name: str, when: str) -> Break:
    """As a pause, which ends by itself. `when` is such as "until the 15th" or "for two weeks"."""
    seen: list[Automation] = []

    async def change(tx: Transaction, automation: Automation, member: Member) -> Automation:
        controls.require_cloud(automation)
        if automation.status in ("archived", "completed"):
            raise Invalid(f'"{automation.name}" is {automation.status}, so it has nothing to pause.')
        seen.append(automation)
        end = stretches.pause_end(when, str(automation.zone), tx.now)
        tx.put(
            automation := automation.but(status="paused", status_reason=None, next_run=None, paused_until=end)
        )
        return await engine.cancel_all(service, tx, automation, f"Paused by @{member.name}.")

    after = await controls.apply(service, actor, name, "paused", change, builtin_on=None)
    return Break(seen[-1], after)


def has_a_run_left(automation: Automation, skip: Skip, now: datetime) -> bool:
    schedule = automation.spec.schedule
    last = schedules.latest(schedule, skip.end - timedelta(seconds=1)) if schedule else None
    return last is None or last > now
