"""The many ways of saying a thing, each mapped to the few words that the grammar knows."""

from automations.schedule.wording import DAY_NAMES, MONTH_NAMES

# The grammar's words, then what people type for them. A hyphen may stand for any space.
SAYINGS = {
    "": "the, please, pls, plz, thanks, thank you, run, it, this should run, should, send, post, do it, "
    "remind me, remind us, schedule, scheduled, sharp, exactly, precisely, promptly, on the dot, only, just, "
    "around, about, approx, approximately, roughly, ish, inclusive, included, in all, in total, total, "
    "altogether, forever, indefinitely, from now on, going forward, starting now, starting from now, "
    "starting immediately, beginning now, with no end date, no end date, until further notice, both, "
    "calendar, without fail, like, but only, timezone, time zone, tz, "
    "can you, could you, would you, i'd like, i would like, we'd like, i want, we want, i need, we need, "
    "make it, set it to, set it for, change it to, have it, let's, let's do, let's say, say, do, do this, "
    "run this, send this, to run, running, runs it, it runs, fire, trigger, execute, ping me, send me, "
    "notify me, ideally, preferably, ok, okay, would be great, is fine, specifically, ongoing, continuously, "
    "non stop, year round, all year, all year round, every time",
    "max": "max, maximum, maximum of, at most, no more than, limit, limited to",
    "vague": "early, late, during the day, throughout the day, bright and early",
    "sametime": "same time, this time, the same time",
    "every": "every, each, per, every single, each and every, evry, ev, all",
    "repeating": "repeat, repeats, repeating, repeated, recurring, recurs, always",
    "other": "other",
    "every other": "alternate, alternating, every alternate, each alternate, every alternating",
    "a": "a, an",
    "at": "at, @, by, at around, at about, ~",
    "on": "on, on a",
    "in": "in, during, throughout, for the month of, in the month of, during the month of",
    "of": "of",
    "for": "for, over",
    "and": "and, &, +, plus, also, and also, as well as, and again, then, and then, again, then again, n",
    ",": "(, ), [, ], :, ., !, ?, |",
    "/": "/",
    ";": ";",
    "-": "-, .., ...",
    "or": "or, nor",
    "to": "to, →, ->",
    "through": "through, thru, from now through, between now and",
    "until": "until, till, til, untill, up to, up until, up till, up to and including, until and including, "
    "from now until, from now till, from now to, through to, "
    "through and including, thru to",
    "ending": "ending, ends, end on, end at, stopping, stops, stop, finishing, expires, expiring, last run, "
    "end date, end by",
    "for coming": "for the next, over the next, for the coming, during the next",
    "from": "from",
    "between": "between, btwn, between the hours of",
    "starting": "starting, starts, starting from, starting with, beginning with, commencing, effective, "
    "as of, as from, first run, first one, start date, start from, begins, effective from",
    "start": "start, beginning, begin",
    "end": "end, close",
    "at end at": "at the end at",
    "onwards": "onwards, onward",
    "before": "before, prior to",
    "after": "after",
    "past": "past",
    "except": "except, excluding, exclude, excl, but, but not, not, never, but never, skip, skipping, skips, "
    "apart from, other than, besides, without, minus, bar, save, with the exception of, not including, no, "
    "but skip, but skipping, but excluding, unless it is, unless it's, unless its, aside from, and not",
    "if": "if it is, if it's, when it is, when it's, that falls on, if it falls on, when it falls on",
    "except on": "that isn't, that is not, that aren't, that are not, if it's not, if it is not, if not",
    "once": "once, one time, 1 time, one off, oneoff, a single time, once off",
    "2 times": "twice",
    "3 times": "thrice",
    "1 times": "1 run, one run",
    "times": "times, x, ×, runs, occurrences, occasions, repetitions, more times",
    "this": "this, current",
    "coming": "coming, upcoming, this coming, this upcoming",
    "next": "next, following",
    "last": "last, final, very last",
    "1st": "very first",
    "2nd last": "penultimate, next to last, last but one",
    "rest": "rest of, remainder of",
    "today": "today, later today, tdy",
    "today night": "tonight, tonite, later tonight",
    "tomorrow": "tomorrow, tmrw, tmr, tmw, tomorow, tommorow, tommorrow, tomoz, 2moro",
    "overmorrow": "day after tomorrow",
    "now": "now, right now",
    "later": "later, time, from now, hence, ' time, 's time",
    "sec": "seconds, secs, sec, s",
    "minute": "minute, minutes, min, mins, m, mn",
    "hour": "hour, hours, hr, hrs, h",
    "day": "day, days, d",
    "week": "week, weeks, wk, wks, w",
    "fortnight": "fortnight, fortnights",
    "month": "month, months, mo, mos, mth, mths",
    "quarter": "quarter, quarters, qtr",
    "year": "year, years, yr, yrs, annum",
    "every minute": "minutely",
    "every hour": "hourly, hrly, on an hourly basis",
    **{f"every {hours} hour": f"{hours} hourly" for hours in (2, 3, 4, 6, 8, 12)},
    "every 30 minute": "half hourly, every half hour, every half an hour, each half hour, every 1/2 hour",
    "every 15 minute": "quarter hourly, every quarter hour, every quarter of an hour, each quarter hour, "
    "every quarter of the hour",
    "30 minute": "half an hour, a half hour, half hour",
    "15 minute": "a quarter of an hour, quarter of an hour, a quarter hour",
    "12 hour": "half a day, half day",
    "6 month": "half a year, half year",
    "andhalf": "and a half, ½",
    "half": "half",
    "30 minute past": "half past",
    "15 minute past": "quarter past, a quarter past, quarter after, a quarter after",
    "15 minute to": "quarter to, a quarter to, quarter till, a quarter till, quarter til, "
    "a quarter before, quarter before",
    ":00": "on the hour, top of the hour, on the full hour, hour mark",
    ":00 every hour": "top of every hour, top of each hour, start of every hour, start of each hour, "
    "beginning of every hour, beginning of each hour, every full hour, "
    "every hour on the dot, every hour,on the dot, hourly on the dot, every hour sharp",
    ":00 every 2 hour": "every even hour, on even hours",
    "every 2 hour from 01:00 to 23:00": "every odd hour, on odd hours",
    ":30": "on the half hour, on the half, bottom of the hour",
    ":30 every hour": "bottom of every hour, bottom of each hour",
    ":00 and :30": "on the hour and half hour, on the hour and the half hour",
    ":00 and :15 and :30 and :45": "on the quarter hour",
    "every day": "daily, everyday, on a daily basis, all week, all week long, every day of the week, "
    "each day of the week, day by day, 365 days a year",
    "every morning": "every a.m., every am, each a.m., each am",
    "every month ,": "every month's, each month's",
    "45 minute": "three quarters of an hour",
    "every night": "nightly, overnight",
    "every week": "weekly, wkly, on a weekly basis",
    "every 2 week": "fortnightly",
    "biweekly": "biweekly, bi weekly",
    "every month": "monthly, on a monthly basis",
    "every quarter": "quarterly, qtrly, on a quarterly basis, every quarter of the year",
    "every 6 month": "semiannually, semi annually, half yearly, semiannual, semi annual",
    "2 times a month": "semimonthly, semi monthly",
    "every year": "yearly, annually, annual, on a yearly basis, on an annual basis",
    "end of month": "month end, monthend, eom, month's end, month ends",
    "end of week": "eow",
    "end of quarter": "quarter end, eoq",
    "end of year": "year end, eoy",
    "start of month": "month start",
    "start of quarter": "quarter start",
    "15th of month": "mid month, middle of the month, middle of every month, middle of each month",
    "weekday": "weekday, weekdays, week day, week days, wkday, wkdays, during the week, "
    "during the work week, during the working week",
    "every weekday": "every day of the working week, every day of the work week, each day of the work week, "
    "every day of the workweek, each day of the working week",
    "weekday night": "weeknight, weeknights, week night, week nights",
    "workday": "workday, workdays, work day, work days, working day, working days, business day, "
    "business days, biz day, biz days",
    "weekend": "weekend, weekend day",
    "repeating weekend": "weekends, weekend days, wknds",
    "excluded": "excluded, excepted, off, skipped",
    "including": "including, incl, even, even on, including on",
    "officehours": "business hours, office hours, working hours, work hours",
    "allday": "all day, all day long, around the clock, round the clock, 24/7",
    "morning": "morning, morn",
    "afternoon": "afternoon, arvo",
    "evening": "evening",
    "night": "night, nite",
    "mornings": "mornings",
    "afternoons": "afternoons",
    "evenings": "evenings",
    "nights": "nights",
    "am": "am, a.m, a.m.",
    "pm": "pm, p.m, p.m.",
    "oclock": "o'clock, oclock, o clock",
    "oh": "oh, o",
    "noon": "noon, midday, mid day, noontime, high noon",
    "midnight": "midnight, mid night",
    "lunchtime": "lunchtime, lunch time, lunch",
    "repeating lunchtime": "lunchtimes",
    "100": "hundred, a hundred, one hundred",
    "dayend": "eod, cob, end of day, end of the day, close of business, end of business, "
    "end of the workday, end of the working day, end of business day",
    "dayend every day": "end of every day, end of each day",
    "dayend every workday": "end of every workday, end of each workday, end of every working day, "
    "end of each working day, end of each business day, end of every business day",
    "daystart": "first thing, start of day, start of the day, start of business",
    "holidays": "holidays, holiday, public holidays, public holiday, bank holidays, bank holiday, "
    "national holidays, national holiday, statutory holidays, official holidays, hols",
    "shortmonths": "skipping shorter months",
    "intervals": "intervals, interval",
    "fixed": "as fixed times",
    "december 25": "christmas, christmas day, xmas",
    "december 24": "christmas eve",
    "december 26": "boxing day",
    "december 31": "new year's eve, new years eve",
    "january 1": "new year's day, new years day, new year's, new years",
    "monday": "mon, mondy, mons",
    "tuesday": "tue, tues, tu",
    "wednesday": "wed, weds, wensday",
    "thursday": "thu, thur, thurs, th",
    "friday": "fri, fr, fris",
    "saturday": "sat, sa, sats",
    "sunday": "sun, su, suns",
    "monday - friday": "monfri, mtwtf, mtwthf",
    "monday and wednesday and friday": "mwf",
    "monday and wednesday": "mw",
    "tuesday and thursday": "tth, tuth",
    "september": "sept",
    **{f"repeating {name.lower()}": f"{name}s, {name}'s, {name[:3]}'s".lower() for name in DAY_NAMES},
}

ON_DEMAND = (
    r"(?:(?:it )?(?:runs?|only|just|trigger(?:ed)?) )*"
    r"(?:on[ -]?demand|manual(?:ly)?(?: (?:run|trigger(?:ed)?|runs))?|no (?:fixed |set |regular |recurring )?schedule|"
    r"none|off|nothing|i(?:'ll| will) (?:run|trigger|start) it(?: myself)?|"
    r"never|unscheduled|"
    r"not scheduled|ad[ -]?hoc|by hand|(?:up)?on request|as needed|when (?:asked|needed|requested|triggered)|"
    r"when(?:ever)? (?:i|we) (?:ask|say so|run it|trigger it|want|need it)(?: for it)?|"
    r"(?:don't|do not) schedule(?: it)?|without a schedule|not on a schedule|no schedule at all)(?: only)?"
)

# These are days only in a list or range of days: alone, "m" is a minute and "mo" a month.
INITIALS = {"m": 0, "mo": 0, "t": 1, "w": 2, "we": 2, "f": 4}

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"


def sayings() -> dict[str, str]:
    """Every word or phrase that is understood, with what it stands for."""
    table = {name.lower(): name.lower() for name in (*DAY_NAMES, *MONTH_NAMES)}
    table |= {name[:3].lower(): name.lower() for name in MONTH_NAMES}
    small, ordinals = _SMALL.split(), _ORDINALS.split()
    table |= {word: str(number) for number, word in enumerate(small)}
    table |= {word: f"{number}th" for number, word in enumerate(ordinals, 1)}
    for tens, word in enumerate(_TENS.split(), 2):
        table |= {word: f"{tens}0", f"{word[:-1]}ieth": f"{tens}0th"}
        for unit in range(1, 10):
            table[f"{word} {small[unit]}"] = f"{tens}{unit}"
            table[f"{word} {ordinals[unit - 1]}"] = f"{tens}{unit}th"
    for hour in range(1, 13):
        # Written with a hyphen, "nine-thirty" would otherwise be a range.
        spoken = {"fifteen": 15, "thirty": 30, "forty five": 45}
        table |= {f"{small[hour]} {word}": f"{hour} {minute}" for word, minute in spoken.items()}
    table |= {saying: words for words, typed in SAYINGS.items() for saying in typed.split(", ")}
    return table | {",": ","}
