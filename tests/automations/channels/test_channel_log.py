"""Whatever becomes of a thread's events, a check leaves the log with what Slack has."""

import random

import pytest

from automations.model.workspace import channel_log as rules
from automations.model.workspace.channel_log import ChannelLog, Listed, Said, Thread

PARENT, LOG = "100.000000", ChannelLog(id="C1")


def lived(chance):
    """A thread as Slack ends up with it, and the events that it sent on the way."""
    slack = {PARENT: Said(ts=PARENT, text="question")}
    events = [(slack[PARENT], False)]
    for second in range(101, 101 + chance.randrange(12)):
        ts, act = chance.choice(list(slack)), chance.random()
        if act < 0.6:
            new = f"{second}.000000"
            slack[new] = Said(ts=new, thread=PARENT, text="reply")
            events.append((slack[new], False))
        elif act < 0.8 or ts == PARENT:
            slack[ts] = slack[ts].but(text=f"edit {second}", edited_at=second)
            events.append((slack[ts], True))
        else:
            events.append((slack.pop(ts).but(kind="deleted", text=""), True))
    return slack, events


def after(events):
    thread = Thread(id=f"C1:{PARENT}")
    for said, change in events:
        thread = rules.heard(thread, said, LOG, 200, change=change)
    return thread


def texts(messages):
    return {one.ts: one.text for one in rules.talk(messages.values())}


@pytest.mark.parametrize("seed", range(3))
def test_events_that_come_twice_or_out_of_order_give_the_same_thread(seed):
    chance = random.Random(seed)
    for _ in range(100):
        slack, events = lived(chance)

        thread = after(chance.sample(events * 2, len(events) * 2))

        assert texts(thread.messages) == texts(slack)


@pytest.mark.parametrize("seed", range(3))
def test_a_check_finds_a_dropped_post_or_deletion_and_an_older_answer_undoes_no_event(seed):
    chance = random.Random(seed)
    for _ in range(100):
        slack, events = lived(chance)
        lost = chance.choice(events)
        listed = Listed(slack[PARENT], len(slack) - 1, max(slack) if len(slack) > 1 else None)

        thread = rules.compared(after(event for event in events if event is not lost), listed, LOG, 300)
        thread = rules.replaced(thread, slack.values(), LOG, 300) if thread.differs else thread
        stale = [said for said, change in events if not change]

        assert texts(thread.messages).keys() == slack.keys()
        assert texts(rules.replaced(after(events), stale, LOG, 150).messages) == texts(slack)
