"""Taking things back: editing and deleting notes, and deleting notebooks. Search, canvases and exports follow."""

from functools import partial

from automations.model.execution import evidence
from automations.model.execution.runs import Run
from automations.model.messaging.words import counted
from automations.model.workspace.audit import TakenBack
from automations.model.workspace.members import Member
from automations.model.workspace.notebooks import Mirror, Note, Notebook
from automations.notebooks import documents, notes, old_notes
from automations.people import audit, members
from automations.runs import history, noting, rewriting
from automations.store import indexes, layout, note_index
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Invalid, NotFound, Stale

MAX_EDITED = 200_000  # characters: more than a model writes in one answer
AT_ONCE = 1_000  # notes in one commit
NOTE_QUESTION = "It goes for good, from search, the canvas and its run too. A post of it in Slack stays."
NOTEBOOK_QUESTION = "All its notes and sources go for good. An automation that saves to it starts it anew."


def may_change_note(member: Member, note: Note) -> bool:
    """Whether the member may edit or delete a note that they can see."""
    return member.may("edit") or note.notebook == member.id


def may_delete_notebook(member: Member, notebook: Notebook) -> bool:
    return member.may("delete") or notebook.id == member.id


async def changeable(service: Service, actor: str, id: str) -> tuple[Member, Note]:
    member, note = await members.allowed(service, actor, "view"), await notes.note(service, actor, id)
    if not may_change_note(member, note):
        member.require("edit")
    return member, note


async def deletable(service: Service, actor: str, name: str) -> tuple[Member, Notebook]:
    member, notebook = (
        await members.allowed(service, actor, "view"),
        await notes.notebook(service, actor, name),
    )
    if not may_delete_notebook(member, notebook):
        member.require("delete")
    return member, notebook


def editable(note: Note) -> str:
    """Its text with each citation as a bare number, which `edit_note` makes a link again."""
    return evidence.numbered(note.text)


async def edit_note(service: Service, actor: str, id: str, text: str, revision: int | None = None) -> Note:
    """With `revision`, it is refused if someone else has edited the note since that one."""
    member, _ = await changeable(service, actor, id)
    if not (text := text.strip()):
        raise Invalid("The text is empty. To remove the note, delete it.")
    if len(text) > MAX_EDITED:
        raise Invalid(f"A note can have {MAX_EDITED:,} characters, and this has {len(text):,}.")
    text = text.encode(errors="replace").decode()

    async def work(tx: Transaction) -> tuple[Note, bool]:
        note, notebook = await _current(service, tx, id)
        if revision not in (None, note.revision):
            raise Stale(
                "Someone else has edited that note in the meantime, so nothing was saved. Open it again."
            )
        if text in (note.text, editable(note)):
            return note, False
        moved = await tx.get(Note, id) is None
        edited = note.but(text=evidence.relinked(text, note.text), revision=note.revision + 1)
        tx.put(edited)
        layout.edited_notes(notebook.id).set(tx, id, edited.revision)
        layout.DISCARDED.add(tx, old_notes.passages_key(id, note.revision))
        await _run_follows(service, tx, note, edited.text, f"Edited afterwards by @{member.name}.")
        await changed(tx, notebook)
        _log(tx, member, "edited a note", note, notebook)
        audit.took_back(tx, TakenBack(at=tx.now, edited_note=id))
        return edited, moved

    edited, moved = await service.transact(work)
    if moved:  # the file store still has what it said before
        await old_notes.move(service, [id])
    await history.delete_files(service)
    return edited


async def delete_note(service: Service, actor: str, id: str) -> Note:
    member, _ = await changeable(service, actor, id)

    async def work(tx: Transaction) -> Note:
        note, notebook = await _current(service, tx, id)
        drop(tx, note)
        await _run_follows(service, tx, note, rewriting.removed_by(member.name))
        await changed(tx, notebook)
        _log(tx, member, "deleted a note", note, notebook)
        audit.took_back(tx, TakenBack(at=tx.now, deleted_note=id))
        return note

    gone = await service.transact(work)
    await history.delete_files(service)
    return gone


async def delete_notebook(service: Service, actor: str, name: str) -> Notebook:
    """Delete it with its notes and documents.

    Runs keep their results. If it is cut short, asking again finishes it.
    """
    member, notebook = await deletable(service, actor, name)
    id, store = notebook.id, service.store
    held, dated = await notes.size(service, notebook)
    detail = f"{notebook.name}: {counted(dated, 'note')}, {counted(held, 'source')}"
    await service.transact(lambda tx: _begin(tx, member, notebook, detail))

    async def some_notes(tx: Transaction) -> bool:
        """Delete one batch of notes. False once there is nothing left, and the notebook itself has gone."""
        await tx.text(layout.revision(id))  # which whatever adds to it changes
        ids = await layout.notes(id).highest(store, limit=AT_ONCE)
        for note, revision in zip(ids, await layout.edited_notes(id).get_many(store, ids), strict=True):
            _discard(tx, note, int(revision or 0))
            layout.notes(id).remove(tx, note)
        if ids or await layout.documents(id).size(store):
            noting.touch(tx, id)
            return True
        await changed(tx, await tx.get(Notebook, id) or notebook)
        note_index.forget(tx, id, await note_index.groups(store, id))
        layout.edited_notes(id).delete(tx)
        layout.NOTES_MOVED_UNTIL.remove(tx, id)
        layout.DOCUMENTS_BY_NOTEBOOK.remove(tx, id)
        layout.revision(id).delete(tx)
        tx.remove(Notebook, id)
        return False

    while await service.transact(some_notes):
        await documents.remove_all(service, id)
    await history.delete_files(service)
    return notebook


async def forget_lost(service: Service, actor: str) -> int:
    """Give up the notes whose files are gone, so that their notebooks open again. Says how many there were."""
    owner, store, count = await members.allowed(service, actor, "administer"), service.store, 0

    async def forget(tx: Transaction, notebook: Notebook, lost: list[str]) -> None:
        groups = await note_index.groups(store, notebook.id)
        for id in lost:
            note_index.remove_lost(tx, notebook.id, id, groups)
            layout.edited_notes(notebook.id).remove(tx, id)
        await changed(tx, notebook)
        detail = f"{notebook.name}: {counted(len(lost), 'note')}"
        audit.log(tx, owner.ref, "forgot lost notes", notebook.id, detail, notebook.circles)

    for notebook in await store.get_many(
        Notebook, [*{id: 0 for _, id in await store.listed(indexes.NOTEBOOKS)}]
    ):
        ids = await layout.notes(notebook.id).between(store)
        for start in range(0, len(ids), AT_ONCE):
            some = ids[start : start + AT_ONCE]
            absent = set(some) - {note.id for note in await old_notes.wherever(service, some)}
            if lost := await old_notes.lost_among(service, notebook.id, absent):
                await service.transact(partial(forget, notebook=notebook, lost=lost))
                count += len(lost)
    return count


def drop(tx: Transaction, note: Note) -> None:
    """`changed` has to follow, once for each notebook."""
    _discard(tx, note.id, note.revision)
    note_index.remove(tx, note)
    layout.edited_notes(note.notebook).remove(tx, note.id)


async def changed(tx: Transaction, notebook: Notebook) -> None:
    """Have search and the canvas follow a change to the notes, even a canvas whose mirror is switched off."""
    if (mirror := await tx.get(Mirror, notebook.id)) and not mirror.on:
        tx.put(mirror.but(outdated=True))
    noting.changed(tx, notebook)


async def _begin(tx: Transaction, member: Member, notebook: Notebook, detail: str) -> None:
    if (mirror := await tx.get(Mirror, notebook.id)) and mirror.on:
        tx.put(mirror.but(on=False, off_at=tx.now))
    audit.log(tx, member.ref, "deleted a notebook", notebook.id, detail, notebook.circles)


async def _current(service: Service, tx: Transaction, id: str) -> tuple[Note, Notebook]:
    """A note in the file store cannot be guarded by the commit, so its notebook's revision is."""
    for first in await old_notes.wherever(service, [id]):
        await tx.text(layout.revision(first.notebook))
        notebook = await tx.get(Notebook, first.notebook)
        if notebook and await layout.notes(notebook.id).score(service.store, id) is not None:
            return await tx.get(Note, id) or (await old_notes.wherever(service, [id]) or [first])[0], notebook
    raise NotFound("That note has been deleted.")


async def _run_follows(service: Service, tx: Transaction, note: Note, text: str, remark: str = "") -> None:
    """Change the note's run too, since later runs are given its text.

    A data check's report stays as it was.
    """
    run, task = await tx.get(Run, note.run), int(note.id.rpartition("-")[2]) - 1
    if run and not run.report:
        await rewriting.store(service, tx, run, rewriting.with_text(run, task, text, remark))


def _discard(tx: Transaction, id: str, revision: int) -> None:
    tx.remove(Note, id)
    layout.DISCARDED.add(tx, old_notes.file_key(id), old_notes.passages_key(id, revision))


def _log(tx: Transaction, member: Member, action: str, note: Note, notebook: Notebook) -> None:
    circles = dict.fromkeys([*notebook.circles, *(one.id for one in note.sources if one.is_channel)])
    audit.log(tx, member.ref, action, note.id, f"{note.title}, in {notebook.name}", tuple(circles))
