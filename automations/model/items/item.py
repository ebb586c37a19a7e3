"""An item, and the list in which an automation keeps its own."""

from datetime import datetime, timedelta
from typing import Literal

from automations.model.execution.evidence import Cited
from automations.model.messaging.places import Ref
from automations.model.workspace.audiences import SourceRef
from automations.support.values import Exact, Frozen, Record

SNOOZE = timedelta(days=7)


class Settled(Frozen):
    at: datetime
    how: str = ""  # such as "Marked done by @sam"; none for a finding that is no longer found
    source: Cited | None = None  # the message that settled it
    reported: bool = False  # a run has said so


class Anchor(Frozen):
    """The message in Slack that an item came from, which each run reads again."""

    channel: str
    ts: str
    thread: str  # its parent's ts, or its own
    seen: str  # a digest of its text and its thread's reactions, at the last look


class Item(Frozen):
    key: str  # the same from run to run
    title: str
    detail: str = ""
    state: Literal["new", "open", "resolved"] = "new"
    since: datetime | None = None  # None until a run has carried it, and for a finding stored in format 1
    source: Cited | None = None  # the message or passage that raised it
    evidence: tuple[str, ...] = ()  # ids of a check's steps; none if this run did not see it
    waits_on: tuple[Ref, ...] = ()
    settled: Settled | None = None
    # Only for a task's.
    anchor: Anchor | None = None
    sources: tuple[SourceRef, ...] = ()  # what it was made from
    raise_after_minutes: int | None = None  # as the instruction says, where the task has no such field
    listed: bool = False  # a result has shown it
    escalated_at: datetime | None = None
    # Only for a finding that code made.
    rule: str = ""  # its rule's key
    level: Exact | None = None  # its number when it was last news
    worse: bool = False  # it is much worse than that in this run
    # What people have done about it.
    acknowledged_by: Ref | None = None
    snoozed_until: datetime | None = None
    assignee: Ref | None = None

    @property
    def is_open(self) -> bool:
        return self.state != "resolved"

    @property
    def people(self) -> tuple[Ref, ...]:
        """The people who have to deal with it."""
        return (self.assignee,) if self.assignee else self.waits_on

    def snoozed(self, now: datetime) -> bool:
        return bool(self.snoozed_until and self.snoozed_until > now)

    def with_marks_of(self, other: "Item") -> "Item":
        return self.but(
            acknowledged_by=other.acknowledged_by, snoozed_until=other.snoozed_until, assignee=other.assignee
        )

    def resolved(self, settled: Settled) -> "Item":
        """The item as resolved. An acknowledgement is of one occurrence, and ends with it."""
        return self.but(state="resolved", settled=settled, acknowledged_by=None)


class ItemList(Record, stored_as="watch"):
    """An automation's items, stored under its id."""

    items: tuple[Item, ...] = ()  # those that are open, then resolved ones that are still remembered
    # What they were made from, the circles that this was private to, and whose rights it was read with.
    sources: tuple[SourceRef, ...] = ()
    private_to: tuple[str, ...] = ()
    keeper: str = ""
    # Only for tasks.
    last_key: int = 0  # items are numbered, so that people can name them, and no number is used twice
    listed_at: datetime | None = None  # by a run that nobody started by hand
    posts: tuple[str, ...] = ()  # the latest runs that listed items, newest first
    themes: dict[str, int] = {}  # noqa: RUF012  # every name in use, with its messages in the last period
    counted: bool = False  # whether that period was counted
    # Only for a data check: what its readers believe. Silence means Healthy.
    told: Literal["healthy", "needs_attention", "learning", "not_running"] = "healthy"

    @property
    def open(self) -> list[Item]:
        return [item for item in self.items if item.is_open]
