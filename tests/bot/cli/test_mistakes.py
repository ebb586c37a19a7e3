"""Wrong settings, odd specs and odd providers get a sentence, and lose nothing."""

import json
import logging
import signal
import unicodedata

import pytest
from aiohttp import web

from automations.store import database, transaction
from tests.standins.loopback import Loopback
from tests.standins.model import error


def spec(**fields):
    return {"name": "Digest", "tasks": [{"instruction": "Say hello."}], **fields}


def imported(daybook, value):
    return daybook.cli("import", "-", "--json", input=json.dumps(value))


def outcome(daybook):
    imported(daybook, spec(max_retries=0))
    return daybook.cli("run", "Digest", "--wait", "--json")


class Gateway(Loopback):
    """Answers anything with one body and the status 200."""

    body = ""

    def routes(self):
        async def answer(_):
            return web.Response(text=self.body, content_type="application/json")

        return [web.post("/chat/completions", answer)]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("<html>Sign in</html>", "was not an answer"),
        ('{"choices": []}', "was not an answer"),
        ('{"error": {"message": "Upstream is down"}}', "failed: Upstream is down"),
    ],
)
def test_a_reply_that_is_no_answer_is_the_providers_failure(daybook, body, words):
    with Gateway() as gateway:
        gateway.body, daybook.env["OPENAI_BASE_URL"] = body, f"http://127.0.0.1:{gateway.port}"

        assert words in outcome(daybook)["reason"]


def test_a_provider_that_is_not_there_is_not_called_slow(daybook):
    with Gateway() as gateway:
        daybook.env["OPENAI_BASE_URL"] = f"http://127.0.0.1:{gateway.port}"

    assert "could not be reached" in outcome(daybook)["reason"]


def test_an_unexpected_error_in_a_run_is_one_line(daybook, monkeypatch):
    monkeypatch.setattr("agent.task.graph.TaskAgent.perform", lambda *_: 1 / 0)
    monkeypatch.setattr(logging.root, "handlers", [])  # pytest's own
    imported(daybook, spec(max_retries=0))

    said = daybook.invoke("run", "Digest", "--wait").stderr

    assert "division by zero" in said and "Traceback" not in said


def test_a_key_that_the_provider_repeats_is_left_out_of_the_reason(daybook, model):
    model.script(error("invalid", text=f"The key {model.key} is for another region."))
    daybook.env["OPENAI_API_KEY"] += "\n"

    run = outcome(daybook)

    assert "another region" in run["reason"] and model.key not in json.dumps(run)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OPENAI_API_KEY", "“sk-quoted”"),
        ("OPENAI_BASE_URL", "localhost:11434/v1"),
        ("REDIS_URL", "unix:///absent?colour=blue"),
    ],
)
def test_an_unusable_setting_is_named(daybook, name, value):
    daybook.env[name] = value

    result = daybook.invoke("list")

    assert result.exit_code == 1 and name in result.stderr and value not in result.stderr


def test_a_redis_that_never_answers_does_not_hang_a_command(daybook, redis_server, monkeypatch):
    monkeypatch.setattr(database, "OPEN_SECONDS", 0.1)
    redis_server.process.send_signal(signal.SIGSTOP)

    assert "Redis did not answer" in daybook.invoke("list").stderr


def test_a_settings_file_in_another_encoding_says_how_to_save_it(daybook, tmp_path):
    (tmp_path / ".env").write_text("PORT=1", encoding="utf-16")

    assert "Save it as UTF-8" in daybook.invoke("list").stderr


def test_a_name_is_found_however_its_accents_were_typed(daybook):
    imported(daybook, spec(name=unicodedata.normalize("NFD", "Café")))

    assert imported(daybook, spec(name="Café"))[0]["version"] == 2


def test_an_import_never_replaces_one_whose_name_only_starts_the_same(daybook):
    imported(daybook, spec(name="Digest\x01two"))

    assert imported(daybook, spec())[0]["version"] == 1


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"timeout_seconds": True}, "timeout_seconds: must be a whole number"),
        ({"schedule": "daily at 9"}, 'schedule: write it as {"when"'),
        ({"schedule": {"cron": "0 9 * * *"}}, 'schedule: write it as {"when"'),
        ({"tasks": ["Say hello."]}, "tasks.0: must be an object"),
        ({"tags": ["a"] * 21}, "tags: can have at most 20 items"),
    ],
)
def test_a_field_of_the_wrong_kind_is_explained_as_json(daybook, fields, words):
    assert words in daybook.invoke("import", "-", input=json.dumps(spec(**fields))).stderr


def test_an_import_that_is_sent_in_parts_is_saved_whole_and_leaves_none(daybook, redis_server, monkeypatch):
    monkeypatch.setattr(transaction, "PART_COMMANDS", 7)
    specs = [spec(name=f"Digest {n:02}") for n in range(20)]

    imported(daybook, specs)
    again = imported(daybook, specs)

    assert [one["name"] for one in daybook.cli("list", "--json")] == [one["name"] for one in specs]
    assert {one["version"] for one in again} == {2}
    assert not redis_server.client.keys("daybook:part:*")


def test_a_summary_has_a_results_words_without_their_markup(daybook, model):
    model.script("## Today\n\n- **Two** [bugs](https://example.com) in `a_b`\n- 3 * 4 < 13")

    outcome(daybook)

    line = "Today · Two bugs in a_b · 3 * 4 < 13"
    assert daybook.cli("show", "Digest", "--json")["summary"] == line
    assert line in daybook.cli("runs", "Digest")
