from datetime import datetime, timedelta, timezone

import pytest

from automations.checks.data import syntax
from automations.model.workspace.datasets import Column, Table

TYPES = {"n": "integer", "big": "bigint", "amount": "numeric", "day": "date", "failed": "boolean"}
TABLES = [Table(name="Pay", rows=1, columns=tuple(Column(name=n, type=t) for n, t in TYPES.items()))]


@pytest.mark.parametrize(
    ("engine", "sql", "caught"),
    [
        ("postgresql", "SELECT count(*) FILTER (WHERE failed) / count(*) FROM pay", True),
        ("postgresql", 'SELECT 100 * sum(failed::int) / nullif(count(*), 0) FROM sales."Pay"', True),
        ("postgresql", "SELECT (sum(n) / count(*))::float * 100.0 FROM pay", True),
        ("postgresql", "WITH t AS (SELECT sum(n) a, count(*) b FROM pay) SELECT a / b FROM t", True),
        ("postgresql", "SELECT (SELECT count(*) FROM pay WHERE failed) / (SELECT count(*) FROM pay)", True),
        ("postgresql", "SELECT max(current_date - day) / 7 FROM pay", True),
        ("sqlite", "SELECT sum(n > 1) / count(*) FROM pay", True),
        ("sqlite", "SELECT sum(CASE WHEN failed THEN 1 ELSE 0 END) / count(*) FROM pay", True),
        ("postgresql", "SELECT 1.0 * count(*) FILTER (WHERE failed) / count(*) FROM pay", False),
        ("postgresql", "SELECT sum(n) / count(*)::float, sum(amount) / count(*) FROM pay", False),
        ("postgresql", "SELECT sum(big) / 100, avg(n) / 2, floor(max(n) / 10) FROM pay", False),
        ("postgresql", "SELECT extract(epoch FROM now() - max(day)) / 3600 FROM pay -- 1 / 2", False),
        ("sqlite", "SELECT total(n) / count(*), CAST(sum(n) AS REAL) / 2, '1 / 2' FROM pay", False),
    ],
)
def test_integer_division_is_told_from_the_other_kind(engine, sql, caught):
    assert bool(syntax.integer_division(sql, engine, TABLES)) == caught


def test_tables_are_found_past_comments_strings_and_with():
    sql = "WITH a AS (FROM s.pay) SELECT 'from x' FROM A JOIN b ON true, range(3) /* FROM y */; -- z"
    assert [one.parts for one in syntax.read(sql, "duckdb").tables] == [("s", "pay"), ("b",)]
    assert syntax.read("SELECT FROM WHERE (", "duckdb") is None


@pytest.mark.parametrize(
    ("engine", "condition", "yesterday"),
    [
        ("postgresql", "day >= current_date - interval '1 day' AND day < current_date", True),
        ("duckdb", "day = today() - 1", True),
        ("sqlite", "day = date('now', '-1 day')", True),
        ("sqlite", "day > datetime('now', '-1 day')", False),
        ("duckdb", "day BETWEEN current_date - 7 AND current_date - 1", False),
    ],
)
def test_a_query_of_yesterday_is_known_as_one(engine, condition, yesterday):
    assert syntax.read(f"SELECT count(*) FROM pay WHERE {condition}", engine).of_yesterday == yesterday


def test_a_query_can_be_put_back_to_another_day():
    moment = datetime(2027, 1, 4, 2, tzinfo=timezone(timedelta(hours=5, minutes=30)))
    sql = "SELECT 'now', date('now'), time('now', 'localtime') FROM pay WHERE day > current_date;"
    statement = syntax.read(sql, "sqlite")

    assert statement.as_of(moment, {statement.tables[0]: ['"day"']}) == (
        "SELECT 'now', date('2027-01-04 02:00:00'), time('2027-01-03 20:30:00', 'localtime') FROM (SELECT * FROM "
        """pay WHERE ("day" IS NULL OR datetime("day") <= '2027-01-04 02:00:00')) AS pay WHERE day > '2027-01-04'"""
    )
