"""Notebooks: their notes as a timeline with a calendar, search, and their sources."""

import asyncio
import calendar
import re
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from markupsafe import Markup
from starlette.responses import Response

from automations.model.execution.opening import opening_words
from automations.model.execution.runs import Run
from automations.model.workspace.notebooks import Note, Notebook
from automations.notebooks import documents, mirroring, notes, removing, searching, timeline
from automations.runs import browsing
from automations.schedule.zones import tzinfo_of
from automations.support.errors import Invalid, NotFound
from bot.web import uploads
from bot.web.page_requests import MAX_UPLOAD_BYTES, PageRequest, download, get, post
from bot.web.pages.runs import citations_of
from bot.web.rendering import url

NOTEBOOKS = 48
NOTES = 10  # more follow as the page is scrolled
SOURCES = 100
HITS = 20
PASSAGE = 1_000  # characters
MIN_MARKED = 3  # letters of a word that is marked in a search's passages


async def _notebook(request: PageRequest) -> Notebook:
    return await notes.notebook(request.service, request.actor, request["id"])


async def shelf(request: PageRequest) -> Response:
    every, offset = await notes.notebooks(request.service, request.actor), request.number("from")
    shown = every[offset : offset + NOTEBOOKS]
    sizes = await asyncio.gather(*(notes.size(request.service, one, request.actor) for one in shown))
    rows = list(zip(shown, sizes, strict=True))
    return request.page("notebooks.html", rows=rows, offset=offset, size=NOTEBOOKS, total=len(every))


async def dated_notes(request: PageRequest) -> Response:
    service, actor, zone = request.service, request.actor, tzinfo_of(request.member.timezone)
    notebook, day, offset = await _notebook(request), _date(request["day"]), request.number("from")
    if day:
        offset += await timeline.newer_than(service, actor, notebook.id, day, zone)
    found = await notes.notes(service, actor, notebook.id, offset=offset, limit=NOTES + 1)
    latest = (found[0].created_at if found else service.clock()).astimezone(zone).date()
    month = (_date(f"{request['month']}-01") or day or latest).replace(day=1)
    weeks = calendar.Calendar().monthdatescalendar(month.year, month.month)
    days = [one for week in weeks for one in week if one.month == month.month]
    return request.page(
        "notebook.html",
        notebook=notebook,
        notes=await asyncio.gather(*(_shown(request, note) for note in found[:NOTES])),
        more=url("/notebooks/{}", notebook.id, day=day, **{"from": request.number("from") + NOTES})
        if found[NOTES:]
        else None,
        day=day,
        month=month,
        around=[f"{one:%Y-%m}" for one in (month - timedelta(1), days[-1] + timedelta(1))],
        weeks=weeks,
        counts=await timeline.per_day(service, actor, notebook.id, days, zone),
    )


def _date(text: str) -> date | None:
    with suppress(ValueError):
        if 2000 <= (day := date.fromisoformat(text)).year < 3000:
            return day
    return None


async def _shown(request: PageRequest, note: Note) -> dict[str, Any]:
    """A note can be open to more people than its run is, and then its citations open nothing."""
    run: Run | None = None
    with suppress(NotFound):
        run = await browsing.find_run(request.service, request.member, note.run)
    task = int(note.id.rpartition("-")[2]) - 1 if run else 0
    return {
        "note": note,
        "run": run,
        "citations": citations_of(run, task) if run and task < len(run.results) else (),
        "changeable": removing.may_change_note(request.member, note),
        "question": removing.NOTE_QUESTION,
    }


async def note(request: PageRequest) -> Response:
    found = await notes.note(request.service, request.actor, request["id"])
    notebook = await notes.notebook(request.service, request.actor, found.notebook)
    return request.page("note.html", notebook=notebook, shown=await _shown(request, found))


async def edit(request: PageRequest) -> Response:
    _, found = await removing.changeable(request.service, request.actor, request["id"])
    values: dict[str, Any] = {
        "title": found.title,
        "text": removing.editable(found),
        "back": url("/notes/{}", found.id),
    }
    return request.page("edit_text.html", **values, submit="Save", revision=found.revision)


async def save(request: PageRequest) -> Response:
    saved = await removing.edit_note(
        request.service, request.actor, request["id"], request["text"], request.number("revision")
    )
    return request.done("The note is saved.", to=url("/notes/{}", saved.id))


async def delete(request: PageRequest) -> Response:
    gone = await removing.delete_note(request.service, request.actor, request["id"])
    return request.done("The note is deleted.", to=url("/notebooks/{}", gone.notebook))


async def delete_notebook(request: PageRequest) -> Response:
    gone = await removing.delete_notebook(request.service, request.actor, request["id"])
    return request.done(f"The {gone.name} notebook is deleted.", to="/notebooks")


async def search(request: PageRequest) -> Response:
    notebook, query = await _notebook(request) if request["id"] else None, request["q"].strip()
    days = "".join(f" {name}:{request[name]}" for name in ("since", "until") if request[name])
    hits, fault = list[searching.Hit](), ""
    if query:
        try:
            hits = await searching.search(
                request.service, request.actor, query + days, request["id"] or None, HITS
            )
        except Invalid as error:
            fault = str(error)
    words = sorted(
        {word for word in re.findall(r"\w+", query) if len(word) >= MIN_MARKED}, key=len, reverse=True
    )
    return request.page(
        "search.html",
        notebook=notebook,
        query=query,
        fault=fault,
        since=request["since"],
        until=request["until"],
        hits=[(hit, _marked(opening_words(hit.text, PASSAGE), words)) for hit in hits],
        remark=searching.shortfall(request.service) if query else "",
    )


def _marked(text: str, words: list[str]) -> Markup:
    parts = re.split(rf"(?i)\b({'|'.join(words)})", text) if words else [text]
    return Markup().join(
        Markup("<mark>{}</mark>").format(one) if at % 2 else one for at, one in enumerate(parts)
    )


async def sources(request: PageRequest) -> Response:
    notebook, offset = await _notebook(request), request.number("from")
    held = await documents.listed(request.service, request.actor, notebook.id)
    return request.page(
        "sources.html",
        notebook=notebook,
        sources=held[offset : offset + SOURCES],
        offset=offset,
        size=SOURCES,
        total=len(held),
        mirrored=notebook.kind == "channel" and await mirroring.mirrored(request.service, notebook.id),
        question=removing.may_delete_notebook(request.member, notebook) and removing.NOTEBOOK_QUESTION,
    )


async def upload(request: PageRequest) -> Response:
    """To the notebook with this id, or this name, which may be new."""
    notebook = await notes.writable(request.service, request.actor, request["notebook"])
    outcomes = await uploads.add(request, request["notebook"])
    card = uploads.outcome_card(request, notebook.name, outcomes)
    elsewhere = request["notebook"] != notebook.id and not card.rows
    return request.done(card, to=url("/notebooks/{}/sources", notebook.id) if elsewhere else None)


async def switch(request: PageRequest) -> Response:
    await documents.switch(
        request.service, request.actor, request["id"], request["source"], on=bool(request["on"])
    )
    return request.done()


async def remove(request: PageRequest) -> Response:
    removed = await documents.remove(request.service, request.actor, request["id"], request["source"])
    return request.done(f"Removed {', '.join(one.path for one in removed)}.")


async def mirror(request: PageRequest) -> Response:
    await mirroring.switch(request.service, request.actor, request["id"], on=bool(request["on"]))
    return request.done()


async def original(request: PageRequest) -> Response:
    notebook, source = await _notebook(request), await documents.get(request.service, request["source"])
    if source is None or source.notebook != notebook.id:
        raise NotFound("That notebook has no such source.")
    return download(source.name, await documents.original(request.service, source))


ROUTES = [
    get("/notebooks", shelf),
    get("/search", search),
    post("/notebooks/upload", upload, max_bytes=MAX_UPLOAD_BYTES),
    get("/notebooks/{id}", dated_notes),
    get("/notebooks/{id}/search", search),
    post("/notebooks/{id}/delete", delete_notebook),
    post("/notebooks/{id}/mirror", mirror),
    get("/notebooks/{id}/sources", sources),
    get("/notebooks/{id}/sources/{source}", original),
    post("/notebooks/{id}/sources/{source}/switch", switch),
    post("/notebooks/{id}/sources/{source}/remove", remove),
    get("/notes/{id}", note),
    get("/notes/{id}/edit", edit),
    post("/notes/{id}/edit", save),
    post("/notes/{id}/delete", delete),
]
