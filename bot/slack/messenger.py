"""Posting cards in channels and direct messages, each part once."""

import time
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from automations.channels import bulk
from automations.model.execution.results import File
from automations.model.messaging.card import Button, Card
from automations.model.messaging.deliveries import Delivery, Post
from automations.store.context import Service
from automations.support.errors import NotFound
from bot.slack import blocks, files
from bot.slack.api import Api, Json, Refused
from bot.slack.markdown import Block

CLOCK_SKEW_SECONDS = 300  # as much as Slack's own signatures allow between its clock and ours
RENDERED_KEPT = 64  # a card is asked for several times while each of its parts is sent

BAD_PAYLOAD = {"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long"}
NOT_EDITABLE = {
    *("message_not_found", "cant_update_message", "edit_window_closed", "is_inactive", "block_mismatch"),
    *("streaming_state_conflict", *BAD_PAYLOAD),
}
MOVED = Card(status="This card has changed. Its new version is below.")

_messages = lru_cache(RENDERED_KEPT)(blocks.card_messages)


class SlackMessenger:
    """A delivery's parts are its messages, then its files. A file's `Post` has the file's id for a `ts`."""

    def __init__(self, api: Api, service: Service) -> None:
        self._api = api
        self._service = service

    def parts(self, delivery: Delivery) -> int:
        return len(_messages(self._card(delivery))) + len(delivery.card.files)

    async def send(self, delivery: Delivery) -> Post:
        part, messages = len(delivery.posts), _messages(self._card(delivery))
        if part < len(messages):
            return await self._post(delivery, self._card(delivery), messages[part])
        file = delivery.card.files[part - len(messages)]
        channel, thread = await self._whereabouts(delivery)
        try:
            content = await self._service.files.get(file.key)
            return Post(
                channel=channel, ts=await files.upload(self._api, file.name, content, channel, thread or "")
            )
        except (NotFound, Refused) as error:
            # The result itself has arrived, so a file that cannot follow does not undo its delivery.
            apology = Card(status=f"I could not attach {file.name}. {error}")
            return await self._post(delivery, apology, blocks.card_blocks(apology))

    async def find(self, delivery: Delivery) -> Post | None:
        me = await self._api.identity()
        channel, thread = await self._whereabouts(delivery)
        marker, wanted = _marker(delivery), _files_so_far(self._card(delivery), len(delivery.posts))
        copies = 0
        async for message in self._recent(delivery, channel, thread, whole=bool(wanted)):
            if not me.wrote(message):
                continue
            if marker in _markers(message):
                return Post(channel=channel, ts=message["ts"], link=me.link(channel, message["ts"], thread))
            for file in message.get("files", []) if wanted else []:
                copies += file.get("title") == wanted[-1].name
                if copies == sum(other.name == wanted[-1].name for other in wanted):
                    return Post(channel=channel, ts=file["id"])
        return None

    async def replace(self, delivery: Delivery, posts: tuple[Post, ...]) -> bool:
        shown = [post for post in posts if not _is_file(post)]
        fits = len(_messages(self._card(delivery))) <= len(shown)
        card = self._card(delivery) if fits else MOVED
        messages = _messages(card)
        try:
            for part, (post, message) in enumerate(zip(shown, messages, strict=False)):
                await self._show(
                    "chat.update", card, part, blocks.without_links(message), channel=post.channel, ts=post.ts
                )
        except Refused as refusal:
            if refusal.code in NOT_EDITABLE:
                return False
            raise
        for post in shown[len(messages) :]:
            await self.retract(post)
        return fits

    async def retract(self, post: Post) -> None:
        with suppress(Refused):  # it is gone already, or out of reach
            if _is_file(post):
                await self._api.write("files.delete", file=post.ts)
            else:
                await self._api.write("chat.delete", channel=post.channel, ts=post.ts)

    async def whisper(self, card: Card, user: str, channel: str, thread: str | None) -> None:
        """Show a card to one person where they are looking, or else in their direct messages."""
        for part, message in enumerate(_messages(card)):
            try:
                await self._show(
                    "chat.postEphemeral", card, part, message, channel=channel, user=user, thread_ts=thread
                )
            except Refused:
                await self._show("chat.postMessage", card, part, message, channel=await self._api.dm(user))

    def _card(self, delivery: Delivery) -> Card:
        """A result leads to its run's page, where there are pages to reach."""
        card = delivery.card
        if not (self._service.public_url and delivery.run and card.markdown):
            return card
        page = Button(action="browser", label="Open in browser", value=f"/runs/{delivery.run}")
        return card.but(buttons=(*card.buttons, page))

    async def _post(self, delivery: Delivery, card: Card, message: list[Block]) -> Post:
        me = await self._api.identity()
        # Slack opens only 50 conversations a minute, and takes a person's id in place of one for a post.
        unopened = delivery.routine and not (delivery.posts or delivery.place.thread)
        channel, thread = (delivery.place.id, None) if unopened else await self._whereabouts(delivery)
        marker = _marker(delivery)
        posted = await self._show(
            "chat.postMessage",
            card,
            len(delivery.posts),
            message,
            marker=marker,
            channel=channel,
            thread_ts=thread,
            metadata={"event_type": "daybook_delivery", "event_payload": {"marker": marker}},
        )
        channel = posted["channel"]
        if unopened:
            await bulk.keep_dm(self._service, delivery.place.id, channel)
        return Post(channel=channel, ts=posted["ts"], link=me.link(channel, posted["ts"], thread))

    async def _show(
        self, method: str, card: Card, part: int, message: list[Block], marker: str = "", **arguments: Any
    ) -> Json:
        if method == "chat.postMessage":
            arguments |= {"unfurl_links": False, "unfurl_media": False}
        text = blocks.notification(card, part, message)

        async def attempt(content: list[Block]) -> Json:
            # Slack may drop metadata without a word, and always keeps a block's id.
            marked = [{**content[0], "block_id": marker}, *content[1:]] if marker else content
            return await self._api.write(method, text=text, blocks=marked, **arguments)

        try:
            return await attempt(message)
        except Refused as refusal:
            if refusal.code not in BAD_PAYLOAD or not (plainer := blocks.plainer(message)):
                raise
            return await attempt(plainer)

    async def _whereabouts(self, delivery: Delivery) -> tuple[str, str | None]:
        """The channel and thread of the next part."""
        place = delivery.place
        if delivery.posts:
            return delivery.posts[0].channel, place.thread or delivery.posts[0].ts
        return await self._api.dm(place.id) if place.kind == "dm" else place.id, place.thread

    async def _recent(
        self, delivery: Delivery, channel: str, thread: str | None, *, whole: bool
    ) -> AsyncIterator[Json]:
        """The messages posted since the try whose outcome is unknown or, for `whole`, since the first part."""
        ago = self._service.clock() - (delivery.sending_since or delivery.created_at)
        since = f"{time.time() - abs(ago.total_seconds()) - CLOCK_SKEW_SECONDS:.6f}"
        try:
            async for message in self._api.pages(
                "conversations.replies" if thread else "conversations.history",
                "messages",
                channel=channel,
                ts=thread,
                oldest=delivery.posts[0].ts if whole else since,
                include_all_metadata=True,
            ):
                yield message
        except Refused as refusal:
            if refusal.code != "thread_not_found":
                raise


def _marker(delivery: Delivery) -> str:
    return f"daybook:{delivery.id}:{len(delivery.posts)}"


def _markers(message: Json) -> list[str | None]:
    payload = (message.get("metadata") or {}).get("event_payload") or {}
    return [payload.get("marker"), *(block.get("block_id") for block in message.get("blocks") or [])]


def _files_so_far(card: Card, sent: int) -> tuple[File, ...]:
    """The files up to and including the next part. An upload carries no marker, so it is known by its name."""
    return card.files[: max(sent - len(_messages(card)) + 1, 0)]


def _is_file(post: Post) -> bool:
    return post.ts.startswith("F")
