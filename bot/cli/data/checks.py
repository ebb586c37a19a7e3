"""Data checks: a run's evidence and PDF."""

import asyncio
from pathlib import Path
from typing import Any

import click

from automations.checks import reporting
from automations.model.checks import rules, wording
from automations.model.checks.report import EXPIRED, Evidence, Step
from automations.model.execution.runs import Run
from automations.runs import browsing
from automations.store.context import Service
from automations.support.errors import Invalid
from bot.cli.items import item_json
from bot.cli.lanes import run_argument
from bot.cli.output import json_option, print_json, say, stamp, table, warn
from bot.cli.session import OPERATOR, with_service

_NEW_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@run_argument
@click.argument("step", required=False)
@click.option("--csv", "path", type=_NEW_FILE, help="Save the query's rows to this file.")
@json_option
@with_service
async def evidence(service: Service, id: str, step: str | None, path: Path | None, as_json: bool) -> None:
    """List a check's trail or, with STEP (such as E2), show that query's SQL and rows."""
    if step is None:
        if path:
            raise Invalid("Say which query to save, such as E1.")
        run = await browsing.run(service, OPERATOR, id)
        if as_json:
            return print_json(check_json(run)["evidence"] if run.spec.check else [])
        return say("\n".join(map(wording.step_line, run.trail)) or "That run made no queries.")
    opened = await reporting.opened(service, OPERATOR, id, step)
    found = opened.evidence
    if path:
        await save(path, opened.csv())
    if as_json:
        rows = {"columns": found and found.columns, "rows": found and found.rows}
        return print_json(_step_json(opened.step) | rows | {"expired": not (found or opened.step.error)})
    if not path:
        print_rows(opened.step, found)
    return None


def print_rows(step: Step, found: Evidence | None) -> None:
    say(f"{wording.step_line(step)}\n\n{step.sql}\n")
    if found is None:
        return say(step.error or EXPIRED)
    cells = [["NULL" if cell is None else str(cell) for cell in row] for row in found.rows]
    return table(list(found.columns), cells, empty="No rows.")


@click.command()
@run_argument
@click.option("--output", "-o", "path", type=_NEW_FILE, help="By default, a dated name in this folder.")
@json_option
@with_service
async def pdf(service: Service, id: str, path: Path | None, as_json: bool) -> None:
    """Render a check's report, or try that again, and save it. The first also goes to the post's thread."""
    made = (await reporting.render(service, OPERATOR, id)).pdf
    assert made
    if made.error:
        raise Invalid(f"The PDF could not be rendered. {made.error}")
    document, *pages = made.files
    await save(path := path or Path(document.name), await service.files.get(document.key))
    if as_json:
        print_json({"path": str(path), "pages": len(pages)})


def check_json(run: Run) -> dict[str, Any]:
    """What a data check adds to a run's JSON."""
    report, last = run.report, run.last_verdict
    return {
        "verdict": report and report.verdict,
        "summary": report and report.summary,
        "last_verdict": last and {"verdict": last.verdict, "at": stamp(last.at, run.zone)},
        "findings": [item_json(one, run.zone) for one in (report.findings if report else ())],
        "values": [
            {
                "name": one.name,
                "key": one.label,
                "value": one.number,
                "sentence": rules.sentence(one),
                "condition": rules.condition(one.threshold, one.style),
                "tripped": one.tripped,
            }
            for one in (report.values if report else ())
        ],
        "data": [one.model_dump(mode="json") for one in (report.data if report else ())],
        "report": report and report.markdown,
        "evidence": [_step_json(step) for step in run.trail],
        "pdf_error": run.pdf and run.pdf.error,
    }


def _step_json(step: Step) -> dict[str, Any]:
    return step.model_dump(exclude={"evidence"})


async def save(path: Path, data: bytes) -> None:
    try:
        await asyncio.to_thread(path.write_bytes, data)
    except OSError as error:
        raise Invalid(f"Cannot write {path}: {error.strerror}.") from None
    warn(f"Saved {path}")
