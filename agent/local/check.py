"""How the small local model investigates: code leads, and it writes one query and a few sentences.

Its answers become the tool calls and the report that a capable model would have given.
"""

import json
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall

from agent.check.answer import MAX_SUMMARY, MAX_TITLE
from agent.check.case import Case
from agent.check.relevance import likeliest
from agent.check.style import CheckStyle
from agent.local.pinning import TRIES
from agent.local.questions import Questioner
from agent.meter import Meter
from agent.models import Models
from agent.task.fitting import fenced
from automations.checks import check_runs
from automations.model.checks import rules, wording
from automations.model.workspace.credits import Model
from automations.sources.material import Piece
from automations.support.values import new_id

ROOM = 500  # characters of a query's rows: a few seconds of reading
MAX_GOAL = 1_500
MAX_READ = 6  # queries that it is shown
MAX_ANSWER_TOKENS = 200
ROWS_SHOWN = 10
_TEXT = {"type": "string", "maxLength": MAX_SUMMARY // 2}


class LocalCheck(CheckStyle):
    rejections = 0  # code writes most of its report, so a second would be no different

    async def prepare(self, case: Case, model: Model) -> None:
        case.room = ROOM

    async def ask(
        self, case: Case, models: Models, model: Model, meter: Meter, talk: list[BaseMessage], *, last: bool
    ) -> AIMessage:
        return await _ask(Questioner(models, model, meter), case, last=last)


async def _ask(questioner: Questioner, case: Case, *, last: bool) -> AIMessage:
    own = case.trail[len(case.measured) :]
    if not (last or own) and case.check.queries:
        calls = [_query(f"Starting query: {query.name}", query.sql) for query in case.check.queries]
        return AIMessage("", tool_calls=calls)
    failed = [(step.sql, step.error) for step in own if step.error]
    if not last and len(failed) == len(own) < TRIES:
        question, reason = case.check.goal[:MAX_GOAL], "Measure what the goal asks about"
        if tripped := next((value for value in case.values if value.tripped), None):
            sql = next(step.sql for step in case.trail if step.id == tripped.step)
            question, reason = (
                f"Show the rows behind: {' '.join(sql.split())}",
                "See the rows behind the value",
            )
        dataset = likeliest(case.datasets, question)
        sql = await questioner.sql([dataset], question, failed) or "(no query)"
        return AIMessage("", tool_calls=[_query(reason, sql, dataset=dataset.name)])
    return AIMessage(json.dumps(await _report(questioner, case)) if case.grounds else "")


async def _report(questioner: Questioner, case: Case) -> dict[str, Any]:
    steps = [step for step in case.trail if step.id in case.grounds]
    pieces = [Piece(step.sql[:ROOM], [case.shown(step)]) for step in steps[-MAX_READ:]]
    if case.check.use_previous_runs:
        before = await check_runs.previous(case.service, case.run, 1)
        pieces += [Piece("The previous run", [one.report.headline]) for one in before if one.report]
    asked = [f"Goal: {case.check.goal[:MAX_GOAL]}", case.check.report_instructions[:MAX_GOAL]]
    tripped = any(value.tripped for value in case.values)
    fields: dict[str, Any] = {"summary": _TEXT}
    if tripped:
        asked.append(f"It needs attention: {rules.summary(case.values)}")
    else:
        fields["verdict"] = {"enum": ["needs_attention", "healthy"]}
    request = "\n".join(filter(None, [fenced(pieces), *asked]))
    said = await questioner.filled("check_local_report", request, fields, MAX_ANSWER_TOKENS)
    ids, verdict = [step.id for step in steps], said.get("verdict", "needs_attention")
    # One finding, under the goal's words: its own would differ from run to run, and be announced each time.
    finding = {"title": case.check.goal[:MAX_TITLE], "detail": said["summary"], "evidence": ids}
    rows = f"{wording.table(case.evidence[ids[-1]], ROWS_SHOWN)}\n\nFrom [{ids[-1]}]."
    return {
        "verdict": verdict,
        "summary": said["summary"],
        "evidence": ids,
        "findings": [finding] if verdict == "needs_attention" and not tripped else [],
        "report": rows if len(steps) > len(case.measured) else "",
    }


def _query(reason: str, sql: str, **more: str) -> ToolCall:
    return ToolCall(name="query", args={"reason": reason, "sql": sql, **more}, id=new_id())
