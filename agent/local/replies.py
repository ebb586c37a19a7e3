"""How the small local model is asked about a reply to a result."""

from contextlib import suppress
from typing import Any

from agent.chat import finding, knowledge
from agent.chat.exchange import Exchange
from agent.chat.results import as_material
from agent.chat.tools import SearchCall
from automations.model.execution.runs import Run
from automations.support.errors import NotFound

MAX_ITEM = 99
KINDS = ["question", "feedback", "missing", "review", "other"]
SORTED = {
    "type": "object",
    "properties": {"kind": {"enum": KINDS}, "item": {"enum": list(range(MAX_ITEM + 1))}},
    "required": ["kind", "item"],
    "additionalProperties": False,
}


async def call_for(exchange: Exchange, run: Run, kind: str) -> tuple[str, dict[str, Any]] | None:
    """The tool and arguments for what the local model took a reply to be. Its wish is kept in its own words."""
    if kind == "missing":
        for words in sorted(await finding.named_in(exchange, exchange.turn.text), key=len, reverse=True)[:1]:
            named = [one.id for one in await finding.matching(exchange, words)]
            if named and run.automation not in named:
                return "manage", {"action": "history", "automation": words}
    calls: dict[str, tuple[str, dict[str, Any]]] = {
        "feedback": ("draft", {"changes": run.automation, "also": exchange.turn.text}),
        "review": ("draft", {"changes": run.automation, "review_before_posting": True}),
        "missing": ("manage", {"action": "history", "automation": run.automation}),
    }
    return calls.get(kind)


async def material_for(exchange: Exchange, run: Run, item: int) -> str:
    """For the local model, which reads slowly: one item with its own sources, if the question names one."""
    found = [as_material(exchange, run, item)]
    if not (item or exchange.turn.place.thread):  # outside a thread, the question may be about anything
        with suppress(NotFound):
            found.append(await knowledge.search_documents(exchange, SearchCall(query=exchange.turn.text)))
    return "\n\n".join(found)
