"""Whose turn a run names. It is decided in the run's last commit, so a run that fails uses up nobody's."""

from collections.abc import Collection

from automations.model.asking import turns as rules
from automations.model.asking.questions import Absence
from automations.model.checks.wording import escaped
from automations.model.definition.automation import Automation
from automations.model.execution.results import Result
from automations.model.execution.runs import Run
from automations.people import groups
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction

NOBODY = "It is nobody's turn: everyone in the rotation is away or has left."


async def leavers(service: Service, run: Run) -> frozenset[str]:
    """Those in its rotation who are no longer in the workspace."""
    if not run.spec.rotation:
        return frozenset()
    present = await groups.reachable(service, run.spec.rotation)
    return frozenset({one.id for one in run.spec.rotation} - {one.id for one in present})


async def away(tx: Transaction, people: Collection[str]) -> set[str]:
    await tx.fetch(*(layout.record_key(Absence, id) for id in people))
    return {id for id in people if (absence := await tx.get(Absence, id)) and absence.until > tx.now}


async def concluded(tx: Transaction, run: Run, result: Result, left: Collection[str]) -> Result:
    """Run now names whoever's turn it is, and moves nothing unless that is the only way in which it runs."""
    spec, automation = run.spec, await tx.get(Automation, run.automation)
    last = len(run.tasks) == len(spec.tasks)
    if not (last and spec.rotation and automation and (people := automation.spec.rotation)):
        return result
    quiet = result.quiet and all(one.quiet for one in run.results)
    selective = run.trigger == "event" or any(task.only_if or task.raise_after_minutes for task in spec.tasks)
    if run.unmet or (run.task.only_if and result.quiet) or (quiet and selective):
        return result
    by_id = {person.id: person for person in people}
    absent = {*left, *await away(tx, by_id)}
    moves = run.trigger != "manual" or not (spec.schedule or spec.trigger)
    turns = rules.following(automation.turns, people)
    if moves or turns.current not in by_id:
        turns = rules.advanced(turns, people, absent)
    if moves:
        tx.put(automation.but(turns=turns.but(run=run.id)))
    person = by_id.get(turns.current or "")
    words = NOBODY if person is None else f"It is **@{escaped(person.label)}**'s turn."
    if person and (after := next((id for id in turns.coming if id not in absent), person.id)) != person.id:
        words += f" Next is @{escaped(by_id[after].label)}."
    if result.quiet:  # what an earlier task said is then the output
        earlier = next((one for one in reversed(run.results) if not one.quiet), Result(text="Nothing new."))
        result = result.but(quiet=False, text=earlier.text, cited=earlier.cited, free=not result.charged)
    return result.but(text=f"{words}\n\n{result.text}", turn=person)
