"""A channel's log: its threads as events and Slack's history have shown them, and what a period takes of them.

Times are Unix seconds, as Slack's own timestamps are.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from automations.model.workspace.channels import Reaction
from automations.support.values import Frozen, Record

LENT_SECONDS = 600  # what chat or a preview has read is kept for the next question
INSTANT = 0.001
MAX_EARLIER = 100  # replies from before the period that are given with a thread's new ones

# Only "talk" is ever news. A "request" is addressed to Daybook, and a "notice" is Slack's own, such as a pin.
Kind = Literal["talk", "own", "request", "notice", "deleted"]


class Said(Frozen):
    """One message. Its text is Slack's markup, so that names are looked up when it is read."""

    ts: str
    thread: str | None = None  # the parent's ts, on a reply
    kind: Kind = "talk"
    user: str = ""
    app: str = ""  # the name of the app that posted it
    text: str = ""
    files: dict[str, str] = {}  # noqa: RUF012  # the names, by id, of short text files that `text` has only in part
    reactions: tuple[Reaction, ...] = ()
    edited_at: float = 0
    heard_at: float = 0  # when an event last changed it
    late: float | None = None  # it was found after its period had been read, so it also counts at this time

    @property
    def at(self) -> float:
        return float(self.ts)

    @property
    def parent(self) -> str:
        return self.thread or self.ts


@dataclass(frozen=True)
class Listed:
    """A message in a channel's history, which shows no more than this of its replies."""

    said: Said
    replies: int = 0
    latest_reply: str | None = None


@dataclass(frozen=True)
class Page:
    messages: Sequence[Listed]  # newest first
    more: bool


class Thread(Record, stored_as="log:thread"):
    """A top-level message and its replies. Its id is the channel's and that message's ts, joined by a colon."""

    messages: dict[str, Said] = {}  # noqa: RUF012
    latest: float = 0  # its newest message in Slack, which may not be here yet
    known_at: float = 0  # when it was begun or last read whole
    differs: bool = False  # it differs from Slack's, so it has to be read

    @property
    def parent(self) -> str:
        return self.id.partition(":")[2]

    @property
    def replies(self) -> list[Said]:
        return [one for one in self.messages.values() if one.thread and one.kind != "deleted"]


class Scan(Frozen):
    """A comparison with Slack's history that was interrupted."""

    began: float
    since: float
    reached: str


class ChannelLog(Record, stored_as="log:channel"):
    since: float | None = None  # it has every thread with a message after this
    needed_from: float | None = None  # by active automations
    loans: tuple[tuple[float, float], ...] = ()  # (since, asked at) of readings that went back further
    checked_at: float = 0  # when the newest part of Slack's history was last compared with it
    swept_at: float = 0  # and when all of it that a period could need was
    swept_from: float = 0  # that left out threads begun before this; 0 if there were none
    scan: Scan | None = None
    # Runs read this stretch from events alone, without checking it against Slack.
    unchecked: tuple[float, float] | None = None

    def late(self, at: float) -> float | None:
        """The time at which a message counts if it is found only now: just after the runs that lacked it."""
        start, end = self.unchecked or (0, 0)
        return end + INSTANT if start < at <= end else None

    def lent(self, since: float, now: float) -> "ChannelLog":
        """The log kept back to `since` for `LENT_SECONDS`, whatever automations need.

        This is called a loan.
        """
        if self.needed_from is not None and self.needed_from <= since:
            return self
        others = [loan for loan in self.loans if loan[1] > now - LENT_SECONDS and loan[0] < since]
        return self.but(loans=(*others, (since, now)))

    def kept_from(self, needed_from: float | None, now: float) -> float | None:
        """The time from which the log has to be kept. None if nobody needs any of it."""
        starts = [since for since, at in self.loans if at > now - LENT_SECONDS]
        return min(starts if needed_from is None else [*starts, needed_from], default=None)

    def cut_to(self, needed_from: float) -> "ChannelLog":
        """An unchecked stretch stays until the run after it, which is given what it turns out to lack."""
        unchecked = self.unchecked if self.unchecked and self.unchecked[1] >= needed_from else None
        since = min(needed_from, unchecked[0]) if unchecked else needed_from
        return self.but(since=self.since and max(self.since, since), unchecked=unchecked)


def added(thread: Thread, said: Said, log: ChannelLog) -> Thread:
    if said.ts not in thread.messages and (late := log.late(said.at)):
        said = said.but(late=late)
    latest = max(thread.latest, said.late or said.at)
    return thread.but(messages={**thread.messages, said.ts: said}, latest=latest)


def heard(thread: Thread, said: Said, log: ChannelLog, now: float, *, change: bool) -> Thread:
    """Take in an event. Slack sends some twice, and not always in order."""
    old = thread.messages.get(said.ts)
    if old is None:
        if said.thread or change:
            thread = thread.but(differs=thread.differs or thread.parent not in thread.messages)
        return added(thread, said.but(heard_at=now), log)
    if old.kind == "deleted" or (said.kind != "deleted" and said.edited_at < old.edited_at):
        return thread
    if not change:
        return added(thread, old.but(kind="request"), log) if said.kind == "request" else thread
    reactions = () if said.kind == "deleted" else old.reactions  # they have events of their own
    return added(thread, _in_place_of(old, said).but(reactions=reactions, heard_at=now), log)


def reacted(said: Said, name: str, user: str, now: float, *, on: bool) -> Said:
    found = {one.name: one for one in said.reactions}
    old = found.get(name) or Reaction(name=name, count=0)
    if said.kind == "deleted" or (user in old.people) == on:
        return said
    people = (*old.people, user) if on else tuple(other for other in old.people if other != user)
    found[name] = old.but(count=old.count + (1 if on else -1), people=people)
    return said.but(reactions=tuple(one for one in found.values() if one.count), heard_at=now)


def compared(thread: Thread, listed: Listed, log: ChannelLog, asked_at: float) -> Thread:
    """Take in a message of the channel's history. Events since `asked_at` are newer than it."""
    thread = added(thread, _newer(thread.messages.get(listed.said.ts), listed.said, asked_at), log)
    if listed.said.thread:  # a reply that was also sent to the channel
        return thread.but(differs=thread.differs or thread.parent not in thread.messages)
    latest = float(listed.latest_reply or 0)
    held = [one.at for one in thread.replies if one.at <= latest or one.heard_at <= asked_at]
    same = len(held) == listed.replies and (not latest or max(held, default=0) == latest)
    if not same:  # if Slack did not say when, it may have been just now
        latest = log.late(latest) or latest or (asked_at if listed.replies else 0)
    return thread.but(differs=not same, latest=max(thread.latest, latest))


def replaced(thread: Thread, whole: Iterable[Said], log: ChannelLog, asked_at: float) -> Thread:
    """Take in all of the thread, as Slack gave it."""
    old = thread.messages
    messages = {ts: one for ts, one in old.items() if one.heard_at > asked_at or one.kind == "deleted"}
    for said in whole:
        if said.ts in old:
            messages[said.ts] = _newer(old[said.ts], said, asked_at)
        else:
            messages |= added(Thread(id=thread.id), said, log).messages
    latest = max([thread.latest, *(one.late or one.at for one in messages.values())])
    return thread.but(messages=messages, latest=latest, known_at=asked_at, differs=False)


def news(thread: Thread, since: float, until: float) -> list[Said]:
    return [
        one
        for one in talk(thread.messages.values())
        if since < one.at <= until or (one.late and since < one.late <= until)
    ]


def with_context(thread: Thread, new: Sequence[Said], until: float) -> list[tuple[Said, bool]]:
    """The parent and the earlier replies too, in order, each with whether it is only context."""
    stamps = {one.ts for one in new}
    replies = [one for one in talk(thread.messages.values()) if one.thread and one.at <= until]
    context = [one for one in replies if one.ts not in stamps][-MAX_EARLIER:]
    parent = thread.messages.get(thread.parent)
    if parent and parent.kind != "deleted" and parent.ts not in stamps:
        context.append(parent)
    return [(one, one.ts not in stamps) for one in sorted([*context, *new], key=lambda one: one.at)]


def talk(messages: Iterable[Said]) -> list[Said]:
    """What the team said in a thread, oldest first. Whoever began it with a request goes on without a mention."""
    ordered = sorted(messages, key=lambda one: one.at)
    first = ordered[0] if ordered else None
    asker = first.user if first and first.kind == "request" and not first.thread else None
    return [
        one
        for before, one in zip([None, *ordered], ordered, strict=False)
        if one.kind == "talk" and one.text and not (one.user == asker and before and before.kind == "own")
    ]


def _newer(old: Said | None, said: Said, asked_at: float) -> Said:
    if old is None:
        return said
    return old if old.kind == "deleted" or old.heard_at > asked_at else _in_place_of(old, said)


def _in_place_of(old: Said, said: Said) -> Said:
    """Only its event shows that a message with no mention was a request."""
    kind = "request" if (old.kind, said.kind) == ("request", "talk") else said.kind
    return said.but(kind=kind, late=old.late, heard_at=old.heard_at)
