"""This computer's own automations, which only its operator sees. `daybook device` changes them."""

import asyncio

from starlette.responses import Response

from automations.device.records import DeviceAutomation, DeviceRun
from automations.drafts.spec_rows import spec_rows
from automations.model.definition.automation import Automation
from automations.model.messaging.places import OPERATOR
from automations.runs import browsing
from automations.support.errors import NotFound
from bot.device import headline, opened_device, standing
from bot.web.page_requests import PageRequest, get
from jobs.device import managing, workspace

RUNS_SHOWN = 10


def _is_theirs(request: PageRequest) -> bool:
    # A server has no such folder, and is not given one by being looked at.
    return request.actor == OPERATOR and (request.site.settings.home / "device").exists()


async def listed(request: PageRequest, view: str, query: str) -> list[DeviceAutomation]:
    def read() -> list[DeviceAutomation]:
        with opened_device(request.site.settings, stage=False) as device:
            return managing.listed(device)

    def in_view(one: DeviceAutomation) -> bool:
        fits = {"paused": not one.on, "failed": one.failing, "mine": one.origin == "own"}
        unused = one.origin == "built_in" and not one.on
        return not unused and fits.get(view, view in ("listed", "device"))

    every = await asyncio.to_thread(read) if _is_theirs(request) else []
    return [one for one in every if in_view(one) and query.casefold() in one.name.casefold()]


def merged(local: list[DeviceAutomation], shared: list[Automation]) -> list[Automation]:
    """One list by name. Where this device has a copy of a shared automation, the copy is the row."""
    copies = {workspace.id_there(one) for one in local}
    return sorted(
        [*local, *(one for one in shared if one.id not in copies)], key=lambda one: one.name.casefold()
    )


async def show(request: PageRequest) -> Response:
    def read() -> tuple[DeviceAutomation, list[DeviceRun]]:
        with opened_device(request.site.settings, stage=False) as device:
            found = managing.find(device, request["id"])
            return found, device.store.runs(found.id, RUNS_SHOWN)

    if not _is_theirs(request):
        raise NotFound(browsing.NO_AUTOMATION)
    automation, runs = await asyncio.to_thread(read)
    return request.page(
        "device.html",
        automation=automation,
        words=standing(automation),
        definition=spec_rows(automation.spec)[1:],  # the first row is about sharing it
        runs=[(headline(run), run) for run in runs],
    )


ROUTES = [get("/device/{id}", show)]
