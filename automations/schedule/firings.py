"""The one evaluator behind previews, cards and firing.

It works in Unix time, because datetimes in one zone compare by wall clock and so confuse a repeated hour.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from functools import lru_cache
from itertools import islice, pairwise, takewhile
from math import floor

from automations.schedule.days import firing_days, moments, surely_apart
from automations.schedule.model import DAY, FIRST_YEAR, LAST_YEAR, Schedule
from automations.schedule.wording import describe_moment, describe_span
from automations.support.errors import Invalid

EARLIEST = int(datetime(FIRST_YEAR, 1, 1, tzinfo=UTC).timestamp())
LATEST = int(datetime(LAST_YEAR, 12, 31, tzinfo=UTC).timestamp())
# A burst asks about many automations, which share far fewer schedules.
CACHED_ANSWERS = 4_096
# Weekdays and leap years repeat after this long, and so do the gaps between firings.
CALENDAR_CYCLE = 28 * 366 * DAY


def next_after(schedule: Schedule, after: datetime) -> datetime | None:
    """The first firing strictly after `after`, in the schedule's zone. None once it has ended."""
    return _next_after(schedule, _stamp(after))


@lru_cache(CACHED_ANSWERS)
def _next_after(schedule: Schedule, after: int) -> datetime | None:
    return next((_moment(schedule, stamp) for stamp in _firings(schedule, after)), None)


def upcoming(schedule: Schedule, after: datetime, count: int) -> list[datetime]:
    """The next `count` firings, or fewer if the schedule ends."""
    return [_moment(schedule, stamp) for stamp in islice(_firings(schedule, _stamp(after)), count)]


def count_between(schedule: Schedule, after: datetime, until: datetime) -> int:
    """How many firings come after the one moment, up to and including the other."""
    last = _stamp(until)
    return sum(1 for _ in takewhile(lambda stamp: stamp <= last, _firings(schedule, _stamp(after))))


def latest(schedule: Schedule, at: datetime) -> datetime | None:
    """The last firing at or before `at`."""
    return _latest(schedule, _stamp(at))


@lru_cache(CACHED_ANSWERS)
def _latest(schedule: Schedule, at: int) -> datetime | None:
    stamp = next(_slots(schedule, min(at, _closes(schedule)), -1), None)
    return None if stamp is None or stamp < _opens(schedule) else _moment(schedule, stamp)


def one_cadence_back(schedule: Schedule, due: datetime) -> datetime:
    """Where the period of a first run at `due` starts: the firing that would have come before it."""
    day_before = _stamp(due) - DAY
    if schedule.once:
        return _moment(schedule, day_before)
    return _moment(schedule, next(_slots(schedule, _stamp(due) - 1, -1), day_before))


def anchored(schedule: Schedule, now: datetime, previous: Schedule | None) -> Schedule:
    """The schedule as saved at `now`. Only a change of cadence restarts an interval or a count.

    Every other week and its kin keep the dates that the card showed, or else those of `previous`.
    """
    kept = previous if previous and _cadence(previous) == _cadence(schedule) else None
    now = now.astimezone(schedule.tzinfo)
    changes = {}
    if schedule.anchor and not schedule.start:
        # A start that has been removed must not go on holding the schedule back.
        begun = kept if kept and not (kept.start and kept.start > now) else None
        fresh = schedule.anchor if schedule.every else now
        changes["anchor"] = (begun and (begun.anchor or begun.start)) or fresh
    if schedule.counted_from:
        changes["counted_from"] = (kept and kept.count == schedule.count and kept.counted_from) or now
    return schedule.changed(**changes) if changes else schedule


def _cadence(schedule: Schedule) -> object:
    days = {(r.weekdays, r.nth, r.days, r.working_days, r.months) for r in schedule.rules}
    return schedule.every_seconds, schedule.every, days


def check(schedule: Schedule, now: datetime, *, shortest_gap: timedelta = timedelta(minutes=1)) -> None:
    """Refuse a schedule that lies in the past, never fires, or would ever fire too close together."""
    first = next_after(schedule, now)
    if first is None:
        over = schedule.once or latest(schedule, now) if _closes(schedule) <= _stamp(now) else None
        if over:
            ended = describe_moment(over, schedule.tzinfo)
            raise Invalid(f"That schedule lies in the past ({ended}). Choose a time that is still to come.")
        raise Invalid(
            "That schedule would never run: no date to come meets all of it. Check its days and dates."
        )
    least = shortest_gap.total_seconds()
    for gap in _gaps(schedule, _stamp(first), least):
        if gap < least:
            raise Invalid(
                f"That schedule's runs would be {describe_span(gap)} apart, and the shortest gap allowed is "
                f"{describe_span(int(least))}. Space the times further apart."
            )


def _gaps(schedule: Schedule, first: int, least: float) -> Iterator[int]:
    last = min(_closes(schedule), first + CALENDAR_CYCLE)
    if schedule.every_seconds and first + schedule.every_seconds <= last:
        yield schedule.every_seconds
    if not schedule.rules or surely_apart(schedule.rules, least):
        return
    previous, seen = None, set()
    for day, rules in firing_days(schedule, _moment(schedule, first).date()):
        base, seconds = moments(rules, day, schedule.tzinfo)
        if base > last:
            return
        seconds = seconds[bisect_left(seconds, first - base) : bisect_right(seconds, last - base)]
        if not seconds:
            continue
        if previous is not None and base + seconds[0] != previous:
            yield base + seconds[0] - previous
        previous = base + seconds[-1]
        if (pattern := tuple(seconds)) not in seen:
            seen.add(pattern)
            yield from (later - earlier for earlier, later in pairwise(seconds))


def _firings(schedule: Schedule, after: int) -> Iterator[int]:
    closes = _closes(schedule)
    return takewhile(lambda stamp: stamp <= closes, _slots(schedule, max(after + 1, _opens(schedule)), 1))


def _opens(schedule: Schedule) -> int:
    bounds = [_stamp(schedule.start) if schedule.start else EARLIEST]
    if schedule.counted_from:
        bounds.append(_stamp(schedule.counted_from) + 1)
    if schedule.anchor and schedule.every:
        zone = schedule.tzinfo
        bounds.append(_stamp(datetime.combine(schedule.anchor.astimezone(zone), time(), zone)))
    elif schedule.anchor:
        bounds.append(_stamp(schedule.anchor) + 1)
    return max(bounds)


def _closes(schedule: Schedule) -> int:
    end = schedule.once or schedule.end
    return min(_stamp(end) if end else LATEST, _last_counted(schedule) if schedule.count else LATEST)


@lru_cache(CACHED_ANSWERS)
def _last_counted(schedule: Schedule) -> int:
    return max(islice(_slots(schedule, _opens(schedule), 1), schedule.count), default=LATEST)


def _slots(schedule: Schedule, origin: int, step: int) -> Iterator[int]:
    """Would-be firings from `origin` itself onwards, or backwards, with no regard to start or end."""
    if schedule.once:
        if (_stamp(schedule.once) - origin) * step >= 0:
            yield _stamp(schedule.once)
    elif schedule.every_seconds and (anchor := schedule.anchor or schedule.start):
        nearest = origin + (_stamp(anchor) - origin) * step % schedule.every_seconds * step
        yield from range(nearest, LATEST + 1 if step > 0 else EARLIEST, schedule.every_seconds * step)
    else:
        zone = schedule.tzinfo
        origin = min(max(origin, EARLIEST + DAY), LATEST)
        # A skipped hour at the end of a day pushes its firing into the first second of the next.
        for day, rules in firing_days(schedule, _moment(schedule, origin - step).date(), step):
            base, seconds = moments(rules, day, zone)
            if step > 0:
                indexes = range(bisect_left(seconds, origin - base), len(seconds))
            else:
                indexes = range(bisect_right(seconds, origin - base) - 1, -1, -1)
            for index in indexes:
                yield base + seconds[index]
                origin = base + seconds[index] + step


def _stamp(moment: datetime) -> int:
    if moment.tzinfo is None:
        raise ValueError("A datetime without a zone would be read in the host's.")
    return floor(moment.timestamp())


def _moment(schedule: Schedule, stamp: int) -> datetime:
    return datetime.fromtimestamp(stamp, schedule.tzinfo)
