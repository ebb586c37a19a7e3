"""Which function answers which click. An action's id is `view:name`, and may go on with `:argument`."""

import logging
import re
from collections.abc import Awaitable, Callable

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from automations.cards.controls import started_card
from automations.errors import DaybookError
from automations.service import actions, browsing, controls
from automations.service.context import Service
from bot.slack.api import Json
from bot.slack.views import (
    builtins,
    data,
    home,
    keys,
    notebooks,
    options,
    overview,
    owners,
    report,
    review,
    run,
    webhook,
)
from bot.slack.views.elements import warning
from bot.slack.views.form import drawing, flow
from bot.slack.views.routes import Route, route_in
from bot.slack.views.visits import APOLOGY, Outcome, Visit

log = logging.getLogger(__name__)

Click = Callable[[Visit], Awaitable[None]]


def register(app: AsyncApp, service: Service, client: AsyncWebClient) -> None:
    """Listen for Home being opened, `view:` and `card:edit:` actions, submissions and options requests."""

    def visit_of(body: Json) -> Visit:
        return Visit(service, client, body["user"]["id"], body)

    async def opened(event: Json) -> None:
        if event.get("tab") == "home":
            visit = Visit(service, client, event["user"], event)
            await home.publish(visit, visit.route)

    async def clicked(ack: AsyncAck, body: Json, action: Json) -> None:
        await ack()
        family, name, *_ = action["action_id"].split(":")
        await CLICKS["edit_draft" if (family, name) == ("card", "edit") else name](visit_of(body))

    async def submitted(ack: AsyncAck, body: Json) -> None:
        visit = visit_of(body)
        outcome = await visit.answer(ack, SUBMISSIONS[visit.view["callback_id"]](visit))
        if outcome.home:
            await home.publish(visit, outcome.home, home.done(outcome.notice))

    async def suggested(ack: AsyncAck, body: Json) -> None:
        try:
            found = await options.offered(visit_of(body), body["action_id"].split(":")[2], body["value"])
        except DaybookError:
            found = []  # a menu has no way to say why
        await ack({"options": found})

    app.event("app_home_opened")(opened)
    app.action(re.compile(r"^(view|card:(edit|edit_result|assign|csv)):"))(clicked)
    app.view(re.compile("|".join(SUBMISSIONS)))(submitted)
    app.options(re.compile("^view:"))(suggested)


def _then_redrawn(change: Callable[[Visit], Awaitable[str]]) -> Click:
    """Make a change from Home, then draw its page again under the words that say how that went."""

    async def click(visit: Visit) -> None:
        try:
            notices = home.done(await change(visit))
        except DaybookError as error:
            notices = [warning(str(error))]
        except Exception:
            log.exception("The button %s met an unexpected error", visit.body["actions"][0]["action_id"])
            notices = [warning(APOLOGY)]
        await home.publish(visit, visit.route, notices)

    return click


async def _press(visit: Visit) -> str:
    if visit.argument == "run":
        # Both halves of a double click come from one drawing of the page, and start one run.
        started = await controls.run_now(visit.service, visit.user, visit.value, request=visit.view["hash"])
        return started_card(started, await browsing.automation(visit.service, visit.user, visit.value)).status
    card = await actions.press(visit.service, visit.user, visit.argument, visit.value)
    return card.status if card else ""


async def _filter_by_tag(visit: Visit) -> None:
    await home.publish(
        visit, Route(view=f"tag:{await options.meaning(visit, visit.value)}") if visit.value else Route()
    )


async def _search(visit: Visit) -> None:
    if query := (visit.value or "").strip():
        await home.publish(visit, visit.route.to("search", visit.route.id, query))


async def _nothing(visit: Visit) -> None:
    """A link's button: Slack follows it, and only wants the acknowledgement."""


CLICKS: dict[str, Click] = {
    "go": lambda visit: home.publish(visit, route_in(visit.value)),
    "tag": _filter_by_tag,
    "search": _search,
    "nothing": _nothing,
    "chat": overview.explain_chat,
    "create": flow.create,
    "create_check": lambda visit: flow.create(visit, as_check=True),
    "assign": report.choose_assignee,
    "csv": report.send_csv,
    "data_form": data.open_form,
    "data": _then_redrawn(data.change),
    "webhook": webhook.show,
    "rotate_webhook": webhook.rotate,
    "edit": flow.edit,
    "edit_draft": flow.edit_draft,
    "edit_result": review.edit,
    "form": flow.act,
    "role_form": lambda visit: owners.open_form(visit, owners.role_form()),
    "connector_form": lambda visit: owners.open_form(visit, owners.connector_form()),
    "key_form": lambda visit: owners.open_form(visit, keys.form()),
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
SUBMISSIONS: dict[str, Callable[[Visit], Awaitable[Outcome]]] = {
    drawing.CALLBACK: flow.submit,
    review.CALLBACK: review.submit,
    "role": owners.submit_role,
    "assignee": report.submit_assignee,
    "dataset": data.submit_dataset,
    "template": data.submit_template,
    "connector": owners.submit_connector,
    "key": keys.submit,
    "builtin": builtins.submit,
}
