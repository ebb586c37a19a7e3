"""Reading the workspace."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from automations.model.messaging.places import Ref
from automations.support.errors import Failure, Invalid
from tests.bot.slack.scene import as_installed

UNTIL = datetime(2027, 1, 11, 9, tzinfo=UTC)
SINCE = UNTIL - timedelta(days=1)


def hour(number):
    return SINCE + timedelta(hours=number)


@pytest.fixture
def ask(daybook, slack):
    as_installed(slack)
    directory = daybook.service.directory
    return lambda name, *given, **options: daybook.run(getattr(directory, name)(*given, **options))


def test_opening_the_connection_asks_slack_nothing(daybook, slack):
    assert daybook.cli("list", "--json") == []
    assert not slack.log


def test_history_has_the_periods_posts_and_replies_with_their_threads_as_context(ask, slack, team):
    def seed(text, at, user=team.editor, **fields):
        return slack.seed(user, team.support, text, at=hour(at), **fields)

    old, ancient = seed("old question", -30), seed("ancient", -900)
    seed("old reply", -29, thread=old)
    seed("new reply", 5, team.viewer, thread=old)
    seed("revived", 6, thread=ancient, subtype="thread_broadcast")
    seed("answered too late", 25, thread=seed("forgotten", -2))
    seed("at the start", 0)
    seed("joined", 1, subtype="channel_join")
    seed("about the digest", 3, thread=seed("our digest", 2, slack.bot))
    seed("our answer", 8, slack.bot, thread=seed("question", 7))
    seed("at the end", 24)
    seed("after", 24.001)

    messages = ask("history", team.support, SINCE, UNTIL).messages

    assert [(m.text, m.earlier, bool(m.thread)) for m in messages] == [
        ("ancient", True, False),
        ("revived", False, True),
        ("old question", True, False),
        ("old reply", True, True),
        ("new reply", False, True),
        ("our digest", True, False),
        ("about the digest", False, True),
        ("question", False, False),
        ("at the end", False, False),
    ]
    reply = messages[4]
    assert (reply.author, reply.at) == ("viewer", hour(5))
    assert (
        reply.link
        == slack.api.chat_getPermalink({"channel": team.support, "message_ts": reply.ts})["permalink"]
    )


def test_history_is_plain_text_with_what_other_apps_drew(ask, slack, team):
    said = f"<@{team.viewer}> <#{team.general}> <#{team.secret}> <!here> <http://a.io|a.io> &amp;lt; 1 &lt; 2"
    slack.seed(team.editor, team.support, said, at=hour(1), files=[{"name": "log.txt"}])
    slack.seed(
        slack.add_user("pager", "bot"),
        team.support,
        "",
        at=hour(2),
        username="Pager",
        blocks=[{"type": "section", "text": {"type": "mrkdwn", "text": "<https://p.io/1|Disk full>"}}],
        attachments=[{"title": "db-1", "fields": [{"title": "Used", "value": "99%"}], "fallback": "alert"}],
    )

    assert [(m.author, m.text) for m in ask("history", team.support, SINCE, UNTIL).messages] == [
        ("editor", "@viewer #general #private-channel @here a.io &lt; 1 < 2\n[file: log.txt]"),
        ("Pager", "Disk full (https://p.io/1)\ndb-1\nUsed: 99%"),
    ]


def test_a_rate_limit_is_waited_out_without_reading_any_page_again(ask, slack, team):
    slack.page_size = 10
    parent = slack.seed(team.editor, team.support, "parent", at=hour(1))
    for number in range(40):
        slack.seed(team.editor, team.support, f"reply {number}", at=hour(2), thread=parent)
        slack.seed(team.editor, team.support, f"post {number}", at=hour(3))
    slack.fail("conversations.history", "429", when=lambda args: "cursor" in args)

    messages = ask("history", team.support, SINCE, UNTIL).messages

    assert len({message.text for message in messages}) == len(messages) == 81
    first, refused, again, *_ = calls = slack.calls("conversations.history")
    assert again.args == refused.args != first.args
    assert again.at - refused.at > 0.9
    assert len(calls) == 6


def test_a_name_finds_one_person_or_nobody(ask, slack):
    sam = slack.add_user("sam.lee", real_name="Sam Lee")
    slack.add_user("sam.gone", "deleted", real_name="Sam Gone")
    assert ask("person", Ref(name="SAM")).id == sam

    slack.add_user("sam.roy", real_name="Sam Roy")
    assert ask("person", Ref(name="sam")) is None
    assert ask("person", Ref(name="sam lee")).id == sam
    assert ask("person", Ref(id="U404")) is None


def test_each_kind_of_account_has_its_standing(ask, slack):
    kinds = {"owner": "admin", "member": "member", "guest": "guest", "external": "outsider", "bot": "bot"}
    for kind, standing in (kinds | {"deleted": "gone"}).items():
        assert ask("person", Ref(id=slack.add_user(kind, kind))).standing == standing
    assert [person.name for person in ask("admins")] == ["owner"]


def test_a_change_of_access_is_seen_by_the_next_lookup(ask, slack, team):
    room = slack.add_channel("room", [team.editor], private=True, bot=False)
    assert (ask("channel", Ref(name="room")), ask("members", room)) == (None, frozenset())

    slack.join(slack.bot, room)
    assert ask("channel", Ref(name="Room")).private
    assert ask("channels_of", team.editor) == {room, team.secret, team.general, team.support, team.partners}

    slack.leave(team.editor, room)
    assert ask("members", room) == {slack.bot}


def test_a_burst_of_runs_stays_within_slacks_tiers(daybook, slack, team):
    directory = daybook.service.directory

    async def run():
        await directory.person(Ref(id=team.editor))
        await directory.channel(Ref(id=team.support))
        return await directory.has_outsiders(team.general)

    async def burst():
        return [answer for _ in range(100) for answer in await asyncio.gather(*(run() for _ in range(20)))]

    assert daybook.run(burst()) == [False] * 2_000
    tiers = {"users.info": 100, "conversations.members": 100, "conversations.info": 50, "users.list": 20}
    assert all(len(slack.calls(method)) <= limit for method, limit in tiers.items())


@pytest.mark.parametrize(
    ("kind", "permanent", "own"),
    [("500", False, False), ("token_revoked", True, False), ("not_in_channel", True, True)],
)
def test_a_failure_says_whose_it_is_and_is_not_remembered(ask, slack, team, kind, permanent, own):
    slack.fail("conversations.history", kind)
    with pytest.raises(Failure) as caught:
        ask("history", team.support, SINCE, UNTIL)

    assert (caught.value.permanent, caught.value.own) == (permanent, own)
    assert ask("history", team.support, SINCE, UNTIL).messages == ()


def test_a_download_is_bounded_and_never_takes_the_token_elsewhere(ask, slack, team, model):
    file = slack.add_file(team.editor, "plan.txt", b"Ship it")
    assert ask("download", file["id"], max_bytes=7) == b"Ship it"
    for claimed in (7, 1):
        file["size"] = claimed
        with pytest.raises(Invalid, match="larger than"):
            ask("download", file["id"], max_bytes=6)

    file["url_private_download"] = f"{model.origin}/plan.txt"
    with pytest.raises(Invalid, match="outside Slack"):
        ask("download", file["id"], max_bytes=7)


def test_a_thread_is_read_even_if_its_parent_does_not_say_when_it_was_answered(ask, slack, team):
    question = slack.seed(team.editor, team.support, "question", at=hour(1))
    slack.seed(team.viewer, team.support, "answer", at=hour(2), thread=question)
    del slack.workspace.channels[team.support].messages[question["ts"]]["latest_reply"]

    assert [one.text for one in ask("history", team.support, SINCE, UNTIL).messages] == ["question", "answer"]
