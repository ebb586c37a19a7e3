"""What the grammar makes of a phrase: the things that were said, before anything is assumed."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal, NamedTuple

from automations.support.errors import Invalid
from automations.support.text import clipped

# Enough of a phrase for its author to find the place.
LONGEST_QUOTE = 60


class Time(NamedTuple):
    hour: int
    minute: int = 0
    second: int = 0
    exact: bool = False  # Written so that it can only be a 24-hour time.
    digital: bool = False  # Written with its minutes in figures.
    half: str | None = None  # "am" or "pm".
    part: str | None = None  # "morning", "afternoon", "evening" or "night".
    early: int = 0  # The minutes in "ten to five".
    named: str | None = None  # "midnight", "lunchtime" and the like.


class Span(NamedTuple):
    months: int = 0
    days: int = 0
    seconds: int = 0


class Day(NamedTuple):
    """A day, or a run of days such as "next week" or "March"."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    weekday: int | None = None
    which: str | None = None  # "this", "next" or "coming".
    unit: str | None = None  # "week", "weekend", "month", "quarter" or "year".
    edge: str | None = None  # "start" or "end".
    ahead: Span | None = None
    stamp: datetime | None = None


class Bound(NamedTuple):
    day: Day | None
    times: tuple[Time, ...] = ()
    exclusive: bool = False


class Pick(NamedTuple):
    """A choice of days, in the terms of `Rule`. Weekdays count from Monday as 0."""

    weekdays: tuple[int, ...] = ()
    nth: tuple[int, ...] = ()
    days: tuple[int, ...] = ()
    working_days: tuple[int, ...] = ()
    edge: bool = False  # "The start of" or "the end of", which for a week means its working days.

    @property
    def positions(self) -> tuple[int, ...]:
        return self.nth or self.days or self.working_days


# What a clause says, by subject. The subjects are listed in `clauses`.
Facts = dict[str, Any]


class Clause(NamedTuple):
    facts: Facts
    joiner: str | None
    text: str


# What a phrase can leave out. In a change, the earlier schedule fills these in.
Unsaid = Literal[
    "time",
    "hour",  # it gave only a part of the day
    "days",  # it gave several times, and so is taken to repeat
    "repeat",  # it gave one occasion, and so is taken to run once
    "pace",  # it has no "every"
]


class Expected(str):
    """An assumption that nearly everyone would make too, or that repeats a row of the card. Any other is flagged."""


@dataclass
class Context:
    """Where and when a phrase is being read, and what has been assumed so far."""

    zone: str
    now: datetime
    assumed: list[str] = field(default_factory=list)
    unsaid: set[Unsaid] = field(default_factory=set)

    @property
    def today(self) -> date:
        return self.now.date()

    def assume(self, sentence: str, unsaid: Unsaid | None = None) -> None:
        self.unsaid.update(filter(None, [unsaid]))
        if sentence not in self.assumed:
            self.assumed.append(sentence)


def refusal(part: str) -> Invalid:
    return Invalid(
        f"I did not understand “{clipped(part, LONGEST_QUOTE)}” in that schedule. Try a form such as "
        "“every weekday at 9am”, “first Monday of the month at 10:30”, “every 2 hours” or “tomorrow at 3pm”."
    )
