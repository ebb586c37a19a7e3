"""A run: the record of one execution of an automation."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

from automations.model.checks.limits import TIME_LIMIT, allowed
from automations.model.checks.report import LastVerdict, Report, Step
from automations.model.definition.declaration import Computed
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.execution.evidence import Cited
from automations.model.execution.results import File, Result, Usage
from automations.model.items.item import Item
from automations.model.messaging.places import OPERATOR, Place, Ref
from automations.model.workspace.audiences import Reach, SourceRef
from automations.model.workspace.connectors import Change
from automations.support.values import Frozen, Record

Status = Literal["pending", "running", "succeeded", "needs_attention", "failed", "timed_out", "cancelled"]
# Whose problem a bad ending is, which decides who is told and whether the automation pauses.
Cause = Literal["own", "access", "provider", "credits", "late", "other"]

MAX_TOKENS = 3_000_000  # for one run: a month of a busy channel, condensed in parts
MAX_LATENESS = timedelta(hours=1)  # after that, a morning digest does more harm than good
MAX_WAIT = timedelta(hours=1)  # in all, for outside services that are down or at their limits
MAX_SUMMARY_LATENESS = timedelta(hours=12)  # people have answered, so a late one is better than none
BACKSTOP = timedelta(minutes=3)  # past the limit: a live worker would have stopped the run by then


def status_words(status: str) -> str:
    return status.replace("_", " ").capitalize()


class Pdf(Frozen):
    """A report's PDF and then a picture of each page, or why the last try to render them failed."""

    files: tuple[File, ...] = ()
    error: str | None = None


class Attempt(Frozen):
    started_at: datetime
    ended_at: datetime | None = None
    error: str | None = None
    interrupted: bool = False  # its worker went away, so it uses up no retry


class TaskRun(Frozen):
    status: Status = "running"
    attempts: tuple[Attempt, ...]
    result: Result | None = None
    acted: bool = False  # it has changed the outside world, so it must not be repeated
    asked: bool = False  # it has put its question to people
    changes: tuple[Change, ...] = ()
    credits: int = 0
    trail: tuple[Step, ...] = ()  # of a data check that reached no verdict


class Hold(Frozen):
    """Credits set aside for work in progress, against the month in which it began."""

    credits: int
    month: str
    chat: bool = False  # it counts towards chat's share
    person: str = ""
    model: str = ""


class Wait(Frozen):
    """A run is held up by an outside service, or is waiting for people's answers."""

    reason: str
    since: datetime
    outage: bool = False  # rather than a limit
    for_answers: bool = False  # no worker has the run until then
    until: datetime | None = None  # when it tries again, unless it is in line for an allowance


class Receipt(Frozen):
    """What became of one delivery of a run's result."""

    delivery: str
    place: Place
    status: Literal["pending", "sent", "not_delivered"] = "pending"
    link: str | None = None
    ts: str | None = None  # of its first message
    reason: str | None = None


class Review(Frozen):
    """Where a result stands that its owner sees first. It has no receipts and no notes until it is posted."""

    reviewers: tuple[str, ...]  # who has its card
    status: Literal["waiting", "posted", "discarded"] = "waiting"
    by: Ref | None = None
    text: str | None = None  # what was posted in place of the model's words

    @property
    def words(self) -> str:
        if self.by is None:
            return "Waiting for review"
        return f"{'Edited and posted' if self.text else self.status.title()} by @{self.by.label}"


class Run(Record, stored_as="run"):
    automation: str
    version: int
    spec: Spec
    reach: Reach
    keeper: str
    requester: Ref | None = None  # whom "me" means in its instructions
    timezone: str  # the keeper's, for dates when there is no schedule
    trigger: Literal["schedule", "manual", "event"]
    set_off_by: str | None = None  # such as "2 messages in #support"; its `Batch` has them
    started_by: str | None = None
    asked_in: Place | None = None  # the chat in which they asked for it
    computed: Computed | None = None  # a built-in's report, which code writes
    due: datetime
    status: Status = "pending"
    ready_at: datetime | None = None  # when its turn came; None while it waits behind another run
    started_at: datetime | None = None
    ended_at: datetime | None = None
    since: datetime | None = None  # it covers the period from here to `due`
    behind: dict[str, datetime] = {}  # noqa: RUF012  # sources whose period begins before that
    last_success: datetime | None = None
    token: str | None = None  # every write by a worker presents it
    hold: Hold | None = None
    wait: Wait | None = None
    waited: timedelta = timedelta()  # in the waits that are over
    waited_for_answers: timedelta = timedelta()  # likewise; these use up none of its patience
    tasks: tuple[TaskRun, ...] = ()
    usage: Usage = Usage()
    reason: str | None = None
    cause: Cause | None = None
    deliveries: tuple[Receipt, ...] = ()
    review: Review | None = None
    # Only for a data check.
    local_model: bool = False  # which gives it longer
    last_verdict: LastVerdict | None = None
    pdf: Pdf | None = None

    @property
    def payer(self) -> str:
        """The person whose spending it counts as."""
        return self.requester.id if self.requester else self.keeper

    @property
    def finished(self) -> bool:
        return self.status not in ("pending", "running")

    @property
    def standing(self) -> str:
        """Its status as people are shown it."""
        return "waiting" if self.wait else self.status

    @property
    def why(self) -> str | None:
        """The reason for its wait, or for how it ended."""
        return self.wait.reason if self.wait else self.reason

    @property
    def answers_close(self) -> datetime | None:
        """While it is waiting for people's answers."""
        return self.wait.until if self.wait and self.wait.for_answers else None

    @property
    def turn(self) -> Ref | None:
        return next((result.turn for result in self.results if result.turn), None)

    @property
    def unattended(self) -> bool:
        """Whether nobody is waiting for it, so that it may wait out an outage."""
        return self.trigger != "manual" and not self.is_trial

    def patience(self, now: datetime) -> timedelta:
        return MAX_WAIT - self.waited - (now - self.wait.since if self.wait else timedelta())

    @property
    def results(self) -> list[Result]:
        return [task.result for task in self.tasks if task.result]

    @property
    def sources(self) -> tuple[SourceRef, ...]:
        """All that it was made from."""
        drawn_on = (source for result in self.results for source in result.sources)
        return tuple(dict.fromkeys([*self.reach.sources, *drawn_on]))

    @property
    def quiet(self) -> bool:
        silent = self.unmet or all(result.quiet for result in self.results)
        return self.status == "succeeded" and silent and not self.changes

    @property
    def changes(self) -> list[Change]:
        """What it did outside Daybook."""
        return [change for task in self.tasks for change in task.changes]

    @property
    def wanted(self) -> list[str]:
        return [tool for result in self.results for tool in result.wanted]

    @property
    def unmet(self) -> bool:
        """Whether a task's condition did not hold, which silences the tasks before and after it too."""
        verdicts = zip(self.spec.tasks, self.results, strict=False)
        return any(task.only_if and result.quiet for task, result in verdicts)

    @property
    def fulfilled(self) -> str | None:
        """The end condition that it found met, if it went on to finish."""
        if self.status not in ("succeeded", "needs_attention"):
            return None
        verdicts = zip(self.spec.tasks, self.results, strict=False)
        return next((task.until for task, result in verdicts if task.until and result.met), None)

    @property
    def output(self) -> str | None:
        """The last thing that a task had to say, as its reviewer left it."""
        if self.review and self.review.text:
            return self.review.text
        said = (result.text for result in reversed(self.results) if not result.quiet)
        return None if self.unmet else next(said, None)

    @property
    def cited(self) -> tuple[Cited, ...]:
        """What its output rests on."""
        return next((result.cited for result in reversed(self.results) if not result.quiet), ())

    @property
    def in_review(self) -> bool:
        return self.review is not None and self.review.status == "waiting"

    def reviewed_by(self, actor: str) -> bool:
        return actor in (OPERATOR, *(self.review.reviewers if self.review else [self.keeper]))

    def with_results(self, change: Callable[[Result], Result]) -> "Run":
        return self.but(
            tasks=tuple(task.but(result=task.result and change(task.result)) for task in self.tasks)
        )

    def without_text(self) -> "Run":
        """With only what code says of its results."""
        kept = ("quiet", "read", "named", "shortfalls", "gaps", "attention", "met", "private_to", "sources")
        return self.with_results(lambda one: Result(**{name: getattr(one, name) for name in kept}))

    def as_published(self) -> "Run":
        """The run as others than its reviewers may see it: without what those held back or took out."""
        review = self.review if self.review and self.review.status == "posted" else None
        if not self.spec.review_before_posting or (review and not review.text):
            return self
        if not (review and (text := review.text)):
            return self.without_text()
        last = next((one for one in reversed(self.results) if not one.quiet), None)
        cited = tuple(one for one in self.cited if f"[{one.number}]" in text)
        items = tuple(one for one in self.items if f"Item {one.key}:" in text and one.title in text)
        return self.with_results(
            lambda one: (
                one.but(text=text, cited=cited, items=items)
                if one is last
                else one.but(text="", cited=(), items=())
            )
        )

    @property
    def is_trial(self) -> bool:
        """Whether it tries out a spec that has not been saved."""
        return self.version == 0

    @property
    def files(self) -> list[File]:
        return [file for made in (*self.results, self.pdf) if made for file in made.files]

    @property
    def report(self) -> Report | None:
        return self.tasks[0].result.report if self.tasks and self.tasks[0].result else None

    @property
    def items(self) -> tuple[Item, ...]:
        """Those that it showed, as they stood then."""
        return (
            self.report.findings if self.report else tuple(item for one in self.results for item in one.items)
        )

    @property
    def trail(self) -> tuple[Step, ...]:
        return self.report.trail if self.report else self.tasks[0].trail if self.tasks else ()

    @property
    def threads(self) -> list[Place]:
        """The thread under each of its posts in Slack."""
        return [
            one.place.but(thread=one.place.thread or one.ts)
            for one in self.deliveries
            if one.ts and one.place.traits.threaded
        ]

    @property
    def credits(self) -> int:
        return sum(task.credits for task in self.tasks)

    @property
    def task(self) -> Task:
        """The definition of the task in progress. A data check has none."""
        return self.spec.tasks[len(self.tasks) - 1]

    @property
    def step_timeout(self) -> int | None:
        """The seconds allowed for one try of the task in progress, if it has a limit of its own."""
        return None if self.spec.check else self.task.timeout_seconds

    @property
    def retries(self) -> int:
        """How many the check, or the task in progress, may have."""
        own = None if self.spec.check else self.task.max_retries
        return self.spec.max_retries if own is None else own

    @property
    def period(self) -> tuple[datetime, datetime]:
        """The time that the task in progress covers."""
        hours = self.task.look_back_hours
        return (self.due - timedelta(hours=hours) if hours else self.since or self.due), self.due

    @property
    def zone(self) -> tzinfo:
        return self.spec.schedule.tzinfo if self.spec.schedule else ZoneInfo(self.timezone)

    @property
    def limit(self) -> timedelta:
        if self.spec.check:
            return allowed(TIME_LIMIT, local=self.local_model)
        return timedelta(seconds=self.spec.timeout_seconds)

    @property
    def deadline(self) -> datetime:
        return (
            (self.started_at or self.due).astimezone(UTC)
            + self.limit
            + self.waited_for_answers
            + (MAX_WAIT if self.wait else self.waited)
        )

    @property
    def overdue_at(self) -> datetime | None:
        """When it has to be ended from outside, if it is still in this state."""
        if self.answers_close:
            return self.answers_close + MAX_SUMMARY_LATENESS
        if self.status == "running":
            return self.deadline + BACKSTOP
        return self.ready_at + MAX_LATENESS if self.status == "pending" and self.ready_at else None


def run_id(automation: str, number: int) -> str:
    return f"{automation}-{number}"


def automation_of(run: str) -> str:
    return run.rpartition("-")[0]
