"""The mornings that are measured, and what each is allowed."""

import math
from dataclasses import dataclass

from tests.standins.slack.tiers import A_MINUTE

MEMBERS = 1_500
MODEL_SECONDS = 2  # for each digest and each part
TOKENS_A_MINUTE = 200_000
SLACK = 1.2  # times what a limit allows


@dataclass(frozen=True)
class Scenario:
    title: str
    digests: int = 120
    channels: int = 40
    threads: int = 25  # in each channel
    replies: int = 3  # in each thread
    logged: bool = True  # the messages arrive as events; otherwise they are only in Slack's history
    dropped: float = 0.02
    talk_seconds: int = 90  # in which the day's messages arrive
    lead_seconds: int = 250  # from then to the slot, with a message every few seconds
    tokens_a_minute: int | None = None
    outage_seconds: int = 0  # from the slot
    kills_workers: bool = False  # once the first part has been condensed
    target_seconds: float | None = None  # otherwise it follows from the limits

    def allowed_seconds(self, tokens):
        """The least time in which the limits let the last digest be written, for requests of this many tokens."""
        waits = [self.outage_seconds]
        if not self.logged:
            waits.append(
                (math.ceil(self.channels * self.threads / A_MINUTE["conversations.replies"]) - 1) * 60
            )
        if self.tokens_a_minute:
            waits.append((tokens / self.tokens_a_minute - 1) * 60)
        return max(waits) + MODEL_SECONDS

    @property
    def checks_all(self):
        """Whether Slack allows every channel a check at the slot. If not, a late dropped event goes to the next run."""
        return self.channels <= A_MINUTE["conversations.history"]

    @property
    def patience_seconds(self):
        """After the slot, when the benchmark stops whatever has happened."""
        return 600 + 1.5 * self.allowed_seconds(0)


UNLOGGED = {"logged": False, "talk_seconds": 0, "lead_seconds": 75}
SCENARIOS = {
    "connected": Scenario("120 digests over 40 channels, 2% of events dropped", target_seconds=30),
    "large": Scenario(
        "1,000 digests over 200 channels, 2% of events dropped",
        digests=1_000,
        channels=200,
        talk_seconds=300,
        lead_seconds=910,
        target_seconds=120,
    ),
    "unlogged": Scenario("The 120 with nothing logged", **UNLOGGED),
    "threads": Scenario("One channel of 600 threads, nothing logged", 1, 1, 600, **UNLOGGED),
    "tokens": Scenario("The 120 at 200,000 tokens a minute", tokens_a_minute=TOKENS_A_MINUTE),
    "blip": Scenario("The 120, with the provider down for 10 s", outage_seconds=10),
    "outage": Scenario("The 120, with the provider down for 30 minutes", outage_seconds=1_800),
    "long": Scenario(
        "One digest of 8,000 messages at that token limit, its workers killed midway",
        digests=1,
        channels=1,
        threads=400,
        replies=19,
        tokens_a_minute=TOKENS_A_MINUTE,
        kills_workers=True,
        target_seconds=math.inf,
    ),
    "baseline": Scenario("The 120, by LangGraph's stock agent", **UNLOGGED),
}
