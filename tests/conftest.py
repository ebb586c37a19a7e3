import os
import tempfile
from types import SimpleNamespace

import pytest

from tests.harness import FOREIGN, Daybook, RedisServer
from tests.standins.model import Model
from tests.standins.slack import Slack


@pytest.fixture
def redis_server():
    # A socket's path is limited to about 100 bytes, and pytest's own folders can be longer.
    with tempfile.TemporaryDirectory() as folder:
        server = RedisServer(folder)
        yield server
        server.kill()


@pytest.fixture
def model():
    with Model() as model:
        yield model


@pytest.fixture
def daybook(request, redis_server, model, tmp_path, monkeypatch):
    """Daybook with its own Redis and the scripted model, and with Slack if the test uses that too."""
    for name in list(os.environ):
        if name.startswith(FOREIGN):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    env = {
        "DAYBOOK_HOME": str(tmp_path / "home"),
        "REDIS_URL": redis_server.url,
        "OPENAI_BASE_URL": model.url,
        "OPENAI_API_KEY": model.key,
        "DAYBOOK_MODEL": "scripted",
        "DAYBOOK_EMBEDDINGS": "off",
        "PORT": "0",
    }
    if "slack" in request.fixturenames:
        env |= request.getfixturevalue("slack").env
    daybook = Daybook(env, tmp_path)
    yield daybook
    daybook.close()


@pytest.fixture
def slack():
    with Slack() as slack:
        yield slack


@pytest.fixture
def team(slack):
    """The standing cast. `viewer` is an Editor until a test gives them that role."""
    owner = slack.add_user("owner", "admin", tz="Europe/Berlin", email="owner@example.com")
    editor = slack.add_user("editor", tz="Europe/Berlin", email="editor@example.com")
    viewer = slack.add_user("viewer", tz="America/New_York", email="viewer@example.com")
    outsider = slack.add_user("outsider", "external")
    return SimpleNamespace(
        owner=owner,
        editor=editor,
        viewer=viewer,
        outsider=outsider,
        general=slack.add_channel("general", [owner, editor, viewer]),
        support=slack.add_channel("support", [owner, editor, viewer]),
        secret=slack.add_channel("secret", [editor], private=True),
        partners=slack.add_channel("partners", [editor, outsider], shared=True),
    )
