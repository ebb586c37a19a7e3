"""A poll is one task's asking in one run. A question is one person's part in it."""

from datetime import datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from automations.model.execution.runs import Run
from automations.model.messaging.places import Ref
from automations.model.workspace.sources import SourceRef
from automations.support.values import Frozen, Record

KEPT = timedelta(days=7)  # after the close: for late answers, and for a summary that failed
MAX_ANSWER = 3_000  # characters: what one input of a Slack form holds
NUDGE_AFTER = 2 / 3  # of the time to answer
# For these times, a message outside the question's thread is taken as an answer.
ADDITIONS = timedelta(hours=1)  # after the person's last one, until the close
JUST_LATE = timedelta(minutes=30)  # after the close, from someone who has not answered
LATE = timedelta(hours=12)  # the same, but they are asked first, since it would be posted at once

Excuse = Literal["skipped", "away", "opted_out", "removed"]


class Poll(Record, stored_as="poll"):
    run: str
    people: tuple[str, ...]
    closes_at: datetime
    closed: bool = False  # the run has taken the answers, so any other is late


class Part(Frozen):
    """One message of an answer. What was written in a form has no `ts`."""

    text: str
    at: datetime
    ts: str = ""
    conversation: str = ""  # in which it is answered, should it turn out to be chat


class Question(Record, stored_as="question"):
    poll: str
    automation: str
    version: int
    due: datetime
    person: Ref
    timezone: str  # the person's
    title: str
    text: str
    readers: SourceRef  # who they are told will see the answer, which bounds where it may go
    readers_words: str
    ask_at: datetime
    closes_at: datetime
    minutes: int
    nudge: bool  # one is still to come
    asked_at: datetime | None = None
    parts: tuple[Part, ...] = ()
    excuse: Excuse | None = None
    listening: bool = True  # until they say that a message was not an answer
    unconfirmed: Part | None = None  # a late message that may not be an answer
    unposted: bool = False  # it changed after the close, and the summary's thread does not show that yet
    posted: bool = False  # in that thread

    @property
    def answer(self) -> str:
        return "\n".join(part.text for part in self.parts)

    @property
    def silent(self) -> bool:
        return not (self.parts or self.excuse)

    @property
    def label(self) -> str:
        """As a result cites it."""
        return f"{self.person.label}'s answer"

    @property
    def nudge_at(self) -> datetime | None:
        if not (self.nudge and self.asked_at and self.silent):
            return None
        left = min(timedelta(minutes=self.minutes), self.closes_at - self.asked_at)
        return self.asked_at + left * NUDGE_AFTER

    def expects_a_message(self, now: datetime) -> bool:
        if not self.listening or self.excuse:
            return False
        if not self.parts:
            return now < self.closes_at + LATE
        return now < min(self.closes_at, self.parts[-1].at + ADDITIONS)


class Absence(Record, stored_as="absence"):
    """The person with this id is asked nothing, and has no turn in a rotation, before this time."""

    until: datetime


def scheduled_poll(automation: str, due: datetime, task: int) -> str:
    """It is known before the run exists, since people further east are asked before that."""
    return f"{automation}.{due.timestamp():.0f}.{task}"


def poll_of(run: Run, task: int) -> str:
    return scheduled_poll(run.automation, run.due, task) if run.trigger == "schedule" else f"{run.id}.{task}"


def question_id(poll: str, person: str) -> str:
    return f"{poll}.{person}"


def same_time_in(zone: str, at: datetime) -> datetime:
    """When the clocks of that zone show the date and time that `at` shows in its own."""
    return at.replace(tzinfo=ZoneInfo(zone)).astimezone(ZoneInfo("UTC"))
