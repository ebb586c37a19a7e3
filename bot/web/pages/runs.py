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
from bot.web.page_requests import PageRequest, download, get, post
from bot.web.rendering import url

TEMPLATE = "run.html"
INLINE_CELLS = 2_000  # of all the evidence on the page; a table past that is one click away, and whole
PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # none of these can hold a script


def citations_of(run: Run, task: int | None = None) -> Citations:
    """Those of one task's result, or else of the run's output."""
    cited = run.cited if task is None else run.results[task].cited
    part = None if task is None else task + 1
    return tuple((one.number, url("/runs/{}/citations/{}", run.id, one.number, task=part)) for one in cited)


async def _run(request: PageRequest) -> Run:
    return await browsing.run(request.service, request.actor, request["id"])


async def show(request: PageRequest) -> Response:
    return request.page(TEMPLATE, **await _values(request))


async def follow(request: PageRequest) -> Response:
    async def stamp() -> object:
        return (run := await _run(request)), await live.glance_at_run(request.service, request.actor, run)

    return streams.stream(request, TEMPLATE, streams.Part("run", _values, stamp))


async def _values(request: PageRequest) -> dict[str, Any]:
    service, run = request.service, await _run(request)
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
        "buttons": [one for one in cards.run_card(run, request.member).buttons if one.action != "render"],
        "remarks": remarks(run) if ended_well and not report else (),
        "progress": await live.glance_at_run(service, request.actor, run),
        "citations_of": citations_of,
        "notes": await notes.of_run(service, request.actor, run),
        "pdf_view": request["view"] == "pdf",
        "evidence": evidence,
        "inline": inline,
        "expired": EXPIRED,
        "trends": [charts.plotted(trend) for trend in trends if trend.points],
        "still_open": await items.as_they_stand(service, run) if report else {},
        "pictures": PICTURES,
    }


async def citation(request: PageRequest) -> Response:
    run, task = await _run(request), request.number("task")
    every = run.results[task - 1].cited if 0 < task <= len(run.results) else run.cited
    cited = next((one for one in every if one.number == request.number("number")), None)
    if cited is None:
        raise NotFound("That run has no such citation, or no longer has it.")
    return request.page("citation.html", run=run, cited=cited)


async def file(request: PageRequest) -> Response:
    found = next((one for one in (await _run(request)).files if one.key == request["key"]), None)
    if found is None:
        raise NotFound("That run has no such file.")
    response = download(found.name, await request.service.files.get(found.key))
    if found.media_type in PICTURES:  # an `img` shows it, and opening its address still only saves it
        response.headers["Content-Type"] = found.media_type
    return response


async def evidence(request: PageRequest) -> Response:
    opened = await reporting.opened(request.service, request.actor, request["id"], request["step"])
    return request.page(
        "evidence.html", run=opened.run, step=opened.step, rows=opened.evidence, expired=EXPIRED
    )


async def spreadsheet(request: PageRequest) -> Response:
    opened = await reporting.opened(request.service, request.actor, request["id"], request["step"])
    return download(opened.file_name, opened.csv())


async def edit(request: PageRequest) -> Response:
    _, run = await result_review.waiting(request.service, request.actor, request["id"])
    values: dict[str, Any] = {
        "title": run.spec.name,
        "text": result_review.editable(run),
        "back": url("/runs/{}", run.id),
    }
    return request.page("edit_text.html", **values, submit="Post", revision=0)


async def post_edited(request: PageRequest) -> Response:
    run = await result_review.post(request.service, request.actor, request["id"], request["text"])
    return request.done("It is posted.", to=url("/runs/{}", run.id))


async def assign(request: PageRequest) -> Response:
    id, _, key = request["value"].partition(":")
    person = Ref.model_validate(request["person"]) if request["person"].strip() else None
    return request.done((await items.assign(request.service, request.actor, id, key, to=person)).status)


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
