"""One person's interaction, and the ways of answering it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from automations.store.context import Service
from automations.support.errors import DaybookError, Failure, Invalid
from bot.slack.markdown import Block
from bot.slack.views.elements import entered, modal, section, warning
from bot.slack.views.routes import Route, route_in

ACK_SECONDS = 2.0  # Slack waits for three, and the network needs some of them
# A later click has redrawn the view, or the person has closed it.
OVERTAKEN = ("hash_conflict", "not_found")
APOLOGY = "Something went wrong on my side. Check whether that took effect before you try again."

T = TypeVar("T")
Ack = Callable[..., Awaitable[Any]]


@dataclass(frozen=True)
class Outcome:
    """What follows a submission: the modal closes, or shows `view`, or only marks `errors` by block id."""

    view: Block | None = None
    errors: Mapping[str, str] | None = None
    home: Route | None = None  # the page to show behind it
    notice: str = ""


@dataclass(frozen=True)
class Interaction:
    service: Service
    client: AsyncWebClient
    user: str
    body: Mapping[str, Any]

    @property
    def view(self) -> Mapping[str, Any]:
        return self.body.get("view") or {}

    @property
    def route(self) -> Route:
        """The page of Home that it came from."""
        return route_in(self.view.get("private_metadata") if self.view.get("type") == "home" else None)

    @property
    def argument(self) -> str:
        """What follows the name in an action id of the form `view:name:argument`."""
        return str(self.body["actions"][0]["action_id"].split(":")[2])

    @property
    def value(self) -> Any:
        return entered(self.body["actions"][0])

    async def open(self, title: str, build: Callable[[], Awaitable[Block]]) -> None:
        """A trigger lasts three seconds, so the modal opens at once and is filled afterwards."""
        waiting = modal(title, [section("One moment…")])
        opened = await self.client.views_open(trigger_id=self.body["trigger_id"], view=waiting)
        if view := await self._or_apologise(build(), title, opened["view"]):
            await self.update(view, opened["view"])

    async def update(self, view: Block, old: Mapping[str, Any]) -> None:
        try:
            await self.client.views_update(view_id=old["id"], hash=old.get("hash"), view=view)
        except SlackApiError as error:
            if error.response.get("error") not in OVERTAKEN:
                raise

    async def answer(self, ack: Ack, work: Awaitable[Outcome]) -> Outcome:
        """Answer a submission in its ack or, when the work is slow, by changing the modal afterwards."""
        task, title = asyncio.ensure_future(work), self.view["title"]["text"]
        await asyncio.wait([task], timeout=ACK_SECONDS)
        if not task.done():
            await ack(response_action="update", view=modal(title, [section("Saving…")]))
            waiting = {"id": self.view["id"]}
            if late := await self._or_apologise(task, title, waiting):
                await self.update(late.view or modal(title, [section("✅ Saved.")]), waiting)
            return late or Outcome()
        outcome = task.result()
        if outcome.errors:
            await ack(response_action="errors", errors=outcome.errors)
        elif outcome.view:
            await ack(response_action="update", view=outcome.view)
        else:
            await ack()
        return outcome

    async def send_file(self, name: str, content: bytes) -> str:
        """Put a file in this person's messages, and return the words that say so."""
        if not content:
            raise Invalid(f"{name} is empty, and Slack takes no empty file.")
        try:
            opened = await self.client.conversations_open(users=self.user)
            await self.client.files_upload_v2(channel=opened["channel"]["id"], filename=name, content=content)
        except SlackApiError as error:
            raise Failure(f"Slack did not take {name}: {error.response.get('error')}.") from error
        return f"{name} is in your Messages tab."

    async def _or_apologise(self, work: Awaitable[T], title: str, waiting: Mapping[str, Any]) -> T | None:
        """The work's outcome, or None if it failed.

        The modal then shows the failure in place of its waiting text.
        """
        try:
            return await work
        except DaybookError as error:
            await self.update(modal(title, [warning(str(error))]), waiting)
        except Exception:
            await self.update(modal(title, [warning(APOLOGY)]), waiting)
            raise
        return None


def refusal(view: Block, error: DaybookError, *, otherwise: str = "") -> Outcome:
    """For a modal whose blocks are named after the fields that the service's errors name."""
    inputs = [block["block_id"] for block in view["blocks"] if block["type"] == "input"]
    field = error.field if isinstance(error, Invalid) else None
    named = field if field and field in inputs else otherwise or inputs[0]
    return Outcome({**view, "blocks": [warning(str(error)), *view["blocks"]]}, {named: str(error)})
