"""The dialog with a webhook's address and secret. Slack keeps a Home page, and forgets a dialog."""

from automations.runs import webhooks
from automations.support.errors import DaybookError
from bot.slack.blocks import card_blocks
from bot.slack.markdown import Block
from bot.slack.views.elements import actions, button, modal, warning
from bot.slack.views.interactions import Interaction

TITLE = "Webhook"


async def show(interaction: Interaction) -> None:
    await interaction.open(TITLE, lambda: _dialog(interaction, rotate=False))


async def rotate(interaction: Interaction) -> None:
    try:
        view = await _dialog(interaction, rotate=True)
    except DaybookError as error:
        view = modal(TITLE, [warning(str(error))])
    await interaction.update(view, interaction.view)


async def _dialog(interaction: Interaction, *, rotate: bool) -> Block:
    card = (
        await webhooks.access(interaction.service, interaction.user, interaction.value, rotate=rotate)
    ).card
    (one,) = card.buttons
    again = button(one.label, "rotate_webhook", one.value, style=one.style, ask=one.confirm)
    return modal(TITLE, [*card_blocks(card.but(buttons=()), "modal"), *actions(again)])
