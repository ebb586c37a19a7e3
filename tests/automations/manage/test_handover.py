import pytest

from automations.manage import controls, handover, leavers
from automations.model.messaging.places import OPERATOR, Ref
from automations.support.errors import Forbidden, Invalid
from tests.bot.slack.clicking import Clicker
from tests.bot.slack.scene import Scene, card_in
from tests.standins.slack import text_of

DAILY = {"when": "every weekday at 9"}


@pytest.fixture
def scene(daybook, slack, model, team):
    return Scene(daybook, slack, model, team)


def leaves(slack, user):
    slack.change(user, deleted=True)
    slack.emit({"type": "user_change", "user": slack.workspace.users[user]})


def test_owners_hear_of_a_leaver_once_and_take_everything_over_without_seeing_what_is_private(scene):
    daybook, slack, team = scene.daybook, scene.slack, scene.team
    slack.join(team.viewer, team.secret, tell=True)
    daybook.save(team.editor, name="News", schedule=DAILY, destinations=["#general", "@editor"])
    daybook.save(team.editor, name="Resting", destinations=["#general"])
    daybook.save(team.editor, name="Layoffs", destinations=["#secret"])
    daybook.save(team.editor, name="Job hunt", destinations=["@editor"])
    daybook.call(controls.pause, team.editor, "Resting")

    leaves(slack, team.editor)
    notice = card_in(slack, slack.dm(team.owner), "Take them all over")
    assert "4 automations" in text_of(notice)
    daybook.call(leavers.sweep)
    daybook.call(controls.run_now, OPERATOR, "News")
    assert daybook.wait_for_run("News").cause == "access"

    told = scene.told(team.owner, notice, "Take them all over")

    assert "Handed to @owner: 2. Offered to Editors who may see them: 1. Archived" in told
    news = daybook.show("News")
    assert (news.status, news.owners, len(news.spec.destinations)) == ("active", [team.owner], 1)
    assert news.next_run
    assert [daybook.show(name).status for name in ("Resting", "Job hunt")] == ["paused", "archived"]
    scene.told(team.viewer, card_in(slack, slack.dm(team.viewer), "Take over"), "Take over")
    assert daybook.show("Layoffs").keeper.id == team.viewer
    assert len(slack.posts(slack.dm(team.owner))) == 1
    owner = Clicker(slack, team.owner)
    owner.open_home()
    owner.press("Owners")
    seen = told + text_of(owner.press("Read it"))
    assert "handed over" in seen
    assert "Layoffs" not in seen
    assert "Job hunt" not in seen


def test_a_dropped_event_is_made_up_for_and_a_leaver_is_found_by_name(scene):
    daybook, slack, team = scene.daybook, scene.slack, scene.team
    daybook.save(team.editor, name="News", destinations=["#general"])
    daybook.save(team.owner, name="Other", destinations=["#general"])
    slack.change(team.editor, deleted=True)
    daybook.service.directory.forget()

    daybook.call(leavers.sweep)
    slack.wait_for_post(slack.dm(team.owner), "has left")

    assert [one["name"] for one in daybook.cli("list", "--owner", "@editor", "--json")] == ["News"]
    with pytest.raises(Forbidden):
        daybook.call(handover.hand_over, team.viewer, Ref(id=team.editor), Ref(id=team.viewer))
    with pytest.raises(Invalid, match="an Editor"):
        daybook.call(handover.hand_over, team.owner, Ref(id=team.editor), Ref(id=team.outsider))
    owner = Clicker(slack, team.owner)
    owner.open_home()
    owner.press("Owners")
    owner.press("Hand over")
    owner.save({"From": "editor", "To": team.viewer})
    slack.wait_for_post(slack.dm(team.viewer), "News")
    assert {one["name"]: one["owner"] for one in daybook.cli("list", "--json")} == {
        "News": "viewer",
        "Other": "owner",
    }
    owner.press("Automations")
    page = text_of(owner.choose("Owner", team.viewer))
    assert "News" in page
    assert "Other" not in page
    assert "Handed to @owner: 1." in daybook.cli("hand-over", "@viewer", "@owner")


def test_a_duplicate_is_pointed_out_on_its_card_and_to_owners(scene):
    daybook, team = scene.daybook, scene.team
    digest = {"instruction": "What happened?", "channels": ["#support"]}

    def save(name, schedule, place="#general", task=digest):
        daybook.save(team.editor, name=name, schedule={"when": schedule}, destinations=[place], tasks=[task])

    save("Earlier", "every weekday at 9:30 Europe/Berlin")
    save("Evening", "every weekday at 17:00 Europe/Berlin")
    save("Elsewhere", "every weekday at 9 Europe/Berlin", "#support")
    save("Other source", "every weekday at 9 Europe/Berlin", task=digest | {"channels": ["#general"]})
    assert daybook.cli("duplicates", "--json") == []

    card = scene.draft()

    assert '"Earlier" already does this' in text_of(card)
    scene.approve(card)
    assert [(one["name"], one["repeats"]) for one in daybook.cli("duplicates", "--json")] == [
        ("Support digest", "Earlier")
    ]
    owner = Clicker(scene.slack, team.owner)
    owner.open_home()
    owner.press("Owners")
    assert "is repeated by Support digest" in text_of(owner.press("Duplicates"))
