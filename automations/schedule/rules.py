"""Turns one group of days and times into calendar rules."""

from calendar import monthrange
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from automations.schedule.clocks import times_of
from automations.schedule.dates import days_of
from automations.schedule.model import DAY, LEAP_YEAR, MOST_SKIPPED, WEEKDAYS, Rule, Stride, Window, clock_at
from automations.schedule.said import Context, Day, Expected, Facts, Pick
from automations.schedule.wording import DAY_NAMES, MONTH_NAMES, numbered
from automations.support.errors import Invalid

WORKING_WEEK = (0, 1, 2, 3, 4)
ALL_MONTHS = tuple(range(1, 13))
# A choice of days, and the months it is made in (none for all).
Choice = tuple[Pick, tuple[int, ...]]


def stride_of(group: Facts) -> Stride | None:
    count, unit = group.get("repeat", (1, "day"))
    if count == 1:
        return None
    return Stride(count=count * 3, unit="month") if unit == "quarter" else Stride(count=count, unit=unit)


def excepted(group: Facts, subject: str) -> list[Any]:
    return [value for kind, value in group.get("except", ()) if kind == subject]


def rules_of(group: Facts, context: Context, start: date | None) -> list[Rule]:
    """`start` is the day the schedule begins, which supplies the weekday or date when none is named."""
    seconds, windows = times_of(group, context)
    choices = [_without_exceptions(choice, group) for choice in _choices(group, context, start)]
    _check_frequency(group, choices, len(set(seconds)) + sum(len(window.seconds) for window, _ in windows))
    rules = []
    for pick, months in choices:
        if max(pick.days, default=0) > 28 and not months and "skip_short_months" not in group:
            context.assume(f"In a month with no {numbered(max(pick.days))}, it runs on the last day.")
        for late, rule in by_day(seconds, windows):
            if late and stride_of(group) and (not pick.weekdays or 6 in pick.weekdays):
                raise Invalid("That runs past midnight. Name the day it falls on, as in “Monday at 1am”.")
            days = _day_after(pick, months, context) if late else (pick, months)
            rules.append(on_days(rule, *days, skip_short_months="skip_short_months" in group))
    return rules


def by_day(seconds: list[int], windows: list[tuple[Window, bool]]) -> list[tuple[bool, Rule]]:
    """Rules with times only: one for the day itself, and one for whatever falls after its midnight."""
    rules = []
    for late in (False, True):
        times = tuple(clock_at(value % DAY) for value in seconds if (value >= DAY) == late)
        spans = tuple(window for window, after in windows if after == late)
        if times or spans:
            rules.append((late, Rule(times=times, windows=spans)))
    return rules


def on_days(rule: Rule, pick: Pick, months: tuple[int, ...], *, skip_short_months: bool = False) -> Rule:
    return rule.changed(
        weekdays=tuple(WEEKDAYS[day] for day in pick.weekdays),
        nth=pick.nth,
        days=pick.days,
        working_days=pick.working_days,
        months=months if len(set(months)) < 12 else (),
        skip_short_months=skip_short_months or (months == (2,) and pick.days == (29,)),
    )


def merged(rules: list[Rule]) -> tuple[Rule, ...]:
    """Rules for the same days as one, so that a schedule has one form however it was said."""
    by_days: dict[object, Rule] = {}
    for rule in rules:
        key = tuple(value for name, value in rule if name not in ("times", "windows"))
        known = by_days.get(key, rule)
        times, windows = {*known.times, *rule.times}, {*known.windows, *rule.windows}
        by_days[key] = rule.changed(times=tuple(times), windows=tuple(windows))
    return tuple(by_days.values())


def _day_after(pick: Pick, months: tuple[int, ...], context: Context) -> Choice:
    if pick == Pick():
        return pick, months
    context.assume("Times from midnight on fall on the day after the one named.")
    if pick.days == (-1,) and not pick.weekdays:
        return Pick(days=(1,)), tuple(month % 12 + 1 for month in months)
    if pick.nth or pick.working_days or not all(day < 28 and day != -1 for day in pick.days):
        raise Invalid("That runs past midnight into another day. Name that day, as in “on the 1st at 2am”.")
    weekdays = tuple((day + 1) % 7 for day in pick.weekdays)
    return Pick(weekdays=weekdays, days=tuple(day + 1 for day in pick.days)), months


def _choices(group: Facts, context: Context, start: date | None) -> list[Choice]:
    unit = group.get("repeat", (1, None))[1]
    months: tuple[int, ...] = group.get("months", ())
    if "dates" in group:
        if unit not in (None, "year") or group.keys() & {"pick", "months", "only_on"}:
            raise Invalid("That gives both a date and a repeat. Try “every Monday starting 11 January”.")
        return [_yearly(day) for day in group["dates"]]
    pick: Pick = group.get("pick") or _unsaid_days(group, context, start)
    if "only_on" in group:
        if pick.weekdays or pick.working_days:
            raise Invalid(
                "That names its weekdays twice. Try “on the 13th of every month if it is a Friday”."
            )
        pick = pick._replace(weekdays=group["only_on"])
    if unit == "year" and not months and start and "pick" not in group:
        months = (start.month,)
    if unit == "quarter" and not months and start and "pick" not in group:
        months = tuple((start.month + n - 1) % 12 + 1 for n in range(0, 12, 3))
    if not pick.positions:
        return [(_weekly(pick, group, context), months)]
    if unit == "day" and not (unit := group.get("within")):
        raise Invalid("That says both every day and some days. Try “on the 1st to the 5th of every month”.")
    if unit == "week":
        return [(_end_of_week(pick, group, context), months)]
    if unit == "quarter" and len(months) not in (0, 4):
        raise Invalid("Name all the months, as in “the 1st of February, May, August and November”.")
    if (
        pick.nth
        and group.get("every_nth")
        and not (unit or months)
        and len(pick.nth) == 1
        and pick.nth[0] > 1
    ):
        name, nth = DAY_NAMES[pick.weekdays[0]], pick.nth[0]
        raise Invalid(
            f"“Every {numbered(nth)} {name}” has two meanings. Say “every {nth} weeks on {name}” or "
            f"“the {numbered(nth)} {name} of every month”."
        )
    if max(map(abs, pick.nth), default=0) > 5 or max(pick.days, default=0) > 31 or 0 in pick.positions:
        raise Invalid("No month has such a day. Try “the 15th of every month” or “the last Friday”.")
    if pick.working_days and not excepted(group, "holidays"):
        context.assume("Working days are Monday to Friday; add “except holidays” to leave those out.")
    if months or unit not in ("quarter", "year"):
        if months and pick.days and min(pick.days) > max(monthrange(LEAP_YEAR, m)[1] for m in months):
            raise Invalid(
                f"{MONTH_NAMES[months[0] - 1]} has no {numbered(min(pick.days))}. Try its last day."
            )
        return [(pick, months)]
    choices = _in_quarter_or_year(pick, unit, context)
    if (
        start
        and start.month != context.today.month
        and min(pick.positions) > 0
        and start.month not in choices[0][1]
    ):
        raise Invalid("Say which months, as in “the 15th of February, May, August and November”.")
    return choices


def _yearly(day: Day) -> Choice:
    if not (day.month and day.day) or day.year or day.weekday is not None:
        raise Invalid("That gives both a date and a repeat. Try “every Monday starting 11 January”.")
    if day.month > 12 or day.day > monthrange(LEAP_YEAR, day.month)[1]:
        raise Invalid("There is no such date. Try a form such as “every year on 3 March”.")
    return Pick(days=(day.day,)), (day.month,)


def _unsaid_days(group: Facts, context: Context, start: date | None) -> Pick:
    unit = group.get("repeat", (1, None))[1]
    within_day = group.keys() & {"interval", "minutes"}
    if group.get("days_a_week", 7) != 7 or (group.get("frequency", 1) > 1 and unit not in ("day", None)):
        raise Invalid("Say which days, as in “Tuesdays and Fridays at 9am” or “on the 1st and 15th”.")
    if unit == "day" or (unit is None and (within_day or "months" not in group)):
        return Pick(WORKING_WEEK if "office_hours" in group and unit is None else ())
    if "bare_time" in group:
        raise Invalid("That number could be a day or a time. Try “monthly on the 5th at 9am”.")
    if unit == "week":
        weekday = start.weekday() if start else 0
        context.assume(f"No day was given, so it runs on {DAY_NAMES[weekday]}.")
        return Pick((weekday,))
    day = start.day if start else 1
    context.assume(f"No day was given, so it runs on the {numbered(day)}.")
    return Pick(days=(day,))


def _weekly(pick: Pick, group: Facts, context: Context) -> Pick:
    count, unit = group.get("repeat", (1, None))
    days = len(set(pick.weekdays))
    if unit in ("month", "quarter", "year") and not (unit == "year" and "months" in group):
        raise Invalid("Say which one in the month, as in “the first Monday of every month”.")
    if ("alternate" in group and days > 4) or ("biweekly" in group and days == 2):
        raise Invalid("That has two meanings. Try “every 2 weeks on Monday and Thursday” or “every 2 days”.")
    in_part = "parts" in group or any(time.part for time in group.get("times", ()))
    if (count, unit, days) == (1, "day", 1) and not in_part:
        raise Invalid("That says both every day and one day. Try “every Friday” or “daily until Friday”.")
    if "biweekly" in group:
        context.assume("Biweekly is taken as every 2 weeks.")
    return Pick() if days == 7 and (count == 1 or unit == "day") else pick


def _end_of_week(pick: Pick, group: Facts, context: Context) -> Pick:
    meant = pick.edge or pick.working_days or pick.days == (1,)
    if not meant or not set(pick.positions) <= {1, -1} or excepted(group, "holidays"):
        raise Invalid("Name the day of the week, as in “every Friday at 4pm”.")
    context.assume(Expected("The week is taken to run from Monday to Friday."))
    return Pick(tuple(0 if position == 1 else 4 for position in pick.positions))


def _in_quarter_or_year(pick: Pick, unit: str, context: Context) -> list[Choice]:
    """Positions from the start fall in the first month, and those from the end in the last."""
    field = "nth" if pick.nth else "days" if pick.days else "working_days"
    if max(map(abs, pick.positions)) > {"nth": 4, "days": 28, "working_days": 18}[field]:
        raise Invalid(
            f"Name the months, as in “30 March, June and September”, or say “last day of the {unit}”."
        )
    size = 3 if unit == "quarter" else 12
    if size == 3:
        context.assume(Expected("Quarters begin in January, April, July and October."))
    choices = []
    for from_end in (False, True):
        if positions := tuple(position for position in pick.positions if (position < 0) == from_end):
            chosen = pick._replace(**{field: positions})  # type: ignore[arg-type]
            choices.append((chosen, ALL_MONTHS[size - 1 if from_end else 0 :: size]))
    return choices


def _without_exceptions(choice: Choice, group: Facts) -> Choice:
    pick, months = choice
    if pick.weekdays and not set(group.get("including", ())) <= set(pick.weekdays):
        raise Invalid("List all its days together, as in “Monday to Saturday at 9am”.")
    if gone := {day for days in excepted(group, "weekdays") for day in days}:
        if pick.working_days and gone - {5, 6}:
            raise Invalid("Working days cannot leave out a weekday. Try “the first Tuesday of every month”.")
        if not pick.working_days:
            pick = pick._replace(weekdays=_left(pick.weekdays or range(7), gone))
    if gone := {month for some in excepted(group, "months") for month in some}:
        months = _left(months or ALL_MONTHS, gone)
    return pick, months


def _left(values: Sequence[int], gone: set[int]) -> tuple[int, ...]:
    if left := tuple(value for value in values if value not in gone):
        return left
    raise Invalid(
        "That schedule would never run: its exceptions leave no day. Try “every day except Sunday”."
    )


def _check_frequency(group: Facts, choices: list[Choice], a_day: int) -> None:
    """ "Twice a week" is only a promise, which the days and times that follow must keep."""
    weekly = sum(len(set(pick.weekdays)) or 7 for pick, _ in choices)
    if group.get("days_a_week", weekly) != weekly:
        raise Invalid(f"That names {weekly} days a week, not {group['days_a_week']}. Which is meant?")
    if group.get("a_day", a_day) != a_day:
        raise Invalid("Say exactly when those runs are, as in “Mondays at 9am and 5pm”.")
    if "frequency" not in group or "repeat" not in group:
        return
    unit = group["repeat"][1]
    monthly = [len(pick.positions) * (len(pick.weekdays) if pick.nth else 1) for pick, _ in choices]
    yearly = sum(days * (len(months) or 12) for days, (_, months) in zip(monthly, choices, strict=True))
    days = {"day": 1, "week": weekly, "month": sum(monthly), "quarter": yearly // 4, "year": yearly}[unit]
    if days * a_day != group["frequency"]:
        raise Invalid(
            f"Say exactly when those {group['frequency']} runs in a {unit} are, "
            "as in “twice a day at 9am and 5pm” or “twice a week on Tuesday and Friday”."
        )


def skipped_dates(group: Facts, context: Context) -> set[str]:
    """A date with no year is skipped every year."""
    found = set()
    for first, last in excepted(group, "dates"):
        yearly = first.month and not (first.year or last.year) and first.weekday is None
        start = days_of(first, context, date(LEAP_YEAR - 1, 3, 1) if yearly else None)[0]
        length = (days_of(last, context, start)[1] - start).days + 1
        if not 0 < length <= MOST_SKIPPED:
            raise Invalid(f"At most {MOST_SKIPPED} dates can be skipped. Try “except in July and August”.")
        found |= {str(start + timedelta(days=n))[5 if yearly else 0 :] for n in range(length)}
    return found
