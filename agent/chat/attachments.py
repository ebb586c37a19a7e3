"""Files shared with the bot go into the notebook of the place where they were shared. No model is involved."""

import time
from collections import Counter
from collections.abc import AsyncIterator

from agent.chat.exchange import Exchange
from automations.drafts import chat
from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.words import counted
from automations.model.workspace.documents import Incoming, Outcome
from automations.notebooks import documents, searching
from automations.runs.cards.checks import upload_buttons
from automations.support.errors import DaybookError, Failure, Invalid

PROGRESS_SECONDS = 2.0  # between updates of the card; Slack allows about one a second
PASTED = "image.png"  # Slack's name for every pasted picture, so two of them are not versions of each other
NOT_A_DATASET = (
    "A shared spreadsheet cannot be queried, charted or checked until an Editor presses Use as a dataset, on the "
    "card above your answer. If they want that, ask them to press it and then tell you to carry on."
)


async def take_in(exchange: Exchange) -> None:
    """One card shows the progress, and then what became of each file."""
    service, turn = exchange.service, exchange.turn
    outcomes: list[Outcome] = []
    shown_at = time.monotonic()

    async def show(status: str, buttons: tuple[Button, ...] = ()) -> None:
        rows = [
            Row(label="Added" if one.document else "Not added", text=one.words, warning=not one.document)
            for one in outcomes
        ]
        await chat.show_progress(service, turn, Card(status=status, rows=tuple(rows), buttons=buttons))

    async def report(outcome: Outcome) -> None:
        nonlocal shown_at
        outcomes.append(outcome)
        if len(outcomes) < len(turn.attachments) and time.monotonic() - shown_at >= PROGRESS_SECONDS:
            shown_at = time.monotonic()
            await show(f"Reading {files}: {len(outcomes)} done…")

    files = counted(len(turn.attachments), "file")
    await show(f"Reading {files}…")
    try:
        await documents.add(service, exchange.actor, exchange.notebook, _downloads(exchange), report)
    except DaybookError as error:
        await show(f"I could not add {'the rest' if outcomes else files}. {error}")
        exchange.update(background=["The files shared with this message could not be added."])
        return
    added = [one.document for one in outcomes if one.document]
    remark = searching.shortfall(service) if added else ""
    which = "the file" if len(turn.attachments) == 1 else f"the {files}"
    which = which if len(added) == len(turn.attachments) else f"{len(added)} of the {files}"
    await show(
        f"The {exchange.notebook} notebook now has {which} that you shared. {remark}".strip(),
        upload_buttons(turn),
    )
    exchange.update(background=[one.words for one in outcomes if not one.document])
    if any(button.action == "add_dataset" for button in upload_buttons(turn)):
        exchange.update(background=[NOT_A_DATASET])
    for source in added:
        text = exchange.fitted(await documents.text(service, source), share=len(added))
        shared = f"Shared with this message, and now in the notebook: {source.name}\n{text}"
        exchange.update(background=[shared], exposed=True)


async def _downloads(exchange: Exchange) -> AsyncIterator[Incoming | Outcome]:
    names = Counter(file.name for file in exchange.turn.attachments)
    for file in exchange.turn.attachments:
        try:
            data = await exchange.service.slack.download(file.id, max_bytes=documents.MAX_BYTES)
        except (Invalid, Failure) as error:
            yield Outcome(name=file.name, status="refused", remark=str(error))
            continue
        # The same person sharing the same name again makes a new version; another person makes another
        # document.
        which = file.id if names[file.name] > 1 or file.name == PASTED else file.name
        yield Incoming(origin=f"slack:{exchange.actor}:{which}", name=file.name, folder="", data=data)
