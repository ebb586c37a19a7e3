"""A result that waits for its owner before anyone else is sent it."""

from automations.model.execution.runs import Run
from automations.model.messaging.card import Button, Card, Row
from automations.runs.cards.results import dated_title, remarks, result_card

DISCARD_QUESTION = "It is not posted or saved as a note, and the next run does not cover its period again."


def review_card(run: Run) -> Card:
    card, rows = result_card(run), [Row(label="Post sends it to", text=bound_for(run))]
    if card.mentions:
        rows.append(Row(label="Mentions", text=", ".join(f"@{person.label}" for person in card.mentions)))
    return card.but(
        status=". ".join(filter(None, ["Waiting for your review", card.status])),
        mentions=(),
        rows=tuple(rows),
        footer=tuple(remarks(run)),
        buttons=review_buttons(run),
    )


def decided_card(run: Run) -> Card:
    assert run.review
    footer = (
        f"Sent to {bound_for(run)}" if run.review.status == "posted" else "It stays in the run's history."
    )
    return Card(title=dated_title(run), status=run.review.words, footer=(footer,))


def review_buttons(run: Run) -> tuple[Button, ...]:
    if not run.in_review:
        return ()
    return (
        Button(action="post", label="Post", value=run.id, style="primary"),
        Button(action="edit_result", label="Edit", value=run.id),
        Button(action="discard", label="Discard", value=run.id, style="danger", confirm=DISCARD_QUESTION),
    )


def bound_for(run: Run) -> str:
    places = [place.words for place in run.spec.destinations]
    places += [f"the {name} notebook" for name in dict.fromkeys(run.spec.saves_to) if name]
    return "; ".join([*places, *(["email"] if run.spec.email_result else [])]) or "its history"
