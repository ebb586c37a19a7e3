"""The one way to a model: `ChatOpenAI`, with a timeout, no retries of its own, and the product's errors."""

import json
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from typing import Any

import httpx2
import openai
from langchain_core.messages import AIMessage, BaseMessage

from agent.connection import Connection
from agent.final import final_text, require_whole
from agent.meter import Meter
from agent.pacing import Pacer, tokens_in
from agent.provider_errors import UNREADABLE, TooLong, translated, unreadable
from agent.truncation import cut_to
from automations.model.workspace.credits import Kind, Model
from automations.people import model_notices, prices
from automations.store.context import Service


class Models:
    """Create and use it on one event loop. With a service, calls keep within the limits that all processes share."""

    def __init__(self, service: Service | None = None) -> None:
        self._service = service
        self._pacers: dict[Model, Pacer] = {}
        # The number of runs in flight is the limit on connections. To aiohttp 0 is none, and None is 100.
        limits = httpx2.Limits(max_connections=0)
        self._http = openai.DefaultAioHttpClient(limits=limits)
        self._connections: dict[tuple[str, Kind], Connection] = {}
        self._told: set[tuple[str, str]] = set()

    async def close(self) -> None:
        await self._http.aclose()

    def connection(self, model: Model) -> Connection:
        if (model.name, model.kind) not in self._connections:
            self._connections[model.name, model.kind] = Connection(model, self._http)
        return self._connections[model.name, model.kind]

    def sized(self, model: Model) -> Model:
        """The model with the context size from langchain's profiles, unless a size has been set."""
        if "context_tokens" in model.model_fields_set or model.local:
            return model
        known = (self.connection(model).client.profile or {}).get("max_input_tokens")
        return model.but(context_tokens=known) if known else model

    def prepare(self, model: Model) -> None:
        """Load now what the SDK and the price list would load during the first call, which a run may be due for."""
        client = self.connection(model).client
        sdk = client.root_async_client
        _ = (sdk.responses if client.use_responses_api else sdk.chat.completions).with_raw_response
        prices.is_known(model, datetime.now(UTC))

    async def ask(
        self,
        model: Model,
        messages: Sequence[BaseMessage],
        meter: Meter,
        *,
        on_text: Callable[[str], None] | None = None,
        **options: Any,
    ) -> AIMessage:
        """One call. `options` go into the request (`tools`, `reasoning_effort`, …) unless they are None.

        With `on_text` the answer is streamed, and that is given all its text so far whenever there is more.
        """
        meter.model_call()
        options = {name: value for name, value in options.items() if value is not None}

        async def send() -> AIMessage:
            try:
                return await self.connection(model).answer(messages, options, on_text)
            except openai.OpenAIError as error:
                raise translated(error, model) from error
            except UNREADABLE as error:
                raise unreadable(error, model) from error

        answer = await self._paced(model, send, tokens_in(messages, options))
        # JSON can carry half of a surrogate pair, which could be neither stored nor posted.
        answer.content = json.loads(json.dumps(answer.content, ensure_ascii=False).encode(errors="replace"))
        await meter.answered(model, name := self.connection(model).way.name, _tokens(answer))
        if name != model.names[0]:
            await self._tell_owners(model.names[0], name)
        if read := cut_to(messages, answer):
            raise TooLong(model, read=read)
        require_whole(answer, model)
        # A message with calls is sent back as it came.
        if not (answer.tool_calls or answer.invalid_tool_calls):
            answer.content = final_text(answer)
        return answer

    def _paced(
        self, model: Model, send: Callable[[], Awaitable[AIMessage]], tokens: int
    ) -> Awaitable[AIMessage]:
        if self._service is None or model.local:  # the local model has no limit, and no outage that passes
            return send()
        if model not in self._pacers:
            self._pacers[model] = Pacer(self._service, model)
        return self._pacers[model].call(send, tokens)

    async def _tell_owners(self, gone: str, instead: str) -> None:
        if self._service and (gone, instead) not in self._told:
            self._told.add((gone, instead))
            await model_notices.replaced(self._service, gone, instead)


def _tokens(answer: AIMessage) -> prices.Tokens | None:
    if not (usage := answer.usage_metadata):
        return None
    cached = usage.get("input_token_details", {}).get("cache_read") or 0
    return prices.Tokens(
        *(max(count, 0) for count in (usage["input_tokens"], usage["output_tokens"], cached))
    )
