from automations.places import OPERATOR
from automations.service import notes


def test_a_due_automation_runs_and_saves_a_dated_note(daybook, model):
    model.script("Hello.")
    daybook.start()
    saved = daybook.save(schedule={"when": "hourly"}, tasks=[{"instruction": "Greet.", "save_to": "Digests"}])

    daybook.move_to(saved.next_run)
    run = daybook.wait_for_run()

    assert (run.status, run.output, run.credits, run.due) == ("succeeded", "Hello.", 1, saved.next_run)
    (note,) = daybook.call(notes.notes, OPERATOR, "digests")
    assert (note.title, note.text) == (f"Digest — {saved.next_run.date()}", "Hello.")
