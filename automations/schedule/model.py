"""The stored form of a schedule. Releases may add optional fields to it, but never change these."""

from datetime import date, datetime, time, timezone, tzinfo
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

import pydantic
from pydantic import AfterValidator, AwareDatetime, Field, StrictBool, StrictInt

from automations.schedule import places, zones

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)
WORKWEEK = WEEKDAYS[:5]
DAY = 86_400

# Far enough for any plan, and clear of the ends of `datetime`, where arithmetic overflows.
FIRST_YEAR, LAST_YEAR = 1971, 2199
# The last of a counted schedule's firings is found by walking them.
MOST_FIRINGS = 1_000
# A card shows the whole schedule. Sixty is what cron's minute field can list.
MOST_RULES, MOST_TIMES, MOST_SKIPPED = 12, 60, 62
# Longer waits are said in days, which keep their time of day when the clocks change.
LONGEST_INTERVAL = 366 * DAY
# Every 366 days or weeks is still a plan; more is a slip of the keyboard.
LONGEST_STRIDE = 366
LEAP_YEAR = 2028

T = TypeVar("T", int, str)


def _instant(moment: datetime) -> datetime:
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise ValueError(f"the year must be from {FIRST_YEAR} to {LAST_YEAR}")
    # With a fixed offset, the two halves of a repeated hour compare and hash as different moments.
    offset = moment.utcoffset()
    assert offset is not None
    return moment.replace(microsecond=0, tzinfo=timezone(offset), fold=0)


def _clock(value: time) -> time:
    if value.tzinfo or value.microsecond:
        raise ValueError("a time of day looks like 09:30, with no zone or fraction")
    return value


def _positions(values: tuple[int, ...]) -> tuple[int, ...]:
    if 0 in values:
        raise ValueError("count from 1, or back from -1 for the last")
    return tuple(sorted(set(values), key=lambda value: (value < 0, value)))


def _real_date(value: str) -> str:
    date.fromisoformat(value if len(value) > len("12-25") else f"{LEAP_YEAR}-{value}")
    return value


def _sorted(values: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(sorted(set(values)))


Instant = Annotated[AwareDatetime, AfterValidator(_instant)]
Clock = Annotated[time, AfterValidator(_clock)]
Positions = AfterValidator(_positions)


def seconds_of(clock: time) -> int:
    return clock.hour * 3600 + clock.minute * 60 + clock.second


def clock_at(seconds: int) -> time:
    return time(seconds // 3600, seconds // 60 % 60, seconds % 60)


class Part(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @pydantic.model_serializer(mode="wrap")
    def _without_defaults(self, dump: pydantic.SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # A return annotation would replace the model's JSON schema.
        return {name: value for name, value in dump(self).items() if value}

    def changed(self, **fields: object) -> Self:
        """A copy with other values, which unlike `model_copy` are validated."""
        return self.model_validate(dict(self) | fields)


class Window(Part):
    """Evenly spaced times of day, both ends included.

    They follow the wall clock through a clock change, as cron's `*` does, unless they are `fixed`.
    """

    first: Clock
    last: Clock
    every_minutes: Annotated[StrictInt, Field(ge=1, lt=1440)]
    fixed: StrictBool = False

    @pydantic.model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.last < self.first:
            raise ValueError("a window cannot end before it starts; split it in two at midnight")
        return self

    @property
    def seconds(self) -> range:
        return range(seconds_of(self.first), seconds_of(self.last) + 1, self.every_minutes * 60)


class Rule(Part):
    """Times of day, on the days that meet every condition given. Negative positions count from the end."""

    times: Annotated[tuple[Clock, ...], Field(max_length=MOST_TIMES)] = ()
    windows: Annotated[tuple[Window, ...], Field(max_length=MOST_TIMES)] = ()
    weekdays: tuple[Weekday, ...] = ()
    nth: Annotated[tuple[Annotated[StrictInt, Field(ge=-5, le=5)], ...], Positions] = ()
    days: Annotated[tuple[Annotated[StrictInt, Field(ge=-28, le=31)], ...], Positions] = ()
    skip_short_months: StrictBool = False
    working_days: Annotated[tuple[Annotated[StrictInt, Field(ge=-23, le=23)], ...], Positions] = ()
    months: Annotated[tuple[Annotated[StrictInt, Field(ge=1, le=12)], ...], AfterValidator(_sorted)] = ()

    @pydantic.field_validator("times", "windows", "weekdays")
    @classmethod
    def _in_order(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        def place(value: Window | time | Weekday) -> Any:
            if isinstance(value, Window):
                return value.first, value.last, value.every_minutes, value.fixed
            return value if isinstance(value, time) else WEEKDAYS.index(value)

        return tuple(sorted(set(values), key=place))

    @pydantic.model_validator(mode="after")
    def _coherent(self) -> Self:
        if not self.times and not self.windows:
            raise ValueError("a rule needs times or windows")
        if self.nth and (self.days or not self.weekdays):
            raise ValueError("nth needs weekdays, and cannot go with days")
        if self.working_days and (self.days or self.weekdays):
            raise ValueError("working_days cannot go with days or weekdays")
        if self.skip_short_months and max(self.days, default=0) <= 28:
            raise ValueError("skip_short_months needs a day from 29 to 31")
        return self


class Stride(Part):
    """Keeps one day, week, month or year in every `count`. Weeks begin on Monday."""

    count: Annotated[StrictInt, Field(ge=2, le=LONGEST_STRIDE)]
    unit: Literal["day", "week", "month", "year"]

    def suits(self, rule: Rule) -> bool:
        """Whether the rule chooses its days within this unit."""
        by_month = bool(rule.days or rule.nth or rule.working_days)
        if self.unit in ("day", "week"):
            return not by_month and (self.unit == "day" or bool(rule.weekdays))
        return by_month and (self.unit == "month" or bool(rule.months))


class Schedule(Part):
    """When an automation fires: `once`, `every_seconds` or by calendar `rules`."""

    timezone: Annotated[str, AfterValidator(zones.validated)]
    once: Instant | None = None
    every_seconds: Annotated[StrictInt, Field(ge=1, le=LONGEST_INTERVAL)] | None = None
    rules: Annotated[tuple[Rule, ...], Field(max_length=MOST_RULES)] = ()
    every: Stride | None = None
    anchor: Instant | None = None
    skip_holidays: Annotated[str, AfterValidator(places.validated)] | None = None
    skip_dates: Annotated[
        tuple[
            Annotated[
                str, Field(pattern=r"^((19|20|21)[0-9]{2}-)?[0-9]{2}-[0-9]{2}$"), AfterValidator(_real_date)
            ],
            ...,
        ],
        Field(max_length=MOST_SKIPPED),
        AfterValidator(_sorted),
    ] = ()
    start: Instant | None = None
    end: Instant | None = None
    count: Annotated[StrictInt, Field(ge=1, le=MOST_FIRINGS)] | None = None
    counted_from: Instant | None = None

    @pydantic.model_validator(mode="after")
    def _coherent(self) -> Self:
        if sum(map(bool, (self.once, self.every_seconds, self.rules))) != 1:
            raise ValueError("give exactly one of once, every_seconds and rules")
        if not self.rules and (self.every or self.skip_holidays or self.skip_dates):
            raise ValueError("every, skip_holidays and skip_dates need rules")
        if self.once and (self.start or self.end or self.count):
            raise ValueError("once cannot go with start, end or count")
        if bool(self.anchor) != bool(self.every or (self.every_seconds and not self.start)):
            raise ValueError("anchor is needed with every, or every_seconds without start, and only then")
        if bool(self.counted_from) != bool(self.count and not self.start):
            raise ValueError("counted_from is needed with a count that has no start, and only then")
        if self.every and not all(self.every.suits(rule) for rule in self.rules):
            raise ValueError(f"those days cannot repeat every {self.every.count} {self.every.unit}s")
        if self.start and self.end and self.end < self.start:
            raise ValueError("it ends before it starts")
        return self

    @property
    def tzinfo(self) -> tzinfo:
        return zones.tzinfo_of(self.timezone)

    @property
    def one_off(self) -> bool:
        return self.once is not None
