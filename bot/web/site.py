"""All that is served on PORT, and what every page's request and answer pass through."""

import asyncio
from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from automations.store.context import Service
from bot import webhooks
from bot.settings import Settings
from bot.web import page_requests, rendering
from bot.web.form import flow
from bot.web.pages import (
    automation,
    buttons,
    chat,
    connectors,
    data,
    device,
    entrance,
    listing,
    notebooks,
    owners,
    people,
    runs,
)

# The first route that fits answers, so /automations/new and /automations/week come before /automations/ID.
PAGES = (
    chat,
    buttons,
    listing,
    flow,
    automation,
    people,
    device,
    runs,
    notebooks,
    data,
    owners,
    connectors,
    entrance,
)
LOCAL_NAMES = ("127.0.0.1", "localhost", "[::1]")
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Robots-Tag": "noindex",
}
OTHER_HOST = "Daybook's pages are not served under this name. An operator can set DAYBOOK_PUBLIC_URL to it."


def build(settings: Settings, service: Service, closing: asyncio.Event, others: Sequence[Route]) -> Starlette:
    """`closing` ends the pages' streams, which would otherwise hold up a shutdown."""
    routes = [
        *(route for page in PAGES for route in page.ROUTES),
        Mount(rendering.static_path(), StaticFiles(directory=rendering.FOLDER / "static")),
        page_requests.unknown_page(),
    ]
    pages = Mount("", routes=routes, middleware=[Middleware(_Guard, _names(settings))])
    app = Starlette(routes=[*others, webhooks.route(service), pages])
    app.state.site = page_requests.Site(settings, service, closing)
    return app


def _names(settings: Settings) -> set[str]:
    bind, public = settings.daybook_bind, settings.daybook_public_url
    names = (*LOCAL_NAMES, f"[{bind}]" if ":" in (bind or "") else bind, public and public.host)
    return {name.lower() for name in names if name}


class _Guard:
    """Checks the Host header, so that a name which an attacker points here opens nothing, and sets `HEADERS`."""

    def __init__(self, app: ASGIApp, names: set[str]) -> None:
        self._app = app
        self._names = names

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                static = scope["path"].startswith("/static/") and message["status"] == 200
                caching = "public, max-age=31536000" if static else "no-store"
                for name, value in {**HEADERS, "Cache-Control": caching}.items():
                    headers.setdefault(name, value)
            await send(message)

        known = page_requests.host_name(Headers(scope=scope)) in self._names
        await (self._app if known else PlainTextResponse(OTHER_HOST, 421))(scope, receive, with_headers)
