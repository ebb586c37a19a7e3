"""How a capable model is asked: ordinary tool calling, with the fixed prompt and tools first so that they cache."""

import json
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from agent.chat import checks, finding, knowledge, tools
from agent.chat.desk import Desk
from agent.chat.drafting import is_open
from agent.chat.managing import outline
from agent.meter import Meter
from agent.models import Models
from automations.cards.words import moment
from automations.schedule.zones import tzinfo_of
from prompts import prompt

MAX_DRAFTS_SHOWN = 5
MAX_HISTORY = 12_000  # characters; drafts carry their own state, so older talk adds little


async def ask(desk: Desk, models: Models, meter: Meter, steps: Sequence[BaseMessage]) -> AIMessage:
    """`steps` are this turn's earlier calls and their results."""
    if not desk.opening:
        desk.outside = {tool.name: tool for tool in await knowledge.outside_tools(desk)}
        rules = "\n\n".join(map(prompt, ["chat", "chat_check"] if await checks.usable(desk) else ["chat"]))
        desk.opening = [SystemMessage(rules), *_history(desk), HumanMessage(await _request(desk))]
    offered = [*tools.definitions(data=bool(desk.datasets)), *(tool.schema for tool in desk.outside.values())]
    return await models.ask(desk.model, [*desk.opening, *steps], meter, tools=offered)


def _history(desk: Desk) -> list[BaseMessage]:
    room = min(MAX_HISTORY, desk.model.context_tokens)
    kept: list[BaseMessage] = []
    for line in reversed(desk.sitting.conversation.lines):
        if room <= 0:
            break
        text = line.text if len(line.text) <= room else f"{line.text[:room]} […]"
        room -= len(text)
        kept.insert(0, HumanMessage(text) if line.role == "user" else AIMessage(text))
    return kept


async def _request(desk: Desk) -> str:
    member, here = desk.sitting.member, desk.here
    now = moment(desk.service.clock(), tzinfo_of(member.timezone))
    facts = [f"@{member.name} is writing in {here.words}. It is {now} in {member.timezone}."]
    about = {desk.sitting.subject}
    for draft in desk.sitting.drafts[-MAX_DRAFTS_SHOWN:]:
        about.add(draft.automation)
        if draft.status != "approved":
            state = "waiting for approval" if is_open(desk, draft) else "not approved"
            facts.append(f"Draft {draft.id}, {state}: {json.dumps(outline(draft.spec), ensure_ascii=False)}")
    for id in sorted(filter(None, about)):
        if saved := await finding.by_id(desk, id):
            facts.append(
                f"Automation {id}, {saved.status}: {json.dumps(outline(saved.spec), ensure_ascii=False)}"
            )
    facts.append(
        f"Datasets for data checks: {await checks.table_names(desk) or 'none here; Home adds them'}."
    )
    facts += desk.background
    return "<context>\n{}\n</context>\n{}".format(
        "\n".join(facts).replace("</context", "< /context"), desk.turn.text
    )
