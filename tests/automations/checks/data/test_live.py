import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from automations.checks import dataset_admin, datasets
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.datasets import BadQuery
from automations.support.errors import Failure
from tests.automations.checks.data import postgresql
from tests.automations.checks.suppliers import card_rows
from tests.harness import wait_for

pytestmark = pytest.mark.timeout(600)  # the first run may install PostgreSQL


@pytest.fixture(scope="module")
def server():
    with postgresql.running() as server:
        # The role may write, so that it is Daybook that prevents it.
        server.run(f"""
            CREATE ROLE reader LOGIN PASSWORD '{postgresql.PASSWORD}';
            CREATE TABLE orders (id serial PRIMARY KEY, note text, total numeric, day date);
            INSERT INTO orders (note, total, day) VALUES ('50% off', 9.5, '2024-01-15'), (NULL, 3, NULL);
            CREATE SCHEMA billing; CREATE TABLE billing.refunds (id int REFERENCES orders);
            CREATE TABLE hidden (id int);
            CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING 1';
            GRANT USAGE ON SCHEMA billing TO reader;
            GRANT ALL ON orders, orders_id_seq, billing.refunds TO reader;
        """)
        yield server


@pytest.fixture
def connected(daybook, server):
    return daybook.cli("dataset", "connect", "erp", "--json", input=server.url())


def test_postgresql_is_described_and_queried_and_its_url_is_kept_secret(
    daybook, connected, add, query, redis_server
):
    assert [table["name"] for table in connected["tables"]] == ["refunds", "orders"]
    assert '"billing"."refunds"' in daybook.cli("dataset", "show", "erp")
    add("t.csv", "n\n7\n")
    assert query("SELECT * FROM orders WHERE note LIKE '50%';").rows == [[1, "50% off", 9.5, "2024-01-15"]]
    assert query("SELECT generate_series(1, 100000000)", datasets=["erp"], limit=2).truncated
    with pytest.raises(BadQuery, match="cannot be joined"):
        query("SELECT * FROM orders, t")
    stored = redis_server.client.get("daybook:dataset:erp").decode()
    assert postgresql.PASSWORD not in stored + str(connected)


def test_postgresql_takes_one_select_that_changes_nothing(server, connected, query):
    for sql in (
        "DELETE FROM orders",
        "SELECT 1; COMMIT; DELETE FROM orders",
        "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone",
        "SELECT wipe()",
        "SELECT nextval('orders_id_seq')",
        "SELECT * FROM orders FOR UPDATE",
        "SELECT * INTO copied FROM orders",
        "SELECT set_config('transaction_read_only', 'off', true)",
        "SET statement_timeout = 0",
    ):
        with pytest.raises(BadQuery):
            query(sql)
    assert server.run("SELECT count(*) FROM orders") == [(2,)]
    settings = "SELECT current_setting('transaction_read_only'), current_setting('statement_timeout')"
    assert query(settings).rows == [["on", "1min"]]


def test_cancelling_stops_the_query_on_the_server(daybook, server, connected):
    def sleeping():
        return server.run("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")

    async def scenario(service):
        task = asyncio.create_task(datasets.query(service, OPERATOR, "SELECT pg_sleep(50)"))
        await asyncio.to_thread(wait_for, sleeping)
        task.cancel()

    daybook.call(scenario)
    wait_for(lambda: not sleeping())


def test_a_superuser_or_a_wrong_password_is_refused_with_the_cause(daybook, server):
    for url, cause in (
        (server.url("postgres"), "superuser"),
        (server.url(password="wrong"), "authentication"),
    ):
        with pytest.raises(Failure, match=cause):
            daybook.call(dataset_admin.connect, OPERATOR, "erp", url)
    assert daybook.cli("dataset", "list", "--json") == []


def test_live_sqlite_shows_changes_and_only_reads(daybook, query, shop, tmp_path):
    daybook.cli("dataset", "connect", "shop", f"sqlite://{shop}")
    with closing(sqlite3.connect(shop)) as database, database:
        database.execute("DELETE FROM Invoice WHERE total = 2")
    for sql in (
        "DELETE FROM Invoice",
        "SELECT 1; SELECT 2",
        "PRAGMA query_only=OFF",
        f"VACUUM INTO '{tmp_path}/c'",
    ):
        with pytest.raises(BadQuery, match="Only one SELECT"):
            query(sql)
    assert query("SELECT count(*) FROM Invoice, json_each('[1]')").number() == 1
    shop.unlink()
    with pytest.raises(Failure, match="cannot be read"):
        query("SELECT 1")


def test_comments_enums_and_odd_values_come_through_and_a_new_table_is_noticed(daybook, server, add, query):
    server.run("""
        CREATE SCHEMA sales; GRANT USAGE ON SCHEMA sales TO reader; CREATE TYPE stage AS ENUM ('won', 'lost');
        CREATE TABLE sales.orders (stage stage, extra jsonb, tags text[], ends date, term interval);
        COMMENT ON TABLE sales.orders IS 'Bookings'; COMMENT ON COLUMN sales.orders.ends IS 'When it renews';
        INSERT INTO sales.orders VALUES ('won', '{"ok": true}', '{a,b}', 'infinity', '1 month');
        GRANT SELECT ON sales.orders TO reader
    """)
    add("orders.csv", "n\n7\n")
    daybook.cli("dataset", "connect", "crm", server.url())

    shown = daybook.cli("dataset", "show", "crm", "sales.orders")
    assert "-- Bookings" in shown and "one of 'won', 'lost'" in shown and "-- When it renews" in shown
    assert """'{"ok": true}'""" in shown
    assert query("SELECT * FROM sales.orders").rows == [
        ["won", {"ok": True}, ["a", "b"], "infinity", "1 mon"]
    ]
    assert '{"ok": true}' in daybook.cli("sql", "SELECT extra FROM sales.orders")
    assert daybook.cli("dataset", "search", "renews", "--json")[0]["table"] == "sales.orders"

    server.run("CREATE TABLE sales.quotes AS SELECT 1 AS n; GRANT SELECT ON sales.quotes TO reader")
    assert query("SELECT n FROM sales.quotes").rows == [[1]]
    server.run("DROP TABLE sales.quotes")
    assert daybook.cli("dataset", "search", "quotes", "--json") == []

    limited = daybook.cli("dataset", "connect", "crm", server.url(), "--schema", "sales", "--json")
    assert [table["name"] for table in limited["tables"]] == ["orders"]
    assert query("SELECT stage FROM orders", datasets=["crm"]).rows == [["won"]]
    spec = json.dumps(
        {"name": "Won", "tasks": [{"queries": [{"name": "N", "sql": "SELECT count(*) FROM sales.orders"}]}]}
    )
    assert daybook.cli("test", "-", "--json", input=spec)["output"] == "**N**: 1"
    with pytest.raises(BadQuery, match="limited to the schemas sales"):
        query("SELECT * FROM public.orders", datasets=["crm"])
    assert (
        "no table that can be read"
        in daybook.invoke("dataset", "connect", "x", server.url(), "--schema", "no").stderr
    )


def test_what_would_be_a_false_healthy_on_postgresql_is_caught(daybook, server, query):
    server.run(f"""
        CREATE ROLE checker LOGIN PASSWORD '{postgresql.PASSWORD}'; CREATE SCHEMA pay;
        CREATE TABLE pay.payments AS SELECT n = 1 AS failed, now() AS at FROM generate_series(1, 2) AS n;
        GRANT USAGE ON SCHEMA pay TO checker; GRANT SELECT ON pay.payments TO checker;
        ALTER TABLE pay.payments ENABLE ROW LEVEL SECURITY;
    """)
    daybook.cli("dataset", "connect", "erp", input=server.url("checker"))

    def card(number):
        sql = f"SELECT {number} FROM pay.payments WHERE at > now() - interval '1 day'"
        return card_rows(daybook, rules=[{"name": "Failed", "sql": sql, "comparison": ">", "limit": 0.1}])

    assert "pay.payments is hidden by row-level security" in card("count(*)")["Freshness"]
    server.run("CREATE POLICY some_rows ON pay.payments USING (NOT failed)")
    assert "only some of its rows" in card("count(*)")["Freshness"]
    server.run("CREATE POLICY all_rows ON pay.payments TO checker USING (true)")
    assert "integer division" in card("count(*) FILTER (WHERE failed) / count(*)")["Fix this first"]
    server.run(
        "INSERT INTO pay.payments VALUES (true, now() - interval '108 hours'), (true, now() - interval '9 days')"
    )
    mended = card("1.0 * count(*) FILTER (WHERE failed) / nullif(count(*), 0)")
    assert (mended["Today's value"], "hidden" in mended["Freshness"]) == ("50.0%: Needs attention", False)
    assert "with 1 alert" in mended["Past days"]
    assert (
        "1234567890123456.7891"
        in daybook.invoke("sql", "SELECT 1234567890123456.7891", "--dataset", "erp", "--json").stdout
    )


@pytest.mark.parametrize(
    ("zone", "clock"), [("UTC+05:30", "05:30"), ("UTC-03:30", "20:30"), ("Asia/Tokyo", "09:00")]
)
def test_every_engine_keeps_the_check_s_own_time(daybook, connected, add, query, shop, zone, clock):
    add("file.csv", "n\n1\n")
    daybook.cli("dataset", "connect", "shop", input=f"sqlite:///{shop}")
    midnight = "SELECT (TIMESTAMPTZ '2027-01-01 00:00:00+00')::TIMESTAMP::TEXT"
    asked = {"erp": midnight, "file": midnight, "shop": "SELECT datetime('2027-01-01 00:00:00', 'localtime')"}

    assert {query(sql, datasets=[name], timezone=zone).rows[0][0][11:16] for name, sql in asked.items()} == {
        clock
    }
    ahead = """SELECT time(strftime('%s', current_timestamp) - strftime('%s', 'now'), 'unixepoch'),
        datetime('now') = datetime('now', 'localtime')"""
    assert query(ahead, datasets=["shop"], timezone=zone).rows == [[f"{clock}:00", 1]]


def test_a_refused_login_is_told_to_the_check_s_channel(daybook, server, slack, team, suppliers):
    server.run(f"CREATE ROLE leaver LOGIN PASSWORD '{postgresql.PASSWORD}'; GRANT SELECT ON orders TO leaver")
    daybook.cli("dataset", "connect", "erp", input=server.url("leaver"))
    rule = {"name": "Orders", "sql": "SELECT count(*) FROM orders", "comparison": "<", "limit": 1}
    suppliers.save(check={"rules": [rule]}, destinations=["#general"], max_retries=0)
    server.run("ALTER ROLE leaver PASSWORD 'another'")
    daybook.start("worker")

    assert "password authentication failed" in suppliers.run().reason
    slack.wait_for_post(team.general, "This check is not running")
