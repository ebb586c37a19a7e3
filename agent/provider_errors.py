"""Each provider's errors, in its own shape and words, as the product's."""

import re
import time
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx2
import openai
from langchain_core.exceptions import ContextOverflowError

from agent.final import filtered
from agent.pacing import RateLimited
from automations.model.workspace.credits import Model
from automations.support.errors import Failure, ProviderFailure
from automations.support.text import clipped

MIN_SECRET = 8  # characters; a shorter key is a placeholder such as "none", and an ordinary word
MAX_QUOTED = 300  # characters of a provider's own message
# The SDKs check nothing, so a proxy's page or an answer without choices fails wherever it is first used.
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError)
CHECK_ADDRESS = "Check its address (OPENAI_BASE_URL)."

# These are looked for in the whole of an error's body, in lower case: its code, its type and its message.
_OVERFLOW = re.compile(
    r"context[ _](?:length|window|size|limit)|maximum (?:model|prompt) length|max_model_len|"
    r"(?:prompt|input) (?:is )?too long|input token count.{0,30}exceeds|request_too_large"
)
_SPENT = re.compile(
    r"insufficient[ _](?:quota|balance|credits)|credit[ _]balance|spend_limit_exceeded|usage_limit_exceeded|"
    r"billing_hard_limit|specified api usage limits|credits are depleted|budget_exceeded"
)
_BAD_KEY = re.compile(r"api key not valid|api_key_invalid|pass a valid api key")
_UNKNOWN_MODEL = re.compile(r"model_not_found|not a valid model|model not exist|invalid model|unknown_model")
_FILTERED = re.compile(r"content_filter|content_policy_violation|content exists risk|was flagged")


class TooLong(Failure):
    """The request did not fit the model's context. `read` is how many tokens did, where that is known."""

    def __init__(self, model: Model, *, read: int | None = None) -> None:
        advice = "Shorten it, or choose a larger model."
        if read:
            advice = (
                f"Its server read only {read:,} tokens. Raise its context: at Ollama, OLLAMA_CONTEXT_LENGTH."
            )
        super().__init__(
            f'The request is too long for the model "{model.name}". {advice}', permanent=True, own=True
        )
        self.read = read


def is_unknown_model(error: openai.APIStatusError) -> bool:
    known_code = error.status_code in (400, 403) and _UNKNOWN_MODEL.search(str(error.body).lower())
    return error.status_code in (404, 410) or bool(known_code)


def translated(error: openai.OpenAIError, model: Model) -> Failure:
    name = f'"{model.name}"'
    if isinstance(error, openai.APITimeoutError) and not _never_connected(error):
        return ProviderFailure(f"The model {name} did not answer in time.")
    if isinstance(error, openai.APIConnectionError):
        return ProviderFailure(f"The provider of the model {name} could not be reached. {CHECK_ADDRESS}")
    if isinstance(error, ContextOverflowError):
        return TooLong(model)
    if not isinstance(error, openai.APIStatusError):
        if isinstance(error, openai.APIError) and error.body:  # in the middle of a stream
            return _within_answer(error.body, model)
        return Failure(f"The model {name} gave an answer that could not be used ({type(error).__name__}).")
    status, said = error.status_code, str(error.body).lower()
    if status == 402 or _SPENT.search(said):
        return _spent(model)
    if status == 429:
        reason = f"The provider is limiting the rate for the model {name}."
        if "request too large" in said:  # for a whole minute's tokens, so that no wait would help
            return TooLong(model)
        return RateLimited(reason, error.response.headers, retry_after=_wait(error))
    if status == 413 or _OVERFLOW.search(said):
        return TooLong(model)
    if is_unknown_model(error):
        others = f", nor {', '.join(model.fallbacks)}" if model.fallbacks else ""
        return ProviderFailure(
            f"The provider does not know the model {name}{others}. Check its name and URL.", permanent=True
        )
    if status < 500 and _FILTERED.search(said):
        return filtered(model)
    if status in (401, 403) or _BAD_KEY.search(said):  # the provider's own message may quote the key
        return ProviderFailure(
            f"The provider refused the key for the model {name}. Check the key.", permanent=True
        )
    if status >= 500 or status in (408, 409):
        return ProviderFailure(
            f"The provider of the model {name} failed (HTTP {status}).", retry_after=_wait(error)
        )
    return Failure(f"The model {name} refused the request: {_quoted(error.body, model)}", permanent=True)


def unreadable(error: Exception, model: Model) -> Failure:
    said = error.args[0] if error.args else None
    if isinstance(said, openai.BaseModel):
        said = said.model_dump()
    if isinstance(said, dict) and said.get("message"):
        return _within_answer(said, model)
    if _OVERFLOW.search(str(said).lower()):
        return TooLong(model)
    return ProviderFailure(
        f'What came back for the model "{model.name}" was not an answer ({type(error).__name__}). '
        f"{CHECK_ADDRESS}"
    )


def _within_answer(body: object, model: Model) -> Failure:
    """Gateways and streams report an error after the status 200 has been sent."""
    said = str(body).lower()
    if _OVERFLOW.search(said):
        return TooLong(model)
    if _SPENT.search(said):
        return _spent(model)
    if _FILTERED.search(said):
        return filtered(model)
    return ProviderFailure(f'The provider of the model "{model.name}" failed: {_quoted(body, model)}')


def _spent(model: Model) -> Failure:
    return ProviderFailure(
        f'The provider\'s credit or quota for the model "{model.name}" is used up. '
        "Add credit there, or raise its spending limit.",
        permanent=True,
    )


def _never_connected(error: BaseException | None) -> bool:
    """The aiohttp transport reports a refused connection or an unknown host as a timeout in connecting."""
    return error is not None and (
        isinstance(error, httpx2.ConnectTimeout) or _never_connected(error.__cause__)
    )


def _quoted(body: Any, model: Model) -> str:
    """An error's own message. A run's reason is shown to Viewers, and a provider may repeat the key."""
    match body:
        case [{"error": {"message": said}}, *_] | {"message": said}:  # Gemini's is in a list
            message = str(said)
        case _:
            message = str(body)
    key = model.key.get_secret_value() if model.key else ""
    if len(key) >= MIN_SECRET:
        message = message.replace(key, "[the key]")
    return clipped(message, MAX_QUOTED).encode(errors="replace").decode()


def _wait(error: openai.APIStatusError) -> float | None:
    """Retry-After is a number of seconds or a date."""
    header = error.response.headers.get("retry-after", "")
    if date := parsedate_tz(header):
        return max(0.0, mktime_tz(date) - time.time())
    return float(header) if header.replace(".", "", 1).isdecimal() else None
