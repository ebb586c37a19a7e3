"""The days that a search is limited to, given apart or written in the query."""

import math
import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from automations.support.errors import Invalid

HINT = "To limit it by date, add since:YYYY-MM-DD or until:YYYY-MM-DD."
# The last three are Slack's own, in which "after" and "before" leave the day itself out.
_FILTER = re.compile(r"(?i)(?<!\S)(since|until|after|before|on):(\d{4}\S*)")
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    """In seconds since 1970."""

    since: float = -math.inf
    before: float = math.inf


ALWAYS = Period()


def separated(
    query: str, zone: str, since: date | None = None, until: date | None = None
) -> tuple[str, Period]:
    """The query's other words, and the period of whole days in this zone that meets every limit."""

    def start(day: date, later: int = 0) -> float:
        return datetime.combine(day + later * _DAY, time(), ZoneInfo(zone)).timestamp()

    limits = [(word.lower(), written.rstrip(".,;?!")) for word, written in _FILTER.findall(query)]
    limits += [(word, day.isoformat()) for word, day in (("since", since), ("until", until)) if day]
    starts, ends = [ALWAYS.since], [ALWAYS.before]
    for word, written in limits:
        try:
            day = date.fromisoformat(written)
            starts += [start(day, word == "after")] if word in ("since", "after", "on") else []
            ends += [start(day, word != "before")] if word in ("until", "before", "on") else []
        except (ValueError, OverflowError):
            raise Invalid(f'"{written}" is not a day that can be searched. Write it as YYYY-MM-DD.') from None
    if max(starts) >= min(ends):
        raise Invalid("No day lies between those dates. The first has to come before the last.")
    return _FILTER.sub("", query).strip(), Period(max(starts), min(ends))
