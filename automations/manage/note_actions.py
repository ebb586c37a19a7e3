"""What the buttons on cards about notes and notebooks do."""

from collections.abc import Awaitable, Callable

from automations.drafts import forms
from automations.model.messaging.card import Card
from automations.notebooks import removing
from automations.store.context import Service
from automations.support.errors import Invalid


async def _delete_note(service: Service, actor: str, id: str) -> Card:
    return Card(title=(await removing.delete_note(service, actor, id)).title, status="The note is deleted.")


async def _save_note(service: Service, actor: str, value: str) -> Card:
    """The edit was kept for the person who asked for it, so nobody else's press finds it."""
    id, _, rest = value.partition(":")
    revision, _, key = rest.partition(":")
    if not revision.isdecimal():
        raise Invalid("That button does not say which edit to save.")
    note = await removing.edit_note(service, actor, id, await forms.kept(service, actor, key), int(revision))
    return Card(title=note.title, status="The note is saved.")


async def _delete_notebook(service: Service, actor: str, id: str) -> Card:
    return Card(
        title=(await removing.delete_notebook(service, actor, id)).name, status="The notebook is deleted."
    )


# By the action of its button.
PRESSES: dict[str, Callable[[Service, str, str], Awaitable[Card]]] = {
    "delete_note": _delete_note,
    "save_note": _save_note,
    "delete_notebook": _delete_notebook,
}
