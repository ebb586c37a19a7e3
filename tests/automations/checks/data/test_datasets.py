import asyncio
import shutil
import subprocess
import sys

import duckdb
import pytest

from automations.checks import dataset_admin, datasets
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.datasets import BadQuery
from automations.support.errors import Forbidden, Invalid, NotFound

ENDLESS = "SELECT sum(hash(range)) FROM range(10000000000000)"


def test_files_are_queried_and_joined_without_naming_a_dataset(daybook, shop, tmp_path):
    (tmp_path / "Credit limits (2).CSV").write_text("customer;limit\n1;10,5\n")
    duckdb.connect().execute(f"COPY (SELECT 1 AS customer, 2.50 AS fee) TO '{tmp_path}/x.parquet'")
    daybook.cli("dataset", "add", "Credit limits (2).CSV")
    daybook.cli("dataset", "add", "x.parquet", "--name", "Late fees")
    daybook.cli("dataset", "add", shop)

    sql = """WITH invoice AS (SELECT customer, sum(total) AS spent FROM invoice GROUP BY 1)
        SELECT name, spent, "limit", fee FROM invoice JOIN shop.Customer ON id = customer
        JOIN credit_limits_2 USING (customer) JOIN "late fees" USING (customer)"""
    result = daybook.cli("sql", sql, "--json")
    assert (result["columns"], result["rows"]) == (
        ["name", "spent", "limit", "fee"],
        [["Müller", 3.5, 10.5, 2.5]],
    )
    assert len(daybook.cli("sql", "SHOW TABLES", "--json")["rows"]) == 4
    assert "credit_limits_2" in daybook.cli("dataset", "list")

    daybook.cli("dataset", "remove", "shop")
    assert 'no table called "Customer"' in daybook.invoke("sql", "FROM Customer").stderr
    assert (
        len(list(tmp_path.glob("home/files/datasets/*")))
        == len(list(tmp_path.glob("cache/**/*.duckdb")))
        == 2
    )


def test_a_sqlite_file_keeps_its_values_and_is_described_for_a_model(daybook, add, query, shop):
    add("shop.db", shop.read_bytes())
    assert query("FROM Customer").rows == [[1, "Müller", "01067", "\\x00ff"], [2, "", None, None]]
    assert query("SELECT count(*) FROM Invoice WHERE month(day) = 2").number() == 1
    described = daybook.call(datasets.describe, OPERATOR)
    assert 'Table "Invoice", 2 rows' in described
    assert '"customer" BIGINT references "Customer"."id"' in described
    assert "\"zip\" VARCHAR, e.g. '01067', NULL" in described
    short = daybook.call(datasets.describe, OPERATOR, limit=150)
    assert len(short) <= 150 and "left out" in short


def test_a_table_name_that_two_datasets_share_has_to_be_qualified(add, query, shop):
    add("shop.db", shop.read_bytes())
    add("invoice.csv", "n\n7\n")
    with pytest.raises(BadQuery, match="in invoice and shop"):
        query("FROM invoice")
    assert query("FROM invoice", datasets=["invoice"]).rows == query("FROM invoice.invoice").rows == [[7]]
    assert query("SELECT count(*) FROM shop.invoice").number() == 2
    with pytest.raises(BadQuery, match="Customer"):
        query("FROM Customer", datasets=["invoice"])


def test_a_query_can_only_read_its_datasets(add, query, tmp_path):
    add("t.csv", "n\n7\n")
    (tmp_path / "other.csv").write_text("n\n8\n")
    for sql in (
        "DELETE FROM t",
        "SELECT 1; SELECT 2",
        "CREATE TEMP TABLE t AS SELECT 1",
        "EXPLAIN ANALYZE CREATE TEMP TABLE x AS SELECT 1",
        "SET lock_configuration = false",
        f"COPY t TO '{tmp_path}/out.csv'",
        f"ATTACH '{tmp_path}/new.db'",
        f"FROM read_csv('{tmp_path}/other.csv')",
        f"FROM glob('{tmp_path}/*')",
        f"FROM read_blob('{next(tmp_path.glob('cache/**/*.duckdb'))}')",
        "-- nothing",
    ):
        for scope in ([], ["t"]):
            with pytest.raises(BadQuery):
                query(sql, datasets=scope)
    assert query("FROM t;").rows == [[7]]
    assert not (tmp_path / "out.csv").exists() and not (tmp_path / "new.db").exists()


def test_results_are_cut_at_the_limits_on_rows_and_size_and_say_so(query):
    assert not query("FROM range(3)", limit=3).truncated
    cut = query("FROM range(10000000000)", limit=3)
    assert (cut.rows, cut.truncated) == ([[0], [1], [2]], True)
    wide = query("SELECT repeat('x', 1000000) FROM range(30)")
    assert wide.truncated and len(wide.rows) == 16


def test_a_query_past_its_time_or_memory_is_stopped_and_the_next_one_works(query):
    with pytest.raises(BadQuery, match=r"stopped after 0\.2 s"):
        query(ENDLESS, seconds=0.2)
    if sys.platform == "linux":
        with pytest.raises(BadQuery, match="more memory"):
            query("SELECT length(repeat('x', 3000000000 + range)) FROM range(1)")
    assert query("SELECT 1").number() == 1


def test_cancelled_queries_free_their_places_at_once(daybook):
    async def scenario(service):
        running = [asyncio.create_task(datasets.query(service, OPERATOR, ENDLESS)) for _ in range(5)]
        finished, _ = await asyncio.wait(running, timeout=1)
        for task in running:
            task.cancel()
        return finished, await asyncio.wait_for(datasets.query(service, OPERATOR, "SELECT 1"), 30)

    finished, result = daybook.call(scenario)
    assert not finished and result.rows == [[1]]


def test_only_one_real_number_counts_as_a_number(query):
    assert query("SELECT count(*) FROM range(0)").number() == 0
    for sql in (
        "SELECT NULL",
        "FROM range(0)",
        "FROM range(2)",
        "SELECT 1, 2",
        "SELECT 'nan'::DOUBLE",
        "SELECT true",
    ):
        with pytest.raises(BadQuery, match="one number"):
            query(sql).number()


def test_today_is_that_of_the_given_time_zone(query):
    sql = "SELECT (TIMESTAMPTZ '2024-01-01 20:00:00+00')::DATE"
    assert query(sql, timezone="Asia/Tokyo").rows == [["2024-01-02"]]


def test_replacing_is_atomic_and_a_bad_file_changes_nothing(daybook, add, query, tmp_path):
    add("t.csv", "n\n1\n1\n")

    async def scenario(service):
        async def replace():
            for n in (2, 3):
                await dataset_admin.add(service, OPERATOR, "t.csv", f"n\n{n}\n{n}\n".encode())

        replacing, seen = asyncio.create_task(replace()), set()
        while not replacing.done():
            seen.add((await datasets.query(service, OPERATOR, "SELECT sum(n) FROM t")).number())
        await replacing
        return seen

    assert daybook.call(scenario) <= {2, 4, 6}
    with pytest.raises(Invalid, match="Line 2"):
        add("t.csv", 'n,m\n"4,5\n')
    assert query("SELECT sum(n) FROM t").number() == 6
    assert len(list(tmp_path.glob("home/files/datasets/*"))) == 1


def test_a_host_with_no_copy_or_a_damaged_one_fetches_it_from_the_file_store(add, query, tmp_path):
    add("t.csv", "n\n7\n")
    shutil.rmtree(tmp_path / "cache")
    assert query("FROM t").rows == [[7]]
    next(tmp_path.glob("cache/**/*.duckdb")).write_bytes(b"damaged")
    assert query("FROM t").rows == [[7]]


def test_a_file_from_a_private_channel_is_seen_only_by_its_members(daybook, slack, team, add, query):
    editor, owner, circle = team.editor, team.owner, (team.secret,)
    add("pay.csv", "n\n7\n", editor, private_to=circle)
    assert query("FROM pay", editor).private_to == circle
    assert daybook.call(datasets.listed, owner) == []
    assert query("SHOW TABLES", owner).rows == []
    with pytest.raises(BadQuery, match="no table"):
        query("FROM pay", owner)
    with pytest.raises(NotFound):
        query("FROM pay", owner, datasets=["pay"])
    for actor in (owner, editor):
        with pytest.raises(Invalid, match="other people can see"):
            add("pay.csv", "n\n8\n", actor)
    assert add("pay.csv", "n\n9\n").private_to == circle


def test_only_an_owner_connects_a_database_or_replaces_a_connection(daybook, slack, team, add, shop):
    with pytest.raises(Forbidden):
        daybook.call(dataset_admin.connect, team.editor, "shop", f"sqlite:///{shop}")
    daybook.call(dataset_admin.connect, team.owner, "shop", f"sqlite:///{shop}")
    with pytest.raises(Forbidden):
        add("shop.csv", "n\n1\n", team.editor)


def test_importing_the_service_loads_no_engine():
    code = "import sys, bot.cli.data.datasets; print({'duckdb', 'typst', 'psycopg'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_wide_file_keeps_each_row_together(daybook, tmp_path):
    rows = [[f"n{i}" for i in range(500)], *([str(1_000 * row + i) for i in range(500)] for row in range(3))]
    (tmp_path / "wide.csv").write_text("\n".join(map(",".join, rows)))

    daybook.cli("dataset", "add", "wide.csv")

    assert daybook.cli("sql", "SELECT n0, n499 - n0 FROM wide", "--json")["rows"] == [
        [0, 499],
        [1_000, 499],
        [2_000, 499],
    ]
