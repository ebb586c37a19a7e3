"""Cards about notes and notebooks. Each change waits for a button."""

from automations.model.messaging.card import Button, Card
from automations.model.messaging.words import counted
from automations.model.workspace.notebooks import Note, Notebook
from automations.notebooks.removing import NOTE_QUESTION, NOTEBOOK_QUESTION


def note_card(note: Note) -> Card:
    return Card(
        title=note.title,
        markdown=note.text,
        footer=(f"Note {note.id}",),
        buttons=(
            Button(action="edit_note", label="Edit", value=note.id),
            Button(
                action="delete_note", label="Delete", value=note.id, style="danger", confirm=NOTE_QUESTION
            ),
        ),
    )


def delete_card(note: Note) -> Card:
    """It does not quote the note, which may be going because of what it says."""
    delete = Button(action="delete_note", label="Delete", value=note.id, style="danger")
    return Card(
        title=note.title,
        status=f"Delete this note? {NOTE_QUESTION}",
        footer=(f"Note {note.id}",),
        buttons=(delete,),
    )


def edit_card(note: Note, text: str, kept: str) -> Card:
    """`kept` is the key under which the edit waits."""
    save = Button(
        action="save_note", label="Save", value=f"{note.id}:{note.revision}:{kept}", style="primary"
    )
    return Card(
        title=note.title, status="Nothing has changed yet. It would read:", markdown=text, buttons=(save,)
    )


def delete_notebook_card(notebook: Notebook, sources: int, notes: int) -> Card:
    holds = f"{counted(notes, 'note')} and {counted(sources, 'source')}"
    return Card(
        title=notebook.name,
        status=f"Delete this notebook, with {holds}? {NOTEBOOK_QUESTION}",
        buttons=(
            Button(action="delete_notebook", label="Delete notebook", value=notebook.id, style="danger"),
        ),
    )
