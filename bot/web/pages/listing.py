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
from bot.web.pages import device
from bot.web.visits import Visit, get, post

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


async def automations(visit: Visit) -> Response:
    service, query, tag = visit.service, visit["q"].strip(), visit["tag"]
    view = f"tag:{tag}" if tag else visit["view"] if visit["view"] in VIEWS else "listed"
    if visit["owner"]:
        view = f"owner:{visit['owner']}"
    shelf = await browsing.shelf(
        service, visit.actor, view, offset=visit.number("from"), limit=PAGE, matching=query
    )
    local = [] if shelf.offset else await device.listed(visit, view, query)
    return visit.page(
        "automations.html",
        shelf=shelf,
        rows=device.merged(local, shelf.automations),
        size=PAGE,
        views=VIEWS,
        view=view,
        query=query,
        tag=tag,
        drafts=await drafting.waiting_for(service, visit.actor, limit=DRAFTS_SHOWN),
        policy=await members.policy(service),
    )


async def week(visit: Visit) -> Response:
    zone, now = tzinfo_of(visit.member.timezone), visit.service.clock()
    days = [now.astimezone(zone).date() + timedelta(ahead) for ahead in range(DAYS + 1)]
    starts = [max(now, datetime.combine(day, time(), zone) - timedelta(seconds=1)) for day in days]
    due = await browsing.due_by(visit.service, visit.actor, starts[-1], limit=TIMETABLED)
    local = [one for one in await device.listed(visit, "listed", "") if one.next_run]
    firings = defaultdict[date, list[Firing]](list)
    for automation in [*(one for one in due.automations if not one.builtin or one.builtin.listed), *local]:
        for day, start, end in zip(days, starts, starts[1:], strict=False):
            if automation.wakes_at and start < automation.wakes_at <= end:
                firings[day].append(Firing(automation.wakes_at, automation, resumes=True))
            firings[day] += _firings(automation, start, end)
    table = {day: sorted(firings[day], key=lambda one: one.at) for day in days[:DAYS]}
    return visit.page("week.html", table=table, due=due, policy=await members.policy(visit.service))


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


async def built_in(visit: Visit) -> Response:
    return visit.page("builtins.html", every=await builtins.listed(visit.service, visit.actor))


async def switch_builtin(visit: Visit) -> Response:
    on, channel = (
        bool(visit["on"]),
        Ref.model_validate(visit["channel"]) if visit["channel"].strip() else None,
    )
    switched = await builtins.switch(visit.service, visit.actor, visit["id"], on=on, channel=channel, anew=on)
    return visit.done(f"{switched.name} is {'on' if switched.on else 'off'}.")


ROUTES = [
    get("/automations", automations),
    get("/automations/week", week),
    get("/automations/builtins", built_in),
    post("/automations/builtins", switch_builtin),
]
