"""Which function answers which click. An action's id is `view:name`, and may go on with `:argument`."""

import logging
import re
from collections.abc import Awaitable, Callable

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from automations.manage import actions, controls, introductions
from automations.manage.cards.controls import started_card
from automations.model.messaging.places import privately
from automations.people import members
from automations.runs import browsing
from automations.store.context import Service
from automations.support.errors import DaybookError
from bot.slack.api import Json
from bot.slack.views import (
    browser,
    builtins,
    data,
    home,
    items,
    keys,
    notebooks,
    options,
    overview,
    owners,
    people,
    removing,
    report,
    review,
    run,
    spending,
    webhook,
)
from bot.slack.views.elements import warning
from bot.slack.views.form import drawing, flow
from bot.slack.views.interactions import APOLOGY, Interaction, Outcome
from bot.slack.views.routes import Route, route_in

log = logging.getLogger(__name__)

Click = Callable[[Interaction], Awaitable[None]]


def register(app: AsyncApp, service: Service, client: AsyncWebClient) -> None:
    """Listen for Home being opened, `view:` and `card:edit:` actions, submissions and options requests."""

    def interaction_of(body: Json) -> Interaction:
        return Interaction(service, client, body["user"]["id"], body)

    async def opened(event: Json) -> None:
        if event.get("tab") == "home":
            interaction = Interaction(service, client, event["user"], event)
            await home.publish(interaction, interaction.route)
        elif event.get("tab") == "messages" and (await members.member(service, event["user"])).may("ask"):
            await introductions.introduce(service, privately(event["user"]), event["channel"])

    async def clicked(ack: AsyncAck, body: Json, action: Json) -> None:
        await ack()
        family, name, *_ = action["action_id"].split(":")
        await CLICKS["edit_draft" if (family, name) == ("card", "edit") else name](interaction_of(body))

    async def submitted(ack: AsyncAck, body: Json) -> None:
        interaction = interaction_of(body)
        outcome = await interaction.answer(ack, SUBMISSIONS[interaction.view["callback_id"]](interaction))
        if outcome.home:
            await home.publish(interaction, outcome.home, home.done(outcome.notice))

    async def suggested(ack: AsyncAck, body: Json) -> None:
        try:
            found = await options.offered(
                interaction_of(body), body["action_id"].split(":")[2], body["value"]
            )
        except DaybookError:
            found = []  # a menu has no way to say why
        await ack({"options": found})

    app.event("app_home_opened")(opened)
    app.action(
        re.compile(r"^(view|card:(edit|edit_automation|edit_result|assign|answer|away|swap|csv|browser)):")
    )(clicked)
    app.view(re.compile("|".join(SUBMISSIONS)))(submitted)
    app.options(re.compile("^view:"))(suggested)


def _then_redrawn(change: Callable[[Interaction], Awaitable[str]]) -> Click:
    """Make a change from Home, then draw its page again under the words that say how that went."""

    async def click(interaction: Interaction) -> None:
        try:
            notices = home.done(await change(interaction))
        except DaybookError as error:
            notices = [warning(str(error))]
        except Exception:
            log.exception(
                "The button %s met an unexpected error", interaction.body["actions"][0]["action_id"]
            )
            notices = [warning(APOLOGY)]
        await home.publish(interaction, interaction.route, notices)

    return click


async def _press(interaction: Interaction) -> str:
    if interaction.argument == "run":
        # Both halves of a double click come from one drawing of the page, and start one run.
        started = await controls.run_now(
            interaction.service, interaction.user, interaction.value, request=interaction.view["hash"]
        )
        return started_card(
            started, await browsing.automation(interaction.service, interaction.user, interaction.value)
        ).status
    card = await actions.press(interaction.service, interaction.user, interaction.argument, interaction.value)
    return card.status if card else ""


async def _filter_by_tag(interaction: Interaction) -> None:
    await home.publish(
        interaction,
        Route(view=f"tag:{await options.meaning(interaction, interaction.value)}")
        if interaction.value
        else Route(),
    )


async def _filter_by_owner(interaction: Interaction) -> None:
    await home.publish(
        interaction, Route(view=f"owner:{interaction.value}") if interaction.value else Route()
    )


async def _search(interaction: Interaction) -> None:
    if query := (interaction.value or "").strip():
        await home.publish(interaction, interaction.route.to("search", interaction.route.id, query))


async def _nothing(interaction: Interaction) -> None:
    """A link's button: Slack follows it, and only wants the acknowledgement."""


CLICKS: dict[str, Click] = {
    "go": lambda interaction: home.publish(interaction, route_in(interaction.value)),
    "tag": _filter_by_tag,
    "owner": _filter_by_owner,
    "search": _search,
    "nothing": _nothing,
    "browser": browser.show_link,
    "chat": overview.explain_chat,
    "create": flow.create,
    "create_check": lambda interaction: flow.create(interaction, as_check=True),
    "assign": items.choose_assignee,
    "answer": people.open_answer,
    "away": people.open_away,
    "swap": people.open_swap,
    "csv": report.send_csv,
    "data_form": data.open_form,
    "data": _then_redrawn(data.change),
    "webhook": webhook.show,
    "rotate_webhook": webhook.rotate,
    "edit": flow.edit,
    "edit_automation": flow.edit,
    "edit_draft": flow.edit_draft,
    "edit_result": review.edit,
    "edit_note": removing.edit_note,
    "quotes_form": removing.ask_what,
    "form": flow.act,
    "role_form": lambda interaction: owners.open_form(interaction, owners.role_form()),
    "connector_form": lambda interaction: owners.open_form(interaction, owners.connector_form()),
    "cap_form": lambda interaction: owners.open_form(interaction, spending.cap_form()),
    "handover_form": lambda interaction: owners.open_form(interaction, spending.handover_form()),
    "key_form": lambda interaction: owners.open_form(interaction, keys.form()),
    "builtin_form": builtins.ask_channel,
    "builtin": _then_redrawn(builtins.switch),
    "collect_key": _then_redrawn(keys.collect),
    "revoke_key": _then_redrawn(keys.revoke),
    "press": _then_redrawn(_press),
    "file": _then_redrawn(run.send_file),
    "policy": _then_redrawn(owners.set_policy),
    "role": _then_redrawn(owners.set_role),
    "remove_connector": _then_redrawn(owners.remove_connector),
    "source": _then_redrawn(notebooks.switch_source),
    "mirror": _then_redrawn(notebooks.switch_mirror),
    "export": _then_redrawn(notebooks.export),
}
SUBMISSIONS: dict[str, Callable[[Interaction], Awaitable[Outcome]]] = {
    drawing.CALLBACK: flow.submit,
    review.CALLBACK: review.submit,
    "note": removing.submit_note,
    "find_quotes": removing.submit_what,
    "remove_quotes": removing.submit_removal,
    "role": owners.submit_role,
    "cap": spending.submit_cap,
    "handover": spending.submit_handover,
    "assignee": items.submit_assignee,
    "answer": people.submit_answer,
    "away": people.submit_away,
    "swap": people.submit_swap,
    "dataset": data.submit_dataset,
    "template": data.submit_template,
    "connector": owners.submit_connector,
    "key": keys.submit,
    "builtin": builtins.submit,
}
