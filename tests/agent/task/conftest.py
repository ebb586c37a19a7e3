import socket
from datetime import timedelta

import pytest

from automations.connections import pages
from automations.manage import controls
from automations.model.messaging.places import OPERATOR
from automations.notebooks import documents
from tests.automations.runs.steps import fire
from tests.standins.web import Site


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    """The only names that exist are those that a test adds, so nothing can leave this machine."""
    names = {"127.0.0.1": ["127.0.0.1"]}

    async def resolve(host):
        if host not in names:
            raise socket.gaierror
        return names[host]

    monkeypatch.setattr(pages, "resolve", resolve)
    return names


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def daybook(daybook):
    daybook.env["DAYBOOK_EMBEDDINGS"] = "off"
    return daybook


@pytest.fixture
def again(daybook):
    """Run the saved automation, and give the finished run."""
    started = []

    def run(name="Digest"):
        if not started:
            started.append(daybook.start("worker"))
        count = len(daybook.runs(name))
        daybook.call(controls.run_now, OPERATOR, name)
        return daybook.wait_for_run(name, count + 1)

    return run


@pytest.fixture
def on_schedule(daybook):
    """Move to the saved automation's next firing, and give the finished run."""
    started = []

    def run(name="Digest", **options):
        if not started:
            started.append(daybook.start("worker"))
        count = len(daybook.runs(name))
        fire(daybook, name)
        return daybook.wait_for_run(name, count + 1, **options)

    return run


@pytest.fixture
def said(daybook, slack, team):
    """Put messages in a channel's last minute."""

    def said(*texts, channel=team.support):
        return [
            slack.seed(team.editor, channel, text, at=daybook.now() - timedelta(seconds=1)) for text in texts
        ]

    return said


@pytest.fixture
def perform(daybook, again):
    """Save an automation of these tasks, and run it once."""

    def run(*tasks, actor=OPERATOR, **spec):
        tasks = [{"instruction": "Report.", **task} for task in tasks]
        daybook.save(actor, **{"tasks": tasks, "max_retries": 0, "retry_backoff": "none", **spec})
        return again(spec.get("name", "Digest"))

    return run


@pytest.fixture
def add(daybook):
    def add(notebook, path, content, actor=OPERATOR):
        folder, _, name = path.rpartition("/")
        data = content.encode() if isinstance(content, str) else content
        (outcome,) = daybook.call(
            documents.add, actor, notebook, [documents.Incoming(path, name, folder, data)]
        )
        assert outcome.document, outcome.remark

    return add


@pytest.fixture
def watching(daybook, site):
    daybook.env["DAYBOOK_ALLOWED_HOSTS"] = site.host

    def watch(*paths, spec=(), **task):
        task = {"instruction": "Say what changed.", "watch": [site.origin + path for path in paths], **task}
        daybook.save(tasks=[task], schedule={"when": "hourly"}, max_retries=0, **dict(spec))

    return watch
