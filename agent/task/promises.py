"""Telling a result from a promise of one, in any language.

An ordinary answer shows by itself that the work was done: it cites what was read, gives a verdict, or is long.
Where there was nothing to read, the model marks it as finished. Only the rest cost a second, small call.
"""

import re

from langchain_core.messages import HumanMessage, SystemMessage

from agent.task.fitting import fenced
from agent.task.work import Work
from automations.sources.ledger import MARKER
from automations.sources.material import Piece
from automations.support.text import clipped
from prompts import prompt

FINISHED = "<finished/>"
MAX_PROMISE = 600  # characters: room for a plan of several steps
MAX_INSTRUCTION = 2_000  # characters of the task that the second call is shown
A_RESULT = ("Sum up #office.", "The lift is stuck.")
_FINISHED = re.compile(r"\s{0,4}`?</?finished ?/?>`?", re.IGNORECASE)


def rules(work: Work) -> list[str]:
    """What the model is told about marking its answer as finished."""
    return [prompt("task_finished", mark=FINISHED)] if _has_nothing_to_read(work) else []


def unmarked(text: str) -> str:
    return _FINISHED.sub("", text)


async def is_promise(work: Work, text: str) -> bool:
    """`text` is as the model wrote it."""
    words = unmarked(text).strip()
    if not MARKER.sub("", words).strip():
        return True
    marked = words != text.strip() and _has_nothing_to_read(work)
    if marked or len(words) > MAX_PROMISE or (work.ledger.sources and MARKER.search(words)):
        return False
    # A very small model calls every reply pending, and good results must not be lost to that.
    return await _is_pending(work, work.run.task.instruction, words) and not await _is_pending(
        work, *A_RESULT
    )


async def _is_pending(work: Work, instruction: str, reply: str) -> bool:
    request = f"The task:\n{clipped(instruction, MAX_INSTRUCTION)}\n\n{fenced([Piece('The reply', [reply])])}"
    messages = [SystemMessage(prompt("task_verdict")), HumanMessage(request)]
    verdict = await work.models.ask(work.model, messages, work.meter, **work.style.one_word)
    return re.findall("result|pending", verdict.text.lower())[:1] == ["pending"]


def _has_nothing_to_read(work: Work) -> bool:
    task = work.run.task
    return not (work.ledger.sources or task.uses_web or task.connectors or task.condition)
