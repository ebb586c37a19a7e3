"""How a run moves: `advance(run, event, now)` gives the next run and the effects to commit with it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import assert_never

from automations.model.checks.report import NoVerdict
from automations.model.checks.wording import no_verdict
from automations.model.execution.results import Result, Usage
from automations.model.execution.runs import Attempt, Cause, Hold, Run, Status, TaskRun, Wait
from automations.model.workspace.audiences import AccessLost
from automations.model.workspace.connectors import Change
from automations.model.workspace.credits import OutOfCredits
from automations.support.errors import Failure, ProviderFailure, Unavailable

BACKOFF_SECONDS = 1.0  # the first wait; most provider hiccups are over by then
MAX_BACKOFF_SECONDS = 60.0
WAIT_SHARE = 0.1  # of an outage so far, between tries; so its end is noticed at most that much late
MAX_INTERRUPTIONS = 10  # a task that has outlived this many workers may be what kills them
NOT_STARTED = "Not started"
TOO_LATE = f"{NOT_STARTED}: it would have begun more than an hour late."
NO_SUMMARY = "Daybook was not running when its answers were due, and it is now too late for their summary."
WAITED_TOO_LONG = "A run waits for an hour at most."


@dataclass(frozen=True)
class Claimed:
    """A worker takes a run that is ready, or whose worker has gone."""

    token: str


@dataclass(frozen=True)
class Began:
    """The next task starts, with its price set aside. A data check starts with nothing set aside."""

    hold: Hold
    local_model: bool = False


@dataclass(frozen=True)
class Funded:
    """A data check has found that it needs a model."""

    hold: Hold


@dataclass(frozen=True)
class Barred:
    """The next task may not start."""

    failure: Failure


@dataclass(frozen=True)
class Acted:
    """The task in progress is about to change the outside world, or has learnt how that went."""

    changes: tuple[Change, ...] = ()  # all of the task's so far


@dataclass(frozen=True)
class Waits:
    """The task in progress is held up by an outside service."""

    reason: str
    outage: bool = False
    already: timedelta = timedelta()


@dataclass(frozen=True)
class Asked:
    """The task in progress has put its question to people. Its worker lets go of the run."""

    until: datetime
    reason: str


@dataclass(frozen=True)
class Resumed:
    """Its wait is over."""


@dataclass(frozen=True)
class Done:
    result: Result
    usage: Usage
    leavers: frozenset[str] = frozenset()  # of the rotation


@dataclass(frozen=True)
class Erred:
    failure: Failure
    usage: Usage


@dataclass(frozen=True)
class RanOut:
    """The task's own time limit was reached, or the whole run's."""

    usage: Usage
    whole_run: bool


@dataclass(frozen=True)
class HandedBack:
    """A worker that is shutting down gives the run up."""

    usage: Usage


@dataclass(frozen=True)
class Cancelled:
    reason: str
    cause: Cause | None = None


@dataclass(frozen=True)
class Checked:
    """Nobody has reported on the run in time."""


Event = (
    Claimed
    | Began
    | Barred
    | Funded
    | Acted
    | Waits
    | Asked
    | Resumed
    | Done
    | Erred
    | RanOut
    | HandedBack
    | Cancelled
    | Checked
)


@dataclass(frozen=True)
class Reserve:
    hold: Hold


@dataclass(frozen=True)
class Settle:
    """End a hold: charge it, or give it back."""

    hold: Hold
    charge: bool


@dataclass(frozen=True)
class SaveNote:
    task: int


@dataclass(frozen=True)
class Ended:
    pass


Effect = Reserve | Settle | SaveNote | Ended
Step = tuple[Run, tuple[Effect, ...]]


def advance(run: Run, event: Event, now: datetime) -> Step:
    """A finished run never changes, and an event that does not apply to this state changes nothing."""
    if run.finished:
        return run, ()
    match event:
        case Cancelled():
            return _end(run, "cancelled", event.reason, event.cause, now)
        case Checked():
            return _give_up(run, now) if run.overdue_at and now >= run.overdue_at else (run, ())
        case Claimed():
            return _claim(run, event, now)
        case Began() | Barred():
            return _begin(run, event, now) if between_tasks(run) else (run, ())
        case _ if run.hold is None:
            return run, ()
        case Funded():
            return (
                (run, ())
                if run.hold and run.hold.credits
                else (run.but(hold=event.hold), (Reserve(event.hold),))
            )
        case Acted():
            return _with_task(run, acted=True, changes=event.changes), ()
        case Waits():
            return _resumed(run, now).but(
                wait=Wait(reason=event.reason, since=now - event.already, outage=event.outage)
            ), ()
        case Asked():
            wait = Wait(reason=event.reason, since=now, for_answers=True, until=event.until)
            return _with_task(_resumed(run, now), asked=True).but(wait=wait, token=None), ()
        case Resumed():
            return _resumed(run, now), ()
        case Done():
            return _done(_resumed(run, now).but(usage=run.usage + event.usage), event.result, now)
        case Erred():
            return _retry(_resumed(run, now).but(usage=run.usage + event.usage), event.failure, "failed", now)
        case RanOut():
            run = _resumed(run, now).but(usage=run.usage + event.usage)
            if event.whole_run:
                return _give_up(run, now)
            limit = f"Task {len(run.tasks)} reached its limit of {run.step_timeout} s."
            return _retry(run, Failure(limit), "timed_out", now)
        case HandedBack():
            run = run.but(usage=run.usage + event.usage, token=None)
            backing_off = run.wait or run.tasks[-1].attempts[-1].started_at > now
            return run if backing_off else _close(
                run, "Daybook was shut down while it ran.", now, interrupted=True
            ), ()
        case _:
            assert_never(event)


def between_tasks(run: Run) -> bool:
    return run.status == "running" and run.hold is None


def backoff(run: Run, failures: int) -> float:
    growth = {"exponential": 2 ** (failures - 1), "linear": failures, "none": 0}[run.spec.retry_backoff]
    return float(min(BACKOFF_SECONDS * growth, MAX_BACKOFF_SECONDS))


def pause_after(seconds: float) -> float:
    """How long to leave a service alone that has been failing for this long."""
    return min(max(BACKOFF_SECONDS, seconds * WAIT_SHARE), MAX_BACKOFF_SECONDS)


def _claim(run: Run, claim: Claimed, now: datetime) -> Step:
    if run.status == "pending":
        if run.overdue_at is None:
            return run, ()
        if now >= run.overdue_at:
            return _give_up(run, now)
        return run.but(status="running", token=claim.token, started_at=now), ()
    if run.answers_close:
        if run.overdue_at and now >= run.overdue_at:
            return _give_up(run, now)
        return (run if now < run.answers_close else _resumed(run, now).but(token=claim.token)), ()
    if now >= run.deadline:
        return _give_up(run, now)
    if run.hold is None:
        return run.but(token=claim.token), ()
    if run.wait and not run.tasks[-1].acted:  # nothing was under way, so nothing was interrupted
        return _waiting_on(run.but(token=claim.token), now), ()
    start = max(now, run.tasks[-1].attempts[-1].started_at)  # a backoff outlives its worker
    run = _close(run, "Its worker stopped.", now, interrupted=True)
    if run.tasks[-1].acted:
        reason = (
            f"Its worker stopped after task {len(run.tasks)} had acted on the outside world, so the task "
            "was not repeated. Check what it did before running it again."
        )
        return _end(run, "failed", reason, "other", now)
    if sum(attempt.interrupted for attempt in run.tasks[-1].attempts) >= MAX_INTERRUPTIONS:
        reason = f"Its worker stopped {MAX_INTERRUPTIONS} times during task {len(run.tasks)}. Check the workers' logs."
        return _end(run, "failed", reason, "other", now)
    return _open(run.but(token=claim.token), start), ()


def _waiting_on(run: Run, now: datetime) -> Run:
    """A place in line is lost with its worker, and a time to try again is not."""
    assert run.wait
    return run.but(wait=run.wait.but(until=run.wait.until or now))


def _resumed(run: Run, now: datetime) -> Run:
    if run.wait and run.wait.for_answers:
        return run.but(wait=None, waited_for_answers=run.waited_for_answers + (now - run.wait.since))
    return run.but(wait=None, waited=run.waited + max(now - run.wait.since, timedelta())) if run.wait else run


def _begin(run: Run, event: Began | Barred, now: datetime) -> Step:
    run = run.but(tasks=(*run.tasks, TaskRun(attempts=(Attempt(started_at=now),))))
    if isinstance(event, Barred):
        return _end(run, "failed", str(event.failure), _cause(event.failure), now)
    return run.but(hold=event.hold, local_model=event.local_model), (Reserve(event.hold),)


def _done(run: Run, result: Result, now: datetime) -> Step:
    assert run.hold
    # Judging a condition is the model's work too.
    charged = not result.free and (not result.quiet or result.met is False or result.charged)
    effects: tuple[Effect, ...] = (Settle(run.hold, charge=charged),)
    if run.spec.saves_to[len(run.tasks) - 1] and not result.quiet:
        effects += (SaveNote(len(run.tasks) - 1),)
    status = "needs_attention" if result.attention else "succeeded"
    run = _with_task(
        _close(run, None, now), status=status, result=result, credits=run.hold.credits if charged else 0
    ).but(hold=None)
    if circles := set(result.private_to) - set(run.reach.private_to):
        run = run.but(reach=run.reach.but(private_to=(*run.reach.private_to, *sorted(circles))))
    if len(run.tasks) < len(run.spec.tasks):
        return run, effects
    attention = " ".join(result.attention for result in run.results if result.attention) or None
    run = run.but(
        status="needs_attention" if attention else "succeeded", reason=attention, ended_at=now, token=None
    )
    return run, (*effects, Ended())


def _retry(run: Run, failure: Failure, otherwise: Status, now: datetime) -> Step:
    if isinstance(failure, NoVerdict):
        run, failure = _with_task(run, trail=failure.trail), failure.cause
    if isinstance(failure, Unavailable) and run.unattended and not run.tasks[-1].acted:
        return _wait(run, failure, now)
    run = _close(run, str(failure), now)
    failures = sum(not attempt.interrupted for attempt in run.tasks[-1].attempts)
    wait = max(backoff(run, max(failures, 1)), failure.retry_after or 0)
    reason = str(failure)
    if run.tasks[-1].acted:
        reason += " It had already acted on the outside world, so it was not tried again."
    elif not failure.permanent and failures <= run.retries:
        if wait < (run.deadline - now).total_seconds():
            return _open(run, now + timedelta(seconds=wait)), ()
        reason += " There was no time left to try again."
    return _end(run, otherwise, reason, _cause(failure), now)


def _wait(run: Run, failure: Unavailable, now: datetime) -> Step:
    pause = pause_after(run.waited.total_seconds())
    until = now + timedelta(seconds=max(pause, failure.retry_after or 0))
    if until - now > run.patience(now):
        return _end(run, "failed", f"{failure} {WAITED_TOO_LONG}", _cause(failure), now)
    return run.but(
        wait=Wait(reason=str(failure), since=now, outage=failure.retry_after is None, until=until)
    ), ()


def _give_up(run: Run, now: datetime) -> Step:
    if run.status == "pending":
        return _end(run, "cancelled", TOO_LATE, "late", now)
    if run.answers_close:
        return _end(run, "cancelled", NO_SUMMARY, "late", now)
    return _end(
        run, "timed_out", f"The run reached its limit of {run.limit.total_seconds():.0f} s.", "other", now
    )


def _end(run: Run, status: Status, reason: str, cause: Cause | None, now: datetime) -> Step:
    effects: tuple[Effect, ...] = (Settle(run.hold, charge=False),) if run.hold else ()
    if run.tasks and run.tasks[-1].status == "running":
        run = _with_task(_close(run, reason, now), status=status)
    if run.spec.check and status != "cancelled":
        reason = f"{reason} {no_verdict(run.last_verdict, run.zone)}"
    run = _resumed(run, now).but(
        status=status, reason=reason, cause=cause, ended_at=now, token=None, hold=None
    )
    return run, (*effects, Ended())


def _cause(failure: Failure) -> Cause:
    if isinstance(failure, AccessLost):
        return "access"
    if isinstance(failure, OutOfCredits):
        return "credits"
    if isinstance(failure, ProviderFailure):
        return "provider"
    return "own" if failure.own and failure.permanent else "other"


def _open(run: Run, start: datetime) -> Run:
    """Add an attempt. One that starts in the future is a backoff, which the worker waits out."""
    return _with_task(run, attempts=(*run.tasks[-1].attempts, Attempt(started_at=start)))


def _close(run: Run, error: str | None, now: datetime, *, interrupted: bool = False) -> Run:
    *earlier, last = run.tasks[-1].attempts
    if last.ended_at:
        return run
    if earlier and error and last.started_at > now:  # it was still backing off, and never began
        return _with_task(run, attempts=tuple(earlier))
    return _with_task(run, attempts=(*earlier, last.but(ended_at=now, error=error, interrupted=interrupted)))


def _with_task(run: Run, **changes: object) -> Run:
    return run.but(tasks=(*run.tasks[:-1], run.tasks[-1].but(**changes)))
