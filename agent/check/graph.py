"""The investigation: the model queries until it has an answer or reaches a limit, and then writes its report."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypedDict

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.check.answer import Answer, checked
from agent.check.case import Case
from agent.check.style import CheckStyle
from agent.meter import Meter
from agent.models import Models
from agent.task.fitting import fenced
from automations.model.checks.limits import MAX_TOOL_CALLS, WRITE_AFTER, allowed
from automations.model.workspace.credits import Model
from automations.sources.material import Piece
from automations.support.errors import Failure, Invalid


class State(TypedDict, total=False):
    talk: list[BaseMessage]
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
        graph = StateGraph(State, context_schema=Context)
        graph.add_node("think", _think)
        graph.add_node("act", _act)
        graph.add_edge(START, "think")
        graph.add_edge("act", "think")
        self._graph = graph.compile()

    async def answer(self, context: Context) -> Answer:
        steps = 2 * (MAX_TOOL_CALLS + context.style.rejections + 2)
        start = State(talk=[], calls=0, rejections=0)
        state = await self._graph.ainvoke(start, {"recursion_limit": steps}, context=context)
        answer: Answer = state["answer"]
        return answer


async def _think(state: State, runtime: Runtime[Context]) -> Command[Literal["act", "think"]]:
    context, case, talk = runtime.context, runtime.context.case, state["talk"]
    last = state["calls"] >= MAX_TOOL_CALLS or context.seconds_left <= 0
    if last and not case.grounds:
        raise _nothing_checked(case)
    said = await context.style.ask(case, context.models, context.model, context.meter, talk, last=last)
    if (said.tool_calls or said.invalid_tool_calls) and not last:
        return Command(goto="act", update={"talk": [*talk, said]})
    try:
        return Command(update={"answer": checked(said.text, case)})
    except Invalid as error:
        if state["rejections"] >= context.style.rejections:
            if not case.grounds:
                raise _nothing_checked(case) from None
            raise Failure(f"The model's report was rejected. {error}", permanent=True) from None
        talk = [*talk, AIMessage(said.text or "…"), HumanMessage(f"That report was rejected. {error}")]
        return Command(goto="think", update={"talk": talk, "rejections": state["rejections"] + 1})


async def _act(state: State, runtime: Runtime[Context]) -> State:
    context, case, talk, made = runtime.context, runtime.context.case, list(state["talk"]), state["calls"]
    asked, tools = talk[-1], {tool.name: tool for tool in case.tools()}
    assert isinstance(asked, AIMessage)
    calls: list[Any] = [*asked.tool_calls, *asked.invalid_tool_calls]
    for call in calls:
        try:
            if made >= MAX_TOOL_CALLS or context.seconds_left <= 0:
                raise Invalid("Not run: the limit has been reached.")
            made += 1
            context.meter.tool_call()
            if call["name"] not in tools or not isinstance(call["args"], dict):
                raise Invalid(f"The tools are {', '.join(tools)}, and each takes a JSON object.")
            async with asyncio.timeout(context.seconds_left):
                text = await tools[call["name"]].use(call["args"])
        except TimeoutError:
            text = "Stopped: the time for queries is over."
        except Invalid as error:
            text = f"That failed. {error}"
        talk.append(ToolMessage(fenced([Piece(str(call["name"]), [text])]), tool_call_id=call["id"]))
    return State(talk=talk, calls=made)


def _nothing_checked(case: Case) -> Failure:
    """An outage is retried. A model that cannot write a query would only fail again, at the same cost."""
    errors = [step.error for step in case.trail if step.error]
    cause = f"The last one failed: {errors[-1].splitlines()[0]}" if errors else "The model ran none."
    return Failure(
        f"No query of the data succeeded. {cause}", permanent=case.outage.permanent if case.outage else True
    )
