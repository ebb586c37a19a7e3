"""Each feature through each interface that has it, on small, usual and ten-times inputs.

    python -m benchmarks.everything [SIZE...]

A cell is the median of three tries in milliseconds: by the clock, and in brackets of CPU. Slack and the model
are stand-ins in this process, so their work is counted; that of Redis and of the children that stay to query and
typeset is only in the clock. The model answers at once, and search is by keywords. Commands run in
this process, and a terminal's cell includes opening and leaving the chat: the "Start" rows say what to add.
"""

import asyncio
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, chdir
from itertools import count
from typing import NamedTuple

from automations.manage import controls
from automations.model.messaging.places import OPERATOR
from benchmarks.commands import specs
from benchmarks.workspace import using, workspace
from tests.agent.chat.scripts import drafts, manages
from tests.bot.mcp.client import Served, connected, new_key
from tests.bot.slack.clicking import Clicker
from tests.harness import FOREIGN, wait_for
from tests.standins.model import Model, call
from tests.standins.slack import buttons_of, text_of

TRIES = 3
WORDS = [f"{start}{end}" for start in ("print", "invoic", "deploy", "budget", "review") for end in range(200)]
RULE = {"name": "Gaps", "sql": "SELECT count(*) FROM orders WHERE total > 990", "comparison": "<", "limit": 0}
QUERY = "SELECT region, sum(total) FROM orders GROUP BY region"
REQUEST = "every weekday at 9, write a digest"


class Size(NamedTuple):
    automations: int
    runs: int
    documents: int
    messages: int
    rows: int
    result_words: int


SIZES = {
    "small": Size(3, 2, 2, 10, 100, 30),
    "usual": Size(100, 20, 20, 200, 10_000, 300),
    "ten times": Size(1_000, 200, 200, 2_000, 100_000, 3_000),
}


class Bench:
    """A filled workspace, with Daybook running and every interface open."""

    def __init__(self, stack, size):
        self.size, self.chance, self.numbers = size, random.Random(1), count()
        self.model = stack.enter_context(Model())
        settings = using(self.model) | {"DAYBOOK_EMBEDDINGS": "off", "DAYBOOK_DEVICE_BACKGROUND": "false"}
        self.daybook, self.slack = daybook, slack = stack.enter_context(workspace(settings))
        stack.enter_context(chdir(daybook.folder))
        (daybook.folder / "home").mkdir()
        (daybook.folder / "home/models.toml").write_text("[plan]\nmonthly_credits = 10000000\n")
        self.cli, self.user = daybook.cli, slack.add_user("owner", "admin")
        self.home, self.general = Clicker(slack, self.user), slack.add_channel("general", [self.user])
        support = slack.add_channel("support", [self.user])
        for number in range(size.messages):
            slack.seed(self.user, support, self.prose(20), at=time.time() - 60 - number)
        result = "\n".join(f"- {self.prose(15)}" for _ in range(size.result_words // 15))
        self.model.responder = lambda request: result
        self._fill()
        self._url, self._key = stack.enter_context(Served(daybook)).url, new_key(daybook, "write")
        self._runner = stack.enter_context(asyncio.Runner())
        self._connect(stack)

    def _fill(self):
        daybook, folder = self.daybook, self.daybook.folder
        (folder / "specs.json").write_text(json.dumps(specs(self.size.automations)))
        rows = (f"{n},{self.prose(1)},{self.chance.uniform(0, 1000):.2f}\n" for n in range(self.size.rows))
        (folder / "orders.csv").write_text("id,region,total\n" + "".join(rows))
        self.cli("import", "specs.json")
        self.cli("source", "add", "Papers", self.documents())
        self.cli("dataset", "add", "orders.csv")
        reading = {"instruction": "Digest.", "channels": ["#support"], "look_back_hours": 24}
        daybook.save(self.user, name="A digest", tasks=[reading])
        daybook.save(
            name="A history", tasks=[{"instruction": "Write.", "save_to": "Log"}], if_running="always"
        )
        check = {"goal": "No large orders.", "datasets": ["orders"], "rules": [RULE], "template": "default"}
        (folder / "check.json").write_text(json.dumps({"name": "A check", "check": check}))
        self.cli("import", "check.json")
        daybook.start()
        for _ in range(self.size.runs):
            daybook.call(controls.run_now, OPERATOR, "A history")
        self.run = daybook.wait_for_run("A history", self.size.runs, seconds=60).id

    def _connect(self, stack):
        """The client's session has to begin and end in one task."""
        ready, done = self._runner.get_loop().create_future(), asyncio.Event()

        async def session():
            async with connected(self._url, self._key) as client:
                ready.set_result(client)
                await done.wait()

        task = self._runner.get_loop().create_task(session())
        self._client = self._runner.get_loop().run_until_complete(ready)
        stack.callback(self._runner.get_loop().run_until_complete, task)
        stack.callback(done.set)

    def prose(self, words):
        return " ".join(self.chance.choices(WORDS, k=words))

    def name(self):
        return f"New {next(self.numbers)}"

    def documents(self):
        (folder := self.daybook.folder / f"papers{next(self.numbers)}").mkdir()
        for number in range(self.size.documents):
            (folder / f"{number}.md").write_text("\n\n".join(self.prose(100) for _ in range(8)))
        return folder

    def spec(self):
        return specs(1)[0] | {"name": self.name()}

    def mcp(self, tool, **arguments):
        result = self._runner.run(self._client.call_tool(tool, arguments))
        assert not result.is_error, result.content
        return result.structured_content

    def talk(self, *lines, replies=(), expecting=""):
        self.model.script(*replies)
        output = self.cli(input="".join(f"{line}\n" for line in lines))
        assert expecting in output, output

    def ask(self, text, *replies):
        self.model.script(*replies)
        asked = self.slack.say(self.user, self.general, f"<@{self.slack.bot}> {text}")
        return self.slack.wait_for(lambda: self.slack.replies(asked))[-1]

    def approve(self, card):
        assert "Approve" in buttons_of(card)
        self.slack.click(self.user, card, "Approve")
        self.slack.wait_for(lambda: "Approved by" in text_of(self.slack.current(card)))

    def ran(self, name, start):
        before = self.daybook.show(name).last_run
        start()
        wait_for(lambda: (one := self.daybook.show(name)).last_run > before and not one.active)
        assert self.daybook.show(name).recent[-1] in ("succeeded", "needs_attention")

    def go(self, *labels):
        self.home.open_home()
        for label in labels:
            self.home.press(label)


def features(b):
    """Each is a feature, an interface, what is timed, and perhaps what prepares each try and is passed to it."""
    cli, mcp, home = b.cli, b.mcp, b.home

    def checked():
        return cli("run", "A check", "--wait", "--json")["id"]

    yield "Start", "CLI", lambda: b.daybook.spawn("show", "A digest", stdout=subprocess.DEVNULL).wait()
    yield "Start", "Terminal", b.talk
    yield "List", "Slack", home.open_home
    yield "List", "Terminal", lambda: b.talk("/list", expecting="A digest")
    yield "List", "CLI", lambda: cli("list")
    yield "List", "MCP", lambda: mcp("list_automations")
    yield (
        "Show one, with its runs",
        "Slack",
        lambda _: home.press("Open", beside="A history"),
        lambda: b.go("Automations"),
    )
    yield "Show one, with its runs", "CLI", lambda: (cli("show", "A history"), cli("runs", "A history"))
    yield (
        "Show one, with its runs",
        "MCP",
        lambda: [mcp(tool, automation="A history") for tool in ("get_automation", "list_automation_runs")],
    )
    yield "Read a result", "Slack", lambda _: home.press("Open", nth=0), lambda: home.visit("A history")
    yield "Read a result", "CLI", lambda: cli("result", b.run)
    yield "Read a result", "MCP", lambda: mcp("get_automation_run", run=b.run)
    yield "Draft from words", "Slack", lambda: b.ask(REQUEST, drafts(name=b.name()))
    yield (
        "Draft from words",
        "Terminal",
        lambda: b.talk(REQUEST, replies=[drafts(name=b.name())], expecting="[approve]"),
    )
    yield "Draft and approve", "Slack", lambda: b.approve(b.ask(REQUEST, drafts(name=b.name())))
    yield (
        "Draft and approve",
        "Terminal",
        lambda: b.talk(REQUEST, "approve", replies=[drafts(name=b.name())], expecting="Approved"),
    )
    yield (
        "Save a spec",
        "Slack",
        lambda _: home.save({"Name": b.name(), "Instruction": "Write."}),
        lambda: b.go("Automations", "Create manually"),
    )
    yield "Save a spec", "CLI", lambda: cli("import", "-", input=json.dumps(b.spec()))
    yield "Save a spec", "MCP", lambda: mcp("create_automation", spec=b.spec())
    yield (
        "Pause and resume",
        "Slack",
        lambda _: (home.press("Pause"), home.press("Resume")),
        lambda: home.visit("A digest"),
    )
    yield (
        "Pause and resume",
        "Terminal",
        lambda: b.talk(
            "pause A digest",
            "resume A digest",
            replies=[manages(verb, "A digest") for verb in ("pause", "resume")],
        ),
    )
    yield "Pause and resume", "CLI", lambda: [cli(verb, "A digest") for verb in ("pause", "resume")]
    yield (
        "Pause and resume",
        "MCP",
        lambda: [mcp(f"{verb}_automation", automation="A digest") for verb in ("pause", "resume")],
    )
    for feature, name in (("Run a channel's digest", "A digest"), ("Run a data check", "A check")):
        yield (
            feature,
            "Slack",
            lambda _, name=name: b.ran(name, lambda: home.press("Run now")),
            lambda name=name: home.visit(name),
        )
        yield (
            feature,
            "Terminal",
            lambda name=name: b.ran(name, lambda: b.talk(f"run {name}", replies=[manages("run", name)])),
        )
        yield feature, "CLI", lambda name=name: cli("run", name, "--wait")
        yield feature, "MCP", lambda name=name: b.ran(name, lambda: mcp("run_automation", automation=name))
    yield "A check's PDF", "CLI", lambda run: cli("pdf", run, "--output", f"{b.name()}.pdf"), checked
    yield "A check's PDF", "MCP", lambda run: mcp("get_automation_run", run=run), checked
    yield "Notes", "Slack", lambda _: home.press("Open", beside="Log"), lambda: b.go("Notebooks")
    yield "Notes", "CLI", lambda: cli("notes", "Log")
    yield "Notes", "MCP", lambda: mcp("list_notes", notebook="Log")
    yield (
        "Search",
        "Slack",
        lambda _: home.choose("Search all notebooks", b.prose(3)),
        lambda: b.go("Notebooks"),
    )
    yield "Search", "CLI", lambda: cli("search", b.prose(3))
    yield "Search", "MCP", lambda: mcp("search_notebooks", query=b.prose(3))
    yield (
        "Answer from documents",
        "Slack",
        lambda: b.ask("what is planned?", call("search", query=b.prose(3)), "This [1]."),
    )
    yield (
        "Answer from documents",
        "Terminal",
        lambda: b.talk(
            "what is planned?", replies=[call("search", query=b.prose(3)), "This [1]."], expecting="This"
        ),
    )
    yield "Add documents", "Terminal", lambda path: b.talk(f"/add {path}", expecting="is ready"), b.documents
    yield "Add documents", "CLI", lambda path: cli("source", "add", b.name(), path), b.documents
    yield (
        "Add a dataset",
        "CLI",
        lambda: cli("dataset", "add", "orders.csv", "--name", f"more{next(b.numbers)}"),
    )
    yield "SQL", "CLI", lambda: cli("sql", QUERY, "--dataset", "orders")
    yield "Import all", "CLI", lambda: cli("import", "specs.json")
    yield "Export all", "CLI", lambda: cli("export")
    yield "Back up", "CLI", lambda: cli("backup", f"{b.name()}.backup")


def cpu_seconds():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(action, prepare=None):
    samples = []
    for _ in range(TRIES):
        given = [prepare()] if prepare else []
        wall, cpu = time.perf_counter(), cpu_seconds()
        action(*given)
        samples.append((time.perf_counter() - wall, cpu_seconds() - cpu))
    wall, cpu = map(statistics.median, zip(*samples, strict=True))
    return f"{wall * 1000:,.0f} ({cpu * 1000:,.0f})"


def main():
    began, table = time.perf_counter(), {}
    for name in [name for name in os.environ if name.startswith(FOREIGN)]:
        del os.environ[name]
    sizes = {name: SIZES[name] for name in sys.argv[1:] or SIZES}
    for size in sizes.values():
        with ExitStack() as stack:
            for feature, interface, *steps in features(Bench(stack, size)):
                table.setdefault((feature, interface), []).append(timed(*steps))
    inputs = {
        (f"*{field.replace('_', ' ')}*", ""): [f"*{getattr(size, field):,}*" for size in sizes.values()]
        for field in Size._fields
    }
    print(f"| Feature | Interface | {' | '.join(sizes)} |\n|---|---|{'---:|' * len(sizes)}")
    for labels, cells in (inputs | table).items():
        print(f"| {' | '.join([*labels, *cells])} |")
    print(f"\nIt took {time.perf_counter() - began:.0f} s.")


if __name__ == "__main__":
    main()
