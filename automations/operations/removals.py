"""Text that was taken back after a backup was made is taken back again when that backup is restored."""

from contextlib import suppress
from dataclasses import dataclass

from automations.channels import deletions
from automations.manage.quotes import finding, removal
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.audit import TakenBack
from automations.notebooks import old_notes, removing
from automations.people import audit
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure, NotFound


@dataclass(frozen=True)
class Removals:
    """Those of the data that is about to be replaced."""

    made: list[TakenBack]  # oldest first
    edits: dict[str, str]  # what each edited note says, where it can still be read


async def so_far(service: Service) -> Removals:
    made, edits = (await layout.TAKEN_BACK.between(service.store))[::-1], dict[str, str]()
    for id in {one.edited_note for one in made if one.edited_note}:
        with suppress(Failure):  # a lost file store is one reason to restore
            edits |= {note.id: note.text for note in await old_notes.wherever(service, [id])}
    return Removals(made, edits)


async def repeat(service: Service, before: Removals) -> None:
    """Make those that the restored data has not had."""
    had = {one.model_dump_json() for one in await layout.TAKEN_BACK.between(service.store)}
    if not (since := [one for one in before.made if one.model_dump_json() not in had]):
        return

    async def remember(tx: Transaction) -> None:  # another backup may be restored next
        audit.took_back(tx, *reversed(since))

    await service.transact(remember)
    for one in since:
        if one.message:
            await deletions.deleted(service, *one.message)
        elif id := one.edited_note or one.deleted_note:
            with suppress(NotFound):
                if one.edited_note and id in before.edits:
                    await removing.edit_note(service, OPERATOR, id, before.edits[id])
                else:
                    await removing.delete_note(service, OPERATOR, id)
        else:
            await removal.erase(service, await finding.restored(service, one), one.by)
