"""The workspace and its day of talk, and the model that reads it."""

import itertools
import random
import re
import time
from collections import defaultdict

from benchmarks.morning.scenarios import MEMBERS, MODEL_SECONDS
from tests.agent.chat.scripts import drafts
from tests.standins.model import Reply, call

TEAM_SIZE = 60
TICKET = re.compile(r"OPS-(\d+)")  # each message names its own, so that a request shows which it holds
DIGEST = re.compile(r"Write morning digest (\d+)\.")
MARKER = re.compile(r"\[s\d+\]")
SUBJECTS = [
    "The nightly build",
    "The billing export",
    "Sign-in on staging",
    "The search index",
    "The mobile release",
]
NEWS = [
    "has been failing since yesterday's deploy, and the logs show a timeout about two minutes in",
    "looks fine again after the rollback, though nobody has checked the European region yet",
    "needs a decision from product before Thursday, or it will miss this month's release",
    "was slow all afternoon; I suspect the new cache settings and will compare the graphs",
]
ENDINGS = ["Can someone take a look?", "I will write it up.", "Any objections?", "Details are in the ticket."]


class Office:
    """Every channel has a team of its own, and #general has everyone."""

    def __init__(self, slack, scenario):
        self.slack, self._scenario, self._chance = slack, scenario, random.Random(1)
        self.admin, people = slack.add_user("admin", "admin"), slack.add_crowd(MEMBERS - 1)
        self.general = slack.add_channel("general", [self.admin, *people])
        slack.add_channel("design", [self.admin])
        self.teams, self.names = {}, {}
        for number in range(scenario.channels):
            team, name = self._chance.sample(people, TEAM_SIZE), f"team-{number}" if number else "eng"
            self.teams[channel := slack.add_channel(name, [self.admin, *team])] = team
            self.names[channel] = name
        self.channels = list(self.teams)
        self.leads = {
            channel: slack.add_channel(f"{name}-leads", self.teams[channel][:8])
            for channel, name in self.names.items()
        }
        self.said = defaultdict(dict)  # by channel, when each ticket was mentioned
        self._parents, self._tickets = defaultdict(list), itertools.count(1)

    def digests(self):
        """(number, keeper, channel, destination). A third go to the channel, its leads, and the keeper's DM."""
        for number in range(self._scenario.digests):
            turn, index = divmod(number, len(self.channels))
            channel = self.channels[index]
            keeper = self.teams[channel][turn]
            yield number, keeper, channel, (channel, self.leads[channel], keeper)[turn % 3]

    def talk(self, seconds):
        """The day's messages, as events spread over this long, or only into the history."""
        scenario, began = self._scenario, time.time()
        order = list(itertools.product(range(scenario.replies + 1), range(scenario.threads), self.channels))
        for count, (depth, thread, channel) in enumerate(order):
            time.sleep(max(0, began + seconds * count / len(order) - time.time()))
            message = self._say(channel, self._parents[channel][thread] if depth else None)
            if not depth:
                self._parents[channel].append(message["ts"])

    def chatter(self, until):
        """A reply every two seconds, somewhere."""
        while time.time() < until - 2:
            if self._scenario.logged:
                channel = self._chance.choice(self.channels)
                self._say(channel, self._chance.choice(self._parents[channel]))
            time.sleep(2)

    def _say(self, channel, thread):
        choice, ticket = self._chance.choice, next(self._tickets)
        text = f"{choice(SUBJECTS)} {choice(NEWS)} (OPS-{ticket}). {choice(ENDINGS)}"
        post = self.slack.say if self._scenario.logged else self.slack.seed
        message = post(choice(self.teams[channel]), channel, text, thread=thread)
        self.said[channel][ticket] = float(message["ts"])
        return message


def respond(request):
    """Chat is answered at once, so that all of the time that it takes is Daybook's or Slack's."""
    cited = "".join(MARKER.findall(request.last)[:1])
    if digest := DIGEST.search(request.text):
        return Reply(
            f"- The nightly build is still open, says digest {digest[1]}. {cited}", delay=MODEL_SECONDS
        )
    if request.messages[-1].get("role") == "tool":
        return f"You are caught up. {cited}"
    if "Catch me up" in request.last:
        return call("read_channel", channel="#eng")
    return drafts(name=request.last.split()[-1], when="every Sunday at 3am", channels=["#design"])


def tickets_read(model):
    """For each digest's number, the tickets in the requests that the model answered."""
    read = defaultdict(set)
    for request in model.requests:
        if request.status == 200 and (digest := DIGEST.search(text := request.text)):
            read[int(digest[1])].update(map(int, TICKET.findall(text)))
    return read
