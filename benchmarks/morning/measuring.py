"""What a morning came to, judged from what Slack and the model saw."""

import math
import re
import time
from collections import Counter
from dataclasses import dataclass

from benchmarks.morning.office import DIGEST, tickets_read
from benchmarks.morning.scenarios import SLACK, Scenario
from tests.standins.slack import text_of

POST = re.compile(r"says digest (\d+)")
HELD = re.compile(r"A person waited ([\d.]+) s for allowance:slack:")
HELD_SECONDS = 2
READS = ("conversations.history", "conversations.replies")


@dataclass
class Morning:
    scenario: Scenario
    posted: int
    doubled: int
    complete: int  # digests for which the model was given every message from before the slot
    seconds: float  # from the slot to the last post
    allowed: float
    reads: list[int]  # of each channel's messages, from the slot on
    calls: Counter  # of each Slack method, from the slot on
    refused: int  # by Slack or the provider
    repeated: int  # requests that the model answered more than once
    notices: int  # about an outage
    answers: list[tuple[float, str]]
    approvals: list[float]
    held: float  # the longest that chat or a click waited for Slack's allowance, by the processes' logs
    errors: int  # in those logs

    @classmethod
    def of(cls, scenario, office, model, slot, last_post, person=None, log=""):
        slack, read = office.slack, tickets_read(model)
        posts = Counter(number for _, number in _posts(slack))
        due = {
            channel: {one for one, at in said.items() if at < slot} for channel, said in office.said.items()
        }
        calls = [call for call in slack.log if slot <= call.at <= last_post]
        reads = Counter(call.args.get("channel") for call in calls if call.method in READS)
        asked = [one for one in model.requests if one.status == 200 and DIGEST.search(one.text)]
        return cls(
            scenario,
            posted=len(posts),
            doubled=posts.total() - len(posts),
            complete=sum(due[channel] <= read[number] for number, _, channel, _ in office.digests()),
            seconds=last_post - slot,
            allowed=scenario.allowed_seconds(sum(one.tokens for one in asked)),
            reads=[reads[channel] for channel in office.channels],
            calls=Counter(call.method for call in calls),
            refused=sum(call.error == "ratelimited" for call in calls) + len(model.turned_away),
            repeated=len(asked) - len({one.text for one in asked}),
            notices=len(slack.posts(office.admin, "outage")),
            answers=person.answers if person else [],
            held=max(map(float, HELD.findall(log)), default=0),
            errors=log.count('"level": "error"'),
            approvals=person.approvals if person else [],
        )

    @property
    def target(self):
        return self.scenario.target_seconds or SLACK * self.allowed

    @property
    def met(self):
        complete = self.complete == self.posted or not self.scenario.checks_all
        whole = self.posted == self.scenario.digests and complete and self.held < HELD_SECONDS
        return whole and not (self.doubled or self.repeated) and self.seconds <= self.target


def await_posts(slack, scenario, slot):
    """The time of the last digest's post, which is infinite if one never came."""
    while time.time() < slot + scenario.patience_seconds:
        if len(slack.workspace.posts) >= scenario.digests:
            posts = _posts(slack)
            if len({number for _, number in posts}) == scenario.digests:
                return max(at for at, _ in posts)
        time.sleep(3)
    return math.inf


def _posts(slack):
    return [(float(post["ts"]), found[1]) for post in slack.posts() if (found := POST.search(text_of(post)))]
