"""Connectors as a source: the model is given their tools, or code makes the card's fixed calls."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from automations.connections import connector_tools, connectors, fixed_calls
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.execution.evidence import Cited
from automations.model.execution.tools import Arguments, Tool
from automations.model.messaging.card import Row
from automations.model.messaging.words import counted
from automations.model.workspace import vendors
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.connectors import NEEDS_TOOLS, FixedCall, tool_id, tool_parts, tool_words
from automations.model.workspace.notebooks import Notebook
from automations.sources.addresses import check_each
from automations.sources.kind import Stage, TaskSource
from automations.sources.lookup import Lookup, unique
from automations.sources.material import Material, Piece
from automations.store.context import Service
from automations.support.errors import Failure, Invalid

GONE = "(That is the whole answer. Some of what it had last time has changed, or is no longer in it.)"
SAME_IS_QUIET = (
    "Every run makes this call. While its answer stays the same, that is no news and no model is asked."
)


class Connectors(TaskSource):
    stage: Stage = "outside"

    def used_by(self, part: Task) -> bool:
        return bool(part.connectors or part.may_change or part.calls)

    async def resolve(self, part: Task, lookup: Lookup, path: str) -> Task:
        fixed = [FixedCall.read(call) for call in part.calls]
        spelt = {}
        for name in (*part.connectors, *(call.connector for call in fixed)):
            spelt[name] = vendor.name if (vendor := vendors.named(name)) else name
            with lookup.noting(f"{path}.connectors"):
                spelt[name] = (await connectors.find(lookup.service, name)).name
        names = list(spelt.values())
        calls = unique(call.but(connector=spelt[call.connector]).written for call in fixed)
        part = part.but(connectors=unique(names), calls=calls)
        with suppress(Failure):
            if part.browsed_connectors and not lookup.service.catalogue.choose(lookup.model).uses_tools:
                lookup.warnings.append(NEEDS_TOOLS)
        allowed: tuple[str, ...] = part.may_change
        with lookup.noting(f"{path}.may_change"):
            allowed = await _changing(lookup, unique(names), part.may_change)
        return part.but(may_change=allowed)

    def refs(self, part: Task, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        return [SourceRef(kind="connector", id=name.casefold(), name=name) for name in part.connectors]

    def card_rows(self, part: Task, spec: Spec) -> Iterable[Row]:
        names = ", ".join(part.connectors)
        if not part.may_change:
            return [Row(label="Connectors", text=f"{names}. It may only read.")]
        if spec.run_without_approvals:
            how = "It uses these without asking, and each use is shown under the result."
        else:
            how = "These are refused while Run without asking for approvals is off."
        changes = Row(
            label="May change",
            text=f"{tool_words(part.may_change)}. {how}",
            warning=spec.run_without_approvals,
        )
        return [Row(label="Connectors", text=names), changes]

    def can_replay(self, task: Task, *, first: bool) -> bool:
        return False

    async def read(self, material: Material) -> None:
        if not material.run.task.browsed_connectors:
            return
        if not material.model.uses_tools:
            raise Failure(NEEDS_TOOLS, permanent=True, own=True)
        room = material.model.context_tokens  # as characters, so about a third of the context
        tools = await connector_tools.run_tools(
            material.service, material.run, material.readings, partial(_citable, material), room
        )
        material.tools += tools
        material.can_find_more |= bool(tools)


class FixedCalls(TaskSource):
    stage: Stage = "watched"

    def used_by(self, part: Task) -> bool:
        return bool(part.calls)

    async def resolve(self, part: Task, lookup: Lookup, path: str) -> Task:
        for call in map(FixedCall.read, part.calls):
            if (connector := await connectors.stored(lookup.service, call.connector)) is None:
                continue  # which `Connectors` has said
            try:
                tools = await connectors.tools(lookup.service, connector)
            except Failure as failure:
                lookup.warnings.append(f"Its fixed calls could not be checked. {failure}")
                continue
            with lookup.noting(f"{path}.calls"):
                fixed_calls.require_usable(call, tools)
        return part

    def refs(self, part: Task, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        return ()  # `Connectors` has them

    def card_rows(self, part: Task, spec: Spec) -> Iterable[Row]:
        rule = "Every run makes this call." if _looks_further(part) else SAME_IS_QUIET
        return [Row(label="Fixed call", text="\n".join([*part.calls, rule]))]

    def addresses(self, task: Task) -> Sequence[str]:
        return task.calls

    async def today(self, service: Service, task: Task, url: str) -> Row:
        """Only the answer's size: a card may be seen by people who may not see the answer."""
        answer = await fixed_calls.answer(service, FixedCall.read(url))
        return Row(label="Tried today", text=f"It answered with {counted(len(answer), 'character')}.")

    def can_replay(self, task: Task, *, first: bool) -> bool:
        return False

    async def read(self, material: Material) -> None:
        run = material.run

        async def compare(call: str, since: datetime) -> fixed_calls.Compared:
            return await fixed_calls.compared(material.service, run, call, since)

        for call, answer in await check_each(material, run.task.calls, compare):
            source = Cited(kind="answer", label=FixedCall.read(call).words)
            lines = material.ledger.marked(source, answer.text or "(The answer was empty.)")
            same = ", the same as last time" if answer.same else ""
            material.readings.reached(call, f"the answer of {source.label}{same}")
            if answer.same and not _looks_further(run.task):
                material.recalled.append(Piece(f"The answer to {call}{same}", lines))
            else:
                material.add(f"The answer to {call}{same}", [*lines, *[GONE] * answer.shrunk])
            if answer.new:
                title = f"What is new or changed in {source.label} since last time"
                material.add(title, material.ledger.marked(source, "\n".join(answer.new)))


def _looks_further(task: Task) -> bool:
    """Whether the model may find news, or have work to do, although its fixed calls answer as before."""
    return bool(task.browsed_connectors or task.uses_web)


async def _changing(lookup: Lookup, names: Sequence[str], asked: Sequence[str]) -> tuple[str, ...]:
    """The ids of these tools. With one connector, a tool's own name will do."""
    spelt = {name.casefold(): name for name in names}
    wanted: dict[str, list[str]] = {}
    for id in asked:
        connector, tool = tool_parts(id)
        if tool and connector.casefold() in spelt:
            wanted.setdefault(spelt[connector.casefold()], []).append(tool)
        elif tool and (vendor := vendors.named(connector)) and vendor.name.casefold() in spelt:
            wanted.setdefault(spelt[vendor.name.casefold()], []).append(tool)
        elif len(names) == 1:
            wanted.setdefault(names[0], []).append(id)
        else:
            raise Invalid(f'"{id}" is not a tool of a connector that the task names. Write "connector.tool".')
    ids = []
    for name, tools in wanted.items():
        try:
            offered = await connectors.tools(lookup.service, await connectors.find(lookup.service, name))
        except Failure as failure:
            lookup.warnings.append(f"Its tools' names could not be checked. {failure}")
            ids += [tool_id(name, tool) for tool in tools]
            continue
        gated = [tool.name for tool in offered if tool.gated]
        if unknown := sorted(set(tools) - {tool.name for tool in offered}):
            raise Invalid(
                f'{name} has no tool called "{unknown[0]}". Those that change things: {", ".join(gated) or "none"}.'
            )
        ids += [tool_id(name, tool) for tool in tools if tool in gated]
    return unique(ids)


def _citable(material: Material, tool: Tool) -> Tool:
    source = Cited(kind="answer", label=tool.name.replace("__", "'s ", 1))

    async def use(arguments: Arguments) -> str:
        return "\n".join(material.ledger.marked(source, await tool.use(arguments)))

    return replace(tool, use=use)
