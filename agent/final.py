"""What of a model's message is its answer, and whether that answer is whole."""

import re

from langchain_core.messages import AIMessage

from automations.model.workspace.credits import Model
from automations.support.errors import Failure, ProviderFailure
from automations.support.text import clipped

MAX_REFUSAL = 300  # characters that are quoted
WRITTEN_CALL = "It wrote a tool call as text. Switch on tool calling in its server, or choose another model."

# A server with no parser for its model's format leaves the reasoning, or a tool call, in the text.
_CODE = r"(?P<code>```.*?```|`[^`\n]*`)"
_THOUGHTS = r"(?:seed:|mm:)?think(?:ing)?|thought|reasoning"
_OPENS = re.compile(rf"\s*(?:<(?:{_THOUGHTS})>|\[THINK\]|◁think▷|<\|channel\|>analysis)", re.IGNORECASE)
_END = rf"</(?:{_THOUGHTS})>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>"
_CLOSES = re.compile(_END, re.IGNORECASE)
_TAG = re.compile(rf"{_CODE}|(?P<opening><(?:{_THOUGHTS})>)|{_END}", re.IGNORECASE | re.DOTALL)
_CALL = re.compile(
    rf"{_CODE}|<(?:\w+:)?(?:tool_calls?|function_calls?|tool_use)>\s*(?:[{{\[<]|[\w.-]+\s*[\n<({{]|\Z)"
    r"|<function=|<invoke name=|\[TOOL_CALLS\]|<\|python_tag\|>|<[|｜](?:tool[_▁]call|DSML)|to=functions\.",
    re.DOTALL,
)
_BARE_CALL = re.compile(
    r'(?:```\w*\s*)?\[?\s*\{\s*(?:"type":\s*"function",\s*)?"name":\s*"[\w.-]+",\s*"(?:arguments|parameters)":'
    r"|```tool_(?:call|code)"
)


def final_text(message: AIMessage) -> str:
    """The answer without commentary or reasoning.

    A tag in code, or in the middle of the answer, is part of the answer and stays.
    """
    blocks = [message.content] if isinstance(message.content, str) else message.content
    text = "".join(
        block if isinstance(block, str) else block.get("text", "")
        for block in blocks
        if isinstance(block, str) or (block.get("type") == "text" and block.get("phase") != "commentary")
    )
    if not _OPENS.match(text):  # the chat template may have written the opening tag
        first = next((tag for tag in _TAG.finditer(text) if not tag["code"]), None)
        return text[first.end() :].lstrip() if first and not first["opening"] else text
    while _OPENS.match(text):
        closing = _CLOSES.search(text)
        text = text[closing.end() :].lstrip() if closing else ""
    return text


def is_written_call(text: str) -> bool:
    """Whether the text holds a tool call that the server did not recognise as one."""
    return bool(_BARE_CALL.match(text.strip())) or any(not one["code"] for one in _CALL.finditer(text))


def cut_off(answer: AIMessage) -> bool:
    """Whether the model ran out of room before it had finished."""
    facts = answer.response_metadata
    return facts.get("finish_reason") == "length" or facts.get("status") == "incomplete"


def require_whole(answer: AIMessage, model: Model) -> None:
    """A filtered or broken answer comes with status 200, and with the text that had been written by then."""
    facts, name = answer.response_metadata, f'"{model.name}"'
    reason = str((facts.get("incomplete_details") or {}).get("reason") or facts.get("finish_reason")).lower()
    refusals = [block.get("refusal") for block in answer.content if isinstance(block, dict)]
    refusal = answer.additional_kwargs.get("refusal") or "".join(filter(None, refusals))
    if refusal or reason == "refusal":
        said = clipped(refusal, MAX_REFUSAL).encode(errors="replace").decode()
        raise Failure(f"The model {name} declined to answer{f': {said}' if said else '.'}", permanent=True)
    if reason.startswith("content_filter") or reason in ("safety", "recitation", "prohibited_content"):
        raise filtered(model)
    broken = (
        reason in ("error", "abort", "insufficient_system_resource") or "malformed_function_call" in reason
    )
    if broken or facts.get("status") in ("failed", "cancelled", "in_progress"):
        raise ProviderFailure(f"The provider of the model {name} broke off in the middle of its answer.")


def filtered(model: Model) -> Failure:
    return Failure(
        f'The provider\'s content filter stopped the model "{model.name}", so there is no whole answer.',
        permanent=True,
    )
