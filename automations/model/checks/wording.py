"""A report as Markdown, and its evidence as a table or a spreadsheet. What came from data stays text."""

import re
from datetime import tzinfo
from typing import Any

from automations.model.checks.report import VERDICTS, Evidence, LastVerdict, Report, Step
from automations.model.items.wording import detail_of, state_of
from automations.model.messaging.words import counted, moment
from automations.support.numbers import json_text
from automations.support.spreadsheets import csv_of
from automations.support.text import clipped

MAX_CELL = 120  # characters shown; the CSV has them all
MAX_COLUMNS = 20  # as many as Slack's tables take
_MARKUP = re.compile(r"[\\`*_~\[\]<>|&#]")


def text_of(report: Report, zone: tzinfo) -> str:
    """The whole result, for its note and wherever a run's output is read."""
    findings = [
        f"- **{escaped(finding.title)}** ({escaped(state_of(finding, zone))}) {escaped(detail_of(finding))}"
        for finding in report.findings
    ]
    parts = [f"**{VERDICTS[report.verdict]}:** {escaped(report.summary)}"]
    findings += [f"- {more_findings(report.more)}"] if report.more else []
    parts += ["### Findings", "\n".join(findings)] if findings else []
    parts.append(f"**Data:** {escaped(data_line(report))}")
    return "\n\n".join([*parts, body_of(report)])


def data_line(report: Report) -> str:
    """How fresh its data is."""
    ages = " ".join(f"{one.table}: {one.age}." for one in report.data)
    return ages or "The age of its data is unknown."


def more_findings(count: int) -> str:
    return f"And {counted(count, 'more finding')}, which the check's page lists."


def body_of(report: Report) -> str:
    trail = "\n".join(f"- {escaped(step_line(step))}" for step in report.trail)
    return "\n\n".join(filter(None, [report.markdown, "### Trail", trail]))


def step_line(step: Step) -> str:
    line = f"{step.id}: {step.reason}"
    if step.error:
        return f"{line} (failed: {step.error.splitlines()[0]})"
    return f"{line} ({'the first ' * step.truncated}{counted(step.row_count, 'row')})" if step.sql else line


def no_verdict(last: LastVerdict | None, zone: tzinfo) -> str:
    if last is None:
        return "There is no verdict, and there has been none before."
    return f"There is no verdict. The last one was {VERDICTS[last.verdict]}, on {moment(last.at, zone)}."


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def code(sql: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", sql))])
    return f"{fence}sql\n{sql}\n{fence}"


def table(evidence: Evidence, most: int) -> str:
    def line(cells: Any) -> str:
        return f"| {' | '.join(escaped(_shown(cell)) for cell in cells[:MAX_COLUMNS])} |"

    if not evidence.rows:
        return "No rows."
    lines = [line(evidence.columns), "|" + "---|" * len(evidence.columns[:MAX_COLUMNS])]
    lines += map(line, evidence.rows[:most])
    rest = {"row": len(evidence.rows) - most, "column": len(evidence.columns) - MAX_COLUMNS}
    left = " and ".join(counted(count, f"more {noun}") for noun, count in rest.items() if count > 0)
    return "\n".join(lines) + (f"\n\nAnd {left}." if left else "")


def spreadsheet(evidence: Evidence) -> bytes:
    rows = ([_spelled(cell, null="") for cell in row] for row in evidence.rows)
    return csv_of([evidence.columns, *rows])


def _shown(cell: Any) -> str:
    return clipped(_spelled(cell, null="NULL"), MAX_CELL)


def _spelled(cell: Any, *, null: str) -> str:
    return null if cell is None else cell if isinstance(cell, str) else json_text(cell, ensure_ascii=False)
