"""Results and notes that were stored in format 1 answer to their sources too."""

# ruff: noqa: F811  # a fixture that other tests share

from automations.model.messaging.places import OPERATOR
from automations.notebooks import notes
from automations.store import indexes, note_index
from tests.automations.operations.test_stored_format import restored  # noqa: F401


def test_old_notes_summaries_and_reports_know_their_sources(restored):
    store, digest = restored.service.store, restored.show("Support digest")
    (support,) = digest.reach.sources
    (note,) = restored.call(notes.notes, OPERATOR, "#general")

    assert [(one.id, one.via) for one in note.sources] == [(support.id, note.notebook)]
    assert restored.run(note_index.notes_in(store, note.notebook, [note.sources])) == {note.id}
    assert digest.summary_sources == (support,)
    assert restored.run(store.named(indexes.CIRCLES, support.id)) == [digest.id]
    assert [[one.kind for one in run.sources] for run in restored.runs("VAT")] == [["dataset"]] * 2
