"""Data that an earlier Daybook stored still opens. `make_fixture.py` made it."""

import zipfile
from datetime import datetime
from json import loads
from pathlib import Path

import pytest

from automations.operations import backups
from automations.store.layout import FORMAT
from tests.automations.operations.make_fixture import SECRET_KEY, record_kinds
from tests.automations.runs import steps

FIXTURE = Path(__file__).with_name("format-1.zip")
# Keys of these kinds hold a counter or a token, and any other string is a record.
PLAIN = {"witness", "count", "credits", "format", "once", "receipt", "revision", "webhooks"}


@pytest.fixture
def restored(daybook):
    """As of when it was made, so that the records that expire are there."""
    daybook.env["DAYBOOK_SECRET_KEY"] = SECRET_KEY
    with zipfile.ZipFile(FIXTURE) as archive:
        daybook.move_to(datetime.fromisoformat(loads(archive.read("manifest.json"))["made_at"]))
    summary = daybook.call(backups.restore, FIXTURE)
    assert (summary.secrets, summary.unreadable) == (2, 0)
    return daybook


def test_every_stored_record_is_still_read(restored, redis_server):
    kinds, read = record_kinds(), set()

    for key in redis_server.client.scan_iter("daybook:*", _type="string"):
        _, name, *id = key.decode().split(":", 2)
        if name not in PLAIN:
            assert restored.run(restored.service.store.get(kinds[name], *id)).id == id[0]
            read.add(name)

    assert len(read) == 25


def test_it_opens_whole_through_the_commands(restored):
    def shown(*command, field=None):
        value = restored.cli(*command, "--json")
        return [one[field] for one in value] if field else value

    names = shown("list", field="name")
    assert names == ["Deploys", "Greeting", "Intake", "Support digest", "VAT"]
    for name in names:
        assert shown("show", name)["name"] == name
        assert len(shown("version", "list", name)) == 1
        for run in shown("runs", name, field="id"):
            assert shown("result", run)["id"] == run
    assert len(shown("export")) == len(names)
    assert shown("runs", "Support digest", field="status") == ["pending", "succeeded"]
    assert shown("notes", "Digests", field="text") == ["The walrus arrived."]
    assert "printer" in shown("notes", "#general", field="text")[0]
    assert shown("search", "Lisbon", field="source")[0] == "plan.md"
    assert shown("search", "walrus", field="text") == ["The walrus arrived."]
    assert shown("sql", "SELECT count(*) FROM suppliers")["rows"] == [[5]]
    assert shown("items", "VAT", field="title") == ["No VAT ID"]
    tripped, healthy = shown("runs", "VAT", field="id")
    assert shown("evidence", tripped, "E1")["rows"] == [[3]]
    assert shown("evidence", healthy, "E1")["rows"] == [[0]]
    assert shown("pdf", tripped)["pages"] >= 1
    assert shown("webhook", "show", "Deploys")["secret"].startswith("whsec_")
    for command, words in {
        "connector list": "Tracker",
        "key list": "Reader",
        "template list": "house",
        "draft list": "Waiting",
        "audit": "kim",
        "workspace show": "paused",
    }.items():
        assert words in str(shown(*command.split()))


def test_the_work_that_it_had_waiting_is_done(restored, model):
    model.responder = lambda _: "A treasurer."

    restored.advance(minutes=10)
    restored.start("worker")

    assert restored.wait_for_run("Intake", 2).output.startswith("A treasurer")
    assert any("heron" in request.text for request in model.requests)
    assert steps.ran(restored, "Greeting").status == "succeeded"


def test_a_redis_in_a_newer_format_is_refused(daybook, redis_server):
    redis_server.client.set("daybook:format", FORMAT + 1)

    assert "Upgrade Daybook" in daybook.invoke("list").stderr
