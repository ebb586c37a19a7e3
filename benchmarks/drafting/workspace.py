"""The small workspace in which the requests are said."""

import re
from datetime import datetime
from typing import Any

from agent.chat.graph import ChatAgent
from automations.drafts import approval, chat, drafting
from automations.model.definition.parsing import read_spec
from automations.model.messaging.card import Card
from automations.model.messaging.conversations import Reply, Turn
from automations.model.messaging.places import OPERATOR, Place, Ref
from automations.model.workspace.channels import Activity, Channel
from automations.model.workspace.members import Person
from automations.notebooks import documents
from automations.store.context import Service
from automations.support.errors import DaybookError
from automations.support.values import new_id
from benchmarks.drafting.cases import NOW, ZONE, Case

CHANNELS = "general support billing sales engineering product incidents leadership random".split()  # noqa: SIM905
NOTEBOOKS = {"team": "Roadmap: the mobile app ships in March.", "research": "Nobody knows why users leave."}
PEOPLE = ["kim", "sam"]
OPEN_CARD = {
    "name": "Support digest",
    "schedule": {"when": "every weekday at 9am"},
    "tasks": [
        {"instruction": "Write a digest of #support.", "channels": ["#support"], "save_to": "#general"}
    ],
    "destinations": ["#general"],
}


class Directory:
    """Everyone is in every channel. Nothing runs, so there is no history."""

    async def person(self, ref: Ref) -> Person | None:
        name = ref.id[2:].lower() or ref.name
        return (
            Person(id=_id("U", name), name=name, standing="member", timezone=ZONE) if name in PEOPLE else None
        )

    async def channel(self, ref: Ref) -> Channel | None:
        name = ref.id[2:].lower() or ref.name
        return Channel(id=_id("C", name), name=name) if name in CHANNELS else None

    async def members(self, channel: str) -> frozenset[str]:
        return frozenset(_id("U", name) for name in PEOPLE)

    async def has_outsiders(self, channel: str) -> bool:
        return False

    async def activity(self, channel: str, since: datetime) -> Activity:
        return Activity(times=(), known_from=since)


async def furnish(service: Service) -> None:
    """Notebooks, and automations with names that a request for a new one could be taken to mean."""
    for name in ("Weekly summary", "Standup reminder", "Design digest"):
        spec = read_spec({**OPEN_CARD, "name": name}, zone=ZONE, now=NOW).spec
        await approval.submit(service, _id("U", "kim"), drafting.Proposal(spec))
    for name, text in NOTEBOOKS.items():
        await documents.add(
            service, OPERATOR, name, [documents.Incoming(name, f"{name}.md", "", text.encode())]
        )


async def said(service: Service, agent: ChatAgent, case: Case) -> Reply:
    conversation, kim = new_id(), _id("U", "kim")
    place = {
        "terminal": Place(kind="terminal", id=conversation),
        "dm": Place(kind="dm", id=kim, name="kim"),
    }.get(case.where, Place(kind="channel", id=_id("C", "general"), name="general", thread="1.1"))

    async def begun(text: str) -> chat.OpenTurn:
        links: dict[str, Any] = {
            field: [Ref(id=_id(letter, name), name=name) for name in re.findall(rf"{sign}([a-z]+)", text)]
            for field, letter, sign in (("channels", "C", "#"), ("people", "U", "@"))
        }
        actor = OPERATOR if case.where == "terminal" else kim
        turn = Turn(
            id=new_id(), conversation=conversation, actor=actor, place=place, text=text, at=NOW, **links
        )
        await chat.receive(service, turn)
        return await chat.begin(service, turn)

    if case.where == "redraft":
        first = await begun("every weekday at 9am, write a digest of #support")
        proposal = drafting.Proposal(read_spec(OPEN_CARD, zone=ZONE, now=NOW).spec)
        draft = await drafting.compose(service, kim, proposal, place)
        await chat.finish(service, first.turn, Reply(drafts=(draft,), subjects=(draft.id,)))
    try:
        return await agent.answer(await begun(case.text))
    except DaybookError as error:
        return Reply(cards=(Card(status=f"Failed: {error}"),), footer=("failed",))


def _id(letter: str, name: str) -> str:
    return f"{letter}0{name.upper()}"
