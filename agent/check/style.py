"""How a capable model is asked to investigate. `agent.local.check` overrides what a small one needs otherwise."""

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from agent.check.case import PREVIOUS_RUNS, ROOM, Case
from agent.meter import Meter
from agent.models import Models
from agent.task.fitting import fenced
from automations.checks import check_runs
from automations.model.checks import rules
from automations.model.checks.limits import MAX_TOOL_CALLS
from automations.model.messaging.words import moment
from automations.model.workspace.credits import Model
from automations.sources.material import Piece
from prompts import prompt

CHARACTERS_PER_TOKEN = 1.5  # of a context, for all of a run's tool answers: about half of it
KEYS_TOLD = 10  # of a rule's that tripped
WRITE_NOW = "No more tool calls are possible. Write the report now, from what you have."
STARTING_QUERIES = "You may adapt the starting queries or go beyond them."
OPEN_FINDINGS = "Repeat each open finding that still holds, or it counts as resolved."


class CheckStyle:
    rejections = 2  # reports that may be sent back to be mended

    async def prepare(self, case: Case, model: Model) -> None:
        case.room = min(ROOM, int(model.context_tokens * CHARACTERS_PER_TOKEN / MAX_TOOL_CALLS))
        if case.check.use_previous_runs:
            case.previous = await check_runs.previous(case.service, case.run, PREVIOUS_RUNS)

    async def ask(
        self, case: Case, models: Models, model: Model, meter: Meter, talk: list[BaseMessage], *, last: bool
    ) -> AIMessage:
        """`talk` has its earlier answers, and what came of them. The `last` answer has to be the report."""
        opening = [SystemMessage(_instructions(case)), HumanMessage(_request(case))]
        return await models.ask(
            model,
            [*opening, *talk, *([HumanMessage(WRITE_NOW)] if last else [])],
            meter,
            tools=[tool.schema for tool in case.tools()],
            tool_choice="none" if last else None,
            reasoning_effort=case.run.spec.reasoning_effort,
        )


def _instructions(case: Case) -> str:
    """Rules, starting queries and open findings are explained only to a run that has them."""
    parts = [
        prompt("check", calls=MAX_TOOL_CALLS),
        prompt("check_rules") if case.values else "",
        STARTING_QUERIES if case.check.queries else "",
        OPEN_FINDINGS if any(not one.rule for one in case.state.open) else "",
    ]
    return "\n\n".join(filter(None, parts))


def _request(case: Case) -> str:
    check, run = case.check, case.run
    pieces = [Piece("The datasets", [case.overview])]
    for measured, step in zip(case.measured, case.trail, strict=False):
        value, *_ = values = measured.judged.values[:KEYS_TOLD]
        outcome = "tripped" if value.tripped else "broke" if value.error else "holds"
        title = f"Pinned rule {rules.rule_key(value)}, which {outcome}"
        pieces.append(Piece(title, [*map(rules.sentence, values), step.sql, case.shown(step)]))
    if case.data:
        pieces.append(Piece("How fresh the data is", [one.sentence for one in case.data.values()]))
    pieces += [Piece(f"Starting query: {query.name}", [query.sql]) for query in check.queries]
    if own := [one for one in case.state.open if not one.rule]:
        # Even without Use previous runs: a finding that is not recognised would be announced again.
        pieces.append(Piece("Open findings", [f"{one.key}: {one.title}" for one in own]))
    request = [fenced(pieces), f"It is {moment(run.due, run.zone)} ({run.zone}). The goal:\n{check.goal}"]
    if check.report_instructions:
        request.append(f"How to write the report:\n{check.report_instructions}")
    return "\n\n".join(request)
