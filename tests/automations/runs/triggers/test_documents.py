from tests.automations.runs.triggers.steps import add_document, runs_after_a_look, save, waiting
from tests.bot.terminal.test_chat import talk
from tests.standins.model import call


def test_a_run_is_given_the_new_document_and_later_only_what_changed(daybook, model):
    model.responder = lambda request: "Summed up."
    add_document(daybook, "old.md", "Already there.")
    save(daybook, "document", notebook="Inbox", spec={"tasks": [{"instruction": "Zzz.", "save_to": "Inbox"}]})
    daybook.start()
    lines = [f"Clause {n}." for n in range(40)]
    add_document(daybook, "deal.md", "\n".join(lines))
    assert daybook.wait_for_run().set_off_by == "1 document in the Inbox notebook"
    assert "Clause 3." in model.requests[0].text
    add_document(daybook, "deal.md", "\n".join(lines))
    add_document(daybook, "other.md", "Elsewhere.", notebook="Other")
    assert len(runs_after_a_look(daybook)) == 1  # nor did its own note in that notebook set it off
    add_document(daybook, "deal.md", "\n".join([*lines, "The price doubles."]))
    daybook.wait_for_run(count=2)
    changes = model.requests[1].text.split("What changed in deal.md")[1].split("A passage of")[0]
    assert "The price doubles." in changes
    assert "Clause 3." not in changes


def test_the_terminal_drafts_edits_and_runs_one_with_no_slack(daybook, model):
    trigger = {"on": "document", "notebook": "Inbox"}
    model.script(
        call("draft", name="Digest", instruction="List its deadlines.", trigger=trigger), "Due in May."
    )
    kept = [""] * 6  # the name, the task's three fields, and the trigger's notebook and folder
    output = talk(
        daybook, "when a file arrives in Inbox, list its deadlines", "edit", *kept, "0", "", "", "", "approve"
    )
    assert "When a document is added or changed in the Inbox notebook" in output
    assert daybook.show().spec.trigger.debounce_seconds == 0, output
    daybook.start()
    add_document(daybook, "deal.md", "Pay by 1 May.")
    assert daybook.wait_for_run(seconds=40).output == "Due in May."  # long enough for a lease to lapse
    assert "1 document in the Inbox notebook" in daybook.cli("result", daybook.runs()[0].id)


def test_only_its_folder_counts(daybook):
    save(daybook, "document", notebook="Inbox", folder="Files/Contracts/")
    for path in ("contracts/a.md", "contracts-old/b.md", "c.md"):
        (file := daybook.folder / "files" / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(path)
    added = daybook.cli("source", "add", "Inbox", "files")
    assert waiting(daybook) == 1, added


def test_a_document_that_is_removed_before_its_run_costs_nothing(daybook, model):
    save(daybook, "document", notebook="Inbox")
    add_document(daybook, "hello.md", "Say hello.", notebook="Other")  # a search would find this
    add_document(daybook, "oops.md", "Not meant for this notebook.")
    daybook.cli("source", "remove", "Inbox", "oops.md")
    daybook.start()
    assert daybook.wait_for_run().quiet
    assert not model.requests
