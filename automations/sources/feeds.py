"""RSS, Atom and JSON Feed, read by entry. A feed's copy holds a key for each entry that has been seen."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from io import BytesIO
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urljoin

from automations.connections import copies
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.execution.evidence import Cited
from automations.model.messaging.card import Row
from automations.model.messaging.words import moment
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.notebooks import Notebook
from automations.model.workspace.web import Validators, Web
from automations.sources.addresses import as_text, check_each
from automations.sources.kind import Stage, TaskSource, reads
from automations.sources.lookup import Lookup
from automations.sources.material import Material
from automations.store.context import Service
from automations.support import children
from automations.support.errors import Failure, Invalid
from automations.support.text import shortened

if TYPE_CHECKING:
    from automations.connections.pages import Page

LATEST = 5  # entries in a preview
MAX_LISTED = 30  # entries under a post; the model is given them all
MAX_SUMMARY = 1_500  # characters of each
MAX_KEYS = 10_000  # beside those now in the feed, so that an entry which drops out and returns is not new
_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json")
_USUAL = ("feed", "/feed", "/rss.xml", "/atom.xml", "/feed.xml", "/index.xml", "/feed.json")


@dataclass(frozen=True)
class Entry:
    title: str
    link: str
    at: datetime | None
    summary: str
    keys: tuple[str, ...]  # it has been seen if any of them has


@dataclass(frozen=True)
class Feed:
    url: str = ""
    entries: list[Entry] | None = None  # newest first. None if this is a site's page, and not a feed
    elsewhere: list[str] = field(default_factory=list)  # where that site's feed may be
    validators: Validators | None = None


class Feeds(TaskSource):
    stage: Stage = "watched"

    def used_by(self, part: Task) -> bool:
        return bool(part.feeds)

    async def resolve(self, part: Task, lookup: Lookup, path: str) -> Task:
        return part

    def refs(self, part: Task, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        return ()  # anyone can open them

    def card_rows(self, part: Task, spec: Spec) -> Iterable[Row]:
        return [reads(f"The feed of {url}: each new entry, once") for url in part.feeds]

    def addresses(self, task: Task) -> Sequence[str]:
        return task.feeds

    async def today(self, service: Service, task: Task, url: str) -> Row:
        feed = await _fetch(service.web, url, None)
        assert feed
        latest = f"whose latest entry is “{feed.entries[0].title}”" if feed.entries else "which is empty"
        return Row(label="Sees today", text=f"A feed{'' if feed.url == url else f' at {feed.url}'}, {latest}")

    def can_replay(self, task: Task, *, first: bool) -> bool:
        return False

    async def read(self, material: Material) -> None:
        async def check(url: str, since: datetime) -> list[Entry]:
            held = await copies.load(material.service, material.run, url, since, "feeds")
            return await new_entries(material.service, held, url, since)

        for url, entries in await check_each(material, material.run.task.feeds, check):
            report(material, url, entries)


async def new_entries(service: Service, held: copies.Copies, url: str, since: datetime) -> list[Entry]:
    """With no copy yet, those dated in the period. In a preview, the latest."""
    run = held.run
    before = held.before if held.before and held.before.form == "feed" and not run.is_trial else None
    feed = await _fetch(service.web, url, before.validators if before else None)
    if feed is None:
        assert before
        await held.keep(service, before)
        return []
    entries, seen = feed.entries or [], before.text.split() if before else []
    present = dict.fromkeys(key for entry in entries for key in entry.keys)
    keys = [*present, *[key for key in seen if key not in present][:MAX_KEYS]]
    await held.keep(
        service, copies.Copy(at=run.due, text=" ".join(keys), form="feed", validators=feed.validators)
    )
    if run.is_trial:
        return entries[:LATEST]
    if before is None:
        return [entry for entry in entries if entry.at and entry.at > since]
    known = set(seen)
    return [entry for entry in entries if known.isdisjoint(entry.keys)]


def report(material: Material, url: str, entries: list[Entry]) -> None:
    run, lines, listed = material.run, [], []
    which = f"{'latest' if run.is_trial else 'new'} {'entry' if len(entries) == 1 else 'entries'}"
    material.readings.add(f"{len(entries)} {which} in the feed of {url}", f"{len(entries)} {which}")
    for entry in entries:
        dated = moment(entry.at, run.zone) if entry.at else "undated"
        cited = Cited(kind="page", label=entry.title, link=entry.link or url, at=entry.at)
        lines += material.ledger.marked(cited, f"{entry.title} ({dated}) {entry.link}\n{entry.summary}")
        listed.append(f"- [{as_text(entry.title)}]({entry.link or url}), {dated}")
    if entries:
        material.add(f"New entries in the feed of {url}", lines)
    if entries and not run.task.only_if:  # with a condition, the entries that fail it are not wanted
        more = [f"- And {len(listed) - MAX_LISTED} more"] if len(listed) > MAX_LISTED else []
        material.appendix.append("\n".join([f"From <{url}>:", "", *listed[:MAX_LISTED], *more]))


async def _fetch(web: Web, url: str, held: Validators | None) -> Feed | None:
    """The feed at this address, or the one that its page leads to. None if it is the version that is held."""
    from automations.connections import pages  # slow to import

    async def at(address: str) -> Feed | None:
        page = await pages.fetch_if_changed(address, held, allowed_hosts=web.allowed_hosts)
        try:
            return await children.parse(f"{__name__}:parsed", page) if page else None
        except Invalid as error:
            raise Failure(str(error), permanent=True) from None

    site = await at(url)
    if site is None or site.entries is not None:
        return site
    for address in site.elsewhere:
        try:
            feed = await at(address)
        except Failure as failure:
            if not failure.permanent:
                raise
        else:
            if feed is None or feed.entries is not None:
                return feed
    raise Failure("It is not a feed, and leads to none. Watch it as a page instead.", permanent=True)


def parsed(page: "Page") -> Feed:
    """This runs in a child process."""
    is_json = page.data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    items = _json_items(page) if is_json else _xml_items(page)
    if items is None:
        return Feed(elsewhere=list(dict.fromkeys(_announced(page)))[: len(_USUAL) + 3])
    links = Counter(item[2] for item in items)
    entries: dict[str, Entry] = {}
    for id, title, link, at, body in items:
        summary = shortened(_plain(body), MAX_SUMMARY)
        title = shortened(title or summary or "Untitled", 200).encode(errors="replace").decode()
        # Some feeds make up new ids at every build, some have none, and some give every entry one link.
        names = [id or (link if link and links[link] == 1 else ""), f"{link} {title} {at or summary}"]
        keys = tuple(hashlib.sha256(ascii(name).encode()).hexdigest()[:14] for name in names if name)
        entries.setdefault(keys[-1], Entry(title, _address(page.url, link), at, summary, keys))
    undated = datetime.min.replace(tzinfo=UTC)
    newest_first = sorted(entries.values(), key=lambda entry: entry.at or undated, reverse=True)
    return Feed(page.url, newest_first, validators=page.validators)


_Item = tuple[str, str, str, datetime | None, str]  # id, title, link, date and HTML


def _xml_items(page: "Page") -> list[_Item] | None:
    import feedparser

    headers = {"content-type": f"application/xml; charset={page.charset}"} if page.charset else {}
    feed = feedparser.parse(BytesIO(page.data), response_headers=headers, sanitize_html=False)
    if not feed.get("version"):
        return None
    if feed.bozo and not feed.entries and "SAX" in type(feed.bozo_exception).__name__:
        raise Invalid("The feed is damaged, or was cut off.")
    items = []
    for entry in feed.entries:
        at, title = None, entry.get("title", "")
        with suppress(TypeError, ValueError):
            year, month, day, hour, minute = (entry.get("published_parsed") or entry.get("updated_parsed"))[
                :5
            ]
            at = datetime(year, month, day, hour, minute, tzinfo=UTC)
        title = _plain(title) if "html" in entry.get("title_detail", {}).get("type", "") else title
        items.append((entry.get("id", ""), title, entry.get("link", ""), at, entry.get("summary", "")))
    return items


def _json_items(page: "Page") -> list[_Item] | None:
    try:
        found = json.loads(page.data)["items"] if b"jsonfeed.org" in page.data else None
        return None if found is None else [_json_item(item) for item in found]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Invalid("The feed is damaged, or was cut off.") from None


def _json_item(item: dict[str, Any]) -> _Item:
    def first(*names: str) -> str:
        return str(next(filter(None, map(item.get, names)), ""))

    at = None
    with suppress(ValueError):
        at = datetime.fromisoformat(first("date_published", "date_modified"))
        at = at if at.tzinfo else at.replace(tzinfo=UTC)
    body = first("summary", "content_text").replace("&", "&amp;").replace("<", "&lt;") or first(
        "content_html"
    )
    return first("id"), first("title"), first("url", "external_url"), at, body


def _announced(page: "Page") -> Iterator[str]:
    """Where a site's feed may be: where its page says, then where it links, then where feeds usually are."""
    from automations.connections.watching import visible

    root = visible.parsed(page.data, page.charset)
    named = [one.get("href", "") for one in root.iter("link") if one.get("type", "").lower() in _TYPES]
    linked = [
        href for href in root.xpath("//a/@href") if href.rstrip("/").endswith(("feed", "rss", "atom", ".xml"))
    ]
    # The usual places are not tried for a page that names its feed, since they may hold another section's.
    for href in sorted(named, key=lambda href: "comments" in href)[:1] or [*linked[:3], *_USUAL]:
        if address := _address(page.url, href):
            yield address


def _plain(html: str) -> str:
    from automations.connections.watching import visible

    root = visible.parsed(html[: 20 * MAX_SUMMARY].encode(errors="replace"))
    visible.strip_unseen(root)
    return " ".join(visible.lines([root]))


def _address(base: str, link: str) -> str:
    """Empty unless it is a web address, and with nothing that could end a Markdown link."""
    with suppress(ValueError):
        address = quote(urljoin(base, link.strip()), safe="%/:=&?~#+!$,;'@*", errors="replace")
        if link and address.startswith(("http://", "https://")):
            return address
    return ""
