from datetime import UTC, datetime, timedelta

import pytest

from automations.drafts import replays, trials
from automations.manage import admin
from automations.model.messaging.places import OPERATOR, Ref
from automations.store import layout
from bot.slack import activity
from tests.agent.chat.conftest import add_document, rows
from tests.agent.chat.scripts import changes, drafts
from tests.automations.runs.steps import spent
from tests.bot.terminal.test_chat import talk
from tests.harness import wait_for
from tests.standins.model import call, error
from tests.standins.slack import buttons_of, text_of
from tests.standins.tracker import Tracker


def saturday(daybook):
    """Move to a Saturday at noon, and give that."""
    now = daybook.now()
    noon = (now + timedelta(days=7 + (5 - now.weekday()) % 7)).replace(hour=12, minute=0, second=0)
    daybook.move_to(noon)
    return noon


def previewed(scene, card, user=None):
    user = user or scene.team.editor
    assert "come to you alone" in scene.told(user, card, "Preview")
    return text_of(scene.slack.wait_for_post(user, "Preview: "))


def test_a_preview_goes_to_the_presser_alone_and_leaves_only_its_charge(scene, slack, team, model, daybook):
    slack.seed(team.viewer, team.support, "Paper jam", at=daybook.now() - timedelta(minutes=5))
    card = scene.draft(mentions=["me"])
    model.script('It jammed. [s1]\n<file name="jams.csv">\na,b\n</file>')

    shown = previewed(scene, card, team.owner)

    assert "It jammed." in shown and "1 message in #support" in shown and "would attach jams.csv" in shown
    assert [post["ts"] for post in scene.settle()] == [card["ts"]]
    assert not (slack.posts(team.editor) or slack.pinged() or slack.calls("files.getUploadURLExternal"))
    assert daybook.cli("list", "--json") == daybook.cli("notebook", "list", "--json") == []
    assert spent(daybook) == 2  # the request, and the preview
    scene.approve(card)
    assert daybook.show("Support digest").covered_until is None


def test_the_card_replays_the_last_weeks_in_one_call_to_slack(scene, slack, team, model, daybook):
    noon = saturday(daybook)
    for days, count in ((40, 9), (11, 2), (3, 4), (2, 2)):  # too long ago, a Tuesday, Wednesday and Thursday
        said = [
            slack.seed(team.viewer, team.support, "Hi", at=noon - timedelta(days=days)) for _ in range(count)
        ]
    slack.seed(team.owner, team.support, "Hello", at=noon - timedelta(days=1, hours=23), thread=said[0])
    slack.seed(slack.bot, team.support, "An earlier digest", at=noon - timedelta(days=4))

    card = scene.draft()

    details = scene.told(team.editor, card, "Details")
    assert "posted on 3 of the last 19 weekdays, about 3 messages each." in details
    assert (len(model.requests), len(slack.calls("conversations.history"))) == (1, 1)
    assert not slack.calls("conversations.replies")


def test_a_thread_watch_has_no_replay_of_its_whole_channel(scene, slack, team, model, daybook):
    slack.seed(team.viewer, team.support, "Paper jam", at=saturday(daybook) - timedelta(days=3))
    outage = slack.seed(team.viewer, team.support, "An outage")
    model.script(drafts(thread="here", until="it is fixed"))

    scene.mention("every weekday at 9, sum up this thread", channel=team.support, thread=outage)

    assert "Replay" not in scene.told(
        team.editor, slack.wait_for_post(team.support, "The thread in #support"), "Details"
    )


def test_when_nothing_is_new_the_preview_shows_the_last_busy_run(scene, slack, team, model, daybook):
    slack.seed(team.viewer, team.support, "Paper jam", at=saturday(daybook) - timedelta(days=9))
    card = scene.draft()

    shown = previewed(scene, card)

    assert "nothing new just now, so this is the run of Fri" in shown
    assert len(model.requests) == 2 and "Paper jam" in model.requests[-1].text


def test_a_busy_channels_replay_covers_only_the_days_that_were_counted(scene, slack, team, daybook):
    noon, slack.page_size = saturday(daybook), 4
    for days in range(1, 28):
        for _ in range(2):
            slack.seed(team.viewer, team.support, "Hi", at=noon - timedelta(days=days))

    assert "on 4 of the last 4 weekdays" in scene.told(team.editor, scene.draft(), "Details")
    assert len(slack.calls("conversations.history")) == activity.MAX_PAGES


def test_many_drafts_leave_slacks_rate_limit_to_runs(inside, slack, team, model):
    names = [f"team-{number}" for number in range(activity.CALLS_A_MINUTE + 2)]
    replayed = []
    for name in names:
        slack.add_channel(name, [team.editor])
        model.script(drafts(channels=[f"#{name}"]))
        replayed.append("Replay" in rows(*inside("general")(f"every weekday at 9, digest #{name}")))

    assert len(slack.calls("conversations.history")) == activity.CALLS_A_MINUTE
    assert replayed[-2:] == [False, False]


@pytest.mark.parametrize("trouble", ["429", "500"])
def test_a_card_does_not_wait_for_a_replay_that_cannot_be_had(inside, slack, model, monkeypatch, trouble):
    monkeypatch.setattr(replays, "CARD_SECONDS", 0.2)
    slack.fail("conversations.history", trouble, seconds=100)
    model.script(drafts(channels=["#support"]))

    (card,) = inside("general")("every weekday at 9, digest #support")

    assert "Replay" not in rows(card) and card.buttons[3].label == "Preview"


def test_a_private_source_is_not_counted_in_public_or_previewed_by_others(scene, slack, team, daybook):
    slack.seed(team.editor, team.secret, "The merger", at=daybook.now() - timedelta(minutes=5))
    card = scene.draft(source=team.secret)

    assert "Replay" not in scene.told(team.editor, card, "Details")
    assert "no draft with that id" in scene.told(team.owner, card, "Preview")
    assert "1 message in #secret" in previewed(scene, card)


def test_a_viewer_or_an_old_card_starts_no_preview(scene, team, model, daybook):
    daybook.call(admin.set_role, team.owner, Ref(id=team.viewer), "viewer")
    card = scene.draft(team.viewer)

    assert "need to be an Editor" in scene.told(team.viewer, card, "Preview")
    assert "Preview" not in buttons_of(scene.approve(card))
    assert "already approved" in scene.told(team.editor, card, "Preview")
    assert len(model.requests) == 1


def test_a_preview_reads_a_connector_and_changes_nothing_there(say, daybook, model):
    with Tracker() as tracker:
        daybook.cli("connector", "add", "Tracker", tracker.url, "--token", input=tracker.token)
        closing = call("Tracker__close_ticket", id="T-1")
        model.script(
            drafts(references=["Tracker"], may_change=["Tracker.close_ticket"]),
            call("Tracker__list_tickets"),
            closing,
            "T-1 is open.",
        )

        output = talk(daybook, "every weekday at 9, close old tickets in Tracker", "preview")

    assert tracker.closed == []
    assert "T-1 is open." in output and "refused Tracker's close_ticket" in output


def test_in_the_terminal_a_notebook_is_replayed_and_previewed_before_approval(daybook, model):
    noon = saturday(daybook)
    daybook.move_to(noon - timedelta(days=21))
    add_document(daybook, "Team", "old.md", "An old plan.")
    daybook.move_to(datetime.now(UTC))
    add_document(daybook, "Team", "plan.md", "The launch is in May.")
    steps = [{"instruction": "Translate it."}]
    model.script(
        drafts(when="daily at 9", notebook="Team", only_new=True, add_tasks=steps), "May. [s1]", "Mai."
    )

    output = talk(daybook, "daily at 9, sum up what is new in the Team notebook", "preview", "approve")

    assert "posted on 1 of the last 27 days, about 1 document each." in output
    assert output.index("Preview: Support digest") < output.index("Mai.") < output.index("Approved by")
    assert daybook.runs("Support digest") == [] and spent(daybook) == 3


def test_a_preview_that_fails_says_why_and_costs_nothing(daybook, model, redis_server):
    model.script(drafts(), error("bad_key"), changes(when="8:30"), "Hello.")

    output = talk(daybook, "every weekday at 9, say hello", "preview", "make it 8:30", "preview")

    assert "There is no preview. The provider refused the key" in output and "Hello." in output
    assert wait_for(lambda: not daybook.call(trials.busy, OPERATOR))
    assert (
        int(redis_server.client.get(f"daybook:{layout.committed_credits(f'{daybook.now():%Y-%m}').name}"))
        == 3
    )


def test_a_notebook_that_was_filled_a_moment_ago_is_not_called_idle(say, daybook, model):
    saturday(daybook)
    add_document(daybook, "Team", "plan.md", "The launch is in May.")
    model.script(drafts(notebook="Team", only_new=True))

    (card,) = say("every weekday at 9, sum up what is new in Team")

    assert rows(card)["Replay"].endswith("any of the last 19 weekdays, but something has come since.")
