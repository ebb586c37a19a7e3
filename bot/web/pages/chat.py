"""The chat: a person's main one, and one for each notebook."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Any

from starlette.responses import Response

from automations.drafts import browser_chat, trials
from automations.manage.cards.automations import run_standing
from automations.model.execution.runs import Run
from automations.model.messaging.card import Button, Card
from automations.model.messaging.places import Place, in_browser
from automations.model.workspace.documents import Incoming
from automations.notebooks import documents, notes
from automations.operations import presence
from automations.runs import browsing, live
from automations.runs.cards import results, reviews
from automations.runs.cards.checks import document_buttons
from automations.support.errors import Invalid, NotFound
from bot import first_steps
from bot.web import live as streams
from bot.web import uploads
from bot.web.pages.runs import citations_of
from bot.web.visits import MAX_UPLOAD_BYTES, Visit, get, post

TEMPLATE = "chat.html"


async def place_of(visit: Visit) -> Place:
    """The chat that the request names by its notebook's id, or else the main one."""
    if not visit["chat"]:
        return in_browser(visit.actor)
    notebook = await notes.notebook(visit.service, visit.actor, visit["chat"])
    return in_browser(visit.actor, notebook.id, notebook.name)


async def show(visit: Visit) -> Response:
    notebook = await notes.notebook(visit.service, visit.actor, visit["chat"]) if visit["chat"] else None
    await browser_chat.keep_open(visit.service, await place_of(visit))
    feed = await _feed(visit)
    return visit.page(TEMPLATE, notebook=notebook, **feed, **await _working(visit, _running(feed)))


async def follow(visit: Visit) -> Response:
    service, place = visit.service, await place_of(visit)
    running: list[Run] = []

    async def feed(visit: Visit) -> dict[str, Any]:
        running[:] = _running(values := await _feed(visit))
        return values

    async def stamp() -> object:
        states = []
        for one in running:
            with suppress(NotFound):  # its automation may be deleted meanwhile
                states.append((await browsing.run(service, visit.actor, one.id)).standing)
        return await browser_chat.latest(service, place), states

    working = partial(_working, running=running)
    return streams.stream(
        visit,
        TEMPLATE,
        streams.Part("feed", feed, stamp),
        streams.Part("working", working, partial(_progress, visit, place, running)),
    )


async def say(visit: Visit) -> Response:
    if not visit["text"].strip():
        raise Invalid("Write a message first.")
    await browser_chat.say(visit.service, await place_of(visit), visit["text"].strip())
    return visit.done()


async def add_files(visit: Visit) -> Response:
    place = await place_of(visit)
    notebook = place.name or visit.member.own_notebook
    outcomes = await uploads.add(visit, visit["chat"] or notebook)
    added = [one.document for one in outcomes if one.document]
    card = uploads.outcome_card(visit, notebook, outcomes).but(buttons=document_buttons(added))
    await browser_chat.show(visit.service, place, card, remembered=True)
    return visit.done()


async def add_examples(visit: Visit) -> Response:
    files = await asyncio.to_thread(lambda: {one: one.read_bytes() for one in first_steps.examples()})
    incoming = [
        Incoming(origin=str(path), name=path.name, folder="", data=data) for path, data in files.items()
    ]
    outcomes = await documents.add(visit.service, visit.actor, first_steps.NOTEBOOK, incoming)
    return visit.done(uploads.outcome_card(visit, first_steps.NOTEBOOK, outcomes))


def run_card(run: Run, visit: Visit) -> Card:
    """A run as the chat shows it, from its start to its result."""
    if not run.finished:
        cancel = Button(action="cancel", label="Cancel this run", value=run.id)
        status = run.wait.reason if run.wait else f"{run_standing(run)}…"
        return Card(
            title=run.spec.name, status=status, buttons=(cancel,) if visit.member.may("cancel") else ()
        )
    if run.status not in ("succeeded", "needs_attention"):
        return results.ending_card(run)
    if run.review and run.review.status != "posted":
        theirs = run.in_review and run.reviewed_by(visit.actor)
        return reviews.review_card(run) if theirs else Card(title=run.spec.name, status=run.review.words)
    return results.result_card(run).but(about=run.id)


async def _feed(visit: Visit) -> dict[str, Any]:
    service, place = visit.service, await place_of(visit)
    messages = await browser_chat.read(service, place)
    fresh = not (
        place.name or messages or (await browsing.page(service, visit.actor, "all", limit=1)).automations
    )
    return {
        "chat": visit["chat"],
        "about": place.name,
        "messages": messages,
        "run_card": partial(run_card, visit=visit),
        "citations_of": citations_of,
        "first_steps": await _first_steps(visit) if fresh and first_steps.examples() else None,
        "ideas": first_steps.IDEAS if service.directory else first_steps.IDEAS_WITHOUT_SLACK,
    }


async def _first_steps(visit: Visit) -> dict[str, Any] | None:
    try:
        added = bool(await notes.notebook(visit.service, visit.actor, first_steps.NOTEBOOK))
    except NotFound:
        added = False
    return {"added": added, "request": first_steps.REQUEST} if visit.member.may("edit") else None


def _running(feed: dict[str, Any]) -> list[Run]:
    return [one.run for one in feed["messages"] if one.run and not one.run.finished]


async def _working(visit: Visit, running: list[Run]) -> dict[str, Any]:
    return {"progress": await _progress(visit, await place_of(visit), running)}


async def _progress(visit: Visit, place: Place, running: list[Run]) -> live.Progress | None:
    service = visit.service
    if turn := await browser_chat.unanswered(service, place):
        step = "Thinking" if await presence.alive(service, "worker") else "Waiting for a worker to start"
        return await live.glance(service, turn) or live.Progress(step=step)
    if await trials.busy(service, visit.actor):
        return live.Progress(step="Trying it out")
    return await live.glance_at_run(service, visit.actor, running[-1]) if running else None


ROUTES = [
    get("/", show),
    get("/notebooks/{chat}/chat", show),
    get("/chat/live", follow),
    post("/chat", say),
    post("/chat/files", add_files, max_bytes=MAX_UPLOAD_BYTES),
    post("/chat/examples", add_examples),
]
