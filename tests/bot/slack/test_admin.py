import pytest

from automations.manage import admin, controls
from automations.model.messaging.places import Ref
from automations.people import members
from tests.bot.slack.clicking import cast
from tests.harness import wait_for
from tests.standins.model import Reply
from tests.standins.slack import text_of
from tests.standins.tracker import Tracker


@pytest.fixture
def people(daybook, slack, team):
    people = cast(daybook, slack, team)
    people[0].open_home()
    people[0].press("Owners")
    return people


def test_an_owner_gives_and_changes_roles_but_cannot_leave_nobody_in_charge(daybook, slack, team, people):
    owner = people[0]
    guest = slack.add_user("guest", "guest")

    owner.press("Set a role")
    assert "only Owner" in owner.submit({"Person": team.owner, "Role": "Editor"})["Role"]
    owner.save({"Person": guest, "Role": "Viewer"})
    assert daybook.call(members.member, guest).role == "viewer"
    owner.choose(f"view:role:{guest}", "No role")

    assert daybook.call(members.member, guest).role == "none"


def test_second_approval_posts_a_forms_card_in_the_approvals_channel(daybook, slack, team, people):
    owner, editor, _ = people
    owner.press("Turn on", beside="Second approval")
    assert "/invite" in text_of(owner.choose("Choose a channel", team.secret))
    owner.choose("Choose a channel", team.general)
    editor.open_home()
    editor.press("Create manually")

    editor.submit({"Name": "Digest", "Instruction": "Hi.", "Post in channels": [team.support]})

    slack.wait_for_post(team.general, "other than @editor")
    owner.press("Use none")
    assert daybook.call(members.policy).approvals_channel is None


def test_deleting_can_be_opened_to_editors(daybook, people):
    owner, editor, _ = people
    daybook.save()

    owner.press("Turn on", beside="Editors can delete")

    editor.visit("Digest")
    assert "Deleted" in text_of(editor.press("Delete"))


def test_pausing_everything_stops_runs_and_tells_everyone(daybook, model, team, people):
    owner, editor, _ = people
    model.script(Reply("Late.", hold=True))
    daybook.save()
    daybook.call(controls.run_now, team.editor, "Digest")
    model.wait_for(lambda: model.requests)

    owner.press("Pause everything")

    assert daybook.wait_for_run().status == "cancelled"
    assert "paused everything" in text_of(editor.open_home())
    editor.visit("Digest")
    assert "no run was started" in text_of(editor.press("Run now"))
    assert len(daybook.runs()) == 1
    editor.press("Automations")
    owner.press("Resume everything")
    assert "paused everything" not in text_of(editor.open_home())


def test_the_months_credits_are_shown(daybook, model, team, people):
    model.script("Hello.")
    daybook.save()
    daybook.call(controls.run_now, team.editor, "Digest")
    daybook.wait_for_run()

    assert "*1* of 10,000 spent" in text_of(people[0].open_home())


def test_the_audit_log_is_paged_and_keeps_private_names_out(daybook, team, people):
    owner = people[0]
    for number in range(40):
        daybook.save(name=f"Job {number}")
    daybook.save(team.editor, name="Merger", destinations=["#secret"])

    owner.press("Read it")

    assert "*@editor* created  ·  (private)" in owner.sees
    assert "Merger" not in owner.sees
    assert "@viewer: viewer" in text_of(owner.press("Older"))


def test_a_demoted_owners_open_page_does_nothing(daybook, team, people):
    owner, editor, _ = people
    daybook.call(admin.set_role, team.owner, Ref(id=team.editor), "owner")
    editor.open_home()
    page = editor.press("Owners")
    daybook.call(admin.set_role, team.owner, Ref(id=team.editor), "editor")

    for label in ("Pause everything", "Read it", "Add a connector"):
        assert "need to be an Owner" in text_of(editor.press(label, on=page))

    assert not daybook.call(members.policy).paused
    assert "Owners" not in text_of(editor.home)
    assert "Pause everything" in text_of(owner.open_home())


def test_a_connector_is_registered_used_in_the_form_and_removed(daybook, people):
    owner, editor, _ = people
    with Tracker() as tracker:
        owner.press("Add a connector")
        assert owner.submit({"Name": "two words", "URL": tracker.url, "Token": tracker.token}).keys() == {
            "Name"
        }
        owner.submit({"Name": "Tracker"})
        wait_for(lambda: "Added Tracker" in text_of(owner.home))  # the MCP client may be slow to load
        if owner.modal:
            owner.slack.close(owner.user)
    editor.open_home()
    editor.press("Create manually")

    editor.save({"Name": "Digest", "Instruction": "Hi.", "Connectors": ["Tracker"]})

    assert daybook.show().spec.tasks[0].connectors == ("Tracker",)
    assert tracker.token not in str(owner.home)
    owner.press("Remove")
    assert "Remove" not in owner.buttons
