"""Changing a schedule by a few words ("8:30", "Tuesdays", "until March"), keeping the rest of it."""

from contextlib import suppress
from datetime import datetime, time

from automations import schedule as schedules
from automations.schedule import Reading, Schedule
from automations.support.errors import Invalid

# How the grammar says that it filled something in, which here is for the earlier schedule to fill.
_NO_TIME = "No time was given, so it runs at"
_NO_DAYS = "It is taken to repeat"
_NO_REPEAT = "Say “every” to repeat it"
_LIMITS = (("start", "count", "counted_from"), ("end",), ("skip_holidays",), ("skip_dates",))


def attempt(words: str, zone: str, now: datetime) -> Reading | None:
    try:
        return schedules.read(words, zone=zone, now=now)
    except Invalid:
        return None


def amended(before: Schedule, words: str, now: datetime, *, whole: bool) -> Reading:
    """`whole` words describe all of the new schedule, so an end or an exception that they omit is dropped."""
    reading = _merged(before, words, now)
    schedule = reading.schedule
    if schedule and not schedule.one_off and not whole:
        for fields in _LIMITS:
            if any(getattr(before, name) for name in fields) and not any(
                getattr(schedule, n) for n in fields
            ):
                with suppress(ValueError):  # the new kind of schedule cannot have it
                    schedule = schedule.changed(**{name: getattr(before, name) for name in fields})
    if schedule == before:
        return Reading(before)
    note = f"The schedule is interpreted as a change from “{schedules.describe(before)}”."
    return Reading(schedule, (note, *reading.assumed))


def _merged(before: Schedule, words: str, now: datetime) -> Reading:
    zone = before.timezone
    alone = attempt(words, zone, now)
    if alone and alone.schedule is None:
        return alone
    repeats = alone and alone.schedule and not alone.schedule.one_off and not _says(alone, _NO_DAYS)
    if not repeats and (retimed := _retimed(before, attempt(f"every day {words}", zone, now))):
        return retimed
    if alone is None:
        added = attempt(f"{schedules.describe(before)} {words}", zone, now)
        return added or schedules.read(words, zone=zone, now=now)
    if not before.one_off and _says(alone, _NO_REPEAT) and (again := attempt(f"every {words}", zone, now)):
        alone, words = again, f"every {words}"
    if _says(alone, _NO_TIME) and (times := _times(before)):
        return attempt(f"{words} at {' and '.join(f'{at:%H:%M}' for at in times)}", zone, now) or alone
    return alone


def _retimed(before: Schedule, daily: Reading | None) -> Reading | None:
    """The same days at other times, if the words gave times and nothing else."""
    new = daily and daily.schedule
    if not (daily and new and len(new.rules) == 1) or _says(daily, _NO_TIME):
        return None
    (rule,) = new.rules
    if set(rule.model_dump()) - {"times", "windows"} or set(new.model_dump()) != {"timezone", "rules"}:
        return None
    if before.once and len(rule.times) == 1:
        once = datetime.combine(before.once.astimezone(before.tzinfo).date(), rule.times[0], new.tzinfo)
        return Reading(before.changed(once=once, timezone=new.timezone), daily.assumed)
    if not before.rules:
        return daily
    rules = dict.fromkeys(old.changed(times=rule.times, windows=rule.windows) for old in before.rules)
    return Reading(before.changed(rules=tuple(rules), timezone=new.timezone), daily.assumed)


def _times(schedule: Schedule) -> tuple[time, ...]:
    if schedule.once:
        return (schedule.once.astimezone(schedule.tzinfo).time(),)
    return schedule.rules[0].times if len({rule.times for rule in schedule.rules}) == 1 else ()


def _says(reading: Reading, words: str) -> bool:
    return any(words in note for note in reading.assumed)
