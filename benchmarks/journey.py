"""The whole journey through real processes, with a chat log arriving in #support as events.

    python -m benchmarks.journey LOG [--lines N] [--model scripted|local|URL] [--context-tokens N]

The log has lines of the form `[HH:MM] <nick> text`. Someone asks for a daily digest at a minute that is about
to come, an admin approves the card, the day's messages arrive, and the scheduler fires it. Slack enforces its rate
tiers and drops 2% of those events. Prints the card, the post and the note.
"""

import argparse
import re
import sys
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.morning.measuring import READS
from benchmarks.workspace import using, workspace
from bot.slack.markup import escaped
from tests.agent.chat.scripts import drafts
from tests.harness import wait_for
from tests.journeys.transports import launch
from tests.standins.model import Model
from tests.standins.slack import buttons_of, text_of
from tests.standins.slack.tiers import Tiers

LINE = re.compile(r"\[\d\d:\d\d\] <([^>]+)> (.*\S)")
SCRIPTED_LEAD_SECONDS, LEAD_SECONDS = 30, 150  # to draft, approve and talk before the slot
DROPPED = 0.02
PATIENCE_SECONDS = 3_600  # the local model may have to be downloaded, and reads slowly


def read_log(path, limit):
    """(nick, text) for each line."""
    matches = map(LINE.match, path.read_text(encoding="utf-8-sig", errors="replace").splitlines())
    return [match.groups() for match in matches if match][:limit]


def talk(slack, channel, users, lines):
    """An event bears the time at which it is sent, so the day passes in seconds."""
    slack.drop_events(DROPPED)
    for nick, text in lines:
        slack.say(users[nick], channel, escaped(text))


def travel(daybook, slack, model, lines, lead):
    asker, admin = slack.add_user("Sam Asker"), slack.add_user("Ada Admin", "admin")
    users = {nick: slack.add_user(nick) for nick in dict.fromkeys(nick for nick, _ in lines)}
    support, general = (
        slack.add_channel(name, [asker, admin, *users.values()]) for name in ("support", "general")
    )
    slack.tiers, slack.pace = Tiers(), 1
    launch(daybook, seconds=PATIENCE_SECONDS)

    slot = (datetime.now(UTC) + timedelta(seconds=lead + 60)).replace(second=0, microsecond=0)
    when = f"every day at {slot:%H:%M}"
    model.script(drafts(when=when, channels=["#support"]))
    began = time.monotonic()
    asked = slack.say(asker, general, f"<@{slack.bot}> {when}, post a digest of <#{support}> here")
    card = slack.wait_for(lambda: slack.replies(asked), "an answer", timeout=PATIENCE_SECONDS)[-1]
    show(f"The card, after {time.monotonic() - began:.1f} s", text_of(card))
    if "Approve" not in buttons_of(card):
        sys.exit("The answer was not a card.")

    slack.click(admin, card, "Approve")
    slack.wait_for(lambda: "Run now" in buttons_of(slack.current(card)), "the approval")
    talk(slack, support, users, lines)
    (automation,) = daybook.cli("list", "--json")
    name = automation["id"]
    if daybook.show(name).next_run != slot and not daybook.runs(name):
        print(f"The card is not due at {slot:%H:%M} today, so Run now is pressed instead.")
        slack.click(admin, slack.current(card), "Run now")
    run = daybook.wait_for_run(name, seconds=PATIENCE_SECONDS)
    if run.status != "succeeded":
        sys.exit(f"The run ended as {run.status}: {run.reason}")
    wait_for(lambda: all(sent.status == "sent" for sent in daybook.runs(name)[0].deliveries), 120)
    posts = [post for post in slack.posts(general) if post.get("thread_ts") != asked["ts"]]
    show(f"The post, from a run with the trigger {run.trigger}", text_of(posts))
    reads = [call.method for call in slack.log if call.at >= run.due.timestamp() and call.method in READS]
    late = float(posts[0]["ts"]) - run.due.timestamp()
    show(
        "Slack",
        f"{len(slack.dropped)} events dropped; read at the slot by {reads}; posted after {late:.1f} s.",
    )
    for note in daybook.cli("notes", run.spec.tasks[-1].save_to or "#general", "--json"):
        show("The note", f"{note['title']}\n\n{note['text']}")


def unread(lines, model):
    """How many of the log's lines, repeats counted, are in none of the model's requests."""
    told = "\n".join(request.text for request in model.requests if request.status == 200) + "\n"
    wanted = Counter(f" {nick}: {text}\n" for nick, text in lines)
    return sum(max(count - told.count(line), 0) for line, count in wanted.items())


def show(heading, text):
    print(f"\n=== {heading}\n{text}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("log", type=Path)
    parser.add_argument("--lines", type=int, help="use only this many, from the start")
    parser.add_argument("--model", default="scripted", help="scripted, local, or a server that needs no key")
    parser.add_argument("--context-tokens", type=int, default=128_000, help="the scripted model's context")
    options = parser.parse_args()
    if not (lines := read_log(options.log, options.lines)):
        parser.error(f"{options.log} has no lines of the form [HH:MM] <nick> text")

    def respond(request):
        return f"**Scripted answer** to a request of {request.tokens:,} tokens."

    with Model(responder=respond, context_tokens=options.context_tokens) as model:
        scripted = {**using(model), "DAYBOOK_CONTEXT_TOKENS": str(options.context_tokens)}
        choices = {"scripted": scripted, "local": {"DAYBOOK_MODEL": "local"}}
        with workspace(choices.get(options.model, {**scripted, "OPENAI_BASE_URL": options.model})) as opened:
            travel(
                *opened, model, lines, SCRIPTED_LEAD_SECONDS if options.model == "scripted" else LEAD_SECONDS
            )
        if options.model == "scripted":
            missing = unread(lines, model)
            reached = f"{len(lines) - missing:,} of {len(lines):,} messages reached it"
            show("The model", f"{reached}. It had {len(model.requests)} requests, one of them to draft.")
            sys.exit(bool(missing))


if __name__ == "__main__":
    main()
