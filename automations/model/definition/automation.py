"""An automation: an approved spec, and where it stands."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

from automations import schedule as schedules
from automations.model.asking.turns import Turns
from automations.model.checks.report import LastVerdict
from automations.model.definition.declaration import Staged
from automations.model.definition.spec import Spec
from automations.model.execution import runs
from automations.model.execution.evidence import unsourced
from automations.model.execution.opening import opening_words
from automations.model.execution.runs import Run
from automations.model.messaging.places import Ref
from automations.model.workspace.audiences import Reach, SourceRef
from automations.support.text import shortened
from automations.support.values import Frozen, Record

Status = Literal["active", "paused", "archived", "completed"]

MAX_WAITING = 20  # queued runs; more would be a backlog
FAILURES_TO_PAUSE = 3
RECENT = 10  # outcomes in a list's strip
SUMMARY_CHARS = 160
FIRST_PERIOD = timedelta(hours=24)  # what a first run covers when there is no cadence


class Version(Frozen):
    number: int
    spec: Spec
    by: Ref
    at: datetime
    private_to: tuple[str, ...] = ()


class Skip(Frozen):
    """Times at which its schedule does not fire."""

    id: str
    by: Ref
    spans: tuple[tuple[datetime, datetime], ...]  # each up to but not including its end

    @property
    def end(self) -> datetime:
        return max(end for _, end in self.spans)


class Automation(Record, stored_as="automation"):
    version: int = 1
    spec: Spec
    reach: Reach
    keeper: Ref  # who last approved or saved it; runs have this person's rights
    requester: Ref
    timezone: str  # the requester's, for dates when there is no schedule
    created_at: datetime
    status: Status = "active"
    status_reason: str | None = None  # why it paused by itself, or why it ended
    schedule_on: bool = True
    paused_until: datetime | None = None
    skips: tuple[Skip, ...] = ()
    next_run: datetime | None = None
    covered_until: datetime | None = None  # the next run's period starts here
    behind: dict[str, datetime] = {}  # noqa: RUF012  # but earlier for these sources, which were not read
    last_success: datetime | None = None
    first_run: int = 1  # the numbers of the oldest and newest runs that are kept
    last_run: int = 0
    active: tuple[str, ...] = ()  # runs that are running, or ready to
    waiting: tuple[str, ...] = ()  # runs queued behind those, oldest first
    waits: dict[str, str] = {}  # noqa: RUF012  # why each active run is held up by an outside service
    missed_at: datetime | None = None  # when a slot was last found missed, if no run has succeeded since
    # Arrivals taken out of its backlog; a change tells its readers that the front has moved.
    withdrawn: int = 0
    failing: bool = False
    own_failures: int = 0  # in a row
    undelivered: dict[str, int] = {}  # noqa: RUF012  # refusals in a row, by the destination's id
    recent: tuple[runs.Status, ...] = ()  # oldest first
    summary: str = ""
    summary_sources: tuple[SourceRef, ...] = ()  # what the run that it quotes was made from
    verdict: LastVerdict | None = None  # a data check's latest
    builtin: Staged | None = None
    turns: Turns = Turns()  # of its rotation
    subscribers: tuple[str, ...] = ()  # who asked for its results as direct messages
    opted_out: tuple[str, ...] = ()  # of all its direct messages, apart from its owners' notices

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def zone(self) -> tzinfo:
        return self.spec.schedule.tzinfo if self.spec.schedule else ZoneInfo(self.timezone)

    @property
    def wakes_at(self) -> datetime | None:
        """When its pause ends.

        A pause that Daybook made, which has a reason, lasts until a person ends it.
        """
        return self.paused_until if self.status == "paused" and not self.status_reason else None

    def skipped_until(self, due: datetime) -> datetime | None:
        return _skipped_until(self.skips, due)

    @property
    def waiting_for(self) -> str | None:
        """Why a run of it is held up."""
        return next(iter(self.waits.values()), None)

    @property
    def on_turn(self) -> Ref | None:
        return next((person for person in self.spec.rotation if person.id == self.turns.current), None)

    @property
    def owners(self) -> list[str]:
        """Who hears when something goes wrong."""
        return list(dict.fromkeys([self.keeper.id, self.requester.id]))


def next_firing(
    automation: Automation, after: datetime, *, before: datetime | None = None
) -> datetime | None:
    """The first firing that is not skipped, whatever the automation's status."""
    schedule = automation.spec.schedule
    due = unskipped(schedule, automation.skips, after) if schedule and automation.schedule_on else None
    return None if due and before and due >= before else due


def unskipped(schedule: schedules.Schedule, skips: tuple[Skip, ...], after: datetime) -> datetime | None:
    due = schedules.next_after(schedule, after)
    while due and (end := _skipped_until(skips, due)):
        due = schedules.next_after(schedule, end - timedelta(seconds=1))
    return due


def _skipped_until(skips: tuple[Skip, ...], due: datetime) -> datetime | None:
    """The end of the skip that takes in this firing, if one does."""
    return next((end for skip in skips for start, end in skip.spans if start <= due < end), None)


def after_pause(automation: Automation) -> Automation:
    """As it stands at the moment when its pause ends. A run that is due just then takes place."""
    assert automation.paused_until
    active = automation.but(status="active", paused_until=None, own_failures=0, undelivered={})
    return rearmed(active, automation.paused_until - timedelta(seconds=1))


def rearmed(automation: Automation, after: datetime) -> Automation:
    """The automation with its next firing worked out afresh, and Completed or not to match."""
    if automation.status in ("paused", "archived"):
        return automation.but(next_run=None)
    due = next_firing(automation, after)
    if automation.status == "completed":
        automation = automation.but(status_reason=None)
    return _completed_if_over(automation.but(status="active", next_run=due and due.astimezone(UTC)))


def way_is_clear(automation: Automation) -> bool:
    return automation.spec.if_running == "always" or not automation.active


def admits(automation: Automation) -> bool:
    """Whether a run that comes due now may start or wait, rather than being skipped."""
    may_wait = automation.spec.if_running == "queue" and len(automation.waiting) < MAX_WAITING
    return way_is_clear(automation) or may_wait


def with_run(
    automation: Automation, due: datetime, *, by: str | None = None, event: bool = False
) -> tuple[Automation, Run]:
    """Number a new pending run, and put it at the back of the queue."""
    number = automation.last_run + 1
    run = Run(
        id=runs.run_id(automation.id, number),
        automation=automation.id,
        version=automation.version,
        spec=automation.spec,
        reach=automation.reach,
        keeper=automation.keeper.id,
        requester=None if automation.builtin else automation.requester,
        timezone=automation.timezone,
        trigger="manual" if by else "event" if event else "schedule",
        started_by=by,
        computed=automation.builtin.declaration.computed if automation.builtin else None,
        due=due.astimezone(UTC),
    )
    return automation.but(last_run=number, waiting=(*automation.waiting, run.id)), run


def with_turn(automation: Automation, run: Run, at: datetime) -> tuple[Automation, Run]:
    """Move the first waiting run to the front. Its lateness counts from `at`."""
    run = run.but(
        ready_at=at,
        since=_period_start(automation, run),
        last_success=automation.last_success,
        last_verdict=automation.verdict,
    )
    run = run.but(behind=automation.behind) if automation.behind else run
    return automation.but(active=(*automation.active, run.id), waiting=automation.waiting[1:]), run


def with_wait(automation: Automation, run: Run) -> Automation:
    others = {id: reason for id, reason in automation.waits.items() if id != run.id}
    return automation.but(waits={**others, run.id: run.wait.reason} if run.wait else others)


def owing(automation: Automation, due: datetime) -> Automation:
    """Records that the slot due then will not run. If it is the first, the next run covers its period too."""
    if automation.covered_until:
        return automation
    return automation.but(covered_until=first_period_start(with_run(automation, due)[1]))


def _period_start(automation: Automation, run: Run) -> datetime:
    """The end of the last successful scheduled run's period or, before there is one, a cadence back."""
    if automation.covered_until:
        return min(automation.covered_until, run.due)
    return first_period_start(run)


def first_period_start(run: Run) -> datetime:
    schedule = run.spec.schedule
    firing = run.due if run.trigger == "schedule" else schedule and schedules.next_after(schedule, run.due)
    if not (schedule and firing):
        return run.due - FIRST_PERIOD
    return run.due - (firing.astimezone(UTC) - schedules.one_cadence_back(schedule, firing).astimezone(UTC))


def after_run(automation: Automation, run: Run) -> Automation:
    """Take in a run that has ended."""
    automation = summarising(automation, run).but(
        active=tuple(other for other in automation.active if other != run.id),
        waiting=tuple(other for other in automation.waiting if other != run.id),
        recent=(*automation.recent, run.status)[-RECENT:],
    )
    if run.report:
        automation = automation.but(verdict=LastVerdict(verdict=run.report.verdict, at=run.due))
    if circles := set(run.reach.private_to) - set(automation.reach.private_to):
        # Its summary now quotes this run, which may have read a channel that has turned private.
        private_to = (*automation.reach.private_to, *sorted(circles))
        automation = automation.but(reach=automation.reach.but(private_to=private_to))
    if run.status in ("succeeded", "needs_attention"):
        automation = automation.but(failing=False, own_failures=0, missed_at=None, last_success=run.due)
        if run.trigger == "schedule" or run.spec.schedule is None:
            automation = automation.but(
                covered_until=max(run.due, automation.covered_until or run.due),
                behind={source: at for result in run.results for source, at in result.behind.items()},
            )
    elif run.cause == "late":
        automation = (owing(automation, run.due) if run.trigger == "schedule" else automation).but(
            missed_at=run.ended_at
        )
    elif run.status != "cancelled":
        streak = automation.own_failures + 1 if run.cause == "own" else 0
        automation = automation.but(failing=True, own_failures=streak)
        if not automation.covered_until and run.trigger == "schedule":
            # The first success has to cover the failures before it too.
            automation = automation.but(covered_until=run.since)
    met = run.fulfilled
    if met and automation.status != "archived" and any(task.until == met for task in automation.spec.tasks):
        reason = f"Its end condition was met: {met}"
        return automation.but(status="completed", status_reason=reason, next_run=None)
    return _completed_if_over(automation)


def must_pause(automation: Automation, run: Run) -> bool:
    broken = run.cause == "access" or (run.cause == "own" and automation.own_failures >= FAILURES_TO_PAUSE)
    return broken and automation.status == "active"


def _completed_if_over(automation: Automation) -> Automation:
    scheduled = automation.status == "active" and automation.spec.schedule and automation.schedule_on
    over = scheduled and not (automation.next_run or automation.active or automation.waiting)
    if not over or automation.spec.trigger:
        return automation
    awaited = next((task.until for task in automation.spec.tasks if task.until), None)
    reason = awaited and f"Its schedule ran out before any run found its end condition met: {awaited}"
    return automation.but(status="completed", status_reason=reason)


def summarising(automation: Automation, run: Run) -> Automation:
    return automation.but(summary=summary_of(run), summary_sources=run.sources if run.results else ())


def summary_of(run: Run) -> str:
    if run.review and run.review.status != "posted":
        return f"{run.review.words}."
    if run.quiet:
        return (
            "Its condition was not met." if any(one.met is False for one in run.results) else "Nothing new."
        )
    if words := run.report.headline if run.report else run.reason:
        return shortened(words, SUMMARY_CHARS)
    return opening_words(unsourced(run.output or ""), SUMMARY_CHARS)
