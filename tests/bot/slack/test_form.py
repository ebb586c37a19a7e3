import json
from datetime import time

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from automations.drafts import approval, drafting
from automations.drafts.drafting import Proposal
from automations.manage import admin, controls
from automations.model.definition.parsing import read_spec
from automations.model.definition.spec import Spec
from automations.model.messaging.places import Place
from automations.model.workspace.credits import Catalogue, Model
from automations.notebooks import documents
from automations.runs import browsing
from bot.slack.markdown import width
from bot.slack.views import interactions
from bot.slack.views.form.long_text import pieces_of
from tests.bot.slack.clicking import Clicker, cast
from tests.harness import wait_for
from tests.standins.slack import text_of

BASICS = {"Name": "Digest", "Instruction": "Say hello."}


@pytest.fixture
def editor(daybook, slack, team):
    daybook.start("bot")
    person = Clicker(slack, team.editor)
    person.open_home()
    return person


def editing(daybook, person, **fields):
    saved = daybook.save(person.user, **fields)
    person.visit(saved.name)
    person.press("Edit")
    return saved


def instructions(daybook):
    return [task.instruction for task in daybook.show().spec.tasks]


def test_a_new_automation_starts_as_weekdays_at_nine_in_the_persons_zone(daybook, editor):
    editor.press("Create manually")
    assert editor.sees.index("Where it runs") < editor.sees.index("Name")

    editor.save(BASICS)

    spec = daybook.show().spec
    assert spec.schedule.timezone == "Europe/Berlin"
    assert [(rule.times, len(rule.weekdays)) for rule in spec.schedule.rules] == [((time(9),), 5)]
    assert spec.run_without_approvals
    assert not spec.email_result
    assert "Saved as version 1" in editor.sees


def test_every_field_of_the_form_reaches_the_spec(daybook, editor, team):
    daybook.service.catalogue = Catalogue(
        models=(
            Model(name="small"),
            Model(name="big", tier="premium"),
            Model(name="art", kind="image"),
            Model(name="eye", kind="vision"),
        )
    )
    plan = documents.Incoming("plan", "plan.md", "plans", b"We ship in May.")
    daybook.call(documents.add, team.editor, "Docs", [plan])
    editor.press("Create manually")

    editor.save(
        BASICS
        | {
            "Description": "For the team",
            "Tags": ["ops"],
            "Channels to read": [team.support],
            "Can use": "Documents and the web",
            "Notebook": "Docs",
            "Files": [editor.pick("Files", "plan")],
            "Folders": [editor.pick("Folders", "plan")],
            "Documents": ["only_new"],
            "Period (hours)": "48",
            "Save results to notebook": editor.pick("Save results to notebook", "Digests"),
            "This task's retries": "0",
            "This task's timeout (seconds)": "30",
            "At": "08:30",
            "Time zone": editor.pick("Time zone", "tokyo"),
            "Post in channels": [team.general],
            "Send to people": [],
            "Mention": [team.owner],
            "Also": ["say_nothing_new"],
            "Chat model": "★ Premium, 5 credits: big",
            "Image model": "art",
            "Vision model": "eye",
            "Reasoning effort": "High",
            "Timeout (seconds)": "90",
            "Retries": "4",
            "Backoff": "Linear",
            "If already running": "Queue it",
            "Approvals": [],
        }
    )

    spec = daybook.show().spec
    (task,) = spec.tasks
    assert (spec.description, spec.tags, spec.schedule.timezone) == ("For the team", ("ops",), "Asia/Tokyo")
    assert spec.schedule.rules[0].times == (time(8, 30),)
    assert [one.name for one in (*task.channels, *spec.destinations, *spec.mentions)] == [
        "support",
        "general",
        "owner",
    ]
    assert [(one.name, one.notebook) for one in (*task.files, *task.folders)] == [
        ("plans/plan.md", "Docs"),
        ("plans", "Docs"),
    ]
    assert (task.notebook, task.save_to, task.only_new, task.look_back_hours) == ("Docs", "Digests", True, 48)
    assert (task.max_retries, task.timeout_seconds, spec.max_retries, spec.timeout_seconds) == (0, 30, 4, 90)
    assert (spec.model, spec.image_model, spec.vision_model, spec.reasoning_effort) == (
        "big",
        "art",
        "eye",
        "high",
    )
    assert (spec.retry_backoff, spec.if_running) == ("linear", "queue")
    assert task.can_use == "documents_and_web"
    assert spec.say_nothing_new
    assert not spec.run_without_approvals


def test_each_kind_of_schedule_is_saved_and_comes_back_in_its_pickers(daybook, editor):
    kinds = [
        ("Every hour", {"At minute": ":15"}, "every hour at :15", "Every hour"),
        ("Every day", {"At": "00:30"}, "Every day at 00:30", "Every day"),
        (
            "On chosen days",
            {"Days": ["Sunday", "Tuesday"], "At": "17:00"},
            "Tuesday and Sunday at 17:00",
            "On chosen days",
        ),
        ("Every month", {"Day of the month": "The last day"}, "last day of every month", "Every month"),
        ("In my own words", {"When": "every other Friday at 4pm"}, "Friday at 16:00", "In my own words"),
        ("Cron", {"Cron expression": "0 7 * * 1-5"}, "Every weekday at 07:00", "Every weekday"),
        ("No schedule: only on demand", {}, "only on demand", "No schedule: only on demand"),
    ]
    editing(daybook, editor)

    for repeat, pickers, words, reopened in kinds:
        editor.choose("Repeat", repeat)
        editor.save(pickers)

        assert words in editor.sees.partition("Runs with")[0]
        editor.press("Edit")
        assert editor.value("Repeat") == reopened


@pytest.mark.parametrize(
    "when", ["daily at 09:00 and 17:00", "every 90 minutes", "daily at 9am, five times", "in 3 days"]
)
def test_renaming_changes_only_the_name(daybook, editor, team, when):
    thread = {"kind": "channel", "id": team.support, "thread": "1700000000.000100"}
    long = "  ".join(["Say 🙂 this.\n\n And that."] * 300)
    before = editing(
        daybook,
        editor,
        schedule={"when": when, "timezone": "America/New_York"},
        tags=["a, b"],
        tasks=[{"instruction": long, "save_to": "N" * 200}, {"instruction": "x" * 8_000}],
        destinations=[thread, "terminal", "#general"],
    )
    daybook.advance(minutes=7)

    editor.press("Edit as JSON")
    editor.press("Back to the form")
    editor.save({"Name": "Renamed"})

    after = daybook.show("Renamed")
    assert after.spec == before.spec.but(name="Renamed")
    assert after.next_run == before.next_run


def test_saving_leaves_it_paused_and_its_schedule_off(daybook, editor):
    editing(daybook, editor, schedule={"when": "daily at 9am"})
    daybook.call(controls.switch_schedule, editor.user, "Digest", on=False)
    daybook.call(controls.pause, editor.user, "Digest")

    editor.save({"At": "10:00"})

    saved = daybook.show()
    assert (saved.version, saved.status, saved.schedule_on) == (2, "paused", False)


def test_every_error_is_beside_its_field_and_the_form_can_then_be_saved(daybook, editor, slack, team):
    absent = slack.add_channel("absent", [team.editor], bot=False)
    editor.press("Create manually")
    editor.choose("Repeat", "In my own words")

    errors = editor.submit({"Name": "n" * 256, "Instruction": " ", "When": "now and then", "Retries": "99"})
    assert errors.keys() == {"Name", "Instruction", "When", "Retries"}
    assert "255" in errors["Name"]

    errors = editor.submit(BASICS | {"When": "daily at 9am", "Retries": "1", "Channels to read": [absent]})
    assert errors.keys() == {"Channels to read"}
    assert "/invite" in errors["Channels to read"]

    editor.save({"Channels to read": []})
    assert daybook.show().version == 1


def test_tasks_are_added_moved_and_removed_with_what_was_typed_in_them(daybook, editor):
    editor.press("Create manually")
    editor.fill({"Name": "Digest", "Instruction": "one"})
    for words in ("two", "three", "four"):
        editor.press("Add a task")
        editor.fill({"Instruction": words})

    editor.press("Move up")
    editor.choose("view:form:task", "Move down", nth=0)
    editor.choose("view:form:task", "Remove", nth=2)
    editor.choose("view:form:task", "Edit", nth=0)
    editor.save({"Instruction": editor.value("Instruction").upper()})

    assert instructions(daybook) == ["TWO", "one", "four"]


def test_a_double_click_on_remove_removes_one_task(daybook, editor, slack):
    editing(daybook, editor, tasks=[{"instruction": words} for words in "abc"])
    form = editor.modal

    editor.press("Remove")
    updates = len(slack.calls("views.update"))
    slack.click(editor.user, form, "Remove")
    wait_for(lambda: len(slack.calls("views.update")) > updates)
    editor.save()

    assert instructions(daybook) == ["b", "c"]


def test_an_error_in_a_folded_task_unfolds_it(editor):
    editor.press("Create manually")
    editor.fill({"Name": "Digest"})
    editor.press("Add a task")

    editor.submit({"Instruction": "Second."})

    assert editor.value("Instruction") is None
    assert "This is needed" in editor.sees
    assert "Second." in editor.sees


def test_twenty_of_the_longest_tasks_fit_and_can_be_edited_as_a_file(daybook, editor, slack):
    editing(daybook, editor, tasks=[{"instruction": f"{n:02}" + "🙂" * 7_998} for n in range(20)])
    assert "Add a task" not in editor.buttons

    editor.press("Edit as JSON")
    editor.press("Send me the file")
    (sent,) = slack.messages(editor.user)[-1]["files"]
    data = json.loads(slack.content_of(sent)) | {"description": "From a file"}
    upload = slack.add_file(editor.user, "spec.json", json.dumps(data).encode("utf-8-sig"))
    editor.save({"Upload a JSON file": [upload]})

    assert daybook.show().spec.description == "From a file"
    assert [len(words) for words in instructions(daybook)] == [8_000] * 20


def test_an_instruction_can_be_written_past_one_input(daybook, editor):
    editor.press("Create manually")
    editor.press("More room to write")
    editor.press("More room to write")
    parts = {"Instruction": "a" * 3_000, "Instruction, part 2": "b" * 3_000}

    errors = editor.submit({"Name": "Digest", **parts, "Instruction, part 3": "c" * 3_000})
    assert "8000" in errors["Instruction"]
    editor.save({"Instruction, part 3": "c"})

    assert instructions(daybook) == ["\n".join([*parts.values(), "c"])]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "🙂", " ", "\n", "word ", "line\n  "]), st.integers(1, 3_100)),
        max_size=6,
    )
)
@example([("a", 1), (" ", 2_502), ("a", 498)])
def test_a_long_text_is_split_into_pieces_that_fit_and_join_up(runs):
    text = "".join(unit * count for unit, count in runs).strip()

    pieces = pieces_of(text)

    assert "".join(gap + piece for gap, piece in pieces) == text
    assert all(width(piece) <= 3_000 and piece == piece.strip() for _, piece in pieces)


def test_json_carries_what_was_typed_and_its_errors_name_the_field(daybook, editor):
    editor.press("Create manually")
    editor.fill(BASICS)
    editor.press("Edit as JSON")
    data = json.loads(editor.value("JSON"))
    assert data["schedule"] == {"when": "every weekday at 09:00", "timezone": "Europe/Berlin"}

    assert "given twice" in editor.submit({"JSON": '{"name": "A", "name": "B"}'})["JSON"]
    assert "nested" in editor.submit({"JSON": "[" * 50 + "]" * 50})["JSON"]
    assert "line 1" in editor.submit({"JSON": "{oops"})["JSON"]
    editor.press("Back to the form")
    assert editor.value("JSON") == "{oops"
    assert "colour: is not a field" in editor.submit({"JSON": json.dumps(data | {"colour": 1})})["JSON"]
    editor.fill({"JSON": json.dumps(data | {"max_retries": 7})})
    editor.press("Back to the form")
    assert editor.value("Retries") == "7"
    editor.save()

    assert (daybook.show().spec.max_retries, instructions(daybook)) == (7, ["Say hello."])


def test_anothers_edit_is_never_overwritten(daybook, editor, team):
    saved = editing(daybook, editor)
    theirs = Proposal(saved.spec.but(description="Theirs"), target=saved.id)
    daybook.call(approval.submit, team.owner, theirs)

    editor.submit({"Name": "Mine"})

    assert "@owner has changed" in editor.sees
    assert (editor.value("Name"), daybook.show().version) == ("Mine", 2)
    editor.press("Load the latest")
    editor.save({"Name": "Mine"})
    assert daybook.show("Mine").spec.description == "Theirs"


def test_the_form_obeys_second_approval_and_a_viewers_becomes_a_card(daybook, slack, team):
    owner, editor, viewer = cast(daybook, slack, team, "bot")
    for person, name in ((viewer, "Asked"), (editor, "Seconded")):
        person.open_home()
        person.press("Create manually")

        assert not person.submit(BASICS | {"Name": name})

        assert "another person has to approve it" in person.sees
        daybook.call(admin.set_policy, team.owner, second_approver=True)
    assert not daybook.call(browsing.page, team.editor, limit=5).automations
    assert {"Asked", "Seconded"} <= set(text_of(owner.open_home()).replace("*", " ").split())


def test_a_cards_edit_changes_the_draft_in_place_and_a_stale_one_says_why(daybook, slack, team):
    _, editor, viewer = cast(daybook, slack, team)
    spec = read_spec(
        {"name": "Digest", "tasks": [{"instruction": "Hi."}]}, zone="UTC", now=daybook.now()
    ).spec
    daybook.call(approval.submit, team.viewer, Proposal(spec), Place(kind="channel", id=team.support))
    card = slack.wait_for_post(team.support, "Digest")

    editor.press("Edit", on=card)
    assert not editor.submit({"Name": "Better"})

    wait_for(lambda: "Better" in text_of(slack.current(card)))
    assert not daybook.call(browsing.page, team.editor, limit=5).automations
    viewer.press("Edit", on=card)
    assert "out of date" in viewer.sees
    outsider = Clicker(slack, team.outsider)
    outsider.press("Edit", on=slack.current(card))
    assert "no role" in outsider.sees
    assert "Better" not in outsider.sees


def test_a_slow_save_is_acknowledged_in_time_and_its_error_still_shown(editor, slack, team, monkeypatch):
    absent = slack.add_channel("absent", [team.editor], bot=False)
    editor.press("Create manually")
    monkeypatch.setattr(interactions, "ACK_SECONDS", 0.05)
    slack.fail("conversations.info", "delay", seconds=0.4)

    editor.submit(BASICS | {"Channels to read": [absent]})

    assert "Saving" in editor.sees
    wait_for(lambda: "/invite" in editor.sees)
    assert editor.value("Name") == "Digest"


def test_a_form_that_is_submitted_twice_saves_once(daybook, editor, slack):
    editor.press("Create manually")
    form = editor.modal
    editor.save(BASICS)

    slack.workspace.stacks[editor.user].append(form["id"])  # as when Slack missed the answer
    editor.submit()

    assert "already been submitted" in editor.sees
    assert len(daybook.call(browsing.page, editor.user, limit=5).automations) == 1


def test_a_forms_state_expires_and_then_says_so(editor, redis_server):
    editor.press("Create manually")
    keys = redis_server.client.keys("daybook:form:*")
    assert all(redis_server.client.ttl(key) > 0 for key in keys)

    redis_server.client.delete(*keys)
    editor.submit(BASICS)

    assert "Open it again" in editor.sees


def test_menus_offer_nothing_private_to_others(daybook, slack, team):
    owner, editor, _ = cast(daybook, slack, team, "bot")
    daybook.call(
        documents.add, team.editor, "#secret", [documents.Incoming("o", "layoffs.md", "hr", b"Names.")]
    )
    daybook.save(team.editor, tags=["merger"], destinations=["#secret"])

    for person, count in ((editor, 1), (owner, 0)):
        person.open_home()
        person.press("Create manually")

        assert [len(person.offered(label)) for label in ("Files", "Folders", "Tags")] == [count] * 3
        assert len(person.offered("Notebook", "sec")) == count


def test_a_picker_that_is_cleared_keeps_its_value_when_the_form_is_redrawn(editor):
    editor.press("Create manually")
    editor.fill({"At": None, "Time zone": None, "Backoff": None, "Retries": None})

    editor.press("Update summary")

    assert "Every weekday at 09:00 (Europe/Berlin)" in editor.sees


def test_names_that_were_never_found_are_marked_and_can_be_taken_off_a_draft(daybook, slack, team):
    _, editor, _ = cast(daybook, slack, team, "bot")
    daybook.call(admin.set_policy, team.owner, second_approver=True)
    spec = Spec(name="Digest", tasks=[{"instruction": "Hi.", "channels": ["#suport"]}])
    draft = daybook.call(drafting.compose, team.owner, Proposal(spec), Place(kind="channel", id=team.general))
    daybook.run(daybook.service.transact(lambda tx: drafting.offer(tx, draft)))
    editor.open_home()
    editor.press("Review")
    editor.press("Edit")

    assert "#suport" in editor.submit({"Channels to read": [team.support]})["Channels to read"]
    editor.save({"Not found": []})

    assert "#support: messages" in editor.sees
    assert "suport" not in editor.sees
