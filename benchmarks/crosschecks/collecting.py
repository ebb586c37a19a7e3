"""A pytest plugin: runs only the tests that use Slack's stand-in, and records the Block Kit that it is sent."""

import json
from pathlib import Path

import pytest

from tests.standins.slack.server import Server

OF_THE_STAND_IN = "test_standins.py"  # it sends bad payloads on purpose


def pytest_addoption(parser):
    parser.addoption("--payloads", type=Path, help="Append one JSON object a line to this file.")


def pytest_collection_modifyitems(items):
    items[:] = [one for one in items if "slack" in one.fixturenames and one.path.name != OF_THE_STAND_IN]


@pytest.fixture(autouse=True)
def _recorded(request, monkeypatch):
    slack, answers, deliver = request.getfixturevalue("slack"), [], Server.deliver

    async def delivering(*arguments, **options):
        answers.append(ack := await deliver(*arguments, **options))
        return ack

    monkeypatch.setattr(Server, "deliver", delivering)
    yield
    with request.config.getoption("payloads").open("a") as file:
        for sent in [call.args for call in slack.log] + [ack.payload for ack in answers]:
            for kind in sent.keys() & {"blocks", "view", "options"}:
                print(json.dumps({"test": request.node.nodeid, "kind": kind, "value": sent[kind]}), file=file)
