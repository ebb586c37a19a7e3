"""Judges a reading against a label, which is worked out here without Daybook's evaluator.

A label is `refuse`, `none`, or one of these, followed by any of `; tz ZONE`, `; from DAY`, `; until DAY`
and `; count N`. A date without a year is in 2027.

    0 9 * * 1 | 0 16 * * 5     cron lines, expanded by croniter
    +45m                       an interval from now
    each 14d 01-08T15:00       a step in days (on the wall clock) or minutes, and the first firing
    at 01-07T15:00 ...         the firings themselves; with the dots, only the first few
"""

from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from croniter import croniter

from automations.schedule import check, read, upcoming
from automations.support.errors import Invalid

HOME = "Europe/Berlin"
NOW = datetime.fromisoformat("2027-01-06T10:20+01:00")
# Enough to pass a weekend for most windows, and a summer for anything weekly.
COMPARED = 40
ROUNDS = sorted(Path(__file__).parent.glob("round-*.tsv"))


def cases(path):
    return [line.split("\t") for line in path.read_text("utf-8").splitlines() if not line.startswith("#")]


def _local(text):
    return datetime.fromisoformat(text if text[4] == "-" else f"2027-{text}")


def expected(label):
    body, *rest = label.removesuffix(" ...").split(" ; ")
    options = dict(option.split() for option in rest)
    zone = ZoneInfo(options.get("tz", HOME))
    kind, *words = body.split()
    if kind == "at":
        firings = [_local(word).replace(tzinfo=zone) for word in words]
    elif kind == "each":
        first, size = _local(words[1]).replace(tzinfo=zone), int(words[0][:-1])
        step = timedelta(days=size) if words[0].endswith("d") else timedelta(minutes=size)
        firings = [first + step * n for n in range(COMPARED)]
    elif kind.startswith("+"):
        firings = [NOW + timedelta(minutes=int(kind[1:-1])) * (n + 1) for n in range(COMPARED)]
    else:
        start = NOW.astimezone(zone).replace(tzinfo=None)
        if "from" in options:
            start = _local(options["from"]) - timedelta(seconds=1)
        walks = [croniter(line, start) for line in body.split(" | ")]
        walls = {walk.get_next(datetime) for walk in walks for _ in range(COMPARED)}
        firings = [wall.replace(tzinfo=zone) for wall in sorted(walls)]
    if "until" in options:
        firings = [firing for firing in firings if firing.date() <= _local(options["until"]).date()]
    return [firing.timestamp() for firing in firings[: int(options.get("count", COMPARED))]]


def verdict(phrase, label):
    """`right`, `refused` (though it has a meaning) or `wrong`."""
    try:
        schedule = read(phrase, zone=HOME, now=NOW).schedule
        if schedule:
            check(schedule, NOW)
    except Invalid:
        return "right" if label == "refuse" else "refused"
    if schedule is None or label in ("refuse", "none"):
        return "right" if schedule is None and label == "none" else "wrong"
    wanted = expected(label)
    got = upcoming(schedule, NOW, len(wanted) if label.endswith("...") else COMPARED)
    return "right" if [firing.timestamp() for firing in got] == wanted else "wrong"
