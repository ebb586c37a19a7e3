import io
import zipfile
from datetime import timedelta

from automations.drafts import approval
from automations.drafts.drafting import Proposal
from automations.manage import controls
from automations.model.execution.results import File
from automations.notebooks import documents, searching
from tests.automations.notebooks.test_mirror import Canvases
from tests.bot.slack.clicking import cast
from tests.harness import wait_for
from tests.standins.model import Reply
from tests.standins.slack import text_of

CONTROLS = {"Edit", "Run now", "Pause", "Archive", "Take over", "Delete", "Switch off", "Skip next run"}


def ran(daybook, actor, **fields):
    daybook.save(actor, **fields)
    daybook.call(controls.run_now, actor, "Digest")
    return daybook.wait_for_run()


def test_each_role_sees_only_its_own_buttons(daybook, slack, team):
    owner, editor, viewer = cast(daybook, slack, team, "bot")
    daybook.save(schedule={"when": "daily at 9am"})

    for person, expected in ((owner, CONTROLS), (editor, CONTROLS - {"Delete"}), (viewer, set())):
        person.visit("Digest")

        assert set(person.buttons) & CONTROLS == expected
        assert ("Owners" in person.buttons) == (person is owner)


def test_a_button_drawn_for_a_higher_role_is_refused_and_changes_nothing(daybook, slack, team):
    owner, editor, viewer = cast(daybook, slack, team, "bot")
    saved = daybook.save(schedule={"when": "daily at 9am"})
    page = owner.visit("Digest")

    for label in CONTROLS - {"Edit"}:
        assert "your role is Viewer" in text_of(viewer.press(label, on=page))
    assert "need to be an Owner" in text_of(editor.press("Delete", on=page))

    assert daybook.show() == saved


def test_pause_resume_archive_and_the_schedules_switch(daybook, slack, team):
    _, editor, _ = cast(daybook, slack, team, "bot")
    daybook.save(schedule={"when": "daily at 9am"})
    editor.visit("Digest")
    steps = [
        ("Switch off", "active", False),
        ("Switch on", "active", True),
        ("Pause", "paused", False),
        ("Resume", "active", True),
        ("Archive", "archived", False),
        ("Restore", "active", True),
    ]

    for label, status, fires in steps:
        editor.press(label)

        assert (daybook.show().status, bool(daybook.show().next_run)) == (status, fires)
        assert ("Next: " in editor.sees) == fires


def test_the_next_run_is_skipped_once_however_often_its_button_is_pressed_and_can_be_undone(
    daybook, slack, team
):
    _, editor, _ = cast(daybook, slack, team, "bot")
    due = daybook.save(schedule={"when": "every 2 hours"}).next_run
    page = editor.visit("Digest")

    editor.press("Skip next run")
    assert "Skipping the run on" in editor.sees
    editor.press("Skip next run", on=page)
    assert daybook.show().next_run == due + timedelta(hours=2)

    editor.press("Undo skip")
    assert daybook.show().next_run == due and "Undo skip" not in editor.buttons


def test_delete_asks_first_and_returns_to_the_list(daybook, slack, team):
    owner, _, _ = cast(daybook, slack, team, "bot")
    daybook.save()
    page = owner.visit("Digest")
    (delete,) = [e for b in page["blocks"] for e in b.get("elements", []) if text_of(e) == "Delete"]
    assert "for good" in delete["confirm"]["text"]["text"]

    owner.press("Delete")

    assert "Deleted. Its notes stay." in owner.sees
    assert "Create manually" in owner.buttons


def test_run_now_on_a_one_off_says_that_it_will_still_fire_and_offers_to_stop_that(daybook, slack, team):
    _, editor, _ = cast(daybook, slack, team, "bot")
    daybook.save(schedule={"when": "in 30 minutes"})
    editor.visit("Digest")

    editor.press("Run now")

    assert "It will still run at" in editor.sees
    editor.press("Switch off")
    assert daybook.show().next_run is None


def test_a_double_click_on_run_now_starts_one_run(daybook, slack, team):
    _, editor, _ = cast(daybook, slack, team, "bot")
    daybook.save(if_running="always")
    page = editor.visit("Digest")

    editor.press("Run now")
    editor.press("Run now", on=page)

    assert "already been started" in editor.sees
    assert len(daybook.runs()) == 1


def test_versions_say_who_changed_what_and_lead_back(daybook, slack, team):
    _, editor, _ = cast(daybook, slack, team, "bot")
    first = daybook.save(team.editor, schedule={"when": "daily at 9am"})
    daybook.call(approval.submit, team.owner, Proposal(first.spec.but(description="Newer"), target=first.id))

    editor.visit("Digest")
    assert "@owner" in editor.sees.partition("Version 2")[2]
    assert "Description: Not set → Newer" in editor.sees
    editor.press("View", beside="Version 1")
    editor.press("Go back to this version")

    assert (daybook.show().version, daybook.show().spec) == (3, first.spec)


def test_taking_over_makes_it_run_with_ones_own_rights(daybook, slack, team):
    owner, _, _ = cast(daybook, slack, team, "bot")
    daybook.save(team.editor)
    owner.visit("Digest")

    owner.press("Take over")

    assert "Runs with the rights of @owner" in owner.sees
    assert "Take over" not in owner.buttons


def test_older_runs_are_a_page_away(daybook, slack, model, team):
    _, editor, _ = cast(daybook, slack, team)
    model.responder = lambda request: "Hello."
    daybook.save(if_running="always")
    for _ in range(23):
        daybook.call(controls.run_now, team.editor, "Digest")
    daybook.wait_for_run(count=23)

    editor.visit("Digest")
    assert editor.buttons.count("Open") == 20
    editor.press("Older runs")

    assert editor.buttons.count("Open") == 3
    assert "Older runs" not in editor.buttons


def test_missed_and_skipped_slots_are_accounted_for_and_a_run_can_be_cancelled(daybook, slack, model, team):
    _, editor, viewer = cast(daybook, slack, team)
    model.script(Reply("Late.", hold=True))
    saved = daybook.save(schedule={"when": "every 5 minutes"}, timeout_seconds=3_600)
    daybook.move_to(saved.next_run + timedelta(minutes=6))
    model.wait_for(lambda: model.requests)
    due = daybook.show().next_run
    daybook.move_to(due + timedelta(seconds=1))
    wait_for(lambda: daybook.show().next_run > due)

    for person in (viewer, editor):
        person.visit("Digest")
        assert "Missed" in person.sees
        assert "Skipped" in person.sees
        person.press("Open", beside="Running")
    assert "Cancel" not in viewer.buttons
    editor.press("Cancel")

    assert "Cancelled by @editor" in editor.sees
    assert "Cancel" not in editor.buttons


def test_a_runs_page_has_its_output_each_result_inputs_and_cost(daybook, slack, model, team):
    _, _, viewer = cast(daybook, slack, team)
    model.script("First findings.", "\n\n".join(f"Paragraph {n}. " + "Words. " * 100 for n in range(15)))
    ran(daybook, team.editor, tasks=[{"instruction": "Look around."}, {"instruction": "Write it up."}])
    viewer.visit("Digest")

    viewer.press("Open")

    for words in ("Succeeded", "Paragraph 0.", "First findings.", "Look around.", "2 credits"):
        assert words in viewer.sees
    viewer.press("Read all of it")
    assert "Paragraph 14." in text_of(viewer.press("Read on"))
    viewer.press("← Back")
    assert "Paragraph" not in text_of(viewer.press("Read", nth=0))


def test_a_runs_file_is_sent_to_whoever_asks(daybook, slack, model, team):
    _, _, viewer = cast(daybook, slack, team)
    model.script("Here.")
    run = ran(daybook, team.editor)
    file = File(name="totals.csv", key="runs/totals", media_type="text/csv", size=4)
    daybook.run(daybook.service.files.put(file.key, b"a,b\n"))

    async def attach(tx):
        (task,) = run.tasks
        tx.put(run.but(tasks=(task.but(result=task.result.but(files=(file,))),)))

    daybook.run(daybook.service.transact(attach))
    viewer.visit("Digest")
    viewer.press("Open")
    viewer.press("Send to me")

    assert slack.content_of(slack.messages(team.viewer)[-1]["files"][0]) == b"a,b\n"


def test_a_refused_delivery_shows_as_not_delivered_and_is_resent_without_a_rerun(daybook, slack, model, team):
    _, editor, _ = cast(daybook, slack, team)
    model.script("The printer is down.")
    slack.fail("chat.postMessage", "restricted_action", when=lambda sent: sent["channel"] == team.support)
    ran(daybook, team.editor, destinations=["#support"])
    wait_for(lambda: daybook.runs()[0].deliveries[0].status == "not_delivered")
    editor.visit("Digest")

    assert "Not delivered: #support" in text_of(editor.press("Open"))
    editor.press("Resend")

    slack.wait_for_post(team.support, "printer")
    assert len(model.requests) == 1


def test_notes_are_browsed_searched_and_exported(daybook, slack, model, team):
    _, _, viewer = cast(daybook, slack, team)
    model.script("The **printer** is down.")
    ran(daybook, team.editor, tasks=[{"instruction": "Report.", "save_to": "Ops"}])
    daybook.call(
        documents.add, team.editor, "Ops", [documents.Incoming("o", "plan.md", "", b"We ship in May.")]
    )
    viewer.open_home()

    viewer.press("Notebooks")
    assert "1 source  ·  1 note" in viewer.sees
    viewer.choose("Search all notebooks", "printer")
    assert "The printer is down." in text_of(viewer.press("Read"))
    viewer.press("← Back")
    assert "Switch off" not in viewer.buttons
    viewer.press("Export")

    archive = zipfile.ZipFile(io.BytesIO(slack.content_of(slack.messages(team.viewer)[-1]["files"][0])))
    assert archive.read("sources/plan.md") == b"We ship in May."
    assert len(archive.namelist()) == 2


def test_a_source_that_is_switched_off_is_not_searched_and_private_notebooks_stay_so(daybook, slack, team):
    owner, editor, _ = cast(daybook, slack, team, "bot")
    daybook.call(
        documents.add, team.editor, "#secret", [documents.Incoming("o", "plan.md", "", b"We ship in May.")]
    )
    for person in (owner, editor):
        person.open_home()
        person.press("Notebooks")
    listing = editor.home

    assert "secret" not in owner.sees + text_of(owner.press("Open", on=listing))
    editor.press("Open")
    editor.press("Switch off")
    assert not daybook.call(searching.search, team.editor, "ship")
    editor.press("Switch on")
    assert "plan.md" in text_of(editor.choose("Search this notebook", "ship"))


def test_a_channels_notebook_is_mirrored_or_says_why_not(daybook, slack, team):
    _, editor, _ = cast(daybook, slack, team, "bot")
    daybook.call(
        documents.add, team.editor, "#support", [documents.Incoming("o", "plan.md", "", b"We ship.")]
    )
    editor.open_home()
    editor.press("Notebooks")
    editor.press("Open")
    Canvases(slack.api)
    slack.fail("canvases.create", "canvas_disabled_user_team")

    assert "canvas: off" in text_of(editor.press("Turn on"))
    assert "⚠️" in editor.sees
    assert "canvas: on" in text_of(editor.press("Turn on"))
    assert "canvas: off" in text_of(editor.press("Turn off"))
