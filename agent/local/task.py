"""How the small local model is asked to do a task: with no tools, an example, and a bound on its answer."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.local.mending import mended
from agent.local.summaries import summary
from agent.task.answers import VERDICT
from agent.task.style import Ask, Summary, TaskStyle
from automations.model.execution.runs import Run
from automations.sources.ledger import Ledger
from automations.sources.material import Material, Piece
from prompts import prompt

MAX_ANSWER_TOKENS = 700


class LocalTask(TaskStyle):
    caveat = True
    keeps_items = False
    passages = 3  # a small model is distracted by more
    parts_at_once = 1
    stops_by_itself = False
    rewrites = False
    one_word: Mapping[str, Any] = {"max_tokens": 8, "temperature": 0}
    verdict_rule = "Answer in JSON."

    def system(self, material: Material) -> str:
        return prompt("task")

    def with_citing_rule(self, material: Material, task: str) -> list[str]:
        if _taught(material.run):
            return [task, prompt("task_example_rule")]
        return super().with_citing_rule(material, task)

    async def summary(self, material: Material, pieces: Sequence[Piece], ask: Ask) -> Summary | None:
        return await summary(material, pieces, ask)

    def examples(self, run: Run) -> list[BaseMessage]:
        request = f"{prompt('task_example')}\n\n{prompt('task_example_rule')}"
        return [HumanMessage(request), AIMessage(prompt("task_example_answer"))] if _taught(run) else []

    def options(self, run: Run, *, final: bool) -> dict[str, Any]:
        options: dict[str, Any] = {"max_tokens": MAX_ANSWER_TOKENS, "temperature": 0.2}
        if final and run.task.condition:
            options["extra_body"] = {
                "response_format": {"type": "json_schema", "json_schema": {"schema": VERDICT}}
            }
        return options

    def mended(self, text: str, ledger: Ledger) -> str:
        return mended(text, ledger)


def _taught(run: Run) -> bool:
    """The local model ignores a rule about citation markers, but follows an example of them."""
    return bool(run.task.channels) and not run.task.condition
