"""What was withdrawn or done after a backup was made, which restoring it must not bring back or repeat.

Where the data being replaced is a later state of the same workspace, it says what was withdrawn. Otherwise
nothing does, so keys and roles are off until an Owner has looked them over.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from automations.model.definition.automation import Automation, rearmed
from automations.model.execution.arrivals import Batch
from automations.model.execution.progress import Cancelled
from automations.model.execution.runs import Run
from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.deliveries import Delivery
from automations.model.messaging.places import OPERATOR, Place
from automations.model.workspace.audit import DAYBOOK
from automations.model.workspace.audit import Entry as Audited
from automations.model.workspace.keys import Key
from automations.model.workspace.members import Grant, Policy
from automations.model.workspace.webhooks import Hook
from automations.people import audit
from automations.runs import backlog, engine
from automations.store import layout, outbox, snapshot
from automations.store.context import Service
from automations.store.snapshot import Entry
from automations.store.transaction import Transaction
from automations.support.values import Record

R = TypeVar("R", bound=Record)

REVIEW = (
    "A key that was revoked, a role that was removed or an automation that was paused after the backup is in it "
    "as it was before. Keys are off, and only Slack's admins and the operator can change anything, until an Owner "
    "has looked over the keys, roles and automations and confirmed them."
)
_POLICY = layout.record_key(Policy, "workspace")


@dataclass(frozen=True)
class Standing:
    """The decisions in force just before a restore."""

    history: set[tuple[datetime, str, str]]  # of each audit entry
    keys: list[Key]
    grants: list[Grant]
    hooks: list[Hook]
    automations: list[Automation]
    arrivals: dict[str, set[str]]  # the keys of those that no run has dealt with, by automation
    policy: Policy | None


async def standing(service: Service) -> Standing:
    automations = await _every(service, Automation)
    return Standing(
        history=set(map(_identity, await layout.AUDIT.between(service.store))),
        keys=await _every(service, Key),
        grants=await _every(service, Grant),
        hooks=await _every(service, Hook),
        automations=automations,
        arrivals={one.id: await _unhandled(service, one) for one in automations if one.spec.trigger},
        policy=await service.store.get(Policy, "workspace"),
    )


async def _unhandled(service: Service, automation: Automation) -> set[str]:
    given = await service.store.get_many(Batch, [*automation.active, *automation.waiting])
    waiting = await backlog.between(service, automation.id, 0, -1)
    return {one.key for one in (*waiting, *(one for batch in given for one in batch.arrivals))}


def unconfirmed(entries: Iterable[Entry]) -> Iterator[Entry]:
    """A backup's Redis keys, with access switched off in the same step if anyone but the operator had any."""
    policy, shared = {}, False
    for entry in entries:
        yield entry
        shared |= entry.key.startswith((layout.record_key(Key, ""), layout.record_key(Grant, "")))
        if entry.key == layout.AUDIT.name:
            shared |= any(json.loads(one)["by"]["id"] not in (OPERATOR, DAYBOOK.id) for one in entry.values)
        elif entry.key == _POLICY and entry.values:
            policy = json.loads(entry.values[0])
    if shared:
        yield Entry(_POLICY, "string", None, [json.dumps({**policy, "unconfirmed": True})])


async def carry_over(service: Service, before: Standing) -> bool:
    """Withdraw again, from the restored data, what had been withdrawn. False if an Owner has to confirm it."""
    latest = await layout.AUDIT.between(service.store, 0, 0)
    continued = any(_identity(entry) in before.history for entry in latest)
    keys = await _every(service, Key)
    unsent = [one for one in await _every(service, Delivery) if not (one.finished or one.sending_since)]

    async def work(tx: Transaction) -> bool:
        policy = await tx.get(Policy, "workspace") or Policy()
        for grant in before.grants:
            await tx.get(Grant, grant.id)
            tx.put(grant)
        for hook in before.hooks:
            if await tx.get(Hook, hook.id):
                tx.put(hook)
        await tx.fetch(*(layout.record_key(Automation, one.id) for one in before.automations))
        for later in before.automations:
            await _catch_up(service, tx, later, before.arrivals.get(later.id, set()))
        for delivery in unsent:  # it may have been sent since, so its channel is looked at first
            tx.put(delivery.but(sending_since=delivery.created_at))
        if continued:
            for id in {key.id for key in keys} - {key.id for key in before.keys}:
                tx.remove(Key, id)
                layout.KEYS.remove(tx, id)
            if (current := before.policy or Policy()) != policy:
                tx.put(policy := current.but(paused=current.paused or policy.paused))
        if policy.unconfirmed:
            audit.log(tx, DAYBOOK, "switched keys and roles off", detail="after a restore")
            outbox.post(tx, Place(kind="owners"), _review_card())
        return not policy.unconfirmed

    return await service.transact(work)


async def _catch_up(service: Service, tx: Transaction, later: Automation, unhandled: set[str]) -> None:
    """Stop the restored automation as its later state was stopped, and skip what that state has already run."""
    if (restored := await tx.get(Automation, later.id)) is None:
        return
    changed = restored
    if later.last_run > restored.last_run and restored.next_run and restored.next_run <= tx.now:
        fired_until = min(tx.now, later.next_run - timedelta(seconds=1)) if later.next_run else tx.now
        changed = rearmed(changed, fired_until)
    if not later.schedule_on:
        changed = changed.but(schedule_on=False, next_run=None)
    if halted := later.status in ("paused", "archived"):
        changed = changed.but(status=later.status, status_reason=later.status_reason, next_run=None)
    if changed != restored:
        engine.arm(tx, changed)
    if (
        later.last_run > restored.last_run
        or later.withdrawn > restored.withdrawn
        or later.status == "archived"
    ):
        await backlog.withdraw(service, tx, changed, lambda one: one.key not in unhandled)
    why = f"It was {later.status}" if halted else "It ended"
    for id in (*restored.waiting, *restored.active):
        ended = later.last_run >= restored.last_run and id not in (*later.waiting, *later.active)
        if (halted or ended) and (run := await tx.get(Run, id)):
            if ended and (batch := await tx.get(Batch, id)):
                backlog.take_from(tx, id)
                if again := [one for one in batch.arrivals if one.key in unhandled]:
                    layout.backlog(later.id).prepend(tx, *again)
            await engine.stop(service, tx, run, Cancelled(f"{why} after the backup that was restored."))


def _review_card() -> Card:
    return Card(
        title="Daybook was restored from a backup",
        rows=(Row(label="To do", text=REVIEW, warning=True),),
        buttons=(Button(action="confirm_restore", label="Confirm keys and roles", value="workspace"),),
    )


def _identity(entry: Audited) -> tuple[datetime, str, str]:
    return entry.at, entry.action, entry.subject


async def _every(service: Service, kind: type[R]) -> list[R]:
    start = layout.record_key(kind, "")
    keys = await snapshot.keys_from(service.store, start)
    return await service.store.get_many(kind, [key.removeprefix(start) for key in keys])
