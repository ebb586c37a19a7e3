"""The grammar's smaller pieces: numbers, lengths of time, times of day, days and dates.

They are parsy parsers over tokens. Alternatives are tried in order, so longer forms come first.
"""

from collections.abc import Callable, Sequence
from typing import Any

from parsy import Parser, Result, alt, fail, peek, seq, success

from automations.schedule.model import FIRST_YEAR, LAST_YEAR, MOST_SKIPPED
from automations.schedule.said import Day, Pick, Span, Time
from automations.schedule.tokens import Token


class _Miss(Result):  # type: ignore[misc]
    """A failure that keeps no list of what was expected. Refusals never show it, and it is costly to merge."""

    def aggregate(self, other: Result | None) -> Result:
        return self

    def __bool__(self) -> bool:
        return False  # so that other results have nothing to merge in either


_MISS = _Miss(False, -1, None, -1, frozenset())


def word(kinds: str) -> Parser:
    """Any one of these kinds of token, giving its value."""
    wanted = frozenset(kinds.split())

    def parse(tokens: Sequence[Token], index: int) -> Result:
        if index < len(tokens) and tokens[index].kind in wanted:
            value = tokens[index].value
            return Result.success(index + 1, tokens[index].kind if value is None else value)
        return _MISS

    return Parser(parse)


def maybe(kinds: str) -> Parser:
    return word(kinds).optional()


def unless(parser: Parser) -> Parser:
    return parser.should_fail("something else")


def where(parser: Parser, test: Callable[[Any], object]) -> Parser:
    return parser.bind(lambda value: success(value) if test(value) else fail("another value"))


def several(item: Parser, separator: Parser | None = None) -> Parser:
    """A list whose items each give a list. Its length is bounded, so that backtracking stays cheap."""
    rest = ((separator or AND) >> item).at_most(MOST_SKIPPED)
    return seq(item, rest).combine(lambda first, others: tuple(x for some in (first, *others) for x in some))


def alone(parser: Parser) -> Parser:
    return parser.map(lambda value: (value,))


def run_of(item: Parser, size: int, base: int) -> Parser:
    """An item, or a range of them that may wrap round, such as Friday to Monday."""

    def between(first: int, last: int) -> tuple[int, ...]:
        return tuple((first - base + n) % size + base for n in range((last - first) % size + 1))

    ends = seq(maybe("from") >> item, TO >> item) | seq(word("between") >> item, word("and") >> item)
    run = where(ends, lambda pair: pair[0] != pair[1]).combine(between)
    # "Mondays until Friday" gives an end, and so does "Monday until Friday 5 March".
    ending = word("repeating") >> item >> word("until") >> unless(word("repeating"))
    return unless(ending) >> run << unless(MONTH >> word("NUMBER ORDINAL")) | alone(item)


AND = word(",") >> maybe("and") | word("and /")
TO = word("- to through until")
NUMBER = word("NUMBER").map(int)
ORDINAL = word("ORDINAL")
MONTH = word("MONTH")
WEEKDAY = word("WEEKDAY")

# Lengths of time.

SPANS = {
    "sec": Span(seconds=1),
    "minute": Span(seconds=60),
    "hour": Span(seconds=3600),
    "day": Span(days=1),
    "week": Span(days=7),
    "fortnight": Span(days=14),
    "month": Span(months=1),
    "quarter": Span(months=3),
    "year": Span(months=12),
}
UNIT = word(" ".join(SPANS))
_HALF = word("andhalf").result(0.5).optional(0)
_AMOUNT = seq(NUMBER | word("DECIMAL") | word("a").result(1), _HALF).map(sum) << maybe("-")


def span_of(*lengths: tuple[float, str]) -> Span | None:
    """The sum of some lengths, unless it holds a fraction of a second, a day or a month."""
    parts = [round(sum(amount * SPANS[unit][i] for amount, unit in lengths), 6) for i in range(3)]
    return Span(*map(int, parts)) if all(part == int(part) for part in parts) else None


def _length(amount: Parser, unit: Parser) -> Parser:
    return seq(amount, unit, _HALF).combine(lambda number, name, half: (number + half, name))


def _span(first: Parser) -> Parser:
    def smaller(head: tuple[float, str]) -> Parser:
        below = {"hour": "minute", "minute": "sec", "day": "hour", "week": "day"}.get(head[1], "")
        tail = maybe("and") >> _length(_AMOUNT, word(below)) << unless(word("past after to before"))
        if head[1] == "hour":
            # "1h30" leaves its minutes unnamed.
            unnamed = where(NUMBER, lambda n: n in (15, 30, 45)) << unless(UNIT | word("times past after"))
            tail |= unnamed.map(lambda minutes: (minutes, "minute"))
        return tail.at_most(1).map(lambda rest: span_of(head, *rest))

    return where(first.bind(smaller), lambda span: span is not None)


SPAN = _span(_length(_AMOUNT, UNIT))
# "Every hour 30" could be ninety minutes or half past.
LOOSE_SPAN = unless(word("hour") >> NUMBER >> unless(UNIT)) >> _span(_length(_AMOUNT.optional(1), UNIT))

# Times of day.

PART = word("morning afternoon evening night")
_HALF_OF_DAY = word("am pm")
_MINUTES = where(NUMBER, lambda n: 0 <= n < 60)
_NAMED = {"noon": 12, "midnight": 0, "lunchtime": 12, "dayend": 17, "daystart": 9, "sametime": 0}
_COUNTED = UNIT | word("times workday weekday andhalf MONTH")


def _figures(text: str) -> Time:
    if len(text) <= 2:
        return Time(int(text), exact=text[0] == "0")
    return Time(int(text[:-2]), int(text[-2:]), exact=len(text) == 4, digital=True)


_NAMED_TIME = word(" ".join(_NAMED)).map(lambda name: Time(_NAMED[name], exact=True, named=name))
_TWELVE = where(word("NUMBER"), "12".__eq__) | where(word("CLOCK"), lambda t: t[:3] == (12, 0, 0))
_FIGURES = where(word("NUMBER"), lambda text: len(text) <= 4).map(_figures)
_HOUR = where(_FIGURES, lambda t: not t.digital)
_SPOKEN_MINUTES = word("oh") >> _MINUTES | where(word("NUMBER"), lambda t: len(t) == 2 and int(t) % 5 == 0)
_PLAIN = alt(
    (_TWELVE >> maybe("oclock pm")).optional() >> where(_NAMED_TIME, lambda t: t.named == "noon"),
    (_TWELVE >> maybe("oclock am")).optional() >> where(_NAMED_TIME, lambda t: t.named == "midnight"),
    _NAMED_TIME,
    (word("CLOCK") | _FIGURES).map(lambda t: t._replace(exact=True)) << word("hour") << unless(word("later")),
    word("CLOCK"),
    seq(_HOUR, _SPOKEN_MINUTES << unless(_COUNTED)).combine(lambda t, m: t._replace(minute=int(m))),
    _FIGURES << unless(UNIT | word("times andhalf") | MONTH >> unless(word("NUMBER ORDINAL"))),
)
_FROM_HOUR = _HOUR | _NAMED_TIME
_PAST = seq(_MINUTES << maybe("minute") << word("past after"), _FROM_HOUR).combine(
    lambda minute, t: t._replace(minute=minute, named=None)
) | word("half") >> _HOUR.map(lambda t: t._replace(minute=30))


def _before(minutes: Parser) -> Parser:
    return seq(minutes << word("to before"), _FROM_HOUR).combine(lambda early, t: t._replace(early=early))


def _with_half(clock: Parser) -> Parser:
    half = maybe("oclock") >> ((word("in") >> _HALF_OF_DAY) | _HALF_OF_DAY).optional()
    return seq(clock, half, (maybe("in at") >> PART).optional()).combine(
        lambda t, half, part: t._replace(half=half, part=part)
    )


TIME = _with_half(_PAST | _before(_MINUTES << word("minute")) | _PLAIN)
# "Ten to five" is a time only after "at"; elsewhere it is a window.
TIME_AFTER_AT = _with_half(_before(where(NUMBER, lambda n: n in (5, 10, 20, 25)))) | TIME


def is_marked(time: Time) -> bool:
    """Whether it could be nothing but a time of day, even with no "at" before it."""
    like_year = time.digital and time.hour in (19, 20, 21) and time.minute % 15
    return bool(time.half or time.part or time.named or ((time.digital or time.minute) and not like_year))


MARKED_TIME = peek(word("CLOCK")) >> TIME | where(TIME, is_marked)
_MORE_TIMES = (AND >> (word("at") >> TIME_AFTER_AT | TIME) << unless(TO >> TIME | word("past"))).at_most(60)


def times_from(first: Parser) -> Parser:
    return seq(first, _MORE_TIMES).combine(lambda head, rest: (head, *rest))


AT_TIMES = times_from(word("at") >> TIME_AFTER_AT | MARKED_TIME)

# Days of the week and of the month.

_ONE_WEEKDAY = maybe("repeating") >> WEEKDAY
_WEEK_ITEM = alt(
    run_of(_ONE_WEEKDAY, 7, 0),
    word("weekday workday").result((0, 1, 2, 3, 4)),
    maybe("repeating") >> word("weekend").result((5, 6)),
)
WEEKDAYS = several(_WEEK_ITEM, AND.optional() >> maybe("on"))
ANY_WEEKDAYS = several(_WEEK_ITEM, (maybe(",") >> word("or") | AND).optional() >> maybe("on"))
MONTHS = several(run_of(MONTH, 12, 1), AND.optional())

_POSITION = alt(
    (ORDINAL << maybe("-") << maybe("to from") << maybe("-") << word("last")).map(lambda n: -n),
    word("last").result(-1),
    ORDINAL,
)


def _numbers(item: Parser) -> Parser:
    ends = seq(maybe("from") >> item, TO >> item) | seq(word("between") >> item, word("and") >> item)
    return where(ends, lambda pair: pair[0] < pair[1] <= 31).combine(lambda a, b: tuple(range(a, b + 1)))


_FEW = where(NUMBER, lambda n: 1 <= n <= 28) << peek(word("day workday weekday"))
_POSITIONS = alt(
    where(ORDINAL, lambda n: n == 1) >> _FEW.map(lambda n: tuple(range(1, n + 1))),
    word("last") >> _FEW.map(lambda n: tuple(range(-n, 0))),
    _numbers(ORDINAL),
    alone(_POSITION),
)
DAY_NUMBER = where(NUMBER, lambda n: 1 <= n <= 31) << unless(_HALF_OF_DAY | word("oclock times minute hour"))
_DAY_NUMBERS = several(_numbers(DAY_NUMBER) | alone(DAY_NUMBER))
_NAMED_DAYS = several(alone(_ONE_WEEKDAY))
_NOT_A_DAY = unless(_ONE_WEEKDAY | word("workday weekday weekend week month quarter year hour minute"))
_DAYS = several(_POSITIONS << _NOT_A_DAY << maybe("day"), AND >> maybe("on"))
_MONTH_END = word("end") | word("last") >> word("day")
EDGES = several(word("start").result((1,)) | word("end").result((-1,))).map(lambda d: Pick(days=d, edge=True))

PICK = alt(
    seq(_NAMED_DAYS, where(ORDINAL, lambda n: n == 13) << unless(maybe("of") >> MONTH)).combine(
        lambda weekdays, day: Pick(weekdays=weekdays, days=(day,))
    ),
    seq(several(_POSITIONS), _NAMED_DAYS).combine(lambda nth, weekdays: Pick(weekdays=weekdays, nth=nth)),
    (several(_POSITIONS) << word("workday weekday")).map(lambda numbers: Pick(working_days=numbers)),
    (word("workday") >> _DAY_NUMBERS << peek(word("of"))).map(lambda numbers: Pick(working_days=numbers)),
    seq((NUMBER | word("a").result(1)).optional(1) << word("day") << word("before") << _MONTH_END).combine(
        lambda days: Pick(days=(-1 - days,))
    ),
    _DAYS.map(lambda days: Pick(days=days)),
    (word("day") >> _DAY_NUMBERS | _DAY_NUMBERS << peek(word("of"))).map(lambda days: Pick(days=days)),
    EDGES << peek(word("of")),
    WEEKDAYS.map(lambda weekdays: Pick(weekdays=weekdays)),
)
BARE_DAYS = _DAY_NUMBERS.map(lambda days: Pick(days=days))

# Dates.

YEAR = where(word("NUMBER"), lambda text: len(text) == 4 and FIRST_YEAR <= int(text) <= LAST_YEAR).map(int)
_IN_YEAR = (maybe(",") >> YEAR << unless(word("hour"))).optional()
_DAY_IN_MONTH = ORDINAL << unless(_ONE_WEEKDAY | word("workday weekday last")) | DAY_NUMBER
_MONTH_FIRST = seq(month=MONTH, day=_DAY_IN_MONTH, year=_IN_YEAR).combine_dict(Day)
_DAY_FIRST = seq(day=_DAY_IN_MONTH << maybe("of -"), month=MONTH, year=maybe("-") >> YEAR | _IN_YEAR)
CALENDAR_DATE = alt(
    word("DATE"),
    _MONTH_FIRST,
    # "1 January, April and July" is a day in each of several months.
    _DAY_FIRST.combine_dict(Day) << unless((AND | word("-")) >> MONTH << unless(_DAY_IN_MONTH)),
)
_WHICH = word("this next coming")
PERIOD = alt(
    seq(which=_WHICH, unit=word("week weekend month quarter year")).combine_dict(Day),
    seq(month=MONTH, year=YEAR).combine_dict(Day),
    _WHICH >> MONTH.map(lambda month: Day(month=month)),
)
_WEEK = where(PERIOD, lambda period: period.unit == "week")
_NEAR = {"today": 0, "tomorrow": 1, "overmorrow": 2}
DATE = alt(
    word("STAMP").map(lambda stamp: Day(stamp=stamp)),
    seq(maybe("this next") >> WEEKDAY << maybe(","), CALENDAR_DATE).combine(
        lambda weekday, day: day._replace(weekday=weekday)
    ),
    CALENDAR_DATE,
    word(" ".join(_NEAR)).map(lambda name: Day(ahead=Span(days=_NEAR[name]))),
    seq(SPAN << word("from after"), word("today tomorrow")).combine(
        lambda span, near: Day(ahead=span._replace(days=span.days + _NEAR[near]))
    ),
    seq(where(SPAN, lambda span: span in (Span(days=7), Span(days=14))) << word("on from"), WEEKDAY).combine(
        lambda span, weekday: Day(weekday=weekday, ahead=span)
    ),
    word("this") >> peek(PART).result(Day(ahead=Span())),
    seq(which=_WHICH, weekday=WEEKDAY).combine_dict(Day),
    seq(WEEKDAY << maybe("of"), _WEEK).combine(lambda weekday, week: week._replace(weekday=weekday)),
    seq(_WEEK << maybe("on"), WEEKDAY << unless((AND | TO) >> WEEKDAY)).combine(
        lambda week, weekday: week._replace(weekday=weekday)
    ),
    seq(WEEKDAY, where(ORDINAL, lambda n: n != 13) << _NOT_A_DAY << unless(word("of"))).combine(
        lambda weekday, day: Day(weekday=weekday, day=day)
    ),
    (word("in after") >> SPAN << maybe("later") | SPAN << word("later")).map(lambda span: Day(ahead=span)),
)
_WHOLE = alt(
    PERIOD,
    MONTH.map(lambda month: Day(month=month)),
    YEAR.map(lambda year: Day(year=year)),
)
_CURRENT = word("week month quarter year").map(lambda unit: Day(which="this", unit=unit))
_EDGE = word("start end") | (word("last") >> word("day")).result("end")
# What can follow "starting" or "until".
LIMIT = alt(
    DATE,
    seq(_EDGE << maybe("of"), _WHOLE | _CURRENT).combine(lambda edge, day: day._replace(edge=edge)),
    seq(ORDINAL << word("of"), where(PERIOD | _CURRENT, lambda period: period.unit == "month")).combine(
        lambda day, month: month._replace(day=day)
    ),
    (ORDINAL << _NOT_A_DAY << unless(word("of day"))).map(lambda day: Day(day=day)),
    WEEKDAY.map(lambda weekday: Day(weekday=weekday)),
    _WHOLE,
)
REST_OF = word("rest") >> (
    word("day today").result(Day(ahead=Span()))
    | PERIOD
    | _CURRENT
    | MONTH.map(lambda month: Day(month=month))
)


def date_range(separator: Parser, date: Parser) -> Parser:
    """Two dates, which may share their month: "10 to 15 January", "Jan 10-15"."""
    return alt(
        seq(_DAY_IN_MONTH << separator, _DAY_FIRST.combine_dict(Day)).combine(
            lambda day, last: (last._replace(day=day), last)
        ),
        seq(date << separator, date),
        seq(CALENDAR_DATE << separator, _DAY_IN_MONTH, _IN_YEAR).combine(
            lambda first, day, year: (first._replace(year=first.year or year), first._replace(day=day))
        ),
    )


_MORE_DAYS = alt(
    (AND >> ORDINAL << unless(maybe("of") >> MONTH)).times(1, 30),
    # A bare number after a comma alone could be an hour: "March 3, 9".
    seq(
        (word(",") >> DAY_NUMBER).at_most(29), maybe(",") >> word("and") >> DAY_NUMBER << unless(MONTH)
    ).combine(lambda some, last: [*some, last]),
).optional(())
DATES = several(
    alt(
        seq(several(alone(_DAY_IN_MONTH)) << maybe("of"), MONTH << unless(AND >> MONTH), _IN_YEAR).combine(
            lambda days, month, year: tuple(Day(year, month, day) for day in days)
        )
        << unless(word("-") >> MONTH | _DAY_IN_MONTH << unless(word("CLOCK"))),
        seq(_MONTH_FIRST, _MORE_DAYS).combine(
            lambda first, days: (first, *(first._replace(day=day) for day in days))
        ),
        alone(DATE),
    ),
    AND >> maybe("on"),
)
