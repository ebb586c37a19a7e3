"""What is usual for a value, from its own history and allowing for the weekday."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import combinations, pairwise
from statistics import fmean, median

from automations.support.values import Frozen

DAYS = 63  # nine of each weekday
RECENT = 7  # the latest days are left out of what is usual, so that a drift does not become its own measure
LEAST_TO_SPLIT = 28
LEAST_FREEDOM = 5  # days beyond the first of each weekday, without which the spread is a guess
# In standard deviations. By chance, either is passed about once in ten thousand values.
FAR = 4.0
DRIFTED = 2.0
LINGERS = 0.7  # an open finding has to come back this much of the way, or it would come and go daily
OUTLIER = 3.0  # a past day that was further off says nothing about what is usual
LEAST_SPREAD = 0.005  # of its size, for a value that has hardly moved
SMALL_COUNT = 25  # below this, chance moves a count by more than any share of it
_NORMAL_GAP = 0.954  # the median distance between two draws, in standard deviations

Day = tuple[date, float]


class Usual(Frozen):
    expected: float
    low: float
    high: float
    weekday: str = ""  # none for a schedule that seldom meets the same one
    drift: float | None = None  # where the last week puts it, if that has moved away

    def side(self, number: float) -> int:
        """1 for unusually high, -1 for unusually low."""
        if number > self.high or number < self.low:
            return 1 if number > self.high else -1
        return 0 if self.drift is None else 1 if self.drift > self.expected else -1


@dataclass(frozen=True)
class _Scale:
    """One on which the noise is of the same size on a quiet day and a busy one."""

    to: Callable[[float], float]
    back: Callable[[float], float]
    least_spread: float


@dataclass(frozen=True)
class _Fit:
    levels: dict[int, tuple[float, int]]  # each weekday's, and how many days that rests on
    slope: float  # a day
    spread: float
    freedom: int

    def at(self, day: date, group: int) -> float:
        return self.levels[group][0] + self.slope * day.toordinal()


def usual(
    history: Iterable[tuple[datetime, float]], at: datetime, number: float, *, is_open: bool = False
) -> Usual | None:
    """None while there is too little history. Times are in the check's zone."""
    days = _daily(history, at)
    if len(days) <= LEAST_FREEDOM:
        return None
    weekly = median((b - a).days for (a, _), (b, _) in pairwise(days)) <= 7
    group: Callable[[date], int] = date.weekday if weekly else lambda _: 0
    base, recent = (days[:-RECENT], days[1 - RECENT :]) if len(days) >= LEAST_TO_SPLIT else (days, [])
    groups: defaultdict[int, list[Day]] = defaultdict(list)
    for day, value in base:
        groups[group(day)].append((day, value))
    scale = _scale(list(groups.values()))
    scaled = {key: [(day, scale.to(value)) for day, value in some] for key, some in groups.items()}
    today, own = at.date(), group(at.date())
    fits = [fit for fit in _fits(scaled, scale.least_spread) if own in fit.levels]
    if not fits:
        return None

    # Growth may go on or stop, so a value is unusual only if it is so by both reckonings.
    ease, lows, highs, shifts = LINGERS if is_open else 1, [], [], []
    for fit in fits:
        spread = fit.spread * (1 + 4 / fit.freedom) * ease  # a spread from few days may be too small
        reach = FAR * spread * math.sqrt(1 + 1 / fit.levels[own][1])
        lows.append(fit.at(today, own) - reach)
        highs.append(fit.at(today, own) + reach)
        week = [(day, value) for day, value in [*recent, (today, number)] if group(day) in fit.levels]
        errors = [scale.to(value) - fit.at(day, group(day)) for day, value in week]
        shift = median(errors)
        goes_on = errors[-1] * math.copysign(1, shift) > spread * (not is_open)
        shifts.append(shift if len(week) == RECENT and abs(shift) > DRIFTED * spread and goes_on else 0)
    centre = fits[-1].at(today, own)
    return Usual(
        expected=scale.back(centre),
        low=scale.back(min(lows)),
        high=scale.back(max(highs)),
        weekday=f"{at:%A}" if weekly else "",
        drift=scale.back(centre + shifts[-1]) if min(shifts) > 0 or max(shifts) < 0 else None,
    )


def _daily(history: Iterable[tuple[datetime, float]], at: datetime) -> list[Day]:
    """Of each earlier day, the value from nearest to this time of day."""

    def distance(point: tuple[datetime, float]) -> int:
        return abs((point[0].hour - at.hour) * 60 + point[0].minute - at.minute)

    earlier = (point for point in history if point[0].date() < at.date())
    nearest = {when.date(): value for when, value in sorted(earlier, key=distance, reverse=True)}
    return sorted(nearest.items())[-DAYS:]


def _scale(groups: Sequence[Sequence[Day]]) -> _Scale:
    values = [value for some in groups for _, value in some]
    quietest = min(median(value for _, value in some) for some in groups)
    if min(values) >= 0 and quietest < SMALL_COUNT and all(value == int(value) for value in values):
        return _Scale(
            lambda v: math.sqrt(max(v + 3 / 8, 0)),
            lambda v: max(max(v, 0) ** 2 - 3 / 8, 0),
            least_spread=0.25,
        )
    if min(values) >= 0 and quietest > 0:
        return _Scale(
            lambda v: math.log(max(v, quietest / 1e6)), lambda v: math.exp(min(v, 700)), LEAST_SPREAD
        )
    return _Scale(float, float, LEAST_SPREAD * median(map(abs, values)))


def _fits(groups: dict[int, list[Day]], least_spread: float) -> list[_Fit]:
    """A level one and, if the history has been rising or falling all along, one that follows it."""
    steps = [b - a for some in groups.values() for (_, a), (_, b) in pairwise(some)]
    if len(steps) < LEAST_FREEDOM:
        return []
    rough = max(median(map(abs, steps)) / _NORMAL_GAP, least_spread)
    pairs = [pair for some in groups.values() for pair in combinations(some, 2)]
    slope = median((b - a) / (later - day).days for (day, a), (later, b) in pairs)
    span = max((later - day).days for (day, _), (later, _) in pairs)
    slopes = [0.0, slope] if abs(slope) * span > 2 * rough else [0.0]
    return [fit for one in slopes if (fit := _fit(groups, one, rough, least_spread))]


def _fit(groups: dict[int, list[Day]], slope: float, rough: float, least_spread: float) -> _Fit | None:
    levels, errors = {}, []
    for key, some in groups.items():
        values = [value - slope * day.toordinal() for day, value in some]
        middle = median(values)
        if kept := [value for value in values if abs(value - middle) <= OUTLIER * rough]:
            levels[key] = (level := fmean(kept)), len(kept)
            errors += [value - level for value in kept]
    if (freedom := len(errors) - len(levels)) < LEAST_FREEDOM:
        return None
    spread = math.sqrt(sum(error * error for error in errors) / freedom)
    return _Fit(levels, slope, max(spread, least_spread), freedom)
