"""Runs read a channel from a log that events keep, within Slack's limits."""

import asyncio
import json
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from automations.channels import listening
from automations.manage import controls
from automations.model.messaging.places import OPERATOR, Ref
from automations.model.workspace.channel_log import ChannelLog
from automations.support.errors import Unavailable
from automations.support.waiting import Waiter, on_behalf_of
from bot.monitoring import Monitor
from bot.slack import limits
from tests.bot.slack.scene import as_installed
from tests.harness import wait_for
from tests.standins.slack.tiers import Tiers

DAY = 86_400
HISTORY, REPLIES = "conversations.history", "conversations.replies"


@pytest.fixture(autouse=True)
def brisk_scheduler(monkeypatch):
    monkeypatch.setattr("jobs.scheduler.LOOK_SECONDS", 0.05)


class Digest:
    """An hourly digest of #support, whose slot is about an hour away."""

    def __init__(self, daybook, slack, model, team, *kinds):
        self.daybook, self.slack, self.model, self.team = daybook, slack, model, team
        as_installed(slack)
        model.responder = lambda request: "Things happened. [s1]"
        daybook.start(*kinds)
        minute = (daybook.now().minute - 2) % 60
        task = {"instruction": "Summarise.", "channels": ["#support"]}
        daybook.save(team.editor, schedule={"when": f"{minute} * * * *"}, tasks=[task])
        if not kinds:
            wait_for(lambda: self.log and self.log.since)

    @property
    def log(self):
        return self.daybook.run(self.daybook.service.store.get(ChannelLog, self.team.support))

    def say(self, text, user=None, **options):
        return self.slack.say(user or self.team.editor, self.team.support, text, **options)

    def seed(self, text, user=None, **options):
        return self.slack.seed(user or self.team.editor, self.team.support, text, **options)

    def fire(self):
        """What the model is shown at the next slot."""
        before = len(self.daybook.runs())
        self.model.requests.clear()
        self.daybook.move_to(self.daybook.show().next_run)
        self.run = self.daybook.wait_for_run(count=before + 1)
        return "\n".join(request.text for request in self.model.requests)


@pytest.fixture
def digest(daybook, slack, model, team):
    return Digest(daybook, slack, model, team)


def stored(redis_server):
    client = redis_server.client
    return b" ".join(
        client.get(key) or b"" for key in client.scan_iter("daybook:log:*", _type="string")
    ).decode()


def as_run(daybook, work, seconds=3_600):
    async def wrapped():
        with on_behalf_of(Waiter(time.time(), seconds)):
            return await work

    return daybook.run(wrapped())


def use_up(daybook, monkeypatch, method, left=0):
    """Leave runs this many calls of the present minute."""
    monkeypatch.setitem(limits.A_MINUTE, method, 3 + left)
    monkeypatch.setattr(limits, "RESERVE", 0)
    daybook.run(daybook.service.slack.api.identity())
    client = daybook.service.slack.api.client
    client._allowances.pop(method, None)
    daybook.run(daybook.service.store.call("DEL", f"allowance:slack:{method}"))
    for _ in range(3):
        daybook.run(client._allowances_for(method, None)[0].take())


def test_events_keep_the_log_and_a_slot_reads_slack_once(digest, slack, team, redis_server):
    question, proposal = digest.say("Is the printer down?"), digest.say("Move to Tuesdays")
    answer = digest.say("It was, until nine", team.viewer, thread=question)
    slack.edit(answer, "It was, until ten")
    slack.delete(digest.say("the password is hunter2", thread=question))
    slack.delete(digest.say("wrong channel"))
    slack.react(team.editor, answer, "white_check_mark")
    for person in (team.owner, team.viewer, team.editor):
        slack.react(person, proposal, "+1")
    slack.react(team.editor, proposal, "+1", remove=True)
    slack.redeliver(answer)
    slack.say(team.editor, team.general, "nobody digests this")
    slack.log.clear()

    shown = digest.fire()

    assert "viewer: It was, until ten (reactions: :white_check_mark: 1)" in shown
    assert "Move to Tuesdays (reactions: :+1: 2)" in shown
    for gone in ("until nine", "hunter2", "wrong channel", "nobody digests"):
        assert gone not in shown + stored(redis_server)
    assert (len(slack.calls(HISTORY)), len(slack.calls(REPLIES))) == (1, 0)


def test_only_the_threads_whose_events_were_dropped_are_read(digest, slack, team):
    threads = [digest.say(f"question {number}") for number in range(6)]
    replies = [digest.say(f"answer {number}", thread=thread) for number, thread in enumerate(threads)]
    regret = digest.say("regrettable")
    slack.drop_events(1)
    digest.say("a lost reply", thread=threads[0])
    digest.say("a lost post")
    slack.edit(threads[1], "a lost edit")
    slack.delete(replies[2])
    slack.delete(regret)
    slack.react(team.viewer, threads[3], "eyes")
    slack.log.clear()

    shown = digest.fire()

    assert all(words in shown for words in ("a lost reply", "a lost post", "a lost edit", ":eyes: 1"))
    assert not any(words in shown for words in ("question 1", "answer 2", "regrettable"))
    assert {call.args["ts"] for call in slack.calls(REPLIES)} == {threads[0]["ts"], threads[2]["ts"]}


def test_a_slot_with_no_allowance_trusts_events_and_leaves_a_dropped_one_to_the_next_run(
    digest, daybook, slack, monkeypatch
):
    question = digest.say("a question")
    checked = digest.log.checked_at
    daybook.move_to(daybook.show().next_run - timedelta(seconds=85))
    wait_for(lambda: digest.log.checked_at > checked)
    soon = daybook.now() + timedelta(seconds=30)
    digest.say("heard", at=soon)
    digest.seed("dropped", at=soon)
    digest.seed("a lost answer", at=soon, thread=question)
    use_up(daybook, monkeypatch, HISTORY)
    slack.log.clear()

    first = digest.fire()
    assert "heard" in first and "dropped" not in first and not slack.calls(HISTORY)

    use_up(daybook, monkeypatch, HISTORY, left=10)
    second = digest.fire()
    assert "dropped" in second and "a lost answer" in second and "heard" not in second


def test_the_log_holds_only_what_a_run_could_need(digest, daybook, redis_server):
    digest.say("first hour")
    digest.fire()
    wait_for(lambda: "first hour" not in stored(redis_server))

    digest.say("second hour")
    daybook.call(controls.pause, OPERATOR, "Digest")
    wait_for(lambda: not redis_server.client.keys("daybook:log:[ctr]*"))


def test_what_chat_reads_goes_after_ten_minutes_however_often_the_channel_is_read(
    daybook, slack, team, redis_server
):
    def read(minutes):
        now = daybook.now()
        daybook.run(daybook.service.slack.history(team.support, now - timedelta(minutes=minutes), now))

    daybook.start("scheduler")
    slack.seed(team.editor, team.support, "this morning", at=time.time() - 3_600)
    read(120)
    daybook.advance(minutes=6)
    read(5)
    assert "this morning" in stored(redis_server)

    daybook.advance(minutes=6)
    wait_for(lambda: "this morning" not in stored(redis_server))
    daybook.advance(minutes=6)
    wait_for(lambda: not redis_server.client.keys("daybook:log:*"))


def test_old_threads_come_with_their_context_and_daybooks_own_talk_stays_out(digest, slack, team):
    now = time.time()
    old = digest.seed("Which vendor?", at=now - 40 * DAY)
    digest.seed("Decided: Acme", team.owner, at=now - 39 * DAY, thread=old)
    digest.say("Has Acme signed?", thread=old)
    digest.say("An unrelated question")
    digest.say("Item 2 is wrong", thread=digest.seed("Yesterday's digest", slack.bot))
    request = digest.seed(f"<@{slack.bot}> digest this daily")
    digest.seed("A card", slack.bot, thread=request)
    digest.seed("make it ten", thread=request)

    lines = [line for line in digest.fire().splitlines() if "[s" in line[:8]]

    assert [line.partition(": ")[2] for line in lines] == [
        *("Which vendor?", "Decided: Acme", "Has Acme signed?", "An unrelated question"),
        *("Yesterday's digest", "Item 2 is wrong"),
    ]
    assert ["before the period" in line for line in lines[:3]] == [True, True, False]
    assert "your own post" in lines[4]
    assert digest.run.results[0].read[0].startswith("3 messages")


def test_slacks_notices_and_requests_to_daybook_are_not_news(digest, slack):
    for subtype in ("channel_topic", "huddle_thread", "pinned_item", "tabbed_canvas_updated", "reminder_add"):
        digest.say("set something", subtype=subtype)
    digest.seed(f"<@{slack.bot}> list my automations")

    assert digest.fire() == "" and digest.run.quiet


def test_emails_tables_forwards_and_text_files_are_read(daybook, slack, team):
    snippet = {"text": "", "files": [{"name": "trace.txt", "preview": "a < b", "preview_is_truncated": True}]}
    for message in [*json.loads(Path(__file__).with_name("slack-messages.json").read_text()), snippet]:
        message.pop("user", None)
        slack.seed(team.editor, team.support, message.pop("text"), **message)

    begun = slack.add_file(team.editor, "notes.txt", b"one\ntwo <b>") | {
        "preview": "one",
        "preview_is_truncated": True,
    }
    slack.seed(
        team.editor, team.support, "see", files=[slack.add_file(team.editor, "plan.txt", b"Ship it"), begun]
    )

    now = daybook.now()
    history = daybook.run(daybook.service.slack.history(team.support, now - timedelta(hours=1), now))

    text = "\n".join(message.text for message in history.messages)
    for words in ("Only 2% is free", "412", "North | 1340", "South | 2750", "9 May\n[file: launch-plan.pdf]"):
        assert words in text
    assert "[email from A customer: E1 Re: order 5512]\nCheckout has been down" in text
    assert "[file: trace.txt]\na < b\n[the rest was not read]" in text
    assert text.endswith("see\n[file: plan.txt]\nShip it\n[file: notes.txt]\none\ntwo <b>")
    assert text.count("T2 the same") == 1 and "was deleted" not in text


def test_a_request_comes_with_the_thread_and_the_forward_that_it_refers_to(scene, slack, model, team):
    def shown(text, **options):
        asked = scene.mention(text, **options)
        slack.wait_for(
            lambda: model.requests and slack.replies(asked)[-1:] and slack.replies(asked)[-1].get("bot_id")
        )
        return model.requests.pop().text

    question = slack.seed(team.viewer, team.general, "Which vendor?", at=time.time() - 40 * DAY)
    decision = slack.seed(team.owner, team.general, "Acme", at=time.time() - 39 * DAY, thread=question)
    slack.react(team.viewer, decision, "+1")
    forward = {"is_share": True, "from_url": "https://example.invalid/p1", "text": "The launch moves"}
    table = {"type": "table", "rows": [[{"type": "raw_text", "text": text} for text in ("South", "2750")]]}

    in_thread = shown("summarise this thread", thread=question)
    with_forward = shown("what does this mean?", attachments=[forward], blocks=[table])

    assert "viewer: Which vendor?" in in_thread and "owner: Acme (reactions: :+1: 1)" in in_thread
    assert "South | 2750\nThe launch moves" in with_forward


def test_with_no_bot_a_reply_to_an_old_thread_is_read_or_named(daybook, slack, model, team):
    digest, now = Digest(daybook, slack, model, team, "worker"), time.time()
    daybook.start("scheduler")
    slack.page_size = 2
    digest.seed("It is back", thread=digest.seed("A printer jam", at=now - 9 * DAY))
    for days in (1, 2, 7.5, 8, 8.5):
        digest.seed("chatter", at=now - days * DAY)

    assert "It is back" in digest.fire() and not digest.run.results[0].gaps

    for days in range(10, 30):
        digest.seed("chatter", at=now - days * DAY)
    digest.fire()
    assert "No bot was connected" in digest.run.reason


def test_a_period_past_the_limit_is_finished_by_the_next_run(digest, monkeypatch):
    monkeypatch.setattr("automations.channels.reading.MAX_MESSAGES", 3)
    for number in range(5):
        digest.say(f"message {number}")

    first, gaps, second = digest.fire(), digest.run.results[0].gaps, digest.fire()

    assert [f"message {number}" in first for number in range(5)] == [True, True, True, False, False]
    assert [f"message {number}" in second for number in range(5)] == [False, False, False, True, True]
    assert "only 3 messages" in gaps[0] and not digest.run.results[0].gaps


def test_runs_share_their_reading_and_what_there_is_no_time_for_is_a_gap_that_the_next_fills(
    daybook, slack, team, monkeypatch
):
    now = datetime.now(UTC)
    for number in range(10):
        parent = slack.seed(team.editor, team.support, "question", at=now.timestamp() - 100 + number)
        slack.seed(team.viewer, team.support, "answer", at=now.timestamp() - 50, thread=parent)
    use_up(daybook, monkeypatch, REPLIES, left=6)

    async def three_runs():
        read = daybook.service.slack.history
        return await asyncio.gather(*(read(team.support, now - timedelta(hours=1), now) for _ in range(3)))

    for history in as_run(daybook, three_runs(), seconds=10):
        assert len(history.messages) == 16 and "4 threads" in history.gaps[0]
        assert history.unread_from.timestamp() == pytest.approx(now.timestamp() - 94, abs=0.01)
    assert (len(slack.calls(HISTORY)), len(slack.calls(REPLIES))) == (1, 6)

    # Runs have used all of their share, and a person still goes at once, and reads only the rest.
    history = daybook.run(daybook.service.slack.history(team.support, now - timedelta(hours=1), now))
    assert (len(history.messages), history.gaps, len(slack.calls(REPLIES))) == (20, (), 10)


def test_a_refusal_closes_the_method_for_every_process(daybook, slack, team):
    slack.fail("users.info", "429", seconds=40)
    with pytest.raises(Unavailable):
        daybook.run(daybook.service.slack.api.read("users.info", user=team.editor))

    other = limits.PacedClient(daybook.service, slack.bot_token, slack.url)
    with pytest.raises(Unavailable) as caught:
        daybook.run(other.users_info(user=team.editor))
    assert caught.value.retry_after > 30 and len(slack.calls("users.info")) == 1


def test_a_burst_over_many_channels_stays_within_the_tiers_and_still_sees_a_guest_arrive(
    daybook, slack, team, redis_server
):
    as_installed(slack)
    people, guest = slack.add_crowd(120), slack.add_user("guest", "guest")
    channels = [slack.add_channel(f"room{number}", people[:3]) for number in range(60)]
    slack.tiers, directory = Tiers(), daybook.service.slack
    daybook.start("bot")
    for channel in channels:
        as_run(daybook, directory.prepare(channel))

    async def run(number):
        assert (await directory.person(Ref(id=people[number]))).standing == "member"
        assert (await directory.channel(Ref(id=channels[number % 60]))).joined
        return await directory.has_outsiders(channels[number % 60])

    async def burst():
        return await asyncio.gather(*map(run, range(120)))

    assert as_run(daybook, burst()) == [False] * 120

    slack.join(guest, channels[0])  # its event is dropped
    slack.leave(people[0], channels[1])
    slack.join(guest, channels[1], tell=True)
    redis_server.client.delete("daybook:slack:list:channels:4")
    wait_for(lambda: as_run(daybook, burst())[:3] == [True, True, False], 5)
    assert not slack.refusals


def test_withheld_events_end_the_trust_in_them(digest, daybook, slack):
    answer = digest.say("an answer", thread=digest.say("a question"))

    assert slack.hold_back_events().ok
    assert daybook.call(listening.since) > time.time()
    slack.drop_events(1)
    slack.edit(answer, "a better answer")

    assert "a better answer" in digest.fire()


def test_the_bot_connects_again_after_a_bad_address_and_is_unhealthy_meanwhile(daybook, slack, monkeypatch):
    for name in ("RENEW_SECONDS", "CONNECT_SECONDS"):
        monkeypatch.setattr(f"bot.slack.socket_mode.{name}", 0.3)
    monkeypatch.setattr("bot.slack.socket_mode.RETRY_SECONDS", (0.1,))
    daybook.start("bot")
    monitor = Monitor(daybook.service, ["bot"])

    slack.bad_addresses = 2
    slack.disconnect()

    wait_for(lambda: daybook.run(monitor.health(None)).status_code == 503)
    wait_for(lambda: daybook.run(monitor.health(None)).status_code == 200 and slack.sockets)
