"""One task: write the result from the material, condensing it in parts first if it does not fit."""

import asyncio
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.meter import Meter
from agent.models import Models, TooLong, cut_off
from agent.task.fitting import divided, fenced, tokens
from agent.task.material import Piece, gather
from automations.cards.words import moment
from automations.errors import Failure
from automations.runs import Result, Run
from automations.service import access
from automations.service.context import Service
from automations.workspace.credits import Model
from prompts import prompt

ANSWER_SHARE = 0.25  # of the context, kept free for the answer
MIN_ROOM = 400  # tokens of material; smaller parts would say nothing
PARTS_AT_ONCE = 4
MAX_ROUNDS = 8  # of condensing or halving; each shrinks the material several times over
MAX_NOTE_WORDS = 1_500
LOCAL_ANSWER_TOKENS = 700  # a small model may never stop by itself


class State(TypedDict, total=False):
    pieces: list[Piece]
    room: int  # tokens of material that one request can hold
    rounds: int
    text: str
    cut_off: bool


@dataclass(frozen=True)
class Job:
    run: Run
    model: Model
    meter: Meter


class TaskAgent:
    def __init__(self, service: Service, models: Models) -> None:
        self._service = service
        self._models = models
        graph = StateGraph(State, context_schema=Job)
        graph.add_node("write", self._write)
        graph.add_node("condense", self._condense)
        graph.add_edge(START, "write")
        graph.add_edge("condense", "write")
        self._graph = graph.compile()

    async def perform(self, run: Run, meter: Meter) -> Result:
        """Do the run's task in progress."""
        private_to = await access.check_run(self._service, run)
        material = await gather(self._service, run)
        facts = Result(read=tuple(material.read), gaps=tuple(material.gaps), private_to=private_to)
        earlier = [
            Piece(f"The result of task {number}", result.text.splitlines())
            for number, result in enumerate(run.results, 1)
            if not result.quiet
        ]
        if not material.pieces and (material.read or (run.results and not earlier)):
            return facts.but(quiet=True)
        model = self._service.catalogue.choose(run.spec.model)
        room = int(model.context_tokens * (1 - ANSWER_SHARE)) - tokens(prompt("task") + run.task.instruction)
        state = await self._graph.ainvoke(
            State(pieces=[*earlier, *material.pieces], room=room, rounds=0), context=Job(run, model, meter)
        )
        attention = "The model ran out of room, so the result is incomplete." if state["cut_off"] else None
        if material.gaps:
            attention = attention or "Some of its sources could not be read."
        return facts.but(text=state["text"], attention=attention, local_model=model.local)

    async def _write(self, state: State, runtime: Runtime[Job]) -> Command[Literal["condense"]]:
        job, material = runtime.context, fenced(state["pieces"])
        if material and tokens(material) > state["room"]:
            return Command(goto="condense")
        now = f"It is {moment(job.run.due, job.run.zone)} ({job.run.zone})."
        try:
            text, cut = await self._ask(
                job, prompt("task"), f"{material}\n\n{now} The task:\n{job.run.task.instruction}"
            )
        except TooLong:
            return Command(goto="condense", update={"room": min(state["room"], tokens(material)) // 2})
        return Command(update={"text": text, "cut_off": cut})

    async def _condense(self, state: State, runtime: Runtime[Job]) -> State:
        job, room, rounds = runtime.context, state["room"], state["rounds"] + 1
        if room < MIN_ROOM or rounds > MAX_ROUNDS:
            raise TooLong(job.model)
        parts = divided(state["pieces"], room)
        words = max(80, min(MAX_NOTE_WORDS, room // (2 * len(parts)), room // 16))
        turn = asyncio.Semaphore(1 if job.model.local else PARTS_AT_ONCE)

        async def noted(number: int, part: list[Piece]) -> Piece:
            async with turn:
                request = f"{fenced(part)}\n\nThe task that your notes are for:\n{job.run.task.instruction}"
                notes, cut = await self._ask(job, prompt("condense", words=words), request)
            if cut and not job.model.local:
                raise TooLong(job.model)
            titles = "; ".join(dict.fromkeys(piece.title for piece in part))[:200]
            return Piece(f"Notes on part {number} of {len(parts)} ({titles})", notes.splitlines())

        notes = [asyncio.create_task(noted(number, part)) for number, part in enumerate(parts, 1)]
        try:
            return State(pieces=await asyncio.gather(*notes), rounds=rounds)
        except TooLong:
            return State(room=room // 2, rounds=rounds)
        finally:
            for unfinished in notes:
                unfinished.cancel()

    async def _ask(self, job: Job, system: str, request: str) -> tuple[str, bool]:
        options: dict[str, Any] = {"reasoning_effort": job.run.spec.reasoning_effort}
        if job.model.local:
            options = {"max_tokens": LOCAL_ANSWER_TOKENS, "temperature": 0.2}
        messages = [SystemMessage(system), HumanMessage(request.strip())]
        answer = await self._models.ask(job.model, messages, job.meter, **options)
        if not (text := answer.text.strip()):
            raise Failure(f'The model "{job.model.name}" gave an empty answer.')
        return text, cut_off(answer)
