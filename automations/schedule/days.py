"""Which days a calendar schedule fires on, and at which moments of each."""

from bisect import bisect_left
from calendar import monthrange
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from itertools import takewhile

from automations.schedule import places
from automations.schedule.model import (
    DAY,
    FIRST_YEAR,
    LAST_YEAR,
    WEEKDAYS,
    WORKWEEK,
    Rule,
    Schedule,
    Stride,
    clock_at,
    seconds_of,
)

# Teams share a few times of day, and an entry can hold a number for every minute.
CACHED_RULES = 1_024
# They share even fewer sets of days. The check of a schedule's gaps can walk 28 years of months.
CACHED_MONTHS = 8_192


def firing_days(schedule: Schedule, first: date, step: int = 1) -> Iterator[tuple[date, tuple[Rule, ...]]]:
    """Each day from `first` on (or back, with a step of -1) with the rules that apply. Ignores bounds."""
    anchor = schedule.anchor.astimezone(schedule.tzinfo).date() if schedule.anchor else first
    year, month = first.year, first.month
    while FIRST_YEAR <= year <= LAST_YEAR:
        chosen = [(rule, _days_of(rule, year, month, schedule.skip_holidays)) for rule in schedule.rules]
        for number in sorted({number for _, numbers in chosen for number in numbers})[::step]:
            day = date(year, month, number)
            if (day - first).days * step < 0 or (
                schedule.skip_dates and str(day).endswith(schedule.skip_dates)
            ):
                continue
            stride = schedule.every
            if not stride or (_period(stride, day) - _period(stride, anchor)) % stride.count == 0:
                yield day, tuple(rule for rule, numbers in chosen if number in numbers)
        year, month = year + (month - 1 + step) // 12, (month - 1 + step) % 12 + 1


def _period(stride: Stride, day: date) -> int:
    ordinal = day.toordinal() - 1
    periods = {"day": ordinal, "week": ordinal // 7, "month": day.year * 12 + day.month, "year": day.year}
    return periods[stride.unit]


def _days_of(rule: Rule, year: int, month: int, region: str | None) -> Sequence[int]:
    line = _cron_line(rule, year, month)
    # Holidays and working days are what cron cannot say, so they sift its answers.
    closed = places.holidays_in(region, year, month) if region and line else frozenset()
    days = [day for day in _cron_days(line, year, month) if day not in closed] if line else []
    return _picked(days, rule.working_days) if rule.working_days else days


def _cron_line(rule: Rule, year: int, month: int) -> str | None:
    """A rule's days as cron, for one month: cron cannot count from the end. None if the month has no such day."""
    first, length = monthrange(year, month)
    positions = rule.days if rule.skip_short_months else [min(n, length) for n in rule.days]
    days = _picked(range(1, length + 1), positions)
    weekdays: Sequence[str] = WORKWEEK if rule.working_days else rule.weekdays
    if rule.nth:
        counts = {name: len(range((WEEKDAYS.index(name) - first) % 7, length, 7)) for name in weekdays}
        weekdays = [f"{name}#{n}" for name in counts for n in _picked(range(1, counts[name] + 1), rule.nth)]
    if (rule.months and month not in rule.months) or (rule.days and not days) or (rule.nth and not weekdays):
        return None
    return f"0 0 {','.join(map(str, days)) or '*'} {month} {','.join(weekdays) or '*'}"


@lru_cache(CACHED_MONTHS)
def _cron_days(line: str, year: int, month: int) -> tuple[int, ...]:
    """The days of one month that a cron line matches. Asked in UTC, where croniter meets no clock change."""
    from croniter import croniter  # a command that only lists automations evaluates nothing

    eve = datetime(year, month, 1, tzinfo=UTC) - timedelta(days=1)
    matches = croniter(line, eve, day_or=False, max_years_between_matches=1).all_next(datetime)
    return tuple(day.day for day in takewhile(lambda day: day.year == year, matches))


def _picked(days: Sequence[int], positions: Sequence[int]) -> list[int]:
    return [days[n - 1 if n > 0 else n] for n in positions if abs(n) <= len(days)]


def moments(rules: tuple[Rule, ...], day: date, zone: tzinfo) -> tuple[int, Sequence[int]]:
    """A day's firings, as a Unix time and the seconds after it, in order.

    Clock changes follow Debian cron: a fixed time fires once in a repeated hour and straight after a
    skipped one, while a window fires whenever the wall clock shows one of its times.
    """
    every, fixed, following = _times_of_day(rules)
    midnight = datetime.combine(day, time(), zone)
    base = int(midnight.timestamp())
    if midnight.utcoffset() == datetime.combine(day, time(23, 59, 59, fold=1), zone).utcoffset():
        return base, every
    found: set[int] = set()
    for seconds in every:
        wall = datetime.combine(day, clock_at(seconds), zone)
        first, second = int(wall.timestamp()), int(wall.replace(fold=1).timestamp())
        if first <= second:
            found.update((first, second) if seconds in following else (first,))
        elif seconds in fixed:
            found.add(_end_of_skip(second, first, zone))
    return base, sorted(stamp - base for stamp in found)


def _end_of_skip(before: int, after: int, zone: tzinfo) -> int:
    def offset(stamp: int) -> timedelta | None:
        return datetime.fromtimestamp(stamp, zone).utcoffset()

    return before + bisect_left(range(before, after), True, key=lambda stamp: offset(stamp) == offset(after))


def moment_of(day: date, clock: time, zone: tzinfo) -> datetime:
    """A wall-clock time as a real moment, by the rule for fixed times."""
    base, (seconds,) = moments((Rule(times=(clock,)),), day, zone)
    return datetime.fromtimestamp(base + seconds, zone)


@lru_cache(CACHED_RULES)
def _times_of_day(rules: tuple[Rule, ...]) -> tuple[tuple[int, ...], frozenset[int], frozenset[int]]:
    fixed = {seconds_of(clock) for rule in rules for clock in rule.times}
    following: set[int] = set()
    for rule in rules:
        for window in rule.windows:
            (fixed if window.fixed else following).update(window.seconds)
    return tuple(sorted(fixed | following)), frozenset(fixed), frozenset(following)


def surely_apart(rules: tuple[Rule, ...], gap: float) -> bool:
    """Whether firings stay `gap` seconds apart on any days and through any clock change."""
    times = _times_of_day(rules)[0]
    if gap <= 60 and not any(seconds % 60 for seconds in times):
        return True
    largest_change = 2 * 3600
    following = (*times[1:], times[0] + DAY)
    return all(b - a >= gap + largest_change for a, b in zip(times, following, strict=True))
