"""The whole journey through real processes, with a chat log as #support's history.

    python -m benchmarks.journey LOG [--lines N] [--model scripted|local] [--context-tokens N]

The log has lines of the form `[HH:MM] <nick> text`. Someone asks for a daily digest at a minute that is about
to come, an admin approves the card, and the scheduler fires it. Prints the card, the post and the note.
"""

import argparse
import re
import sys
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.workspace import using, workspace
from bot.slack.markup import escaped
from tests.agent.chat.scripts import drafts
from tests.harness import wait_for
from tests.journeys.transports import launch
from tests.standins.model import Model
from tests.standins.slack import buttons_of, text_of

LINE = re.compile(r"\[(\d\d):(\d\d)\] <([^>]+)> (.*\S)")
SPAN = timedelta(hours=23)  # a daily digest's first run looks back 24 hours
LEAD_SECONDS = {"scripted": 15, "local": 120}  # to draft and approve before the slot
PATIENCE_SECONDS = 3_600  # the local model may have to be downloaded, and reads slowly


def read_log(path, limit):
    """(minutes since the first line, nick, text) for each line."""
    lines, elapsed, previous = [], 0, None
    for match in map(LINE.match, path.read_text(encoding="utf-8-sig", errors="replace").splitlines()):
        if match:
            minute = int(match[1]) * 60 + int(match[2])
            elapsed += 0 if previous is None else (minute - previous) % (24 * 60)
            previous = minute
            lines.append((elapsed, match[3], match[4]))
    return lines[:limit]


def seed(slack, channel, lines):
    """The log ends a minute ago. One that covers more than a digest's period is squeezed into it."""
    users = {nick: slack.add_user(nick) for nick in dict.fromkeys(nick for _, nick, _ in lines)}
    last = lines[-1][0]
    minute = min(timedelta(minutes=1), SPAN / max(last, 1))
    end = datetime.now(UTC) - timedelta(minutes=1)
    for elapsed, nick, text in lines:
        slack.seed(users[nick], channel, escaped(text), at=end - (last - elapsed) * minute)


def travel(daybook, slack, model, lines, lead):
    asker, admin = slack.add_user("Sam Asker"), slack.add_user("Ada Admin", "admin")
    support, general = (slack.add_channel(name, [asker, admin]) for name in ("support", "general"))
    seed(slack, support, lines)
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
    for note in daybook.cli("notes", run.spec.tasks[-1].save_to or "#general", "--json"):
        show("The note", f"{note['title']}\n\n{note['text']}")


def unread(lines, model):
    """How many of the log's lines, repeats counted, are in none of the model's requests."""
    told = "\n".join(request.text for request in model.requests if request.status == 200) + "\n"
    wanted = Counter(f"] {nick}: {text}\n" for _, nick, text in lines)
    return sum(max(count - told.count(line), 0) for line, count in wanted.items())


def show(heading, text):
    print(f"\n=== {heading}\n{text}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("log", type=Path)
    parser.add_argument("--lines", type=int, help="use only this many, from the start")
    parser.add_argument("--model", choices=LEAD_SECONDS, default="scripted")
    parser.add_argument("--context-tokens", type=int, default=128_000, help="the scripted model's context")
    options = parser.parse_args()
    if not (lines := read_log(options.log, options.lines)):
        parser.error(f"{options.log} has no lines of the form [HH:MM] <nick> text")

    def respond(request):
        return f"**Scripted answer** to a request of {request.tokens:,} tokens."

    with Model(responder=respond, context_tokens=options.context_tokens) as model:
        scripted = {**using(model), "DAYBOOK_CONTEXT_TOKENS": str(options.context_tokens)}
        with workspace(scripted if options.model == "scripted" else {"DAYBOOK_MODEL": "local"}) as opened:
            travel(*opened, model, lines, LEAD_SECONDS[options.model])
        if options.model == "scripted":
            missing = unread(lines, model)
            reached = f"{len(lines) - missing:,} of {len(lines):,} messages reached it"
            show("The model", f"{reached}. It had {len(model.requests)} requests, one of them to draft.")
            sys.exit(bool(missing))


if __name__ == "__main__":
    main()
