"""A light listing of automations, for thousands at once: it reads a few fields of each and validates nothing."""

from collections.abc import AsyncIterator, Mapping
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json

from automations.model.definition.automation import Automation
from automations.model.messaging.places import OPERATOR, Ref
from automations.people import members
from automations.schedule.zones import tzinfo_of
from automations.store import indexes, layout
from automations.store.context import Service
from automations.support.errors import Invalid

READ_AT_ONCE = 1_000  # about a megabyte, which Redis sends without keeping others waiting
_OWNERS = ("requester", "keeper")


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
    owners: Mapping[str, str] = {OPERATOR: OPERATOR}  # its requester and its keeper: each name by its id
    when: str = ""  # its schedule and trigger in words, for a row that came from another workspace


class Owner(NamedTuple):
    id: str
    name: str
    keeps: int  # automations that run with their rights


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
                    {one["id"]: one["name"] or one["id"] for one in map(record.get, _OWNERS)},
                )
            )
    return found


async def everything(service: Service) -> AsyncIterator[Automation]:
    """Every automation in full by name, with archived ones and without built-ins. For the operator alone."""
    async for raws in _stored(service, "all"):
        for raw in raws:
            if not (automation := Automation.model_validate_json(raw)).builtin:
                yield automation


async def owners(service: Service) -> list[Owner]:
    """Everyone in Slack who owns an automation that is not archived, under the name that was saved with it."""
    found: dict[str, Owner] = {}
    async for raws in _stored(service, "listed"):
        for raw in raws:
            record = from_json(raw, cache_strings="keys")
            for role in _OWNERS:
                id = record[role]["id"]
                keeps = (found[id].keeps if id in found else 0) + (role == "keeper")
                found[id] = Owner(id, record[role].get("name") or id, keeps)
    found.pop(OPERATOR, None)
    return list(found.values())


def person_typed(text: str) -> Ref:
    """A name, with or without its "@", or a Slack id."""
    try:
        return Ref.model_validate(text.strip())
    except ValidationError:
        raise Invalid("Name a person.", field="person") from None


async def owner_named(service: Service, ref: Ref) -> str:
    """The person's id. Slack cannot find a leaver by name, so the names that automations keep are tried too."""
    if ref.id or ref.name == OPERATOR:
        return ref.id or OPERATOR
    if service.directory and (person := await service.slack.person(ref)):
        return person.id
    named = [one.id for one in await owners(service) if indexes.folded(one.name) == indexes.folded(ref.name)]
    if len(named) != 1:
        raise Invalid(f"I can't find one person called @{ref.label}. Use their Slack id.", field="person")
    return named[0]


async def names(service: Service, start: str, *, limit: int) -> list[str]:
    """The names that begin this way, in any case. For the operator alone."""
    start = indexes.folded(start)
    listed = await service.store.listed(indexes.automations("all"), after=start, limit=limit)
    ids = [id for cursor, id in listed if cursor.startswith(start)]
    return list(dict.fromkeys(one.name for one in await service.store.get_many(Automation, ids)))


async def _stored(service: Service, view: str) -> AsyncIterator[list[bytes]]:
    prefix = layout.record_key(Automation, "")
    keys = [
        prefix + id for _, id in await service.store.listed(indexes.automations(indexes.view_named(view)))
    ]
    for start in range(0, len(keys), READ_AT_ONCE):
        yield [raw for raw in await service.store.strings(keys[start : start + READ_AT_ONCE]) if raw]
