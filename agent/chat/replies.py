"""A turn's reply. The model's own words never pass for a confirmation or for a source."""

import re

from agent.chat import data
from agent.chat.exchange import Exchange, State
from agent.task.citing import Citations
from automations.model.execution import evidence
from automations.model.messaging.card import Card
from automations.model.messaging.conversations import Reply

NOTHING_CHANGED = "Nothing was saved or changed."
ONLY_CARDS = "Only the cards say what was saved or changed."
NO_ANSWER = "The model gave no answer. Please ask again."

_CITATION = re.compile(r"( ?)(?<![\w`])\[(\d{1,3}(?:, ?\d{1,3})*)\](?!\()")


def reply_of(exchange: Exchange) -> Reply:
    state = exchange.state
    text, sources = _cited("\n\n".join(state["said"]), state)
    text, remarks = _linked(text, exchange)
    text, doubts = data.with_sql(exchange, text)
    sources += [*remarks, *doubts]
    acted = exchange.has_acted or exchange.turn.attachments
    sources += state["remarks"]
    sources += [f"Read {phrase}" for phrase in exchange.readings.read]
    sources += [f"Could not read {gap}" for gap in exchange.readings.gaps]
    cards = [*state["cards"], *(Card(status=question) for question in dict.fromkeys(state["questions"]))]
    if not (text or cards or state["drafts"]):
        cards.append(Card(status=NO_ANSWER))
    subjects = list(state["drafts"]) if len(state["drafts"]) > 1 else list(filter(None, [state["subject"]]))
    run = exchange.opened.run
    return Reply(
        text=text,
        footer=(*sources, ONLY_CARDS if acted else NOTHING_CHANGED),
        drafts=tuple(state["drafts"].values()),
        cards=tuple(cards),
        asking=state["asking"] or bool(state["questions"]),
        local_model=exchange.style.caveat,
        subjects=tuple(subjects) or exchange.opened.conversation.subjects,
        previewed=state.get("previewed"),
        about=run.id if run else None,
        moved_on=bool(run) and _moved_on(exchange),
        doubts=state["doubts"],
    )


def _linked(text: str, exchange: Exchange) -> tuple[str, tuple[str, ...]]:
    """The answer with Slack's messages cited as in a digest, and numbered after any passages."""
    if not (text and exchange.ledger.sources):
        return text, ()
    state = exchange.state
    exchange.ledger.shown += [
        *state["background"],
        *(one.text for one in state["talk"] if one.type == "tool"),
    ]
    exchange.ledger.shown += [one.link for one in state["recalled"].values() if one.link]
    exchange.ledger.shown += [line.text for line in exchange.opened.conversation.lines]
    check = Citations(exchange.ledger, exchange.request, check_links=False, after=len(state["citations"]))
    return check.linked(text), check.remarks


def _moved_on(exchange: Exchange) -> bool:
    assert exchange.opened.run
    state = exchange.state
    drafted = [one.target.id if one.target else one.id for one in state["drafts"].values()]
    return state["moved_on"] or any(
        id not in (None, exchange.opened.run.automation)
        for id in (*drafted, None if drafted else state["subject"] or None)
    )


def _cited(text: str, state: State) -> tuple[str, list[str]]:
    """The text without citations of passages that do not exist, and a line for each source that it cites."""
    passages = state["citations"]
    if not (text and passages):
        return text, []
    used: set[int] = set()

    def checked(match: re.Match[str]) -> str:
        real = [number for number in map(int, match[2].split(",")) if 1 <= number <= len(passages)]
        real = [number for number in real if passages[number - 1]]
        used.update(real)
        if any(number in state["recalled"] for number in real):
            return match[1] + evidence.linked(" ".join(f"[{n}]" for n in real), state["recalled"].values())
        return f"{match[1]}[{', '.join(map(str, real))}]" if real else ""

    text = _CITATION.sub(checked, text)
    if not used and state["behind_item"]:
        marks = " ".join(state["recalled"][number].mark for number in state["behind_item"])
        return f"{text}\n\nThat item cites {marks}", [
            f"[{n}] {passages[n - 1]}" for n in state["behind_item"]
        ]
    if not used:
        found = dict.fromkeys(one for n, one in enumerate(passages, 1) if one and n not in state["recalled"])
        return text, [f"This answer cites nothing. The search found: {'; '.join(found)}"] if found else []
    return text, [f"[{number}] {passages[number - 1]}" for number in sorted(used)]
