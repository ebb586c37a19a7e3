"""The Bolt app: what happens to each post and each press of a card's button."""

import logging
import re
from collections.abc import Awaitable, Callable

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.response import BoltResponse

from automations.asking import answering
from automations.channels import bulk, listening
from automations.drafts import chat
from automations.manage import actions, introductions, leavers
from automations.model.messaging.card import Card
from automations.model.messaging.places import Place
from automations.store.context import Service
from automations.support.errors import DaybookError, Invalid
from bot.slack import markup
from bot.slack.api import Identity, Json
from bot.slack.arrivals import hear_post, hear_reaction, log_message
from bot.slack.connection import Connection
from bot.slack.posts import turn_of
from bot.slack.views import register
from bot.slack.views.interactions import APOLOGY

log = logging.getLogger(__name__)

# Those are answered by `views`.
CARD_BUTTON = re.compile(r"^card:(?!(edit|edit_automation|edit_result|assign|answer|away|swap|csv|browser):)")


def bolt_app(service: Service, slack: Connection, me: Identity) -> AsyncApp:
    """It trusts what it is given: the transport has already checked that it came from Slack."""

    async def authorize() -> AuthorizeResult:
        token = slack.directory.api.token
        return AuthorizeResult(
            enterprise_id=None, team_id=me.team, bot_user_id=me.user, bot_id=me.bot, bot_token=token
        )

    async def record_posts(body: Json, next_: Callable[[], Awaitable[BoltResponse]]) -> BoltResponse:
        """Bolt acknowledges an event before its listeners run, and after its middleware."""
        event = body.get("event") or {}
        if body.get("type") == "app_rate_limited":
            log.warning("Slack is withholding events: the app has had its 30,000 for this hour.")
            await listening.held_back(service)
            return BoltResponse(status=200)
        if event.get("type") in ("member_joined_channel", "member_left_channel"):
            await bulk.members_changed(service, event["channel"])
            if event["type"] == "member_joined_channel" and event.get("user") == me.user:
                await introductions.introduce(service, Place(kind="channel", id=event["channel"]))
            return BoltResponse(status=200)
        if event.get("type") == "user_change":  # every change of a status is one, too
            if event["user"].get("deleted"):
                slack.directory.forget()
                service.store.beside(leavers.announce(service, event["user"]["id"]))
            return BoltResponse(status=200)
        if event.get("type") in ("reaction_added", "reaction_removed"):
            await hear_reaction(service, me, event)
            return BoltResponse(status=200)
        if event.get("type") not in ("message", "app_mention"):
            slack.directory.forget()
            return await next_()
        turn = await turn_of(service, slack.directory, event)
        await log_message(service, me, event, request=turn is not None)
        if turn and turn.place.kind == "dm":
            addressed = me.user in markup.PERSON.findall(event.get("text") or "")
            if await answering.hear(service, turn, addressed=addressed):
                return BoltResponse(status=200)
        if turn:
            try:
                await chat.receive(service, turn)
            except Invalid as error:
                card = Card(status=str(error))
                await slack.messenger.whisper(card, turn.actor, event["channel"], event.get("thread_ts"))
        else:
            await hear_post(service, slack.directory, me, event)
        return BoltResponse(status=200)

    async def on_a_message(body: Json) -> bool:
        return bool(body.get("container", {}).get("type") == "message")

    async def press(ack: AsyncAck, body: Json, action: Json) -> None:
        await ack()
        user, container = body["user"]["id"], body["container"]
        try:
            name = action["action_id"].removeprefix("card:").rpartition(":")[0]
            answer = await actions.press(
                service, user, name, action.get("value", ""), card=container.get("message_ts")
            )
        except DaybookError as error:
            answer = Card(status=str(error))
        except Exception:
            log.exception("The button %s met an unexpected error", action["action_id"])
            answer = Card(status=APOLOGY)
        if answer:
            thread = container.get("thread_ts") or body.get("message", {}).get("thread_ts")
            # A post that has replies is its own thread, and its reader is looking at the channel.
            thread = None if thread == container.get("message_ts") else thread
            await slack.messenger.whisper(answer, user, container["channel_id"], thread)

    # Bolt warns that it is passing over the token in the environment, which is the one that it is given.
    bolt_log = logging.getLogger("slack_bolt")
    bolt_log.setLevel(logging.ERROR)
    app = AsyncApp(
        name="Daybook",
        logger=bolt_log,
        client=slack.client,
        authorize=authorize,
        request_verification_enabled=False,
        ignoring_self_events_enabled=False,  # a log needs its own replies too, to agree with Slack's count
    )
    bolt_log.setLevel(logging.WARNING)
    app.use(record_posts)
    app.action(CARD_BUTTON, matchers=[on_a_message])(press)
    register(app, service, slack.client)
    return app
