"""A stand-up of many people against Slack's published limits. The clock is moved only while nothing is under way."""

import argparse
import json
import re
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from tests.harness import Daybook, RedisServer
from tests.standins.model import Model
from tests.standins.slack import Slack, text_of

ANSWERING = 0.8
AT_ONCE = 8  # people who are sending their answers
GIVE_UP_SECONDS = 400
ANSWER = "Yesterday I finished the export and reviewed two changes. Today I start on billing. No blockers."


def summary(request):
    markers = re.findall(r"^\[s\d+\]", request.text, re.MULTILINE)
    return f"- {len(markers)} people are starting on billing {''.join(markers[:3])}\n<items>\n</items>"


def measure(daybook, slack, count):
    people = slack.add_crowd(count)
    channel = slack.add_channel("everyone", people)
    answering = people[: round(count * ANSWERING)]
    daybook.start()
    saved = daybook.save(
        people[0],
        name="Stand-up",
        schedule={"when": "every weekday at 9:15"},
        tasks=[{"instruction": "What's your update?", "ask": {"people": ["#everyone"], "minutes": 45}}],
        destinations=["#everyone"],
    )
    seconds, expected = {}, 0

    def timed(name, posts, start):
        nonlocal expected
        began, expected = time.monotonic(), expected + posts
        start()
        while len(slack.workspace.posts) < expected:
            assert time.monotonic() - began < GIVE_UP_SECONDS, f"{name}: {len(slack.workspace.posts)} posts"
            time.sleep(0.1)
        seconds[name] = round(time.monotonic() - began, 1)
        time.sleep(2)  # for the last commits, which a jump of the clock would make look abandoned

    def answer():
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(lambda person: slack.say(person, person, ANSWER), answering))

    def at(minutes):
        return lambda: daybook.move_to(saved.next_run + timedelta(minutes=minutes))

    timed("asked", count, at(0))
    timed("answers_confirmed", len(answering), answer)
    timed("nudged", count - len(answering), at(35))
    timed("summary", 1, at(45))
    posts = [post for post in slack.posts() if post["channel"] != channel]
    kinds = Counter((post["channel"], text_of(post)) for post in posts)
    run = daybook.wait_for_run("Stand-up")
    return {
        "people": count,
        "seconds": seconds,
        "sent_twice": sum(times - 1 for times in kinds.values()),
        "refused_by_slack": len(slack.refusals),
        "calls": Counter(call.method for call in slack.log),
        "summary": re.search(r"[\d,]+ of [\d,]+ answered", run.output)[0],
        "model_calls": run.usage.model_calls,
        "credits": run.credits,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=500)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Slack(tiers=True) as slack, Model() as model:
        model.script(*[summary] * 20)
        server = RedisServer(folder)
        env = {"DAYBOOK_HOME": folder, "REDIS_URL": server.url, "DAYBOOK_EMBEDDINGS": "off", "PORT": "0"}
        env |= {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": model.key, "DAYBOOK_MODEL": "stand-in"}
        try:
            with closing(Daybook(env | slack.env, Path(folder))) as daybook:
                print(json.dumps(measure(daybook, slack, options.people), indent=2))
        finally:
            server.kill()
