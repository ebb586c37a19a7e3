"""Cron as typed, turned into rules. croniter reads the fields; the meaning is Debian cron's."""

import re
from collections.abc import Sequence
from typing import Any

from automations.schedule.model import DAY, WEEKDAYS, Rule, Window, clock_at
from automations.support.errors import Invalid

MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_NAME = "mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_TIME_FIELD = r"[\d*][\d*,/-]*"
_DAY_FIELD = rf"(?:[\d*?,/#lw-]|{_NAME})+"
PATTERN = re.compile(
    r"(?:(?:cron_)?tz=(?P<zone>\S+) |cron(?:tab)?(?: expression| schedule)?[ :(]+)?'?"
    rf"(?P<cron>@(?!noon)[a-z]+|{_TIME_FIELD} {_TIME_FIELD}(?: {_DAY_FIELD}){{3,5}})[')]*(?: (?P<rest>.+))?",
    re.IGNORECASE | re.ASCII,
)
# Clocks do not change between these hours, so there a run of fixed times is the same as a window.
DAYTIME = range(4 * 3600, 22 * 3600)
# Up to this many times read better as a list than as a window.
SHORT_LIST = 4


def rules_of(cron: str) -> tuple[list[Rule], list[str]]:
    """The rules for a cron line, and sentences about anything in it that may surprise."""
    from croniter import CroniterError, croniter

    fields = MACROS.get(cron.lower(), cron).lower().replace("?", "*").split()
    problem = Invalid(
        f"“{cron}” is not a cron line that I can read. Use five fields (minute, hour, day, month, weekday) "
        "or six with seconds first, such as “0 9 * * 1-5”."
    )
    if len(fields) not in (5, 6):
        raise problem
    second, minute, hour, day, month, weekday = ["0", *fields][-6:]

    def expanded(index: int, field: str) -> list[tuple[list[Any], dict[int, set[Any]]]]:
        # One item at a time: croniter takes "9-9" for every hour, and merges "1#2" with its neighbours.
        items = []
        for item in field.split(","):
            item = re.sub(r"^(\w+)-\1(/0*[1-9]\d*)?$", r"\1", item)
            item = re.sub(r"^(\w+)l$", r"l\1", item) if index == 4 and item != "l" else item
            line = ["*"] * 5
            line[index] = item
            try:
                values, nth = croniter.expand(" ".join(line))[:2]
            except (CroniterError, ValueError) as error:
                raise problem from error
            items.append((list(values[index]), nth))
        return items

    def values(index: int, field: str, everything: range) -> list[Any]:
        found = {value for values, _ in expanded(index, field) for value in values}
        return list(everything) if "*" in found else sorted(-1 if value == "l" else value for value in found)

    if "w" in day and day not in ("1w", "lw"):
        raise problem
    seconds = values(0, second, range(60))
    if len(seconds) > 1:
        raise Invalid(f"“{cron}” would run seconds apart, and the shortest gap allowed is 1 minute.")
    times = _times(
        values(1, hour, range(24)), values(0, minute, range(60)), seconds[0], "*" in (minute[0], hour[0])
    )
    months = values(3, month, range(1, 13))
    shared = {**times, "months": months if len(months) < 12 else ()}

    by_day: dict[str, Any] = {}
    if "w" in day:
        by_day = {"working_days": [1 if day == "1w" else -1]}
    elif len(days := values(2, day, range(1, 32))) < 31 or -1 in days:
        by_day = {"days": days, "skip_short_months": max(days) > 28}
    by_nth: dict[int, set[str]] = {}
    for numbers, nth in expanded(4, weekday):
        for number in range(7) if "*" in numbers else numbers:
            for position in nth.get(number, {0}):
                by_nth.setdefault(-1 if position == "l" else position, set()).add(WEEKDAYS[number - 1])
    by_weekday = [
        {"weekdays": names if nth or len(names) < 7 else (), "nth": [nth] if nth else ()}
        for nth, names in by_nth.items()
    ]

    # Cron fires on either day field unless one of them starts with a star, and then on both at once.
    if "*" in (day[0], weekday[0]):
        return [Rule.model_validate(shared | by_day | days) for days in by_weekday], []
    rules = [Rule.model_validate(shared | days) for days in (by_day, *by_weekday)]
    return rules, ["As in cron, it runs when either the day of the month or the weekday matches."]


def _times(hours: Sequence[int], minutes: Sequence[int], second: int, follows_clock: bool) -> dict[str, Any]:
    every = [hour * 3600 + minute * 60 + second for hour in hours for minute in minutes]
    daytime = every[0] in DAYTIME and every[-1] in DAYTIME
    if len(every) <= SHORT_LIST and (daytime or not follows_clock):
        return {"times": [clock_at(seconds) for seconds in every]}
    by_minute = [run for minute in minutes for run in _runs([s for s in every if s // 60 % 60 == minute])]
    fixed = not follows_clock and not daytime
    runs = min(_runs(every), by_minute, key=len)
    if not follows_clock and len(runs) > 1 and len(every) <= 3 * SHORT_LIST:
        return {"times": [clock_at(seconds) for seconds in every]}
    return {"windows": [window(run[0], run[-1], run.step, fixed) for run in runs]}


def _runs(seconds: Sequence[int]) -> list[range]:
    runs: list[range] = []
    for value in seconds:
        if runs and (len(runs[-1]) == 1 or value == runs[-1][-1] + runs[-1].step):
            runs[-1] = range(runs[-1][0], value + 1, value - runs[-1][-1])
        else:
            runs.append(range(value, value + 1, 3600))
    return runs


def window(first: int, last: int, step: int, fixed: bool = False) -> Window:
    """A window that ends on its last firing, so that equal sets of times make equal windows."""
    last = range(first, min(last + 1, DAY), step)[-1]
    return Window(first=clock_at(first), last=clock_at(last), every_minutes=step // 60, fixed=fixed)
