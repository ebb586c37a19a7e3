"""Cards and rows about data checks."""

from collections.abc import Sequence

from automations.model.checks import rules, wording
from automations.model.checks.report import EXPIRED, VERDICTS, Evidence, Report, Step, Value
from automations.model.execution.runs import Result, Run
from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.conversations import Turn
from automations.model.messaging.words import LOCAL_MODEL
from automations.model.workspace.documents import Document
from automations.runs.cards.items import item_buttons, item_row

ROWS_SHOWN = 20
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
NO_RULE = "No rule is pinned, so a model decides every run. A threshold would let code decide, at no cost."


def today_rows(values: Sequence[Value]) -> list[Row]:
    def words(value: Value) -> str:
        if value.number is None:
            return f"None, so it cannot be Healthy. {value.error}"
        return f"{rules.figure(value.number)}: {VERDICTS['needs_attention' if value.tripped else 'healthy']}"

    return [
        Row(
            label=f"Today's value: {value.name}" if values[1:] else "Today's value",
            text=words(value),
            warning=value.number is None,
        )
        for value in values
    ]


def report_card(run: Run, result: Result, report: Report, title: str) -> Card:
    """For a post. Its buttons are about all of its open findings; the run's page has them for each."""
    assignees = (one.assignee for one in report.findings if one.assignee and not one.snoozed(run.due))
    trends = (
        Row(label=f"Trend: {value.name}", text=f"{rules.sparkline(numbers)}  {rules.standing(value)}")
        for value in report.values
        if len(numbers := report.trends.get(value.key, ())) > 1
    )
    still = any(one.is_open for one in report.findings)
    return Card(
        title=title,
        status=report.headline,
        mentions=tuple(dict.fromkeys([*run.spec.mentions, *assignees])) if report.news else (),
        rows=(*(item_row(one, run.zone, run.due) for one in report.findings), *trends),
        markdown=wording.body_of(report),
        files=result.files,
        footer=(*result.gaps, *([LOCAL_MODEL] if result.local_model else []), f"Run {run.id}"),
        buttons=(
            *(item_buttons(run.id) if still else ()),
            Button(action="evidence", label="Evidence", value=run.id),
            *pdf_buttons(run),
        ),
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
