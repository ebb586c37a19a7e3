"""The parts of a run's answer that a data check adds: findings, evidence and the PDF."""

import base64
from typing import Any

from mcp.types import BlobResourceContents, ContentBlock, EmbeddedResource, TextContent
from pydantic import BaseModel, Field

from automations.checks import check_runs, reporting, templates
from automations.checks.reports import printing
from automations.model.checks.freshness import Freshness
from automations.model.checks.report import EXPIRED, Evidence, Step, Value, Verdict
from automations.model.execution.runs import Run
from automations.model.items.item import Item
from automations.notebooks.reading.formats import PDF
from automations.runs import items
from automations.store.context import Service
from automations.support.errors import Failure, Invalid, NotFound

FIRST_ROWS = 10  # of each query; a run has up to 32 of them
MAX_PDF_BYTES = 8 * 2**20  # it travels as base64 inside one message


class StepAnswer(BaseModel):
    id: str
    reason: str
    sql: str
    columns: tuple[str, ...]
    rows: list[list[Any]] = Field(description="A page of them, which get_automation_run_evidence continues")
    row_count: int
    truncated: bool = Field(description="The query had more rows than were kept")
    error: str | None = Field(description="Why it has no rows: it failed, or they have expired")


class CheckAnswer(BaseModel):
    """All of it is empty for a run of tasks."""

    verdict: Verdict | None = None
    findings: list[Item] = Field([], description="Each cites steps of `evidence` by id")
    values: tuple[Value, ...] = Field((), description="What each pinned rule measured")
    data: tuple[Freshness, ...] = Field((), description="How fresh each table behind the verdict is")
    evidence: list[StepAnswer] = []


class FileAnswer(BaseModel):
    name: str
    base64: str


class Files(BaseModel):
    files: list[FileAnswer]


async def check_answer(service: Service, run: Run) -> CheckAnswer:
    kept = await reporting.evidence_of(service, run, list(run.trail))
    steps = [step_answer(step, kept.get(step.evidence or ""), slice(FIRST_ROWS)) for step in run.trail]
    if run.report is None:
        return CheckAnswer(evidence=steps)
    standing = await items.as_they_stand(service, run)
    return CheckAnswer(
        verdict=run.report.verdict,
        findings=[standing.get(one.key, one).but(**_as_found(one)) for one in run.report.findings],
        values=run.report.values,
        data=run.report.data,
        evidence=steps,
    )


def step_answer(step: Step, evidence: Evidence | None, page: slice) -> StepAnswer:
    return StepAnswer(
        id=step.id,
        reason=step.reason,
        sql=step.sql,
        columns=evidence.columns if evidence else (),
        rows=evidence.rows[page] if evidence else [],
        row_count=step.row_count,
        truncated=step.truncated,
        error=step.error or (EXPIRED if step.evidence and evidence is None else None),
    )


async def pdf_blocks(service: Service, run: Run) -> list[ContentBlock]:
    """Its PDFs as embedded resources, or words that say why one is left out. That never fails the call."""
    blocks: list[ContentBlock] = []
    room = MAX_PDF_BYTES
    stored = [file for file in run.files if file.media_type == PDF]
    try:
        for file in stored:
            blocks.append(
                _block(run, len(blocks), await service.files.get(file.key) if file.size <= room else None)
            )
            room -= file.size
        if not stored and (data := await _printed(service, run)):
            blocks.append(_block(run, 0, data if len(data) <= room else None))
    except (Failure, NotFound) as error:
        blocks.append(TextContent(type="text", text=f"The PDF is left out. {error}"))
    return blocks


async def files_answer(service: Service, run: Run, *, report: bool) -> Files:
    stored = (run.pdf.files[:1] if run.pdf else ()) if report else run.files
    if sum(file.size for file in stored) > MAX_PDF_BYTES:
        raise Invalid(f"An answer holds {MAX_PDF_BYTES >> 20} MB of files. Get these from Home.")
    found = [(file.name, await service.files.get(file.key)) for file in stored]
    if report and not found:
        if (printed := await _printed(service, run)) is None:
            raise Invalid("Only a data check's run that has a verdict and a template has a PDF report.")
        found = [(f"{run.id}.pdf", printed)]
    return Files(
        files=[FileAnswer(name=name, base64=base64.b64encode(data).decode()) for name, data in found]
    )


async def _printed(service: Service, run: Run) -> bytes | None:
    """A report that nobody has rendered yet. It is neither kept nor posted, because this tool only reads."""
    if not (run.report and run.spec.check and run.spec.check.template):
        return None
    evidence = await reporting.evidence_of(service, run, list(run.trail))
    report = printing.printable(run, run.report, evidence, await check_runs.measurements(service, run))
    return (await templates.render(service, report, run.spec.check.template)).pdf


def _block(run: Run, index: int, data: bytes | None) -> ContentBlock:
    if data is None:
        words = (
            f"A PDF is left out, because an answer holds {MAX_PDF_BYTES >> 20} MB of them. Get it from Home."
        )
        return TextContent(type="text", text=words)
    uri, blob = f"daybook://runs/{run.id}/{index + 1}.pdf", base64.b64encode(data).decode()
    return EmbeddedResource(type="resource", resource=BlobResourceContents(uri=uri, mime_type=PDF, blob=blob))


def _as_found(finding: Item) -> dict[str, Any]:
    """What this run said, as against what people have done about it since, or a later run said."""
    return {
        name: getattr(finding, name) for name in ("title", "detail", "evidence", "state", "level", "worse")
    }
