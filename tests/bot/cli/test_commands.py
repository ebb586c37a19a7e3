import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest

from automations.drafts import drafting
from automations.model.definition.spec import Spec
from automations.model.messaging.places import Place
from bot.cli.main import COMMANDS
from tests.bot.cli.specs import imported, refusal, spec

HOURLY = {"when": "every hour"}


def names(daybook, *options):
    return [one["name"] for one in daybook.cli("list", *options, "--json")]


def editor(daybook, old, new):
    script = daybook.folder / "editor"
    script.write_text(f'#!/bin/sh\nsed -i.bak \'s/{old}/{new}/\' "$1" && rm "$1.bak"\n')
    script.chmod(0o700)
    daybook.env["VISUAL"] = str(script)


def offer(daybook, name):
    proposal = drafting.Proposal(Spec.model_validate(spec(name)))
    draft = daybook.call(drafting.compose, "operator", proposal, Place(kind="terminal"))
    daybook.run(daybook.service.transact(lambda tx: drafting.offer(tx, draft)))
    return draft.id


def test_every_command_has_help_and_is_documented(daybook):
    manual = (Path(__file__).parents[3] / "docs" / "cli.md").read_text()

    for name in COMMANDS:
        assert daybook.cli(name, "--help").startswith(f"Usage: daybook {name}")
        assert f"`{name}" in manual


def test_commands_that_need_no_model_do_not_import_the_agent():
    modules = ", ".join(
        f"bot.cli.{name}" for name in ("automations", "runs", "specs", "drafts", "operating.workspace")
    )
    code = f"import sys, {modules}; print(*{{'langgraph', 'openai', 'rich', 'rq', 'aiohttp'}} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True).strip() == ""


def test_pause_resume_archive_and_delete_change_what_is_listed(daybook):
    imported(daybook, spec("b", schedule=HOURLY, tags=["Ops"]), spec("A"))

    assert daybook.cli("pause", "b", "--json")["next_run"] is None
    assert names(daybook, "--only", "paused") == names(daybook, "--tag", "ops") == ["b"]
    assert daybook.cli("resume", "b", "--json")["next_run"].endswith(":00")
    assert "Every hour" in daybook.cli("list", "--long")
    daybook.cli("archive", "b")
    assert (names(daybook), names(daybook, "--all")) == (["A"], ["A", "b"])
    daybook.cli("delete", "b")
    assert names(daybook, "--all") == ["A"]
    assert "no automation by that name" in refusal(daybook, "show", "b")


def test_delete_asks_on_a_terminal(daybook):
    imported(daybook, spec())
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")

    process = daybook.spawn(
        "delete", "Digest", stdin=terminal, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )

    assert b"Delete 'Digest'" in process.communicate(timeout=30)[1]
    assert names(daybook) == ["Digest"]
    os.close(keyboard)
    os.close(terminal)


def test_escape_sequences_and_markup_are_printed_as_text(daybook, model):
    hostile = "[red]x\x1b]0;title\x07\x9b2J"
    (saved,) = imported(daybook, spec(hostile, description=hostile))
    model.script(hostile)

    outputs = [daybook.cli("run", saved["id"], "--wait"), daybook.cli("list", "-l")]
    outputs += [daybook.cli(command, saved["id"]) for command in ("show", "runs", "pause")]
    outputs += [daybook.cli("audit"), daybook.cli("result", f"{saved['id']}-1")]

    for output in outputs:
        assert r"[red]x\x1b]0;title\x07\x9b2J" in output
        assert not re.search("[\x1b\x07\x9b]", output)
    assert json.loads(daybook.cli("export"))[0]["name"] == hostile


def test_a_name_that_the_locale_cannot_show_is_spelled_out(daybook):
    imported(daybook, spec("Zoë"))

    process = daybook.spawn("list", env={"PYTHONIOENCODING": "ascii"}, stdout=subprocess.PIPE)

    assert rb"Zo\xeb" in process.communicate(timeout=30)[0]


@pytest.mark.parametrize(
    "arguments",
    [
        ("show", "caf\udce9"),
        ("show", ""),
        ("cancel", "nonsense"),
        ("result", ""),
        ("draft", "approve", "nonsense"),
        ("role", "set", "@", "owner"),
        ("role", "set", "sam", "owner"),
        ("workspace", "set", "--second-approver", "on"),
        ("workspace", "set", "--approvals-channel", "#"),
        ("import", "absent.json"),
        ("import", "."),
    ],
    ids=ascii,
)
def test_a_bad_argument_gets_an_error_and_no_traceback(daybook, arguments):
    assert "Error: " in refusal(daybook, *arguments)


def test_the_schedule_switch_stops_firings_and_slots_say_what_happened(daybook, model):
    imported(daybook, spec(schedule=HOURLY))
    model.script("Hello.")
    daybook.start()
    daybook.move_to(daybook.show().next_run)
    run = daybook.wait_for_run()

    off = daybook.cli("schedule", "off", "Digest", "--json")

    assert (off["status"], off["next_run"]) == ("active", None)
    assert [(s["outcome"], s["run"]) for s in daybook.cli("schedule", "slots", "Digest", "--json")] == [
        ("ran", run.id)
    ]
    assert daybook.cli("schedule", "on", "Digest", "--json")["next_run"]


def test_an_edit_is_a_version_that_can_be_undone(daybook):
    imported(daybook, spec())
    editor(daybook, "Say hello", "Say goodbye")

    daybook.cli("edit", "Digest")
    daybook.cli("edit", "Digest")

    assert [(v["version"], v["changed"]) for v in daybook.cli("version", "list", "Digest", "--json")] == [
        (2, ["Task"]),
        (1, []),
    ]
    assert "goodbye" in daybook.cli("version", "show", "Digest", 2)
    assert daybook.cli("version", "restore", "Digest", 1, "--json")["version"] == 3
    assert daybook.show().spec.tasks[0].instruction == "Say hello."


def test_a_refused_edit_is_kept_in_a_file(daybook):
    imported(daybook, spec())
    editor(daybook, "exponential", "sideways")

    error = refusal(daybook, "edit", "Digest")

    kept = Path(error.split()[-1])
    assert "retry_backoff" in error and "sideways" in kept.read_text()
    assert daybook.show().version == 1
    kept.unlink()


def test_a_draft_that_has_changed_is_approved_only_by_its_revision(daybook):
    kept, dropped = offer(daybook, "Kept"), offer(daybook, "Dropped")
    editor(daybook, "Say hello", "Say more")

    daybook.cli("draft", "reject", dropped)
    daybook.cli("draft", "edit", kept)

    assert [one["id"] for one in daybook.cli("draft", "list", "--json")] == [kept]
    assert "--revision 2" in refusal(daybook, "draft", "approve", kept)
    daybook.cli("draft", "approve", kept, "--revision", 2)
    assert daybook.show("Kept").spec.tasks[0].instruction == "Say more."


def test_roles_policy_and_taking_over_are_set_and_logged(daybook, slack, team):
    daybook.save(team.editor)

    daybook.cli("take-over", "Digest")
    daybook.cli("role", "set", "@viewer", "viewer")
    daybook.cli("workspace", "set", "--second-approver", "on", "--approvals-channel", "#general")

    assert daybook.cli("show", "Digest", "--json")["keeper"] == "operator"
    assert {one["name"]: one["role"] for one in daybook.cli("role", "list", "--json")} == {
        "owner": "owner",
        "viewer": "viewer",
    }
    policy = daybook.cli("workspace", "show", "--json")
    assert (policy["second_approver"], policy["approvals_channel"]) == (True, "#general")
    assert {"set a role", "changed a setting"} <= {one["action"] for one in daybook.cli("audit", "--json")}
    assert imported(daybook, spec("Next"))[0]["status"] == "draft"


def test_pausing_everything_cancels_what_is_waiting(daybook):
    imported(daybook, spec())
    daybook.cli("run", "Digest")

    assert daybook.cli("workspace", "pause", "--json")["paused"]
    assert daybook.runs()[0].status == "cancelled"
    assert not daybook.cli("workspace", "resume", "--json")["paused"]


@pytest.mark.parametrize(
    ("words", "offered"), [("daybook pause we", "plain,'Weekly digest'"), ("daybook pau", "plain,pause")]
)
def test_the_shell_completes_commands_and_names(daybook, words, offered):
    imported(daybook, spec("Weekly digest"), spec("Other"))
    assert "_DAYBOOK_COMPLETE" in daybook.cli("completion", "zsh")

    daybook.env |= {
        "_DAYBOOK_COMPLETE": "bash_complete",
        "COMP_WORDS": words,
        "COMP_CWORD": str(words.count(" ")),
    }

    assert daybook.cli().splitlines() == [offered]
