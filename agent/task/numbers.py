"""What a task makes of its queries' rows: the tables, charts and files that it posts, and a check of its figures."""

import asyncio
from contextlib import suppress
from typing import Any

from agent.task.attachments import MAX_FILES, named
from agent.task.work import Attachment, Work
from automations.checks.reports.rendering import RENDER_MEMORY, RENDER_SECONDS
from automations.checks.tables import claims, plotting, printing
from automations.model.checks.wording import escaped
from automations.model.definition.queries import SHOWN_AS
from automations.model.execution.evidence import SOURCES, uncited
from automations.model.messaging.words import moment
from automations.sources.material import Queried
from automations.support import children
from automations.support.errors import Failure, Invalid
from prompts import prompt

NOT_IN_DATA = "_(not in the data)_"
PRINTED_ROWS = 200  # of each query, in a PDF: some five pages
CHARTED_ROWS = 12  # of the table that goes with a chart


def rules(work: Work) -> list[str]:
    """What the model is told about writing from queries' rows."""
    if not work.queried:
        return []
    task = work.run.task
    posted = [
        f"“{one.query.name}” as {SHOWN_AS[one.query.show].lower()}" for one in work.queried if one.query.show
    ]
    posted += ["the rows as CSV"] * task.attach_csv + ["a PDF of it all"] * task.attach_pdf
    return [
        prompt("task_queries"),
        *([prompt("task_queries_posted", what=", ".join(posted))] if posted else []),
    ]


def unsupported(work: Work, text: str) -> list[str]:
    return claims.unsupported(text, [one.table for one in work.queried], _given(work)) if work.queried else []


def flagged(work: Work, text: str) -> str:
    return claims.flagged(text, [one.table for one in work.queried], _given(work), NOT_IN_DATA)


def with_tables(work: Work, text: str) -> str:
    """The text with its tables.

    A chart has its rows too, for the note and for whoever cannot see the picture.
    """
    tables = [
        printing.markdown(one.table, printing.POSTED_ROWS if show == "table" else CHARTED_ROWS)
        for one in work.queried
        if (show := work.run.task.shown_as(one.query))
    ]
    tables += (f"⚠️ {escaped(doubt)}" for doubt in _doubts(work))
    prose, mark, sources = text.rpartition(SOURCES) if SOURCES in text else (text, "", "")
    return "\n\n".join(filter(None, [prose, *tables])) + mark + sources


async def files(work: Work, text: str, room: int) -> tuple[list[Attachment], list[str]]:
    """Up to `room` files, and what could not be made. `text` is what the model wrote."""
    run, made, faults = work.run, list[Attachment](), list[str]()
    day = run.due.astimezone(run.zone).date()

    async def typeset(what: str, name: str, media_type: str, function: str, *arguments: Any) -> None:
        try:
            call = f"automations.checks.tables.typesetting:{function}"
            data = await children.parse(call, *arguments, seconds=RENDER_SECONDS, memory=RENDER_MEMORY)
            made.append(Attachment(name, media_type, data))
        except (Failure, Invalid) as error:
            faults.append(f"{what} could not be made. {error}")

    if work.queried and run.task.attach_pdf:
        parts = [_part(one) for one in work.queried]
        gaps = [f"Not read: {gap}" for gap in work.readings.gaps] + _doubts(work)
        arguments = run.spec.name, run.due.astimezone(run.zone), uncited(text), gaps, parts
        await typeset(
            "The PDF", named(f"{run.spec.name}-{day}", "pdf"), "application/pdf", "document", *arguments
        )
    for one in work.queried:
        what, stem = f"The chart of “{one.query.name}”", f"{one.query.name}-{day}"
        try:
            if plots := _plots(one):
                await typeset(what, named(stem, "png"), "image/png", "chart", one.query.name, plots)
        except Invalid as error:
            faults.append(f"{what} could not be made. {error}")
        if run.task.attach_csv:
            data = await asyncio.to_thread(printing.spreadsheet, one.table)
            made.append(Attachment(named(stem, "csv"), "text/csv", data))
            if one.table.truncated:
                faults.append(f"{made[-1].name} has only the first {len(one.table.rows):,} rows.")
    if made[room:]:
        faults.append(
            f"A post holds {MAX_FILES} files, so {', '.join(one.name for one in made[room:])} is left out."
        )
    return made[:room], faults


def _doubts(work: Work) -> list[str]:
    return list(dict.fromkeys(doubt for one in work.queried for doubt in one.doubts))


def _plots(one: Queried) -> list[plotting.Plot]:
    show = one.query.show
    return plotting.plots(one.table, show) if show and show != "table" and one.table.rows else []


def _part(one: Queried) -> dict[str, Any]:
    part: dict[str, Any] = {"name": one.query.name, "sql": one.query.sql, "source": one.source, "plots": []}
    with suppress(Invalid):  # said where the chart itself is made
        part["plots"] = _plots(one)
    return part | printing.printed(one.table, PRINTED_ROWS)._asdict()


def _given(work: Work) -> list[str]:
    run = work.run
    pieces = (f"{piece.title}\n" + "\n".join(piece.lines) for piece in (*work.recalled, *work.pieces))
    said = [run.task.instruction, run.task.condition or "", moment(run.due, run.zone), str(run.due.year)]
    return [*said, *pieces, *work.ledger.shown, *work.readings.read]
