import json
from pathlib import Path

import pytest
import yaml

from automations.operations import diagnostics
from bot.slack.checkup import SCOPES
from tests.automations.runs import steps
from tests.bot.email.mailserver import MailServer
from tests.standins.model import call, error
from tests.standins.tracker import Tracker


@pytest.fixture(autouse=True)
def answering(model):
    model.responder = lambda request: (
        "Foggy." if "fog" in request.last else call("get_weather", city="Lisbon")
    )


@pytest.fixture
def mail(tmp_path):
    server = MailServer(tmp_path)
    server.start()
    yield server
    server.stop()


def examined(daybook):
    result = daybook.invoke("doctor", "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == (0 if report["ok"] else 1)
    assert all(one["fix"] for one in report["checks"] if one["status"] in ("warning", "failed"))
    return {one["check"]: f"{one['status']}: {one['detail']} {one['fix']}" for one in report["checks"]}


def test_a_sound_installation_passes_every_check_and_sends_nothing(daybook, slack, mail, redis_server):
    slack.scopes = list(SCOPES)
    daybook.env["SMTP_URL"] = mail.url()
    redis_server.client.config_set("appendfsync", "everysec")
    daybook.start()
    daybook.call(diagnostics.files_shared, settle=True)

    found = examined(daybook)

    assert {said.partition(":")[0] for said in found.values()} == {"ok"}, found
    assert {"persistence", "scheduler", "worker", "bot", "queues", "model", "slack scopes", "email"} < set(
        found
    )
    assert (mail.messages, slack.calls("chat.postMessage")) == ([], [])
    assert daybook.invoke("doctor").exit_code == 0


def test_each_fault_is_named_with_its_fix(daybook, slack, mail, model, redis_server, tmp_path):
    redis_server.client.config_set("appendonly", "no", "maxmemory-policy", "allkeys-lru", "maxmemory", 10**9)
    slack.scopes = list(SCOPES - {"files:write"})
    model.script(error("bad_key"))
    (tmp_path / "taken").touch()
    daybook.env |= {"SMTP_URL": mail.url(password="wrong-password"), "SLACK_APP_TOKEN": "xapp-wrong"}
    daybook.env["DAYBOOK_FILES"] = str(tmp_path / "taken")

    found = examined(daybook)

    for check, words in {
        "persistence": "appendonly yes",
        "eviction": "noeviction",
        "scheduler": "daybook scheduler",
        "worker": "daybook worker",
        "model": "refused the key",
        "slack scopes": "files:write",
        "slack events": "SLACK_APP_TOKEN",
        "email": "refused the login",
        "files": "DAYBOOK_FILES",
    }.items():
        assert found[check].startswith("failed") and words in found[check]
    assert "wrong-password" not in str(found)


def test_the_other_checks_are_made_when_redis_is_away(daybook, redis_server):
    redis_server.kill()

    found = examined(daybook)

    assert found["redis"].startswith("failed") and found["model"].startswith("ok")


def test_a_wrong_setting_is_a_finding(daybook):
    daybook.env["DAYBOOK_CONCURRENCY"] = "many"

    assert "DAYBOOK_CONCURRENCY" in examined(daybook)["settings"]


def test_work_that_nobody_takes_is_reported(daybook):
    daybook.save()
    daybook.advance(minutes=-5)
    steps.run_now(daybook)

    assert examined(daybook)["queues"].startswith("warning: Work is waiting. runs: 1, for 30")


def test_a_host_with_files_and_a_key_of_its_own_is_told_so(daybook, tmp_path):
    with Tracker() as tracker:
        daybook.cli("connector", "add", "Tracker", tracker.url, "--token", tracker.token)
    daybook.call(diagnostics.files_shared, settle=True)
    daybook.env["DAYBOOK_HOME"] = str(tmp_path / "another host")

    found = examined(daybook)

    assert "same DAYBOOK_FILES" in found["shared files"]
    assert "same DAYBOOK_SECRET_KEY" in found["secret key"]


def test_with_a_bucket_no_key_is_made_that_other_hosts_would_lack(daybook):
    daybook.env["DAYBOOK_FILES"] = "memory:///"

    with Tracker() as tracker:
        result = daybook.invoke("connector", "add", "Tracker", tracker.url, "--token", tracker.token)

    assert "DAYBOOK_SECRET_KEY" in result.stderr
    assert not (daybook.folder / "home/secret.key").exists()


def test_the_scopes_that_are_checked_are_those_of_the_manifest():
    manifest = yaml.safe_load((Path(__file__).parents[3] / "slack-manifest.yaml").read_text())

    assert set(manifest["oauth_config"]["scopes"]["bot"]) == SCOPES
