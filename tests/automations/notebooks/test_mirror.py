import json

import pytest
from markdown_it import MarkdownIt

from automations.manage import controls
from automations.notebooks import mirroring
from tests.harness import wait_for
from tests.standins.slack.webapi import refuse_if


class Canvases:
    """Slack's methods, as its reference describes them."""

    def __init__(self, api):
        self.held, self.access, self.refusal = {}, {}, None
        api.canvases_create, api.canvases_edit = self.create, self.edit
        api.canvases_access_set = self.set_access

    def set_access(self, args):
        refuse_if(args["canvas_id"] not in self.held, "canvas_not_found")
        self.access |= dict.fromkeys(args["channel_ids"], args["access_level"])
        return {}

    def create(self, args):
        refuse_if(self.refusal, self.refusal)
        refuse_if(not args.get("channel_id"), "free_teams_cannot_create_standalone_canvases")
        self.held[id := f"F{len(self.held)}"] = ""
        return {"canvas_id": id}

    def edit(self, args):
        refuse_if(self.refusal, self.refusal)
        refuse_if(args["canvas_id"] not in self.held, "canvas_not_found")
        (change,) = json.loads(args["changes"]) if isinstance(args["changes"], str) else args["changes"]
        assert (change["operation"], change["document_content"]["type"]) == ("replace", "markdown")
        self.held[args["canvas_id"]] = change["document_content"]["markdown"]
        return {}


@pytest.fixture
def canvases(slack, team):
    return Canvases(slack.api)


def test_a_canvas_shows_old_and_new_notes_with_no_image_or_mention(slack, canvases, daybook, note):
    note("An **old** note", "#support")
    daybook.cli("notebook", "mirror", "#support")
    assert "An **old** note" in canvases.held["F0"]
    slack.fail("canvases.edit", "drop", times=1)

    note(
        "New ![](@U123) ![x](https://example.com/?q=1) \\![a](https://example.com) <!here> @channel `![](#C1)`"
    )

    page = wait_for(lambda: "New" in canvases.held["F0"] and canvases.held["F0"])
    assert page.index("New") < page.index("old")
    assert not any(markup in page for markup in ("![", "<!here", "@channel"))
    assert "<img" not in MarkdownIt().render(page)


def test_switching_off_and_on_uses_the_same_canvas(slack, team, canvases, daybook):
    daybook.cli("notebook", "mirror", "#support")

    daybook.cli("notebook", "mirror", "#support", "--off")

    assert not daybook.call(mirroring.mirrored, team.support)
    daybook.cli("notebook", "mirror", "#support")
    assert list(canvases.held) == ["F0"]


def test_a_mirror_that_cannot_be_made_says_why(slack, canvases, daybook):
    canvases.refusal = "free_team_canvas_tab_already_exists"

    for name, cause in {"#support": "free plan", "#partners": "guests", "Team": "Only a channel"}.items():
        assert cause in daybook.invoke("notebook", "mirror", name).stderr


def test_a_deleted_canvas_fails_no_run_and_its_maker_is_told(slack, team, canvases, daybook, note):
    daybook.call(mirroring.switch, team.editor, "#support", on=True)
    canvases.held.clear()

    run = note("Words", "#support")

    assert run.status == "succeeded"
    slack.wait_for_post(slack.dm(team.editor), "The canvas was deleted")
    assert not daybook.call(mirroring.mirrored, team.support)


def test_the_channel_can_only_read_its_canvas_where_slack_allows_that(slack, team, canvases, daybook):
    slack.fail("canvases.access.set", "restricted_action", times=1)

    for name in ("#general", "#support"):
        daybook.cli("notebook", "mirror", name)

    assert canvases.access == {team.support: "read"}
    assert daybook.call(mirroring.mirrored, team.general)


@pytest.mark.parametrize("change", ["private", "private while off", "guest"])
def test_a_canvas_follows_a_change_of_audience_with_no_new_note(
    slack, team, canvases, daybook, model, change
):
    slack.seed(team.editor, team.support, "Hello", at=daybook.now().timestamp() - 5)
    model.script("The password is hunter2. [s1]")
    daybook.save(
        team.editor, tasks=[{"instruction": "Sum up.", "channels": ["#support"], "save_to": "#general"}]
    )
    daybook.cli("notebook", "mirror", "#general")
    daybook.start("worker")
    daybook.call(controls.run_now, team.editor, "Digest")
    wait_for(lambda: "hunter2" in canvases.held["F0"])
    if change == "private while off":
        daybook.cli("notebook", "mirror", "#general", "--off")

    if change == "guest":
        slack.join(team.outsider, team.general)
    else:
        slack.change(team.support, is_private=True)
    daybook.start("scheduler")

    wait_for(lambda: "hunter2" not in canvases.held["F0"])
