"""The web as a source: the pages that the instruction points at, and tools to search and read more."""

import asyncio
from collections.abc import Iterable, Mapping
from contextlib import suppress

from automations.model.definition.spec import Spec
from automations.model.definition.task import CAN_USE, Task
from automations.model.execution.evidence import Cited
from automations.model.messaging.card import Row
from automations.model.workspace import vendors
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.notebooks import Notebook
from automations.model.workspace.web import NO_SEARCH, addresses, sites
from automations.sources.kind import Stage, TaskSource
from automations.sources.lookup import Lookup
from automations.sources.material import Material, Piece
from automations.support.errors import Invalid

OUTSIDE = "outside"  # the web and the connectors, as one source with one period


class OpenWeb(TaskSource):
    stage: Stage = "outside"

    def used_by(self, part: Task) -> bool:
        return part.uses_web

    async def resolve(self, part: Task, lookup: Lookup, path: str) -> Task:
        if part.needs_search and not lookup.service.web.searchers:
            warning = f"{NO_SEARCH} Until then, a task can read only pages whose addresses it gives."
            if vendor := vendors.mentioned(part.instruction):
                warning = (
                    f"The web does not show your team's {vendor.label}: that needs the {vendor.name} connector. "
                    f"Say “use {vendor.name}, not the web”. If you do mean the web: {NO_SEARCH}"
                )
            lookup.warnings.append(warning)
        return part

    def refs(self, part: Task, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        return ()  # anyone can open it

    def card_rows(self, part: Task, spec: Spec) -> Iterable[Row]:
        return [Row(label="Can use", text=CAN_USE[part.can_use])]

    def can_replay(self, task: Task, *, first: bool) -> bool:
        return False

    async def read(self, material: Material) -> None:
        """What a model without tools would have looked up, code reads for it."""
        from automations.connections.browser import NO_NEWS, SEARCH, Browser, address_key  # slow to import

        task, web, has_tools = material.run.task, material.service.web, material.model.uses_tools

        def marked(url: str, text: str) -> str:
            return "\n".join(material.ledger.marked(Cited(kind="page", label=url, link=url), text))

        since = material.period_of(OUTSIDE)[0]
        browser = Browser(web, " ".join([task.instruction, *task.compared]), material.readings, marked, since)
        material.tools += browser.tools()
        material.can_find_more |= has_tools and bool(web.searchers or sites(task.instruction))
        # An address beside a connector is usually an argument for it, such as a private repository's.
        given = [] if task.connectors else addresses(task.instruction)
        given = given or ([] if has_tools else sites(task.instruction))
        given = [url for url in given if address_key(url) not in map(address_key, task.compared)]
        for url, text in zip(
            given, await asyncio.gather(*(browser.try_to_read(url) for url in given)), strict=True
        ):
            if text:
                material.add(f"The page {url}", marked(url, text).splitlines())
        if task.needs_search and not (has_tools and web.searchers):
            with suppress(Invalid):  # the readings have the reason
                found = await browser.search(task.instruction)
                if found == NO_NEWS:  # a model with no tools cannot say that the task is not about news
                    found += f" These are older:\n{await browser.search(task.instruction, any_age=True)}"
                material.pieces.append(Piece(f"A search of {SEARCH}", found.splitlines()))
