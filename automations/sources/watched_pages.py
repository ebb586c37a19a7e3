"""A page watch: code compares each page with its stored copy, and the model is given only what changed."""

import asyncio
from collections.abc import Iterable, Mapping

from automations.connections import copies
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.execution.evidence import Cited
from automations.model.execution.tools import Readings
from automations.model.messaging.card import Row
from automations.model.messaging.words import moment
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.notebooks import Notebook
from automations.sources.changes import CHANGES, changes
from automations.sources.kind import (
    Stage,
    TaskSource,
    reads,
)
from automations.sources.lookup import Lookup
from automations.sources.material import Material
from automations.support.errors import Failure


class WatchedPages(TaskSource):
    stage: Stage = "watched"

    def used_by(self, part: Task) -> bool:
        return bool(part.watch)

    async def resolve(self, part: Task, lookup: Lookup, path: str) -> Task:
        return part

    def refs(self, part: Task, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        return ()  # anyone can open them

    def card_rows(self, part: Task, spec: Spec) -> Iterable[Row]:
        return [reads(f"The page {url}: what changed since the last successful run") for url in part.watch]

    def can_replay(self, task: Task, *, first: bool) -> bool:
        return False

    async def read(self, material: Material) -> None:
        await _read_watched(material)


async def _read_watched(material: Material) -> None:
    from automations.connections.browser import Browser  # slow to import, and only a run needs it

    # A page that is as it was gives a result nothing to stand on, so fetching it leaves the task's readings alone.
    urls, fetching = material.run.task.watch, Readings()
    browser = Browser(material.service.web, " ".join(urls), fetching)
    for url, text in zip(
        urls, await asyncio.gather(*(browser.try_to_read(url) for url in urls)), strict=True
    ):
        since = material.run.behind.get(url) or material.run.since or material.run.due
        try:
            if text is None:
                raise (fetching.missed.get(url) or next(iter(fetching.missed.values()))).failure
            await _compare(
                material, url, text, await copies.exchange(material.service, material.run, url, text, since)
            )
        except Failure as failure:
            material.readings.miss(url, failure)
            material.behind[url] = since


async def _compare(material: Material, url: str, text: str, before: copies.Copy | None) -> None:
    source, read = Cited(kind="page", label=url, link=url), material.readings.read
    if before is None:
        read.append(f"{url} for the first time, and kept a copy to compare with")
        if material.run.task.condition:  # the condition may hold already
            material.add(f"The page {url}", material.ledger.marked(source, text))
    elif changed := await changes(before.text, text):
        read.append(f"what changed in {url} since the copy of {moment(before.at, material.run.zone)}")
        material.add(f"What changed in the page {url} ({CHANGES})", material.ledger.marked(source, changed))
    else:
        read.append(f"{url}, unchanged since {moment(before.at, material.run.zone)}")
