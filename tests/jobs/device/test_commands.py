import json
import shlex
import stat
import subprocess
import sys
import tomllib
from datetime import UTC, datetime, timedelta

import pytest

from bot.settings import Settings


def option(call, name):
    return call["arguments"][call["arguments"].index(name) + 1]


def test_a_run_hands_the_prompt_to_the_agent_in_the_projects_folder(computer):
    prompt = "--yolo $(touch x) `id`; naïve\nsecond line"
    added = computer.add("Job", prompt, "--when", "every 2 hours")

    run = computer("run", "job")

    (call,) = computer.calls
    assert (run["status"], run["output"], run["credits"]) == ("succeeded", f"Done: {prompt}", 0)
    assert (call["prompt"], call["folder"], call["group"]) == (prompt, added["folder"], call["pid"])
    assert not any("yolo" in word for word in call["arguments"])
    (listed,) = computer("list")
    assert (listed["last_run"], listed["next_run"]) == (run, added["next_run"])
    assert [entry["action"] for entry in computer("audit")][:3] == ["succeeded", "started", "added"]
    assert "second line" in computer.invoke("show", "Job").stdout


def test_the_commands_load_no_redis_slack_model_or_mcp(computer):
    code = (
        "import sys; from bot.cli.main import main; main(['device', 'list'], standalone_mode=False); "
        "print({'redis', 'rq', 'slack_sdk', 'langgraph', 'openai', 'mcp', 'asyncio'} & set(sys.modules))"
    )

    result = subprocess.run([sys.executable, "-c", code], env=computer.env, capture_output=True, text=True)

    assert result.stdout == "set()\n", result.stderr
    assert [path.name for path in (computer.folder / "daybook").iterdir()] == ["device"]
    assert stat.S_IMODE((computer.folder / "daybook/device/device.db").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("model", "flag", "reading", "editing"),
    [
        ("claude/opus", "--permission-mode", "dontAsk", "acceptEdits"),
        ("codex/opus", "--sandbox", "read-only", "workspace-write"),
        ("gemini/opus", "--approval-mode", "default", "auto_edit"),
    ],
)
def test_each_preset_is_read_only_until_it_is_allowed_to_edit(computer, model, flag, reading, editing):
    computer.add("Job", "Tidy up", "--model", model)
    computer("run", "Job")
    computer("edit", "Job", "--may-edit")
    computer("run", "Job")

    assert [option(call, flag) for call in computer.calls] == [reading, editing]
    assert computer.calls[0]["arguments"][0].endswith(model.partition("/")[0])
    assert option(computer.calls[0], "--model") == "opus"


def test_gemini_cannot_leave_its_mode_by_way_of_plan_mode(computer):
    computer.add("Job", "Tidy up", "--model", "gemini", "--may-edit")

    computer("run", "Job")

    rule = tomllib.loads(computer.calls[0]["--policy"])["rule"][0]
    assert rule["decision"] == "deny"
    assert {"enter_plan_mode", "run_shell_command"} <= set(rule["toolName"])


def test_a_custom_command_is_a_list_of_arguments_that_no_shell_reads(computer):
    computer.add("Job", "a; b", "--command", "codex 'two words' {prompt} > out")

    computer("run", "Job")

    assert computer.calls[0]["arguments"][1:] == ["two words", "a; b", ">", "out"]


def test_none_of_daybooks_secrets_reaches_the_agent_even_when_asked_for(computer):
    computer.add()
    (computer.folder / "daybook/models.toml").write_text('[[models]]\nkey_variable = "GEMINI_API_KEY"\n')
    secrets = ["OPENAI_API_KEY", "SLACK_BOT_TOKEN", "REDIS_URL", "GEMINI_API_KEY", "AWS_SECRET_ACCESS_KEY"]
    computer.env |= dict.fromkeys(secrets, "hush") | {"ANTHROPIC_API_KEY": "its own", "EDITOR": "vi"}
    computer.env["DAYBOOK_DEVICE_PASS_ENV"] = "EDITOR, OPENAI_API_KEY"

    computer("run", "Job")

    environment = computer.calls[0]["environment"]
    assert "hush" not in json.dumps(computer.calls)
    assert (environment["ANTHROPIC_API_KEY"], environment["EDITOR"]) == ("its own", "vi")


def test_a_failure_gives_the_agents_words_and_one_that_may_have_edited_is_not_repeated(computer):
    computer.add("Job", "fail", "--may-edit")

    assert "exited with code 1: no credit left" in computer.refused("run", "Job")

    assert (computer.outcomes(), len(computer.calls)) == (["failed"], 1)


def test_a_missing_agent_is_named_and_three_such_failures_switch_it_off(computer):
    (computer.folder / "bin/codex").unlink()
    assert "no `codex` on the PATH" in computer.invoke("add", "Job", "-p", "x", "--model", "codex").stderr

    for _ in range(3):
        assert "no `codex` on the PATH" in computer.refused("run", "Job")

    assert "3 times in a row" in computer("show", "Job")["status_reason"]


def test_a_long_answer_keeps_its_end(computer):
    computer.add("Job", "ramble")

    output = computer("run", "Job")["output"]

    assert output.startswith("…") and output.endswith("the end") and len(output) < 100_000


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--when", "0 0 30 2 *"], "never"),
        (["--when", "*/5 * * * * *"], "shortest gap"),
        (["--when", "blue moons"], "schedule"),
        (["--model", "gpt-5"], "claude, codex, gemini"),
        (["--model", "codex/--yolo"], "claude, codex, gemini"),
        (["--timeout", "0"], "timeout_seconds"),
        (["--prompt", " "], "prompt"),
        (["--prompt", "a\udcff"], "not valid text"),
        (["--command", "a 'b"], "--command"),
        (["--command", "cat", "--may-edit"], "no effect"),
        (["--project", "nowhere"], "no project"),
    ],
)
def test_bad_input_is_explained_and_saves_nothing(computer, options, words):
    assert words in computer.refused("add", "Job", "--prompt", "x", *options)

    assert computer("list") == computer("project", "list") == []


def test_a_prompt_piped_from_a_file_with_a_byte_order_mark_is_read_as_text(computer):
    assert computer("add", "Job", "--prompt", "-", input="\ufeffRésumé\n".encode())["prompt"] == "Résumé"


def test_a_cron_keeps_the_zone_that_the_device_had_at_creation(computer, monkeypatch):
    monkeypatch.setattr(Settings, "timezone", "Asia/Tokyo")
    computer.add("Job", "x", "--when", "0 9 * * *")
    monkeypatch.setattr(Settings, "timezone", "America/Lima")

    assert computer("edit", "Job", "--when", "0 10 * * *")["next_run"].endswith("T10:00:00+09:00")


def test_an_interval_first_fires_a_whole_interval_later_and_an_edit_does_not_move_it(computer):
    added = computer.add("Job", "x", "--when", "every 2 hours")

    edited = computer("edit", "Job", "--prompt", "y", "--name", "Other")

    assert datetime.fromisoformat(added["next_run"]) > datetime.now(UTC) + timedelta(minutes=119)
    assert (edited["next_run"], edited["version"], edited["prompt"]) == (added["next_run"], 2, "y")
    assert computer("off", "Other")["next_run"] is None
    assert computer("remove", "Other")["deleted"] and computer("list") == []


def test_two_with_one_name_are_told_apart_by_id(computer):
    ids = [computer.add()["id"], computer.add()["id"]]

    assert all(id in computer.refused("run", "Job") for id in ids)


def test_removing_a_project_stops_its_automations_and_loses_nothing(computer):
    folder = computer.folder / "site"
    folder.mkdir()
    computer("project", "add", "Site", folder)
    computer.add("Job", "x", "--when", "hourly")
    computer("run", "Job")

    computer("project", "remove", "site")

    assert computer("list") == [] and "in no project" in computer.refused("on", "Job")
    assert computer("project", "add", "Site")["folder"] == str(folder) == computer.calls[0]["folder"]
    (back,) = computer("list")
    assert (back["status"], back["next_run"], back["last_run"]["status"]) == ("paused", None, "succeeded")


def test_a_run_cannot_add_an_automation_through_the_command_either(computer):
    command = computer.device().command("add", "Child", "--prompt", "x")
    computer.add("Job", f"start {json.dumps(command)}")

    assert "An unattended run may list" in computer("run", "Job")["output"], shlex.join(command)

    assert [one["name"] for one in computer("list")] == ["Job"]


def test_a_damaged_file_is_named_and_left_alone(computer):
    computer.add()
    path = computer.folder / "daybook/device/device.db"
    path.write_text("not a database" * 20)

    assert str(path) in computer.refused("list")

    assert path.read_text().startswith("not a database")


BUILT_IN = """id = "tidy"
surfaces = {surfaces}
starts_on = true
switchable = {switchable}
[spec]
name = "Tidy"
schedule = {{ when = "0 9 * * 1" }}
tasks = [{{ instruction = "{prompt}" }}]
"""


def declare(computer, prompt="One", surfaces='["device"]', switchable="true"):
    path = computer.folder / "daybook/builtins/tidy.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(BUILT_IN.format(prompt=prompt, surfaces=surfaces, switchable=switchable))


def test_a_built_in_is_staged_cannot_be_edited_and_keeps_its_switch_through_an_upgrade(computer, monkeypatch):
    monkeypatch.setattr(Settings, "timezone", "Asia/Tokyo")
    declare(computer)
    assert computer("show", "Tidy")["next_run"].endswith("T09:00:00+09:00")
    assert "cannot be edited" in computer.refused("edit", "Tidy", "--prompt", "x")
    assert "would come back" in computer.refused("remove", "Tidy")
    computer("off", "Tidy")

    declare(computer, "Two")

    assert [(one["prompt"], one["status"]) for one in computer("list")] == [("Two", "paused")]
    declare(computer, "Two", switchable="false")
    assert "fixes its switch" in computer.refused("off", "Tidy")
    assert computer("run", "Tidy")["output"] == "Done: Two"
    declare(computer, surfaces='["cloud"]')
    assert computer("list") == []
