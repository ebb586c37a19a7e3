import asyncio
import gzip
import os

import duckdb
import pytest
from aiohttp import web

from automations.checks import dataset_admin, datasets, refreshing
from automations.model.messaging.places import OPERATOR
from automations.support.errors import Forbidden
from tests.standins.bucket import Bucket
from tests.standins.web import Site


@pytest.fixture
def site(daybook):
    with Site() as site:
        daybook.env["DAYBOOK_ALLOWED_HOSTS"] = site.host
        yield site


def rows(daybook, sql):
    return daybook.cli("sql", sql, "--json")["rows"]


def test_an_address_is_loaded_again_when_it_changes_and_a_failure_is_said(
    daybook, site, redis_server, tmp_path
):
    site.answer("/sales.csv", text="n\n1\n")
    added = daybook.cli("dataset", "add", f"{site.origin}/sales.csv?token=hush", "--json")
    first = daybook.call(datasets.find, OPERATOR, "sales")

    assert rows(daybook, "FROM sales") == [[1]]
    assert daybook.call(refreshing.current, first).version == first.version
    site.answer("/sales.csv", text="n\n2\n")
    assert rows(daybook, "FROM sales") == [[2]]
    assert len(list(tmp_path.glob("home/files/datasets/*"))) == 1
    assert "hush" not in str(added) + redis_server.client.get("daybook:dataset:sales").decode()

    for answer, cause in (
        ({"status": 500}, "HTTP 500"),
        ({"text": "<!DOCTYPE html>\n<p>Sign in"}, "a web page"),
        ({"text": 'n,m\n"3,4\n'}, "quote"),
    ):
        site.answer("/sales.csv", **answer)
        said = daybook.invoke("sql", "FROM sales").stderr
        assert "could not be refreshed" in said and cause in said
    assert "could not be refreshed" in daybook.cli("dataset", "list")
    site.answer("/sales.csv", text="n\n2\n")
    assert daybook.cli("dataset", "refresh", "sales", "--json")["refresh_error"] is None


def test_runs_that_are_due_together_share_their_downloads(daybook, site):
    asked = []

    async def sheet(request):
        asked.append(request)
        await asyncio.sleep(0.1)
        return web.Response(text="n\n1\n")

    site.add("/sheet", sheet)
    added = daybook.call(dataset_admin.follow, OPERATOR, f"{site.origin}/sheet")

    async def together(service):
        await asyncio.gather(*(refreshing.current(service, added) for _ in range(10)))

    daybook.call(together)

    assert len(asked) <= 3


def test_a_folder_of_exports_is_one_table_whose_files_settle_its_types_together(daybook, tmp_path):
    (folder := tmp_path / "orders").mkdir()
    (folder / "2027-01.csv").write_text("day,amount\n01/02/2027,5\nTotal,5\n")
    (folder / "2027-02.csv.gz").write_bytes(gzip.compress(b"Amount;day\n7;13/02/2027\n"))
    (folder / "2027-03.csv").write_text("day,amount\n")
    (folder / "~$open.xlsx").write_text("a lock")
    daybook.cli("dataset", "add", "orders")

    assert rows(daybook, "FROM orders ORDER BY 1") == [
        ["2027-02-01", 5, "2027-01.csv"],
        ["2027-02-13", 7, "2027-02.csv.gz"],
    ]
    (folder / "2027-01.csv").unlink()
    duckdb.connect().execute(f"COPY (SELECT 'Ada' AS name) TO '{folder}/customers.parquet'")
    assert rows(daybook, "SELECT name, amount FROM customers, orders") == [["Ada", 7]]
    folder.rename(tmp_path / "unmounted")
    assert "no such folder" in daybook.invoke("sql", "FROM orders").stderr


def test_an_object_or_a_prefix_in_s3_is_followed(daybook, monkeypatch):
    with Bucket({"exports/a.csv": b"n\n1\n", "exports-old/b.csv": b"n\n50\n"}) as bucket:
        for name, value in bucket.env.items():
            monkeypatch.setenv(name, value)
        daybook.cli("dataset", "add", "s3://data/exports/")
        daybook.cli("dataset", "add", "s3://data/exports/a.csv")
        downloads = len(bucket.downloads)

        assert rows(daybook, "SELECT sum(n) FROM exports") == rows(daybook, "FROM a") == [[1]]
        assert len(bucket.downloads) == downloads
        bucket.objects |= {"exports/a.csv": b"n\n2\n", "exports/b.csv": b"n\n3\n"}
        assert (rows(daybook, "SELECT sum(n) FROM exports"), rows(daybook, "FROM a")) == ([[5]], [[2]])


def test_only_an_owner_reads_the_hosts_folders_and_nobody_its_private_network(daybook, slack, team, tmp_path):
    with pytest.raises(Forbidden):
        daybook.call(dataset_admin.follow, team.editor, str(tmp_path))
    with Site() as own:
        assert "private or local address" in daybook.invoke("dataset", "add", f"{own.origin}/a.csv").stderr


def test_without_credentials_no_client_for_s3_is_made(daybook, monkeypatch):
    monkeypatch.setattr("obstore.store.S3Store", None)
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)

    assert "no credentials for S3" in daybook.invoke("dataset", "add", "s3://data/exports/").stderr
