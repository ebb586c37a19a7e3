"""A notebook's notes by day. Notes that the reader may not see are not counted."""

import asyncio
from datetime import date, datetime, time, timedelta, tzinfo

from automations.notebooks import notes
from automations.people import members
from automations.people.access import Readers
from automations.store import layout
from automations.store.context import Service

_INSTANT = 1e-6  # seconds; a range of scores has both its ends


async def per_day(service: Service, actor: str, name: str, days: list[date], zone: tzinfo) -> dict[date, int]:
    notebook, closed = await _opened(service, actor, name)
    spans = [(_start(day, zone), _start(day + timedelta(1), zone) - _INSTANT) for day in days]
    counts = await asyncio.gather(*(_count(service, notebook, closed, *span) for span in spans))
    return dict(zip(days, counts, strict=True))


async def newer_than(service: Service, actor: str, name: str, day: date, zone: tzinfo) -> int:
    """How many notes are from later days, which is the `offset` at which `notes.notes` reaches this one."""
    notebook, closed = await _opened(service, actor, name)
    return await _count(service, notebook, closed, _start(day + timedelta(1), zone), float("inf"))


async def _opened(service: Service, actor: str, name: str) -> tuple[str, set[str]]:
    id = (await notes.notebook(service, actor, name)).id
    return id, await notes.withheld(service, Readers(service, await members.member(service, actor)), [id])


async def _count(service: Service, notebook: str, closed: set[str], low: float, high: float) -> int:
    if not closed:
        return await layout.notes(notebook).size(service.store, low, high)
    return len(set(await layout.notes(notebook).between(service.store, low, high)) - closed)


def _start(day: date, zone: tzinfo) -> float:
    return datetime.combine(day, time(), zone).timestamp()
