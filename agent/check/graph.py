"""The investigation: the model queries until it has an answer or reaches a limit, and then writes its report."""

import asyncio
from dataclasses import dataclass
from datetime import datetime

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.types import Command

from agent.check.answer import Answer, checked
from agent.check.case import Case
from agent.check.style import CheckStyle
from agent.loop import ACT, THINK, Call, Talk, ToolLoop, calls_in, report, use_tool
from agent.meter import Meter
from agent.models import Models
from agent.task.fitting import fenced
from automations.model.checks.limits import MAX_TOOL_CALLS, WRITE_AFTER, allowed
from automations.model.workspace.credits import Model
from automations.runs.live import Broadcast
from automations.sources.material import Piece
from automations.support.errors import Failure, Invalid


class State(Talk, total=False):
    calls: int
    rejections: int
    answer: Answer


@dataclass(frozen=True)
class Context:
    case: Case
    models: Models
    model: Model
    meter: Meter
    style: CheckStyle

    @property
    def write_at(self) -> datetime:
        return self.case.began + allowed(WRITE_AFTER, local=self.case.run.local_model)

    @property
    def seconds_left(self) -> float:
        return (self.write_at - self.case.service.clock()).total_seconds()


class Investigation:
    def __init__(self) -> None:
        self._loop = ToolLoop(State, {THINK: _think}, _use)

    async def answer(self, context: Context) -> Answer:
        broadcast = Broadcast(context.case.service, context.case.run.id)
        return (await self._loop.run(State(talk=[], calls=0, rejections=0), context, broadcast))["answer"]


async def _think(state: State, context: Context) -> Command[str]:
    case, talk = context.case, state["talk"]
    last = state["calls"] >= MAX_TOOL_CALLS or context.seconds_left <= 0
    if last and not case.grounds:
        raise _nothing_checked(case)
    report("Writing the report" if last else "Investigating")
    said = await context.style.ask(case, context.models, context.model, context.meter, talk, last=last)
    if calls_in(said) and not last:
        return Command(goto=ACT, update={"talk": [*talk, said]})
    try:
        return Command(update={"answer": checked(said.text, case)})
    except Invalid as error:
        if state["rejections"] >= context.style.rejections:
            if not case.grounds:
                raise _nothing_checked(case) from None
            raise Failure(f"The model's report was rejected. {error}", permanent=True) from None
        talk = [*talk, AIMessage(said.text or "…"), HumanMessage(f"That report was rejected. {error}")]
        return Command(goto=THINK, update={"talk": talk, "rejections": state["rejections"] + 1})


async def _use(state: State, context: Context, call: Call) -> Command[str]:
    made = state["calls"]
    try:
        if made >= MAX_TOOL_CALLS or context.seconds_left <= 0:
            raise Invalid("Not run: the limit has been reached.")
        made += 1
        context.meter.tool_call()
        async with asyncio.timeout(context.seconds_left):
            text = await use_tool(context.case.tools(), call)
    except TimeoutError:
        text = "Stopped: the time for queries is over."
    except Invalid as error:
        text = f"That failed. {error}"
    answer = ToolMessage(fenced([Piece(call.name, [text])]), tool_call_id=call.id)
    return Command(update=State(talk=[*state["talk"], answer], calls=made))


def _nothing_checked(case: Case) -> Failure:
    """The failure of a run in which no query worked.

    An outage is retried, but a model that cannot write a query would only fail again, at the same cost.
    """
    errors = [step.error for step in case.trail if step.error]
    cause = f"The last one failed: {errors[-1].splitlines()[0]}" if errors else "The model ran none."
    return Failure(
        f"No query of the data succeeded. {cause}", permanent=case.outage.permanent if case.outage else True
    )
