"""Answers one chat turn: the model thinks, code acts, and the model is asked again only if it has more to learn."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal, TypedDict

from langchain_core.messages import AIMessage, AnyMessage, ToolCall, ToolMessage
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.runtime import Runtime
from pydantic import ValidationError

from agent.chat import attachments, checks, drafting, knowledge, managing, results, tools
from agent.chat.exchange import Exchange, Question
from agent.chat.replies import reply_of
from agent.chat.timing import Unreadable
from agent.meter import Meter
from agent.models import Models, cut_off
from agent.styles import styles_of
from automations.drafts.chat import OpenTurn
from automations.model.definition.parsing import explained
from automations.model.messaging.card import Card
from automations.model.messaging.conversations import Reply
from automations.store.context import Service
from automations.support.errors import DaybookError, Failure, Invalid

MAX_ROUNDS = 8  # model calls in a turn: several searches and an answer
MAX_CALLS = 20  # tool calls in one round
MAX_CORRECTIONS = 1  # rounds in which the model may mend a call; after that the person knows better
TOO_LONG = "I stopped before I had an answer, because it was taking too many steps. Try a narrower request."


async def _say(exchange: Exchange, call: tools.SayCall) -> str:
    exchange.said.append(call.text)
    exchange.asking |= call.needs_answer
    return "The person will see this."


_HANDLERS: dict[str, Callable[[Exchange, Any], Awaitable[str]]] = {
    "draft": drafting.draft,
    "manage": managing.manage,
    "list": managing.list_automations,
    "look_up": managing.look_up,
    "search": knowledge.search_documents,
    "read_channel": knowledge.read_channel,
    "data": checks.describe,
    "say": _say,
}
_FINAL = ("draft", "manage", "list", "say")  # their results are for the person, not for the model


_FOR_MODEL = object()  # marks a result that the model has to read


class _State(TypedDict):
    steps: Annotated[list[AnyMessage], add_messages]
    rounds: int
    corrections: int
    again: bool


class ChatAgent:
    def __init__(self, service: Service, models: Models) -> None:
        self._service = service
        self._models = models
        graph = StateGraph(_State, context_schema=Exchange)
        graph.add_node("think", _think)
        graph.add_node("act", _act)
        graph.add_edge(START, "think")
        graph.add_conditional_edges("think", lambda state: "act" if state["again"] else END, ["act", END])
        graph.add_conditional_edges("act", lambda state: "think" if state["again"] else END, ["think", END])
        self._graph = graph.compile()

    async def answer(self, opened: OpenTurn) -> Reply:
        model = self._service.catalogue.choose(None)
        exchange = Exchange(self._service, opened, model, self._models, Meter(), styles_of(model).chat)
        await results.recall(exchange)
        if opened.turn.attachments:
            await attachments.take_in(exchange)
            if not opened.turn.text.replace("@Daybook", "").strip():
                return Reply(free=True)
        start: _State = {"steps": [], "rounds": 0, "corrections": 0, "again": True}
        try:
            await self._graph.ainvoke(start, {"recursion_limit": 2 * MAX_ROUNDS + 2}, context=exchange)
        except Failure as failure:
            if not (exchange.cards or exchange.drafts or exchange.connected):
                raise
            # What has been done has to be confirmed, and must not be done again by a retry.
            exchange.cards.append(Card(status=f"I could not finish the rest. {failure}"))
        return reply_of(exchange)


async def _think(state: _State, runtime: Runtime[Exchange]) -> dict[str, Any]:
    exchange = runtime.context
    if state["rounds"] >= MAX_ROUNDS:
        exchange.cards.append(Card(status=TOO_LONG))
        return {"again": False}
    answer = await exchange.style.ask(exchange, state["steps"])
    calls = bool(answer.tool_calls or answer.invalid_tool_calls)
    if not calls and (text := answer.text.strip()):
        # Words beside a call are left out: they were written before its outcome was known.
        exchange.said.append(f"{text} … (cut off)" if cut_off(answer) else text)
        exchange.asking |= text.endswith(("?", "？", "؟"))
    return {"steps": [answer], "rounds": state["rounds"] + 1, "again": calls}


async def _act(state: _State, runtime: Runtime[Exchange]) -> dict[str, Any]:
    exchange, answer = runtime.context, state["steps"][-1]
    assert isinstance(answer, AIMessage)
    calls = [*answer.tool_calls]
    calls += [
        ToolCall(name=bad["name"] or "", args={"": None}, id=bad["id"]) for bad in answer.invalid_tool_calls
    ]
    if len(calls) > MAX_CALLS:
        raise Failure(
            f"That takes more than {MAX_CALLS} steps at once. Ask for fewer things.", permanent=True
        )
    exchange.copies = [copy for copy in exchange.copies if copy not in exchange.refused]
    exchange.copies += [
        when.strip() for call in calls if isinstance(when := call["args"].get("when"), str) and when.strip()
    ]
    may_correct = state["corrections"] < MAX_CORRECTIONS
    outcomes = [await _result(exchange, call, may_correct) for call in calls]
    correcting = any(result.status == "error" for result in outcomes)
    return {
        "steps": outcomes,
        "corrections": state["corrections"] + correcting,
        "again": correcting or any(result.artifact is _FOR_MODEL for result in outcomes),
    }


async def _result(exchange: Exchange, call: ToolCall, may_correct: bool) -> ToolMessage:
    def result(text: str, status: Literal["success", "error"] = "success", about: Any = None) -> ToolMessage:
        return ToolMessage(text, tool_call_id=call["id"], name=call["name"], status=status, artifact=about)

    reading = call["name"] in exchange.outside or (call["name"] in _HANDLERS and call["name"] not in _FINAL)
    try:
        return result(await _carry_out(exchange, call), about=_FOR_MODEL if reading else None)
    except DaybookError as error:
        if isinstance(error, Failure) and not error.permanent:
            raise
        if reading and exchange.style.copes_with_errors:
            return result(str(error), about=_FOR_MODEL)
        if isinstance(error, Invalid) and may_correct:
            advice = (
                "Give `restated`, or ask the person." if isinstance(error, Unreadable) else "Mend this call."
            )
            return result(f"{error} {advice} Do not repeat calls that worked.", "error", error)
        if isinstance(error, Unreadable):
            exchange.questions.append(f"{error} When should it run?")
        elif isinstance(error, Question):
            exchange.questions.append(str(error))
        else:
            exchange.cards.append(Card(status=str(error)))
        return result(f"Not done. The person will see: {error}")


async def _carry_out(exchange: Exchange, call: ToolCall) -> str:
    if call["name"] in exchange.outside and "" not in call["args"]:
        exchange.exposed = exchange.connected = True
        return exchange.fitted(await exchange.outside[call["name"]].use(call["args"]))
    if call["name"] not in _HANDLERS or "" in call["args"]:
        raise Invalid("The model asked for something that I cannot do, or in a form that I cannot read.")
    # Some models fill in every text field, with nothing.
    given = {name: value for name, value in call["args"].items() if value != "" or name == "description"}
    try:
        arguments = tools.TOOLS[call["name"]].model_validate(given)
    except ValidationError as error:
        raise Invalid(f"The model's request could not be used ({explained(error)}).") from None
    return await _HANDLERS[call["name"]](exchange, arguments)
