"""What the model answered, and whether that is a result or has to be sent back."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace

from langchain_core.messages import AIMessage

from agent.final import cut_off, is_written_call
from agent.task import attachments, items, numbers, promises, style
from agent.task.citing import Citations
from agent.task.coverage import coverage
from agent.task.work import Work
from automations.checks.tables import claims
from automations.model.execution.tools import Arguments, Tool
from automations.sources.ledger import MARKER
from automations.support.errors import Invalid

MAX_NAMED = 10  # invented sources, in the message that sends an answer back
# The finding comes first, so that a model has looked before it decides.
VERDICT = {
    "type": "object",
    "properties": {"finding": {"type": "string"}, "met": {"type": "boolean"}},
    "required": ["finding", "met"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class Answer:
    text: str
    met: bool | None = None  # its verdict on the task's condition
    cut_off: bool = False
    hollow: bool = False  # it has no words of its own, only promises the work, or is a tool call in words

    @property
    def message(self) -> AIMessage:
        verdict = {"finding": self.text, "met": self.met}
        return AIMessage(self.text if self.met is None else json.dumps(verdict, ensure_ascii=False))


async def _too_early(_: Arguments) -> str:
    raise Invalid('Call this by itself, after any other tools, with "finding" and a boolean "met".')


# A tool and not a response format, which many servers cannot combine with other tools.
CONCLUDE = Tool(style.CONCLUDE, "Give your answer, and whether the condition is met.", VERDICT, _too_early)


def answer_of(work: Work, message: AIMessage) -> Answer | None:
    """The model's answer, or None if it calls tools instead."""
    calls = [*message.tool_calls, *message.invalid_tool_calls]
    if work.run.task.condition:
        given: object = calls[0]["args"] if [call["name"] for call in calls] == [CONCLUDE.name] else None
        with suppress(ValueError, RecursionError):
            given = given if calls else json.loads(message.text)
        match given:
            case {"finding": str(finding), "met": bool(met)}:
                return Answer(finding.encode(errors="replace").decode(), met)
    return None if calls else Answer(message.text, cut_off=cut_off(message))


def citations(work: Work) -> Citations:
    """Passages that merely came up in a search do not make a task one about its sources."""
    task = work.run.task
    patterns = not (task.uses_web or task.compared)
    return Citations(work.ledger, task.instruction, check_links=work.readings.grounded, patterns=patterns)


def is_silenced(work: Work, answer: Answer) -> bool:
    """An end condition that is not met silences nothing."""
    return answer.met is False and bool(work.run.task.only_if)


async def judged(work: Work, answer: Answer) -> Answer:
    """A verdict on a condition was given on purpose, so only an empty one is hollow."""
    if work.known and items.separated(answer.text)[1] is not None:
        return replace(answer, text=promises.unmarked(answer.text))
    if answer.met is not None:
        hollow = not (is_silenced(work, answer) or MARKER.sub("", answer.text).strip())
    else:
        hollow = not answer.cut_off and await promises.is_promise(work, answer.text)
    return replace(answer, text=promises.unmarked(answer.text), hollow=hollow or is_written_call(answer.text))


def unchecked(work: Work, answer: Answer) -> bool:
    """Whether the model says that the condition is not met, without having read anything."""
    task = work.run.task
    return answer.met is False and bool(task.uses_web or task.connectors) and not work.readings.grounded


def complaint(work: Work, answer: Answer) -> str | None:
    """What to tell the model, if its answer has to be sent back."""
    if is_written_call(answer.text):
        return "That call was not made, because it came as text. Call the tool properly, or give the result."
    if answer.hollow:
        return "That is not a result, and nobody can reply to you. Do the task now, and give the result."
    if work.run.task.condition and answer.met is None:
        return 'Answer with "finding" and "met", as you were asked to.'
    if unchecked(work, answer):
        return "You have not read anything yet. Use the tools to check, then answer."
    if is_silenced(work, answer):
        return None
    check = citations(work)
    check.linked(attachments.separated(answer.text)[0])
    if invented := list(dict.fromkeys(check.invented))[:MAX_NAMED]:
        return (
            f"These are not in the material: {' '.join(invented)}. Write the whole answer again. Cite only "
            "markers and links that you were given, and leave out what they do not support."
        )
    if figures := numbers.unsupported(work, items.separated(answer.text)[0]):
        return claims.complaint(figures)
    return coverage(work, answer.text).complaint if work.style.rewrites and not answer.cut_off else None
