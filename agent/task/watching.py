"""A page watch: code compares each page with its stored copy, and the model is given only what changed."""

import asyncio
from contextlib import suppress
from difflib import unified_diff
from itertools import islice

from agent.task.material import Work
from agent.tools.tool import Evidence
from agent.tools.web import Browser
from automations.connections import copies
from automations.model.execution.evidence import Cited
from automations.model.messaging.words import moment
from automations.support.errors import Failure, Invalid

CHANGES = "lines with + were added, lines with - were removed"
MAX_CONTEXT = 160  # characters of an unchanged line: all of a heading or a row, and the start of a paragraph


async def read_watched(work: Work) -> None:
    # A page that is as it was gives a result nothing to stand on, so fetching it leaves the task's evidence alone.
    urls, fetching = work.run.task.watch, Evidence()
    browser = Browser(work.service.web, " ".join(urls), fetching)
    for url, text in zip(urls, await asyncio.gather(*(page(browser, url) for url in urls)), strict=True):
        since = work.run.behind.get(url) or work.run.since or work.run.due
        try:
            if text is None:
                raise (fetching.missed.get(url) or next(iter(fetching.missed.values()))).failure
            await _compare(work, url, text, await copies.exchange(work.service, work.run, url, text, since))
        except Failure as failure:
            work.evidence.miss(url, failure)
            work.behind[url] = since


async def page(browser: Browser, url: str) -> str | None:
    with suppress(Invalid):  # the evidence has the reason
        return await browser.read(url)
    return None


async def changes(before: str, after: str) -> str:
    """Empty if only the spacing differs."""

    def compared() -> str:
        old, new = ([" ".join(line.split()) for line in text.splitlines()] for text in (before, after))
        lines = islice(unified_diff([*filter(None, old)], [*filter(None, new)], lineterm=""), 2, None)
        return "\n".join(map(_shown, lines))

    return "" if before == after else await asyncio.to_thread(compared)


def _shown(line: str) -> str:
    if line.startswith("@@"):
        return "…"
    sign, text = line[0], line[1:]
    return f"  {text[:MAX_CONTEXT]}…" if sign == " " and len(text) > MAX_CONTEXT else f"{sign} {text}"


async def _compare(work: Work, url: str, text: str, before: copies.Copy | None) -> None:
    source, read = Cited(kind="page", label=url, link=url), work.evidence.read
    if before is None:
        read.append(f"{url} for the first time, and kept a copy to compare with")
        if work.run.task.condition:  # the condition may hold already
            work.add(f"The page {url}", work.ledger.marked(source, text))
    elif changed := await changes(before.text, text):
        read.append(f"what changed in {url} since the copy of {moment(before.at, work.run.zone)}")
        work.add(f"What changed in the page {url} ({CHANGES})", work.ledger.marked(source, changed))
    else:
        read.append(f"{url}, unchanged since {moment(before.at, work.run.zone)}")
