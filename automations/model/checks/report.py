"""What a run of a data check found. The rows behind it are kept apart, because they expire."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import FiniteFloat

from automations.model.definition.fields import About
from automations.model.items.item import Item
from automations.support.errors import Failure
from automations.support.values import Frozen, Record

Verdict = Literal["healthy", "needs_attention"]

VERDICTS: dict[Verdict, str] = {"healthy": "Healthy", "needs_attention": "Needs attention"}
COMPARISONS = {
    ">": "more than",
    ">=": "at least",
    "<": "less than",
    "<=": "at most",
    "=": "exactly",
    "!=": "anything but",
}
MAX_FINDINGS = 20
EVIDENCE_KEPT = timedelta(days=7)
EXPIRED = f"Its rows have expired: evidence is kept for {EVIDENCE_KEPT.days} days."


class Threshold(Frozen):
    """A value needs attention when `value comparison limit` holds."""

    comparison: Annotated[
        Literal[">", ">=", "<", "<=", "=", "!="],
        About("Needs attention when it is", "choice", choices=COMPARISONS, basic=True),
    ]
    limit: Annotated[FiniteFloat, About("Threshold", "decimal", basic=True)]

    def tripped_by(self, value: float) -> bool:
        side = ">" if value > self.limit else "<" if value < self.limit else "="
        return side != "=" if self.comparison == "!=" else side in self.comparison


class Step(Frozen):
    """One entry of the trail, written by code. A query that worked is evidence, and can be cited by its id."""

    id: str
    reason: str
    sql: str = ""  # none for a look at the datasets or at previous runs
    error: str | None = None
    row_count: int = 0
    truncated: bool = False
    evidence: str | None = None  # the id of its `Evidence`


class Evidence(Record, stored_as="evidence"):
    columns: tuple[str, ...]
    rows: list[list[Any]]


class Value(Frozen):
    """What a pinned rule's query gave."""

    key: str  # the same for as long as the query is
    name: str
    threshold: Threshold
    number: int | float | None = None
    error: str | None = None  # why there is no number
    step: str = ""

    @property
    def tripped(self) -> bool:
        return self.number is not None and self.threshold.tripped_by(self.number)


class Report(Frozen):
    verdict: Verdict
    summary: str
    findings: tuple[Item, ...] = ()
    markdown: str = ""
    trail: tuple[Step, ...] = ()
    values: tuple[Value, ...] = ()
    trends: dict[str, tuple[float | None, ...]] = {}  # noqa: RUF012  # each rule's latest values, by its key
    complete: bool = True  # otherwise a finding that it does not repeat may still be there
    news: bool = True  # worth a post

    @property
    def headline(self) -> str:
        return f"{VERDICTS[self.verdict]}: {self.summary}"


class LastVerdict(Frozen):
    verdict: Verdict
    at: datetime


class Measurement(Frozen):
    """One run's pinned values, by their rules' keys."""

    at: datetime
    values: dict[str, float | None]


class NoVerdict(Failure):
    """The check could not be made. Its trail shows what was tried."""

    def __init__(self, cause: Failure, trail: tuple[Step, ...]) -> None:
        super().__init__(str(cause), permanent=cause.permanent, own=cause.own, retry_after=cause.retry_after)
        self.cause = cause
        self.trail = trail
