"""One turn in progress: who is asking and where, and the state that its graph holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import add, or_
from typing import Annotated, Protocol, TypeVar, Unpack

from langchain_core.messages import AIMessage, BaseMessage

from agent.loop import Call, Talk, calls_in
from agent.meter import Meter
from agent.models import Models
from automations.checks.tables.table import Table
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
from automations.sources.ledger import Ledger
from automations.store.context import Service
from automations.support.errors import DaybookError

T = TypeVar("T")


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
        """Whether the model can be trusted that the person meant the automation with this name."""

    def changed_goal(self, exchange: "Exchange", before: str, given: str) -> str: ...

    async def with_rules(
        self, exchange: "Exchange", check: Check, chosen: list[Dataset], assumed: list[str]
    ) -> Check:
        """The check, with rules that have been tried on these datasets."""


def _latest(_: object, newer: T) -> T:
    return newer


class State(Talk, total=False):
    """The graph's state. An update is added to a list, merged into a dict, and cannot unset a flag."""

    rounds: int
    corrections: int  # earlier rounds that the model was asked to mend
    sent_back: Annotated[bool, or_]  # an answer with figures that no query gave gets one chance to be mended
    refused: Annotated[list[str], add]  # the schedules that the grammar could not read

    # What the model has been given.
    opening: list[BaseMessage]  # the same for each of a turn's calls
    background: Annotated[list[str], add]  # what it is told besides the conversation
    citations: Annotated[list[str], add]  # the source of each passage
    recalled: Annotated[dict[int, Cited], or_]  # the passages that a result cites, which come first
    behind_item: Annotated[list[int], add]  # the numbers that the item asked about cites
    queried: Annotated[list[Table], add]  # the rows of each query that it has run
    exposed: Annotated[bool, or_]  # it has read text that the person did not write

    # What the reply is made of.
    said: Annotated[list[str], add]  # by the model
    questions: Annotated[list[str], add]  # by code
    asking: Annotated[bool, or_]
    remarks: Annotated[list[str], add]  # under the answer
    cards: Annotated[list[Card], add]
    drafts: Annotated[dict[str, Draft], or_]
    doubts: Annotated[dict[str, tuple[str, ...]], or_]  # about each new draft's schedule
    previewed: str  # the draft that changes how the result above is written
    subject: Annotated[str, _latest]  # the id of the draft or automation that "it" means next
    moved_on: Annotated[bool, or_]  # the message is not about the result that it follows


@dataclass(frozen=True)
class Exchange:
    service: Service
    opened: OpenTurn
    model: Model
    models: Models
    meter: Meter
    style: ChatStyle
    datasets: Sequence[Dataset] = ()  # those that may be used here
    outside: Sequence[Tool] = ()  # the web's and the connectors' tools
    readings: Readings = field(default_factory=Readings)
    ledger: Ledger = field(default_factory=Ledger)  # the messages from Slack that the model has been given
    state: State = field(default_factory=State)  # as it was when this step began
    updates: list[tuple[str, object]] = field(default_factory=list)

    def at(self, state: State) -> "Exchange":
        """The exchange for one step of the graph."""
        return replace(self, state=state, updates=[])

    def update(self, **changes: Unpack[State]) -> None:
        """The graph applies these when the step ends, even if its tool went on to refuse."""
        self.updates.extend(changes.items())

    def is_outside(self, call: Call) -> bool:
        return call.arguments is not None and any(tool.name == call.name for tool in self.outside)

    @property
    def has_acted(self) -> bool:
        """Whether the turn has done anything. An outside tool counts, because it may have posted a card."""
        calls = (call for message in self.state["talk"] for call in calls_in(message))
        return bool(self.state["cards"] or self.state["drafts"]) or any(map(self.is_outside, calls))

    @property
    def copies(self) -> list[str]:
        """Every schedule phrase that the model copied from this request, except those it had to replace."""
        *earlier, latest = [
            [str(call.arguments.get("when") or "").strip() for call in calls if call.arguments]
            for calls in filter(None, map(calls_in, self.state["talk"]))
        ]
        kept = [when for whens in earlier for when in whens if when not in self.state["refused"]]
        asks = (
            call.arguments.get("ask")
            for one in self.state["talk"]
            for call in calls_in(one)
            if call.arguments
        )
        closing = [str(ask.get("closes") or "") for ask in asks if isinstance(ask, dict)]
        return [when for when in (*kept, *latest, *closing) if when]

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
        """The notebook of the place where the person is asking."""
        return self.notebook_of([self.here])

    def notebook_of(self, places: Sequence[Place]) -> str:
        """The notebook of the first channel among these places, or else this chat's, or the asker's own."""
        if channel := next((place for place in places if place.kind == "channel"), None):
            return f"#{channel.ref.label}"
        return self.in_notebook or self.opened.member.own_notebook

    @property
    def in_notebook(self) -> str:
        """The name of the notebook whose chat in the browser this is, if it is one's."""
        return self.turn.place.name if self.turn.place.kind == "web" else ""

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
        """The asking channel, DM or terminal, without its thread. The browser stands for the last two."""
        place = self.turn.place
        if place.kind == "terminal" or (place.kind == "web" and self.actor == OPERATOR):
            return Place(kind="terminal")
        if place.kind in ("dm", "web"):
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
    """The newest link with this name. Any other name is resolved with the draft; a model's id never is."""
    bare = name.strip().lstrip("#@")
    return next((ref for ref in reversed(links) if ref.name.casefold() == bare.casefold()), None) or Ref(
        name=bare
    )
