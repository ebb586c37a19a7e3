"""The tools that take things back. They need a write key."""

from typing import Annotated

from pydantic import Field

from automations.manage.quotes import removal, subject
from automations.manage.quotes.removal import Found
from automations.notebooks import removing
from bot.mcp import answers
from bot.mcp.answers import Deleted, NoteAnswer
from bot.mcp.door import Door, writes
from bot.mcp.reading import Id, Which

What = Annotated[str, Field(min_length=1, max_length=subject.MAX_WORDS, description=subject.HOW)]


def offer_removals(door: Door) -> None:
    service = door.service

    @door.offer(writes(destructive=True, idempotent=True, open_world=False))
    async def edit_note(
        note: Id, text: Annotated[str, Field(min_length=1, max_length=removing.MAX_EDITED)]
    ) -> NoteAnswer:
        """Replace a note's whole text, as Markdown. Search, the canvas and its run follow."""
        return answers.note(await removing.edit_note(service, door.actor, note, text), whole=True)

    @door.offer(writes(destructive=True, idempotent=True, open_world=False))
    async def delete_note(note: Id) -> Deleted:
        """Delete a note for good, from search, the canvas and its run too. A post of it in Slack stays."""
        gone = await removing.delete_note(service, door.actor, note)
        return Deleted(id=gone.id, name=gone.title)

    @door.offer(writes(destructive=True, idempotent=True, open_world=False))
    async def delete_notebook(notebook: Which) -> Deleted:
        """Delete a notebook for good, with all its notes and sources."""
        gone = await removing.delete_notebook(service, door.actor, notebook)
        return Deleted(id=gone.id, name=gone.name)

    @door.offer(writes(destructive=True, idempotent=True, open_world=False))
    async def remove_quotes(what: What, confirm: bool = False) -> Found:
        """For an Owner: list every note and result that quotes something. With `confirm`, remove them for good."""
        return await (removal.remove if confirm else removal.find)(service, door.actor, what)
