"""The list of automations, the timetable of the coming week, and the built-ins."""

from collections import defaultdict
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from starlette.responses import Response

from automations.drafts import drafting
from automations.manage import builtins
from automations.model.definition.automation import Automation, next_firing
from automations.model.messaging.places import Ref
from automations.people import members
from automations.runs import browsing
from automations.schedule.zones import tzinfo_of
from bot.web.page_requests import PageRequest, get, post
from bot.web.pages import device

PAGE = 25
DRAFTS_SHOWN = 20
VIEWS = {
    "listed": "All",
    "needs_attention": "Needs attention",
    "failed": "Failed",
    "paused": "Paused",
    "mine": "Mine",
    "device": "On devices",
    "archived": "Archived",
}
DAYS = 7
TIMETABLED = 60  # automations; the week of more could not be read
TIMES_SHOWN = 3  # of one automation in a day; a busier one is shown once


class Firing(NamedTuple):
    at: datetime
    automation: Automation
    repeats: bool = False
    resumes: bool = False  # no run, but the end of its pause


async def automations(request: PageRequest) -> Response:
    service, query, tag = request.service, request["q"].strip(), request["tag"]
    view = f"tag:{tag}" if tag else request["view"] if request["view"] in VIEWS else "listed"
    if request["owner"]:
        view = f"owner:{request['owner']}"
    shelf = await browsing.shelf(
        service, request.actor, view, offset=request.number("from"), limit=PAGE, matching=query
    )
    local = [] if shelf.offset else await device.listed(request, view, query)
    return request.page(
        "automations.html",
        shelf=shelf,
        rows=device.merged(local, shelf.automations),
        size=PAGE,
        views=VIEWS,
        view=view,
        query=query,
        tag=tag,
        drafts=await drafting.waiting_for(service, request.actor, limit=DRAFTS_SHOWN),
        policy=await members.policy(service),
    )


async def week(request: PageRequest) -> Response:
    zone, now = tzinfo_of(request.member.timezone), request.service.clock()
    days = [now.astimezone(zone).date() + timedelta(ahead) for ahead in range(DAYS + 1)]
    starts = [max(now, datetime.combine(day, time(), zone) - timedelta(seconds=1)) for day in days]
    due = await browsing.due_by(request.service, request.actor, starts[-1], limit=TIMETABLED)
    local = [one for one in await device.listed(request, "listed", "") if one.next_run]
    firings = defaultdict[date, list[Firing]](list)
    for automation in [*(one for one in due.automations if not one.builtin or one.builtin.listed), *local]:
        for day, start, end in zip(days, starts, starts[1:], strict=False):
            if automation.wakes_at and start < automation.wakes_at <= end:
                firings[day].append(Firing(automation.wakes_at, automation, resumes=True))
            firings[day] += _firings(automation, start, end)
    table = {day: sorted(firings[day], key=lambda one: one.at) for day in days[:DAYS]}
    return request.page("week.html", table=table, due=due, policy=await members.policy(request.service))


def _firings(automation: Automation, start: datetime, end: datetime) -> list[Firing]:
    at, found = (
        max(start, (automation.wakes_at or start) - timedelta(seconds=1), key=datetime.timestamp),
        list[Firing](),
    )
    while (following := next_firing(automation, at)) and (at := following) <= end:
        if len(found) == TIMES_SHOWN:
            return [found[0]._replace(repeats=True)]
        found.append(Firing(at, automation))
    return found


async def built_in(request: PageRequest) -> Response:
    return request.page("builtins.html", every=await builtins.listed(request.service, request.actor))


async def switch_builtin(request: PageRequest) -> Response:
    on, channel = (
        bool(request["on"]),
        Ref.model_validate(request["channel"]) if request["channel"].strip() else None,
    )
    switched = await builtins.switch(
        request.service, request.actor, request["id"], on=on, channel=channel, anew=on
    )
    return request.done(f"{switched.name} is {'on' if switched.on else 'off'}.")


ROUTES = [
    get("/automations", automations),
    get("/automations/week", week),
    get("/automations/builtins", built_in),
    post("/automations/builtins", switch_builtin),
]
