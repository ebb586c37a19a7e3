"""A connector's tools. In a run the approved card decides on the gated ones; in chat a person does, on a card."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from automations.connections import connectors
from automations.model.execution.progress import Acted
from automations.model.execution.runs import Run
from automations.model.execution.tools import Arguments, Readings, Tool, takes, text_of
from automations.model.messaging.places import Place
from automations.model.workspace.audiences import Reach
from automations.model.workspace.connectors import Change, Connector, ConnectorTool, tool_id
from automations.model.workspace.tool_schemas import flattened
from automations.people import access, audit, members
from automations.runs import running
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure, Invalid
from automations.support.text import clipped, shortened

MAX_NAME = 60  # models take 64 characters of letters, digits, "_" and "-"; the rest is for a suffix
MAX_DESCRIPTION = 1_000
MAX_ANSWER = 400_000  # characters; past this, condensing would cost more than the run is worth
MAX_QUOTED = 200  # characters of a tool's error or arguments, under a result
MAX_OFFERED = 100  # OpenAI takes 128 tools in a request, and a task has some of its own
MAX_FOUND = 10
MAX_NAMES = 20_000  # characters
_FINDING = (
    "Find the tools of {} that fit a few words, with their arguments. Without `words`, lists their names."
)
_ASKING = (
    "Only if the task itself tells you to change something in a connector and you have no tool for that: "
    "ask its owner to allow one. Without `tool`, lists those that exist."
)


async def run_tools(
    service: Service, run: Run, readings: Readings, citable: Callable[[Tool], Tool], room: int
) -> list[Tool]:
    """Of the connectors that the task in progress browses: the read-only tools, and those that its card names.

    `room` is the characters that their descriptions may take. Past that, the model looks them up.
    """
    tools: dict[str, Tool] = {}
    withheld: dict[str, ConnectorTool] = {}

    async def refuse(id: str, _: Arguments) -> str:
        readings.refused.append(id)
        raise Invalid("Refused: this tool needs approval, and nobody is here to give it. Say so.")

    async def ask(arguments: Arguments) -> str:
        if isinstance(id := arguments.get("tool"), str) and id in withheld:
            return await refuse(id, arguments)
        listing = (f"{id}: {shortened(tool.description, MAX_QUOTED)}" for id, tool in withheld.items())
        raise Invalid("\n".join(["Call this again with the tool that the task needs, if any:", *listing]))

    for name in run.task.browsed_connectors:
        try:
            connector = await connectors.find(service, name)
            offered = await connectors.tools(service, connector)
        except Failure as failure:
            if not failure.permanent:
                raise
            readings.miss(name, failure)
            continue
        for tool in offered:
            id = tool_id(name, tool.name)
            if not tool.gated:
                use = partial(_read, service, connector, tool, readings)
            elif id in run.task.may_change and run.spec.run_without_approvals:
                use = partial(_change, service, run, connector, tool, readings)
            else:
                use = partial(refuse, id)
            if tool.gated and id not in run.task.may_change:
                withheld[id] = tool
            label = re.sub(r"[^A-Za-z0-9_-]", "_", f"{connector.name}__{tool.name}")[:MAX_NAME]
            label = f"{label}_{len(tools)}" if label in tools else label
            described = tool.description[:MAX_DESCRIPTION], flattened(tool.parameters)
            tools[label] = citable(Tool(label, *described, use, offered=id not in withheld))
    asking = [Tool("ask_permission", _ASKING, takes(tool="string"), ask)] if withheld else []
    allowed = {label: tool for label, tool in tools.items() if tool.offered}
    if len(allowed) <= MAX_OFFERED and sum(len(json.dumps(tool.schema)) for tool in allowed.values()) <= room:
        return [*tools.values(), *asking]
    unlisted = (replace(tool, offered=False) for tool in tools.values())
    return [*_looking_up(allowed, run.task.browsed_connectors), *unlisted, *asking]


def _looking_up(tools: Mapping[str, Tool], names: Sequence[str]) -> list[Tool]:
    """Two tools with which the model finds and calls any number of others."""

    async def find(arguments: Arguments) -> str:
        return _found([tool.schema["function"] for tool in tools.values()], arguments)

    async def use(arguments: Arguments) -> str:
        tool, given = tools.get(text_of(arguments, "tool")), arguments.get("arguments") or {}
        if tool is None or not isinstance(given, dict):
            raise Invalid("Give a name that find_tools has shown, and an object of arguments.")
        return await tool.use(given)

    return [
        Tool("find_tools", _FINDING.format(", ".join(names)), takes(words="string"), find),
        Tool("use_tool", "Use a tool that find_tools has shown.", takes("tool", arguments="object"), use),
    ]


def _found(tools: Sequence[dict[str, Any]], arguments: Arguments) -> str:
    """The tools that best fit the words, in full, or else the names of all."""
    words = {
        word.removesuffix("s")
        for word in re.findall(r"[^\W_]+", str(arguments.get("words") or "").casefold())
    }

    def fit(tool: dict[str, Any]) -> int:
        name, description = tool["name"].casefold(), tool["description"].casefold()
        return sum(2 * (word in name) + (word in description) for word in words if word)

    if best := sorted(filter(fit, tools), key=lambda tool: (-fit(tool), len(tool["name"])))[:MAX_FOUND]:
        return json.dumps(best, ensure_ascii=False)
    names = clipped(", ".join(tool["name"] for tool in tools), MAX_NAMES)
    return f"Give `words` to see a tool's arguments. The {len(tools):,} tools: {names}"


def chat_tools(
    service: Service,
    actor: str,
    place: Place,
    names: Sequence[str],
    readings: Readings,
    room: int = MAX_NAMES,
) -> list[Tool]:
    """Two small tools for all the connectors, so that a message which needs none pays for none."""

    async def offered(arguments: Arguments) -> tuple[Connector, list[ConnectorTool]]:
        name = text_of(arguments, "connector")
        try:
            connector = await connectors.find(service, name)
            here = filter(None, [await access.place_audience(service, place)])
            if not await access.may_flow(service, access.connector_audience(connector.name), here, Reach()):
                raise Failure("Connectors are not used where guests or another organisation can read.")
            return connector, await connectors.tools(service, connector)
        except Failure as failure:
            raise readings.miss(name, failure) from None

    async def describe(arguments: Arguments) -> str:
        _, tools = await offered(arguments)
        described = [tool.model_dump() for tool in tools]
        whole = json.dumps(described, ensure_ascii=False)
        return whole if len(whole) <= room else _found(described, arguments)

    async def use(arguments: Arguments) -> str:
        connector, tools = await offered(arguments)
        tool = next((one for one in tools if one.name == arguments.get("tool")), None)
        given = arguments.get("arguments") or {}
        if tool is None or not isinstance(given, dict):
            known = clipped(", ".join(one.name for one in tools), MAX_NAMES)
            raise Invalid(f"Give an object of arguments, and one of: {known}.")
        if not tool.gated:
            return await _read(service, connector, tool, readings, given)
        await connectors.ask(service, actor, place, connector, tool.name, given)
        return "Not done yet: a card asks for approval, and the answer will be posted after that."

    listing = f"List a connector's tools and arguments, or those that fit `words`. The connectors: {', '.join(names)}."
    calling = takes("connector", "tool", arguments="object")
    both = [
        Tool("connector_tools", listing, takes("connector", words="string"), describe),
        Tool("use_connector", "Use one of a connector's tools.", calling, use),
    ]
    return both if names else []


async def _read(
    service: Service, connector: Connector, tool: ConnectorTool, readings: Readings, arguments: Arguments
) -> str:
    source = f"{connector.name}'s {tool.name}"
    try:
        answer = await connectors.call(service, connector, tool.name, arguments)
    except Failure as failure:
        raise readings.miss(source, failure) from None
    if answer.failed:
        readings.miss(source, Failure(f"It answered: {answer.text[:MAX_QUOTED]}"))
        raise Invalid(f"That failed. {answer.text[:MAX_DESCRIPTION]}")
    if len(answer.text) > MAX_ANSWER:
        too_long = f"Its answer is over the limit of {MAX_ANSWER:,} characters. Ask it for less."
        raise readings.miss(source, Failure(too_long, permanent=True))
    readings.reached(source, f"the answer of {source}")
    return answer.text or "(The answer was empty.)"


async def _change(
    service: Service,
    run: Run,
    connector: Connector,
    tool: ConnectorTool,
    readings: Readings,
    arguments: Arguments,
) -> str:
    """A `Failure` ends the task: the call may have taken effect, so the model must not get to repeat it."""
    given = clipped(json.dumps(arguments, ensure_ascii=False), MAX_QUOTED)
    change = Change(tool=tool_id(connector.name, tool.name), arguments=given)
    keeper = await members.member(service, run.keeper)

    async def audited(tx: Transaction) -> None:
        detail = f"{run.spec.name}, run {run.id}: {change.tool} {given}"
        circles = tuple(dict.fromkeys([*run.reach.private_to, *readings.circles]))
        audit.log(tx, keeper.ref, "had a run use a tool that changes things", run.automation, detail, circles)

    # Stored first, so that a crash during the call can neither hide it nor lead to a second one.
    readings.changes.append(change)
    if await running.report(service, run, Acted(tuple(readings.changes))) is None:
        raise Failure("The run is no longer this worker's.", permanent=True)
    await service.transact(audited)
    answer = await connectors.call(service, connector, tool.name, arguments)
    readings.changes[-1] = change.but(outcome="failed" if answer.failed else "done")
    await running.report(service, run, Acted(tuple(readings.changes)))
    readings.grounded = readings.outside = True
    if answer.failed:
        raise Invalid(f"That failed. {answer.text[:MAX_DESCRIPTION]}")
    return clipped(answer.text, MAX_ANSWER) or "(The answer was empty.)"
