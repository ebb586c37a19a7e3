"""Connecting a connector, with a token or by signing in there. Only Owners can."""

from starlette.responses import Response

from automations.connections import connector_admin, connectors
from automations.connections.cards import added_card
from automations.model.workspace import vendors
from automations.model.workspace.connectors import CALLBACK_PATH, CONNECT_PATH, OwnApp, SignInNeeded
from bot.web.page_requests import PageRequest, get, host_name, post

LIST_PATH = "/owners/connections"


async def show(request: PageRequest) -> Response:
    request.member.require("administer")
    name, url = await connector_admin.located(request.service, request["name"], request["url"])
    stored = await connectors.stored(request.service, name)
    return request.page("owners/connect.html", name=name, url=url, stored=stored, vendor=vendors.serving(url))


async def add(request: PageRequest) -> Response:
    try:
        added = await connector_admin.register(
            request.service, request.actor, request["name"], request["url"], request["secret"]
        )
    except SignInNeeded:
        if request["secret"].strip():
            raise
        return request.done(to=connector_admin.page_of(request["name"], request["url"]))
    return request.done(added_card(*added), to=LIST_PATH)


async def sign_in(request: PageRequest) -> Response:
    """The answer is a link, because a page's forms may lead only to this site."""
    app = (
        OwnApp(request["client"].strip(), request["client_secret"].strip())
        if request["client"].strip()
        else None
    )
    onward = await connector_admin.start_sign_in(
        request.service,
        request.actor,
        request["name"],
        request["url"],
        app,
        site=_site(request),
        session=request.session.id,
    )
    return request.page("owners/onward.html", name=request["name"], onward=onward, host=onward.split("/")[2])


async def callback(request: PageRequest) -> Response:
    """Unlike other pages it changes something. Its `state` works only in the session that began the sign-in."""
    added = await connector_admin.finish_sign_in(
        request.service, request.actor, str(request.http.url), session=request.session.id
    )
    return request.page("told.html", shown=added_card(*added), back=LIST_PATH)


async def remove(request: PageRequest) -> Response:
    removed = await connector_admin.remove(request.service, request.actor, request["name"])
    return request.done(f"Removed {removed.name}.")


def _site(request: PageRequest) -> str:
    """The address under which this browser has its session. Behind a proxy the request's own has no https."""
    public = request.site.settings.daybook_public_url
    proxied = public and public.host == host_name(request.http.headers)
    return str(public if proxied else request.http.base_url).rstrip("/")


ROUTES = [
    get(CONNECT_PATH, show),
    get(CALLBACK_PATH, callback),
    post("/owners/connectors", add),
    post("/owners/connectors/sign-in", sign_in),
    post("/owners/connectors/remove", remove),
]
