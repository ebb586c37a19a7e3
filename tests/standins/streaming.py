"""A whole answer as the events in which Chat Completions or Responses would stream it."""

import re


def events(whole, request):
    return _of_response(whole) if whole["object"] == "response" else _of_completion(whole, request)


def _pieces(text):
    return re.findall(r"\s*\S+|\s+", text or "")


def _of_completion(whole, request):
    def chunk(delta, reason=None):
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    (choice,) = whole["choices"]
    head = {**whole, "object": "chat.completion.chunk", "usage": None}
    message = choice["message"]
    yield chunk({"role": "assistant", "content": ""})
    for field in ("reasoning_content", "reasoning", "refusal", "content"):
        yield from (chunk({field: piece}) for piece in _pieces(message.get(field)))
    for detail in message.get("reasoning_details", []):
        yield chunk({"reasoning_details": [detail]})
    for index, call in enumerate(message.get("tool_calls", [])):
        if any("extra_content" in one for one in message["tool_calls"]):  # Gemini: whole, and with no index
            yield chunk({"tool_calls": [call]})
            continue
        yield chunk(
            {"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]}
        )
        for piece in _pieces(call["function"]["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, choice["finish_reason"])
    if request.get("stream_options", {}).get("include_usage"):
        yield {**head, "choices": [], "usage": whole["usage"]}


def _of_response(whole):
    yield {"type": "response.created", "response": {**whole, "status": "in_progress", "output": []}}
    for index, item in enumerate(whole["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        empty = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(item["type"], {})
        yield {"type": "response.output_item.added", "output_index": index, "item": {**item, **empty}}
        for piece in _pieces(item.get("arguments")):
            yield {"type": "response.function_call_arguments.delta", **at, "delta": piece}
        for number, part in enumerate(item.get("content", [])):
            within = {**at, "content_index": number}
            if part["type"] == "refusal":
                yield {"type": "response.refusal.done", **within, "refusal": part["refusal"]}
                continue
            for piece in _pieces(part["text"]):
                yield {"type": "response.output_text.delta", **within, "delta": piece}
            yield {"type": "response.output_text.done", **within, "text": part["text"]}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{whole['status']}", "response": whole}
