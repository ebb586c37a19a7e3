"""Keeping model calls within a provider's limits, and waiting out its outages."""

import asyncio
import json
import random
from collections.abc import Awaitable, Callable, Mapping, Sequence
from hashlib import sha256
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from automations.model.execution.progress import WAITED_TOO_LONG, pause_after
from automations.model.workspace.credits import Model
from automations.store.allowances import Allowance, take_all
from automations.store.context import Service
from automations.support.errors import Failure, ProviderFailure, Unavailable
from automations.support.waiting import waiter

RESERVE = 0.1  # of a minute's allowance, for people: a chat turn or two at the smallest paid limits
LEAST_REQUESTS = 120  # a minute, however often a provider that states no limit refuses
DEFAULT_WAIT_SECONDS = 2  # after a 429 that names none
BYTES_PER_TOKEN = 4  # as providers reckon when they admit a request; the answer's own count corrects it


class RateLimited(ProviderFailure):
    def __init__(self, message: str, headers: Mapping[str, str], *, retry_after: float | None) -> None:
        super().__init__(message, retry_after=retry_after)
        self.headers = headers


class Pacer:
    """Paces one model's calls.

    Providers count each model's requests and tokens apart, for the whole account.
    """

    def __init__(self, service: Service, model: Model) -> None:
        self._clock = service.clock
        account = f"{model.endpoint} {model.key.get_secret_value() if model.key else ''}"
        name = f"model:{sha256(account.encode()).hexdigest()[:12]}:{model.model or model.name}"
        reason = f'The provider is limiting the rate for the model "{model.name}".'
        self._requests = Allowance(
            service.store, f"{name}:requests", reason, least=LEAST_REQUESTS, reserve=RESERVE
        )
        self._tokens = Allowance(service.store, f"{name}:tokens", reason, reserve=RESERVE)

    async def call(self, send: Callable[[], Awaitable[AIMessage]], tokens: int) -> AIMessage:
        """Send the request when the limits allow. For an unattended run, repeat it until it is answered."""
        who, first = waiter(), None
        while True:
            await self._wait_for_allowance(tokens)
            sent = self._clock().timestamp()
            try:
                answer = await send()
            except Failure as failure:
                self._failed(failure, tokens)
                if not (isinstance(failure, ProviderFailure) and who.unattended) or failure.permanent:
                    raise
                first, lost = first or sent, self._clock().timestamp() - sent
                pause = max(
                    pause_after(self._clock().timestamp() - first) * random.uniform(0.5, 1),
                    failure.retry_after or 0,
                )
                if lost + pause > who.patience():
                    raise _given_up(failure) from failure
                with who.waiting(str(failure), outage=not isinstance(failure, RateLimited), already=lost):
                    await asyncio.sleep(pause)
            else:
                used = answer.usage_metadata["total_tokens"] if answer.usage_metadata else tokens
                self._learn(answer.response_metadata.pop("headers", {}), unused=tokens - used)
                return answer

    async def _wait_for_allowance(self, tokens: int) -> None:
        try:
            await take_all((self._tokens, tokens), (self._requests, 1))
        except Unavailable as limit:
            if waiter().unattended:
                raise _given_up(limit) from limit
            wait = limit.retry_after or 0
            raise ProviderFailure(f"{limit} Try again in {wait:.0f} s.", retry_after=wait) from limit

    def _failed(self, failure: Failure, tokens: int) -> None:
        headers = failure.headers if isinstance(failure, RateLimited) else {}
        self._learn(headers, unused=tokens)
        # Holding back every call would stop chat too, so that is only for a 429 that the token count does not
        # explain.
        if isinstance(failure, RateLimited) and not _header(headers, "tokens", "limit"):
            self._requests.refused(failure.retry_after or DEFAULT_WAIT_SECONDS)

    def _learn(self, headers: Mapping[str, str], *, unused: int) -> None:
        for allowance, unit, back in ((self._tokens, "tokens", unused), (self._requests, "requests", None)):
            limit, remaining = (_header(headers, unit, what) for what in ("limit", "remaining"))
            allowance.learn(per_minute=limit or None, remaining=remaining, unused=back)


def tokens_in(messages: Sequence[BaseMessage], options: Mapping[str, Any]) -> int:
    text = "".join(message.text for message in messages) + json.dumps(options.get("tools", ""))
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN + 1


def _given_up(failure: Failure) -> Failure:
    return ProviderFailure(f"{failure} {WAITED_TOO_LONG}", permanent=True)


def _header(headers: Mapping[str, str], unit: str, what: str) -> int | None:
    """A rate-limit header, in OpenAI's spelling (which Azure and gateways share) or Anthropic's.

    Azure gives -1 for unknown.
    """
    value = headers.get(f"x-ratelimit-{what}-{unit}") or headers.get(f"anthropic-ratelimit-{unit}-{what}", "")
    return int(value) if value.isdecimal() else None
