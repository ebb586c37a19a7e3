"""`ChatOpenAI`, with what other providers add to Chat Completions and need to be sent back."""

import asyncio
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Self

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, message_chunk_to_message
from langchain_core.output_parsers.openai_tools import make_invalid_tool_call, parse_tool_call
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI
from pydantic import model_validator

from agent.final import cut_off, final_text
from automations.runs.live import FRAME_SECONDS
from automations.support.values import new_id

# DeepSeek's, vLLM's and OpenRouter's reasoning. A tool's answer is refused, or answered worse, without it.
REASONING = ("reasoning_content", "reasoning", "reasoning_details")
SIGNATURE = "extra_content"  # Gemini's, on a tool call
GIVEN = "as_given"  # a message's reasoning and tool calls, in the pieces in which they came
BULK = ("messages", "input", "tools")  # the parts of a request that are long, and already plain JSON

Json = dict[str, Any]


class NotStreamed(ValueError):
    """The server was asked for a stream, and sent something else."""


class Client(ChatOpenAI):
    @model_validator(mode="after")
    def _lighten(self) -> Self:
        """For each request the SDK would join the same address, and describe this host in six more headers."""
        sdk = self.root_async_client
        sdk._prepare_url, sdk.platform_headers = cache(sdk._prepare_url), dict
        return self

    async def answer(
        self, messages: Sequence[BaseMessage], options: Json, on_text: Callable[[str], None] | None
    ) -> AIMessage:
        if on_text is None:
            return await self._whole(list(messages), options)
        if not self.use_responses_api:
            options = {**options, "stream_usage": True}
        whole, fresh = AIMessageChunk(content=""), list[AIMessageChunk]()
        began, timer = False, None

        def show() -> None:
            """Pass on the text so far.

            On a timer, because doing it for each chunk would take quadratic time.
            """
            nonlocal whole, fresh, timer
            whole, fresh, timer = whole + fresh, [], None
            on_text(final_text(whole).encode(errors="replace").decode())

        try:
            async for chunk in self.astream(messages, **options):
                began = True
                fresh.append(chunk)
                if chunk.text and timer is None:
                    timer = asyncio.get_running_loop().call_later(FRAME_SECONDS / 2, show)
        except ValueError as error:
            raise (error if began else NotStreamed(*error.args)) from None
        finally:
            if timer:
                timer.cancel()
        answer = message_chunk_to_message(whole + fresh)
        assert isinstance(answer, AIMessage)
        if not {"finish_reason", "status"} & answer.response_metadata.keys():  # the stream broke off
            answer.response_metadata["finish_reason"] = "error"
        if cut_off(answer):  # langchain would complete the arguments by guessing
            answer.tool_calls = []
        _join(answer)
        return answer

    async def _whole(self, messages: list[BaseMessage], options: Json) -> AIMessage:
        """`ainvoke` without its callbacks and cache, which nothing here uses and which a burst would wait for."""
        result = await self._agenerate(messages, **options)
        answer, facts = result.generations[0].message, result.generations[0].generation_info
        assert isinstance(answer, AIMessage)
        answer.response_metadata = (result.llm_output or {}) | (facts or {}) | answer.response_metadata
        return answer

    def _create_chat_result(self, response: Any, generation_info: Json | None = None) -> ChatResult:
        result = super()._create_chat_result(response, generation_info)
        given = response.choices[0].message.model_dump(warnings=False)
        result.generations[0].message.additional_kwargs[GIVEN] = _pieces(given)
        return result

    def _convert_chunk_to_generation_chunk(
        self, chunk: Json, default_chunk_class: type, base_generation_info: Json | None
    ) -> ChatGenerationChunk | None:
        delta = (chunk.get("choices") or [{}])[0].get("delta") or {}
        pieces = _pieces(delta)
        delta.pop("tool_calls", None)  # langchain joins them by their index, which Gemini leaves out
        converted = super()._convert_chunk_to_generation_chunk(chunk, AIMessageChunk, base_generation_info)
        if converted and pieces:
            converted.message.additional_kwargs[GIVEN] = pieces
        if converted and delta.get("refusal"):
            converted.message.additional_kwargs["refusal"] = delta["refusal"]
        return converted

    def _get_request_payload(self, input_: Any, *, stop: list[str] | None = None, **options: Any) -> Any:
        payload = super()._get_request_payload(input_, stop=stop, **options)
        messages = self._convert_input(input_).to_messages()
        for message, sent in zip(messages, payload.get("messages", ()), strict=False):
            if not (isinstance(message, AIMessage) and "tool_calls" in sent):
                continue
            (given,) = message.additional_kwargs.get(GIVEN) or [{}]
            sent |= {field: given[field] for field in REASONING if field in given}
            signatures = {call.get("id"): call.get(SIGNATURE) for call in given.get("tool_calls", ())}
            unreadable = {call["id"] for call in message.invalid_tool_calls}
            for call in sent["tool_calls"]:
                if signatures.get(call["id"]):
                    call[SIGNATURE] = signatures[call["id"]]
                if call["id"] in unreadable:  # servers that parse these would refuse the whole request
                    call["function"]["arguments"] = "{}"
        # The SDK walks through every value of its own parameters, and sends `extra_body` as it is.
        bulk = {name: payload[name] for name in BULK if name in payload and "response_format" not in payload}
        return payload | dict.fromkeys(bulk, ()) | {"extra_body": (payload.get("extra_body") or {}) | bulk}


def _pieces(message: Json) -> list[Json]:
    """What the provider gave, as a list of one piece or none.

    Streamed pieces add up as a list, so langchain does not merge what is inside them.
    """
    piece = {field: message[field] for field in (*REASONING, "tool_calls") if message.get(field) is not None}
    return [piece] if piece else []


def _join(answer: AIMessage) -> None:
    """Make one piece of those that were streamed, and read its tool calls."""
    joined: Json = {}
    for piece in answer.additional_kwargs.get(GIVEN, ()):
        for field, value in piece.items():
            joined[field] = joined[field] + value if field in joined else value
    if "reasoning_details" in joined:
        joined["reasoning_details"] = _whole_details(joined["reasoning_details"])
    joined["tool_calls"] = _whole_calls(joined.get("tool_calls", []))
    answer.additional_kwargs[GIVEN] = [joined]
    for call in joined["tool_calls"]:
        try:
            answer.tool_calls.append(parse_tool_call(call) | {"type": "tool_call"})  # type: ignore[arg-type, operator]
        except ValueError as error:
            answer.invalid_tool_calls.append(make_invalid_tool_call(call, str(error)))


def _whole_calls(parts: list[Json]) -> list[Json]:
    """Join streamed parts into tool calls.

    A part continues the latest call of its index, unless it has another id or names a tool again.
    """
    calls: list[Json] = []
    for part in parts:
        function, index, id = part.get("function") or {}, part.get("index"), part.get("id")
        call = next((one for one in reversed(calls) if index in (None, one["index"])), None)
        if call is None or (function.get("name") and (id != call["id"] if id else index is None)):
            empty = {"name": "", "arguments": ""}
            calls.append(call := {"id": id or new_id(), "index": index, "function": empty})
        call["function"]["name"] = function.get("name") or call["function"]["name"]
        call["function"]["arguments"] += function.get("arguments") or ""
        call[SIGNATURE] = part.get(SIGNATURE) or call.get(SIGNATURE)
    return calls


def _whole_details(parts: list[Json]) -> list[Json]:
    """OpenRouter streams a block of reasoning as several, and its signature holds only for the whole text."""
    blocks: list[Json] = []
    for part in parts:
        last = blocks[-1] if blocks else {}
        same = all(last.get(key) == part.get(key) for key in ("type", "index"))
        if same and part.get("type") == "reasoning.text":
            text = (last.get("text") or "") + (part.get("text") or "")
            last |= {key: value for key, value in part.items() if value} | {"text": text}
        else:
            blocks.append(dict(part))
    return blocks
