"""A page after its scripts have run, in Browserbase's browser or a local Chromium.

The browser fetches nothing itself. Each of its requests is made here, under the rules for any other address.
"""

import asyncio
import base64
import time
from collections.abc import Collection
from contextlib import AbstractAsyncContextManager, suppress
from functools import cache
from urllib.parse import urlsplit

from automations.connections import devtools, pages, providers
from automations.connections.devtools import Connection, Message, Refused
from automations.model.workspace.web import Provider, Web
from automations.support.errors import Failure

AT_ONCE = 2  # browsers for one process: each takes a few hundred megabytes
TIMEOUT_SECONDS = 60
SETTLING_SECONDS = 20  # a page that polls never comes to rest, and is then taken as it is
STILL_SECONDS = 1.0  # with no request and no change, after which it has finished
STILL_SECONDS_IF_BLANK = 4.0
MAX_REQUESTS = 300
MAX_BYTES = 50 * 2**20  # of all its requests together
_UNREAD = ("Image", "Media", "Font", "Ping", "Prefetch", "CSPViolationReport")
_OWN_HEADERS = {
    "host",
    "accept-encoding",
    "content-encoding",
    "content-length",
    "transfer-encoding",
    "connection",
}
# WebSockets are not intercepted, so they are forbidden, and so are workers, which have a policy of their own.
_POLICY = {
    "name": "Content-Security-Policy",
    "value": "connect-src http: https: data: blob:; worker-src 'none'",
}
_NO_PEERS = (
    "for (const name of ['RTCPeerConnection', 'webkitRTCPeerConnection', 'WebTransport']) delete window[name]"
)
_TEXT = "document.readyState === 'loading' ? '' : document.body?.innerText.slice(0, 1e6) ?? ''"
# Only the browser knows what the style sheets hide, and what is inside a web component.
_MARKUP = """(() => {
  const shadowRoots = [], hidden = [];
  const walk = root => root.querySelectorAll('*').forEach(element => {
    const style = getComputedStyle(element);
    if (style.display === 'none' && !element.closest('head, select')) hidden.push(element);
    if (element.shadowRoot) { shadowRoots.push(element.shadowRoot); walk(element.shadowRoot); }
  });
  walk(document);
  hidden.forEach(element => element.setAttribute('hidden', ''));
  return '<html>' + document.documentElement.getHTML({shadowRoots});
})()"""


def can_render(web: Web, url: str) -> bool:
    return bool(_browserbase(web, url) or devtools.installed())


async def render(web: Web, page: pages.Page) -> pages.Page:
    # A public page's scripts have no business with the hosts that the operator has allowed.
    allowed = web.allowed_hosts if pages.is_internal(page.url, web.allowed_hosts) else ()
    async with _browser_limit(asyncio.get_running_loop()):
        try:
            async with (
                asyncio.timeout(TIMEOUT_SECONDS),
                _browser(web, page.url) as address,
                devtools.connected(address) as connection,
            ):
                markup = await _PageLoad(connection, page.url, allowed).markup()
        except TimeoutError:
            raise Failure(f"The browser did not finish the page within {TIMEOUT_SECONDS} s.") from None
    return pages.Page(page.url, markup.encode(errors="replace"), "text/html", "utf-8")


@cache
def _browser_limit(_: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    return asyncio.Semaphore(AT_ONCE)


def _browserbase(web: Web, url: str) -> Provider | None:
    found = next((one for one in web.providers if one.name == "Browserbase"), None)
    return None if pages.is_internal(url, web.allowed_hosts) else found


def _browser(web: Web, url: str) -> AbstractAsyncContextManager[str]:
    if provider := _browserbase(web, url):
        return providers.browser_session(provider, TIMEOUT_SECONDS)
    return devtools.chromium(devtools.installed() or "")


class _PageLoad:
    def __init__(self, connection: Connection, url: str, allowed_hosts: Collection[str]) -> None:
        self._connection = connection
        self._url = url
        self._allowed_hosts = allowed_hosts
        self._requests = self._in_flight = self._bytes = 0
        self._active_at = time.monotonic()
        self._failure: Failure | None = None

    async def markup(self) -> str:
        send = self._connection.send
        self._connection.handlers["Fetch.requestPaused"] = self._answer
        await send("Fetch.enable")  # on the browser itself, so that it holds for frames and pop-ups too
        await send("Browser.setDownloadBehavior", behavior="deny")
        target = await send("Target.createTarget", url="about:blank")
        session = (await send("Target.attachToTarget", targetId=target["targetId"], flatten=True))[
            "sessionId"
        ]

        async def dismiss(_: Message) -> None:
            await send("Page.handleJavaScriptDialog", session, accept=False)

        async def evaluate(expression: str) -> str:
            answer = await send("Runtime.evaluate", session, expression=expression, returnByValue=True)
            return str(answer["result"].get("value") or "")

        self._connection.handlers["Page.javascriptDialogOpening"] = dismiss
        await send("Page.enable", session)
        await send("Page.addScriptToEvaluateOnNewDocument", session, source=_NO_PEERS)
        if error := (await send("Page.navigate", session, url=self._url)).get("errorText"):
            raise self._failure or Failure(f"The browser could not open it ({error}).")
        words, deadline = "", time.monotonic() + SETTLING_SECONDS
        while (now := time.monotonic()) < deadline:
            with suppress(Refused):  # it is between two documents
                text = "".join(c for c in await evaluate(_TEXT) if not c.isdigit())  # a clock never rests
                if text != words or self._in_flight:
                    words, self._active_at = text, now
            blank = not words.strip() or "loading" in words.casefold()
            if now - self._active_at > (STILL_SECONDS_IF_BLANK if blank else STILL_SECONDS):
                break
            await asyncio.sleep(0.2)
        if self._failure:
            raise self._failure
        if not (await evaluate("location.protocol")).startswith("http"):
            raise Failure("Its scripts led to a page that could not be opened.", permanent=True)
        return await evaluate(_MARKUP)

    async def _answer(self, paused: Message) -> None:
        request, id, send = paused["request"], paused["requestId"], self._connection.send
        answer = None
        if paused["resourceType"] not in _UNREAD:
            self._in_flight += 1
            try:
                answer = await self._fetch(request)
                if answer.status >= 500 or answer.status == 429:
                    raise pages.status_failure(answer.status)
            except Failure as failure:
                # A page is incomplete without the data from its own site. A failed request to another site is
                # ignored.
                if _site(request["url"]) == _site(self._url) and not isinstance(
                    failure, pages.PrivateAddress
                ):
                    why = f"Part of it could not be loaded ({urlsplit(request['url']).path[:80]}). {failure}"
                    self._failure = Failure(why, permanent=failure.permanent)
            finally:
                self._in_flight -= 1
                self._active_at = time.monotonic()
        if answer is None:
            await send("Fetch.failRequest", requestId=id, errorReason="Aborted")
            return
        headers = [
            {"name": name, "value": value}
            for name, value in answer.headers.multi_items()
            if name not in _OWN_HEADERS
        ]
        await send(
            "Fetch.fulfillRequest",
            requestId=id,
            responseCode=answer.status,
            responsePhrase="Answered",  # it has none of its own for an unusual status
            responseHeaders=[*headers, _POLICY],
            body=base64.b64encode(answer.data).decode(),
        )

    async def _fetch(self, request: Message) -> pages.Answer:
        self._requests += 1
        if self._requests > MAX_REQUESTS or self._bytes > MAX_BYTES:
            raise Failure(f"The limit is {MAX_REQUESTS} requests and {MAX_BYTES >> 20} MB.", permanent=True)
        answer = await pages.request(
            request["method"],
            request["url"],
            headers={
                name: value for name, value in request["headers"].items() if name.lower() not in _OWN_HEADERS
            },
            body=b"".join(
                base64.b64decode(one.get("bytes", "")) for one in request.get("postDataEntries", ())
            ),
            allowed_hosts=self._allowed_hosts,
        )
        self._bytes += len(answer.data)
        return answer


def _site(url: str) -> list[str]:
    return (urlsplit(url).hostname or "").split(".")[-2:]
