"""A rotation's turns. A swap or a skip changes the coming turns only, and the order then goes on as before."""

from collections.abc import Container, Sequence

from automations.model.messaging.places import Ref
from automations.support.errors import Invalid
from automations.support.values import Frozen

MAX_ROUNDS = 10  # planned ahead by skipping


class Turns(Frozen):
    """People are named by their ids."""

    order: tuple[str, ...] = ()  # the spec's, when `coming` was drawn up
    coming: tuple[str, ...] = ()  # the rest of this round, and any whole rounds after it
    current: str | None = None
    run: str | None = None  # the one that named the current person


def following(turns: Turns, rotation: Sequence[Ref]) -> Turns:
    """With everybody's next turn in `coming`. After a change to the rotation, whoever was next still is."""
    order = tuple(person.id for person in rotation)
    if order != turns.order:
        added = [id for id in order if id not in turns.order]
        was = (*turns.coming, *turns.order)
        staying = [id for id in order if id in turns.order]
        if staying == [id for id in turns.order if id in order]:
            # Only additions and removals, so swaps and skips hold.
            coming = (*(id for id in turns.coming if id in order), *(id for id in added if turns.coming))
        elif turns.current is None:
            coming = ()
        else:
            coming = order[order.index(next(id for id in was if id in order)) :]
        turns = turns.but(order=order, coming=coming)
    return turns if set(order) <= set(turns.coming) else turns.but(coming=(*turns.coming, *order))


def advanced(turns: Turns, rotation: Sequence[Ref], absent: Container[str]) -> Turns:
    """Those who are absent lose their turn. If all are, it is nobody's, and the order stays."""
    turns = following(turns, rotation)
    at = next((at for at, id in enumerate(turns.coming) if id not in absent), None)
    if at is None:
        return turns.but(current=None)
    return following(turns.but(current=turns.coming[at], coming=turns.coming[at + 1 :]), rotation)


def skipped(turns: Turns, rotation: Sequence[Ref], person: str) -> Turns:
    turns = following(turns, rotation)
    if len(turns.coming) > MAX_ROUNDS * len(rotation):
        raise Invalid("That is too many turns to skip. Take them out of the rotation instead.")
    at = turns.coming.index(person)
    return following(turns.but(coming=turns.coming[:at] + turns.coming[at + 1 :]), rotation)


def swapped(turns: Turns, rotation: Sequence[Ref], one: str, other: str) -> Turns:
    turns = following(turns, rotation)
    coming = list(turns.coming)
    first, second = coming.index(one), coming.index(other)
    coming[first], coming[second] = other, one
    return turns.but(coming=tuple(coming))


def handed_over(turns: Turns, rotation: Sequence[Ref], to: str) -> Turns:
    """The present turn goes to them, and whoever had it takes their next one."""
    turns = following(turns, rotation)
    coming = list(turns.coming)
    at = coming.index(to)
    coming[at : at + 1] = [turns.current] if turns.current and turns.current in turns.order else []
    return following(turns.but(current=to, coming=tuple(coming)), rotation)
