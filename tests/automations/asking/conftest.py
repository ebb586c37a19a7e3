import re

import pytest

from automations.model.messaging import deliveries
from automations.store import agendas
from jobs import delivering
from tests.harness import wait_for


@pytest.fixture(autouse=True)
def unpaced(monkeypatch):
    monkeypatch.setattr(delivering, "PACE_SECONDS", deliveries.PACE_SECONDS / 100)


def summarising(request):
    """A model that repeats each answer with its marker, and opens an item for each that says "blocked"."""
    answers = re.findall(r"^(\[s\d+\]) (\w+): (.*)", request.text, re.MULTILINE)
    lines = [f"- {name}: {said} {marker}" for marker, name, said in answers]
    blocked = [
        f"open | {marker} | {said.split()[-1]} | {name} is {said}"
        for marker, name, said in answers
        if "blocked" in said
    ]
    return "\n".join([*lines, "<items>", *blocked, "</items>"])


def settle(daybook):
    """Until all that is due has been done. An item that a worker has leased is due within the lease."""

    def idle():
        names = ("due", "polls", "runs", "questions", "outbox")
        for _ in range(2):  # work may have moved to an agenda that had been looked at
            firsts, _ = daybook.call(agendas.outlook, names, after=0)
            if any(at <= (daybook.now() + agendas.LEASE).timestamp() for at in firsts.values()):
                return False
        return True

    wait_for(idle, seconds=60)


def go_to(daybook, moment):
    settle(daybook)
    daybook.move_to(moment)
    settle(daybook)
