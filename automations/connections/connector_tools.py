"""A connector's tools. In a run the spec decides on the gated ones; in chat a person does, on a card."""

import json
import re
from collections.abc import Sequence
from functools import partial

from automations.connections import connectors
from automations.model.execution.progress import Acted
from automations.model.execution.runs import Run
from automations.model.execution.tools import Arguments, Readings, Tool, takes, text_of
from automations.model.messaging.places import Place
from automations.model.workspace.audiences import Reach
from automations.model.workspace.connectors import Connector, ConnectorTool
from automations.people import access
from automations.runs import running
from automations.store.context import Service
from automations.support.errors import Failure, Invalid

MAX_NAME = 60  # models take 64 characters of letters, digits, "_" and "-"; the rest is for a suffix
MAX_DESCRIPTION = 1_000
MAX_ANSWER = 400_000  # characters; past this, condensing would cost more than the run is worth
MAX_QUOTED = 200  # characters of a tool's error, in the evidence


async def run_tools(service: Service, run: Run, readings: Readings) -> list[Tool]:
    """The tools of the connectors that the task in progress names, and of no others."""

    async def use(connector: Connector, tool: ConnectorTool, arguments: Arguments) -> str:
        if tool.gated:
            if not run.spec.run_without_approvals:
                readings.refused.append(f"{connector.name}'s {tool.name}")
                raise Invalid("Refused: this tool needs approval, and nobody is here to give it. Say so.")
            # Stored first, so that a crash during the call can never lead to a second one.
            if not readings.acted and await running.report(service, run, Acted()) is None:
                raise Failure("The run is no longer this worker's.", permanent=True)
            readings.acted = True
        return await _call(service, connector, tool, arguments, readings)

    tools: dict[str, Tool] = {}
    for name in run.task.connectors:
        try:
            connector = await connectors.find(service, name)
            offered = await connectors.tools(service, connector)
        except Failure as failure:
            if not failure.permanent:
                raise
            readings.miss(name, failure)
            continue
        for tool in offered:
            label = re.sub(r"[^A-Za-z0-9_-]", "_", f"{connector.name}__{tool.name}")[:MAX_NAME]
            label = f"{label}_{len(tools)}" if label in tools else label
            parameters = {"properties": {}, **tool.parameters}  # OpenAI refuses an object without them
            tools[label] = Tool(
                label, tool.description[:MAX_DESCRIPTION], parameters, partial(use, connector, tool)
            )
    return list(tools.values())


def chat_tools(
    service: Service,
    actor: str,
    place: Place,
    names: Sequence[str],
    readings: Readings,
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
        return json.dumps([tool.model_dump() for tool in tools], ensure_ascii=False)

    async def use(arguments: Arguments) -> str:
        connector, tools = await offered(arguments)
        tool = next((one for one in tools if one.name == arguments.get("tool")), None)
        given = arguments.get("arguments") or {}
        if tool is None or not isinstance(given, dict):
            raise Invalid(f"Give an object of arguments, and one of: {', '.join(one.name for one in tools)}.")
        if not tool.gated:
            return await _call(service, connector, tool, given, readings)
        await connectors.ask(service, actor, place, connector, tool.name, given)
        return "Not done yet: a card asks for approval, and the answer will be posted after that."

    listing = f"List a connector's tools and their arguments. The connectors: {', '.join(names)}."
    calling = takes("connector", "tool", arguments="object")
    both = [
        Tool("connector_tools", listing, takes("connector"), describe),
        Tool("use_connector", "Use one of a connector's tools.", calling, use),
    ]
    return both if names else []


async def _call(
    service: Service, connector: Connector, tool: ConnectorTool, arguments: Arguments, readings: Readings
) -> str:
    source = f"{connector.name}'s {tool.name}"
    try:
        answer = await connectors.call(service, connector, tool.name, arguments)
    except Failure as failure:
        if tool.gated:  # it may have taken effect, so the model must not get the chance to repeat it
            raise
        raise readings.miss(source, failure) from None
    if answer.failed:
        readings.miss(source, Failure(f"It answered: {answer.text[:MAX_QUOTED]}"))
        raise Invalid(f"That failed. {answer.text[:MAX_DESCRIPTION]}")
    if len(answer.text) > MAX_ANSWER:
        too_long = f"Its answer is over the limit of {MAX_ANSWER:,} characters. Ask it for less."
        raise readings.miss(source, Failure(too_long, permanent=True))
    readings.reached(source, f"the answer of {source}")
    return answer.text or "(The answer was empty.)"
