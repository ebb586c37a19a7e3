"""A card's buttons, on whichever page it is shown."""

from starlette.responses import Response

from automations.connections import connector_admin
from automations.drafts import browser_chat
from automations.manage import actions
from bot.web.page_requests import PageRequest, post
from bot.web.pages.chat import place_of
from bot.web.rendering import url

SECRETS = ("webhook", "rotate")  # what these show is never kept in a chat
TRIALS = ("preview", "test")


async def press(request: PageRequest) -> Response:
    action, value, in_chat = request["action"], request["value"], "chat" in request.form
    if action == "connect" and request.member.may("administer"):  # they need no link to get there
        return request.done(to=connector_admin.page_of(*value.split(" ", 1)))
    place = await place_of(request)
    card = await actions.press(
        request.service, request.actor, action, value, card=request.session.id, place=place
    )
    if action == "render":
        return request.done(to=url("/runs/{}", value, view="pdf"))
    if action == "delete" and not in_chat:
        return request.done(card, to="/automations")
    if action in TRIALS:  # its outcome comes to the chat
        return request.done(to=None if in_chat else "/")
    if card and in_chat and action not in SECRETS:
        await browser_chat.show(request.service, place, card)
        return request.done()
    return request.done(card)


ROUTES = [post("/press", press)]
