"""How long Slack waits for its acknowledgements while 50 chat turns are in progress.

    python -m benchmarks.acknowledge

Real bot, scheduler and worker processes. Each of 50 people mentions the bot, waits for the card that a
model takes 1 to 3 s to draft, presses Approve, and asks again. They all begin in the same instant. The time
runs from Slack sending a mention or a click to its receiving the ack.
"""

import argparse
import gc
import os
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from benchmarks.workspace import using, workspace
from tests.agent.chat.scripts import drafts
from tests.bot.slack.scene import REQUEST
from tests.journeys.transports import launch, over_http
from tests.standins.model import Model

TRANSPORTS = ("socket", "http")
TARGET_MS = 100
MODEL_SECONDS = (1, 3)


def measure(transport, people, seconds):
    chance = random.Random(0)

    def respond(_):
        return replace(drafts(channels=["#support"]), delay=chance.uniform(*MODEL_SECONDS))

    with Model(responder=respond) as model, workspace(using(model)) as (daybook, slack):
        users = [slack.add_user(f"person{number}") for number in range(people)]
        support = slack.add_channel("support", users)
        if transport == "http":
            over_http(daybook, slack)
        launch(daybook)
        acks = {"mentions": [], "clicks": []}

        def turn(user):
            asked = slack.say(user, support, f"<@{slack.bot}> {REQUEST.format(f'<#{support}>')}")
            acks["mentions"] += asked.acks
            time.sleep(MODEL_SECONDS[0])  # polling this early would only slow the stand-in's own clock
            card = slack.wait_for(lambda: slack.replies(asked), "a card", timeout=90)[0]
            acks["clicks"].append(slack.click(user, card, "Approve"))

        def keep_asking(user):
            while time.monotonic() < end:
                turn(user)

        turn(users[0])  # the worker loads the agent for its first turn
        gc.freeze()  # a pause in this process would be counted against the bot
        end = time.monotonic() + seconds
        with ThreadPoolExecutor(people) as pool:
            list(pool.map(keep_asking, users))
        return {**acks, "all": acks["mentions"] + acks["clicks"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--people", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--transport", choices=TRANSPORTS, help="only this one")
    options = parser.parse_args()
    print(f"{options.people} turns in progress for {options.seconds:g} s. Target: {TARGET_MS} ms at p99.")
    print("transport  kind       acks  lost  p50 ms  p99 ms  max ms  load")
    for transport in [options.transport] if options.transport else TRANSPORTS:
        for kind, acks in measure(transport, options.people, options.seconds).items():
            ms = [ack.latency * 1000 for ack in acks]
            cuts = statistics.quantiles(ms, n=100, method="inclusive")
            print(
                f"{transport:<10} {kind:<9} {len(ms):>5} {sum(not ack.ok for ack in acks):>5} "
                f"{cuts[49]:>7.1f} {cuts[98]:>7.1f} {max(ms):>7.1f} {os.getloadavg()[0]:>5.1f}"
            )


if __name__ == "__main__":
    main()
