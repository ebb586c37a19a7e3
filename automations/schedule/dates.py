"""Settles which dates "next Friday", "March" or "the 15th" mean, seen from a given day."""

from calendar import monthrange
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from automations.schedule.model import FIRST_YEAR, LAST_YEAR
from automations.schedule.said import Context, Day, Span
from automations.schedule.wording import DAY_NAMES, describe_date
from automations.support.errors import Invalid

# A start date this recently past is the one to count an interval from, and not next year's.
RECENT = timedelta(days=31)
# The longest wait for a 29 February.
MONTHS_SOUGHT = 8 * 12 + 1
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


def _month(year: int, month: int) -> tuple[date, date]:
    """The first and last day of a month, whose number may run past 12."""
    year, month = year + (month - 1) // 12, (month - 1) % 12 + 1
    if not FIRST_YEAR <= year <= LAST_YEAR:
        raise Invalid(f"Dates must be in the years {FIRST_YEAR} to {LAST_YEAR}.")
    return date(year, month, 1), date(year, month, monthrange(year, month)[1])


def later(moment: datetime, span: Span) -> datetime:
    """Months and days move along the calendar and keep the time of day; anything shorter is elapsed time."""
    last = _month(moment.year, moment.month + span.months)[1]
    moved = moment.replace(year=last.year, month=last.month, day=min(moment.day, last.day))
    moved = moved + timedelta(days=span.days) if span.days else moved
    return (moved.astimezone(UTC) + timedelta(seconds=span.seconds)).astimezone(moment.tzinfo)


def days_of(day: Day, context: Context, earliest: date | None = None) -> tuple[date, date]:
    """The first and last date meant. One with no year is the first that ends on or after `earliest`."""
    earliest = earliest or context.today
    if day.ahead is not None:
        first = later(context.now, day.ahead).date()
        first = last = first + timedelta(
            days=0 if day.weekday is None else (day.weekday - first.weekday()) % 7
        )
    elif day.unit:
        first, last = _period(day, context.today)
    elif day.month or day.day:
        first, last = _on_calendar(day, earliest)
    elif day.year:
        first, last = _month(day.year, 1)[0], _month(day.year, 12)[1]
    else:
        first = last = _weekday(day, context, earliest)
    if day.weekday is not None and first.weekday() != day.weekday:
        raise Invalid(f"That date is {describe_date(first)}, not a {DAY_NAMES[day.weekday]}. Which is meant?")
    return (first, first) if day.edge == "start" else (last, last) if day.edge == "end" else (first, last)


def _period(day: Day, today: date) -> tuple[date, date]:
    ahead = day.which != "this"
    if day.unit in MONTHS_IN:
        size = MONTHS_IN[day.unit]
        month = today.month - (today.month - 1) % size + size * ahead
        first, last = _month(today.year, month)[0], _month(today.year, month + size - 1)[1]
        return (first.replace(day=min(day.day, last.day)),) * 2 if day.day else (first, last)
    if day.unit == "weekend" and day.which == "next" and today.weekday() < 5:
        raise Invalid("“Next weekend” could be this one or the one after. Give its date.")
    monday = today + timedelta(days=7 * (ahead and (day.unit, day.which) != ("weekend", "coming")))
    monday -= timedelta(days=today.weekday())
    offsets = (5, 6) if day.unit == "weekend" else (0, 6) if day.weekday is None else (day.weekday,) * 2
    return monday + timedelta(days=offsets[0]), monday + timedelta(days=offsets[1])


def _on_calendar(day: Day, earliest: date) -> tuple[date, date]:
    year, month = (day.year, 1) if day.year is not None else (earliest.year, earliest.month)
    for step in range(MONTHS_SOUGHT if day.year is None else 12):
        first, last = _month(year, month + step)
        if day.month in (None, first.month):
            with suppress(ValueError):
                if day.day is not None:
                    first = last = first.replace(day=day.day)
                if day.year or last >= earliest:
                    return first, last
    raise Invalid("There is no such date. Try a form such as “3 March” or “2027-03-03”.")


def _weekday(day: Day, context: Context, earliest: date) -> date:
    assert day.weekday is not None
    today = context.today
    origin = max(earliest, today + timedelta(days=day.which != "this"))
    coming = origin + timedelta(days=(day.weekday - origin.weekday()) % 7)
    if day.which == "next" and day.weekday > today.weekday():
        raise Invalid(
            f"“Next {DAY_NAMES[day.weekday]}” could be {describe_date(coming)} or a week later. "
            f"Give the date, or say “this {DAY_NAMES[day.weekday]}” or “{DAY_NAMES[day.weekday]} next week”."
        )
    if day.which == "next":
        context.assume(f"“Next {DAY_NAMES[day.weekday]}” is taken as {describe_date(coming)}.")
    return coming
