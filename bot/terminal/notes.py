"""`/notes`: a notebook's newest notes as cards, to be edited or deleted."""

from automations.manage.cards.notes import note_card
from automations.model.messaging.card import Button, Card
from automations.model.messaging.places import OPERATOR
from automations.model.messaging.words import counted
from automations.notebooks import notes, removing
from automations.store.context import Service
from automations.support.errors import Invalid, NotFound
from bot.terminal.keyboard import Keyboard

SHOWN = 5  # whole notes; `daybook notes` has them all


async def cards(service: Service, name: str) -> list[Card]:
    """`name` is a notebook's, or a note's id. The newest note comes last, so that "edit" and "delete" mean it."""
    if not (name := name.strip().strip("\"'")):
        names = ", ".join(one.name for one in await notes.notebooks(service, OPERATOR))
        raise Invalid(f"Name a notebook: {names}." if names else "There are no notebooks yet.")
    try:
        notebook = await notes.notebook(service, OPERATOR, name)
    except NotFound as unknown:
        try:
            return [note_card(await notes.note(service, OPERATOR, name))]
        except NotFound:
            raise unknown from None
    held, dated = await notes.size(service, notebook)
    delete = Button(
        action="delete_notebook",
        label="Delete notebook",
        value=notebook.id,
        confirm=removing.NOTEBOOK_QUESTION,
    )
    heading = Card(
        title=notebook.name, status=f"{counted(dated, 'note')}, {counted(held, 'source')}", buttons=(delete,)
    )
    return [
        heading,
        *map(note_card, reversed(await notes.notes(service, OPERATOR, notebook.id, limit=SHOWN))),
    ]


async def edit(service: Service, id: str, keyboard: Keyboard) -> Card:
    note = await notes.note(service, OPERATOR, id)
    text = await keyboard.text("Its text", removing.editable(note))
    after = await removing.edit_note(service, OPERATOR, id, text, note.revision)
    return Card(title=note.title, status="Nothing was changed." if after == note else "The note is saved.")
