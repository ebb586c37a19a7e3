"""Connecting a connector, with a token or by signing in there. Only Owners can."""

from starlette.responses import Response

from automations.connections import connector_admin, connectors
from automations.connections.cards import added_card
from automations.model.workspace import vendors
from automations.model.workspace.connectors import CALLBACK_PATH, CONNECT_PATH, OwnApp, SignInNeeded
from bot.web.visits import Visit, get, host_name, post

LIST_PATH = "/owners/connections"


async def show(visit: Visit) -> Response:
    visit.member.require("administer")
    name, url = await connector_admin.located(visit.service, visit["name"], visit["url"])
    stored = await connectors.stored(visit.service, name)
    return visit.page("owners/connect.html", name=name, url=url, stored=stored, vendor=vendors.serving(url))


async def add(visit: Visit) -> Response:
    try:
        added = await connector_admin.register(
            visit.service, visit.actor, visit["name"], visit["url"], visit["secret"]
        )
    except SignInNeeded:
        if visit["secret"].strip():
            raise
        return visit.done(to=connector_admin.page_of(visit["name"], visit["url"]))
    return visit.done(added_card(*added), to=LIST_PATH)


async def sign_in(visit: Visit) -> Response:
    """The answer is a link, because a page's forms may lead only to this site."""
    app = OwnApp(visit["client"].strip(), visit["client_secret"].strip()) if visit["client"].strip() else None
    onward = await connector_admin.start_sign_in(
        visit.service,
        visit.actor,
        visit["name"],
        visit["url"],
        app,
        site=_site(visit),
        session=visit.session.id,
    )
    return visit.page("owners/onward.html", name=visit["name"], onward=onward, host=onward.split("/")[2])


async def callback(visit: Visit) -> Response:
    """Unlike other pages it changes something. Its `state` works only in the session that began the sign-in."""
    added = await connector_admin.finish_sign_in(
        visit.service, visit.actor, str(visit.request.url), session=visit.session.id
    )
    return visit.page("told.html", shown=added_card(*added), back=LIST_PATH)


async def remove(visit: Visit) -> Response:
    removed = await connector_admin.remove(visit.service, visit.actor, visit["name"])
    return visit.done(f"Removed {removed.name}.")


def _site(visit: Visit) -> str:
    """The address under which this browser has its session. Behind a proxy the request's own has no https."""
    public = visit.site.settings.daybook_public_url
    proxied = public and public.host == host_name(visit.request.headers)
    return str(public if proxied else visit.request.base_url).rstrip("/")


ROUTES = [
    get(CONNECT_PATH, show),
    get(CALLBACK_PATH, callback),
    post("/owners/connectors", add),
    post("/owners/connectors/sign-in", sign_in),
    post("/owners/connectors/remove", remove),
]
