"""Changing a schedule by a few words ("8:30", "Tuesdays", "until March"), keeping the rest of it."""

from contextlib import suppress
from datetime import datetime, time

from automations import schedule as schedules
from automations.schedule import Reading, Schedule
from automations.schedule.said import Expected
from automations.support.errors import Invalid

_LIMITS = (("start", "count", "counted_from"), ("end",), ("skip_holidays",), ("skip_dates",))


def attempt(words: str, zone: str, now: datetime) -> Reading | None:
    try:
        return schedules.read(words, zone=zone, now=now)
    except Invalid:
        return None


def amended(before: Schedule, words: str, now: datetime, *, whole: bool) -> Reading:
    """`whole` words describe all of the new schedule, so an end or an exception that they omit is dropped."""
    reading = _merged(before, words, now, whole=whole)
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
    note = Expected(f"The schedule is interpreted as a change from “{schedules.describe(before)}”.")
    return Reading(schedule, (note, *reading.assumed))


def _merged(before: Schedule, words: str, now: datetime, *, whole: bool) -> Reading:
    zone = before.timezone
    alone = attempt(words, zone, now)
    if alone and alone.schedule is None:
        return alone
    repeats = alone and alone.schedule and not alone.schedule.one_off and "days" not in alone.unsaid
    if not repeats and (retimed := _retimed(before, attempt(f"every day {words}", zone, now))):
        return retimed
    if alone is None:
        added = attempt(f"{schedules.describe(before)} {words}", zone, now)
        return added or schedules.read(words, zone=zone, now=now)
    keeps_pace = "pace" in alone.unsaid and not whole
    if not before.one_off and "repeat" in alone.unsaid and (again := attempt(f"every {words}", zone, now)):
        alone, words = again, f"every {words}"
    if keeps_pace and "time" in alone.unsaid and (gap := before.every_seconds):
        return (
            attempt(
                f"{schedules.describe(Schedule(timezone=zone, every_seconds=gap, anchor=now))} {words}",
                zone,
                now,
            )
            or alone
        )
    if keeps_pace and "time" in alone.unsaid and (moved := _on_other_days(before, alone)):
        alone = moved
    elif alone.unsaid & {"time", "hour"} and (times := _times(before)):
        # A part of the day that does not hold the old time is refused with it, and then has its own usual hour.
        alone = attempt(f"{words} at {' and '.join(f'{at:%I:%M%p}' for at in times)}", zone, now) or alone
    return _at_the_same_pace(before, alone) if keeps_pace else alone


def _on_other_days(before: Schedule, days: Reading) -> Reading | None:
    """For a schedule that repeats within a day."""
    hours = {(rule.times, rule.windows) for rule in before.rules}
    if not (days.schedule and days.schedule.rules and len(hours) == 1 and before.rules[0].windows):
        return None
    ((times, windows),) = hours
    rules = tuple(rule.changed(times=times, windows=windows) for rule in days.schedule.rules)
    return Reading(days.schedule.changed(rules=rules))


def _at_the_same_pace(before: Schedule, reading: Reading) -> Reading:
    """ "Every other week" stays so on other weekdays, and "every third month" on other days of the month."""
    new, stride = reading.schedule, before.every
    if not (new and new.rules and stride) or new.every:
        return reading
    monthly = {bool(rule.days or rule.nth or rule.working_days) for rule in new.rules}
    if monthly != {stride.unit == "month"} or stride.unit not in ("week", "month"):
        return reading
    return Reading(new.changed(every=stride, anchor=before.anchor), reading.assumed)


def _retimed(before: Schedule, daily: Reading | None) -> Reading | None:
    """The same days at other times, if the words gave times and nothing else."""
    new = daily and daily.schedule
    if not (daily and new and len(new.rules) == 1) or "time" in daily.unsaid:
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
