"""Stretches of time in people's words: the runs to skip, and when a pause ends."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any

from automations.schedule.dates import days_of, later
from automations.schedule.firings import next_after, upcoming
from automations.schedule.meaning import moment_of_bound
from automations.schedule.model import Schedule
from automations.schedule.reading import TYPOGRAPHY
from automations.schedule.said import Context, Day, Facts
from automations.schedule.tokens import tokens_of
from automations.schedule.wording import describe_moment
from automations.schedule.zones import tzinfo_of
from automations.support.errors import Invalid

Stretch = tuple[datetime, datetime]  # from the first, up to but not including the second

LONGEST_TEXT = 200
TO_SKIP = "Try “tomorrow”, “Friday”, “next week”, “the next 2 runs” or “3 to 7 May”."
TO_PAUSE = "Try “until the 15th”, “until Monday at 2pm” or “for two weeks”."
_COUNTS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "couple of": 2}
_NEXT_RUNS = re.compile(
    rf"(?:the )?(?:next |upcoming )?(?:(\d{{1,3}}|{'|'.join(_COUNTS)})\b)? ?(?:ones?|runs?|times?)?|once|next"
)
_PARTS = {"morning": (0, 12), "afternoon": (12, 18), "evening": (17, 24), "night": (17, 24)}
_PART = re.compile(rf"(\w+) ({'|'.join(_PARTS)})")
_POSSESSIVE = re.compile(r"'s(?: (?:one|run)s?)?$")
_ENDING = re.compile(
    r"(?P<until>((un)?till?|'til|up to) )*(?P<through>(through|thru|after) )?(for )?(?P<words>.*)"
)
_REPEATING = re.compile(r"\b(every|each|(mon|tues|wednes|thurs|fri|satur|sun|week)days|weekends)\b")


def to_skip(text: str, schedule: Schedule, now: datetime, *, after: datetime) -> list[Stretch]:
    """Days are the schedule's own. "The next run" is the first that comes `after`."""
    words, context = _POSSESSIVE.sub("", _tidied(text)), _context(schedule.timezone, now)
    words = re.sub(r"(?<=^tomorrow and the day after)( that)?$", " tomorrow", words)
    if found := _NEXT_RUNS.fullmatch(words):
        firings = upcoming(schedule, after, _COUNTS.get(found[1]) or int(found[1] or 1))
        return [(firings[0], firings[-1] + timedelta(seconds=1))] if firings else []
    if _REPEATING.search(words):
        raise Invalid(f"Skipping “{text}” for good is a change to its schedule. Ask for that change instead.")
    if part := _PART.fullmatch(words.replace("tonight", "this evening")):
        days = to_skip("today" if part[1] == "this" else part[1], schedule, now, after=after)
        opens, closes = (timedelta(hours=hour) for hour in _PARTS[part[2]])
        return [(start + opens, start + closes) for start, _ in days]
    bound = _facts(f"starting {words}", context).get("start")
    exact = bound and bound.day and bound.day.stamp
    if not exact and (left_out := _facts(f"except {words}", context).get("except")):
        runs = [run for kind, value in left_out for run in _days(kind, value, schedule, context)]
        return [
            (_midnight(first, context), _midnight(last + timedelta(days=1), context)) for first, last in runs
        ]
    facts = _facts(words, context) or _facts(f"for {words}", context)
    if facts.keys() == {"lasting"}:
        return [(now, later(context.now, facts["lasting"]))]
    if facts.keys() == {"end"} and words.startswith("until"):
        return [(now, pause_end(words, schedule.timezone, now))]
    if facts.keys() == {"end"}:
        return [(now, moment_of_bound(facts["end"], context, None, None) + timedelta(seconds=1))]
    if bound:
        start = moment_of_bound(bound, context, None, 0)
        return [(start, start + (timedelta(seconds=1) if bound.times or exact else timedelta(days=1)))]
    raise Invalid(f"I could not tell which runs “{text}” means. {TO_SKIP}")


def pause_end(text: str, zone: str, now: datetime) -> datetime:
    """The day that is named is the first on which it runs again."""
    context = _context(zone, now)
    found = _ENDING.fullmatch(_tidied(text))
    assert found, "every part of it is optional"
    until, words = found["until"], found["words"]
    if (facts := _facts(f"for {words}", context)).keys() == {"lasting"}:
        end = later(context.now, facts["lasting"])
    elif until and not (found["through"] or words.startswith(("end of", "the end of"))):
        if not (bound := _facts(f"starting {words}", context).get("start")):
            raise _no_end(text)
        end = moment_of_bound(bound, context, None, 0)
    elif bound := _facts(f"through {words}", context).get("end") or facts.get("end"):
        day = None if until or found["through"] else bound.day
        if day and not day.stamp and days_of(day, context)[0] > context.today:
            raise Invalid(f"A pause begins at once. Skip “{words}” instead, or pause “until {words}”.")
        end = moment_of_bound(bound, context, None, None) + timedelta(seconds=not bound.times)
    else:
        raise _no_end(text)
    if end <= now:
        raise Invalid(f"That lies in the past ({describe_moment(end, tzinfo_of(zone))}). {TO_PAUSE}")
    return end


def _no_end(text: str) -> Invalid:
    return Invalid(f"I could not tell when “{text}” ends. {TO_PAUSE}")


def _days(kind: str, value: Any, schedule: Schedule, context: Context) -> Iterator[tuple[date, date]]:
    match kind:
        case "dates" if any(day.stamp for day in value):
            raise Invalid(f"Give one exact time, or whole days. {TO_SKIP}")
        case "dates":
            first = days_of(_coming(value[0], schedule, context), context)
            yield first[0], (first if value[0] == value[1] else days_of(value[1], context, first[0]))[1]
        case "weekdays":
            first = days_of(_coming(Day(weekday=value[0]), schedule, context), context)
            yield from ((first[0] + timedelta(days=(one - value[0]) % 7),) * 2 for one in value)
        case "months":
            yield from (days_of(Day(month=month), context) for month in value)
        case _:
            raise Invalid("Leaving out holidays is a change to its schedule. Ask for that change instead.")


def _coming(day: Day, schedule: Schedule, context: Context) -> Day:
    """Said on a Friday, "Friday" is today for as long as a run is still to come today."""
    soonest = next_after(schedule, context.now)
    bare = day == Day(weekday=day.weekday)
    return day._replace(which="this") if bare and soonest and soonest.date() == context.today else day


def _facts(words: str, context: Context) -> Facts:
    """Nothing, unless the words are one clause of the schedules' grammar."""
    from automations.schedule.grammar import clauses_of  # slow to build

    try:
        clauses = clauses_of(tokens_of(words, context), words)
    except Invalid:
        return {}
    return clauses[0].facts if len(clauses) == 1 else {}


def _tidied(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise Invalid(f"Say when in {LONGEST_TEXT} characters at most.")
    return " ".join(text.translate(TYPOGRAPHY).casefold().split()).strip(".!")


def _context(zone: str, now: datetime) -> Context:
    return Context(zone, now.replace(microsecond=0).astimezone(tzinfo_of(zone)))


def _midnight(day: date, context: Context) -> datetime:
    return datetime.combine(day, time(), context.now.tzinfo)
