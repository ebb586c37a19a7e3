"""Chat: the turns that people take, and what is remembered between them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from automations.model.definition.drafts import Draft
from automations.model.execution.runs import Hold
from automations.model.messaging.card import Card
from automations.model.messaging.places import Place, Ref
from automations.model.workspace.sources import SourceRef
from automations.support.values import Frozen, Record

MAX_TEXT = 40_000  # Slack's own limit for a message
MAX_REMEMBERED = 30  # lines; a draft carries its own state, so older talk adds little
KEPT = timedelta(days=30)
JUST_SHOWN = timedelta(hours=2)  # for which a direct message outside any thread may be about a result
TURN_KEPT = timedelta(days=2)  # Slack redelivers an event for up to 24 hours


class Attachment(Frozen):
    """A file shared with a post."""

    id: str
    name: str


class Turn(Record, stored_as="turn"):
    """One post addressed to Daybook. Its id is the same however often the post is delivered."""

    conversation: str
    actor: str
    place: Place  # where the answer goes
    text: str  # plain text, with mentions turned into "#name" and "@name"
    channels: tuple[Ref, ...] = ()  # those that the post linked to
    people: tuple[Ref, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    quoted: str = ""  # a table or a forwarded message that came with it
    ts: str | None = None  # the post's own, in Slack
    about: str | None = None  # the run whose result the terminal showed last
    at: datetime
    hold: Hold | None = None
    tries: int = 0
    answered: bool = False


class Line(Frozen):
    role: Literal["user", "assistant"]
    text: str


class Conversation(Record, stored_as="conversation"):
    lines: tuple[Line, ...] = ()
    drafts: tuple[str, ...] = ()
    channels: tuple[Ref, ...] = ()  # linked in earlier turns
    people: tuple[Ref, ...] = ()
    requester: str | None = None
    asking: bool = False  # the last answer was a question to the requester
    pending: str = ""  # the request that led to that question
    quoted: str = ""  # with the last turn, for a request that follows a forward
    subjects: tuple[str, ...] = ()  # the ids of the drafts or automations last spoken of
    about: str | None = None  # the run whose result it last came after
    moved_on: bool = False  # from that result, to something else
    doubts: dict[str, tuple[str, ...]] = {}  # noqa: RUF012  # what was assumed about each draft's schedule


class FeedEntry(Frozen):
    """One thing that a chat in the web pages shows: what its person said, a card, or a run."""

    key: str  # a later entry with the same key replaces it
    said: str = ""
    card: Card | None = None
    run: str | None = None
    private_to: tuple[str, ...] = ()
    sources: tuple[SourceRef, ...] = ()


class Origin(Record, stored_as="origin"):
    """The run whose result began a thread. Its id is the place's and the thread's, joined by a colon."""

    run: str


@dataclass(frozen=True)
class Reply:
    """The outcome of a turn. Drafts are saved, and everything is posted, in one step."""

    text: str = ""  # Markdown
    footer: tuple[str, ...] = ()  # under the text
    drafts: tuple[Draft, ...] = ()
    cards: tuple[Card, ...] = ()  # built by code from stored state
    asking: bool = False
    local_model: bool = False
    free: bool = False  # no model was asked
    subjects: tuple[str, ...] = ()
    previewed: str | None = None  # the id of the draft whose preview follows its card
    about: str | None = None
    moved_on: bool = False
    doubts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
