"""Input that is too large, too deep or of the wrong kind. `benchmarks.refusals` tries the full sizes."""

import json
import socket
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from slack_sdk.signature import SignatureVerifier

from automations.drafts import transfer
from automations.model.definition.parsing import read_spec
from automations.support.errors import Invalid
from bot.slack import app
from tests.journeys.transports import over_http

NOW = datetime(2027, 1, 6, 10, 20, tzinfo=UTC)
STORED = {"timezone": "Europe/Berlin", "anchor": "2027-01-08T15:00:00+01:00"}
TASK = {"instruction": "Go.", "channels": ["#a"], "notebook": "N", "save_to": "M", "look_back_hours": 2}
RULE = {"name": "R", "sql": "SELECT 1", "comparison": ">", "limit": 5}
WINDOW = {"first": "09:00", "last": "17:00", "every_minutes": 30}
SPECS = [
    {"name": "A", "tasks": [TASK], "tags": ["t"], "destinations": ["#b"], "max_retries": 1, **more}
    for more in (
        {"schedule": {"when": "daily at 9", "timezone": "UTC"}, "timeout_seconds": 60},
        {"schedule": STORED | {"every_seconds": 600, "end": "2028-01-01T00:00:00Z"}},
        {"schedule": {"timezone": "UTC", "once": "2028-01-01T00:00:00Z"}},
        {
            "schedule": {
                "timezone": "UTC",
                "rules": [{"times": ["15:00"], "days": [1]}],
                "skip_dates": ["12-25"],
            }
        },
        {
            "schedule": STORED
            | {"rules": [{"windows": [WINDOW], "weekdays": ["fri"]}], "every": {"count": 2, "unit": "week"}}
        },
        {"trigger": {"on": "message", "channel": "#a", "debounce_seconds": 5}},
    )
] + [{"name": "B", "check": {"goal": "G", "datasets": ["d"], "rules": [RULE], "template": "default"}}]
ODDITIES = [
    *(None, True, 0, -1, 1.5, 10**30, float("nan"), float("inf"), [], {}, [[]], [None], {"when": []}),
    *("", " ", "#", "@", "\0", "\ud83d", "../..", "x" * 9_000, "24:00", "02-30", "http://[", "UTC+99"),
    *("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "2028-01-01T00:00:00"),
]


def slots(value):
    """Each container inside it, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


@pytest.mark.parametrize("spec", SPECS)
def test_the_specs_that_are_damaged_below_are_good(spec):
    assert read_spec(spec, zone="UTC", now=NOW).spec.name == spec["name"]


@settings(derandomize=True, max_examples=300, database=None, deadline=None)
@given(st.sampled_from(SPECS), st.lists(st.tuples(st.integers(0, 99), st.sampled_from(ODDITIES)), max_size=2))
def test_a_damaged_spec_is_refused_in_words_or_reads_back_from_its_export(spec, damage):
    data = json.loads(json.dumps(spec))
    places = list(slots(data))
    for number, oddity in damage:
        container, key = places[number % len(places)]
        container[key] = oddity

    try:
        read = read_spec(data, zone="UTC", now=NOW).spec
    except Invalid as error:
        assert str(error)
    else:
        assert read_spec(json.loads(json.dumps(read.written())), zone="Asia/Tokyo", now=NOW).spec == read


@pytest.mark.parametrize(
    ("path", "content", "words"),
    [
        (".env", "A=1\n" * 20_000, "limit of 64,000"),
        (".env", "A=ab\n" + "A=${A}${A}\n" * 20, "filled in"),
        ("home/models.toml", "#" * 2**21, "limit of 1 MB"),
        ("home/models.toml", "a=" + "[" * 9_000, "nested too deeply"),
        ("home/models.toml", "a = {" + '"a" . b.' * 9_000 + "c=1}", "dotted key"),
        ("home/models.toml", '[[models]]\nname = "a"\nkey_variable = [1]', "takes its key from"),
    ],
    ids=lambda value: value[:16],
)
def test_a_settings_file_past_a_limit_is_named(daybook, tmp_path, path, content, words):
    (tmp_path / "home").mkdir()
    (tmp_path / path).write_text(content)

    result = daybook.invoke("models")

    assert result.exit_code == 1
    assert words in result.stderr and path in result.stderr


def test_a_folder_named_env_is_not_taken_for_settings(daybook, tmp_path):
    (tmp_path / ".env").mkdir()

    assert "scripted" in daybook.cli("models")


@pytest.mark.parametrize(
    "command",
    ["sql -", "dataset connect a", "connector add a http://127.0.0.1:1/ --token", "post a --text -", ""],
)
def test_a_pipe_is_read_no_further_than_the_limit(daybook, command):
    result = daybook.invoke(*command.split(), input="x" * 1_100_000)

    assert result.exit_code == 1
    assert "longer than the limit" in result.stderr


def test_an_import_of_countless_small_values_is_refused_before_it_is_parsed(daybook, monkeypatch):
    monkeypatch.setattr(transfer, "MAX_VALUES", 100)

    assert "100 commas and brackets" in daybook.invoke("import", "-", input="[" + "[]," * 60).stderr


def test_slacks_door_refuses_a_body_that_is_slow_or_unreadable(daybook, slack, monkeypatch):
    monkeypatch.setattr(app, "BODY_SECONDS", 0.2)
    over_http(daybook, slack)
    daybook.start("bot")

    def status(body, length):
        now = str(int(daybook.now().timestamp()))
        signature = SignatureVerifier(slack.signing_secret).generate_signature(timestamp=now, body=body)
        head = f"POST {app.PATH} HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n"
        head += f"X-Slack-Request-Timestamp: {now}\r\nX-Slack-Signature: {signature}\r\n"
        with socket.create_connection(("127.0.0.1", urlsplit(slack.request_url).port), 10) as sender:
            sender.sendall(f"{head}Content-Type: application/json\r\n\r\n{body}".encode())
            return int(sender.recv(100).split()[1])

    assert status("{", 100) == 408
    assert status("[" * 9_000, 9_000) == status("{", 1) == 400


def test_another_apps_oauth_settings_do_not_stop_the_bot(daybook, slack, team, monkeypatch):
    monkeypatch.setenv("SLACK_CLIENT_ID", "1.1")
    monkeypatch.setenv("SLACK_CLIENT_SECRET", "other")

    daybook.start("bot")

    assert slack.open_home(team.editor).ok


def test_a_name_in_the_env_file_is_filled_in(daybook, tmp_path):
    (tmp_path / ".env").write_text("KIND=ey\nDAYBOOK_VISION_MODEL=${KIND}${UNSET:-es}\n")

    assert "eyes" in daybook.cli("models")
