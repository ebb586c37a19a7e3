"""A turn's reply. The model's own words never pass for a confirmation or for a source."""

import re

from agent.chat.exchange import Exchange
from automations.model.execution import evidence
from automations.model.messaging.card import Card
from automations.model.messaging.conversations import Reply

NOTHING_CHANGED = "Nothing was saved or changed."
ONLY_CARDS = "Only the cards say what was saved or changed."
NO_ANSWER = "The model gave no answer. Please ask again."

_CITATION = re.compile(r"( ?)(?<![\w`])\[(\d{1,3}(?:, ?\d{1,3})*)\](?!\()")


def reply_of(exchange: Exchange) -> Reply:
    text, sources = _cited("\n\n".join(exchange.said), exchange)
    acted = exchange.cards or exchange.drafts or exchange.connected or exchange.turn.attachments
    sources += exchange.remarks
    sources += [f"Read {phrase}" for phrase in exchange.readings.read]
    sources += [f"Could not read {gap}" for gap in exchange.readings.gaps]
    cards = [*exchange.cards, *(Card(status=question) for question in dict.fromkeys(exchange.questions))]
    if not (text or cards or exchange.drafts):
        cards.append(Card(status=NO_ANSWER))
    subjects = (
        list(exchange.drafts) if len(exchange.drafts) > 1 else [exchange.subject] if exchange.subject else []
    )
    run = exchange.opened.run
    return Reply(
        text=text,
        footer=(*sources, ONLY_CARDS if acted else NOTHING_CHANGED),
        drafts=tuple(exchange.drafts.values()),
        cards=tuple(cards),
        asking=exchange.asking or bool(exchange.questions),
        local_model=exchange.style.caveat,
        subjects=tuple(subjects) or exchange.opened.conversation.subjects,
        previewed=exchange.previewed,
        about=run.id if run else None,
        moved_on=bool(run) and _moved_on(exchange),
        doubts=exchange.doubts,
    )


def _moved_on(exchange: Exchange) -> bool:
    assert exchange.opened.run
    drafted = [one.target.id if one.target else one.id for one in exchange.drafts.values()]
    return exchange.moved_on or any(
        id not in (None, exchange.opened.run.automation)
        for id in (*drafted, None if drafted else exchange.subject)
    )


def _cited(text: str, exchange: Exchange) -> tuple[str, list[str]]:
    """The text without citations of passages that do not exist, and a line for each source that it cites."""
    passages = exchange.citations
    if not (text and passages):
        return text, []
    used: set[int] = set()

    def checked(match: re.Match[str]) -> str:
        real = [number for number in map(int, match[2].split(",")) if 1 <= number <= len(passages)]
        real = [number for number in real if passages[number - 1]]
        used.update(real)
        if any(number in exchange.recalled for number in real):
            return match[1] + evidence.linked(" ".join(f"[{n}]" for n in real), exchange.recalled.values())
        return f"{match[1]}[{', '.join(map(str, real))}]" if real else ""

    text = _CITATION.sub(checked, text)
    if not used and exchange.behind_item:
        marks = " ".join(exchange.recalled[number].mark for number in exchange.behind_item)
        return f"{text}\n\nThat item cites {marks}", [
            f"[{n}] {passages[n - 1]}" for n in exchange.behind_item
        ]
    if not used:
        found = dict.fromkeys(one for n, one in enumerate(passages, 1) if one and n not in exchange.recalled)
        return text, [f"This answer cites nothing. The search found: {'; '.join(found)}"] if found else []
    return text, [f"[{number}] {passages[number - 1]}" for number in sorted(used)]
