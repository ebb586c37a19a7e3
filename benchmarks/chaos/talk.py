"""People who talk throughout the faults, in the channels that some of the automations read."""

import asyncio
import itertools
import re
from collections import defaultdict
from datetime import UTC, datetime

CHANNELS = 6  # each costs a check against Slack at every slot, and Slack allows 50 a minute
SECONDS_APART = 0.1
DROPPED = 0.02
TICKET = re.compile(r"OPS-(\d+)")


class Talk:
    def __init__(self, slack, chance):
        self._slack, self._chance, self._person = slack, chance, slack.add_user("talker")
        self.channels = [slack.add_channel(f"talk-{n}", [self._person]) for n in range(CHANNELS)]
        self.said = defaultdict(dict)  # by channel, when each ticket was mentioned
        self.read = {}  # the tickets in the request that each answer was given to

    async def for_ever(self):
        """One in five is a reply, to one of a few threads: each that Slack has to be asked for takes a call."""
        self._slack.drop_events(DROPPED)
        parents = defaultdict(list)
        for ticket in itertools.count():
            channel = self._chance.choice(self.channels)
            replies = parents[channel] and self._chance.random() < 0.2
            thread = self._chance.choice(parents[channel][:2]) if replies else None
            message = self._slack.seed(self._person, channel, f"See OPS-{ticket}.", thread=thread)
            self.said[channel][ticket] = datetime.fromtimestamp(float(message["ts"]), UTC)
            parents[channel] += [] if thread else [message["ts"]]
            if payload := self._slack.callback({**message, "channel_type": "channel"}):
                asyncio.run_coroutine_threadsafe(self._slack.deliver(payload), self._slack.loop)
            await asyncio.sleep(SECONDS_APART)

    def answered(self, answer, request):
        """A thread's earlier messages come again as context, and are marked so."""
        lines = [line for line in request.text.splitlines() if "before the period" not in line]
        self.read[answer] = [int(ticket) for ticket in TICKET.findall("\n".join(lines))]
