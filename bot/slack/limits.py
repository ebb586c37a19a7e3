"""Slack's rate limits. Every call takes its turn from an allowance that all processes share."""

import asyncio
from collections.abc import Mapping
from typing import Any

from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from automations.store.allowances import Allowance
from automations.store.context import Service
from automations.support.errors import Unavailable
from automations.support.waiting import waiter

TIER_2, TIER_3, TIER_4 = 20, 50, 100  # calls a minute, for each method
POST = "chat.postMessage"
POSTS_IN_A_CHANNEL = 60
# Any other is in Tier 4.
A_MINUTE = {
    POST: 600,  # Slack says "several hundred" for a workspace
    "usergroups.list": TIER_2,
    **dict.fromkeys(("conversations.list", "users.list", "canvases.create", "reactions.remove"), TIER_2),
    **dict.fromkeys(("conversations.history", "conversations.replies", "conversations.info"), TIER_3),
    **dict.fromkeys(("conversations.open", "users.conversations", "chat.update", "chat.delete"), TIER_3),
    **dict.fromkeys(("canvases.edit", "canvases.access.set", "reactions.add", "files.delete"), TIER_3),
}
RESERVE = 0.12  # of each minute's calls, which runs leave for people
RATE_LIMITED = {"ratelimited", "rate_limited", "message_limit_exceeded"}
DEFAULT_WAIT_SECONDS = 30  # when Slack does not say
CHANNEL_WAIT_SECONDS = 2  # a refusal to post for longer than this is not about one channel's pace
BRIEF_SECONDS = 30  # so little patience also ends a wait in a line that keeps moving


class PacedClient(AsyncWebClient):
    """With no `service` it only calls Slack, as a check of the settings has to."""

    def __init__(self, service: Service | None, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._service = service
        self._allowances: dict[str, Allowance] = {}

    async def api_call(self, api_method: str, **request: Any) -> AsyncSlackResponse:
        allowances = self._allowances_for(api_method, (request.get("json") or {}).get("channel"))
        patience = waiter().patience()
        try:
            async with asyncio.timeout(patience if waiter().rank > 1 and patience <= BRIEF_SECONDS else None):
                for allowance in allowances:
                    await allowance.take()
        except TimeoutError:
            raise Unavailable(_reason(api_method), retry_after=1) from None
        try:
            return await super().api_call(api_method, **request)
        except SlackApiError as error:
            if wait := asked_to_wait(*answer_of(error), error.response.headers):
                for allowance in allowances[: 1 if wait <= CHANNEL_WAIT_SECONDS else None]:
                    allowance.refused(wait)
            raise

    def _allowances_for(self, method: str, channel: str | None) -> list[Allowance]:
        """The narrowest first."""
        if self._service is None:
            return []
        limits = {f"{method}:{channel}": POSTS_IN_A_CHANNEL} if method == POST else {}
        limits[method] = A_MINUTE.get(method, TIER_4)
        for name in limits.keys() - self._allowances.keys():
            self._allowances[name] = Allowance(
                self._service.store,
                f"slack:{name}",
                _reason(method),
                per_minute=limits[name],
                reserve=RESERVE if name == method else 0,
                window=True,
            )
        return [self._allowances[name] for name in limits]


def answer_of(error: SlackApiError) -> tuple[int, dict[str, Any]]:
    # For a body that is not JSON, the SDK passes on aiohttp's response instead of its own.
    data = getattr(error.response, "data", None)
    status = getattr(error.response, "status_code", None) or error.response.status
    return status, data if isinstance(data, dict) else {}


def asked_to_wait(status: int, answer: dict[str, Any], headers: Mapping[str, str]) -> int | None:
    """In seconds, if this is a refusal by a rate limit."""
    if status != 429 and answer.get("error") not in RATE_LIMITED:
        return None
    asked = headers.get("Retry-After", "")
    return max(int(asked), 1) if asked.isdecimal() else DEFAULT_WAIT_SECONDS


def _reason(method: str) -> str:
    return f"Slack asked me to slow down: it limits how often {method} may be called."
