"""A run's report as a template is given it."""

from collections.abc import Mapping, Sequence

from automations.checks.reports import report as printed
from automations.model.checks import wording
from automations.model.checks.report import EXPIRED, Evidence, Measurement, Report, Step
from automations.model.execution.runs import Run

PRINTED_ROWS = 50  # more than a template shows


def trends(run: Run, report: Report, history: Sequence[Measurement]) -> tuple[printed.Trend, ...]:
    """`history` is oldest first, and ends with this run."""
    return tuple(
        printed.Trend(
            name=value.name,
            threshold=value.threshold,
            points=tuple(
                printed.Point(at=one.at.astimezone(run.zone), value=one.values[value.key])
                for one in history
                if value.key in one.values
            ),
        )
        for value in report.values
    )


def printable(
    run: Run, report: Report, evidence: Mapping[str, Evidence], history: Sequence[Measurement]
) -> printed.Report:
    """`evidence` has what has not expired, by its id."""
    return printed.Report(
        name=run.spec.name,
        date=run.due.astimezone(run.zone),
        verdict=report.verdict,
        summary=report.summary,
        findings=tuple(
            printed.PrintedFinding(title=one.title, detail=one.detail, state=one.state, evidence=one.evidence)
            for one in report.findings
        ),
        markdown=report.markdown,
        trail=tuple(_step(step, evidence.get(step.evidence or "")) for step in report.trail),
        trends=tuple(trend for trend in trends(run, report, history) if trend.points),
    )


def _step(step: Step, evidence: Evidence | None) -> printed.Step:
    bare = printed.Step(id=step.id, reason=step.reason, sql=step.sql)
    if evidence is None:
        return bare.but(note=step.error or (EXPIRED if step.evidence else ""))
    rows = tuple(map(tuple, evidence.rows[:PRINTED_ROWS]))
    note = wording.step_line(step) if step.truncated else ""
    return bare.but(columns=evidence.columns, rows=rows, row_count=step.row_count, note=note)
