"""Whether a server left out part of a request without saying so, as Ollama does. Its count of tokens shows it."""

import re
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage

LEAST_KEPT = 1_024  # tokens; no server cuts a request down to fewer
MOST_CHARACTERS = 6  # to a token; English prose has four to five
USUAL_CHARACTERS = 4
# Ollama's context is a power of two. It keeps all of that, or all but one, or half and two more.
_KEPT = {2**power + offset for power in range(10, 19) for offset in (-1, 0, 2)}
_WORD = re.compile(r"[^\W\d_]+|\d{1,3}")  # tokenizers do not join two of these


def cut_to(messages: Sequence[BaseMessage], answer: AIMessage) -> int | None:
    """How many tokens the server read, if that was not the whole request."""
    if not (usage := answer.usage_metadata) or not (read := usage["input_tokens"]):
        return None
    if (cached := usage.get("input_token_details", {}).get("cache_read") or 0) > read:
        read += cached  # this gateway counts the two apart
    text = "\n".join(message.text for message in messages)
    if read in _KEPT:
        ollama = answer.response_metadata.get("system_fingerprint") == "fp_ollama"
        return read if ollama or len(text) // USUAL_CHARACTERS > read else None
    too_few = len(text) // MOST_CHARACTERS > max(read, LEAST_KEPT) and len(_WORD.findall(text)) > read
    return read if too_few else None
