"""What someone who is asked a question sees."""

from datetime import datetime
from zoneinfo import ZoneInfo

from automations.model.asking.questions import Question
from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.words import moment

WHO_SEES = "Who sees your answer"


def question_card(question: Question) -> Card:
    return Card(
        title=question.title,
        status=f"Reply here by {_closing(question)}. For anything else, start your message with @Daybook.",
        markdown=question.text,
        footer=(f"{WHO_SEES}: {question.readers_words}",),
        buttons=_choices(question),
    )


def nudge_card(question: Question) -> Card:
    return Card(
        title=question.title,
        status=f"You have not answered yet. Reply here by {_closing(question)}. This is the only reminder.",
        markdown=question.text,
        footer=(f"{WHO_SEES}: {question.readers_words}",),
        buttons=_choices(question),
    )


def taken_card(question: Question, ts: str = "") -> Card:
    """`ts` is that of the message that was taken as an answer."""
    status = f"Thanks. You can change it until {_closing(question)}."
    if question.unposted:
        status = "Thanks. The summary has been written, so this follows in its thread."
    change = Button(action="answer", label="Change", value=question.poll)
    return Card(
        status=f"{question.title}: {status}",
        buttons=(change, *([_not_an_answer(question, ts)] if ts else [])),
    )


def late_card(question: Question, ts: str) -> Card:
    return Card(
        title=question.title,
        status="Is that your answer? The summary has been written, so it would follow in its thread.",
        footer=(f"{WHO_SEES}: {question.readers_words}",),
        buttons=(
            Button(
                action="confirm_answer", label="Add my answer", value=f"{question.poll} {ts}", style="primary"
            ),
            _not_an_answer(question, ts),
        ),
    )


def skipped_card(question: Question) -> Card:
    return Card(
        status=f"{question.title}: skipped this time. The summary says so.",
        buttons=(Button(action="answer", label="Answer after all", value=question.poll),),
    )


def away_card(until: datetime, zone: str) -> Card:
    return Card(
        status=f"You are away until {moment(until, ZoneInfo(zone))}. Until then I ask you nothing, and "
        "rotations pass over you.",
        buttons=(Button(action="back", label="I'm back", value="me"),),
    )


def thread_card(question: Question) -> Card:
    """A late answer, for the summary's thread. The answer is in a row, which is never markup."""
    if not question.parts:
        return Card(status=f"@{question.person.label} has withdrawn their answer.")
    return Card(rows=(Row(label=f"@{question.person.label}, after the summary", text=question.answer),))


def _choices(question: Question) -> tuple[Button, ...]:
    return (
        Button(action="answer", label="Answer", value=question.poll, style="primary"),
        Button(action="skip_question", label="Skip this time", value=question.poll),
        Button(action="away", label="I'm away", value=question.poll),
        Button(action="opt_out", label="Stop asking me", value=question.automation),
    )


def _not_an_answer(question: Question, ts: str) -> Button:
    return Button(action="not_an_answer", label="Not an answer", value=f"{question.poll} {ts}")


def _closing(question: Question) -> str:
    zone = ZoneInfo(question.timezone)
    closes, asked = question.closes_at.astimezone(zone), question.ask_at.astimezone(zone)
    return (
        f"{closes:%H:%M}" if closes.date() == asked.date() else f"{closes:%a} {closes.day} {closes:%b, %H:%M}"
    )
