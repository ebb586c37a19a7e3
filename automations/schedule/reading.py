"""From what a person typed to a schedule."""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from automations.errors import Invalid
from automations.schedule import cron
from automations.schedule.model import WEEKDAYS, WORKWEEK, Rule, Schedule
from automations.schedule.zones import zone_named


@dataclass(frozen=True)
class Reading:
    schedule: Schedule | None
    assumed: tuple[str, ...] = ()


def read(text: str, *, zone: str, now: datetime) -> Reading:
    zone, words = zone_named(zone, home="UTC"), " ".join(text.lower().split())
    if words in ("on demand", "no schedule", "manually"):
        return Reading(None)
    if line := cron.PATTERN.fullmatch(words):
        return Reading(Schedule(timezone=zone, rules=tuple(cron.rules_of(words)[0])))
    if line := re.fullmatch(r"(every|in) (\d+ )?(minute|hour)s?", words.replace("hourly", "every hour")):
        seconds = int(line[2] or 1) * (60 if line[3] == "minute" else 3600)
        if line[1] == "in":
            return Reading(Schedule(timezone=zone, once=now + timedelta(seconds=seconds)))
        return Reading(Schedule(timezone=zone, every_seconds=seconds, anchor=now))
    form = (
        r"(?:daily|every (day|weekday|mon|tue|wed|thu|fri|sat|sun)[a-z]*)(?: at (\d+)(?::(\d\d))? ?([ap]m)?)?"
    )
    if line := re.fullmatch(form, words):
        hour = int(line[2] or 9) % (12 if line[4] else 24) + (12 if line[4] == "pm" else 0)
        days = WORKWEEK if line[1] == "weekday" else tuple(day for day in WEEKDAYS if day == line[1])
        rule = Rule(times=(time(hour, int(line[3] or 0)),), weekdays=days)
        return Reading(Schedule(timezone=zone, rules=(rule,)))
    raise Invalid(f"I did not understand “{text}”. Try “every weekday at 9am”.")
