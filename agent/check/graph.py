"""The investigation: the model queries until it has an answer or reaches a limit, and then writes its report."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypedDict

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.check.answer import Answer, checked
from agent.check.case import Case
from agent.local import check
from agent.local.questions import Questioner
from agent.meter import Meter
from agent.models import Models
from agent.task.fitting import fenced
from agent.task.material import Piece
from automations.model.checks import rules
from automations.model.checks.limits import MAX_TOOL_CALLS, WRITE_AFTER, allowed
from automations.model.messaging.words import moment
from automations.model.workspace.credits import Model
from automations.support.errors import Failure, Invalid
from prompts import prompt

MAX_REJECTIONS = 2
WRITE_NOW = "No more tool calls are possible. Write the report now, from what you have."
STARTING_QUERIES = "You may adapt the starting queries or go beyond them."
OPEN_FINDINGS = "Repeat each open finding that still holds, or it counts as resolved."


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

    @property
    def write_at(self) -> datetime:
        return self.case.began + allowed(WRITE_AFTER, local=self.model.local)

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
        steps = 2 * (MAX_TOOL_CALLS + MAX_REJECTIONS + 2)
        start = State(talk=[], calls=0, rejections=0)
        state = await self._graph.ainvoke(start, {"recursion_limit": steps}, context=context)
        answer: Answer = state["answer"]
        return answer


async def _think(state: State, runtime: Runtime[Context]) -> Command[Literal["act", "think"]]:
    context, case, talk = runtime.context, runtime.context.case, state["talk"]
    last = state["calls"] >= MAX_TOOL_CALLS or context.seconds_left <= 0
    if last and not case.grounds:
        raise _nothing_checked(case)
    if context.model.local:
        said = await check.ask(Questioner(context.models, context.model, context.meter), case, last=last)
    else:
        talk = talk or [SystemMessage(_instructions(case)), HumanMessage(_request(case))]
        talk = [*talk, HumanMessage(WRITE_NOW)] if last else talk
        said = await context.models.ask(
            context.model,
            talk,
            context.meter,
            tools=[tool.schema for tool in case.tools()],
            tool_choice="none" if last else None,
            reasoning_effort=case.run.spec.reasoning_effort,
        )
    if (said.tool_calls or said.invalid_tool_calls) and not last:
        return Command(goto="act", update={"talk": [*talk, said]})
    try:
        return Command(update={"answer": checked(said.text, case)})
    except Invalid as error:
        if state["rejections"] >= MAX_REJECTIONS or context.model.local:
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


def _instructions(case: Case) -> str:
    """Rules, starting queries and open findings are explained only to a run that has them."""
    parts = [
        prompt("check", calls=MAX_TOOL_CALLS),
        prompt("check_rules") if case.values else "",
        STARTING_QUERIES if case.check.queries else "",
        OPEN_FINDINGS if case.state.open else "",
    ]
    return "\n\n".join(filter(None, parts))


def _request(case: Case) -> str:
    check, run = case.check, case.run
    pieces = [Piece("The datasets", [case.overview])]
    for value, step in zip(case.values, case.trail, strict=False):
        outcome = "tripped" if value.tripped else "broke" if value.number is None else "holds"
        title = f"Pinned rule {rules.finding(value).key}, which {outcome}"
        pieces.append(Piece(title, [rules.sentence(value), step.sql, case.shown(step)]))
    pieces += [Piece(f"Starting query: {query.name}", [query.sql]) for query in check.queries]
    if case.state.open:
        # Even without Use previous runs: a finding that is not recognised would be announced again.
        pieces.append(Piece("Open findings", [f"{one.key}: {one.title}" for one in case.state.open]))
    request = [fenced(pieces), f"It is {moment(run.due, run.zone)} ({run.zone}). The goal:\n{check.goal}"]
    if check.report_instructions:
        request.append(f"How to write the report:\n{check.report_instructions}")
    return "\n\n".join(request)
