"""A replay: what a schedule would have found, had it been running for the last weeks."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from automations import schedule as schedules
from automations.model.definition.spec import Spec
from automations.model.messaging.words import counted
from automations.schedule import Schedule
from automations.sources import kinds
from automations.sources.kind import PastNews

WINDOW = timedelta(days=28)
LEAST_FIRINGS = 3  # a monthly schedule looks further back for these
LONGEST = timedelta(days=100)
MAX_FIRINGS = 168  # a week of an hourly schedule; each takes a moment to work out

Period = tuple[datetime, datetime]


@dataclass(frozen=True)
class Replay:
    words: str
    busy: Period | None  # the latest period that held something


def replayable(spec: Spec) -> bool:
    """Whether new messages and documents alone decide if a run has something to say."""
    if (
        spec.lane != "cloud"
        or not spec.tasks
        or spec.trigger
        or spec.schedule is None
        or spec.schedule.one_off
    ):
        return False
    return not any(task.reminder for task in spec.tasks) and all(
        kind.can_replay(task, first=number == 0)
        for number, task in enumerate(spec.tasks)
        for kind in kinds.used_by(task)
    )


def past_periods(schedule: Schedule, now: datetime) -> list[Period]:
    """Oldest first. Each ends at a time when the schedule would have fired."""
    edges = [now]
    while len(edges) <= MAX_FIRINGS + 1:
        edge = schedules.one_cadence_back(schedule, edges[-1]).astimezone(UTC)
        if now - edge > (WINDOW if len(edges) > LEAST_FIRINGS + 1 else LONGEST):
            break
        edges.append(edge)
    return list(pairwise(reversed(edges[1:])))


def replay(spec: Spec, periods: Sequence[Period], sources: Sequence[PastNews]) -> Replay | None:
    """None if no whole period is known."""
    assert spec.schedule
    ordered = [(source, sorted(source.times)) for source in sources]
    known: list[Period] = []
    busy: list[Period] = []
    found = dict.fromkeys((source.noun for source in sources), 0)
    for since, until in periods:
        starts = [
            until - timedelta(hours=one.look_back_hours) if one.look_back_hours else since for one in sources
        ]
        if any(start < source.known_from for start, source in zip(starts, sources, strict=True)):
            continue
        before = sum(found.values())
        for start, (source, times) in zip(starts, ordered, strict=True):
            found[source.noun] += bisect_right(times, until) - bisect_right(times, start)
        known.append((since, until))
        if sum(found.values()) > before:
            busy.append((since, until))
    if not known:
        return None
    span = _span([until.astimezone(spec.schedule.tzinfo) for _, until in periods], len(known))
    if not busy:
        since_then = any(times[-1] > known[-1][1] for _, times in ordered if times)
        but = ", but something has come since" if since_then else ""
        return Replay(f"It would have found nothing new {span.format('any')}{but}.", None)
    verb = "judged its condition" if any(task.only_if for task in spec.tasks) else "posted"
    verb = verb if spec.destinations or verb != "posted" else "written a result"
    each = " and ".join(counted(max(1, round(n / len(busy))), noun) for noun, n in found.items() if n)
    return Replay(f"It would have {verb} {span.format(len(busy))}, about {each} each.", busy[-1])


def _span(firings: list[datetime], count: int) -> str:
    """Words for the last `count` of these firings, with a place for how many of them."""
    gaps = [(later.date() - earlier.date()).days for earlier, later in pairwise(firings)]
    first = firings[-count]
    if set(gaps) == {1, 3} and {at.weekday() for at in firings} == set(range(5)):
        return f"on {{}} of the last {count} weekdays"
    if set(gaps) == {1}:
        return f"on {{}} of the last {count} days"
    if set(gaps) == {7}:
        return f"in {{}} of the last {count} weeks"
    return f"in {{}} of {counted(count, 'run')} since {first:%a} {first.day} {first:%b}"
