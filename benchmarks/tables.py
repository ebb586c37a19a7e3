"""Finding and querying one of many tables in PostgreSQL, and loading a wide file.

python -m benchmarks.tables [--tables N]
"""

import argparse
import asyncio
import statistics
import time

from automations.checks import catalogue, dataset_admin, datasets
from automations.model.messaging.places import OPERATOR
from benchmarks.rig import rigged
from tests.automations.checks.data import postgresql

ROUNDS = 5
COLUMNS = ", ".join(f"field_{n} {('int', 'numeric', 'date')[n % 3]}" for n in range(12))
VALUES = ("4711", "12.50", "green", "2026-03-04")


async def timed(what, work):
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        await work()
        times.append(time.perf_counter() - start)
    print(f"{what}: {statistics.median(times):.2f} s, and {times[0]:.2f} s the first time")


async def measure(rig, url):
    async with rig.opened() as daybook:
        service = daybook.service
        service.cache = rig.folder / "cache"

        async def search():
            (best, *_) = catalogue.search(await catalogue.current(service, OPERATOR), "money given back")
            assert best.table.name == "refunds"

        async def table():
            await catalogue.table(service, await catalogue.current(service, OPERATOR), "refunds")

        await timed("Connecting", lambda: dataset_admin.connect(service, OPERATOR, "erp", url))
        await timed("Searching, with a fresh look at the schema", search)
        await timed("Reading one table, likewise", table)
        await timed("A query", lambda: datasets.ask(service, OPERATOR, "SELECT count(*) FROM refunds"))
        lines = [",".join(f"c{n}" for n in range(400)), *[",".join(VALUES * 100)] * 20]
        wide = "\n".join(lines).encode()
        await timed("Loading 400 columns", lambda: dataset_admin.add(service, OPERATOR, "wide.csv", wide))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=2_000)
    options = parser.parse_args()
    with postgresql.running() as server, rigged("") as rig:
        server.run(f"CREATE ROLE reader LOGIN PASSWORD '{postgresql.PASSWORD}' IN ROLE pg_read_all_data")
        server.run("; ".join(f"CREATE TABLE table_{n} ({COLUMNS})" for n in range(options.tables - 1)))
        server.run(
            f"CREATE TABLE refunds ({COLUMNS}); COMMENT ON TABLE refunds IS 'Money given back'; ANALYZE"
        )
        del rig.env["OPENAI_BASE_URL"]  # no model is called
        asyncio.run(measure(rig, server.url()))
