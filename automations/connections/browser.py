"""Searching and reading the web, without ever opening an address that the model made up.

An address is a message to whoever serves it, so one that the model composed could carry private text out.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from urllib.parse import unquote, urlsplit

from automations.connections import page_text, pages, providers
from automations.model.execution.tools import Arguments, Readings, Tool, takes, text_of
from automations.model.messaging.words import counted
from automations.model.workspace.web import NO_SEARCH, Web, addresses, sites
from automations.support.errors import Failure, Invalid

PART_CHARACTERS = 24_000  # most articles whole; the model asks for the rest of a longer one if it needs it
MAX_PAGES = 30  # for one task or message
SEARCH = "the web"
NO_NEWS = "The search found nothing that was published in this run's period."
_COMPOSED = "Only addresses from the request, a search result or a page already read are opened."


class Browser:
    """One task's or message's use of the web. `request` is what a person wrote: its addresses may be opened."""

    def __init__(
        self,
        web: Web,
        request: str,
        readings: Readings,
        mark: Callable[[str, str], str] | None = None,
        since: datetime | None = None,
    ) -> None:
        """`mark` is given a page's address and some of its text, and gives that text as the model is to see it.

        With `since`, a search is for news from then on, unless the model asks for any age.
        """
        self._since = since
        self._mark = mark or (lambda _, text: text)
        self._web = web
        self._readings = readings
        self._known: dict[str, str] = {}
        self._texts: dict[str, str] = {}
        self._opened = 0
        self._admit([*addresses(request), *sites(request)])
        self._requested = set(self._known.values())

    def tools(self) -> list[Tool]:
        reading = Tool(
            "read_page",
            "Read a page whose exact address is in the request, a search result or a page already read.",
            takes("url", part="integer"),
            self._read_page,
        )
        searching = Tool("search_web", "Search the web.", takes("query"), self._search_web)
        if self._since:
            about = "Search the news of this run's period. For anything that is not news, set any_age."
            searching = Tool("search_web", about, takes("query", any_age="boolean"), self._search_web)
        return [searching, reading] if self._web.searchers else [reading]

    async def search(self, query: str, *, any_age: bool = False) -> str:
        """Raises `Invalid` if no provider answers."""
        failure, since = Failure(NO_SEARCH, permanent=True), None if any_age else self._since
        for provider in self._web.searchers:
            try:
                hits = await providers.search(provider, query[: providers.MAX_QUERY], since)
            except Failure as error:
                self._readings.miss(SEARCH, failure := error)
                continue
            self._admit(hit.url for hit in hits)
            self._readings.reached(SEARCH, f"{counted(len(hits), 'search result')} from {provider.name}")
            return "\n\n".join(self._mark(hit.url, _listing(hit)) for hit in hits) or (
                NO_NEWS if since else "The search found nothing."
            )
        raise self._readings.miss(SEARCH, failure)

    async def read(self, address: str) -> str:
        """A page's whole text. Raises `Invalid` if it may not or cannot be read."""
        url = self._known.get(address_key(address))  # what is fetched is our copy, never the model's spelling
        if url is None:
            refusal = Failure(_COMPOSED, permanent=True)
            raise self._readings.miss("an address that the model composed", refusal, matters=False)
        if url not in self._texts:
            try:
                self._opened += 1
                if self._opened > MAX_PAGES:
                    raise Failure(f"The limit is {MAX_PAGES} pages.", permanent=True)
                self._texts[url] = await self._fetch(url)
            except Failure as failure:
                raise self._readings.miss(url, failure, matters=url in self._requested) from None
            self._admit(addresses(self._texts[url]))
            self._readings.reached(url, url, urlsplit(url).hostname or url)
        return self._texts[url]

    async def try_to_read(self, address: str) -> str | None:
        """None if it could not be read. The readings have the reason."""
        with suppress(Invalid):
            return await self.read(address)
        return None

    async def _search_web(self, arguments: Arguments) -> str:
        query = text_of(arguments, "query")
        # Given an address as the query, a provider may go and fetch it.
        if any(address_key(address) not in self._known for address in addresses(query)):
            raise Invalid(f"Search with words. {_COMPOSED}")
        return await self.search(query, any_age=arguments.get("any_age") is True)

    async def _read_page(self, arguments: Arguments) -> str:
        text = await self.read(address := text_of(arguments, "url"))
        starts = range(0, len(text), PART_CHARACTERS)
        part = arguments.get("part") or 1
        if not isinstance(part, int) or not 1 <= part <= len(starts):
            raise Invalid(f"This page has parts 1 to {len(starts)}.")
        heading = f"(Part {part} of {len(starts)}.)\n" if len(starts) > 1 else ""
        return heading + self._mark(
            self._known[address_key(address)], text[starts[part - 1] :][:PART_CHARACTERS]
        )

    async def _fetch(self, url: str) -> str:
        for provider in () if pages.is_internal(url, self._web.allowed_hosts) else self._web.providers:
            try:
                return await providers.read(provider, url)
            except Failure as failure:
                self._readings.miss(url, failure)
        page = await pages.fetch(url, allowed_hosts=self._web.allowed_hosts)
        return await page_text.read(page)

    def _admit(self, urls: Iterable[str]) -> None:
        for url in urls:
            self._known.setdefault(address_key(url), url)


def address_key(address: str) -> str:
    """The same for the spellings that a model uses for one address."""
    bare = re.sub(r"(?i)^(https?://)?(www\.)?", "", address.partition("#")[0])
    host, _, rest = bare.partition("/")
    return f"{host.lower()}/{unquote(rest).rstrip('/')}"


def _listing(hit: providers.Hit) -> str:
    dated = f" ({hit.published.date()})" if hit.published else " (undated)"
    return f"{hit.title}{dated}\n{hit.url}\n{hit.text[: providers.MAX_EXCERPT]}"
