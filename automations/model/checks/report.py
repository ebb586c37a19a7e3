"""What a run of a data check found. The rows behind it are kept apart, because they expire."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from heapq import nlargest, nsmallest
from itertools import takewhile
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from automations.model.checks.figures import Style
from automations.model.checks.freshness import Freshness
from automations.model.checks.usual import Usual
from automations.model.definition.fields import About
from automations.model.items.item import Item
from automations.support.errors import Failure
from automations.support.numbers import Number, exact
from automations.support.values import Exact, Frozen, Record

Verdict = Literal["healthy", "needs_attention", "learning"]
Comparison = Literal[">", ">=", "<", "<=", "=", "!=", "unusual", "unusually_high", "unusually_low"]

VERDICTS: dict[Verdict, str] = {
    "healthy": "Healthy",
    "needs_attention": "Needs attention",
    "learning": "Too early to say",
}
COMPARISONS = {
    ">": "more than",
    ">=": "at least",
    "<": "less than",
    "<=": "at most",
    "=": "exactly",
    "!=": "anything but",
    "unusual": "unusual for the weekday",
    "unusually_high": "unusually high for the weekday",
    "unusually_low": "unusually low for the weekday",
}
_UNUSUAL_SIDES = {"unusual": (1, -1), "unusually_high": (1,), "unusually_low": (-1,)}
MAX_FINDINGS = 20  # of a model
EVIDENCE_KEPT = timedelta(days=7)
EXPIRED = f"Its rows have expired: evidence is kept for {EVIDENCE_KEPT.days} days."


class Threshold(Frozen):
    """A value needs attention when `value comparison limit` holds, or when it is unlike its own history."""

    comparison: Annotated[
        Comparison, About("Needs attention when it is", "choice", choices=COMPARISONS, basic=True)
    ]
    limit: Annotated[
        Exact | None,
        BeforeValidator(lambda given: None if given == "" else given),
        About("Threshold", "decimal", 'Leave it empty for "unusual".', basic=True),
    ] = Field(None, validate_default=True)

    @field_validator("limit")
    @classmethod
    def _fits_the_comparison(cls, limit: Number | None, info: ValidationInfo) -> Number | None:
        comparison = info.data.get("comparison")
        if comparison in _UNUSUAL_SIDES and limit is not None:
            raise ValueError("leave it out, since the rule's own history decides what is unusual")
        if comparison and comparison not in _UNUSUAL_SIDES and limit is None:
            raise ValueError(f'is needed with "{COMPARISONS[comparison]}"')
        return limit

    @property
    def learned(self) -> bool:
        return self.limit is None

    def tripped_by(self, number: Number, usual: Usual | None = None) -> bool:
        if self.limit is None:
            return bool(usual and usual.side(float(number)) in _UNUSUAL_SIDES[self.comparison])
        value, limit = exact(number), exact(self.limit)
        side = ">" if value > limit else "<" if value < limit else "="
        return side != "=" if self.comparison == "!=" else side in self.comparison

    def ranked(self, numbers: Mapping[str, Number], least: int) -> list[str]:
        """Their keys, the worst first: all that trip it, and no fewer than `least`. Sorting all of them is slow."""
        limit, by_distance = exact(self.limit or 0), self.comparison in ("=", "!=")
        key = (lambda one: abs(exact(numbers[one]) - limit)) if by_distance else numbers.__getitem__
        worst = nlargest if self.comparison[0] in ">!" else nsmallest
        found = worst(least, numbers, key=key)
        return (
            worst(len(numbers), numbers, key=key) if found and self.tripped_by(numbers[found[-1]]) else found
        )

    def count_tripped(self, ranked: Iterable[Number]) -> int:
        return sum(1 for _ in takewhile(self.tripped_by, ranked))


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
    """What a pinned rule's query gave, or gave for one of its keys."""

    key: str  # the same for as long as the query is
    name: str
    threshold: Threshold
    style: Style = Field(default_factory=Style)
    number: Exact | None = None
    error: str | None = None  # why there is no number
    step: str = ""
    before: float | None = None  # in the last run that had one
    usual: Usual | None = None
    days_back: int = 0  # from its run to the day that it is about
    blind: bool = False  # a table behind it is empty, hidden or out of date
    # Only for a query that gives rows.
    label: str | None = None  # the row's key
    keys: int | None = None  # how many had a number
    nulls: int = 0
    absent: bool = False  # its row is missing, which counts as 0

    @property
    def title(self) -> str:
        return self.name if self.label is None else f"{self.name} for {self.label}"

    @property
    def series(self) -> str:
        """Its name in a `Measurement`."""
        return self.key if self.label is None else f"{self.key}:{self.label}"

    @property
    def tripped(self) -> bool:
        if self.number is None:  # a key is listed without one only while its finding is open
            return self.label is not None
        return self.threshold.tripped_by(self.number, self.usual)

    @property
    def learning(self) -> bool:
        return self.threshold.learned and self.number is not None and self.usual is None


class Measurement(Frozen):
    """One run's pinned values, by their series. A rule that gives rows has None under its own key."""

    at: datetime
    values: dict[str, float | None]


class Report(Frozen):
    verdict: Verdict
    summary: str
    findings: tuple[Item, ...] = ()
    more: int = 0  # open findings beyond those
    markdown: str = ""
    trail: tuple[Step, ...] = ()
    values: tuple[Value, ...] = ()  # what matters most comes first
    data: tuple[Freshness, ...] = ()
    trends: dict[str, tuple[float | None, ...]] = {}  # noqa: RUF012  # each value's latest, by its series
    complete: bool = True  # otherwise a model's finding that it does not repeat may still be there
    news: bool = True  # worth a post
    # Only until the run is committed.
    cleared: tuple[str, ...] = ()  # the keys of open findings that code looked for
    points: tuple[Measurement, ...] = ()  # for the history, oldest first

    @property
    def headline(self) -> str:
        return f"{VERDICTS[self.verdict]}: {self.summary}"


class LastVerdict(Frozen):
    verdict: Verdict
    at: datetime


class NoVerdict(Failure):
    """The check could not be made. Its trail shows what was tried."""

    def __init__(self, cause: Failure, trail: tuple[Step, ...]) -> None:
        super().__init__(str(cause), permanent=cause.permanent, own=cause.own, retry_after=cause.retry_after)
        self.cause = cause
        self.trail = trail
