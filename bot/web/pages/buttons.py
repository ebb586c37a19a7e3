"""A card's buttons, on whichever page it is shown."""

from starlette.responses import Response

from automations.connections import connector_admin
from automations.drafts import browser_chat
from automations.manage import actions
from bot.web.pages.chat import place_of
from bot.web.rendering import url
from bot.web.visits import Visit, post

SECRETS = ("webhook", "rotate")  # what these show is never kept in a chat
TRIALS = ("preview", "test")


async def press(visit: Visit) -> Response:
    action, value, in_chat = visit["action"], visit["value"], "chat" in visit.form
    if action == "connect" and visit.member.may("administer"):  # they need no link to get there
        return visit.done(to=connector_admin.page_of(*value.split(" ", 1)))
    place = await place_of(visit)
    card = await actions.press(visit.service, visit.actor, action, value, card=visit.session.id, place=place)
    if action == "render":
        return visit.done(to=url("/runs/{}", value, view="pdf"))
    if action == "delete" and not in_chat:
        return visit.done(card, to="/automations")
    if action in TRIALS:  # its outcome comes to the chat
        return visit.done(to=None if in_chat else "/")
    if card and in_chat and action not in SECRETS:
        await browser_chat.show(visit.service, place, card)
        return visit.done()
    return visit.done(card)


ROUTES = [post("/press", press)]
