"""What code does around the local model, with its answers scripted."""

import sqlite3
from contextlib import closing

import pytest

from tests.automations.checks.suppliers import COUNT, NAMES
from tests.bot.terminal.test_chat import talk

REQUEST = "every day at 7, warn me if more than two suppliers have no VAT ID"
CHECK = {"kind": "check", "when": "every day at 7", "to": "here", "name": "VAT"}
THRESHOLD = {"question": "How many suppliers have no VAT ID?", "alert_if": "more than", "limit": 2}


@pytest.fixture
def local(daybook, suppliers, model, monkeypatch):
    """The scripted server, under the local model's name."""
    monkeypatch.setattr(type(daybook.service.catalogue.models[0]), "local", property(lambda _: True))
    suppliers.missing(3)


def test_a_check_is_drafted_tested_approved_and_run_in_the_terminal(daybook, model, local):
    investigation = ["SELECT nobody FROM suppliers", NAMES, {"summary": "Three have none."}]
    model.script(CHECK, THRESHOLD, f"```sql\n{COUNT};\n```", *investigation, *investigation)

    output = talk(daybook, REQUEST, "test", "approve", "run now", "acknowledge", "evidence", "open e3")

    for words in ("3: Needs attention", "Test: VAT", "Three have none.", "Acknowledged by", "=Gap 2"):
        assert words in output
    assert daybook.show("VAT").spec.check.goal == "Warn me if more than two suppliers have no VAT ID"
    assert daybook.runs("VAT")[0].limit.total_seconds() == 4 * 420


@pytest.mark.parametrize(
    ("slip", "told"),
    [
        ("SELECT count(*) FROM suppliers WHERE vat = NULL", "IS NULL"),
        ("SELECT count(*) FROM suppliers WHERE name = 'acme'", "It is spelled 'Acme'"),
        ("SELECT count(*) FROM suppliers WHERE name = 'Acme' GROUP BY name", "for each group"),
        ("SELECT count(vta) FROM suppliers", "vta"),
    ],
)
def test_a_query_that_would_count_wrongly_is_sent_back(daybook, model, local, slip, told):
    model.script(CHECK, THRESHOLD, slip, slip, COUNT)
    talk(daybook, REQUEST, "approve")
    assert told in model.requests[-1].last
    assert daybook.show("VAT").spec.check.rules[0].sql == COUNT


def test_with_no_query_that_works_it_asks_for_tables_and_columns(daybook, model, local):
    model.script(CHECK, THRESHOLD)
    model.responder = lambda _: "SELECT nothing"
    assert "Which table and columns" in talk(daybook, REQUEST)


def test_its_finding_keeps_its_identity_however_it_is_worded(daybook, model, suppliers, local):
    suppliers.save(check={"rules": [], "queries": [{"name": "Who", "sql": NAMES}]})
    model.script(
        *({"summary": words, "verdict": "needs_attention"} for words in ("Three lack one.", "Some gaps."))
    )
    daybook.start("worker")
    assert [suppliers.run().report.findings[0].state for _ in range(2)] == ["new", "open"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM shop s WHERE NOT EXISTS (SELECT 1 FROM sale WHERE sale.{} = s.id)",
        "SELECT count(*) FROM shop WHERE id NOT IN (SELECT {} FROM sale)",
    ],
)
def test_a_join_on_the_wrong_id_is_sent_back(daybook, model, local, tmp_path, sql):
    with closing(sqlite3.connect(tmp_path / "erp.sqlite")) as database:
        database.executescript(
            "CREATE TABLE shop(id INTEGER PRIMARY KEY); INSERT INTO shop VALUES (1), (2);"
            "CREATE TABLE sale(id INTEGER PRIMARY KEY, shop INTEGER REFERENCES shop(id));"
            "CREATE TABLE refund(sale INTEGER REFERENCES sale(id)); INSERT INTO sale VALUES (1, 2);"
        )
    daybook.cli("dataset", "add", tmp_path / "erp.sqlite")
    for_each = {**THRESHOLD, "question": "How many sales has each shop?"}
    one_number = {**THRESHOLD, "question": "How many shops have no sale?"}
    model.script(CHECK, for_each, one_number, sql.format("id"), sql.format("id"), sql.format("shop"))

    talk(daybook, "every day at 7, warn me if over two shops have no sale", "approve")

    assert "sale.shop = shop.id" in model.requests[-1].last
    (rule,) = daybook.show("VAT").spec.check.rules
    assert (rule.name, rule.sql) == (one_number["question"], sql.format("shop"))
