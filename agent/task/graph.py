"""One task: write the result from the material, using tools and condensing in parts where that is needed.

Code fetches whatever the spec names beforehand, so most tasks are one pass through `_write` and one model call.
"""

import asyncio
import json
from collections.abc import Iterator, Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.graph import END
from langgraph.types import Command

from agent.final import WRITTEN_CALL, cut_off, is_written_call
from agent.loop import ACT, THINK, Call, Talk, ToolLoop, calls_in, last_round, report, text_reporter, use_tool
from agent.meter import Meter
from agent.models import Models
from agent.provider_errors import TooLong
from agent.styles import styles_of
from agent.task import items, numbers, promises
from agent.task.answers import CONCLUDE, Answer, answer_of, complaint, judged
from agent.task.ending import result_of
from agent.task.fitting import divided, fenced
from agent.task.outside import image_tool, nothing_new_tool
from agent.task.work import Work
from automations.model.definition.task import Task
from automations.model.execution.results import Result
from automations.model.execution.runs import Run
from automations.model.execution.tools import Tool
from automations.model.messaging.places import OPERATOR
from automations.model.messaging.words import moment
from automations.people import access
from automations.runs.live import Broadcast
from automations.runs.parts import condensed
from automations.sources import kinds
from automations.sources.earlier_results import earlier_tasks
from automations.sources.ledger import confined
from automations.sources.material import Piece, tokens
from automations.sources.web import OUTSIDE
from automations.store.context import Service
from automations.support.errors import Failure, Invalid
from prompts import prompt

CONDENSE = "condense"
ANSWER_SHARE = 0.25  # of the context, kept free for the answer
MIN_ROOM = 400  # tokens of material; smaller parts would say nothing
MAX_ROUNDS = 8  # of condensing or halving; each shrinks the material several times over
MAX_NOTE_WORDS = 1_500
MAX_CALL_SHOWN = 200  # characters of a call's arguments, where its answer is given as material


class State(Talk, total=False):
    """The graph's state. The model's tool calls and their answers are cleared after each condensing."""

    pieces: list[Piece]
    answers: list[Piece]  # the answers in the talk, as material
    done: list[str]  # every call so far, so that condensing cannot make the model repeat one
    room: int  # tokens of material that one request can hold
    rounds: int
    sent_back: bool  # an answer gets one chance to be mended
    answer: Answer


class TaskAgent:
    def __init__(self, service: Service, models: Models) -> None:
        self._service = service
        self._models = models
        self._loop = ToolLoop(State, {THINK: _write, CONDENSE: _condense}, _use, _after_calls)

    async def perform(self, run: Run, meter: Meter) -> Result:
        """Do the run's task in progress."""
        service, task = self._service, run.task
        if run.unmet:
            return Result(quiet=True)
        circles = await access.check_run(service, run)
        if task.reminder:
            return Result(text=task.instruction, private_to=circles)
        model = self._models.sized(service.catalogue.choose(run.spec.model))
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
        if task.numbers_only:
            return await result_of(work, None)
        work.tools = [*work.tools, *_own_tools(work)] if model.uses_tools else []
        fixed = (
            work.style.system(work)
            + _task(work)
            + "".join(json.dumps(tool.schema) for tool in work.tools if tool.offered)
        )
        room = int(work.model.context_tokens * (1 - ANSWER_SHARE)) - tokens(fixed)
        start = State(pieces=[*work.recalled, *earlier, *work.pieces], room=room)
        state = await self._loop.run(start, work, Broadcast(service, run.id, run.started_by))
        return await result_of(work, state.get("answer"))


def _own_tools(work: Work) -> Iterator[Tool]:
    task = work.run.task
    if (task.uses_web or task.connectors) and not task.condition:
        yield nothing_new_tool(work)
    if work.run.spec.image_model or work.service.catalogue.offered("image"):
        yield image_tool(work)
    if task.condition:
        yield CONCLUDE


async def _write(state: State, work: Work) -> Command[str]:
    if "talk" not in state and (summary := await work.style.summary(work, state["pieces"], work.ask)):
        if summary.final:
            return Command(update={"answer": Answer(summary.text)})
        pieces = [*summary.rest, Piece("Notes on what was read", summary.text.splitlines())]
        return Command(goto=THINK, update={"pieces": pieces, "talk": []})
    material = fenced(state["pieces"])
    used = tokens(material + fenced(state.get("answers", [])))
    if (material or state.get("answers")) and used > state["room"]:
        return Command(goto=CONDENSE)
    talk = state.get("talk", [])
    request = [material, *(f"Not read: {gap}" for gap in work.readings.gaps if not state.get("answers"))]
    if earlier_calls := state.get("done", [])[: -len(state.get("answers", [])) or None]:
        request.append(fenced([Piece("The tool calls that you have already made", earlier_calls)]))
    request.append(_task(work))
    try:
        message = await _ask(work, work.style.system(work), "\n\n".join(request), talk, final=True)
    except TooLong as refusal:
        return Command(goto=CONDENSE, update={"room": _less_than(min(state["room"], used), refusal)})
    if (answer := answer_of(work, message)) is None:
        return Command(goto=ACT, update={"talk": [*talk, message]})
    answer = await judged(work, answer)
    if not state.get("sent_back") and (fault := complaint(work, answer)):
        talk = [*talk, *([answer.message] if answer.message.text else []), HumanMessage(fault)]
        return Command(goto=THINK, update={"talk": talk, "sent_back": True})
    return Command(update={"answer": answer})


async def _use(state: State, work: Work, call: Call) -> Command[str]:
    work.meter.tool_call()
    try:
        text = await use_tool(work.tools, call)
    except Invalid as error:
        text = str(error)
    # The model cannot know that nothing is new before it has seen the other tools' answers.
    work.quiet &= len(last_round(state["talk"])[0]) == 1
    shown = f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"[:MAX_CALL_SHOWN]
    answer = Piece(f"The answer to {shown}", text.splitlines())
    update = State(
        talk=[*state["talk"], ToolMessage(fenced([answer]), tool_call_id=call.id)],
        answers=[*state.get("answers", []), answer],
        done=[*state.get("done", []), shown],
        rounds=0,
    )
    return Command(update=update)


def _after_calls(_: State, work: Work) -> str:
    return END if work.quiet else THINK


async def _condense(state: State, work: Work) -> Command[str]:
    room, rounds = state["room"], state.get("rounds", 0) + 1
    if room < MIN_ROOM or rounds > MAX_ROUNDS:
        raise TooLong(work.model)
    parts = divided([*state["pieces"], *state.get("answers", [])], room)
    words = max(80, min(MAX_NOTE_WORDS, room // (2 * len(parts)), room // 16))
    # Parts that are sorted by theme go one at a time, so that each can use the names of those before it.
    counting = bool(work.run.task.themes and work.style.keeps_items) and work.themed is None
    work.themed = [] if counting else work.themed
    limit = asyncio.Semaphore(1 if counting else work.style.parts_at_once)

    async def write_notes(number: int, request: str) -> str:
        report(f"Condensing part {number} of {len(parts)}")
        notes = await _ask(work, prompt("condense", words=words), request)
        if cut_off(notes) and work.style.stops_by_itself:
            raise TooLong(work.model)
        if is_written_call(notes.text):
            raise Failure(f'The model "{work.model.name}" gave no notes on part {number}. {WRITTEN_CALL}')
        return notes.text.strip()

    async def noted(number: int, part: list[Piece]) -> Piece:
        task, material = work.run.task, fenced(part)
        request = f"{material}\n\nThe task that your notes are for{_whose(work.run)}:\n{_instruction(task)}"
        request += f"\nIt matters most whether: {task.condition}" if task.condition else ""
        async with limit:
            request += items.notes_rule(work, counting=counting)
            notes = await condensed(work.service, work.run, request, lambda: write_notes(number, request))
            text = items.noted(work, confined(notes, material), counting=counting)
        titles = "; ".join(dict.fromkeys(piece.title for piece in part))[:200]
        return Piece(f"Notes on part {number} of {len(parts)} ({titles})", text.splitlines())

    notes = [asyncio.create_task(noted(number, part)) for number, part in enumerate(parts, 1)]
    try:
        update = State(pieces=await asyncio.gather(*notes), talk=[], answers=[], rounds=rounds)
    except TooLong as refusal:
        update = State(room=_less_than(room, refusal), rounds=rounds)
        work.themed = None if counting else work.themed
    finally:
        for unfinished in notes:
            unfinished.cancel()
    return Command(goto=THINK, update=update)


def _less_than(room: int, refusal: TooLong) -> int:
    return min(room // 2, refusal.read or room)


def _task(work: Work) -> str:
    """The end of the request, which is what a model heeds most."""
    run, task = work.run, work.run.task
    now = f"It is {moment(run.due, run.zone)} ({run.zone})."
    if (task.uses_web or task.connectors) and (run.last_success or task.look_back_hours):
        now += f" What counts as new is what came after {moment(work.period_of(OUTSIDE)[0], run.zone)}."
    parts = [
        *items.rules(work),
        *numbers.rules(work),
        *work.style.with_citing_rule(work, f"{now} The task{_whose(run)}:\n{_instruction(task)}"),
    ]
    if task.condition:
        how = work.style.verdict_rule
        parts.append(
            prompt("task_condition" if task.only_if else "task_until", condition=task.condition, how=how)
        )
    return "\n\n".join([*promises.rules(work), *parts])


def _instruction(task: Task) -> str:
    if task.ask is None:
        return task.instruction
    wanted = (
        task.ask.report or "A short summary: a line for each person or, if there are many, for each topic"
    )
    return prompt("task_answers", question=task.instruction, report=wanted)


def _whose(run: Run) -> str:
    """Tells the model who "me" is. Without a name, "what is waiting on me" cannot be answered."""
    person = run.requester
    return f', in which "I" and "me" are {person.label}' if person and person.id != OPERATOR else ""


async def _ask(
    work: Work, system: str, request: str, talk: Sequence[BaseMessage] = (), *, final: bool = False
) -> AIMessage:
    options = work.style.options(work.run, final=final)
    if final and work.tools:
        options["tools"] = [tool.schema for tool in work.tools if tool.offered]
    if final and (show := await text_reporter()):
        report("Writing")
        if not work.run.task.condition:  # a verdict comes as JSON
            options["on_text"] = lambda text: show(promises.unmarked(text))
    shown = work.style.examples(work.run) if final else []
    messages = [SystemMessage(system), *shown, HumanMessage(request.strip()), *talk]
    answer = await work.models.ask(work.model, messages, work.meter, **options)
    if not (answer.text.strip() or (final and calls_in(answer))):
        raise Failure(f'The model "{work.model.name}" gave an empty answer.')
    return answer
