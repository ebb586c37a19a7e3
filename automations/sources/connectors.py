"""Connectors as a source: the model is given their tools."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from automations.connections import connector_tools, connectors
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.execution.evidence import Cited
from automations.model.execution.tools import Arguments, Tool
from automations.model.messaging.card import Row
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.connectors import NEEDS_TOOLS, tool_id, tool_parts, tool_words
from automations.model.workspace.notebooks import Notebook
from automations.sources.kind import Stage, TaskSource
from automations.sources.lookup import Lookup, unique
from automations.sources.material import Material
from automations.support.errors import Failure, Invalid


class Connectors(TaskSource):
    stage: Stage = "outside"

    def used_by(self, part: Task) -> bool:
        return bool(part.connectors or part.may_change)

    async def resolve(self, part: Task, lookup: Lookup, path: str) -> Task:
        names = []
        for name in part.connectors:
            with lookup.noting(f"{path}.connectors"):
                name = (await connectors.find(lookup.service, name)).name
            names.append(name)
        with suppress(Failure):
            if not lookup.service.catalogue.choose(lookup.model).uses_tools:
                lookup.warnings.append(NEEDS_TOOLS)
        allowed: tuple[str, ...] = part.may_change
        with lookup.noting(f"{path}.may_change"):
            allowed = await _changing(lookup, unique(names), part.may_change)
        return part.but(connectors=unique(names), may_change=allowed)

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
        if not material.model.uses_tools:
            raise Failure(NEEDS_TOOLS, permanent=True, own=True)
        tools = await connector_tools.run_tools(material.service, material.run, material.readings)
        material.tools += [_citable(material, tool) for tool in tools]
        material.can_find_more |= bool(tools)


async def _changing(lookup: Lookup, names: Sequence[str], asked: Sequence[str]) -> tuple[str, ...]:
    """The ids of these tools. With one connector, a tool's own name will do."""
    spelt = {name.casefold(): name for name in names}
    wanted: dict[str, list[str]] = {}
    for id in asked:
        connector, tool = tool_parts(id)
        if tool and connector.casefold() in spelt:
            wanted.setdefault(spelt[connector.casefold()], []).append(tool)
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
