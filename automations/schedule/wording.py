"""A schedule in plain words. The grammar reads every sentence written here back as the same schedule."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta, tzinfo

from automations.schedule import places
from automations.schedule.model import DAY, WEEKDAYS, WORKWEEK, Rule, Schedule, Stride, Window

# The `calendar` module's names follow the host's locale.
DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
ORDINALS = ("first", "second", "third", "fourth", "fifth")
END_OF_DAY = time(23, 59, 59)


def describe(schedule: Schedule) -> str:
    """The schedule in plain words, without its zone."""
    zone = schedule.tzinfo
    if schedule.once:
        return f"once on {describe_moment(schedule.once, zone)}"
    if dates := _only_dates(schedule):
        pairs = zip(dates, schedule.rules, strict=True)
        return "; ".join(_timed(f"on {describe_date(day)}", rule) for day, rule in pairs)
    if schedule.every_seconds:
        parts = [_every(schedule.every_seconds)]
    else:
        parts = ["; ".join(_rule(rule, schedule.every) for rule in schedule.rules)]
    if schedule.skip_holidays:
        parts.append(f"except public holidays in {places.name_of(schedule.skip_holidays)}")
    if yearly := [_date(text) for text in schedule.skip_dates if text.count("-") == 1]:
        parts.append(f"except {listed(yearly)} of every year")
    if single := [f"{_date(text)} {text[:4]}" for text in schedule.skip_dates if text.count("-") == 2]:
        parts.append(f"except {listed(single)}")
    if schedule.start:
        parts.append(f"starting {describe_moment(schedule.start, zone, time() if schedule.rules else None)}")
    if schedule.end:
        parts.append(f"until {describe_moment(schedule.end, zone, END_OF_DAY)}")
    if schedule.count:
        parts.append(f"{lasting(schedule.count, 'run' if schedule.count == 1 else 'time')} in all")
    return ", ".join(parts)


def describe_moment(moment: datetime, zone: tzinfo, unsaid: time | None = None) -> str:
    """A date and time, or the date alone when the time is the one that goes `unsaid`."""
    local = moment.astimezone(zone)
    if local.fold:
        # Only the offset tells the second pass of a repeated hour from the first.
        return local.isoformat()
    day = describe_date(local)
    return day if local.time() == unsaid else f"{day} at {describe_clock(local.time())}"


def describe_date(day: date) -> str:
    return f"{DAY_NAMES[day.weekday()]} {day.day} {MONTH_NAMES[day.month - 1]} {day.year}"


def describe_clock(clock: time) -> str:
    return clock.isoformat("seconds" if clock.second else "minutes")


def describe_span(seconds: int) -> str:
    units = ((3600, "hour"), (60, "minute"), (1, "second"))
    return next(lasting(seconds // size, unit) for size, unit in units if seconds % size == 0)


def lasting(count: int, unit: str) -> str:
    """With no thousands separator, so that the grammar reads it back."""
    return f"{count} {unit}{'' if count == 1 else 's'}"


def listed(items: Iterable[str], word: str = "and") -> str:
    *most, last = items
    return f"{', '.join(most)} {word} {last}" if most else last


def numbered(number: int) -> str:
    suffix = "th" if 11 <= number <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def _date(text: str) -> str:
    return f"{int(text[-2:])} {MONTH_NAMES[int(text[-5:-3]) - 1]}"


def _every(seconds: int) -> str:
    return f"every {describe_span(seconds).removeprefix('1 ')}"


def _position(number: int) -> str:
    if number < 0:
        return "last" if number == -1 else f"{_position(-number)} to last"
    return ORDINALS[number - 1] if number <= len(ORDINALS) else numbered(number)


def _only_dates(schedule: Schedule) -> list[date]:
    """The date of each rule, if the schedule is no more than a list of dates."""
    others = schedule.every or schedule.skip_holidays or schedule.skip_dates or schedule.count
    if others or not (schedule.start and schedule.end and schedule.rules):
        return []
    start, end = schedule.start.astimezone(schedule.tzinfo), schedule.end.astimezone(schedule.tzinfo)
    year = [start.date() + timedelta(days=n) for n in range(min((end.date() - start.date()).days + 1, 365))]
    by_rule: dict[object, date] = {((day.day,), (day.month,), ()): day for day in year}
    dates = [by_rule[key] for r in schedule.rules if (key := (r.days, r.months, r.weekdays)) in by_rule]
    several = sum(len(rule.times) + 2 * len(rule.windows) for rule in schedule.rules) > 1
    if not several or len(dates) < len(schedule.rules) or (start.time(), end.time()) != (time(), END_OF_DAY):
        return []
    return dates if (min(dates), max(dates)) == (start.date(), end.date()) else []


def _rule(rule: Rule, stride: Stride | None) -> str:
    words = _timed(_days(rule, stride), rule)
    if rule.days and rule.weekdays:
        names = ["weekday"] if rule.weekdays == WORKWEEK else _names(rule)
        words += f" if it is a {listed(names, 'or')}"
    return f"{words}, skipping shorter months" if rule.skip_short_months else words


def _names(rule: Rule) -> list[str]:
    return [DAY_NAMES[WEEKDAYS.index(day)] for day in rule.weekdays]


def _timed(days: str, rule: Rule) -> str:
    times = _windows(rule.windows)
    if not times:
        return f"{days} at {listed(map(describe_clock, rule.times))}"
    if rule.times:
        times.append(f"at {listed(map(describe_clock, rule.times))}")
    return f"{days}, {' and '.join(times)}"


def _days(rule: Rule, stride: Stride | None) -> str:
    months = listed(MONTH_NAMES[month - 1] for month in rule.months) if rule.months else ""
    names = _names(rule)
    lead = f"every {lasting(stride.count, stride.unit)}" if stride else ""
    if rule.nth:
        chosen = f"{listed(map(_position, rule.nth))} {listed(names)}"
    elif rule.working_days:
        chosen = f"{listed(map(_position, rule.working_days))} working day"
    elif rule.days:
        chosen = listed(numbered(day) if day > 0 else f"{_position(day)} day" for day in rule.days)
    else:
        if not stride:
            lead = f"every {'weekday' if rule.weekdays == WORKWEEK else listed(names or ['day'])}"
        elif names:
            lead += f" on {'weekdays' if rule.weekdays == WORKWEEK else listed(names)}"
        return f"{lead} in {months}" if months else lead
    if stride:
        return f"{lead} on the {chosen} in {months}" if months else f"{lead} on the {chosen}"
    return f"on the {chosen} of every {months or 'month'}"


def _windows(windows: Sequence[Window]) -> list[str]:
    hourly = [w for w in windows if _all_day(w) and w.every_minutes == 60 and not w.first.second]
    words = [_window(window) for window in windows if window not in hourly]
    if hourly:
        words.insert(0, f"every hour at {listed(f':{window.first.minute:02}' for window in hourly)}")
    return words


def _all_day(window: Window) -> bool:
    seconds = window.seconds
    return not window.fixed and seconds[0] < seconds.step and seconds[-1] + seconds.step >= DAY


def _window(window: Window) -> str:
    span = f"from {describe_clock(window.first)} to {describe_clock(window.last)}"
    return f"{_every(window.every_minutes * 60)} {span}{' as fixed times' if window.fixed else ''}"
