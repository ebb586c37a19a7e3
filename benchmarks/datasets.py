"""A one-number query over ten million rows, through the service and in DuckDB alone.

python -m benchmarks.datasets [--rows N] [--format parquet|csv]
"""

import argparse
import asyncio
import statistics
import time

import duckdb

from automations.checks import dataset_admin, datasets, versions
from automations.model.messaging.places import OPERATOR
from benchmarks.rig import rigged

ROUNDS = 5
ROWS = """
SELECT range AS id, hash(range) % 10 > 0 AS active, if(hash(range + 1) % 50 > 0, 'DE' || range % 99991, NULL) AS vat,
    (hash(range + 2) % 100000) / 100 AS spent, DATE '2020-01-01' + (range % 2000)::INT AS added FROM range({})
"""
QUERIES = (
    "SELECT count(*) FROM suppliers WHERE active AND vat IS NULL",
    "SELECT sum(spent) FROM suppliers WHERE year(added) = 2023",
    "SELECT count(DISTINCT vat) FROM suppliers",
)


async def measure(rig, rows, ending):
    file = rig.folder / f"suppliers.{ending}"
    duckdb.connect().execute(f"COPY ({ROWS.format(rows)}) TO '{file}'")
    async with rig.opened() as daybook:
        service = daybook.service
        service.cache = rig.folder / "cache"
        start = time.perf_counter()
        added = await dataset_admin.add(service, OPERATOR, file.name, file.read_bytes())
        print(f"Loaded {rows:,} rows ({file.stat().st_size >> 20} MB) in {time.perf_counter() - start:.1f} s")
        start = time.perf_counter()
        await datasets.query(service, OPERATOR, QUERIES[0])
        print(
            f"The first query, which starts the child process: {(time.perf_counter() - start) * 1000:.0f} ms"
        )
        # DuckDB at its best: the connection stays open, and its data in memory.
        alone = duckdb.connect(versions.cached(service, added.version), read_only=True)
        for sql in QUERIES:
            own, served = [], []
            for _ in range(ROUNDS):
                start = time.perf_counter()
                (expected,) = alone.execute(sql).fetchone()
                middle = time.perf_counter()
                value = (await datasets.query(service, OPERATOR, sql)).number()
                own.append((middle - start) * 1000)
                served.append((time.perf_counter() - middle) * 1000)
                assert abs(value - expected) <= abs(expected) * 1e-9
            own, served = statistics.median(own), statistics.median(served)
            print(f"DuckDB {own:4.0f} ms, service {served:4.0f} ms, allowed {2 * own + 100:4.0f} ms: {sql}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    options = parser.parse_args()
    with rigged("") as rig:
        del rig.env["OPENAI_BASE_URL"]  # no model is called
        asyncio.run(measure(rig, options.rows, options.format))
