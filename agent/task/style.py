"""How a capable model is asked to do a task. `agent.local.task` overrides what a small one needs otherwise."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage

from automations.model.execution.runs import Run
from automations.sources.ledger import Ledger
from automations.sources.material import Material, Piece
from prompts import prompt

CONCLUDE = "conclude"  # the tool with which a verdict on a condition is given
Ask = Callable[..., Awaitable[AIMessage]]  # `Models.ask`, with the model and the meter filled in


class Summary(NamedTuple):
    text: str  # with markers
    final: bool  # it is the result, and not notes to write that from
    rest: list[Piece]  # the material that it does not stand for


class TaskStyle:
    caveat = False  # whether its results are marked as a small model's
    keeps_items = True  # whether it is asked what is open and settled, and to sort messages by theme
    passages = 8  # a few thousand tokens: cheap enough to hand over before knowing that they are needed
    parts_at_once = 4  # when condensing
    stops_by_itself = True  # so notes that were cut off mean that their part was too long
    rewrites = True  # whether a summary that leaves out most of the material is worth sending back
    one_word: Mapping[str, Any] = {}  # the options of a request whose answer is one word
    verdict_rule = f"Answer by calling `{CONCLUDE}`."

    def system(self, material: Material) -> str:
        tools = any(tool.name != CONCLUDE for tool in material.tools)
        return "\n\n".join(map(prompt, ("task", "task_files", *(["task_tools"] if tools else []))))

    def with_citing_rule(self, material: Material, task: str) -> list[str]:
        return [prompt("task_citing"), task] if material.ledger.sources else [task]

    async def summary(self, material: Material, pieces: Sequence[Piece], ask: Ask) -> Summary | None:
        """For a model that cannot summarise the whole material at once."""
        return None

    def examples(self, run: Run) -> list[BaseMessage]:
        return []

    def options(self, run: Run, *, final: bool) -> dict[str, Any]:
        return {"reasoning_effort": run.spec.reasoning_effort}

    def mended(self, text: str, ledger: Ledger) -> str:
        return text
