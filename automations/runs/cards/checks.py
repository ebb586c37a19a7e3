"""Cards and rows about data checks."""

from collections.abc import Sequence

from automations.model.checks import rules, wording
from automations.model.checks.freshness import Freshness
from automations.model.checks.report import EXPIRED, VERDICTS, Evidence, Report, Step, Value
from automations.model.execution.results import Result
from automations.model.execution.runs import Run
from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.conversations import Turn
from automations.model.messaging.words import LOCAL_MODEL, moment
from automations.model.workspace.documents import Document
from automations.runs.cards.items import item_buttons, item_row

ROWS_SHOWN = 20
FINDINGS_POSTED = 20
DATA_FILES = (
    ".csv",
    ".tsv",
    ".xlsx",
    ".xls",
    ".xlsm",
    ".parquet",
    ".jsonl",
    ".ndjson",
    ".sqlite",
    ".sqlite3",
    ".db",
)
QUIET_HINT = "If that is as it should be, list the table among those that may be empty or old."
NO_RULE = "It has no threshold, so a model judges every run. Give it one, and a healthy run costs nothing."


def today_rows(values: Sequence[Value]) -> list[Row]:
    by_rule: dict[str, list[Value]] = {}
    for value in values:
        by_rule.setdefault(value.name, []).append(value)
    return [
        Row(
            label=f"Today's value: {name}" if len(by_rule) > 1 else "Today's value",
            text=_today(some),
            warning=bool(some[0].error or some[0].blind),
        )
        for name, some in by_rule.items()
    ]


def _today(values: Sequence[Value]) -> str:
    first = values[0]
    if first.error:
        return f"None, so it cannot be Healthy. {first.error}"
    verdict = VERDICTS[
        "needs_attention" if first.tripped or first.blind else "learning" if first.learning else "healthy"
    ]
    verdict += ", because of its data" if first.blind and not first.tripped else ""
    if first.keys is None and not first.threshold.learned:
        return f"{rules.shown(first)}: {verdict}"
    return f"{verdict}. {rules.summary(values)}"


def freshness_rows(data: Sequence[Freshness]) -> list[Row]:
    lines = {
        (one.dataset, one.table): f"{one.title}{f', by {one.column}' if one.column else ''}: {one.words}."
        for one in data
    }
    problem = any(one.problem for one in data)
    text = "\n".join([*lines.values(), *[QUIET_HINT] * problem])
    return [Row(label="Freshness", text=text, warning=problem)] if lines else []


def report_card(run: Run, result: Result, report: Report, title: str) -> Card:
    """For a post. Its buttons are about all of its open findings; the run's page has them for each."""
    awake = [one for one in report.findings if not one.snoozed(run.due)]
    assignees = (one.assignee for one in awake if one.assignee)
    sparklines = {
        value: rules.sparkline(numbers)
        for value in report.values
        if len(numbers := report.trends.get(value.series, ())) > 1
    }
    of_keys = {
        rules.finding_key(value): line for value, line in sparklines.items() if value.label is not None
    }
    rows = []
    for finding in report.findings[:FINDINGS_POSTED]:
        row = item_row(finding, run.zone, run.due)
        rows.append(row.but(text=f"{row.text}  {of_keys[finding.key]}") if finding.key in of_keys else row)
    if more := len(report.findings[FINDINGS_POSTED:]) + report.more:
        rows.append(Row(label="More", text=wording.more_findings(more)))
    rows += [
        Row(label=f"Trend: {value.name}", text=f"{line}  {rules.shown(value)}")
        for value, line in sparklines.items()
        if value.label is None
    ]
    still = any(one.is_open for one in report.findings)
    # A snoozed finding's coming and going pings nobody.
    calls = report.news and (awake or not report.findings)
    return Card(
        title=title,
        status=report.headline,
        mentions=tuple(dict.fromkeys([*run.spec.mentions, *assignees])) if calls else (),
        rows=(*rows, Row(label="Data", text=wording.data_line(report))),
        markdown=wording.body_of(report),
        files=result.files,
        footer=(*result.gaps, *([LOCAL_MODEL] if result.local_model else []), f"Run {run.id}"),
        buttons=(
            *(item_buttons(run.id) if still else ()),
            Button(action="evidence", label="Evidence", value=run.id),
            *pdf_buttons(run),
        ),
    )


def not_running_card(run: Run) -> Card:
    """The cause can name a host or a role, so it goes to the check's owners and not to its channel."""
    return Card(
        title=run.spec.name,
        status=f"This check is not running: the run due {moment(run.due, run.zone)} reached no verdict. "
        "Do not take its silence for Healthy.",
        footer=("Its owners have been told why. You will hear again when it has a verdict.", f"Run {run.id}"),
    )


def pdf_buttons(run: Run) -> tuple[Button, ...]:
    if not (run.report and run.spec.check and run.spec.check.template):
        return ()
    return (
        Button(action="render", label="Retry" if run.pdf and run.pdf.error else "Render PDF", value=run.id),
    )


def pdf_card(run: Run) -> Card:
    assert run.report and run.pdf
    if run.pdf.error:
        status = f"The PDF could not be rendered. {run.pdf.error} The run's result stands."
        return Card(title=run.spec.name, status=status, buttons=pdf_buttons(run))
    return Card(title=f"{run.spec.name}: PDF report", status=run.report.headline, files=run.pdf.files)


def trail_card(run: Run) -> Card:
    queries = [step for step in run.trail if step.sql]
    return Card(
        title=f"{run.spec.name}: evidence",
        markdown="\n".join(f"- {wording.escaped(wording.step_line(step))}" for step in run.trail),
        buttons=tuple(
            Button(action="evidence", label=f"Open {step.id}", value=f"{run.id}:{step.id}")
            for step in queries
        ),
    )


def step_markdown(step: Step, evidence: Evidence | None, most: int = ROWS_SHOWN) -> str:
    outcome = wording.table(evidence, most) if evidence else wording.escaped(step.error or EXPIRED)
    return f"{wording.code(step.sql)}\n\n{outcome}"


def step_card(run: Run, step: Step, evidence: Evidence | None) -> Card:
    save = Button(action="csv", label="Save as CSV", value=f"{run.id}:{step.id}")
    return Card(
        title=f"{run.spec.name}: {step.id}",
        status=wording.step_line(step),
        markdown=step_markdown(step, evidence),
        buttons=(save,) if evidence else (),
    )


def upload_buttons(turn: Turn) -> tuple[Button, ...]:
    """For the shared files that a check could use."""
    return tuple(
        Button(
            action=f"add_{kind}",
            label=f"Use as a {kind}: {file.name}",
            value=f"{turn.id}:{file.id}",
            confirm=f"This replaces any {kind} of the same name.",
        )
        for file in turn.attachments
        for kind, endings in (("dataset", DATA_FILES), ("template", (".typ",)))
        if file.name.lower().endswith(endings)
    )


def document_buttons(sources: Sequence[Document]) -> tuple[Button, ...]:
    """Likewise for files that are already in a notebook."""
    question = "This replaces any dataset of the same name."
    return tuple(
        Button(
            action="document_as_dataset",
            label=f"Use as a dataset: {one.name}",
            value=one.id,
            confirm=question,
        )
        for one in sources
        if one.name.lower().endswith(DATA_FILES)
    )
