"""Phrases that several cards share."""

from datetime import datetime, tzinfo

from automations import schedule as schedules
from automations.schedule import Schedule

LOCAL_MODEL = "Written by a small local model, which makes mistakes."


def moment(at: datetime, zone: tzinfo) -> str:
    local = at.astimezone(zone)
    return f"{local:%a} {local.day} {local:%b %Y, %H:%M}"


def zoned_moment(at: datetime, zone: tzinfo) -> str:
    """A time with its zone, for where no schedule beside it names the zone."""
    return f"{moment(at, zone)} ({zone})"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(hours: int) -> str:
    return counted(hours // 24, "day") if hours > 24 and hours % 24 == 0 else counted(hours, "hour")


def minutes_span(minutes: int) -> str:
    return counted(minutes, "minute") if minutes % 60 else span(minutes // 60)


def schedule_words(schedule: Schedule | None) -> str:
    if schedule is None:
        return "No schedule: it runs only on demand"
    words = schedules.describe(schedule)
    return f"{words[:1].upper()}{words[1:]} ({schedule.timezone})"
