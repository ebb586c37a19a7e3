"""What the searchable menus offer. Each offers only what the person who is typing may see."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from automations import schedule as schedules
from automations.checks import datasets, templates
from automations.connections import connectors
from automations.model.definition.fields import MAX_TAG
from automations.model.messaging.places import OPERATOR, privately
from automations.model.workspace.audiences import of_channel
from automations.model.workspace.connectors import tool_id
from automations.model.workspace.vendors import VENDORS
from automations.notebooks import documents, notes
from automations.people import members
from automations.people.sight import Sight
from automations.runs import browsing
from automations.store.context import Service
from automations.support.errors import Failure

MAX_OPTIONS = 100  # as many as a menu in Slack holds
CONNECTOR_SECONDS = 2  # Slack waits three for a menu

Choice = tuple[str, Any]  # its label, and what goes in the spec


async def choices(service: Service, actor: str, source: str, query: str) -> list[Choice]:
    """`source` is what a field's description names as its `options`."""
    return (await SOURCES[source](service, actor, " ".join(query.split())))[:MAX_OPTIONS]


def _fitting(names: Sequence[str], query: str) -> list[Choice]:
    return [(name, name) for name in names if query.casefold() in name.casefold()]


def _or_new(choices: list[Choice], query: str, label: str) -> list[Choice]:
    known = any(meant and meant.casefold() == query.casefold() for _, meant in choices)
    return choices if known or not query else [*choices[: MAX_OPTIONS - 1], (label, query)]


async def _zones(service: Service, actor: str, query: str) -> list[Choice]:
    return [(zone, zone) for zone in schedules.search_zones(query, MAX_OPTIONS)]


async def _used_tags(service: Service, actor: str, query: str) -> list[Choice]:
    return _fitting(await browsing.tags(service, actor), query)


async def _tags(service: Service, actor: str, query: str) -> list[Choice]:
    return _or_new(await _used_tags(service, actor, query), query[:MAX_TAG], query[:MAX_TAG])


async def _notebooks(service: Service, actor: str, query: str) -> list[Choice]:
    return _fitting([one.name for one in await notes.notebooks(service, actor)], query)


async def _reading(service: Service, actor: str, query: str) -> list[Choice]:
    return [*([] if query else [("Any notebook", None)]), *await _notebooks(service, actor, query)]


async def _saving(service: Service, actor: str, query: str) -> list[Choice]:
    label = query if query.startswith(("#", "@")) else f"New notebook: {query}"
    return [
        *([] if query else [("Don't save", None)]),
        *_or_new(await _notebooks(service, actor, query), query, label),
    ]


async def _references(service: Service, actor: str, query: str, *, folders: bool) -> list[Choice]:
    choices: list[Choice] = []
    async for notebook, held in documents.by_notebook(service, actor):
        if folders:
            steps = [source.folder.split("/") for source in held if source.folder]
            found = [*{("/".join(one[: end + 1]), ""): None for one in steps for end in range(len(one))}]
        else:
            found = [(source.path, source.id) for source in held]
        choices += [
            (f"{path} ({notebook.name})", {"name": path, "notebook": notebook.name, "id": id})
            for path, id in found
            if query.casefold() in f"{notebook.name}/{path}".casefold()
        ]
        if len(choices) >= MAX_OPTIONS:
            break
    return choices


async def _connectors(service: Service, actor: str, query: str) -> list[Choice]:
    """Those that are connected, and then those that are offered by name, for which saving says how."""
    names = [one.name for one in await connectors.listed(service, actor)]
    connected = {name.casefold() for name in names}
    return _fitting(names, query) + [
        (f"{one.label} (not connected yet)", one.name)
        for one in VENDORS
        if one.name.casefold() not in connected and query.casefold() in f"{one.label} {one.name}".casefold()
    ]


async def _changing_tools(service: Service, actor: str, query: str) -> list[Choice]:
    async def of(name: str) -> list[str]:
        with suppress(Failure, TimeoutError):
            async with asyncio.timeout(CONNECTOR_SECONDS):
                connector = await connectors.find(service, name)
                tools = await connectors.tools(service, connector)
                return [tool_id(name, tool.name) for tool in tools if tool.gated]
        return []

    listed = await connectors.listed(service, actor)
    found = [id for ids in await asyncio.gather(*(of(one.name) for one in listed)) for id in ids]
    return _fitting(found, query) or _or_new([], query, query)  # saving checks a name that was typed


async def _datasets(service: Service, actor: str, query: str) -> list[Choice]:
    return _fitting([one.name for one in await datasets.listed(service, actor)], query)


async def _templates(service: Service, actor: str, query: str) -> list[Choice]:
    names = [one.name for one in await templates.listed(service, actor)]
    return [*([] if query else [("No PDF", None)]), *_fitting(names, query)]


async def _channels(service: Service, actor: str, query: str) -> list[Choice]:
    """Slack has a picker of its own for these."""
    member, sight = await members.allowed(service, actor, "view"), Sight(service)
    joined = await service.directory.joined() if service.directory else []
    return [
        (f"#{one.name}", {"id": one.id, "name": one.name})
        for one in sorted(joined, key=lambda one: one.name)
        if query.lstrip("#").casefold() in one.name.casefold() and await sight.is_in(member, of_channel(one))
    ]


async def _groups(service: Service, actor: str, query: str) -> list[Choice]:
    await members.allowed(service, actor, "view")
    return [
        (f"@{one.name}", {"id": one.id, "name": one.name})
        for one in sorted(await service.slack.groups(), key=lambda one: one.name)
        if query.lstrip("@").casefold() in one.name.casefold()
    ]


async def _places(service: Service, actor: str, query: str) -> list[Choice]:
    member = await members.allowed(service, actor, "view")
    own = privately(actor).but(name="" if actor == OPERATOR else member.name)
    mine = (
        [(own.words, own.model_dump(exclude_defaults=True))]
        if query.casefold() in own.words.casefold()
        else []
    )
    return [
        *mine,
        *((label, {"kind": "channel", **ref}) for label, ref in await _channels(service, actor, query)),
    ]


SOURCES: dict[str, Callable[[Service, str, str], Awaitable[list[Choice]]]] = {
    "zones": _zones,
    "channels": _channels,
    "groups": _groups,
    "places": _places,
    "datasets": _datasets,
    "templates": _templates,
    "used_tags": _used_tags,
    "tags": _tags,
    "reading": _reading,
    "saving": _saving,
    "files": lambda service, actor, query: _references(service, actor, query, folders=False),
    "folders": lambda service, actor, query: _references(service, actor, query, folders=True),
    "connectors": _connectors,
    "changing_tools": _changing_tools,
}
