"""A request from someone who is signed in, and the routes that make one.

async def show(request: PageRequest) -> Response:
    return request.page("keys.html", keys=await keys.listed(request.service, request.actor))

ROUTES = [get("/keys", show), post("/keys/revoke", revoke)]
"""

import asyncio
import hmac
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from pydantic import ValidationError
from starlette.datastructures import FormData, Headers, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from automations.model.definition.parsing import explained
from automations.model.messaging.card import Card
from automations.model.workspace.members import Member
from automations.people import sessions
from automations.people.sessions import Session, SignedOut
from automations.schedule.zones import tzinfo_of
from automations.store.context import Service
from automations.support.errors import DaybookError, Failure, Forbidden, Invalid, NotFound, Stale
from bot import http_server
from bot.settings import Settings
from bot.web import rendering

log = logging.getLogger(__name__)

COOKIE = "daybook_session"
MAX_FORM_BYTES = 2 * 2**20  # the longest spec, with every character escaped
MAX_UPLOAD_BYTES = 200 * 2**20  # of one request; its files wait on disk, and are read a few at a time
MAX_FIELDS = 5_000  # twenty tasks, each with all its lists full
MAX_FILES = 200
FORM_SECONDS = 30
UPLOAD_SECONDS = 1_800
MAX_NUMBER = 10**9  # of a page or an offset
_STATUSES = ((SignedOut, 401), (Forbidden, 403), (NotFound, 404), (Stale, 409), (Failure, 503))
_HEADINGS = {401: "Sign in to Daybook", 403: "That is not open to you", 404: "Nothing is here"}


@dataclass(frozen=True)
class Site:
    settings: Settings
    service: Service
    closing: asyncio.Event


@dataclass
class PageRequest:
    http: Request
    site: Site
    session: Session
    member: Member  # as they are at this request
    form: FormData = field(default_factory=FormData)
    max_upload_bytes = MAX_UPLOAD_BYTES  # for a page to refuse more before it sends anything

    @property
    def service(self) -> Service:
        return self.site.service

    @property
    def actor(self) -> str:
        return self.member.id

    @property
    def token(self) -> str:
        """What a form has to send back. Another site cannot work it out, because it cannot read the cookie."""
        return hmac.digest(self.http.cookies[COOKIE].encode(), b"forms", "sha256").hex()

    def __getitem__(self, name: str) -> str:
        """A part of the path, a field of the form or a parameter of the query. A missing one is empty."""
        for given in (self.http.path_params, self.form, self.http.query_params):
            if isinstance(value := given.get(name), str):
                return value.replace("\r\n", "\n")
        return ""

    def number(self, name: str) -> int:
        text = self[name]
        return min(int(text), MAX_NUMBER) if text.isascii() and text.isdecimal() and len(text) < 20 else 0

    def files(self, name: str) -> list[UploadFile]:
        return [one for one in self.form.getlist(name) if isinstance(one, UploadFile) and one.filename]

    def html(self, template: str, /, **values: Any) -> str:
        zone, now = tzinfo_of(self.member.timezone), self.service.clock()
        return rendering.render(template, request=self, member=self.member, zone=zone, now=now, **values)

    def page(self, template: str, /, *, status: int = 200, **values: Any) -> Response:
        return HTMLResponse(self.html(template, **values), status)

    def part(self, block: str, /, **values: Any) -> Response:
        """The answer to a form: "TEMPLATE#BLOCK", for the page's element with the id `live-BLOCK`."""
        return JSONResponse({"into": f"live-{block.partition('#')[2]}", "html": self.html(block, **values)})

    def done(self, notice: str | Card | None = None, *, to: str | None = None) -> Response:
        """The answer to a form: say this, and show the page at `to`, or else the same page as it is now."""
        card = Card(status=notice) if isinstance(notice, str) else notice
        brief = card is None or not (card.rows or card.markdown or card.files)
        if _scripted(self.http):
            shown = None if brief else self.html("parts/card.html", shown=card)
            return JSONResponse({"to": to, "notice": card.status if card and brief else None, "card": shown})
        came_from = self.http.headers.get("referer", "").split("/", 3)[3:]
        back = to or local_path("".join(["/", *came_from]))
        return RedirectResponse(back, 303) if brief else self.page("told.html", shown=card, back=back)


Handler = Callable[[PageRequest], Awaitable[Response]]
OpenHandler = Callable[[Request, Site], Awaitable[Response]]


def get(path: str, handler: Handler) -> Route:
    """It must change nothing, because another site can make a browser ask for it."""

    async def signed_in(http: Request, site: Site) -> Response:
        return await handler(await request_of(http, site))

    return unguarded(path, signed_in, "GET")


def post(path: str, handler: Handler, *, max_bytes: int = MAX_FORM_BYTES) -> Route:
    async def signed_in(http: Request, site: Site) -> Response:
        request = await request_of(http, site)
        seconds = FORM_SECONDS
        if max_bytes > MAX_FORM_BYTES:  # no upload is taken in from someone who could not use it
            request.member.require("edit")
            seconds = UPLOAD_SECONDS
        async with http_server.limited(http, max_bytes, seconds).form(
            max_files=MAX_FILES, max_fields=MAX_FIELDS, max_part_size=MAX_FORM_BYTES
        ) as request.form:
            if not hmac.compare_digest(str(request.form.get("token")).encode(), request.token.encode()):
                raise Forbidden("This page is from an earlier session, so nothing was done. Reload it.")
            return await handler(request)

    return unguarded(path, signed_in, "POST")


def unguarded(path: str, handler: OpenHandler, *methods: str) -> Route:
    """A route that needs no session. What it raises is shown as a page."""

    async def answer(http: Request) -> Response:
        try:
            # Browsers say this themselves. Another port on the same host counts as another site here.
            if http.method == "POST" and http.headers.get("sec-fetch-site") not in (
                None,
                "same-origin",
            ):
                raise Forbidden("Another site sent that request, so nothing was done.")
            return await handler(http, http.app.state.site)
        except DaybookError as error:
            return await _refusal(http, status_of(error), error)
        except ValidationError as error:
            return await _refusal(http, 400, explained(error))
        except HTTPException as error:
            return await _refusal(http, error.status_code, Invalid(error.detail))
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception:
            log.exception("A page met an unexpected error")
            return await _refusal(http, 500, Failure("Something went wrong on Daybook's side. Try again."))

    return Route(path, answer, methods=list(methods))


def unknown_page() -> Route:
    async def missing(http: Request, site: Site) -> Response:
        raise NotFound("There is no page at this address.")

    return unguarded("/{path:path}", missing, "GET", "POST")


async def request_of(http: Request, site: Site) -> PageRequest:
    return PageRequest(http, site, *await sessions.holder(site.service, http.cookies.get(COOKIE, "")))


def status_of(error: DaybookError) -> int:
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 400)


def download(name: str, data: bytes) -> Response:
    """Whatever it holds, a browser saves it and never shows it as a page."""
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}"
    headers = {"Content-Disposition": disposition, "Content-Security-Policy": "sandbox; default-src 'none'"}
    return Response(data, media_type="application/octet-stream", headers=headers)


def local_path(text: str) -> str:
    """That path if it stays on this site, and otherwise the first page's."""
    stays = text.startswith("/") and not text.startswith("//") and "\\" not in text and text.isprintable()
    return text if stays else "/"


def host_name(headers: Headers) -> str:
    host = headers.get("host", "").lower()
    return host if host.endswith("]") else host.rsplit(":", 1)[0]


def _scripted(http: Request) -> bool:
    return http.headers.get("accept") == "application/json"


async def _refusal(http: Request, status: int, error: DaybookError) -> Response:
    if _scripted(http):
        return JSONResponse({"error": str(error), "field": getattr(error, "field", None)}, status)
    values = {"heading": _HEADINGS.get(status, "That did not work"), "message": str(error), "code": status}
    site: Site = http.app.state.site
    if status in (400, 403, 404, 409):
        try:
            return (await request_of(http, site)).page("error.html", status=status, **values)
        except DaybookError:
            pass
    slack = site.service.directory is not None and site.service.public_url is not None
    return HTMLResponse(rendering.render("outside.html", slack=slack, link=None, **values), status)
