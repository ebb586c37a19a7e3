"""A card's buttons, on whichever page it is shown."""

from starlette.responses import Response

from automations.manage import actions
from bot.web.visits import Visit, post


async def press(visit: Visit) -> Response:
    card = await actions.press(
        visit.service, visit.actor, visit["action"], visit["value"], card=visit.session.id
    )
    return visit.done(card)


ROUTES = [post("/press", press)]
