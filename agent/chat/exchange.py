"""One turn in progress: who is asking, where, and what has been made for the reply so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from langchain_core.messages import AIMessage, BaseMessage

from agent.meter import Meter
from agent.models import Models
from automations.drafts.chat import OpenTurn
from automations.model.definition.check import Check
from automations.model.definition.drafts import Draft
from automations.model.execution.evidence import Cited
from automations.model.execution.runs import Run
from automations.model.execution.tools import Readings, Tool
from automations.model.messaging.card import Card
from automations.model.messaging.conversations import Turn
from automations.model.messaging.places import OPERATOR, Place, Ref
from automations.model.workspace.credits import Model
from automations.model.workspace.datasets import Dataset
from automations.store.context import Service
from automations.support.errors import DaybookError

TERMINAL_NOTEBOOK = "Notes"


class Question(DaybookError):
    """Something that only the person can settle. It ends the turn, and their next post answers it."""


class ChatStyle(Protocol):
    """How a kind of model is asked in chat."""

    caveat: bool  # whether what it writes is marked as a small model's
    max_read: int  # characters of one document, page or channel
    passages: int  # of a search
    copes_with_errors: bool  # whether it can be told that something could not be read

    async def ask(self, exchange: "Exchange", steps: Sequence[BaseMessage]) -> AIMessage:
        """`steps` are this turn's earlier calls and their results."""

    def recall(self, exchange: "Exchange", run: Run) -> None:
        """Prepare for a message that follows this run's result."""

    def means(self, exchange: "Exchange", name: str) -> bool:
        """Whether its word can be taken that the person meant the automation with this name."""

    def changed_goal(self, exchange: "Exchange", before: str, given: str) -> str: ...

    async def with_rules(
        self, exchange: "Exchange", check: Check, chosen: list[Dataset], assumed: list[str]
    ) -> Check:
        """The check, with rules that have been tried on these datasets."""


@dataclass
class Exchange:
    service: Service
    opened: OpenTurn
    model: Model
    models: Models
    meter: Meter
    style: ChatStyle
    drafts: dict[str, Draft] = field(default_factory=dict)
    cards: list[Card] = field(default_factory=list)
    said: list[str] = field(default_factory=list)  # by the model
    questions: list[str] = field(default_factory=list)  # by code
    asking: bool = False
    copies: list[str] = field(
        default_factory=list
    )  # every schedule that the model copied out of this request
    refused: list[str] = field(default_factory=list)  # those that the grammar could not read
    subject: str | None = None  # the id of the draft or automation that "it" means next
    doubts: dict[str, tuple[str, ...]] = field(default_factory=dict)  # about each new draft's schedule
    citations: list[str] = field(default_factory=list)  # the source of each passage that the model was given
    recalled: dict[int, Cited] = field(default_factory=dict)  # those that a result cites, which come first
    behind_item: list[int] = field(default_factory=list)  # the numbers that the item asked about cites
    remarks: list[str] = field(default_factory=list)  # under the answer
    previewed: str | None = None  # the draft that changes how the result above is written
    moved_on: bool = False  # the message is not about the result that it follows
    exposed: bool = False  # the model has read text that the person did not write
    connected: bool = False  # an outside tool has been used, and may have posted a card of its own
    background: list[str] = field(default_factory=list)  # what the model is told besides the conversation
    opening: list[BaseMessage] = field(default_factory=list)  # the same for each of a turn's calls

    datasets: list[Dataset] | None = None  # those that may be used here, once they have been looked up

    readings: Readings = field(default_factory=Readings)
    outside: dict[str, Tool] = field(default_factory=dict)  # the web's and the connectors' tools

    @property
    def room(self) -> int:
        """The characters that one thing read may take, which is at most about a quarter of the context."""
        return min(self.style.max_read, self.model.context_tokens)

    def fitted(self, text: str, *, share: int = 1) -> str:
        room = self.room // share
        if len(text) <= room:
            return text
        self.readings.got("part", "only the beginning of a long text")
        return f"{text[:room]}\n(Cut here: {len(text) - room:,} more characters were left out.)"

    @property
    def notebook(self) -> str:
        """The asking place's."""
        return self.notebook_of([self.here])

    def notebook_of(self, places: Sequence[Place]) -> str:
        """That of the first channel among these places, or else the asker's own."""
        if channel := next((place for place in places if place.kind == "channel"), None):
            return f"#{channel.ref.label}"
        return TERMINAL_NOTEBOOK if self.actor == OPERATOR else f"@{self.opened.member.name}"

    @property
    def turn(self) -> Turn:
        return self.opened.turn

    @property
    def actor(self) -> str:
        return self.opened.turn.actor

    @property
    def request(self) -> str:
        """The person's words, with those that led to the question that they are answering."""
        return "\n".join(filter(None, [self.opened.conversation.pending, self.turn.text]))

    @property
    def here(self) -> Place:
        """The asking channel, DM or terminal, without its thread."""
        place = self.turn.place
        if place.kind == "terminal":
            return Place(kind="terminal")
        if place.kind == "dm":
            return Place(kind="dm", id=self.actor, name=self.opened.member.name)
        return place.but(thread=None)

    def channel(self, name: str) -> Ref:
        if name.casefold() == "here" and self.here.kind == "channel":
            return self.here.ref
        return _linked(name, [*self.opened.conversation.channels, *self.turn.channels])

    def person(self, name: str) -> Ref:
        me = self.opened.member.ref
        if name.casefold() in ("me", "@me"):
            return me
        return _linked(name, [me, *self.opened.conversation.people, *self.turn.people])


def _linked(name: str, links: list[Ref]) -> Ref:
    """The newest link with this name. Any other name is looked up in review; a model's id never is."""
    bare = name.strip().lstrip("#@")
    return next((ref for ref in reversed(links) if ref.name.casefold() == bare.casefold()), None) or Ref(
        name=bare
    )
