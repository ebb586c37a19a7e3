"""One automation, with its runs and versions, and one draft."""

from functools import partial
from typing import Any

from starlette.responses import RedirectResponse, Response

from automations.asking import overview
from automations.drafts import drafting
from automations.drafts.cards import draft_card
from automations.drafts.spec_rows import compared, spec_rows
from automations.manage.cards import automations as cards
from automations.manage.cards.breaks import skip_buttons, skipping
from automations.manage.cards.explanations import history_card
from automations.model.definition.automation import Automation, Version
from automations.model.execution.runs import Run
from automations.model.execution.slots import Slot
from automations.model.messaging.card import Row
from automations.people import credits, members
from automations.runs import browsing, items
from bot.web import live
from bot.web.page_requests import PageRequest, get
from bot.web.rendering import url

TEMPLATE = "automation.html"
RUNS = 15
SLOTS = 200  # looked through for those that got no run
VERSIONS = 10
LOOK_SECONDS = 0.5


async def show(request: PageRequest) -> Response:
    return request.page(TEMPLATE, **await _values(request))


async def follow(request: PageRequest) -> Response:
    stamp = partial(browsing.automation, request.service, request.actor, request["id"])
    return live.stream(request, TEMPLATE, live.Part("automation", _values, stamp), every=LOOK_SECONDS)


async def _values(request: PageRequest) -> dict[str, Any]:
    service, actor, offset = request.service, request.actor, request.number("from")
    automation = await browsing.automation(service, actor, request["id"])
    runs = await browsing.runs(service, actor, automation.id, offset=offset, limit=RUNS + 1)
    slots = await browsing.slots(service, actor, automation.id, limit=SLOTS)
    halted = (await members.policy(service)).paused
    explained = history_card(automation, runs, slots, halted=halted, now=service.clock())
    troubled = halted or automation.failing or automation.undelivered or automation.missed_at
    return {
        **_heading(request, automation),
        "definition": spec_rows(automation.spec),
        "history": _history(runs, slots, first_page=not offset),
        "skipping": skipping(automation, service.clock()),
        "offset": offset,
        "size": RUNS,
        "older": len(runs) > RUNS,
        "trouble": explained if troubled and not offset else None,
        "people": (await overview.of(service, actor, automation.id)).card,
        "items": await items.listed(service, actor, automation.id),
        "spent": (await credits.spent(service, [automation.id]))[0],
    }


def _heading(request: PageRequest, automation: Automation) -> dict[str, Any]:
    skips = skip_buttons(automation, request.member, request.service.clock())
    return {
        "automation": automation,
        "buttons": (*skips, *cards.automation_buttons(automation, request.member)),
    }


def _history(runs: list[Run], slots: list[Slot], *, first_page: bool) -> list[Run | Slot]:
    """A page of runs, and among them the slots that got none."""
    unrun = [
        slot
        for slot in slots
        if slot.run is None
        and (first_page or (runs and slot.due <= runs[0].due))
        and (len(runs) <= RUNS or slot.due > runs[RUNS].due)
    ]
    events: list[Run | Slot] = [*runs[:RUNS], *unrun]
    return sorted(events, key=lambda event: event.due, reverse=True)


async def versions(request: PageRequest) -> Response:
    automation, offset = (
        await browsing.automation(request.service, request.actor, request["id"]),
        request.number("from"),
    )
    every = (await browsing.versions(request.service, request.actor, automation.id))[offset:]
    shown = [
        (one, _changes(one, before))
        for one, before in zip(every[:VERSIONS], [*every[1:], None], strict=False)
    ]
    values: dict[str, Any] = {
        "versions": shown,
        "offset": offset,
        "size": VERSIONS,
        "older": len(every) > VERSIONS,
    }
    return request.page("versions.html", **_heading(request, automation), **values)


def _changes(version: Version, before: Version | None) -> list[Row]:
    if before is None:
        return spec_rows(version.spec)
    return [row for row in compared(before.spec, version.spec) if row.before is not None]


async def draft(request: PageRequest) -> Response:
    found = await drafting.find(request.service, request.member, request["id"])
    if found.automation:
        return RedirectResponse(url("/automations/{}", found.automation), 303)
    card = draft_card(found, request.service.clock())
    if not request.member.may("approve"):  # they may still change or withdraw their own
        theirs = ("edit", "reject") if request.actor == found.requester.id else ()
        card = card.but(buttons=tuple(one for one in card.buttons if one.action in theirs))
    return request.page("draft.html", card=card)


ROUTES = [
    get("/automations/{id}", show),
    get("/automations/{id}/live", follow),
    get("/automations/{id}/versions", versions),
    get("/drafts/{id}", draft),
]
