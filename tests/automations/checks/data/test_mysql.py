import asyncio

import pytest

from automations.checks import dataset_admin, datasets
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.datasets import BadQuery
from automations.support.errors import Failure
from tests.automations.checks.data import mariadb
from tests.automations.checks.suppliers import card_rows
from tests.harness import wait_for


@pytest.fixture(scope="module")
def server():
    with mariadb.running() as server:
        # The user may write, so that it is Daybook that prevents it.
        server.run(f"""
            CREATE DATABASE shop; CREATE DATABASE hr; CREATE TABLE hr.pay (n int); USE shop;
            CREATE TABLE orders (id serial, note text COMMENT 'As typed', total decimal(10, 2), day date,
                state enum('open', 'paid')) COMMENT 'One row for each order';
            CREATE TABLE old (n int) ENGINE = MyISAM; INSERT INTO old VALUES (1);
            INSERT INTO orders VALUES (1, '50% off', 9.5, '2024-01-15', 'paid'), (2, NULL, 3, NULL, 'open');
            CREATE SEQUENCE numbers;
            CREATE FUNCTION wipe() RETURNS int BEGIN DELETE FROM old; RETURN 1; END;
            CREATE USER reader@localhost IDENTIFIED BY '{mariadb.PASSWORD}';
            GRANT ALL ON shop.* TO reader@localhost; GRANT SELECT ON hr.* TO reader@localhost;
            CREATE ROLE filing; GRANT FILE ON *.* TO filing;
            CREATE USER clerk@localhost IDENTIFIED BY '{mariadb.PASSWORD}';
            GRANT SELECT ON shop.* TO clerk@localhost; GRANT filing TO clerk@localhost;
            SET DEFAULT ROLE filing FOR clerk@localhost
        """)
        yield server


@pytest.fixture
def connected(daybook, server):
    return daybook.cli("dataset", "connect", "shop", "--json", input=server.url())


def test_it_is_described_and_queried_in_its_own_sql(daybook, connected, add, query):
    shown = daybook.cli("dataset", "show", "shop", "orders")

    assert "Table `orders`, about 2 rows -- One row for each order" in shown
    assert "`note` text, e.g. '50% off', NULL -- As typed" in shown and "enum('open','paid')" in shown
    assert "secret" not in str(connected)
    assert query("SELECT * FROM `orders` WHERE note LIKE '50%';").rows == [
        [1, "50% off", 9.5, "2024-01-15", "paid"]
    ]
    assert query("SELECT * FROM seq_1_to_100000000 LIMIT 90000000", limit=2).truncated
    assert query("SELECT 1 / 1000000 > 0").number() == 1
    for zone in ("Asia/Kolkata", "UTC+5:30"):
        assert query("SELECT timestampdiff(MINUTE, utc_timestamp(), now())", timezone=zone).number() == 330


def test_it_takes_one_select_that_changes_nothing(server, connected, query, tmp_path):
    for sql in (
        "DELETE FROM orders",
        "DROP TABLE old",
        "SELECT 1; DELETE FROM old",
        "SELECT wipe()",
        "SELECT nextval(numbers)",
        "SELECT * FROM orders FOR UPDATE",
        "SELECT * FROM orders LOCK IN SHARE MODE",
        f"SELECT 1 INTO OUTFILE '{tmp_path}/out'",
        "SELECT 1 INTO @kept",
        "/*!SET STATEMENT max_statement_time = 0 FOR */ SELECT 1",
        "SET SESSION TRANSACTION READ WRITE",
    ):
        with pytest.raises(BadQuery):
            query(sql)

    assert server.run("SELECT count(*) FROM shop.orders, shop.old") == [(2,)]
    assert query("SELECT @@max_statement_time").number() == 60


def test_cancelling_stops_the_query_on_the_server(daybook, server, connected):
    def working():
        return server.run("SELECT 1 FROM information_schema.processlist WHERE info LIKE '/* daybook%'")

    async def scenario(service):
        endless = "SELECT sum(crc32(seq)) FROM seq_1_to_100000000000"
        task = asyncio.create_task(datasets.query(service, OPERATOR, endless, seconds=30))
        await asyncio.to_thread(wait_for, working)
        task.cancel()
        await asyncio.wait([task])

    daybook.call(scenario)

    wait_for(lambda: not working(), 10)


def test_a_powerful_user_or_a_wrong_password_is_refused_with_the_cause(daybook, server):
    for url, cause in (
        (server.url("root", ""), "administrator"),
        (server.url("clerk"), "server's files"),
        (server.url(password="wrong"), "Access denied"),
    ):
        with pytest.raises(Failure, match=cause):
            daybook.call(dataset_admin.connect, OPERATOR, "shop", url)


def test_a_server_on_the_network_is_verified_unless_its_url_says_otherwise(daybook, server):
    url = server.url().partition("@")[0] + f"@127.0.0.1:{server.port}/shop"

    refused = daybook.invoke("dataset", "connect", "shop", input=url)

    assert refused.exit_code == 1 and "?ssl_ca=FILE" in refused.stderr
    for option in (f"ssl_ca={server.authority}", "tls=unchecked"):
        daybook.cli("dataset", "connect", "shop", input=f"{url}?{option}")


def test_its_own_quotes_find_it_among_other_datasets(connected, add, query):
    add("t.csv", "shop,year,n\nA,2024,1\n")

    assert query("SELECT count(*) FROM `orders`").number() == 2
    assert query("PIVOT t ON year USING sum(n)").datasets == ("t",)


def test_a_rule_s_card_has_its_freshness_and_its_past_days(daybook, server):
    server.run("""USE shop; CREATE TABLE sales AS
        SELECT utc_date() - INTERVAL seq DAY AS day, if(seq = 5, 9.5, 1) AS total FROM seq_1_to_20""")
    daybook.cli("dataset", "connect", "shop", input=server.url())
    sql = "SELECT sum(total) FROM sales WHERE day = curdate() - INTERVAL 1 DAY"

    rows = card_rows(daybook, rules=[{"name": "Sales", "sql": sql, "comparison": ">", "limit": 5}])

    server.run("DROP TABLE shop.sales")
    assert "from yesterday, and the check expects new rows every day" in rows["Freshness"]
    assert "needed attention on 1, with 1 alert" in rows["Past days"]
