"""One task: write the result from the material, using tools and condensing in parts where that is needed.

Code fetches whatever the spec names beforehand, so most tasks are one pass through `write` and one model call.
"""

import asyncio
import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypedDict

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.meter import Meter
from agent.models import Models, TooLong, cut_off
from agent.styles import styles_of
from agent.task.answers import CONCLUDE, Answer, answer_of, complaint
from agent.task.ending import result_of
from agent.task.fitting import divided, fenced
from agent.task.outside import OUTSIDE, image_tool, nothing_new_tool
from agent.task.work import Work
from automations.model.execution.runs import Result, Run
from automations.model.execution.tools import Tool
from automations.model.messaging.words import moment
from automations.people import access
from automations.sources import kinds
from automations.sources.earlier_results import earlier_tasks
from automations.sources.ledger import confined
from automations.sources.material import Piece, tokens
from automations.store.context import Service
from automations.support.errors import Failure, Invalid
from prompts import prompt

ANSWER_SHARE = 0.25  # of the context, kept free for the answer
MIN_ROOM = 400  # tokens of material; smaller parts would say nothing
MAX_ROUNDS = 8  # of condensing or halving; each shrinks the material several times over
MAX_NOTE_WORDS = 1_500
MAX_CALL_SHOWN = 200  # characters of a call's arguments, where its answer is given as material


class State(TypedDict, total=False):
    pieces: list[Piece]
    talk: list[BaseMessage]  # the model's tool calls and their answers, since the last condensing
    answers: list[Piece]  # those same answers, as material
    done: list[str]  # every call so far, so that condensing cannot make the model repeat one
    room: int  # tokens of material that one request can hold
    rounds: int
    sent_back: bool  # an answer gets one chance to be mended
    answer: Answer


class TaskAgent:
    def __init__(self, service: Service, models: Models) -> None:
        self._service = service
        self._models = models
        graph = StateGraph(State, context_schema=Work)
        graph.add_node("write", _write)
        graph.add_node("act", _act)
        graph.add_node("condense", _condense)
        graph.add_edge(START, "write")
        graph.add_edge("condense", "write")
        self._graph = graph.compile()

    async def perform(self, run: Run, meter: Meter) -> Result:
        """Do the run's task in progress."""
        service, task = self._service, run.task
        if run.unmet:
            return Result(quiet=True)
        circles = await access.check_run(service, run)
        if task.reminder:
            return Result(text=task.instruction, private_to=circles)
        model = service.catalogue.choose(run.spec.model)
        style = styles_of(model).task
        work = Work(
            service=service,
            run=run,
            model=model,
            passages=style.passages,
            models=self._models,
            meter=meter,
            style=style,
        )
        work.readings.circles += circles
        earlier = earlier_tasks(work)
        if not await kinds.gather(work):
            work.quiet = True
            return await result_of(work, None)
        work.tools = [*work.tools, *_own_tools(work)] if model.uses_tools else []
        fixed = (
            work.style.system(work) + _task(work) + "".join(json.dumps(tool.schema) for tool in work.tools)
        )
        room = int(work.model.context_tokens * (1 - ANSWER_SHARE)) - tokens(fixed)
        state = await self._graph.ainvoke(
            State(pieces=[*work.recalled, *earlier, *work.pieces], room=room), context=work
        )
        return await result_of(work, state.get("answer"))


def _own_tools(work: Work) -> Iterator[Tool]:
    task = work.run.task
    if (task.uses_web or task.connectors) and not task.condition:
        yield nothing_new_tool(work)
    if work.run.spec.image_model or work.service.catalogue.offered("image"):
        yield image_tool(work)
    if task.condition:
        yield CONCLUDE


async def _write(state: State, runtime: Runtime[Work]) -> Command[Literal["act", "condense", "write"]]:
    work, material = runtime.context, fenced(state["pieces"])
    used = tokens(material + fenced(state.get("answers", [])))
    if (material or state.get("answers")) and used > state["room"]:
        return Command(goto="condense")
    talk = state.get("talk", [])
    request = [material, *(f"Not read: {gap}" for gap in work.readings.gaps if not state.get("answers"))]
    if earlier_calls := state.get("done", [])[: -len(state.get("answers", [])) or None]:
        request.append(fenced([Piece("The tool calls that you have already made", earlier_calls)]))
    request.append(_task(work))
    try:
        message = await _ask(work, work.style.system(work), "\n\n".join(request), talk, final=True)
    except TooLong:
        return Command(goto="condense", update={"room": min(state["room"], used) // 2})
    if (answer := answer_of(work, message)) is None:
        return Command(goto="act", update={"talk": [*talk, message]})
    if not state.get("sent_back") and (fault := complaint(work, answer)):
        talk = [*talk, *([answer.message] if answer.message.text else []), HumanMessage(fault)]
        return Command(goto="write", update={"talk": talk, "sent_back": True})
    return Command(update={"answer": answer})


async def _act(state: State, runtime: Runtime[Work]) -> Command[str]:
    """One call at a time and in order, because a later one may rely on what an earlier one changed."""
    work, talk, answers = runtime.context, list(state["talk"]), list(state.get("answers", []))
    asked, done = talk[-1], list(state.get("done", []))
    assert isinstance(asked, AIMessage)
    tools = {tool.name: tool for tool in work.tools}
    calls: list[Any] = [*asked.tool_calls, *asked.invalid_tool_calls]
    for call in calls:
        work.meter.tool_call()
        try:
            if call["name"] not in tools:
                raise Invalid("There is no such tool in this task.")
            if not isinstance(call["args"], dict):
                raise Invalid("The arguments were not a JSON object.")
            text = await tools[call["name"]].use(call["args"])
        except Invalid as error:
            text = str(error)
        done.append(f"{call['name']} {json.dumps(call['args'], ensure_ascii=False)}"[:MAX_CALL_SHOWN])
        answers.append(Piece(f"The answer to {done[-1]}", text.splitlines()))
        talk.append(ToolMessage(fenced(answers[-1:]), tool_call_id=call["id"]))
    work.quiet &= len(calls) == 1  # it cannot know that nothing is new before it has seen the other answers
    update = State(talk=talk, answers=answers, done=done, rounds=0)
    return Command(goto=END if work.quiet else "write", update=update)


async def _condense(state: State, runtime: Runtime[Work]) -> State:
    work, room, rounds = runtime.context, state["room"], state.get("rounds", 0) + 1
    if room < MIN_ROOM or rounds > MAX_ROUNDS:
        raise TooLong(work.model)
    parts = divided([*state["pieces"], *state.get("answers", [])], room)
    words = max(80, min(MAX_NOTE_WORDS, room // (2 * len(parts)), room // 16))
    turn = asyncio.Semaphore(work.style.parts_at_once)

    async def noted(number: int, part: list[Piece]) -> Piece:
        async with turn:
            task, material = work.run.task, fenced(part)
            request = f"{material}\n\nThe task that your notes are for:\n{task.instruction}"
            request += f"\nIt matters most whether: {task.condition}" if task.condition else ""
            notes = await _ask(work, prompt("condense", words=words), request)
        if cut_off(notes) and work.style.stops_by_itself:
            raise TooLong(work.model)
        titles = "; ".join(dict.fromkeys(piece.title for piece in part))[:200]
        lines = confined(notes.text.strip(), material).splitlines()
        return Piece(f"Notes on part {number} of {len(parts)} ({titles})", lines)

    notes = [asyncio.create_task(noted(number, part)) for number, part in enumerate(parts, 1)]
    try:
        return State(pieces=await asyncio.gather(*notes), talk=[], answers=[], rounds=rounds)
    except TooLong:
        return State(room=room // 2, rounds=rounds)
    finally:
        for unfinished in notes:
            unfinished.cancel()


def _task(work: Work) -> str:
    """The end of the request, which is what a model heeds most."""
    run, task = work.run, work.run.task
    now = f"It is {moment(run.due, run.zone)} ({run.zone})."
    if (task.uses_web or task.connectors) and (run.last_success or task.look_back_hours):
        now += f" What counts as new is what came after {moment(work.period_of(OUTSIDE)[0], run.zone)}."
    parts = work.style.with_citing_rule(work, f"{now} The task:\n{task.instruction}")
    if task.condition:
        how = work.style.verdict_rule
        parts.append(
            prompt("task_condition" if task.only_if else "task_until", condition=task.condition, how=how)
        )
    return "\n\n".join(parts)


async def _ask(
    work: Work, system: str, request: str, talk: Sequence[BaseMessage] = (), *, final: bool = False
) -> AIMessage:
    options = work.style.options(work.run, final=final)
    if final and work.tools:
        options["tools"] = [tool.schema for tool in work.tools]
    shown = work.style.examples(work.run) if final else []
    messages = [SystemMessage(system), *shown, HumanMessage(request.strip()), *talk]
    answer = await work.models.ask(work.model, messages, work.meter, **options)
    if not (answer.text.strip() or (final and (answer.tool_calls or answer.invalid_tool_calls))):
        raise Failure(f'The model "{work.model.name}" gave an empty answer.')
    return answer
