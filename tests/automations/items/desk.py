"""A help channel whose open items are known, and a model that reads them from nothing but its request."""

import re
from datetime import UTC, datetime, timedelta
from itertools import count

from tests.bot.slack.scene import as_installed
from tests.harness import wait_for
from tests.standins.slack import text_of

MESSAGE = re.compile(r"^(  ↳ )?(\[s\d+\]) (?:\w+ \d+ \w+ )?\d\d:\d\d(.*?) (\w+): (.*)$", re.MULTILINE)
LISTED = re.compile(r"^Item (\d+)(?: (\[s\d+\]))?: (.*) \(", re.MULTILINE)
HEADINGS = ("Escalated", "New", "Still open", "Settled")


def clerk(request):
    """A new question is open until its thread has "Answer:", or someone says that its item is sorted."""
    keys = {title: key for key, _, title in LISTED.findall(request.last)}
    opened, lines, parent = {}, [], None
    for reply, marker, old, _, said in MESSAGE.findall(request.last):
        question = re.match(r"(?:@(\w+) )?(.*\?)", said)
        parent = parent if reply else question and question[2]
        if sorted_ := re.search(r"item (\d+) is sorted", said):
            lines.append(f"settled | {sorted_[1]} | {marker} | said to be sorted")
        elif reply and said.startswith("Answer:"):
            opened.pop(parent, None)
            lines += [f"settled | {keys[parent]} | {marker} | answered"] if parent in keys else []
        elif question and not (reply or old or parent in keys):
            opened[parent] = f"open | {marker} | {question[1] or ''} | {parent}"
    return "\n".join(["<items>", *opened.values(), *lines, "</items>"])


def sections(run):
    """The titles under each heading of its result."""
    found, under = {}, None
    for line in (run.output or "").splitlines():
        if line.strip("*") in HEADINGS:
            under = found.setdefault(line.strip("*"), [])
        elif item := re.match(r"- \*\*Item \d+:\*\* (.*?)(?: — _| \[\[)", line):
            under.append(item[1])
    return found


class Desk:
    """It is Monday, 06:00 UTC."""

    def __init__(self, daybook, slack, team, model):
        self.daybook, self.slack, self.team, self.model = daybook, slack, team, model
        days = (datetime(year, 1, 25, 6, tzinfo=UTC) for year in count(daybook.now().year + 1))
        self.monday = next(day for day in days if day.weekday() == 0)
        slack.workspace.clock = lambda: daybook.now().timestamp()
        daybook.move_to(self.monday)
        as_installed(slack)
        model.responder = clerk
        daybook.start()

    def save(self, when="0 17 * * 1-5", to="#general", spec=None, **task):
        task = {"instruction": "List what is unanswered.", "channels": ["#support"], **task}
        return self.daybook.save(
            self.team.editor, schedule={"when": when}, destinations=[to], tasks=[task], **(spec or {})
        )

    def say(self, text, by=None, under=None, channel=None):
        self.daybook.advance(minutes=1)
        where = channel or (under["channel"] if under else self.team.support)
        return self.slack.say(by or self.team.viewer, where, text, thread=under)

    def react(self, message, name, by=None):
        self.slack.react(by or self.team.owner, message, name)

    def fire(self):
        """Its next run, once whatever it posts has been sent."""
        before = len(self.daybook.runs())
        self.daybook.move_to(self.daybook.show().next_run)
        self.daybook.wait_for_run(count=before + 1)
        wait_for(lambda: all(one.status != "pending" for one in self.daybook.runs()[0].deliveries))
        return self.daybook.runs()[0]

    def morning(self, day):
        self.daybook.move_to(self.monday + timedelta(days=day, hours=3))

    def post_of(self, run):
        (receipt,) = run.deliveries
        return next(one for one in self.slack.posts(receipt.place.id) if one["ts"] == receipt.ts)

    def press(self, user, post, button):
        """What they alone are told."""
        before = len(self.slack.ephemerals(user))
        self.slack.click(user, post, button)
        return self.slack.wait_for(lambda: self.slack.ephemerals(user)[before:])[0]

    def mentioned(self, run):
        return re.findall(r"<@(\w+)>", text_of(self.post_of(run))) if run.deliveries else []
