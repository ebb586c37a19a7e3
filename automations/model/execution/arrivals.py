"""Arrivals: the things that set a trigger off, and the rules for when those that are waiting get a run."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from automations.model.definition.spec import Spec
from automations.model.definition.triggers import Kind, Trigger, emoji_name
from automations.model.execution.runs import Run
from automations.model.workspace.audiences import Reach
from automations.support.values import Frozen, Record

HOUR = timedelta(hours=1)
MAX_DEBOUNCES = 5  # from the first arrival, so that a steady stream cannot put its run off for ever
MAX_IN_RUN = 200
MAX_TEXT_IN_RUN = 400_000  # characters: about one context of a large model
MAX_TRIES = 3  # runs for one arrival, which may be what makes them fail
RETRY_AFTER = timedelta(minutes=15)  # the run's own retries have already covered a hiccup
RETRY_UNPAID_AFTER = timedelta(hours=6)  # credits come back on the 1st, or when an Owner adds some


class Arrival(Frozen):
    kind: Kind
    key: str  # the same for every delivery of one event
    at: datetime
    subject: str = ""  # a message's timestamp, a document's id, or a webhook call's id
    author: str = ""
    text: str = ""  # a message, a webhook's body, a document's path or an emoji's name
    link: str | None = None
    by_app: bool = False
    tries: int = 0


class Batch(Record, stored_as="batch"):
    """What the run with this id was given. It is kept apart, because a run is rewritten at every step."""

    arrivals: tuple[Arrival, ...]
    dropped: int = 0  # how many found the backlog full


class Pace(Record, stored_as="pace"):
    """When the automation with this id last had runs from its trigger."""

    starts: tuple[datetime, ...] = ()  # oldest first
    not_before: datetime | None = None  # after a failure


def reaction(channel: str, ts: str, emoji: str, link: str | None, at: datetime) -> Arrival:
    """All the reactions to one message share a key, so that it sets a trigger off once."""
    key = f"{channel}:{ts}:reaction"
    return Arrival(kind="reaction", key=key, at=at, subject=ts, text=emoji_name(emoji), link=link)


def topic(kind: Kind, source: str = "") -> str:
    """What an automation listens to. `source` is a channel's or a notebook's id."""
    return f"{kind}:{source}".casefold()


def topic_of(spec: Spec, reach: Reach) -> str | None:
    if (trigger := spec.trigger) is None:
        return None
    if trigger.notebook:
        return topic(trigger.on, reach.notebooks[trigger.notebook].id)
    return topic(trigger.on, trigger.channel.id if trigger.channel else "")


def sets_off(trigger: Trigger, arrival: Arrival) -> bool:
    """Whether an arrival on the trigger's topic meets its conditions."""
    match trigger.on:
        case "message":
            return (trigger.from_apps or not arrival.by_app) and trigger.matches(arrival.text)
        case "reaction":
            return trigger.emoji in (None, arrival.text)
        case "document":
            return not trigger.folder or arrival.text.casefold().startswith(f"{trigger.folder}/".casefold())
        case "webhook":
            return True


def ready_at(trigger: Trigger, pace: Pace, first: datetime, last: datetime) -> datetime:
    """When arrivals that came from `first` to `last` may have their run."""
    debounce = timedelta(seconds=trigger.debounce_seconds)
    times = [min(last + debounce, first + MAX_DEBOUNCES * debounce)]
    if len(pace.starts) >= trigger.max_runs_per_hour:
        times.append(pace.starts[-trigger.max_runs_per_hour] + HOUR)
    return max(*times, pace.not_before or times[0])


def started(pace: Pace, now: datetime) -> Pace:
    return pace.but(starts=(*(at for at in pace.starts if at > now - HOUR), now), not_before=None)


def for_one_run(waiting: Sequence[Arrival]) -> tuple[Arrival, ...]:
    """The oldest arrivals, as far as they fit one run. The rest wait for the next."""
    size = 0
    for count, arrival in enumerate(waiting[:MAX_IN_RUN]):
        size += len(arrival.text)
        if count and size > MAX_TEXT_IN_RUN:
            return tuple(waiting[:count])
    return tuple(waiting[:MAX_IN_RUN])


def after_run(batch: Batch, run: Run, *, paused: bool) -> tuple[list[Arrival], list[Arrival]]:
    """The arrivals that wait again, and those that are given up.

    They are given up if the run acted, or if somebody cancelled it other than by a pause.
    """
    if run.status in ("succeeded", "needs_attention"):
        return [], []
    if any(task.acted for task in run.tasks) or not (run.cause or paused):
        return [], list(batch.arrivals)
    counts = run.cause in ("own", "other")  # an outage says nothing against what arrived
    tried = [one.but(tries=one.tries + counts) for one in batch.arrivals]
    return [one for one in tried if one.tries < MAX_TRIES], [one for one in tried if one.tries >= MAX_TRIES]


def retry_at(run: Run, now: datetime) -> datetime:
    return now + (RETRY_UNPAID_AFTER if run.cause == "credits" else RETRY_AFTER)
