import json
from datetime import timedelta

import pytest

from agent.check.verdict import RESERVE
from agent.models import Models
from automations.checks import dataset_admin
from automations.manage import admin, controls
from automations.model.execution import runs
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.credits import Catalogue, Plan
from automations.people import credits
from automations.runs import archive, browsing, history
from automations.store import agendas
from automations.support.errors import Invalid
from jobs.running import Agents, execute
from tests.automations.checks.suppliers import COUNT, RULE, answer, query
from tests.standins.model import Reply, call, error

UNPINNED = {"rules": []}


@pytest.fixture
def started(daybook, suppliers):
    suppliers.missing(0)
    daybook.start("worker")
    return suppliers


def spent(daybook):
    return daybook.call(credits.spent, [credits.TOTAL])[0]


def test_a_check_is_exported_and_imported_like_any_spec(daybook, suppliers, tmp_path):
    suppliers.missing(0)
    saved = suppliers.save(
        schedule={"when": "daily at 8"}, check={"queries": [{"name": "All", "sql": COUNT}]}
    )
    (tmp_path / "all.json").write_text(daybook.cli("export"))
    daybook.cli("import", tmp_path / "all.json")
    assert daybook.show("VAT").spec == saved.spec
    assert saved.spec.check.datasets == ("suppliers",)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"timeout_seconds": 600}, "timeout_seconds: cannot be set"),
        ({"if_running": "queue"}, "if_running: cannot be set"),
        ({"tasks": [{"instruction": "Hi"}]}, "not both"),
        ({"schedule": {"when": "every 10 minutes"}}, "15 minutes"),
        ({"check": {"goal": "x" * 8_001}}, "check.goal"),
        ({"check": {"queries": [{"name": n, "sql": COUNT} for n in "aA"]}}, "name of its own"),
        ({"check": {"queries": [{"name": n, "sql": "x" * 40_000} for n in "ab"]}}, "64,000"),
        ({"check": {"datasets": ["nothing"]}}, "no dataset called"),
        ({"check": {"template": "nothing"}}, "no report template"),
        ({"check": {"rules": [{**RULE, "sql": "SELECT name FROM suppliers"}]}}, "one number"),
    ],
)
def test_a_check_that_could_not_work_is_refused_with_the_cause(suppliers, fields, words):
    suppliers.missing(0)
    with pytest.raises(Invalid, match=words):
        suppliers.save(**fields)


def test_a_healthy_rule_needs_no_model_and_no_credits(daybook, suppliers):
    daybook.service.catalogue = Catalogue(plan=Plan(monthly_credits=0))
    suppliers.missing(0)
    suppliers.save(check={"save_to": "Checks"})
    daybook.start("worker")

    suppliers.run()

    (run,) = daybook.cli("runs", "VAT", "--json")
    assert (run["status"], run["verdict"], run["credits"], run["findings"]) == ("succeeded", "healthy", 0, [])
    assert run["evidence"][0]["sql"] == COUNT
    assert daybook.show("VAT").summary == "Healthy: No VAT ID came to 0, within the limit of 2."
    assert daybook.cli("notes", "Checks", "--json")[0]["text"].startswith("**Healthy:**")

    tripped = suppliers.run(3)
    assert (tripped.report.verdict, tripped.credits) == ("needs_attention", 0)
    assert "No model is configured" in tripped.results[0].gaps[0]


def test_a_tripped_rule_is_investigated_and_its_evidence_can_be_opened(daybook, model, started, tmp_path):
    started.save()
    model.script(query(), answer("needs_attention", "All were imported", cites="E2", report="See [E2]."))

    run = started.run(3)

    assert (run.status, run.credits, spent(daybook)) == ("needs_attention", 1, 1)
    assert [one.title for one in run.report.findings] == ["No VAT ID", "All were imported"]
    assert "cannot overrule pinned rules" in model.requests[0].text
    daybook.cli("evidence", run.id, "E2", "--csv", tmp_path / "rows.csv")
    assert (tmp_path / "rows.csv").read_text("utf-8-sig").splitlines()[:2] == ["name", "'=Gap 0"]
    assert "=Gap 2" in daybook.cli("evidence", run.id, "E2")


@pytest.mark.parametrize("reply", [answer("healthy"), error("bad_key")])
def test_no_model_can_take_back_a_tripped_rule(daybook, model, started, reply):
    started.save()
    model.script(reply)
    run = started.run(3)
    assert (run.report.verdict, run.report.markdown, spent(daybook)) == ("needs_attention", "", 0)
    assert run.results[0].gaps


@pytest.mark.parametrize(
    "sql", ["SELECT sum(1) FROM suppliers WHERE false", "SELECT 1 FROM suppliers WHERE false"]
)
def test_null_or_no_row_is_never_healthy(model, started, sql):
    started.save(check={"rules": [{**RULE, "sql": sql}]})
    model.script(answer("healthy"))
    run = started.run()
    assert (run.status, run.report, run.credits) == ("failed", None, 0)
    assert "gave no number" in run.reason


def test_without_a_query_of_the_data_there_is_no_verdict_and_the_last_one_is_shown(model, started):
    started.save(check=UNPINNED)
    model.script(query(COUNT), answer("healthy"))
    assert started.run().report.verdict == "healthy"
    model.script(query("SELECT 1"), query("SELECT nothing FROM suppliers"), *[answer("healthy")] * 3)

    run = started.run()

    assert (run.status, run.report, run.credits) == ("failed", None, 0)
    assert "No query of the data succeeded" in run.reason
    assert "There is no verdict. The last one was Healthy, on " in run.reason
    assert [bool(step.error) for step in run.trail] == [False, True]


def test_without_credits_a_check_with_no_rule_has_no_verdict(daybook, suppliers):
    daybook.service.catalogue = daybook.service.catalogue.but(plan=Plan(monthly_credits=0))
    suppliers.missing(0)
    suppliers.save(check=UNPINNED)
    daybook.start("worker")
    run = suppliers.run()
    assert (run.status, run.cause) == ("failed", "credits")
    assert "There is no verdict" in run.reason


def test_a_citation_of_what_was_not_run_is_rejected(model, started):
    started.save(check=UNPINNED)
    invented = [answer("needs_attention", "Bad", cites="E7"), answer("healthy", report="As [E8] shows.")]
    model.script(query(), *invented, answer("needs_attention", "Real"))
    assert [one.title for one in started.run().report.findings] == ["Real"]
    assert "It cites E7" in model.requests[2].last
    assert "It cites E8" in model.requests[3].last


def test_a_provider_failure_is_retried_and_charged_once(daybook, model, started):
    started.save(check=UNPINNED, retry_backoff="none")
    model.script(error("server"), query(), answer("healthy"))
    run = started.run()
    assert (run.status, len(run.tasks[0].attempts), spent(daybook)) == ("succeeded", 2, 1)


def test_the_model_is_given_only_the_tools_and_instructions_that_apply(model, started):
    started.save(check=UNPINNED)
    model.script(*[query(), answer("needs_attention", "Gaps")] * 2)
    started.run(), started.run()

    first, _, second, _ = model.requests
    assert (first.tools, second.tools) == (["query"], ["query", "previous_runs"])
    assert ["Repeat each open finding" in one.text for one in (first, second)] == [False, True]
    assert "pinned" not in second.text


def test_a_table_that_did_not_fit_in_the_request_can_be_looked_up(daybook, model, started):
    header = ",".join(f"column_{n}" for n in range(150))
    rows = "".join("\n" + ",".join([f"a rather long sample value {n}"] * 150) for n in range(5))
    daybook.call(dataset_admin.add, OPERATOR, "wide.csv", (header + rows).encode())
    started.save(check={**UNPINNED, "datasets": ["suppliers", "wide"]})
    model.script(call("datasets", reason="Look", table="suppliers"), query(), answer("healthy", cites="E2"))

    assert started.run().report.verdict == "healthy"
    assert model.requests[0].tools == ["query", "datasets"]
    assert ["Acme" in one.last for one in model.requests[:2]] == [False, True]


def test_after_32_tool_calls_it_has_to_write(model, started):
    started.save(check=UNPINNED)
    looks = Reply(calls=[("query", {"reason": "Again", "sql": COUNT})] * 40)
    model.script(query(), looks, answer("healthy"))
    run = started.run()
    assert (len(run.trail), run.report.verdict) == (32, "healthy")
    assert model.requests[-1].body["tool_choice"] == "none"


def test_after_five_minutes_it_writes_from_what_it_has(daybook, model, started):
    def slowly(_):
        daybook.advance(minutes=5, seconds=1)
        return query()

    daybook.stop()
    started.save(check=UNPINNED)
    model.script(query(), slowly, answer("healthy"))

    async def alone(service):
        run, models = await controls.run_now(service, OPERATOR, "VAT"), Models()
        await execute(service, Agents(service, models), run.id, service.clock() + agendas.LEASE)
        await models.close()

    daybook.call(alone)  # a worker would lose its lease when the clock jumps
    (run,) = daybook.runs("VAT")
    assert (len(run.trail), run.report.verdict, run.limit.total_seconds()) == (1, "healthy", 420)


def test_it_reads_only_its_own_datasets_and_earlier_runs_only_when_asked(daybook, model, started):
    started.save(check=UNPINNED)
    daybook.call(dataset_admin.add, OPERATOR, "pay.csv", b"who,salary\nsam,98765\n")
    model.script(query(), answer("healthy", summary="First look."))
    started.run()
    other = call("query", reason="Peek", sql="SELECT * FROM pay", dataset="pay")
    model.script(call("previous_runs", reason="Compare"), other, query("SELECT * FROM pay"), query())
    model.script(answer("healthy", cites="E3"))

    assert started.run().report.verdict == "healthy"
    assert "First look." in model.requests[-1].text
    assert "98765" not in model.requests[-1].text


def test_old_reports_move_to_the_file_store_until_the_check_is_deleted(daybook, started, monkeypatch):
    monkeypatch.setattr(history, "RUNS_KEPT", 1)
    started.save()
    first, *_ = [started.run() for _ in range(3)]
    daybook.call(archive.move)
    files = daybook.folder / "home/files/reports"

    assert json.loads((files / f"{first.id}.json").read_text())["id"] == first.id
    assert daybook.call(browsing.run, OPERATOR, first.id).report == first.report
    assert len(daybook.runs("VAT")) == 3

    daybook.call(admin.delete, OPERATOR, "VAT")
    daybook.call(history.delete_files)
    assert not list(files.glob("*"))


def test_at_its_time_limit_a_run_ends_with_no_verdict(model, started, monkeypatch):
    monkeypatch.setattr(runs, "TIME_LIMIT", timedelta(seconds=1))
    started.save(check=UNPINNED)
    model.script(Reply("Late.", hold=True))
    run = started.run()
    assert (run.status, run.credits) == ("timed_out", 0)
    assert "There is no verdict" in run.reason


def test_a_tripped_rule_is_still_reported_when_its_investigation_runs_out_of_time(
    model, started, monkeypatch
):
    monkeypatch.setattr(runs, "TIME_LIMIT", RESERVE + timedelta(seconds=1))
    started.save()
    model.script(Reply("Late.", hold=True))
    run = started.run(3)
    assert (run.status, run.results[0].gaps) == (
        "needs_attention",
        ("Not investigated: the model ran out of time.",),
    )
