"""Saving a task's result as a dated note, in the commit that ends the task."""

from automations.model.execution import provenance
from automations.model.execution.runs import Run
from automations.model.messaging.card import Card
from automations.model.messaging.places import Place
from automations.model.workspace.notebooks import Note, Notebook
from automations.runs.cards.results import dated_title
from automations.store import layout, note_index, outbox
from automations.store.transaction import Transaction
from automations.support.values import new_id


def save(tx: Transaction, run: Run, index: int) -> None:
    name, result = run.spec.saves_to[index], run.tasks[index].result
    assert name and result
    notebook = run.reach.notebooks[name]
    several = run.spec.saves_to.count(name) > 1
    note = Note(
        id=f"{run.id}-{index + 1}",
        notebook=notebook.id,
        title=f"{dated_title(run)} (task {index + 1})" if several else dated_title(run),
        text=(run.output if run.review and all(one.quiet for one in run.results[index + 1 :]) else None)
        or result.text,
        run=run.id,
        automation=run.automation,
        created_at=tx.now,
        sources=provenance.saved_in(notebook.id, run.sources, run.reach),
        authors=tuple(dict.fromkeys(one.author for one in result.cited if one.author)),
    )
    tx.put(notebook)
    tx.put(note)
    note_index.add(tx, note)
    changed(tx, notebook)


def changed(tx: Transaction, notebook: Notebook) -> None:
    """Have search and the canvas follow a change to its notes."""
    touch(tx, notebook.id)
    # Whether it is mirrored is looked up when sending, to keep this commit cheap.
    if notebook.kind == "channel":
        outbox.post(tx, Place(kind="canvas", id=notebook.id, name=notebook.name[1:]), Card())


def touch(tx: Transaction, notebook_id: str) -> None:
    """Tell every process's search index that the notebook has changed. Each catches up when next asked."""
    layout.revision(notebook_id).set(tx, new_id())
