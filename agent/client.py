"""`ChatOpenAI`, with what other providers add to Chat Completions and need to be sent back."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, message_chunk_to_message
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI

from agent.final import final_text
from automations.runs.live import FRAME_SECONDS

# DeepSeek's, vLLM's and OpenRouter's reasoning. A tool's answer is refused, or answered worse, without it.
REASONING = ("reasoning_content", "reasoning", "reasoning_details")
SIGNATURE = "extra_content"  # Gemini's, on a tool call
KEPT = "to_send_back"


class Client(ChatOpenAI):
    async def answer(
        self, messages: Sequence[BaseMessage], options: dict[str, Any], on_text: Callable[[str], None] | None
    ) -> AIMessage:
        if on_text is None:
            return await self.ainvoke(messages, **options)
        if not self.use_responses_api:
            options = {**options, "stream_usage": True}
        whole, fresh, shown_at = AIMessageChunk(content=""), list[AIMessageChunk](), 0.0
        async for chunk in self.astream(messages, **options):
            fresh.append(chunk)
            if chunk.text and time.monotonic() - shown_at >= FRAME_SECONDS / 2:
                whole, fresh, shown_at = whole + fresh, [], time.monotonic()
                on_text(final_text(whole).encode(errors="replace").decode())
        answer = message_chunk_to_message(whole + fresh)
        assert isinstance(answer, AIMessage)
        if not {"finish_reason", "status"} & answer.response_metadata.keys():  # the stream broke off
            answer.response_metadata["finish_reason"] = "error"
        return answer

    def _create_chat_result(self, response: Any, generation_info: dict[str, Any] | None = None) -> ChatResult:
        result = super()._create_chat_result(response, generation_info)
        given = response.choices[0].message.model_dump(warnings=False)
        result.generations[0].message.additional_kwargs[KEPT] = _to_send_back(given)
        return result

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], default_chunk_class: type, base_generation_info: dict[str, Any] | None
    ) -> ChatGenerationChunk | None:
        delta = (chunk.get("choices") or [{}])[0].get("delta") or {}
        converted = super()._convert_chunk_to_generation_chunk(chunk, AIMessageChunk, base_generation_info)
        if converted and (kept := _to_send_back(delta)):
            converted.message.additional_kwargs[KEPT] = kept
        if converted and delta.get("refusal"):
            converted.message.additional_kwargs["refusal"] = delta["refusal"]
        return converted

    def _get_request_payload(self, input_: Any, *, stop: list[str] | None = None, **options: Any) -> Any:
        payload = super()._get_request_payload(input_, stop=stop, **options)
        for message, sent in zip(
            self._convert_input(input_).to_messages(), payload.get("messages", ()), strict=False
        ):
            for piece in message.additional_kwargs.get(KEPT, ()):
                for field in piece.keys() & REASONING:
                    sent[field] = sent[field] + piece[field] if field in sent else piece[field]
                for call in sent.get("tool_calls", ()):
                    if call["id"] in piece["signatures"]:
                        call[SIGNATURE] = piece["signatures"][call["id"]]
        return payload


def _to_send_back(message: dict[str, Any]) -> list[dict[str, Any]]:
    """One piece, or none. Streamed pieces add up as a list, so langchain does not merge what is inside them."""
    kept = {field: message[field] for field in REASONING if message.get(field) is not None}
    signatures = {
        call["id"]: call[SIGNATURE] for call in message.get("tool_calls") or () if call.get(SIGNATURE)
    }
    return [{**kept, "signatures": signatures}] if kept or signatures else []
