"""A task's fixed calls: code makes them, and knows whether an answer is the one that was last reported."""

from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

from automations.connections import connectors, copies
from automations.connections.connector_tools import MAX_ANSWER, MAX_QUOTED
from automations.model.execution.runs import Run
from automations.model.workspace.connectors import ConnectorTool, FixedCall
from automations.model.workspace.tool_schemas import required_in
from automations.store.context import Service
from automations.support import children
from automations.support.errors import Failure, Invalid

MAX_NAMED = 30  # tools, in an error


@dataclass(frozen=True)
class Compared:
    text: str
    same: bool = False
    new: list[str] | None = None  # its lines that the last answer lacked; None if there was no last answer
    shrunk: bool = False  # the last answer had lines that this one lacks


def require_usable(call: FixedCall, tools: list[ConnectorTool]) -> None:
    tool = next((one for one in tools if one.name == call.tool), None)
    if tool is None:
        reading = ", ".join([one.name for one in tools if not one.gated][:MAX_NAMED]) or "none"
        raise Invalid(f'{call.connector} has no tool called "{call.tool}". Among those that read: {reading}.')
    if tool.gated:
        raise Invalid(
            f"{call.words} is not marked read-only, so it cannot be a fixed call. Choose a tool that only reads."
        )
    if missing := sorted(required_in(tool.parameters) - set(call.arguments)):
        raise Invalid(f"{call.words} also needs: {', '.join(missing)}.")


async def answer(service: Service, call: FixedCall) -> str:
    connector = await connectors.find(service, call.connector)
    try:
        require_usable(call, await connectors.tools(service, connector))
    except Invalid as error:
        raise Failure(str(error), permanent=True, own=True) from None
    answered = await connectors.call(service, connector, call.tool, call.arguments)
    if answered.failed:
        raise Failure(f"It answered: {answered.text[:MAX_QUOTED]}")
    if len(answered.text) > MAX_ANSWER:
        raise Failure(f"Its answer is over the limit of {MAX_ANSWER:,} characters.", permanent=True, own=True)
    return answered.text


async def compared(service: Service, run: Run, written: str, since: datetime) -> Compared:
    """Compare the answer with the last one.

    Only a digest of each line is kept, so a connector's data is stored nowhere but in results.
    """
    text = await answer(service, FixedCall.read(written))
    try:
        lines: list[str] = await children.parse("automations.connections.watching.values:lines_of_text", text)
    except Invalid as error:
        raise Failure(str(error), permanent=True, own=True) from None
    digests = [sha256(line.encode(errors="replace")).hexdigest()[:16] for line in lines]
    held = await copies.load(service, run, copies.name_of_call(run.task, written), since)
    now = copies.Copy(at=run.due, text=" ".join(digests), form="values")
    # A later copy is that of a run which failed, or of Run now, so the schedule has not reported it.
    before = held.before if held.before and run.last_success and held.before.at <= since else None
    same = before is not None and before.text == now.text
    await held.keep(service, before if before and same else now)
    if before is None or run.is_trial:
        return Compared(text)
    known = set(before.text.split())
    new = [line for line, one in zip(lines, digests, strict=True) if one not in known]
    return Compared(text, same, new, shrunk=not known.issubset(digests))
