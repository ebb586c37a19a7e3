"""Files shared with the bot go into the notebook of the place where they were shared. No model is involved."""

import time
from collections import Counter
from collections.abc import AsyncIterator

from agent.chat.desk import Desk
from automations.cards.card import Button, Card, Row
from automations.cards.checks import upload_buttons
from automations.cards.words import counted
from automations.errors import DaybookError, Failure, Invalid
from automations.service import chat, search, sources
from automations.workspace.sources import Incoming, Outcome

PROGRESS_SECONDS = 2.0  # between updates of the card; Slack allows about one a second
PASTED = "image.png"  # Slack's name for every pasted picture, so two of them are not versions of each other


async def take_in(desk: Desk) -> None:
    """One card shows the progress, and then what became of each file."""
    service, turn = desk.service, desk.turn
    outcomes: list[Outcome] = []
    shown_at = time.monotonic()

    async def show(status: str, buttons: tuple[Button, ...] = ()) -> None:
        rows = [
            Row(label="Added" if one.source else "Not added", text=one.words, warning=not one.source)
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
        await sources.add(service, desk.actor, desk.notebook, _downloads(desk), report)
    except DaybookError as error:
        await show(f"I could not add {'the rest' if outcomes else files}. {error}")
        desk.background.append("The files shared with this message could not be added.")
        return
    added = [one.source for one in outcomes if one.source]
    remark = search.shortfall(service) if added else ""
    which = "the file" if len(turn.attachments) == 1 else f"the {files}"
    which = which if len(added) == len(turn.attachments) else f"{len(added)} of the {files}"
    await show(
        f"The {desk.notebook} notebook now has {which} that you shared. {remark}".strip(),
        upload_buttons(turn),
    )
    desk.background += [one.words for one in outcomes if not one.source]
    for source in added:
        text = desk.fitted(await sources.text(service, source), share=len(added))
        desk.background.append(f"Shared with this message, and now in the notebook: {source.name}\n{text}")
        desk.exposed = True


async def _downloads(desk: Desk) -> AsyncIterator[Incoming | Outcome]:
    names = Counter(file.name for file in desk.turn.attachments)
    for file in desk.turn.attachments:
        try:
            data = await desk.service.slack.download(file.id, max_bytes=sources.MAX_BYTES)
        except (Invalid, Failure) as error:
            yield Outcome(name=file.name, status="refused", remark=str(error))
            continue
        # The same person sharing the same name again is a new version; another person's is another source.
        which = file.id if names[file.name] > 1 or file.name == PASTED else file.name
        yield Incoming(origin=f"slack:{desk.actor}:{which}", name=file.name, folder="", data=data)
