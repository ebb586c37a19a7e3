"""Files that are sent from a page, on their way into a notebook."""

from collections.abc import AsyncIterator

from automations.model.messaging.card import Card, Row
from automations.model.messaging.words import counted
from automations.model.workspace.documents import Incoming, Outcome
from automations.notebooks import documents, searching
from automations.support.errors import Invalid
from bot.web.page_requests import PageRequest


async def add(request: PageRequest, notebook: str) -> list[Outcome]:
    async def incoming() -> AsyncIterator[Incoming | Outcome]:
        for file in request.files("files"):
            name = file.filename or ""
            if (file.size or 0) > documents.MAX_BYTES:
                yield Outcome(name=name, status="refused", remark=documents.TOO_LARGE)
            else:  # the same person sending the same name again makes a new version
                yield Incoming(
                    origin=f"web:{request.actor}:{name}", name=name, folder="", data=await file.read()
                )

    if not request.files("files"):
        raise Invalid("Choose a file first.", field="files")
    return await documents.add(request.service, request.actor, notebook, incoming())


def outcome_card(request: PageRequest, notebook: str, outcomes: list[Outcome]) -> Card:
    """A file gets a row only if there is more to say than that it was added."""
    added = [one.document.name for one in outcomes if one.document]
    remark = searching.shortfall(request.service) if added else ""
    which = added[0] if len(added) == 1 else counted(len(added), "more file")
    return Card(
        status=f"The {notebook} notebook now has {which}. {remark}".strip()
        if added
        else "No file was added.",
        rows=tuple(
            Row(label="Note" if one.document else "Not added", text=one.words, warning=not one.document)
            for one in outcomes
            if one.remark or one.status != "added"
        ),
    )
