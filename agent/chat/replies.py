"""A turn's reply. The model's own words never pass for a confirmation or for a source."""

import re

from agent.chat.desk import Desk
from automations import evidence
from automations.cards.card import Card
from automations.conversations import Reply

NOTHING_CHANGED = "Nothing was saved or changed."
ONLY_CARDS = "Only the cards say what was saved or changed."
NO_ANSWER = "The model gave no answer. Please ask again."

_CITATION = re.compile(r"( ?)(?<![\w`])\[(\d{1,3}(?:, ?\d{1,3})*)\](?!\()")


def reply_of(desk: Desk) -> Reply:
    text, sources = _cited("\n\n".join(desk.said), desk)
    acted = desk.cards or desk.drafts or desk.connected or desk.turn.attachments
    sources += desk.remarks
    sources += [f"Read {phrase}" for phrase in desk.evidence.read]
    sources += [f"Could not read {gap}" for gap in desk.evidence.gaps]
    cards = [*desk.cards, *(Card(status=question) for question in dict.fromkeys(desk.questions))]
    if not (text or cards or desk.drafts):
        cards.append(Card(status=NO_ANSWER))
    subjects = list(desk.drafts) if len(desk.drafts) > 1 else [desk.subject] if desk.subject else []
    run = desk.sitting.run
    return Reply(
        text=text,
        footer=(*sources, ONLY_CARDS if acted else NOTHING_CHANGED),
        drafts=tuple(desk.drafts.values()),
        cards=tuple(cards),
        asking=desk.asking or bool(desk.questions),
        local_model=desk.model.local,
        subjects=tuple(subjects) or desk.sitting.conversation.subjects,
        previewed=desk.previewed,
        about=run.id if run else None,
        moved_on=bool(run) and _moved_on(desk),
        doubts=desk.doubts,
    )


def _moved_on(desk: Desk) -> bool:
    assert desk.sitting.run
    drafted = [one.target.id if one.target else one.id for one in desk.drafts.values()]
    return desk.moved_on or any(
        id not in (None, desk.sitting.run.automation) for id in (*drafted, None if drafted else desk.subject)
    )


def _cited(text: str, desk: Desk) -> tuple[str, list[str]]:
    """The text without citations of passages that do not exist, and a line for each source that it cites."""
    passages = desk.citations
    if not (text and passages):
        return text, []
    used: set[int] = set()

    def checked(match: re.Match[str]) -> str:
        real = [number for number in map(int, match[2].split(",")) if 1 <= number <= len(passages)]
        real = [number for number in real if passages[number - 1]]
        used.update(real)
        if any(number in desk.recalled for number in real):
            return match[1] + evidence.linked(" ".join(f"[{n}]" for n in real), desk.recalled.values())
        return f"{match[1]}[{', '.join(map(str, real))}]" if real else ""

    text = _CITATION.sub(checked, text)
    if not used and desk.behind_item:
        marks = " ".join(desk.recalled[number].mark for number in desk.behind_item)
        return f"{text}\n\nThat item cites {marks}", [f"[{n}] {passages[n - 1]}" for n in desk.behind_item]
    if not used:
        found = dict.fromkeys(one for n, one in enumerate(passages, 1) if one and n not in desk.recalled)
        return text, [f"This answer cites nothing. The search found: {'; '.join(found)}"] if found else []
    return text, [f"[{number}] {passages[number - 1]}" for number in sorted(used)]
