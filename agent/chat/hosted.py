"""How a capable model is asked: ordinary tool calling, with the fixed prompt and tools first so that they cache."""

import json
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from agent.chat import checks, finding, results, tools
from agent.chat.drafting import is_open
from agent.chat.exchange import Exchange
from agent.chat.managing import outline
from agent.loop import text_reporter
from automations.checks import validation
from automations.model.definition.check import Check
from automations.model.execution.runs import Run
from automations.model.messaging.words import moment
from automations.model.workspace.datasets import BadQuery, Dataset
from automations.schedule.zones import tzinfo_of
from automations.support.errors import Invalid
from prompts import prompt

MAX_DRAFTS_SHOWN = 5
MAX_HISTORY = 12_000  # characters; drafts carry their own state, so older talk adds little


class HostedChat:
    caveat = False
    max_read = 60_000  # someone is waiting, and pays by the token
    passages = 6
    copes_with_errors = True

    async def ask(self, exchange: Exchange, steps: Sequence[BaseMessage]) -> AIMessage:
        return await _ask(exchange, steps)

    def recall(self, exchange: Exchange, run: Run) -> None:
        background = [
            f"They are writing under a result of automation {run.automation}. Answer a question about it from "
            "the result and its sources, and cite those like [1]. For a wish about its future results, call "
            "`draft` with `changes` and `also`.",
            results.as_material(exchange, run),
        ]
        exchange.update(background=background, exposed=True)

    def means(self, exchange: Exchange, name: str) -> bool:
        return True

    def changed_goal(self, exchange: Exchange, before: str, given: str) -> str:
        return given

    async def with_rules(
        self, exchange: Exchange, check: Check, chosen: list[Dataset], assumed: list[str]
    ) -> Check:
        for rule in check.rules:
            try:
                await validation.today(exchange.service, exchange.actor, check, rule, None)
            except BadQuery as error:
                raise Invalid(f"The rule “{rule.name}” cannot be used. {error}") from None
        return check


async def _ask(exchange: Exchange, steps: Sequence[BaseMessage]) -> AIMessage:
    if not (opening := exchange.state.get("opening")):
        rules = "\n\n".join(
            map(prompt, ["chat", "chat_data", "chat_check"] if exchange.datasets else ["chat"])
        )
        opening = [SystemMessage(rules), *_history(exchange), HumanMessage(await _request(exchange))]
        exchange.update(opening=opening)
    offered = [*tools.definitions(data=bool(exchange.datasets)), *(tool.schema for tool in exchange.outside)]
    return await exchange.models.ask(
        exchange.model, [*opening, *steps], exchange.meter, on_text=await text_reporter(), tools=offered
    )


def _history(exchange: Exchange) -> list[BaseMessage]:
    room = min(MAX_HISTORY, exchange.model.context_tokens)
    kept: list[BaseMessage] = []
    for line in reversed(exchange.opened.conversation.lines):
        if room <= 0:
            break
        if not line.text.strip():  # a file shared with no words; some providers refuse an empty message
            continue
        text = line.text if len(line.text) <= room else f"{line.text[:room]} […]"
        room -= len(text)
        kept.insert(0, HumanMessage(text) if line.role == "user" else AIMessage(text))
    return kept


async def _request(exchange: Exchange) -> str:
    member, here = exchange.opened.member, exchange.here
    now = moment(exchange.service.clock(), tzinfo_of(member.timezone))
    facts = [f"@{member.name} is writing in {here.words}. It is {now} in {member.timezone}."]
    if exchange.in_notebook:
        facts.append(
            f'This is the chat of the notebook "{exchange.in_notebook}": it is what "this notebook" means.'
        )
    about = {exchange.opened.subject}
    for draft in exchange.opened.drafts[-MAX_DRAFTS_SHOWN:]:
        about.add(draft.automation)
        if draft.status != "approved":
            state = "waiting for approval" if is_open(exchange, draft) else "not approved"
            facts.append(f"Draft {draft.id}, {state}: {json.dumps(outline(draft.spec), ensure_ascii=False)}")
    for id in sorted(filter(None, about)):
        if saved := await finding.by_id(exchange, id):
            facts.append(
                f"Automation {id}, {saved.status}: {json.dumps(outline(saved.spec), ensure_ascii=False)}"
            )
    tables = checks.table_names(exchange) or "none here; an Editor can add a spreadsheet or a database"
    facts.append(f"Datasets: {tables}.")
    facts += exchange.state["background"]
    return "<context>\n{}\n</context>\n{}".format(
        "\n".join(facts).replace("</context", "< /context"), exchange.turn.text
    )
