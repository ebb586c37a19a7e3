"""The grammar: a phrase is a run of clauses in any order, and every token must belong to one."""

from parsy import Parser, alt, eof, peek, seq

from automations.schedule.said import Bound, Clause, Day, Facts, Pick, Span, Time, refusal
from automations.schedule.terms import (
    AND,
    ANY_WEEKDAYS,
    AT_TIMES,
    BARE_DAYS,
    CALENDAR_DATE,
    DATE,
    DATES,
    EDGES,
    LIMIT,
    LOOSE_SPAN,
    MARKED_TIME,
    MONTH,
    MONTHS,
    NUMBER,
    ORDINAL,
    PART,
    PERIOD,
    PICK,
    REST_OF,
    SPAN,
    TIME,
    TO,
    UNIT,
    WEEKDAY,
    WEEKDAYS,
    alone,
    date_range,
    maybe,
    several,
    span_of,
    times_from,
    unless,
    where,
    word,
)
from automations.schedule.tokens import Token

EACH: Facts = {"each": True}


def fact(subject: str, parser: Parser) -> Parser:
    return parser.map(lambda value: {subject: value})


def together(*parsers: Parser) -> Parser:
    return seq(*parsers).map(lambda some: {key: value for facts in some for key, value in facts.items()})


# How often.


def _cadence(count: int, unit: str) -> Facts:
    if unit == "fortnight":
        count, unit = count * 2, "week"
    span = span_of((count, unit))
    assert span is not None
    return EACH | ({"repeat": (count, unit)} if span.days or span.months else {"interval": span.seconds})


def _interval(span: Span) -> Facts:
    return EACH | {"interval": span.days * 86_400 + span.seconds}


_STEP = word("other").result(2) | where(ORDINAL, lambda n: n > 1) | NUMBER << maybe("-")
_EVERY_SO_OFTEN = alt(
    where(LOOSE_SPAN, lambda span: span.seconds and not span.months).map(_interval),
    seq(_STEP.optional(1), UNIT).combine(_cadence) << unless(word("andhalf")),
    seq(word("other").result(2) | NUMBER, WEEKDAYS).combine(
        lambda count, weekdays: _cadence(count, "week") | {"pick": Pick(weekdays), "alternate": True}
    ),
)
_PER = word("a every /") | word("in") >> word("a")
_HOW_MANY = word("once").result(1) | NUMBER << word("times")
_CADENCE = alt(
    # "Every 1st day of the month" and "every day 15 of the month" choose days.
    maybe("once of in on")
    >> word("every")
    >> unless(ORDINAL >> word("day") >> word("of in every") | word("day") >> NUMBER >> word("of"))
    >> _EVERY_SO_OFTEN,
    seq(_HOW_MANY << _PER, UNIT).combine(lambda count, unit: _cadence(1, unit) | {"frequency": count}),
    word("once") >> peek(word("every")).result(EACH),
    (NUMBER << word("day") << _PER << word("week")).map(lambda days: EACH | {"days_a_week": days}),
    word("biweekly").result(_cadence(2, "week") | {"biweekly": True}),
    word("at in on") >> where(SPAN, lambda span: span.seconds).map(_interval) << word("intervals"),
    (word("of") >> maybe("a") | word("in") >> unless(word("week")))
    >> word("week month quarter year").map(lambda unit: _cadence(1, unit)),
)

# At what time.

_PARTS = several(alone(PART), AND >> maybe("in at"))
_PLURAL_PARTS = several(alone(word("mornings afternoons evenings nights").map(lambda part: part[:-1])))


def _in_parts(parts: tuple[str, ...], times: tuple[Time, ...]) -> Facts:
    if not times:
        return {"parts": parts}
    if len(parts) > 1:
        return {"parts": parts, "times": times}
    return {"times": tuple(time._replace(part=time.part or parts[0]) for time in times)}


_WINDOW_ENDS = seq(maybe("from") >> TIME << TO, TIME) | seq(word("between") >> TIME << word("and - to"), TIME)
_WINDOW = together(
    fact("windows", several(alone(_WINDOW_ENDS))) << unless(word("of")),
    word("fixed").result({"fixed": True}).optional({}),
)
_MINUTE_OF_HOUR = word("MINUTE") << maybe("minute") << (word("past after") >> maybe("hour")).optional()
_MINUTES_PAST = several(alone(NUMBER)) << maybe("minute") << word("past after") << unless(TIME)
_MINUTES = several(
    maybe("at on")
    >> alt(
        alone(_MINUTE_OF_HOUR),
        word("minute") >> several(alone(NUMBER)),
        several(alone(ORDINAL)) << word("minute") << peek(word("of")),
        _MINUTES_PAST << maybe("hour"),
        alone(NUMBER << maybe("minute") << word("to before") << (word("hour") | unless(TIME))).map(
            lambda early: (60 - early[0],)
        ),
    )
)
_BARE_TIMES = times_from(where(TIME, lambda time: time.hour <= 12 or (time.exact and not time.digital)))
_TIME_OF_DAY = alt(
    maybe("at") >> fact("minutes", _MINUTES) << maybe("of"),
    word("at") >> fact("minutes", alone(NUMBER)) << word("minute") << peek(eof | word("every , of")),
    _WINDOW,
    maybe("in")
    >> word("officehours").result({"windows": ((Time(9, exact=True), Time(17)),), "office_hours": True}),
    word("allday").result({"all_day": True}),
    fact("times", AT_TIMES),
    word("every") >> fact("times", times_from(MARKED_TIME)).map(lambda facts: facts | EACH),
    together(
        word("every") >> _STEP.optional(1).map(lambda count: _cadence(count, "day")),
        seq(_PARTS, AT_TIMES.optional(())).combine(_in_parts),
    ),
    word("vague").result({"vague": True}),
    maybe("in at on") >> seq(_PARTS, AT_TIMES.optional(())).combine(_in_parts),
    maybe("in at on") >> seq(_PLURAL_PARTS, AT_TIMES.optional(())).combine(_in_parts).map(lambda f: f | EACH),
)

# From when, until when and how many times.

_BOUND = alt(
    seq(LIMIT | word("on in") >> LIMIT, (maybe(",") >> AT_TIMES).optional(())).combine(Bound),
    seq(times_from(word("at") >> TIME) | AT_TIMES | _BARE_TIMES, (maybe("on") >> DATE).optional()).combine(
        lambda times, day: Bound(day, times)
    ),
)
_DATED = where(_BOUND, lambda bound: bound.day)
_FIRM = where(LIMIT, lambda day: day.month or day.ahead is not None or day.which or day.year)
# "From Monday to Friday" and "from the 1st to the 5th" choose days in every week or month.
_RUN_OF_DAYS = word("from") >> (
    WEEKDAY >> TO >> WEEKDAY << unless(CALENDAR_DATE)
    | ORDINAL >> TO >> ORDINAL << unless(maybe("of") >> MONTH)
)


def _from_to(first: Day, last: Day) -> Facts:
    return {"start": Bound(first), "end": Bound(last)}


_COUNT = NUMBER << word("times") << unless(word("every a / on"))
_LIMITS = alt(
    word("from starting") >> maybe("on") >> date_range(TO, _FIRM).combine(_from_to),
    word("between") >> date_range(word("and"), _FIRM).combine(_from_to),
    maybe("on") >> date_range(TO, DATE).combine(_from_to),
    together(word("from starting") >> fact("start", _DATED), word("to -") >> fact("end", _BOUND)),
    word("from") >> word("now") >> TO >> fact("end", _BOUND),
    word("starting") >> fact("minutes", _MINUTES),
    word("starting start") >> unless(word("of")) >> _WINDOW,
    word("starting start from")
    >> unless(_WINDOW)
    >> fact("start", _BOUND)
    << (word("onwards") | word("on") >> peek(eof | word(","))).optional(),
    # "Until next month" stops when that month begins, and says so.
    word("until")
    >> fact(
        "end",
        where(PERIOD, lambda day: day.unit and day.which != "this").map(lambda day: Bound(day, (), True)),
    ),
    word("until") >> unless(where(PERIOD, lambda period: period.unit)) >> fact("end", _BOUND),
    word("through ending end") >> fact("end", _BOUND),
    maybe("starting") >> word("after") >> fact("start", CALENDAR_DATE.map(lambda day: Bound(day, (), True))),
    word("ending") >> word("after") >> fact("end", CALENDAR_DATE.map(Bound)),
    word("before")
    >> fact("end", where(_FIRM, lambda day: not day.edge).map(lambda day: Bound(day, (), True))),
    maybe("for in") >> fact("end", REST_OF.map(Bound)),
    (word("ending end") >> word("after") | word("for") >> maybe("until") | word("until")).optional()
    >> maybe("a")
    >> maybe("max")
    >> maybe("of next coming")
    >> fact("count", _COUNT | word("times") >> NUMBER)
    << maybe("max"),
    word("for") >> maybe("next coming") >> fact("day_count", NUMBER) << _PLURAL_PARTS,
    word("for") >> word("until") >> fact("lasting", SPAN),
    word("for") >> word("coming") >> fact("lasting", LOOSE_SPAN),
    (word("for") >> maybe("a") >> word("max") >> maybe("of") >> fact("lasting", SPAN)),
    (word("for") >> maybe("next") | word("ending") >> word("after")) >> fact("lasting", SPAN) << maybe("max"),
    # "Five times, then stop".
    word("ending") >> eof.result({}),
    word("next") >> fact("lasting", SPAN),
    seq(
        (word("for") >> maybe("next coming") | maybe("on") >> word("next")) >> NUMBER,
        peek(word("repeating weekday workday")) >> WEEKDAYS,
    ).combine(lambda count, weekdays: EACH | {"day_count": count, "pick": Pick(weekdays)}),
)

# What to leave out.

_HOLIDAYS = seq(
    maybe("a") >> maybe("REGION"),
    word("holidays") >> (maybe("in for of ,") >> word("REGION")).optional(),
)
_ONE_EXCEPTION = maybe("on in for at") >> alt(
    where(_HOLIDAYS, lambda regions: not all(regions)).combine(lambda a, b: (("holidays", a or b),)),
    maybe("from") >> alone(date_range(TO, CALENDAR_DATE).tag("dates")),
    word("between") >> alone(date_range(word("and"), CALENDAR_DATE).tag("dates")),
    DATES.map(lambda days: tuple(("dates", (day, day)) for day in days))
    << (word("of") >> word("every") >> word("year")).optional(),
    alone(PERIOD.map(lambda period: (period, period)).tag("dates")),
    maybe("a") >> alone(ANY_WEEKDAYS.tag("weekdays")),
    alone(MONTHS.tag("months")),
)
_EXCEPTIONS = word("except") >> fact("except", several(_ONE_EXCEPTION, maybe(",") >> word("or") | AND))

# On which days.


def _every_pick(pick: Pick) -> Facts:
    return EACH | {"pick": pick, "every_nth": bool(pick.nth)}


_DAYS = alt(
    maybe("on for") >> fact("dates", DATES),
    maybe("of in for on") >> fact("period", PERIOD),
    maybe("on") >> word("every") >> fact("dates", DATES).map(lambda facts: facts | EACH),
    maybe("on at") >> word("every") >> PICK.map(_every_pick),
    maybe("on at for") >> peek(word("repeating weekday workday")) >> PICK.map(_every_pick),
    maybe("on at for") >> fact("pick", PICK),
    word("on") >> fact("pick", BARE_DAYS),
    maybe("of in") >> word("every") >> fact("months", MONTHS).map(lambda facts: facts | EACH),
    maybe("of in for on") >> (word("month") >> word("of")).optional() >> fact("months", MONTHS),
    word("if") >> maybe("a") >> fact("only_on", ANY_WEEKDAYS),
    word("shortmonths").result({"skip_short_months": True}),
)

CLAUSE = alt(
    _EXCEPTIONS,
    fact("except", _ONE_EXCEPTION << word("excluded")),
    word("including") >> fact("including", several(WEEKDAYS | word("holidays").result(()))),
    together(_CADENCE << maybe(","), word("at on") >> fact("pick", EDGES) << unless(word("of"))),
    _CADENCE,
    unless(_RUN_OF_DAYS) >> _LIMITS,
    unless(word("on").optional() >> MONTH | DATES | BARE_DAYS >> word("of") | SPAN >> word("later"))
    >> _TIME_OF_DAY,
    _DAYS,
    _HOW_MANY.map(lambda count: {"a_day": count}) << peek(word("every") | maybe("on") >> word("repeating")),
    word("once").result({"once": True}),
    word("repeating").result(EACH),
    fact("times", _BARE_TIMES) << peek(word("every")),
    fact("times", _BARE_TIMES).map(lambda facts: facts | {"bare_time": True}),
)
JOINERS = (";", "and", ",", "/", "-")


def clauses_of(tokens: list[Token], text: str) -> list[Clause]:
    """Every clause of the phrase, or a refusal that quotes from the first word that fits none."""
    clauses: list[Clause] = []
    if sum(token.kind == "once" for token in tokens) > 1:
        # "Twice a day, once at 9 and once at 5".
        tokens = [token for token in tokens if token.kind != "once"]
    index = 0
    while True:
        joiners = set()
        while index < len(tokens) and tokens[index].kind in JOINERS:
            joiners.add(tokens[index].kind)
            index += 1
        if index == len(tokens):
            if "and" in joiners or not clauses:
                raise refusal(text)
            return clauses
        result = CLAUSE(tokens, index)
        if not result.status:
            raise refusal(text[tokens[index].start :])
        said = text[tokens[index].start : tokens[result.index - 1].end]
        clauses.append(Clause(result.value, next((kind for kind in JOINERS if kind in joiners), None), said))
        index = result.index
