"""A page watch: code compares each page with its stored copy, and the model is given only what changed."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from automations.connections import copies
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.execution.evidence import Cited
from automations.model.messaging.card import Row
from automations.model.messaging.words import counted, moment
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.notebooks import Notebook
from automations.sources import feeds
from automations.sources.addresses import as_text, check_each
from automations.sources.changes import CHANGES, changes, replacements
from automations.sources.kind import Stage, TaskSource, reads
from automations.sources.lookup import Lookup
from automations.sources.material import Material
from automations.store.context import Service
from automations.support.text import shortened

if TYPE_CHECKING:  # slow to import, so it waits until a page is read
    from automations.connections.watching.checking import Checked

MAX_SHOWN = 8  # changes under a post; the model is given them all
MAX_QUOTED = 240  # characters of each side of one
MAX_LABEL = 60
MAX_ON_CARD = 300
MAX_IGNORED_NAMED = 5
PARTLY = "JavaScript seems to fill in some of it, which cannot be seen without a browser."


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

    def addresses(self, task: Task) -> Sequence[str]:
        return task.watch

    async def today(self, service: Service, task: Task, url: str) -> Row:
        from automations.connections import pages
        from automations.connections.watching import checking

        page = await pages.fetch(url, allowed_hosts=service.web.allowed_hosts)
        view = await checking.look(service.web, page, task.watch_part)
        if view.form == "feed":
            return await feeds.Feeds().today(service, task, url)
        text = f"{counted(len(view.lines), 'line')}: {shortened(' · '.join(view.lines), MAX_ON_CARD)}"
        if found := await checking.ignorable(view, task.watch_part, _asked(task)):
            more = f", and {len(found) - MAX_IGNORED_NAMED} more" if found[MAX_IGNORED_NAMED:] else ""
            text += f"\nIgnores, as clocks or counters: {', '.join(found[:MAX_IGNORED_NAMED])}{more}"
        if view.needs_browser:
            return Row(label="Sees today", text=f"{text}\n{PARTLY} {checking.NO_BROWSER}", warning=True)
        return Row(label="Sees today", text=f"With a browser, {text}" if view.rendered else text)

    def can_replay(self, task: Task, *, first: bool) -> bool:
        return False

    async def read(self, material: Material) -> None:
        from automations.connections.watching import checking

        service, run, task = material.service, material.run, material.run.task
        asked = _asked(task)

        async def check(
            url: str, since: datetime
        ) -> tuple[copies.Copy | None, "Checked"] | list[feeds.Entry]:
            held = await copies.load(service, run, url, since, task.watch_part)
            if not (held.before and held.before.form == "feed"):
                checked = await checking.check(service.web, url, task.watch_part, asked, held.before, run.due)
                if checked.copy.form != "feed":
                    await held.keep(service, checked.copy)
                    return held.before, checked
            return await feeds.new_entries(service, held, url, since)

        for url, found in await check_each(material, task.watch, check):
            if isinstance(found, list):
                feeds.report(material, url, found)
            else:
                await _report(material, url, *found)


def _asked(task: Task) -> str:
    return f"{task.instruction} {task.condition or ''}"


async def _report(material: Material, url: str, before: copies.Copy | None, checked: "Checked") -> None:
    source, readings, run = Cited(kind="page", label=url, link=url), material.readings, material.run
    site = urlsplit(url).hostname or url
    if before is None:
        readings.add(f"{url} for the first time, and kept a copy to compare with", site)
        if run.task.condition:  # the condition may hold already
            material.add(f"The page {url}", material.ledger.marked(source, checked.copy.text))
    elif checked.before is None:
        readings.add(f"{url}, unchanged since {moment(before.at, run.zone)}", site)
    else:
        readings.add(f"what changed in {url} since the copy of {moment(before.at, run.zone)}", site)
        old, new = "\n".join(checked.before), "\n".join(checked.now)
        changed, links = await changes(old, new), checked.view.links if checked.view else {}
        linked = (
            f"{line} ({links[line[2:]]})" if line[0] == "+" and line[2:] in links else line
            for line in changed.split("\n")
            if line
        )
        title = f"What changed in the page {url} ({CHANGES})"
        material.add(title, material.ledger.marked(source, "\n".join(linked)))
        material.appendix.append(_before_and_after(url, changed))
    if checked.view and checked.view.needs_browser:
        readings.fell_short(f"{url} without a browser, though JavaScript seems to fill in some of it")
    if checked.ignored:
        readings.read.append(f"past what moves by itself on {url}: {_quoted(checked.ignored)}")
    if checked.newly_learned:
        material.appendix.append(
            f"From now on this is ignored while it only goes up: {as_text(_quoted(checked.newly_learned))}. "
            "Name it in the task to keep hearing of it."
        )


def _before_and_after(url: str, changed: str) -> str:
    found = replacements(changed, MAX_QUOTED)
    items = [_item(*one) for one in found[:MAX_SHOWN]]
    more = [f"- And {counted(len(found) - MAX_SHOWN, 'more change')}"] if len(found) > MAX_SHOWN else []
    return "\n".join([f"On <{url}>:", "", *items, *more])


def _item(above: str, old: str, new: str) -> str:
    if not (old and new):
        return f"- {'Added' if new else 'Removed'}: {as_text(new or old)}"
    # A bare "$39" or "Down" says nothing without what it stands under.
    label = f"Under “{as_text(above)}”  \n  " if " " not in new and 0 < len(above) <= MAX_LABEL else ""
    return f"- {label}Before: {as_text(old)}  \n  After: {as_text(new)}"


def _quoted(lines: Sequence[str]) -> str:
    named = ", ".join(f"“{shortened(line, 80)}”" for line in lines[:MAX_IGNORED_NAMED])
    return f"{named} and {len(lines) - MAX_IGNORED_NAMED} more" if len(lines) > MAX_IGNORED_NAMED else named
