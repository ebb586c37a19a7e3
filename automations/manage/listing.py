"""A light listing of automations, for thousands at once: it reads a few fields of each and validates nothing."""

from collections.abc import AsyncIterator
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

from pydantic_core import from_json

from automations.model.definition.automation import Automation
from automations.model.messaging.places import OPERATOR
from automations.people import members
from automations.schedule.zones import tzinfo_of
from automations.store import indexes, layout
from automations.store.context import Service

READ_AT_ONCE = 1_000  # about a megabyte, which Redis sends without keeping others waiting


class Entry(NamedTuple):
    id: str
    name: str
    status: str
    next_run: datetime | None  # in its own zone
    last_run: str | None  # how the latest run ended, unless one is waiting
    tags: list[str]
    summary: str
    schedule: dict[str, Any] | None  # as it is stored
    lane: str
    trigger: dict[str, Any] | None = None  # as it is stored


async def entries(service: Service, view: str) -> list[Entry]:
    """By name, in one of `browsing.page`'s views. It checks no circles, so it is for the operator alone."""
    await members.allowed(service, OPERATOR, "view")
    zones: dict[str, tzinfo] = {}
    found = []
    async for raws in _stored(service, view):
        for raw in raws:
            record = from_json(raw, cache_strings="keys")
            spec, due, recent = record["spec"], record["next_run"], record["recent"]
            if due:
                name = spec["schedule"]["timezone"]
                due = datetime.fromisoformat(due).astimezone(
                    zones.get(name) or zones.setdefault(name, tzinfo_of(name))
                )
            found.append(
                Entry(
                    record["id"],
                    spec["name"],
                    record["status"],
                    due,
                    "waiting" if record.get("waits") else recent[-1] if recent else None,
                    spec["tags"],
                    record["summary"],
                    spec["schedule"],
                    spec.get("lane", "cloud"),
                    spec.get("trigger"),
                )
            )
    return found


async def everything(service: Service) -> AsyncIterator[Automation]:
    """Every automation in full by name, with archived ones and without built-ins. For the operator alone."""
    async for raws in _stored(service, "all"):
        for raw in raws:
            if not (automation := Automation.model_validate_json(raw)).builtin:
                yield automation


async def names(service: Service, start: str, *, limit: int) -> list[str]:
    """The names that begin this way, in any case. For the operator alone."""
    start = indexes.folded(start)
    listed = await service.store.listed(indexes.automations("all"), after=start, limit=limit)
    ids = [id for cursor, id in listed if cursor.startswith(start)]
    return list(dict.fromkeys(one.name for one in await service.store.get_many(Automation, ids)))


async def _stored(service: Service, view: str) -> AsyncIterator[list[bytes]]:
    prefix = layout.record_key(Automation, "")
    keys = [prefix + id for _, id in await service.store.listed(indexes.automations(view.casefold()))]
    for start in range(0, len(keys), READ_AT_ONCE):
        yield [raw for raw in await service.store.strings(keys[start : start + READ_AT_ONCE]) if raw]
