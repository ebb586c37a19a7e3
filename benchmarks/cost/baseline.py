"""The same runs, done by LangGraph's stock tool-calling agent.

Each choice favours it. It has only the tools that its automation needs, is told its period and its pinned query,
is handed the open items for nothing, needs no copy of a page to see what changed, and has Daybook's shortest system
prompt.
"""

import json
import warnings
from datetime import datetime

from langchain_core.tools import tool
from langgraph.prebuilt import create_react_agent

from automations.checks import datasets
from automations.connections.browser import Browser
from automations.model.execution.evidence import uncited
from automations.model.execution.tools import Readings
from automations.model.messaging.places import OPERATOR, Ref
from automations.notebooks import documents, notes
from benchmarks.cost.script import REVENUE
from prompts import prompt


class Baseline:
    """Without `links` its tools give no permalinks, so it reads less and cannot link to what it cites."""

    def __init__(self, service, client, *, links):
        self._service, self._client, self._links, self._agents = service, client, links, {}

    def plan(self, run):
        """What it is asked, and the fewest rounds of tool calls that could answer that."""
        if check := run.spec.check:
            asked, named = (
                f"{check.goal} Use the dataset {check.datasets[0]}.",
                {"dataset": check.datasets[0]},
            )
            if not check.rules:
                return asked, [[("describe", named)], [("query", {**named, "sql": REVENUE})]]
            (rule,) = check.rules
            asked += f" It needs attention if `{rule.sql}` is {rule.comparison} {rule.limit:g}."
            return asked, [[("query", {**named, "sql": rule.sql})]]
        (task,) = run.spec.tasks
        asked = task.instruction + (f" Only tell me if {task.only_if}." if task.only_if else "")
        if task.watch:
            return f"{asked} {task.watch[0]}", [[("read_page", {"url": task.watch[0]})]]
        use, name = (
            ("read_channel", task.channels[0].name) if task.channels else ("read_notebook", task.notebook)
        )
        since = run.since.isoformat(timespec="minutes")
        return f"{asked} Read {name} since {since}.", [[(use, {"name": name, "since": since})]]

    async def perform(self, run, still_open):
        asked, rounds = self.plan(run)
        asked += "".join(f"\nStill open: {one.title}{self._link(one.source)}" for one in still_open)
        if run.automation not in self._agents:
            tools = [tool(getattr(self, name)) for calls in rounds for name, _ in calls]
            with warnings.catch_warnings(
                action="ignore"
            ):  # it points to LangChain's wrapper of the same loop
                self._agents[run.automation] = create_react_agent(self._client, tools, prompt=prompt("task"))
        state = await self._agents[run.automation].ainvoke({"messages": [("user", asked)]})
        assert all(getattr(message, "status", "success") == "success" for message in state["messages"]), state

    async def read_channel(self, name: str, since: str):
        """Read a channel's messages."""
        slack = self._service.slack
        channel = await slack.channel(Ref(name=name))
        history = await slack.history(channel.id, datetime.fromisoformat(since), self._service.clock())
        lines = (
            f"{'  ↳ ' * bool(one.thread)}{one.at:%H:%M}{' (old)' * one.earlier} {one.author}: {one.text}"
            f"{one.reaction_words}{self._link(one)}"
            for one in history.messages
        )
        return "\n".join(lines) or "No messages."

    def _link(self, source):
        return f" {source.link}" if self._links else ""

    async def read_notebook(self, name: str, since: str):
        """Read a notebook's new documents and notes."""
        service, start = self._service, datetime.fromisoformat(since)
        notebook = await notes.notebook(service, OPERATOR, name)
        new = await documents.switched_on(service, notebook.id, period=(start, service.clock()))
        texts = [f"{one.path}\n{await documents.text(service, one)}" for one in new]
        saved = [
            note for note in await notes.notes(service, OPERATOR, notebook.id) if note.created_at > start
        ]
        texts += [f"{note.title}\n{note.text if self._links else uncited(note.text)}" for note in saved]
        return "\n\n".join(texts) or "Nothing new."

    async def read_page(self, url: str):
        """Read a web page."""
        return await Browser(self._service.web, url, Readings()).read(url)

    async def describe(self, dataset: str):
        """List a dataset's tables and columns."""
        return await datasets.describe(self._service, OPERATOR, datasets=[dataset])

    async def query(self, dataset: str, sql: str):
        """Run one SELECT."""
        result = await datasets.query(self._service, OPERATOR, sql, datasets=[dataset])
        return "\n".join(json.dumps(row, default=str) for row in (result.columns, *result.rows))
