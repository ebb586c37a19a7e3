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
from bot.web.page_requests import MAX_UPLOAD_BYTES, PageRequest, get, post
from bot.web.pages.runs import citations_of

TEMPLATE = "chat.html"


async def place_of(request: PageRequest) -> Place:
    """The chat that the request names by its notebook's id, or else the main one."""
    if not request["chat"]:
        return in_browser(request.actor)
    notebook = await notes.notebook(request.service, request.actor, request["chat"])
    return in_browser(request.actor, notebook.id, notebook.name)


async def show(request: PageRequest) -> Response:
    notebook = (
        await notes.notebook(request.service, request.actor, request["chat"]) if request["chat"] else None
    )
    await browser_chat.keep_open(request.service, await place_of(request))
    feed = await _feed(request)
    return request.page(TEMPLATE, notebook=notebook, **feed, **await _working(request, _running(feed)))


async def follow(request: PageRequest) -> Response:
    service, place = request.service, await place_of(request)
    running: list[Run] = []

    async def feed(request: PageRequest) -> dict[str, Any]:
        running[:] = _running(values := await _feed(request))
        return values

    async def stamp() -> object:
        states = []
        for one in running:
            with suppress(NotFound):  # its automation may be deleted meanwhile
                states.append((await browsing.run(service, request.actor, one.id)).standing)
        return await browser_chat.latest(service, place), states

    working = partial(_working, running=running)
    return streams.stream(
        request,
        TEMPLATE,
        streams.Part("feed", feed, stamp),
        streams.Part("working", working, partial(_progress, request, place, running)),
    )


async def say(request: PageRequest) -> Response:
    if not request["text"].strip():
        raise Invalid("Write a message first.")
    await browser_chat.say(request.service, await place_of(request), request["text"].strip())
    return request.done()


async def add_files(request: PageRequest) -> Response:
    place = await place_of(request)
    notebook = place.name or request.member.own_notebook
    outcomes = await uploads.add(request, request["chat"] or notebook)
    added = [one.document for one in outcomes if one.document]
    card = uploads.outcome_card(request, notebook, outcomes).but(buttons=document_buttons(added))
    await browser_chat.show(request.service, place, card, remembered=True)
    return request.done()


async def add_examples(request: PageRequest) -> Response:
    files = await asyncio.to_thread(lambda: {one: one.read_bytes() for one in first_steps.examples()})
    incoming = [
        Incoming(origin=str(path), name=path.name, folder="", data=data) for path, data in files.items()
    ]
    outcomes = await documents.add(request.service, request.actor, first_steps.NOTEBOOK, incoming)
    return request.done(uploads.outcome_card(request, first_steps.NOTEBOOK, outcomes))


def run_card(run: Run, request: PageRequest) -> Card:
    """A run as the chat shows it, from its start to its result."""
    if not run.finished:
        cancel = Button(action="cancel", label="Cancel this run", value=run.id)
        status = run.wait.reason if run.wait else f"{run_standing(run)}…"
        return Card(
            title=run.spec.name, status=status, buttons=(cancel,) if request.member.may("cancel") else ()
        )
    if run.status not in ("succeeded", "needs_attention"):
        return results.ending_card(run)
    if run.review and run.review.status != "posted":
        theirs = run.in_review and run.reviewed_by(request.actor)
        return reviews.review_card(run) if theirs else Card(title=run.spec.name, status=run.review.words)
    return results.result_card(run).but(about=run.id)


async def _feed(request: PageRequest) -> dict[str, Any]:
    service, place = request.service, await place_of(request)
    messages = await browser_chat.read(service, place)
    fresh = not (
        place.name or messages or (await browsing.page(service, request.actor, "all", limit=1)).automations
    )
    return {
        "chat": request["chat"],
        "about": place.name,
        "messages": messages,
        "run_card": partial(run_card, request=request),
        "citations_of": citations_of,
        "first_steps": await _first_steps(request) if fresh and first_steps.examples() else None,
        "ideas": first_steps.IDEAS if service.directory else first_steps.IDEAS_WITHOUT_SLACK,
    }


async def _first_steps(request: PageRequest) -> dict[str, Any] | None:
    try:
        added = bool(await notes.notebook(request.service, request.actor, first_steps.NOTEBOOK))
    except NotFound:
        added = False
    return {"added": added, "request": first_steps.REQUEST} if request.member.may("edit") else None


def _running(feed: dict[str, Any]) -> list[Run]:
    return [one.run for one in feed["messages"] if one.run and not one.run.finished]


async def _working(request: PageRequest, running: list[Run]) -> dict[str, Any]:
    return {"progress": await _progress(request, await place_of(request), running)}


async def _progress(request: PageRequest, place: Place, running: list[Run]) -> live.Progress | None:
    service = request.service
    if turn := await browser_chat.unanswered(service, place):
        step = "Thinking" if await presence.alive(service, "worker") else "Waiting for a worker to start"
        return await live.glance(service, turn) or live.Progress(step=step)
    if await trials.busy(service, request.actor):
        return live.Progress(step="Trying it out")
    return await live.glance_at_run(service, request.actor, running[-1]) if running else None


ROUTES = [
    get("/", show),
    get("/notebooks/{chat}/chat", show),
    get("/chat/live", follow),
    post("/chat", say),
    post("/chat/files", add_files, max_bytes=MAX_UPLOAD_BYTES),
    post("/chat/examples", add_examples),
]
