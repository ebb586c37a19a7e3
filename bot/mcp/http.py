"""The MCP server over streamable HTTP: bearer keys, and limits on size and rate."""

import logging
import math
import socket
import time
from collections import Counter
from collections.abc import Sequence

import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import INTERNAL_ERROR, INVALID_REQUEST
from pydantic import AnyHttpUrl
from starlette.middleware import Middleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from automations.people import keys
from automations.store.context import Service
from automations.support.errors import Failure, Invalid
from bot.mcp.server import build

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 2 * 2**20  # the longest spec, with every character escaped
MAX_REQUESTS = 1_200  # for one key in a minute: far above an agent at work, and below one caught in a loop
WINDOW_SECONDS = 60
MAX_CONNECTIONS = 500  # each may hold a whole request in memory
DRAIN_SECONDS = 5
_LOCAL_NAMES = (LOOPBACK, "localhost", "[::1]")


def listening(host: str, port: int) -> socket.socket:
    try:
        bound = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Invalid(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound


def url_of(bound: socket.socket) -> str:
    host, port, *_ = bound.getsockname()
    return f"http://{_named(host)}:{port}/mcp"


def server(service: Service, host: str = LOOPBACK, names: Sequence[str] = ()) -> uvicorn.Server:
    """It keeps no sessions, so any number can stand behind one address."""
    # Keys are not issued by OAuth. With no resource URL, the SDK advertises no issuer.
    auth = AuthSettings(issuer_url=AnyHttpUrl("http://localhost"), resource_server_url=None)
    known = [*_LOCAL_NAMES, _named(host), *names]
    hosts = [name + port for name in known for port in ("", ":*")]
    app = build(service, token_verifier=_Verifier(service), auth=auth).streamable_http_app(
        stateless_http=True,
        json_response=True,
        max_request_body_size=MAX_REQUEST_BYTES,
        transport_security=TransportSecuritySettings(
            allowed_hosts=hosts,
            allowed_origins=[f"{scheme}://{one}" for scheme in ("http", "https") for one in hosts],
            validate_host=bool(names) or _named(host) in _LOCAL_NAMES,
        ),
    )
    app.user_middleware = [Middleware(_Outages), *app.user_middleware, Middleware(_Rate)]
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    return uvicorn.Server(config)


class _Verifier:
    def __init__(self, service: Service) -> None:
        self._service = service

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            key = (await keys.holder(self._service, token)).key
        except keys.BadKey:
            return None
        return AccessToken(token=token, client_id=key.id, scopes=[key.scope])


class _Outages:
    """A key that could not be checked is not a bad key: a device would sign itself out on hearing that."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except Failure as failure:
            log.warning("Could not check a key: %s", failure)
            words = "Daybook cannot reach Redis or Slack to check the key. Try again shortly."
            await _refusal(503, INTERNAL_ERROR, words, DRAIN_SECONDS)(scope, receive, send)


class _Rate:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._counts: Counter[str] = Counter()
        self._ends = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if token := get_access_token():
            if (now := time.monotonic()) >= self._ends:
                self._counts, self._ends = Counter(), now + WINDOW_SECONDS
            self._counts[token.client_id] += 1
            if self._counts[token.client_id] > MAX_REQUESTS:
                wait = math.ceil(self._ends - now)
                words = f"A key can make {MAX_REQUESTS:,} requests a minute. Try again in {wait} s."
                answer = _refusal(429, INVALID_REQUEST, words, wait)
        await answer(scope, receive, send)


def _refusal(status: int, code: int, words: str, wait: int) -> JSONResponse:
    body = {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": words}}
    return JSONResponse(body, status, {"Retry-After": str(wait)})


def _named(host: str) -> str:
    return f"[{host}]" if ":" in host else host
