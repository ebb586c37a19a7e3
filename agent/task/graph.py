"""One task: write the result from the material, using tools and condensing in parts where that is needed.

Code fetches whatever the spec names beforehand, so most tasks are one pass through `write` and one model call.
"""

import asyncio
import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, TypedDict

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.meter import Meter
from agent.models import Models, TooLong, cut_off
from agent.task.answers import CONCLUDE, VERDICT, Answer, answer_of, complaint
from agent.task.arrived import has_nothing_to_do, read_arrivals
from agent.task.documents import Library
from agent.task.ending import result_of
from agent.task.fitting import divided, fenced, tokens
from agent.task.ledger import confined
from agent.task.material import Piece, Work, read_channels
from agent.task.outside import OUTSIDE, image_tool, open_outside
from agent.task.recalling import earlier_runs, earlier_tasks
from agent.task.watching import read_watched
from automations.model.execution.runs import Result, Run
from automations.model.messaging.words import moment
from automations.notebooks import documents
from automations.people import access
from automations.store.context import Service
from automations.support.errors import Failure, Invalid
from prompts import prompt

ANSWER_SHARE = 0.25  # of the context, kept free for the answer
MIN_ROOM = 400  # tokens of material; smaller parts would say nothing
PARTS_AT_ONCE = 4
MAX_ROUNDS = 8  # of condensing or halving; each shrinks the material several times over
MAX_NOTE_WORDS = 1_500
LOCAL_ANSWER_TOKENS = 700  # a small model may never stop by itself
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
        self._bare_at: datetime | None = None  # when the workspace was last seen to have no documents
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
        work = Work(service, self._models, run, service.catalogue.choose(run.spec.model), meter)
        work.evidence.circles += circles
        earlier = earlier_tasks(work)
        if not await self._gather(work, follows_silence=bool(run.results) and not earlier):
            work.quiet = True
            return await result_of(work, None)
        if task.earlier_runs:
            earlier = [*await earlier_runs(work), *earlier]
        if work.model.local:
            work.tools.clear()
        elif run.spec.image_model or service.catalogue.offered("image"):
            work.tools.append(image_tool(work))
        if task.condition and not work.model.local:
            work.tools.append(CONCLUDE)
        fixed = _system(work) + _task(work) + "".join(json.dumps(tool.schema) for tool in work.tools)
        room = int(work.model.context_tokens * (1 - ANSWER_SHARE)) - tokens(fixed)
        state = await self._graph.ainvoke(State(pieces=[*earlier, *work.pieces], room=room), context=work)
        return await result_of(work, state.get("answer"))

    async def _gather(self, work: Work, *, follows_silence: bool) -> bool:
        """Read what the task names. False if that holds nothing new, so that no model need be asked."""
        run, task = work.run, work.run.task
        if not follows_silence:
            await read_arrivals(work)
        if has_nothing_to_do(work):
            return False
        await read_channels(work)
        if task.watch:
            await read_watched(work)
            if not (work.pieces or task.only_new):  # whatever else it names is there to explain a change
                return False
        if task.notebooks:
            await Library(work).read_named()
        elif task.any_notebook and (task.only_new or not follows_silence) and await self._has_documents(run):
            await Library(work).read_any()
        if task.watch and not work.pieces:
            return False
        reaches_out = task.uses_web or bool(task.connectors)
        if not (reaches_out and await open_outside(work)):
            work.evidence.require_grounds()
        only_new = (
            task.any_notebook and task.only_new
        )  # which is quiet too where there are no documents at all
        return bool(work.pieces or reaches_out) or not (work.evidence.read or follows_silence or only_new)

    async def _has_documents(self, run: Run) -> bool:
        """One look after an instant serves every run that was due by then."""
        if self._bare_at and self._bare_at > run.due:
            return False
        now = self._service.clock()
        if not (found := await documents.exist(self._service)):
            self._bare_at = now
        return found


async def _write(state: State, runtime: Runtime[Work]) -> Command[Literal["act", "condense", "write"]]:
    work, material = runtime.context, fenced(state["pieces"])
    used = tokens(material + fenced(state.get("answers", [])))
    if (material or state.get("answers")) and used > state["room"]:
        return Command(goto="condense")
    talk = state.get("talk", [])
    request = [material, *(f"Not read: {gap}" for gap in work.evidence.gaps if not state.get("answers"))]
    if earlier_calls := state.get("done", [])[: -len(state.get("answers", [])) or None]:
        request.append(fenced([Piece("The tool calls that you have already made", earlier_calls)]))
    request.append(_task(work))
    try:
        message = await _ask(work, _system(work), "\n\n".join(request), talk, final=True)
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
    turn = asyncio.Semaphore(1 if work.model.local else PARTS_AT_ONCE)

    async def noted(number: int, part: list[Piece]) -> Piece:
        async with turn:
            task, material = work.run.task, fenced(part)
            request = f"{material}\n\nThe task that your notes are for:\n{task.instruction}"
            request += f"\nIt matters most whether: {task.condition}" if task.condition else ""
            notes = await _ask(work, prompt("condense", words=words), request)
        if cut_off(notes) and not work.model.local:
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


def _system(work: Work) -> str:
    if work.model.local:
        return prompt("task")
    tools = any(tool is not CONCLUDE for tool in work.tools)
    return "\n\n".join(map(prompt, ("task", "task_files", *(["task_tools"] if tools else []))))


def _taught(work: Work) -> bool:
    """The local model ignores a rule about markers, but follows an example of them."""
    return work.model.local and bool(work.run.task.channels) and not work.run.task.condition


def _task(work: Work) -> str:
    """The end of the request, which is what a model heeds most."""
    run, task = work.run, work.run.task
    now = f"It is {moment(run.due, run.zone)} ({run.zone})."
    if (task.uses_web or task.connectors) and (run.last_success or task.look_back_hours):
        now += f" What counts as new is what came after {moment(work.period_of(OUTSIDE)[0], run.zone)}."
    parts = [f"{now} The task:\n{task.instruction}"]
    if _taught(work):
        parts.append(prompt("task_example_rule"))
    elif work.ledger.sources:
        parts.insert(0, prompt("task_citing"))
    if task.condition:
        how = "Answer in JSON." if work.model.local else f"Answer by calling `{CONCLUDE.name}`."
        parts.append(
            prompt("task_condition" if task.only_if else "task_until", condition=task.condition, how=how)
        )
    return "\n\n".join(parts)


async def _ask(
    work: Work, system: str, request: str, talk: Sequence[BaseMessage] = (), *, final: bool = False
) -> AIMessage:
    options: dict[str, Any] = {"reasoning_effort": work.run.spec.reasoning_effort}
    if work.model.local:
        options = {"max_tokens": LOCAL_ANSWER_TOKENS, "temperature": 0.2}
        if final and work.run.task.condition:
            options["extra_body"] = {
                "response_format": {"type": "json_schema", "json_schema": {"schema": VERDICT}}
            }
    if final and work.tools:
        options["tools"] = [tool.schema for tool in work.tools]
    example = final and _taught(work)
    shown = (
        [
            HumanMessage(f"{prompt('task_example')}\n\n{prompt('task_example_rule')}"),
            AIMessage(prompt("task_example_answer")),
        ]
        if example
        else []
    )
    messages = [SystemMessage(system), *shown, HumanMessage(request.strip()), *talk]
    answer = await work.models.ask(work.model, messages, work.meter, **options)
    if not (answer.text.strip() or (final and (answer.tool_calls or answer.invalid_tool_calls))):
        raise Failure(f'The model "{work.model.name}" gave an empty answer.')
    return answer
