"""Counts what a run or a chat turn uses, and ends one that would go on for ever."""

from automations.model.execution.runs import MAX_TOKENS, Usage
from automations.support.errors import Failure

# Room for a month of a busy channel condensed in parts, or for twenty tasks that each use tools.
MAX_MODEL_CALLS = 200
MAX_TOOL_CALLS = 200


class Meter:
    def __init__(self, before: Usage | None = None) -> None:
        self.usage = Usage()
        self._before = before or self.usage

    def model_call(self) -> None:
        _require(self._before.model_calls + self.usage.model_calls, MAX_MODEL_CALLS, "model calls")
        _require(self._before.tokens + self.usage.tokens, MAX_TOKENS, "tokens")
        self.usage += Usage(model_calls=1)

    def tool_call(self) -> None:
        _require(self._before.tool_calls + self.usage.tool_calls, MAX_TOOL_CALLS, "tool calls")
        self.usage += Usage(tool_calls=1)

    def tokens(self, read: int, written: int) -> None:
        self.usage += Usage(input_tokens=read, output_tokens=written)


def _require(used: int, limit: int, what: str) -> None:
    if used >= limit:
        raise Failure(
            f"It reached the limit of {limit:,} {what} for one run. Narrow the task or its sources.",
            permanent=True,
            own=True,
        )
