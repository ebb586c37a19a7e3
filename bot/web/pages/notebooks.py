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
from automations.support.errors import NotFound
from bot.web import uploads
from bot.web.pages.runs import citations_of
from bot.web.rendering import url
from bot.web.visits import MAX_UPLOAD_BYTES, Visit, download, get, post

NOTEBOOKS = 48
NOTES = 10  # more follow as the page is scrolled
SOURCES = 100
HITS = 20
PASSAGE = 1_000  # characters
MIN_MARKED = 3  # letters of a word that is marked in a search's passages


async def _notebook(visit: Visit) -> Notebook:
    return await notes.notebook(visit.service, visit.actor, visit["id"])


async def shelf(visit: Visit) -> Response:
    every, offset = await notes.notebooks(visit.service, visit.actor), visit.number("from")
    shown = every[offset : offset + NOTEBOOKS]
    sizes = await asyncio.gather(*(notes.size(visit.service, one, visit.actor) for one in shown))
    rows = list(zip(shown, sizes, strict=True))
    return visit.page("notebooks.html", rows=rows, offset=offset, size=NOTEBOOKS, total=len(every))


async def dated_notes(visit: Visit) -> Response:
    service, actor, zone = visit.service, visit.actor, tzinfo_of(visit.member.timezone)
    notebook, day, offset = await _notebook(visit), _date(visit["day"]), visit.number("from")
    if day:
        offset += await timeline.newer_than(service, actor, notebook.id, day, zone)
    found = await notes.notes(service, actor, notebook.id, offset=offset, limit=NOTES + 1)
    latest = (found[0].created_at if found else service.clock()).astimezone(zone).date()
    month = (_date(f"{visit['month']}-01") or day or latest).replace(day=1)
    weeks = calendar.Calendar().monthdatescalendar(month.year, month.month)
    days = [one for week in weeks for one in week if one.month == month.month]
    return visit.page(
        "notebook.html",
        notebook=notebook,
        notes=await asyncio.gather(*(_shown(visit, note) for note in found[:NOTES])),
        more=url("/notebooks/{}", notebook.id, day=day, **{"from": visit.number("from") + NOTES})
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


async def _shown(visit: Visit, note: Note) -> dict[str, Any]:
    """A note can be open to more people than its run is, and then its citations open nothing."""
    run: Run | None = None
    with suppress(NotFound):
        run = await browsing.find_run(visit.service, visit.member, note.run)
    task = int(note.id.rpartition("-")[2]) - 1 if run else 0
    return {
        "note": note,
        "run": run,
        "citations": citations_of(run, task) if run and task < len(run.results) else (),
        "changeable": removing.may_change_note(visit.member, note),
        "question": removing.NOTE_QUESTION,
    }


async def note(visit: Visit) -> Response:
    found = await notes.note(visit.service, visit.actor, visit["id"])
    notebook = await notes.notebook(visit.service, visit.actor, found.notebook)
    return visit.page("note.html", notebook=notebook, shown=await _shown(visit, found))


async def edit(visit: Visit) -> Response:
    _, found = await removing.changeable(visit.service, visit.actor, visit["id"])
    values: dict[str, Any] = {
        "title": found.title,
        "text": removing.editable(found),
        "back": url("/notes/{}", found.id),
    }
    return visit.page("edit_text.html", **values, submit="Save", revision=found.revision)


async def save(visit: Visit) -> Response:
    saved = await removing.edit_note(
        visit.service, visit.actor, visit["id"], visit["text"], visit.number("revision")
    )
    return visit.done("The note is saved.", to=url("/notes/{}", saved.id))


async def delete(visit: Visit) -> Response:
    gone = await removing.delete_note(visit.service, visit.actor, visit["id"])
    return visit.done("The note is deleted.", to=url("/notebooks/{}", gone.notebook))


async def delete_notebook(visit: Visit) -> Response:
    gone = await removing.delete_notebook(visit.service, visit.actor, visit["id"])
    return visit.done(f"The {gone.name} notebook is deleted.", to="/notebooks")


async def search(visit: Visit) -> Response:
    notebook, query = await _notebook(visit) if visit["id"] else None, visit["q"].strip()
    days = "".join(f" {name}:{visit[name]}" for name in ("since", "until") if visit[name])
    hits = (
        await searching.search(visit.service, visit.actor, query + days, visit["id"] or None, HITS)
        if query
        else []
    )
    words = sorted(
        {word for word in re.findall(r"\w+", query) if len(word) >= MIN_MARKED}, key=len, reverse=True
    )
    return visit.page(
        "search.html",
        notebook=notebook,
        query=query,
        since=visit["since"],
        until=visit["until"],
        hits=[(hit, _marked(opening_words(hit.text, PASSAGE), words)) for hit in hits],
        remark=searching.shortfall(visit.service) if query else "",
    )


def _marked(text: str, words: list[str]) -> Markup:
    parts = re.split(rf"(?i)\b({'|'.join(words)})", text) if words else [text]
    return Markup().join(
        Markup("<mark>{}</mark>").format(one) if at % 2 else one for at, one in enumerate(parts)
    )


async def sources(visit: Visit) -> Response:
    notebook, offset = await _notebook(visit), visit.number("from")
    held = await documents.listed(visit.service, visit.actor, notebook.id)
    return visit.page(
        "sources.html",
        notebook=notebook,
        sources=held[offset : offset + SOURCES],
        offset=offset,
        size=SOURCES,
        total=len(held),
        mirrored=notebook.kind == "channel" and await mirroring.mirrored(visit.service, notebook.id),
        question=removing.may_delete_notebook(visit.member, notebook) and removing.NOTEBOOK_QUESTION,
    )


async def upload(visit: Visit) -> Response:
    """To the notebook with this id, or this name, which may be new."""
    notebook = await notes.writable(visit.service, visit.actor, visit["notebook"])
    outcomes = await uploads.add(visit, visit["notebook"])
    card = uploads.outcome_card(visit, notebook.name, outcomes)
    elsewhere = visit["notebook"] != notebook.id and not card.rows
    return visit.done(card, to=url("/notebooks/{}/sources", notebook.id) if elsewhere else None)


async def switch(visit: Visit) -> Response:
    await documents.switch(visit.service, visit.actor, visit["id"], visit["source"], on=bool(visit["on"]))
    return visit.done()


async def remove(visit: Visit) -> Response:
    removed = await documents.remove(visit.service, visit.actor, visit["id"], visit["source"])
    return visit.done(f"Removed {', '.join(one.path for one in removed)}.")


async def mirror(visit: Visit) -> Response:
    await mirroring.switch(visit.service, visit.actor, visit["id"], on=bool(visit["on"]))
    return visit.done()


async def original(visit: Visit) -> Response:
    notebook, source = await _notebook(visit), await documents.get(visit.service, visit["source"])
    if source is None or source.notebook != notebook.id:
        raise NotFound("That notebook has no such source.")
    return download(source.name, await documents.original(visit.service, source))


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
