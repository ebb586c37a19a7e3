"""What a task produced, and what that used."""

from collections.abc import Collection
from datetime import datetime

from automations.model.checks.report import Report
from automations.model.execution.evidence import DELETED, Cited, Numbers, message_of
from automations.model.items.item import Item
from automations.model.items.update import Update
from automations.model.messaging.places import Ref
from automations.model.workspace.audiences import SourceRef
from automations.support.values import Frozen


class Usage(Frozen):
    model_calls: int = 0
    tool_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            model_calls=self.model_calls + other.model_calls,
            tool_calls=self.tool_calls + other.tool_calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
        )


class File(Frozen):
    """A file that a task made, by its key in the file store."""

    name: str
    key: str
    media_type: str
    size: int


class Named(Frozen):
    """A source that was read, in the few words that a short footer has room for."""

    name: str
    channels: int = 0
    messages: int = 0  # in those


class Result(Frozen):
    """What a task produced."""

    text: str = ""
    quiet: bool = False  # its sources were read and held nothing new
    read: tuple[str, ...] = ()  # a phrase for each source, such as "42 messages in #support"
    named: tuple[Named, ...] = ()
    shortfalls: tuple[str, ...] = ()  # those of `read` that a short footer must not fold away
    gaps: tuple[str, ...] = ()  # what could not be read
    files: tuple[File, ...] = ()
    attention: str | None = None  # why a person should look
    private_to: tuple[str, ...] = ()  # the circles that its sources were private to when they were read
    # What it drew on beyond its spec's: through notes, results or a search.
    sources: tuple[SourceRef, ...] = ()
    wanted: tuple[str, ...] = ()  # tools that change things, which it asked for and its card does not name
    local_model: bool = False
    free: bool = False  # no model's work is in it
    report: Report | None = None  # a data check's
    charged: bool = False  # although it is quiet, because a model had to look
    update: Update | None = None  # of its items, until the task's commit has taken that in
    items: tuple[Item, ...] = ()  # those that its text lists
    pings: tuple[Ref, ...] = ()  # whom those items call for
    turn: Ref | None = None  # whom the rotation names
    cited: tuple[Cited, ...] = ()
    numbers: tuple[Numbers, ...] = ()
    remarks: tuple[str, ...] = ()  # what the check of its citations found
    met: bool | None = None  # the model's verdict on the task's condition, if it gave one
    behind: dict[str, datetime] = {}  # noqa: RUF012  # sources that could not be read, and from when

    @property
    def messages(self) -> set[tuple[str, str]]:
        """The channel and timestamp of each message in Slack that its evidence quotes."""
        quoted = (*self.cited, *(one.source for one in self.items if one.source))
        return {message for one in quoted if one.excerpt and (message := message_of(one.link))}

    def without_messages(self, deleted: Collection[tuple[str, str]]) -> "Result":
        """The result without its excerpts of these messages.

        Their links stay, since the text has them too.
        """
        cited = (
            one.but(label=DELETED, excerpt="", at=None) if message_of(one.link) in deleted else one
            for one in self.cited
        )
        items = (one for one in self.items if not (one.source and message_of(one.source.link) in deleted))
        return self.but(cited=tuple(cited), items=tuple(items))
