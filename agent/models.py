"""The one way to a model: `ChatOpenAI`, with a timeout, no retries of its own, and the product's errors."""

import json
import time
from collections.abc import Awaitable, Callable, Sequence
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx2
import openai
from langchain_core.messages import AIMessage, BaseMessage
from pydantic import SecretStr

from agent.client import Client
from agent.final import final_text, require_whole
from agent.meter import Meter
from agent.pacing import Pacer, RateLimited, tokens_in
from automations.model.workspace.credits import Model
from automations.store.context import Service
from automations.support.errors import Failure, ProviderFailure

OPENAI = "https://api.openai.com/v1"
TIMEOUT_SECONDS = 300  # a reasoning model can think for minutes
LOCAL_TIMEOUT_SECONDS = 900  # it answers one request at a time, on a CPU
MIN_SECRET = 8  # characters; a shorter key is a placeholder such as "none", and an ordinary word
MAX_QUOTED = 300  # characters of a provider's own message
# The SDKs check nothing, so a proxy's page or an answer without choices fails wherever it is first used.
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError)
CHECK_ADDRESS = "Check its address (OPENAI_BASE_URL)."


class TooLong(Failure):
    """The request did not fit the model's context."""

    def __init__(self, model: Model) -> None:
        super().__init__(
            f'The request is too long for the model "{model.name}". Shorten it, or choose a larger model.',
            permanent=True,
            own=True,
        )


class Models:
    """Create and use it on one event loop. With a service, calls keep within the limits that all processes share."""

    def __init__(self, service: Service | None = None) -> None:
        self._service = service
        self._pacers: dict[Model, Pacer] = {}
        # The number of runs in flight is the limit on connections. To aiohttp 0 is none, and None is 100.
        limits = httpx2.Limits(max_connections=0)
        self._http = openai.DefaultAioHttpClient(limits=limits)
        self._clients: dict[str, Client] = {}

    async def close(self) -> None:
        await self._http.aclose()

    def client(self, model: Model) -> Client:
        if model.name not in self._clients:
            self._clients[model.name] = Client(
                model=model.model or model.name,
                base_url=model.endpoint or OPENAI,
                api_key=model.key or SecretStr("none"),  # servers that need no key still expect the header
                use_responses_api=(model.api or ("chat" if model.endpoint else "responses")) == "responses",
                timeout=LOCAL_TIMEOUT_SECONDS if model.local else TIMEOUT_SECONDS,
                max_retries=0,
                include_response_headers=True,
                http_async_client=self._http,
            )
        return self._clients[model.name]

    def prepare(self, model: Model) -> None:
        """Load now what the SDK would load during the first call, which a run may be due for."""
        client = self.client(model)
        sdk = client.root_async_client
        _ = (sdk.responses if client.use_responses_api else sdk.chat.completions).with_raw_response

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
                return await self.client(model).answer(messages, options, on_text)
            except openai.OpenAIError as error:
                raise translated(error, model) from error
            except UNREADABLE as error:
                raise unreadable(error, model) from error

        answer = await self._paced(model, send, tokens_in(messages, options))
        # JSON can carry half of a surrogate pair, which could be neither stored nor posted.
        answer.content = json.loads(json.dumps(answer.content, ensure_ascii=False).encode(errors="replace"))
        if usage := answer.usage_metadata:
            meter.tokens(usage["input_tokens"], usage["output_tokens"])
        require_whole(answer, model)
        if not (
            answer.tool_calls or answer.invalid_tool_calls
        ):  # a message with calls is sent back as it came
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


def translated(error: openai.OpenAIError, model: Model) -> Failure:
    name = f'"{model.name}"'
    if isinstance(error, openai.APITimeoutError) and not _never_connected(error):
        return ProviderFailure(f"The model {name} did not answer in time.")
    if isinstance(error, openai.APIConnectionError):
        return ProviderFailure(f"The provider of the model {name} could not be reached. {CHECK_ADDRESS}")
    if not isinstance(error, openai.APIStatusError):
        return Failure(f"The model {name} gave an answer that could not be used ({type(error).__name__}).")
    status = error.status_code
    if error.code == "context_length_exceeded" or error.type == "exceed_context_size_error":
        return TooLong(model)
    if status in (401, 403):  # the provider's own message may quote the key
        return ProviderFailure(
            f"The provider refused the key for the model {name}. Check the key.", permanent=True
        )
    if status == 402 or error.code == "insufficient_quota":
        return ProviderFailure(f"The provider's quota for the model {name} is used up.", permanent=True)
    if status == 404:
        return ProviderFailure(
            f"The provider does not know the model {name}. Check its name and URL.", permanent=True
        )
    if status == 429:
        return RateLimited(
            f"The provider is limiting the rate for the model {name}.",
            error.response.headers,
            retry_after=_wait(error),
        )
    if status >= 500 or status in (408, 409):
        return ProviderFailure(
            f"The provider of the model {name} failed (HTTP {status}).", retry_after=_wait(error)
        )
    return Failure(f"The model {name} refused the request: {_quoted(error.message, model)}", permanent=True)


def unreadable(error: Exception, model: Model) -> Failure:
    """Some gateways report a provider's error inside an answer whose status is 200."""
    said = error.args[0].get("message") if error.args and isinstance(error.args[0], dict) else None
    if said:
        return ProviderFailure(
            f'The provider of the model "{model.name}" failed: {_quoted(str(said), model)}'
        )
    return ProviderFailure(
        f'What came back for the model "{model.name}" was not an answer ({type(error).__name__}). '
        f"{CHECK_ADDRESS}"
    )


def _never_connected(error: BaseException | None) -> bool:
    """The aiohttp transport reports a refused connection or an unknown host as a timeout in connecting."""
    return error is not None and (
        isinstance(error, httpx2.ConnectTimeout) or _never_connected(error.__cause__)
    )


def _quoted(message: str, model: Model) -> str:
    """A run's reason is shown to Viewers, and a provider may repeat the key."""
    key = model.key.get_secret_value() if model.key else ""
    if len(key) >= MIN_SECRET:
        message = message.replace(key, "[the key]")
    return message[:MAX_QUOTED].encode(errors="replace").decode()


def _wait(error: openai.APIStatusError) -> float | None:
    """Retry-After is a number of seconds or a date."""
    header = error.response.headers.get("retry-after", "")
    if date := parsedate_tz(header):
        return max(0.0, mktime_tz(date) - time.time())
    return float(header) if header.replace(".", "", 1).isdecimal() else None
