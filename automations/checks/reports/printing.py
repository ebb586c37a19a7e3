"""A run's report as a template is given it."""

from collections.abc import Mapping, Sequence
from datetime import timedelta, tzinfo
from itertools import dropwhile

from automations.checks.reports import report as printed
from automations.model.checks import rules, wording
from automations.model.checks.figures import Style
from automations.model.checks.report import EXPIRED, Evidence, Measurement, Report, Step, Value
from automations.model.checks.usual import usual
from automations.model.execution.runs import Run

CHARTS_PRINTED = 5
COMPARED_POINTS = 56  # each is drawn with what was usual for it
PRINTED_ROWS = 50  # more than a template shows


def trends(
    run: Run, report: Report, history: Sequence[Measurement], most: int = CHARTS_PRINTED
) -> tuple[printed.Trend, ...]:
    """Of the values that matter most. `history` is oldest first, and ends with this run."""
    charted = [value for value in report.values if value.keys is None or value.label is not None]
    return tuple(_trend(value, history, run.zone) for value in charted[:most])


def _trend(value: Value, history: Sequence[Measurement], zone: tzinfo) -> printed.Trend:
    every = [
        (one.at.astimezone(zone) - timedelta(value.days_back), one.values.get(value.series))
        for one in history
        if value.key in one.values
    ]
    every = every if value.label is None else list(dropwhile(lambda one: one[1] is None, every))
    every[-1:] = [(at, 0 if value.absent else number) for at, number in every[-1:]]
    points = [printed.Point(at=at, value=number) for at, number in every]
    if value.threshold.learned and points:
        known = [(at, number) for at, number in every if number is not None]
        points = [
            *(
                point.but(usual=None if point.value is None else usual(known, point.at, point.value))
                for point in points[-COMPARED_POINTS:-1]
            ),
            points[-1].but(usual=value.usual),
        ]
    latest = None if value.number is None else rules.shown(value)
    return printed.Trend(
        name=value.title, threshold=value.threshold, points=tuple(points), style=value.style, latest=latest
    )


def printable(
    run: Run, report: Report, evidence: Mapping[str, Evidence], history: Sequence[Measurement]
) -> printed.Report:
    """`evidence` has what has not expired, by its id."""
    styles = {value.step: value.style for value in report.values}
    return printed.Report(
        name=run.spec.name,
        date=run.due.astimezone(run.zone),
        verdict=report.verdict,
        summary=report.summary,
        findings=tuple(
            printed.PrintedFinding(
                title=one.title, detail=one.detail, state=one.state, worse=one.worse, evidence=one.evidence
            )
            for one in report.findings
        ),
        more=report.more,
        data=tuple(f"{one.table}: {one.age}." for one in report.data),
        markdown=report.markdown,
        trail=tuple(
            _step(step, evidence.get(step.evidence or ""), styles.get(step.id)) for step in report.trail
        ),
        trends=tuple(trend for trend in trends(run, report, history) if len(trend.points) > 1),
    )


def _step(step: Step, evidence: Evidence | None, style: Style | None) -> printed.Step:
    bare = printed.Step(id=step.id, reason=step.reason, sql=step.sql, style=style)
    if evidence is None:
        return bare.but(note=step.error or (EXPIRED if step.evidence else ""))
    rows = tuple(map(tuple, evidence.rows[:PRINTED_ROWS]))
    note = wording.step_line(step) if step.truncated else ""
    return bare.but(columns=evidence.columns, rows=rows, row_count=step.row_count, note=note)
