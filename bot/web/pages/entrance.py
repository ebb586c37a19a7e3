"""Signing in with a link, and a person's own sessions and keys."""

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from automations.model.messaging.card import Card, Row
from automations.people import keys, sessions
from automations.people.sessions import SignedOut
from bot.web import rendering
from bot.web.page_requests import COOKIE, PageRequest, Site, get, host_name, local_path, post, unguarded

# In the order in which to look: each browser also names some of those after it.
BROWSERS = {"Edg/": "Edge", "Firefox/": "Firefox", "Chrome/": "Chrome", "Safari/": "Safari"}
SYSTEMS = {"iPhone": "iPhone", "iPad": "iPad", "Android": "Android", "Mac": "macOS", "Windows": "Windows"}


async def offer(request: Request, site: Site) -> Response:
    """A link's preview asks for this page too, so only its button uses the link up."""
    try:
        link = await sessions.unused(site.service, request.path_params["secret"])
    except SignedOut:
        if COOKIE in request.cookies:  # they have most likely used it themselves
            return RedirectResponse("/", 303)
        raise
    return HTMLResponse(rendering.render("outside.html", heading="Sign in to Daybook", link=link))


async def enter(request: Request, site: Site) -> Response:
    browser = _browser(request.headers.get("user-agent", ""))
    secret, link = await sessions.start(site.service, request.path_params["secret"], browser)
    public = site.settings.daybook_public_url
    response = RedirectResponse(local_path(link.to), 303)
    response.set_cookie(
        COOKIE,
        secret,
        max_age=int(sessions.SESSION_LASTS.total_seconds()),
        secure=bool(public and public.scheme == "https" and public.host == host_name(request.headers)),
        httponly=True,
        samesite="lax",
    )
    return response


async def account(request: PageRequest) -> Response:
    return request.page(
        "account.html",
        sessions=await sessions.listed(request.service, request.actor),
        keys=await keys.waiting_for(request.service, request.actor),
    )


async def end(request: PageRequest) -> Response:
    await sessions.end(request.service, request.actor, request["session"])
    if request["session"] != request.session.id:
        return request.done("That session has ended.")
    response = request.done(to="/")
    response.delete_cookie(COOKIE)
    return response


async def collect_key(request: PageRequest) -> Response:
    return request.done(key_card(await keys.collect(request.service, request.actor, request["key"])))


def key_card(text: str) -> Card:
    return Card(
        title="Your key", status="Keep it now: it is not shown again.", rows=(Row(label="Key", text=text),)
    )


def _browser(agent: str) -> str:
    browser = next((name for mark, name in BROWSERS.items() if mark in agent), "A browser")
    system = next((name for mark, name in {**SYSTEMS, "Linux": "Linux"}.items() if mark in agent), None)
    return f"{browser} on {system}" if system else browser


ROUTES = [
    unguarded(sessions.LINK_PATH + "{secret}", offer, "GET"),
    unguarded(sessions.LINK_PATH + "{secret}", enter, "POST"),
    get("/account", account),
    post("/sessions/end", end),
    post("/account/key", collect_key),
]
