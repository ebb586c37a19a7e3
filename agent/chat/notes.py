"""Editing and deleting notes and notebooks in chat. The model only picks what is meant: a person presses the button."""

from agent.chat import finding
from agent.chat.exchange import Exchange
from agent.chat.tools import NoteCall
from automations.drafts import forms
from automations.manage.cards import notes as cards
from automations.model.execution import evidence
from automations.model.messaging.card import Card
from automations.model.workspace.notebooks import Note, Notebook
from automations.notebooks import notes, old_notes, removing, searching
from automations.people import access
from automations.people.access import Readers
from automations.support.errors import Invalid, NotFound

NEWEST = 200  # of a notebook, whose titles are looked through; an older note is found by searching
NO_NOTE = "I can't find such a note here. If it is a private one, ask me in a direct message."
NO_NOTEBOOK = "I can't find a notebook by that name here. If it is a private one, ask me in a direct message."


async def change(exchange: Exchange, call: NoteCall) -> str:
    service, actor = exchange.service, exchange.actor
    readers = await access.readers_at(service, exchange.opened.member, exchange.turn.place)
    seen = await access.open_to(readers, await notes.notebooks(service, actor))
    named = _named(seen, exchange.notebook if call.notebook == "here" else call.notebook)
    if call.action == "delete_notebook":
        if not call.notebook:
            raise Invalid("Give `notebook`.")
        _, notebook = await removing.deletable(service, actor, named[0].id)
        card = cards.delete_notebook_card(notebook, *await notes.size(service, notebook, actor))
    else:
        _, note = await removing.changeable(service, actor, (await _note(exchange, readers, named, call)).id)
        card = cards.delete_card(note) if call.action == "delete" else await _edit(exchange, note, call)
    exchange.update(cards=[card])
    return f"The person will see a card: {card.title}. {card.status}"


def _named(seen: list[Notebook], name: str | None) -> list[Notebook]:
    if not name:
        return seen
    exact = [one for one in seen if name.casefold() in (one.name.casefold(), one.id.casefold())]
    if found := exact or [one for one in seen if one.name.casefold() == f"#{name.casefold()}"]:
        return found
    raise NotFound(NO_NOTEBOOK)


async def _note(exchange: Exchange, readers: Readers, notebooks: list[Notebook], call: NoteCall) -> Note:
    """The note that is meant: by id, else that of the result above, else the newest, else by its words."""
    service, run, words = exchange.service, exchange.opened.run, call.note.strip()
    ids = [f"{run.id}-{n + 1}" for n in range(len(run.tasks))] if run and words == finding.IT else [words]
    open_ids = [one.id for one in notebooks]
    found = [one for one in await old_notes.wherever(service, ids) if one.notebook in open_ids]
    if not (found := await notes.allowed(readers, found)):
        latest = words.casefold() in ("latest", finding.IT)
        if latest and not call.notebook:
            open_ids = [one.id for one in notebooks if one.name == exchange.notebook] or open_ids
        for id in open_ids:
            found += await notes.newest(service, readers, id, limit=1 if latest else NEWEST)
        if latest:
            found = sorted(found, key=lambda note: note.created_at)[-1:]
        else:
            found = _having(words, found) or await _searched(exchange, readers, open_ids, words)
    if not found:
        raise NotFound(NO_NOTE)
    if len(found) > 1:
        raise finding.which([f"{one.title}, id {one.id}" for one in found])
    return found[0]


def _having(words: str, found: list[Note]) -> list[Note]:
    wanted = words.casefold().split()
    titled = [one for one in found if all(word in one.title.casefold() for word in wanted)]
    return titled or [
        one for one in found if all(word in f"{one.title} {one.text}".casefold() for word in wanted)
    ]


async def _searched(exchange: Exchange, readers: Readers, notebook_ids: list[str], words: str) -> list[Note]:
    hits = await searching.passages(exchange.service, readers, words, notebook_ids)
    ids = list(dict.fromkeys(hit.id for hit in hits if hit.kind == "note"))
    return _having(words, await old_notes.wherever(exchange.service, ids))


async def _edit(exchange: Exchange, note: Note, call: NoteCall) -> Card:
    text = removing.editable(note)
    if call.replace and call.replace not in text:
        exchange.update(exposed=True)
        # Only a first mistake goes back to the model. A second is posted, and must not repeat a secret.
        reads = "" if exchange.state["corrections"] else f" It reads:\n{exchange.fitted(text)}"
        raise Invalid(f"The note does not have those words.{reads}")
    text = text.replace(call.replace, call.text or "") if call.replace else call.text or ""
    if not text.strip():
        raise Invalid("Give `replace`, or the note's whole new `text`.")
    kept = await forms.keep(exchange.service, exchange.actor, text)
    return cards.edit_card(note, evidence.relinked(text, note.text), kept)
