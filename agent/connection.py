"""The way to one model that works: which API, under which name, and whether it streams.

An address does not say what is behind it, so this is learnt from the provider's refusals, once in each process.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import httpx2
import openai
from langchain_core.messages import AIMessage, BaseMessage
from pydantic import SecretStr

from agent.client import Client, NotStreamed
from agent.provider_errors import is_unknown_model
from automations.model.workspace.credits import Model

TIMEOUT_SECONDS = 300  # a reasoning model can think for minutes
LOCAL_TIMEOUT_SECONDS = 900  # it answers one request at a time, on a CPU
_OPENAIS_OWN = re.compile(r"gpt-\d|o\d")
_TOOLS_NEED_RESPONSES = re.compile(r"gpt-(?:5\.[6-9]|[6-9])")


class Way(NamedTuple):
    name: str
    api: Literal["chat", "responses"]
    streams: bool = True
    reasons_with_tools: bool = True


class Connection:
    def __init__(self, model: Model, http: httpx2.AsyncClient) -> None:
        self._model, self._http = model, http
        self._clients: dict[tuple[str, str], Client] = {}
        usual: Literal["chat", "responses"] = "responses" if model.at_openai else "chat"
        self.way = Way(model.names[0], model.api or usual)

    @property
    def client(self) -> Client:
        return self._client(self.way)

    async def answer(
        self, messages: Sequence[BaseMessage], options: dict[str, Any], on_text: Callable[[str], None] | None
    ) -> AIMessage:
        """Raises the SDK's errors."""
        first = way = self.way
        while True:
            effort = (
                {"reasoning_effort": "none"} if options.get("tools") and not way.reasons_with_tools else {}
            )
            showing = on_text if way.streams else None
            try:
                answer = await self._client(way).answer(messages, options | effort, showing)
            except NotStreamed:
                way = way._replace(streams=False)
            except openai.APIStatusError as refusal:
                if showing and refusal.status_code in (400, 422) and re.search(r"\bstream", refusal.message):
                    way = way._replace(streams=False)
                elif other := self._instead(first, way, refusal, tools=bool(options.get("tools"))):
                    way = other
                else:
                    raise
            else:
                self.way = way if way != first else self.way
                return answer

    def _instead(self, first: Way, way: Way, refusal: openai.APIStatusError, *, tools: bool) -> Way | None:
        if way.api != first.api and refusal.status_code in (404, 405, 501):  # a gateway with no Responses
            return way._replace(api="chat", reasons_with_tools=False)
        if is_unknown_model(refusal):
            later = self._model.names[self._model.names.index(way.name) + 1 :]
            return way._replace(name=later[0]) if later else None
        may_change = self._model.api is None and way.api == "chat" and way.reasons_with_tools
        said = refusal.message.lower()
        wanted = re.search("/responses|responses api", said) or (
            tools and "tool" in said and _TOOLS_NEED_RESPONSES.match(way.name)
        )
        return way._replace(api="responses") if may_change and wanted and refusal.status_code == 400 else None

    def _client(self, way: Way) -> Client:
        model, responses = self._model, way.api == "responses"
        if (way.name, way.api) not in self._clients:
            openais = bool(model.at_openai or model.at_azure or _OPENAIS_OWN.match(way.name))
            self._clients[way.name, way.api] = Client(
                model=way.name,
                base_url=model.base_url,
                api_key=model.key or SecretStr("none"),  # servers that need no key still expect the header
                use_responses_api=responses,
                # OpenAI would keep each request for a month. Gemini refuses a field that it does not know.
                store=False if responses or openais else None,
                # With nothing stored, this is how its reasoning outlasts a tool call.
                include=["reasoning.encrypted_content"] if responses and _reasons(way.name) else None,
                timeout=LOCAL_TIMEOUT_SECONDS if model.local else TIMEOUT_SECONDS,
                stream_chunk_timeout=None,  # the timeout above holds between chunks too
                max_retries=0,
                include_response_headers=True,
                http_async_client=self._http,
            )
        return self._clients[way.name, way.api]


def _reasons(name: str) -> bool:
    """Models that do not reason refuse to be asked for their reasoning, and an unknown name may be one."""
    return bool(re.match(r"gpt-[5-9]|o\d", name)) and "chat" not in name
