"""Acknowledging, snoozing and assigning a check's open findings."""

from collections.abc import Callable
from datetime import datetime

from automations.model.checks.report import Finding
from automations.model.checks.state import SNOOZE, CheckState
from automations.model.execution.runs import Run
from automations.model.messaging.card import Card
from automations.model.messaging.places import OPERATOR, Ref, privately
from automations.model.workspace.members import Member
from automations.people import access, audit, members
from automations.runs import browsing
from automations.runs.cards.checks import marked_card
from automations.store import outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Invalid, Stale

Change = Callable[[Finding, Member, datetime], Finding]


async def acknowledge(service: Service, actor: str, id: str, key: str = "") -> Card:
    """`id` is a run's, and `key` picks one of its findings. Without it, all that are open are meant."""
    return await _mark(
        service, actor, id, key, "acknowledged", lambda f, by, _: f.but(acknowledged_by=by.ref)
    )


async def snooze(service: Service, actor: str, id: str, key: str = "") -> Card:
    return await _mark(
        service, actor, id, key, "snoozed", lambda f, _, now: f.but(snoozed_until=now + SNOOZE)
    )


async def assign(service: Service, actor: str, id: str, key: str = "", *, to: Ref | None = None) -> Card:
    """To the actor, unless `to` names someone. They are told, and later posts about it mention them."""
    run = await browsing.run(service, actor, id)
    person = await service.slack.person(to) if to else None
    if to and person is None:
        raise Invalid(f"I can't find one person called @{to.label}.", field="person")
    assignee = await members.member(service, person.id if person else actor)
    if not (
        assignee.may("view")
        and await access.in_circles(service, assignee, run.reach.private_to, keeper=run.keeper)
    ):
        raise Invalid(f"@{assignee.name} cannot see this check. Choose someone who can.", field="person")
    return await _mark(
        service, actor, id, key, "assigned", lambda f, *_: f.but(assignee=assignee.ref), tell=assignee.id
    )


async def as_they_stand(service: Service, run: Run) -> dict[str, Finding]:
    """Those of a run's findings that are still open, by key, with what people have done about them since."""
    return {one.key: one for one in _still_open(await service.store.get(CheckState, run.automation), run, "")}


async def _mark(
    service: Service, actor: str, id: str, key: str, verb: str, change: Change, *, tell: str = OPERATOR
) -> Card:
    member = await members.allowed(service, actor, "run")
    run = await browsing.find_run(service, member, id)

    async def work(tx: Transaction) -> Card:
        state = await tx.get(CheckState, run.automation)
        chosen = _still_open(state, run, key)
        if not (state and chosen):
            raise Stale("That is no longer open, so nothing has changed.")
        changed = {one.key: change(one, member, tx.now) for one in chosen}
        card = marked_card(run, list(changed.values()), f"{verb.title()} by @{member.name}")
        if list(changed.values()) == chosen:
            return card
        marks = {"acknowledged_by", "snoozed_until", "assignee"}
        findings = (
            one.but(**{mark: getattr(changed[one.key], mark) for mark in marks})
            if one.key in changed
            else one
            for one in state.findings
        )
        tx.put(state.but(findings=tuple(findings)))
        audit.log(tx, member.ref, f"{verb} findings", run.automation, run.spec.name, run.reach.private_to)
        for thread in run.threads:
            outbox.post(tx, thread, card, run=run.id)
        if tell not in (actor, OPERATOR):
            outbox.post(tx, privately(tell), card.but(status=f"@{member.name} assigned this to you"))
        return card

    return await service.transact(work)


def _still_open(state: CheckState | None, run: Run, key: str) -> list[Finding]:
    """In that run's own words: a later one may have read data that its readers may not see."""
    shown = {one.key: one for one in run.report.findings if one.state != "resolved"} if run.report else {}
    return [
        shown[one.key].but(
            acknowledged_by=one.acknowledged_by, snoozed_until=one.snoozed_until, assignee=one.assignee
        )
        for one in (state.open if state else ())
        if one.key in shown and key in ("", one.key)
    ]
