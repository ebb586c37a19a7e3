"""What a report shows. Every string in it is printed as text, and only `markdown` is formatted."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import AwareDatetime, FiniteFloat

from automations.model.checks.report import Threshold
from automations.model.messaging.places import Ref
from automations.support.values import Frozen, Record

DEFAULT_TEMPLATE = "default"
MAX_TEMPLATE_BYTES = 256 * 2**10  # room for a logo as inline SVG


class PrintedFinding(Frozen):
    title: str
    detail: str = ""
    state: Literal["new", "open", "resolved"] = "new"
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


class Point(Frozen):
    at: AwareDatetime
    value: FiniteFloat | None  # a run that gave no number leaves a gap


class Trend(Frozen):
    name: str
    points: tuple[Point, ...]
    threshold: Threshold | None = None


class Report(Frozen):
    """Times are printed in the zones that they are given in."""

    name: str
    date: AwareDatetime
    verdict: Literal["healthy", "needs_attention"]
    summary: str
    findings: tuple[PrintedFinding, ...] = ()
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
