"""Connectors as a source: the model is given their tools."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from automations.connections import connector_tools, connectors
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.execution.evidence import Cited
from automations.model.execution.tools import Arguments, Tool
from automations.model.messaging.card import Row
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.connectors import NEEDS_TOOLS
from automations.model.workspace.notebooks import Notebook
from automations.sources.kind import Stage, TaskSource
from automations.sources.lookup import Lookup, unique
from automations.sources.material import Material
from automations.support.errors import Failure


class Connectors(TaskSource):
    stage: Stage = "outside"

    def used_by(self, part: Task) -> bool:
        return bool(part.connectors)

    async def resolve(self, part: Task, lookup: Lookup, path: str) -> Task:
        names = []
        for name in part.connectors:
            with lookup.noting(f"{path}.connectors"):
                name = (await connectors.find(lookup.service, name)).name
            names.append(name)
        with suppress(Failure):
            if not lookup.service.catalogue.choose(lookup.model).uses_tools:
                lookup.warnings.append(NEEDS_TOOLS)
        return part.but(connectors=unique(names))

    def refs(self, part: Task, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        return [SourceRef(kind="connector", id=name.casefold(), name=name) for name in part.connectors]

    def card_rows(self, part: Task, spec: Spec) -> Iterable[Row]:
        gated = (
            "It may change things there without asking."
            if spec.run_without_approvals
            else "It may only read: tools that change things are refused."
        )
        text = f"{', '.join(part.connectors)}. {gated}"
        return [Row(label="Connectors", text=text, warning=spec.run_without_approvals)]

    def can_replay(self, task: Task, *, first: bool) -> bool:
        return False

    async def read(self, material: Material) -> None:
        if not material.model.uses_tools:
            raise Failure(NEEDS_TOOLS, permanent=True, own=True)
        tools = await connector_tools.run_tools(material.service, material.run, material.readings)
        material.tools += [_citable(material, tool) for tool in tools]
        material.can_find_more |= bool(tools)


def _citable(material: Material, tool: Tool) -> Tool:
    source = Cited(kind="answer", label=tool.name.replace("__", "'s ", 1))

    async def use(arguments: Arguments) -> str:
        return "\n".join(material.ledger.marked(source, await tool.use(arguments)))

    return replace(tool, use=use)
