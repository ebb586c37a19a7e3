"""Results and notes that were stored in format 1 answer to their sources too."""

# ruff: noqa: F811  # a fixture that other tests share

import json

from automations.manage import admin, controls
from automations.model.messaging.places import OPERATOR
from automations.notebooks import notes, old_notes
from automations.operations import upgrade_sources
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


def test_a_note_in_the_file_store_whose_automation_is_gone_is_traced_by_its_links(
    daybook, slack, team, model, redis_server
):
    """The stored fixture has no citations, so these records are taken back to format 1 by hand."""
    client = redis_server.client
    slack.seed(team.editor, team.support, "The printer is down.")
    model.script("It is down [s1]")
    daybook.save(tasks=[{"instruction": "Digest.", "channels": ["#support"], "save_to": "Digests"}])
    daybook.start("worker")
    daybook.call(controls.run_now, OPERATOR, "Digest")
    key = f"run:{daybook.wait_for_run().id}"
    daybook.stop()
    quoting, run = client.zrange("daybook:index:quoting", 0, -1), json.loads(client.get(f"daybook:{key}"))
    run["tasks"][0]["result"]["notebooks"] = run["tasks"][0]["result"].pop("sources")
    client.set(f"daybook:{key}", json.dumps(run))
    client.delete("daybook:index:quoting", *client.keys("daybook:note-group*"))

    daybook.run(daybook.service.transact(lambda tx: upgrade_sources.trace_run(daybook.service, tx, key)))
    assert client.zrange("daybook:index:quoting", 0, -1) == quoting != []

    daybook.call(admin.delete, OPERATOR, "Digest")
    daybook.advance(days=40)
    daybook.call(old_notes.move_old)
    (note,) = daybook.call(notes.notes, OPERATOR, "Digests")
    daybook.call(old_notes.write, note.but(sources=()))
    key = f"notes:{note.notebook}"
    daybook.run(daybook.service.transact(lambda tx: upgrade_sources.trace_notes(daybook.service, tx, key)))
    slack.change(team.support, is_private=True)
    slack.leave(team.viewer, team.support)

    assert [len(daybook.call(notes.notes, one, "Digests")) for one in (team.editor, team.viewer)] == [1, 0]
