"""What the searchable menus offer. Each offers only what the person who is typing may see."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from automations import schedule as schedules
from automations.checks import datasets, templates
from automations.connections import connectors
from automations.drafts import forms
from automations.model.definition.fields import MAX_TAG
from automations.model.workspace.connectors import tool_id
from automations.notebooks import documents, notes
from automations.runs import browsing
from automations.support.errors import Failure
from bot.slack.markdown import Block, width
from bot.slack.views.elements import MAX_OPTIONS, OPTION_SIZE, option
from bot.slack.views.interactions import Interaction

CONNECTOR_SECONDS = 2  # Slack waits three for a menu

Choice = tuple[str, Any]  # its label, and what goes in the spec


async def offered(interaction: Interaction, source: str, query: str) -> list[Block]:
    choices = await SOURCES[source](interaction, " ".join(query.split()))
    choices = choices[:MAX_OPTIONS]
    values = await asyncio.gather(*(_value(interaction, meant) for _, meant in choices))
    return list(
        {value: option(label, value) for (label, _), value in zip(choices, values, strict=True)}.values()
    )


async def meaning(interaction: Interaction, value: str, picked: Sequence[Any] = ()) -> Any:
    """What an option stands for: itself ("="), something kept for it ("~"), or one of `picked` ("#")."""
    mark, rest = value[0], value[1:]
    if mark == "#":
        return picked[int(rest)]
    return rest if mark == "=" else json.loads(await forms.kept(interaction.service, interaction.user, rest))


async def _value(interaction: Interaction, meant: Any) -> str:
    if isinstance(meant, str) and width(meant) < OPTION_SIZE:
        return f"={meant}"
    return f"~{await forms.keep(interaction.service, interaction.user, json.dumps(meant))}"


def _fitting(names: Sequence[str], query: str) -> list[Choice]:
    return [(name, name) for name in names if query.casefold() in name.casefold()]


def _or_new(choices: list[Choice], query: str, label: str) -> list[Choice]:
    known = any(meant and meant.casefold() == query.casefold() for _, meant in choices)
    return choices if known or not query else [*choices[: MAX_OPTIONS - 1], (label, query)]


async def _zones(interaction: Interaction, query: str) -> list[Choice]:
    return [(zone, zone) for zone in schedules.search_zones(query, MAX_OPTIONS)]


async def _used_tags(interaction: Interaction, query: str) -> list[Choice]:
    return _fitting(await browsing.tags(interaction.service, interaction.user), query)


async def _tags(interaction: Interaction, query: str) -> list[Choice]:
    return _or_new(await _used_tags(interaction, query), query[:MAX_TAG], query[:MAX_TAG])


async def _notebooks(interaction: Interaction, query: str) -> list[Choice]:
    return _fitting([one.name for one in await notes.notebooks(interaction.service, interaction.user)], query)


async def _reading(interaction: Interaction, query: str) -> list[Choice]:
    return [*([] if query else [("Any notebook", None)]), *await _notebooks(interaction, query)]


async def _saving(interaction: Interaction, query: str) -> list[Choice]:
    label = query if query.startswith(("#", "@")) else f"New notebook: {query}"
    return [
        *([] if query else [("Don't save", None)]),
        *_or_new(await _notebooks(interaction, query), query, label),
    ]


async def _references(interaction: Interaction, query: str, *, folders: bool) -> list[Choice]:
    choices: list[Choice] = []
    async for notebook, held in documents.by_notebook(interaction.service, interaction.user):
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


async def _connectors(interaction: Interaction, query: str) -> list[Choice]:
    return _fitting(
        [one.name for one in await connectors.listed(interaction.service, interaction.user)], query
    )


async def _changing_tools(interaction: Interaction, query: str) -> list[Choice]:
    async def of(name: str) -> list[str]:
        with suppress(Failure, TimeoutError):
            async with asyncio.timeout(CONNECTOR_SECONDS):
                connector = await connectors.find(interaction.service, name)
                tools = await connectors.tools(interaction.service, connector)
                return [tool_id(name, tool.name) for tool in tools if tool.gated]
        return []

    listed = await connectors.listed(interaction.service, interaction.user)
    found = [id for ids in await asyncio.gather(*(of(one.name) for one in listed)) for id in ids]
    return _fitting(found, query) or _or_new([], query, query)  # saving checks a name that was typed


async def _datasets(interaction: Interaction, query: str) -> list[Choice]:
    return _fitting([one.name for one in await datasets.listed(interaction.service, interaction.user)], query)


async def _templates(interaction: Interaction, query: str) -> list[Choice]:
    names = [one.name for one in await templates.listed(interaction.service, interaction.user)]
    return [*([] if query else [("No PDF", None)]), *_fitting(names, query)]


SOURCES: dict[str, Callable[[Interaction, str], Awaitable[list[Choice]]]] = {
    "zones": _zones,
    "datasets": _datasets,
    "templates": _templates,
    "used_tags": _used_tags,
    "tags": _tags,
    "reading": _reading,
    "saving": _saving,
    "files": lambda interaction, query: _references(interaction, query, folders=False),
    "folders": lambda interaction, query: _references(interaction, query, folders=True),
    "connectors": _connectors,
    "changing_tools": _changing_tools,
}
