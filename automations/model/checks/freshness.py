"""Whether a table has data that a verdict can rest on, and how old that is."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise
from statistics import median
from typing import Literal

from automations.model.messaging.words import counted
from automations.model.workspace.datasets import Column, Table
from automations.support.values import Frozen

LEAST_DAYS = 5  # with rows, to show a rhythm
LEAST_WAIT = 7  # days, for a table that has none
FILE_WAIT = 31  # days, for a file with no dates in it: monthly exports are common
BUSY_DAY = 10  # rows; chance does not leave such a day empty
_DATED = re.compile(r"(?i)^(date|timestamp|datetime)\w*(\(\d\))?( with(out)? time zone)?$")
_ISO_SAMPLE = re.compile(r"'\d{4}-\d\d-\d\d\b")
_ARRIVAL = re.compile(r"(?i)creat|insert|ingest|load|receiv|record|logged|occur")
# Dates that say nothing of when a row came.
_OTHER = re.compile(
    r"(?i)birth|expir|deadline|renew|matur|founded|schedul|planned|valid|(^|[\W_])(dob|due|until|ends?|eta|next)($|[\W_])"
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

Problem = Literal["empty", "hidden", "stale", "undated"]
_TITLES: dict[Problem, str] = {
    "empty": "{} is empty",
    "hidden": "{} is hidden by row-level security",
    "stale": "{} is out of date",
    "undated": "The age of {} is unknown",
}


class Freshness(Frozen):
    """Of one table that a verdict rests on."""

    dataset: str
    table: str
    column: str | None = None  # that dates its rows
    newest: datetime | None = None  # its latest row's time or, for a file without dates, the file's
    age: str  # in words, such as "its newest row is from 3 hours ago"
    expected: str = ""  # such as "new rows every weekday"
    problem: Problem | None = None

    @property
    def title(self) -> str:
        return _TITLES[self.problem].format(self.table) if self.problem else self.table

    @property
    def words(self) -> str:
        return f"{self.age}, and the check expects {self.expected}" if self.expected else self.age

    @property
    def sentence(self) -> str:
        return f"{self.title}: {self.words}."


@dataclass(frozen=True)
class Rhythm:
    """How often a table gets rows: on each of `weekdays`, or else at least once in `days`."""

    weekdays: frozenset[int] = frozenset()
    days: int = LEAST_WAIT

    @property
    def words(self) -> str:
        if not self.weekdays:
            return f"a new row at least every {self.days} days"
        if self.weekdays == frozenset(range(5)):
            return "new rows every weekday"
        others = " and ".join(name for n, name in enumerate(_WEEKDAYS) if n not in self.weekdays)
        return f"new rows every day{f' but {others}' if others else ''}"

    def missed(self, newest: date, today: date) -> bool:
        """Today's rows may still be to come."""
        waited = (today - newest).days
        if not self.weekdays:
            return waited > self.days
        return any((newest + timedelta(n)).weekday() in self.weekdays for n in range(1, min(waited, 9)))


def rhythm(rows: Mapping[date, int]) -> Rhythm:
    """From how many rows each of its latest days has."""
    if len(rows) < LEAST_DAYS:
        return Rhythm()
    days = sorted(rows)
    span = [days[0] + timedelta(n) for n in range((days[-1] - days[0]).days + 1)]

    def filled(weekdays: Collection[int]) -> float:
        some = [day in rows for day in span if day.weekday() in weekdays]
        return sum(some) / len(some) if some else 0

    weekdays = frozenset(n for n in range(7) if filled([n]) >= 0.6)
    busy = median(rows.values()) >= BUSY_DAY or len(set(rows.values())) == 1
    if len(weekdays) >= 4 and filled(weekdays) >= (0.75 if busy else 0.97):
        return Rhythm(weekdays)
    longest = max((b - a).days for a, b in pairwise(days))
    return Rhythm(days=max(LEAST_WAIT, (2 if busy else 3) * longest))


def holds_dates(column: Column) -> bool:
    samples = [one for one in column.samples if one not in ("NULL", "''")]
    return bool(_DATED.match(column.type) or (samples and all(map(_ISO_SAMPLE.match, samples))))


def date_columns(table: Table, mentioned: Collection[str]) -> list[Column]:
    """Those that may say when a row came, the likeliest first. `mentioned` has the query's, in lower case."""
    return sorted(
        (one for one in table.columns if holds_dates(one) and not _OTHER.search(one.name)),
        key=lambda one: (
            not _ARRIVAL.search(one.name),
            "NULL" in one.samples,
            one.name.casefold() not in mentioned,
        ),
    )


def ago(at: datetime, now: datetime, *, day_only: bool = False) -> str:
    """Both are in the check's zone."""
    days, age = (now.date() - at.date()).days, now - at
    if not day_only and age < timedelta(hours=1):
        return f"{counted(max(age // timedelta(minutes=1), 1), 'minute')} ago"
    if not day_only and age < timedelta(days=2):
        return f"{counted(age // timedelta(hours=1), 'hour')} ago"
    return "today" if days <= 0 else "yesterday" if days == 1 else f"{at.day} {at:%b %Y}, {days:,} days ago"
