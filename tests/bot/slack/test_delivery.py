"""Posting once, whatever Slack does."""

import pytest

from automations.model.execution.results import File
from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.deliveries import Post
from tests.bot.slack.scene import card_in
from tests.standins.slack import buttons_of, text_of
from tests.standins.slack.blockkit import walk

LONG = Card(title="Long", markdown="\n\n".join(f"Paragraph {n} " + "word " * 60 for n in range(20)))


def hurried(scene, condition):
    """Wait for this, moving the clock over the outbox's waits."""

    def reached():
        scene.daybook.advance(seconds=1)
        return condition()

    return scene.slack.wait_for(reached)


def delivered(scene, card, **options):
    scene.post(card, **options)
    scene.post(Card(status="The end"), thread=options.get("thread"))
    hurried(scene, lambda: scene.slack.posts(containing="The end"))
    return [post for post in scene.slack.posts() if "The end" not in text_of(post)]


def stored(daybook, name, content):
    daybook.run(daybook.service.files.put(key := f"test/{len(content)}", content))
    return File(name=name, key=key, media_type="text/csv", size=len(content))


def test_a_lost_response_brings_no_second_post_or_model_call(scene, slack, team, model, daybook):
    scene.approve(scene.draft())
    slack.keeps_metadata = False
    slack.fail("chat.postMessage", "drop")

    scene.fire()

    hurried(scene, lambda: daybook.runs("Support digest")[0].deliveries[0].status == "sent")
    (post,) = slack.posts(team.general, "printer")
    assert daybook.runs("Support digest")[0].deliveries[0].link.endswith(post["ts"].replace(".", ""))
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("kind", "arrives"),
    [("drop", True), ("429", False), ("500", False), ("500", True), ("fatal_error", True)],
)
def test_each_part_arrives_once_when_every_first_try_fails(scene, slack, kind, arrives):
    for in_thread in (False, True):
        slack.fail(
            "chat.postMessage",
            kind,
            stored=arrives,
            when=lambda args, t=in_thread: ("thread_ts" in args) == t,
        )

    first, second = delivered(scene, LONG)

    assert second["thread_ts"] == first["ts"]
    assert all(text_of([first, second]).count(f"Paragraph {n} ") == 1 for n in range(20))
    assert all(fault.hits == 1 for fault in slack.faults)


def test_a_refused_result_is_kept_and_can_be_resent_without_a_rerun(scene, slack, team, model, daybook):
    scene.approve(scene.draft())
    slack.change(team.general, is_read_only=True)
    scene.fire()

    notice = card_in(slack, team.editor, "Resend")
    assert "read-only" in text_of(notice)
    assert daybook.runs("Support digest")[0].deliveries[0].status == "not_delivered"
    assert len(daybook.cli("notes", "#general", "--json")) == 1

    slack.change(team.general, is_read_only=False)
    slack.click(team.editor, notice, "Resend")
    slack.wait_for_post(team.general, "printer")
    assert len(model.requests) == 2


def test_a_run_that_cannot_read_its_channel_tells_its_owner_why(scene, slack, team):
    scene.approve(scene.draft())
    slack.leave(slack.bot, team.support)

    assert scene.fire().status == "failed"
    assert "not in #support" in text_of(slack.wait_for_post(team.editor, "Could not check"))


def test_a_long_result_is_a_short_post_and_pings_only_those_on_the_card(scene, slack, team, model, daybook):
    links = [f"https://example.com/ticket/{n}" for n in range(100)]
    lines = [f"- <!channel> @here <@{team.owner}> [ticket]({link}) {'word ' * 16}" for link in links]
    result = "# Digest\n\n| Area | Open |\n|---|---|\n| Printers | 3 |\n\n" + "\n".join(lines) + "\n\nFinis"
    assert len(result) > 15_000
    model.script(result)
    daybook.save(team.editor, destinations=["#general"], mentions=["@viewer"])

    daybook.cli("run", "Digest")

    slack.wait_for_post(team.general, "Finis")
    first, *rest = posts = slack.posts(team.general)
    assert len(text_of(first)) < 2_000
    assert {post["thread_ts"] for post in rest} == {first["ts"]}
    assert "table" in [block["type"] for block in first["blocks"]]
    assert [node["url"] for node in walk(posts) if node.get("type") == "link"] == links
    assert slack.pinged() == {team.viewer}
    assert not slack.unfurled()


def test_a_refused_payload_is_sent_plainly_with_its_buttons(scene, slack):
    slack.fail("chat.postMessage", "invalid_blocks")
    card = Card(
        title="Plan", markdown="**Bold** <!here>", buttons=(Button(action="run", label="Go", value="1"),)
    )

    (post,) = delivered(scene, card)

    assert [block["type"] for block in post["blocks"]] == ["section", "actions"]
    assert "Plan\nBold <!here>" in text_of(post)
    assert not slack.pinged()


@pytest.mark.parametrize("kind", ["drop", "500"])
def test_files_arrive_once_in_the_thread(scene, slack, daybook, kind):
    files = (stored(daybook, "a.csv", b"1"), stored(daybook, "a.csv", b"22"))
    slack.fail("files.completeUploadExternal", kind, times=2)

    post, *shares = delivered(scene, Card(markdown="Attached", files=files))

    assert [slack.content_of(share["files"][0]) for share in shares] == [b"1", b"22"]
    assert {share["thread_ts"] for share in shares} == {post["ts"]}


def test_a_file_that_slack_refuses_is_explained_in_the_thread(scene, slack, daybook):
    slack.fail("files.getUploadURLExternal", "file_uploads_disabled")

    _, apology = delivered(scene, Card(markdown="Attached", files=(stored(daybook, "a.csv", b"1"),)))

    assert "could not attach a.csv" in text_of(apology)


def test_a_card_that_grows_shrinks_or_was_deleted_is_shown_once(scene, slack, team):
    def card(word, tasks):
        rows = (Row(label="Task", text=f"https://example.com/{word} " + "x " * 3_900),) * tasks
        return Card(
            title=word, rows=rows, buttons=(Button(action="approve", label=word, value="1", style="primary"),)
        )

    def buttons():
        return [label for post in scene.settle() for label in buttons_of(post)]

    for word, tasks in [("one", 1), ("grown", 3), ("same", 3), ("shrunk", 1)]:
        scene.post(card(word, tasks), key="k")
        assert buttons() == [word]
    shown = card_in(slack, team.general, "shrunk")
    slack.workspace.remove(slack.workspace.channels[team.general], shown["ts"])
    scene.post(card("anew", 1), key="k")

    assert buttons() == ["anew"]
    assert not slack.unfurled()


def test_a_double_can_be_taken_back_even_twice(scene, slack, team, daybook):
    post, share = delivered(scene, Card(markdown="Attached", files=(stored(daybook, "a.csv", b"1"),)))

    for ts in (share["files"][0]["id"], post["ts"]) * 2:
        daybook.run(daybook.service.messengers["channel"].retract(Post(channel=team.general, ts=ts)))

    assert not slack.posts(containing="Attached")
    assert not slack.workspace.contents
