"""Swapping, skipping and handing over turns. Editors may, and so may anyone who is in the rotation."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Literal

from automations.model.asking import turns as rules
from automations.model.asking.turns import Turns
from automations.model.definition.automation import Automation, next_firing
from automations.model.execution.runs import Run
from automations.model.messaging.card import Card, Row
from automations.model.messaging.places import MAX_NAME, Ref
from automations.model.messaging.words import moment
from automations.model.workspace.members import Member
from automations.people import audit, members
from automations.runs import browsing, engine, rotation
from automations.store import outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Invalid, Stale

SHOWN = 8  # of the coming turns

Action = Literal["skip", "swap", "hand_over"]
Change = Callable[[Automation], tuple[Turns, str]]


async def act(service: Service, actor: str, name: str, action: Action, people: Sequence[Ref]) -> Card:
    if action == "swap" and len(people) == 2:
        return await swap(service, actor, name, *people)
    if action == "swap" or len(people) > 1:
        raise Invalid(
            "A swap takes two people. A skip or a hand-over takes one, or none for whoever is next."
        )
    return await (skip if action == "skip" else hand_over)(service, actor, name, next(iter(people), None))


def named(names: Sequence[str]) -> list[Ref]:
    if not all(name.strip("@# ") and len(name) <= MAX_NAME for name in names):
        raise Invalid("Name each person, as in @sam.")
    return [Ref.model_validate(name) for name in names]


async def skip(
    service: Service, actor: str, name: str, person: Ref | None = None, only_if_next: str = ""
) -> Card:
    """Skip that person's next turn, or else the very next one. A button names whom it showed as next."""

    def change(automation: Automation) -> tuple[Turns, str]:
        following = _turns(automation).coming[0]
        if only_if_next not in ("", following):
            raise Stale("They are no longer next, so nothing was skipped.")
        who = _among(automation, person or Ref(id=following))
        return rules.skipped(automation.turns, automation.spec.rotation, who.id), f"@{who.label} skips a turn"

    return await _changed(service, actor, name, change)


async def swap(service: Service, actor: str, name: str, one: Ref, other: Ref) -> Card:
    """Swap two people's next turns."""

    def change(automation: Automation) -> tuple[Turns, str]:
        first, second = _among(automation, one), _among(automation, other)
        if first == second:
            raise Invalid("A swap needs two different people.", field="other")
        turns = rules.swapped(automation.turns, automation.spec.rotation, first.id, second.id)
        return turns, f"@{first.label} and @{second.label} swap their next turns"

    return await _changed(service, actor, name, change)


async def hand_over(service: Service, actor: str, name: str, to: Ref | None = None, holder: str = "") -> Card:
    """Give the present turn to that person, or else to whoever is next.

    A button names the `holder` that it showed.
    """

    def change(automation: Automation) -> tuple[Turns, str]:
        turns = _turns(automation)
        present = turns.current or turns.coming[0]  # whom Run now names before anyone has had a turn
        if holder not in ("", present):
            raise Stale("That turn is over, or has already been handed over.")
        following = next((id for id in turns.coming if id != present), present)
        who = _among(automation, to or Ref(id=following))
        if who.id == present:
            raise Invalid(f"It is @{who.label}'s turn already.")
        if turns.current is None:
            turns = rules.swapped(turns, automation.spec.rotation, present, who.id)
            return turns, f"@{who.label} takes the first turn"
        return rules.handed_over(turns, automation.spec.rotation, who.id), f"It is now @{who.label}'s turn"

    return await _changed(service, actor, name, change)


def schedule_of(automation: Automation) -> list[tuple[Ref, datetime | None]]:
    """The coming turns, each with its time if the schedule alone decides that."""
    spec, turns, coming = automation.spec, automation.turns, list[tuple[Ref, datetime | None]]()
    at = None if spec.trigger else automation.next_run
    for _ in range(min(max(len(spec.rotation), 2), SHOWN)):
        turns = rules.advanced(turns, spec.rotation, ())
        coming += [(person, at) for person in spec.rotation if person.id == turns.current]
        at = at and next_firing(automation, at)
    return coming


async def rows(tx: Transaction, automation: Automation) -> list[Row]:
    away = await rotation.away(tx, [person.id for person in automation.spec.rotation])
    lines = [
        f"{f'{moment(at, automation.zone)}: ' if at else ''}@{person.label}"
        + (" (passed over if still away)" if person.id in away else "")
        for person, at in schedule_of(automation)
    ]
    now = [Row(label="Whose turn it is", text=f"@{automation.on_turn.label}")] if automation.on_turn else []
    return [*now, Row(label="Coming turns", text="\n".join(lines))]


def may_change(member: Member, automation: Automation) -> bool:
    return member.may("run") or any(person.id == member.id for person in automation.spec.rotation)


async def _changed(service: Service, actor: str, name: str, change: Change) -> Card:
    member = await members.allowed(service, actor, "view")
    found = await browsing.find(service, member, name)
    if not may_change(member, found):
        member.require("run")

    async def work(tx: Transaction) -> Card:
        before = await engine.stored(tx, found.id)
        if not before.spec.rotation:
            raise Invalid(f"{before.name} has no rotation.")
        turns, words = change(before)
        tx.put(automation := before.but(turns=turns))
        audit.log(tx, member.ref, "changed a rotation", found.id, words, before.reach.private_to)
        card = Card(title=before.name, status=f"{words}.", rows=tuple(await rows(tx, automation)))
        if automation.on_turn and turns.current != before.turns.current:
            run = await tx.get(Run, turns.run or "")
            told = Card(status=f"{words}, as @{member.name} asked.", mentions=(automation.on_turn,))
            for thread in run.threads if run else ():
                outbox.post(tx, thread, told, run=turns.run)
        return card

    return await service.transact(work)


def _turns(automation: Automation) -> Turns:
    return rules.following(automation.turns, automation.spec.rotation)


def _among(automation: Automation, ref: Ref) -> Ref:
    people, name = automation.spec.rotation, ref.name.casefold()
    found = [one for one in people if (one.id == ref.id if ref.id else one.name.casefold() == name)]
    found = found or [one for one in people if not ref.id and one.name.casefold().startswith(f"{name} ")]
    if len(found) != 1:
        names = ", ".join(f"@{one.label}" for one in people)
        raise Invalid(f"@{ref.label} is not one of the rotation, which has {names}.")
    return found[0]
