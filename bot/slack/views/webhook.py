"""The dialog with a webhook's address and secret. Slack keeps a Home page, and forgets a dialog."""

from automations.errors import DaybookError
from automations.service import webhooks
from bot.slack.blocks import card_blocks
from bot.slack.markdown import Block
from bot.slack.views.elements import actions, button, modal, warning
from bot.slack.views.visits import Visit

TITLE = "Webhook"


async def show(visit: Visit) -> None:
    await visit.open(TITLE, lambda: _dialog(visit, rotate=False))


async def rotate(visit: Visit) -> None:
    try:
        view = await _dialog(visit, rotate=True)
    except DaybookError as error:
        view = modal(TITLE, [warning(str(error))])
    await visit.update(view, visit.view)


async def _dialog(visit: Visit, *, rotate: bool) -> Block:
    card = (await webhooks.access(visit.service, visit.user, visit.value, rotate=rotate)).card
    (one,) = card.buttons
    again = button(one.label, "rotate_webhook", one.value, style=one.style, ask=one.confirm)
    return modal(TITLE, [*card_blocks(card.but(buttons=()), "modal"), *actions(again)])
