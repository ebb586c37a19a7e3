"""Tavily, Exa and Browserbase, through their own clients, each imported when it is first used."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from email.utils import parsedate_to_datetime
from importlib import import_module
from typing import Any

import httpx2

from automations.connections.pages import status_failure, tls
from automations.model.workspace.web import Provider
from automations.support.errors import Failure

TIMEOUT_SECONDS = 45
RESULTS = 6
MAX_EXCERPT = 1_000  # characters of each result: enough to choose which pages to open
MAX_QUERY = 400  # Tavily's limit
_MODULES = {"Tavily": "tavily", "Exa": "exa_py", "Browserbase": "browserbase"}
_EXA_STATUS = re.compile(r"status code (\d{3})")  # its client puts the status nowhere else


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    text: str
    published: datetime | None = None


async def search(provider: Provider, query: str, since: datetime | None = None) -> list[Hit]:
    """With `since`, only news that was published from then on."""
    async with _client(provider) as client:
        if provider.name == "Exa":
            recent = {"start_published_date": since.astimezone(UTC).isoformat()} if since else {}
            found = await client.search(
                query, num_results=RESULTS, contents={"text": {"max_characters": MAX_EXCERPT}}, **recent
            )
            return [
                Hit(one.title or "", one.url, one.text or "", _date(one.published_date))
                for one in found.results
            ]
        # Only its news has dates, and it takes whole days, so more are asked for than are kept.
        recent = {"topic": "news", "start_date": since.astimezone(UTC).date().isoformat()} if since else {}
        most = 2 * RESULTS if since else RESULTS
        found = await client.search(query, max_results=most, timeout=TIMEOUT_SECONDS, **recent)
        hits = [
            Hit(
                one.get("title") or "", one["url"], one.get("content") or "", _date(one.get("published_date"))
            )
            for one in found["results"]
        ]
    if since and any(hit.published for hit in hits):
        hits = [hit for hit in hits if hit.published and _may_follow(hit.published, since)]
    return hits[:RESULTS]


def _may_follow(published: datetime, since: datetime) -> bool:
    """Whether a result may have been published since then. Midnight stands for any time of its day."""
    return published + timedelta(days=published.time() == time()) >= since


def _date(text: str | None) -> datetime | None:
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError):
            found = parse(text or "")
            return found if found.tzinfo else found.replace(tzinfo=UTC)
    return None


async def read(provider: Provider, url: str) -> str:
    """A page's text. All three answer 200 for a page that they could not get, and say so in the body."""
    async with _client(provider) as client:
        if provider.name == "Tavily":
            found = await client.extract([url], format="markdown", timeout=TIMEOUT_SECONDS)
            text = found["results"][0]["raw_content"] if found["results"] else None
        elif provider.name == "Exa":
            # Unless told otherwise it serves a cached copy, cut to 10,000 characters.
            found = await client.get_contents([url], text=True, max_age_hours=0)
            text = found.results[0].text if found.results else None
        else:
            found = await client.fetch_api.create(url=url, format="markdown", allow_redirects=True)
            if not 200 <= found.status_code < 300:
                raise status_failure(found.status_code)
            text = found.content
    if not (isinstance(text, str) and text.strip()):
        raise Failure(f"{provider.name} could not get the page.")
    return text


@asynccontextmanager
async def browser_session(provider: Provider, seconds: int) -> AsyncIterator[str]:
    """The DevTools address of a browser at Browserbase, which ends by itself after `seconds`."""
    async with _client(provider) as client:
        session = await client.sessions.create(
            api_timeout=seconds,
            browser_settings={"record_session": False, "log_session": False, "solve_captchas": False},
        )
    try:
        yield session.connect_url
    finally:
        with suppress(Failure):
            async with _client(provider) as client:
                await client.sessions.update(session.id, status="REQUEST_RELEASE")


@asynccontextmanager
async def _client(provider: Provider) -> AsyncIterator[Any]:
    sdk = await asyncio.to_thread(import_module, _MODULES[provider.name])
    key, url = provider.key.get_secret_value(), provider.base_url.rstrip("/")
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            if provider.name == "Exa":
                async with sdk.AsyncExa(key, base_url=url, timeout=TIMEOUT_SECONDS) as client:
                    yield client
            elif provider.name == "Tavily":
                # Its own errors merge "no credits" with "forbidden".
                hooks = {"response": [_raise_for_status]}
                async with httpx2.AsyncClient(verify=await asyncio.to_thread(tls), event_hooks=hooks) as http:
                    yield sdk.AsyncTavilyClient(key, api_base_url=url, client=http)
            else:
                async with sdk.AsyncBrowserbase(
                    api_key=key, base_url=url, timeout=TIMEOUT_SECONDS, max_retries=0
                ) as client:
                    yield client
    except Failure:
        raise
    except Exception as error:  # the clients raise plain ValueErrors and KeyErrors for what a server sends
        raise _explained(provider.name, error) from error


async def _raise_for_status(response: httpx2.Response) -> None:
    response.raise_for_status()


def _explained(name: str, error: Exception) -> Failure:
    """A provider's failure in Daybook's own words, because the provider's may quote the key."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status is None and (quoted := _EXA_STATUS.search(str(error))):
        status = int(quoted[1])
    if status is None:
        late = isinstance(error, TimeoutError) or "Timeout" in type(error).__name__
        return Failure(f"{name} did not answer in time." if late else f"{name} gave no usable answer.")
    if status in (401, 403):
        return Failure(f"{name} refused the key. Check {name.upper()}_API_KEY.", permanent=True)
    if status in (402, 432, 433):
        return Failure(f"The plan's credits at {name} are used up.", permanent=True)
    if status == 429:
        return Failure(f"{name} is limiting the rate of requests.")
    return Failure(f"{name} answered HTTP {status}.", permanent=status < 500)
