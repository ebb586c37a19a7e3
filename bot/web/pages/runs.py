"""A run: its output with the passages that it cites, its files and, for a data check, its evidence and PDF."""

from typing import Any

from starlette.responses import Response

from automations.checks import check_runs, reporting
from automations.checks.reports import charts, printing
from automations.manage.cards import automations as cards
from automations.model.checks.report import EXPIRED
from automations.model.execution.runs import Run
from automations.model.messaging.places import Ref
from automations.notebooks import notes
from automations.runs import browsing, items, live, result_review
from automations.runs.cards.results import remarks
from automations.support.errors import NotFound
from bot.web import live as streams
from bot.web.markdown import Citations
from bot.web.rendering import url
from bot.web.visits import Visit, download, get, post

TEMPLATE = "run.html"
INLINE_CELLS = 2_000  # of all the evidence on the page; a table past that is one click away, and whole
PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # none of these can hold a script


def citations_of(run: Run, task: int | None = None) -> Citations:
    """Those of one task's result, or else of the run's output."""
    cited = run.cited if task is None else run.results[task].cited
    part = None if task is None else task + 1
    return tuple((one.number, url("/runs/{}/citations/{}", run.id, one.number, task=part)) for one in cited)


async def _run(visit: Visit) -> Run:
    return await browsing.run(visit.service, visit.actor, visit["id"])


async def show(visit: Visit) -> Response:
    return visit.page(TEMPLATE, **await _values(visit))


async def follow(visit: Visit) -> Response:
    async def stamp() -> object:
        return (run := await _run(visit)), await live.glance_at_run(visit.service, visit.actor, run)

    return streams.stream(visit, TEMPLATE, streams.Part("run", _values, stamp))


async def _values(visit: Visit) -> dict[str, Any]:
    service, run = visit.service, await _run(visit)
    evidence, room = await reporting.evidence_of(service, run, list(run.trail)), INLINE_CELLS
    inline = set()
    for one in evidence.values():
        if (cells := len(one.rows) * len(one.columns)) <= room:
            inline.add(one.id)
            room -= cells
    report, ended_well = run.report, run.status in ("succeeded", "needs_attention")
    trends = printing.trends(run, report, await check_runs.measurements(service, run)) if report else ()
    return {
        "run": run,
        "buttons": [one for one in cards.run_card(run, visit.member).buttons if one.action != "render"],
        "remarks": remarks(run) if ended_well and not report else (),
        "progress": await live.glance_at_run(service, visit.actor, run),
        "citations_of": citations_of,
        "notes": await notes.of_run(service, visit.actor, run),
        "pdf_view": visit["view"] == "pdf",
        "evidence": evidence,
        "inline": inline,
        "expired": EXPIRED,
        "trends": [charts.plotted(trend) for trend in trends if trend.points],
        "still_open": await items.as_they_stand(service, run) if report else {},
        "pictures": PICTURES,
    }


async def citation(visit: Visit) -> Response:
    run, task = await _run(visit), visit.number("task")
    every = run.results[task - 1].cited if 0 < task <= len(run.results) else run.cited
    cited = next((one for one in every if one.number == visit.number("number")), None)
    if cited is None:
        raise NotFound("That run has no such citation, or no longer has it.")
    return visit.page("citation.html", run=run, cited=cited)


async def file(visit: Visit) -> Response:
    found = next((one for one in (await _run(visit)).files if one.key == visit["key"]), None)
    if found is None:
        raise NotFound("That run has no such file.")
    response = download(found.name, await visit.service.files.get(found.key))
    if found.media_type in PICTURES:  # an `img` shows it, and opening its address still only saves it
        response.headers["Content-Type"] = found.media_type
    return response


async def evidence(visit: Visit) -> Response:
    opened = await reporting.opened(visit.service, visit.actor, visit["id"], visit["step"])
    return visit.page(
        "evidence.html", run=opened.run, step=opened.step, rows=opened.evidence, expired=EXPIRED
    )


async def spreadsheet(visit: Visit) -> Response:
    opened = await reporting.opened(visit.service, visit.actor, visit["id"], visit["step"])
    return download(opened.file_name, opened.csv())


async def edit(visit: Visit) -> Response:
    _, run = await result_review.waiting(visit.service, visit.actor, visit["id"])
    values: dict[str, Any] = {
        "title": run.spec.name,
        "text": result_review.editable(run),
        "back": url("/runs/{}", run.id),
    }
    return visit.page("edit_text.html", **values, submit="Post", revision=0)


async def post_edited(visit: Visit) -> Response:
    run = await result_review.post(visit.service, visit.actor, visit["id"], visit["text"])
    return visit.done("It is posted.", to=url("/runs/{}", run.id))


async def assign(visit: Visit) -> Response:
    id, _, key = visit["value"].partition(":")
    person = Ref.model_validate(visit["person"]) if visit["person"].strip() else None
    return visit.done((await items.assign(visit.service, visit.actor, id, key, to=person)).status)


ROUTES = [
    get("/runs/{id}", show),
    get("/runs/{id}/live", follow),
    get("/runs/{id}/citations/{number}", citation),
    get("/runs/{id}/file", file),
    get("/runs/{id}/evidence/{step}.csv", spreadsheet),
    get("/runs/{id}/evidence/{step}", evidence),
    get("/runs/{id}/edit", edit),
    post("/runs/{id}/edit", post_edited),
    post("/items/assign", assign),
]
