"""What a report shows. Every string in it is printed as text, and only `markdown` is formatted."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import AwareDatetime, Field, FiniteFloat

from automations.model.checks.figures import Style
from automations.model.checks.report import Threshold, Verdict
from automations.model.checks.usual import Usual
from automations.model.messaging.places import Ref
from automations.support.values import Frozen, Record

DEFAULT_TEMPLATE = "default"
MAX_TEMPLATE_BYTES = 256 * 2**10  # room for a logo as inline SVG


class PrintedFinding(Frozen):
    title: str
    detail: str = ""
    state: Literal["new", "open", "resolved"] = "new"
    worse: bool = False
    evidence: tuple[str, ...] = ()  # the ids of steps


class Step(Frozen):
    """One step of the trail. Only the first of its rows and columns are printed."""

    id: str
    reason: str
    sql: str = ""
    columns: tuple[str, ...] = ()
    rows: tuple[tuple[Any, ...], ...] = ()
    row_count: int | None = None  # when there were more than `rows`
    note: str = ""  # its error, or that its rows have expired
    style: Style | None = None  # of its last column, for a rule


class Point(Frozen):
    at: AwareDatetime
    value: FiniteFloat | None  # a run that gave no number leaves a gap
    usual: Usual | None = None


class Trend(Frozen):
    name: str
    points: tuple[Point, ...]
    threshold: Threshold | None = None
    style: Style = Field(default_factory=Style)
    latest: str | None = None  # in words, where a float would not do


class Report(Frozen):
    """Times are printed in the zones that they are given in."""

    name: str
    date: AwareDatetime
    verdict: Verdict
    summary: str
    findings: tuple[PrintedFinding, ...] = ()
    more: int = 0  # open findings beyond those
    data: tuple[str, ...] = ()  # how fresh each table is
    markdown: str = ""
    trail: tuple[Step, ...] = ()
    trends: tuple[Trend, ...] = ()


class Template(Record, stored_as="template"):
    """Its id is its name in lower case. The built-in one was added by nobody."""

    name: str
    source: str
    added_by: Ref | None = None
    added_at: datetime | None = None


@dataclass(frozen=True)
class Rendered:
    pdf: bytes
    pages: tuple[bytes, ...]  # a PNG of each
