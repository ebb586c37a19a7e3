import json
import logging
import re
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from pydantic import BaseModel

from bot.logs import Lines
from bot.settings import Settings
from tests.harness import wait_for
from tests.standins.model import Reply, error

PRIVATE = "the merger with " + "Initech"  # in two parts, because a traceback shows lines of code


def samples(url):
    families = text_string_to_metric_families(httpx.get(f"{url}/metrics", trust_env=False).text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_a_real_process_reports_its_work_and_health_and_none_of_the_words(
    daybook, slack, team, model, redis_server, tmp_path
):
    redis_server.client.config_set("maxmemory-policy", "allkeys-lru")
    model.script(Reply(f"News of {PRIVATE}.", usage=(70, 5)), error("invalid", text=f"Cannot say {PRIVATE}"))
    task = {"instruction": f"Report on {PRIVATE}."}
    with (tmp_path / "log").open("w") as stream:
        process = daybook.spawn(
            "serve", stderr=stream, env={"DAYBOOK_HEALTH_PORT": "0", "DAYBOOK_LOG_LEVEL": "debug"}
        )

    def logged(words):
        lines = map(json.loads, (tmp_path / "log").read_text().split("\n")[:-1])
        return [line for line in lines if words in line["message"]]

    wait_for(lambda: logged("Connected to Slack"), 60)
    (serving,) = logged("Serving /health")
    url = f"http://{serving['host']}:{serving['port']}"
    places = [{"kind": "channel", "id": team.general}]
    daybook.save(name=PRIVATE, tasks=[task], destinations=places, schedule={"when": "in 2 seconds"})
    good = daybook.wait_for_run(PRIVATE, seconds=40)
    daybook.cli("run", PRIVATE)
    bad = daybook.wait_for_run(PRIVATE, 2)
    wait_for(lambda: len(logged("Run ended")) == 2 and logged("Delivery ended"))

    assert serving["host"] == "127.0.0.1"
    assert logged("maxmemory-policy allkeys-lru")[0]["level"] == "warning"
    assert [(one["run"], one["status"]) for one in logged("Run ended")] == [
        (good.id, "succeeded"),
        (bad.id, "failed"),
    ]
    counted = samples(url)
    assert counted["daybook_runs_total", "succeeded"] == counted["daybook_runs_total", "failed"] == 1
    assert counted["daybook_run_lateness_seconds_count",] == counted["daybook_slots_total", "ran"] == 1
    assert counted["daybook_deliveries_total", "channel", "sent"] == 1
    assert (
        counted["daybook_credits_charged_total", "runs"]
        == counted["daybook_month_credits_spent",]
        == good.credits
    )
    assert counted["daybook_run_tokens_total", "input"] == 70
    assert counted["daybook_processes", "worker"] == 1
    assert httpx.get(f"{url}/health", trust_env=False).status_code == 200

    redis_server.client.config_set("maxmemory-policy", "noeviction", "maxmemory", 1)
    assert httpx.get(f"{url}/health", trust_env=False).status_code == 503
    redis_server.kill()
    assert httpx.get(f"{url}/health", trust_env=False).status_code == 503
    assert httpx.get(f"{url}/live", trust_env=False).status_code == 200
    redis_server.start()
    process.terminate()
    assert process.wait(30) == 0
    said = (tmp_path / "log").read_text()
    assert [word for word in ("Initech", model.key, slack.bot_token) if word in said] == []


@pytest.fixture
def written(caplog):
    def written(*, as_json=True, **env):
        formatter = Lines(Settings.model_validate({**env, "ENVIRONMENT": env}), as_json=as_json)
        return formatter.format(caplog.records[-1])

    return written


class Count(BaseModel):
    number: int


def log_a_nested_error():
    try:
        try:
            Count(number=PRIVATE)
        except ValueError as cause:
            raise ExceptionGroup(PRIVATE, [KeyError(PRIVATE)]) from cause
    except Exception as caught:
        logging.getLogger("jobs.example").exception("Could not count: %s", caught)


def test_a_traceback_gives_places_and_kinds_but_no_message(written):
    log_a_nested_error()

    line = json.loads(written())

    assert "Initech" not in str(line)
    assert line["message"] == "Could not count: ExceptionGroup"
    assert all(part in line["exception"] for part in ("in log_a_nested_error", "ValidationError", "KeyError"))
    assert PRIVATE in written(DAYBOOK_LOG_UNSAFE="1")


def test_a_librarys_words_are_replaced_by_where_it_said_them(written):
    logging.getLogger("slack_bolt").warning(f"Unhandled request {{'text': '{PRIVATE}'}}")

    line = json.loads(written())

    assert "Initech" not in str(line) and line["at"].startswith(__file__)


@pytest.mark.parametrize("as_json", [True, False])
def test_secrets_and_addresses_are_hidden_even_when_asked_for_everything(written, as_json):
    env = {
        "REDIS_URL": "redis://:hunter%2F22@db:6379",
        "MISTRAL_KEY": "sk-mistral",
        "DAYBOOK_LOG_UNSAFE": "1",
    }
    logging.getLogger("bot.example").warning("%s", "hunter/22 hunter%2F22 sk-mistral sam@example.com\nforged")

    line = written(as_json=as_json, **env)

    assert line.count("[hidden]") == 4 and "\n" not in line


def test_the_table_of_settings_has_every_one():
    page = (Path(__file__).parents[3] / "docs/operations.md").read_text()
    listed = set(re.findall(r"`([A-Z_]+)`", "".join(re.findall(r"^\| `[^|]+", page, re.MULTILINE))))

    assert {name.upper() for name in Settings.model_fields} - listed == {"ENVIRONMENT"}
