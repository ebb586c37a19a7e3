"""Turns the names in a request into a task's channels, notebook, files, folders and connectors."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from agent.chat.exchange import Exchange, Question
from agent.chat.tools import DraftCall, TaskFields
from automations.connections import connectors
from automations.model.definition.task import Reference, Task
from automations.model.messaging.places import Ref
from automations.model.workspace import vendors
from automations.model.workspace.connectors import tool_parts
from automations.notebooks import documents, notes
from automations.support.errors import Invalid, NotFound

_CHANNEL = re.compile(r"(?<![\w/&])#([\w-]+)")
_CHANNELS = re.compile(rf"{_CHANNEL.pattern}(?:(?:,? and |,? & |, ){_CHANNEL.pattern})*")


async def notebook_named(exchange: Exchange, name: str) -> str:
    """The notebook's name as it is stored. One that does not exist yet keeps the name that was given."""
    name = name.strip()
    if name.casefold() == "here":
        return exchange.notebook
    if name.casefold() in ("me", "@me"):
        return f"@{exchange.opened.member.name}"
    if name.startswith(("#", "@")):
        return name
    short = name[: -len(" notebook")] if name.casefold().endswith(" notebook") else name
    for candidate in dict.fromkeys([name, short]):
        try:
            return (await notes.notebook(exchange.service, exchange.actor, candidate)).name
        except NotFound:
            continue
    return short


async def notebooks(exchange: Exchange, given: TaskFields, task: dict[str, Any]) -> dict[str, Any]:
    """The task's further notebooks. "Also use #product's digests" adds one, and takes none away."""
    held = list(task.get("more_notebooks", ())) if given.more_notebooks != [] else []
    added = [await notebook_named(exchange, name) for name in given.more_notebooks or ()]
    removed = {_key(name) for name in given.remove_sources or ()} if isinstance(given, DraftCall) else set()
    kept = [name for name in dict.fromkeys([*held, *added]) if _key(name) not in removed]
    fields: dict[str, Any] = {"more_notebooks": [name for name in kept if name != task.get("notebook")]}
    documents = held or any(task.get(name) for name in ("notebook", "files", "folders"))
    if added and given.only_new is None and (given.channels or task.get("channels")) and not documents:
        fields["only_new"] = True  # beside a period's messages, and not every note that was ever saved
    return fields


async def sources(exchange: Exchange, given: TaskFields, before: Task | None) -> dict[str, Any]:
    """The task's fields that list what it reads."""
    held: dict[str, list[Any]] = {
        name: list(getattr(before, name)) if before else []
        for name in ("channels", "files", "folders", "connectors")
    }
    known = {_key(item): (kind, item) for kind, items in held.items() for item in items}
    added = [name if name.casefold() == "here" else f"#{name.lstrip('#')}" for name in given.channels or ()]
    added += given.references or ()
    if given.channels is not None:
        held["channels"] = []
    if given.references is not None:
        held |= {"files": [], "folders": [], "connectors": []}
    removed = set()
    if isinstance(given, DraftCall):
        added += given.add_sources or ()
        for name in given.remove_sources or ():
            removed.add(_key(exchange.channel(name)))
    for name in added:
        kind, item = await _resolved(exchange, name.strip())
        item = known[_key(item)][1] if known.get(_key(item), ("",))[0] == kind else item
        if item not in held[kind]:
            held[kind].append(item)
    held = {kind: [item for item in items if not _spellings(item) & removed] for kind, items in held.items()}
    if before and given.may_change is None:  # a connector's tools go with it
        held["may_change"] = [id for id in before.may_change if tool_parts(id)[0] in held["connectors"]]
    if before and given.calls is None:
        held["calls"] = [call for call in before.calls if tool_parts(call)[0] in held["connectors"]]
    return held


def naming(instruction: str, before: Sequence[Ref], after: Sequence[Ref]) -> str:
    """An instruction that lists the channels it read, with those that it reads now in their place."""
    was, names = {one.label for one in before}, [f"#{one.label}" for one in after]
    if not after or was == {one.label for one in after}:
        return instruction
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    found = next(
        (one for one in _CHANNELS.finditer(instruction) if set(_CHANNEL.findall(one[0])) == was), None
    )
    return f"{instruction[: found.start()]}{listed}{instruction[found.end() :]}" if found else instruction


async def _resolved(exchange: Exchange, name: str) -> tuple[str, Any]:
    if name.casefold() == "here" and exchange.here.kind != "channel":
        raise Question("Which channel or notebook should it read?")
    if name.startswith("#") or name.casefold() == "here":
        return "channels", exchange.channel(name)
    bare = name.removeprefix("@")
    vendor = vendors.named(bare)
    connector = await connectors.stored(exchange.service, bare)
    if connector and connector.id == bare.casefold():
        return "connectors", connector.name
    if vendor and not await _is_a_document(exchange, bare):
        return "connectors", vendor.name
    # Resolving the draft looks it up, and moves it if it turns out to be a folder.
    return "folders" if bare.endswith("/") else "files", Reference(name=bare.rstrip("/"))


async def _is_a_document(exchange: Exchange, name: str) -> bool:
    """Only a file or a folder with this very name: "linear-algebra.pdf" does not stand for Linear."""
    with suppress(NotFound, Invalid):
        path = PurePosixPath((await documents.referenced(exchange.service, exchange.actor, name)).path)
        return name.casefold() in (path.name.casefold(), path.stem.casefold())
    return False


def _spellings(item: Any) -> set[str]:
    """What a person may call it: "plans/roadmap.md" is also "roadmap.md" and "roadmap"."""
    if isinstance(item, str) and (vendor := vendors.named(item)) and vendor.name == item:
        return {_key(name) for name in (item, *vendor.products)}
    path = PurePosixPath(_key(item))
    return {_key(item), path.name, path.stem} if isinstance(item, Reference) else {_key(item)}


def _key(item: Any) -> str:
    return (item if isinstance(item, str) else item.name).strip("/").casefold()
