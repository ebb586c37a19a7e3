"""Answers one chat turn: the model thinks, code acts, and the model is asked again only if it has more to learn."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, Literal

from langchain_core.messages import HumanMessage, ToolMessage
from langgraph.graph import END
from langgraph.types import Command
from pydantic import ValidationError

from agent.chat import (
    attachments,
    channels,
    checks,
    data,
    drafting,
    items,
    knowledge,
    managing,
    notes,
    people,
    quoted,
    results,
    tools,
)
from agent.chat.exchange import Exchange, Question, State
from agent.chat.replies import reply_of
from agent.chat.timing import Unreadable
from agent.final import WRITTEN_CALL, cut_off, is_written_call
from agent.loop import ACT, THINK, Call, Node, ToolLoop, calls_in, last_round, report, use_tool
from agent.meter import Meter
from agent.models import Models
from agent.styles import styles_of
from automations.checks.tables import claims
from automations.drafts.chat import OpenTurn
from automations.model.definition.parsing import explained, with_labels
from automations.model.messaging.card import Card
from automations.model.messaging.conversations import Reply
from automations.people.charges import Bill
from automations.people.credits import CHAT
from automations.runs.live import Broadcast
from automations.store.context import Service
from automations.support.errors import DaybookError, Failure, Invalid

MAX_ROUNDS = 8  # model calls in a turn: several searches and an answer
MAX_CALLS = 20  # tool calls in one round
MAX_CORRECTIONS = 1  # rounds in which the model may mend a call; after that the person knows better
TOO_LONG = "I stopped before I had an answer, because it was taking too many steps. Try a narrower request."


async def _say(exchange: Exchange, call: tools.SayCall) -> str:
    exchange.update(said=[call.text], asking=call.needs_answer)
    return "The person will see this."


# For each tool: what the person is shown meanwhile, and what carries it out.
_HANDLERS: dict[str, tuple[str, Callable[[Exchange, Any], Awaitable[str]]]] = {
    "draft": ("Drafting", drafting.draft),
    "manage": ("Finding the automation", managing.manage),
    "items": ("Finding the items", items.act),
    "people": ("Finding the automation", people.act),
    "list": ("Listing automations", managing.list_automations),
    "look_up": ("Looking up automations", managing.look_up),
    "search": ("Searching the notebooks", knowledge.search_documents),
    "note": ("Finding the note", notes.change),
    "read_channel": ("Reading the channel", channels.read_channel),
    "data": ("Looking at the datasets", data.describe),
    "query": ("Running a query", data.query),
    "connect": ("Finding the connector", knowledge.connect),
    "say": ("Writing", _say),
}
# Their results are for the person, not for the model.
_FINAL = (
    "connect",
    "draft",
    "items",
    "people",
    "manage",
    "note",
    "list",
    "say",
)


_FOR_MODEL = object()  # marks a result that the model has to read


class ChatAgent:
    def __init__(self, service: Service, models: Models) -> None:
        self._service = service
        self._models = models
        nodes = {"recall": _node(_recall), "take_in": _node(_take_in), THINK: _node(_think)}
        self._loop = ToolLoop(State, nodes, _use, _after_calls)

    async def answer(self, opened: OpenTurn) -> Reply:
        model = self._models.sized(self._service.catalogue.choose(None))
        meter = Meter(bill=Bill(self._service, CHAT, opened.turn.actor))
        exchange = Exchange(self._service, opened, model, self._models, meter, styles_of(model).chat)
        exchange = replace(exchange, datasets=await checks.usable(exchange))
        if model.uses_tools:
            exchange = replace(exchange, outside=await knowledge.outside_tools(exchange))
        start = State(talk=[], rounds=0, corrections=0)
        try:
            await self._loop.run(
                start, exchange, Broadcast(self._service, opened.turn.id), latest=exchange.state
            )
        except Failure as failure:
            if not exchange.has_acted:
                raise
            # What has been done has to be confirmed, and must not be done again by a retry.
            exchange.state["cards"].append(Card(status=f"I could not finish the rest. {failure}"))
        return Reply(free=True) if _only_files(exchange) else reply_of(exchange)


def _node(step: Callable[[Exchange], Awaitable[str]]) -> Node[State, Exchange]:
    """`step` names the node that follows it."""

    async def node(state: State, context: Exchange) -> Command[str]:
        following = await step(exchange := context.at(state))
        return Command(goto=following, update=exchange.updates)

    return node


def _only_files(exchange: Exchange) -> bool:
    return bool(exchange.turn.attachments) and not exchange.turn.text.replace("@Daybook", "").strip()


async def _recall(exchange: Exchange) -> str:
    await results.recall(exchange)
    return "take_in"


async def _take_in(exchange: Exchange) -> str:
    if (run := exchange.opened.run) and run.output:
        exchange.style.recall(exchange, run)
    await quoted.take_in(exchange)
    if exchange.turn.attachments:
        report("Reading the files")
        await attachments.take_in(exchange)
    return END if _only_files(exchange) else THINK


async def _think(exchange: Exchange) -> str:
    state = exchange.state
    if state["rounds"] >= MAX_ROUNDS:
        exchange.update(cards=[Card(status=TOO_LONG)])
        return END
    report("Thinking")
    answer = await exchange.style.ask(exchange, state["talk"])
    calls = calls_in(answer)
    if len(calls) > MAX_CALLS:
        raise Failure(
            f"That takes more than {MAX_CALLS} steps at once. Ask for fewer things.", permanent=True
        )
    if not calls and is_written_call(answer.text):
        raise Failure(f"The model gave no answer. {WRITTEN_CALL}")
    may_mend = not (calls or state["sent_back"]) and state["rounds"] + 1 < MAX_ROUNDS
    if may_mend and (figures := data.unsupported(exchange, answer.text)):
        talk = [*state["talk"], answer, HumanMessage(claims.complaint(figures))]
        exchange.update(talk=talk, rounds=state["rounds"] + 1, sent_back=True)
        return THINK
    if not calls and (text := answer.text.strip()):
        # Words beside a call are left out: they were written before its outcome was known.
        said = f"{text} … (cut off)" if cut_off(answer) else text
        exchange.update(said=[said], asking=text.endswith(("?", "？", "؟")))
    corrections = state["corrections"] + bool(state["talk"] and any(map(_is_mistake, _answers(state))))
    exchange.update(talk=[*state["talk"], answer], rounds=state["rounds"] + 1, corrections=corrections)
    return ACT if calls else END


async def _use(state: State, context: Exchange, call: Call) -> Command[str]:
    answer = await _result(exchange := context.at(state), call)
    exchange.update(talk=[*state["talk"], answer])
    return Command(update=exchange.updates)


def _after_calls(state: State, _: Exchange) -> str:
    return THINK if any(_is_mistake(one) or one.artifact is _FOR_MODEL for one in _answers(state)) else END


def _answers(state: State) -> list[ToolMessage]:
    return [one for one in last_round(state["talk"])[1] if isinstance(one, ToolMessage)]


def _is_mistake(answer: ToolMessage) -> bool:
    return answer.status == "error"


async def _result(exchange: Exchange, call: Call) -> ToolMessage:
    def result(text: str, status: Literal["success", "error"] = "success", about: Any = None) -> ToolMessage:
        return ToolMessage(text, tool_call_id=call.id, name=call.name, status=status, artifact=about)

    reading = exchange.is_outside(call) or (call.name in _HANDLERS and call.name not in _FINAL)
    try:
        return result(await _carry_out(exchange, call), about=_FOR_MODEL if reading else None)
    except DaybookError as error:
        if isinstance(error, Failure) and not error.permanent:
            raise
        if reading and exchange.style.copes_with_errors:
            return result(str(error), about=_FOR_MODEL)
        if isinstance(error, Invalid) and exchange.state["corrections"] < MAX_CORRECTIONS:
            advice = (
                "Give `restated`, or ask the person." if isinstance(error, Unreadable) else "Mend this call."
            )
            return result(f"{error} {advice} Do not repeat calls that worked.", "error", error)
        if isinstance(error, Unreadable):
            exchange.update(questions=[f"{error} When should it run?"])
        elif isinstance(error, Question):
            exchange.update(questions=[str(error)])
        else:
            exchange.update(cards=[Card(status=_for_a_person(error))])
        return result(f"Not done. The person will see: {error}")


class _Malformed(Invalid):
    """A tool call that does not fit its tool. What is wrong with it is for the model alone."""


def _for_a_person(error: DaybookError) -> str:
    if isinstance(error, _Malformed):
        return "I could not work out how to do that. Please ask again, in other words."
    return with_labels(error) if isinstance(error, Invalid) else str(error)


async def _carry_out(exchange: Exchange, call: Call) -> str:
    if exchange.is_outside(call):
        exchange.update(exposed=True)
        return exchange.fitted(await use_tool(exchange.outside, call))
    if call.name not in _HANDLERS or call.arguments is None:
        raise _Malformed("The model asked for something that I cannot do, or in a form that I cannot read.")
    # Some models fill in every text field, with nothing.
    given = {name: value for name, value in call.arguments.items() if value != "" or name == "description"}
    try:
        arguments = tools.TOOLS[call.name].model_validate(given)
    except ValidationError as error:
        raise _Malformed(f"The model's request could not be used ({explained(error)}).") from None
    step, handler = _HANDLERS[call.name]
    report(step)
    return await handler(exchange, arguments)
