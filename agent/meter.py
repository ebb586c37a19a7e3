"""Counts what a run or a chat turn uses, and ends one that would go on for ever."""

from automations.model.execution.results import Usage
from automations.model.execution.runs import MAX_TOKENS
from automations.model.workspace.credits import Model
from automations.people.charges import Bill
from automations.people.prices import Tokens
from automations.support.errors import Failure

# Room for a month of a busy channel condensed in parts, or for twenty tasks that each use tools.
MAX_MODEL_CALLS = 200
MAX_TOOL_CALLS = 200


class Meter:
    def __init__(self, before: Usage | None = None, bill: Bill | None = None) -> None:
        self.usage = Usage()
        self._bill = bill
        self._before = before or self.usage

    def model_call(self) -> None:
        _require(self._before.model_calls + self.usage.model_calls, MAX_MODEL_CALLS, "model calls")
        _require(self._before.tokens + self.usage.tokens, MAX_TOKENS, "tokens")
        self.usage += Usage(model_calls=1)

    def tool_call(self) -> None:
        _require(self._before.tool_calls + self.usage.tool_calls, MAX_TOOL_CALLS, "tool calls")
        self.usage += Usage(tool_calls=1)

    async def answered(self, model: Model, name: str, tokens: Tokens | None) -> None:
        """`name` is the provider's for the model that answered. Some providers count no tokens."""
        if tokens:
            self.usage += Usage(input_tokens=tokens.read, output_tokens=tokens.written)
        if self._bill:
            await self._bill.add(model, name, tokens)


def _require(used: int, limit: int, what: str) -> None:
    if used >= limit:
        raise Failure(
            f"It reached the limit of {limit:,} {what} for one run. Narrow the task or its sources.",
            permanent=True,
            own=True,
        )
