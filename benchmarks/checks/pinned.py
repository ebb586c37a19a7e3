"""A pinned check over ten million rows, against DuckDB alone: `python -m benchmarks.checks.pinned`.

The check is timed from Run now until its finished run has been committed, without the trip through a queue.
"""

import argparse
import asyncio
import gc
import statistics
import tempfile
import time
from pathlib import Path

import duckdb

from agent.models import Models
from automations.checks import dataset_admin, versions
from automations.drafts import approval
from automations.drafts.drafting import Proposal
from automations.manage import controls
from automations.model.definition.spec import Spec
from automations.model.messaging.places import OPERATOR
from automations.runs import browsing
from automations.store import agendas
from bot import main
from bot.settings import Settings
from jobs.running import Agents, execute
from jobs.worker import GC_THRESHOLD

ROUNDS = 7
ROWS = """SELECT i AS id, hash(i) % 100000 AS customer, ((hash(i + 1) % 100000) / 100)::DECIMAL(9, 2) AS amount,
    ['paid', 'open', 'void'][1 + i % 3] AS status, now()::TIMESTAMP - to_seconds(i // 2) AS created_at
    FROM range({rows}) AS t(i)"""
QUERIES = {
    "filter and count": "SELECT count(*) FROM orders WHERE status = 'open' AND amount > 990",
    "group and count": "SELECT count(*) FROM (SELECT 1 FROM orders GROUP BY customer HAVING sum(amount) > 70000)",
    "keyed, 50 keys": "SELECT customer % 50, avg((status = 'void')::INT) FROM orders GROUP BY 1",
    "keyed, 5,000 keys": "SELECT customer % 5000, sum(amount) FROM orders GROUP BY 1",
    "keyed, 100,000 keys": "SELECT customer, sum(amount) FROM orders GROUP BY 1",
}


def alone(path: Path, sql: str) -> float:
    """Opening the file is included, as it is in every run."""
    began = time.perf_counter()
    with duckdb.connect(path, read_only=True) as connection:
        connection.execute(sql).fetchall()
    return time.perf_counter() - began


async def measure(home: Path, data: bytes) -> None:
    async with main.opened(
        Settings.model_validate({"DAYBOOK_HOME": str(home), "ENVIRONMENT": {}})
    ) as daybook:
        service, models = daybook.service, Models()
        agents = Agents(service, models)
        gc.freeze()  # as in a worker
        gc.set_threshold(GC_THRESHOLD)
        dataset = await dataset_admin.add(service, OPERATOR, "orders.parquet", data)
        for name, sql in QUERIES.items():
            rule = {"name": name, "sql": sql, "comparison": "<", "limit": 0}
            spec = Spec.model_validate({"name": name, "check": {"goal": name, "rules": [rule]}})
            await approval.submit(service, OPERATOR, Proposal(spec))
            ours, theirs = [], []
            for _ in range(ROUNDS):
                theirs.append(await asyncio.to_thread(alone, versions.cached(service, dataset.version), sql))
                began = time.perf_counter()
                run = await controls.run_now(service, OPERATOR, name)
                await execute(service, agents, run.id, service.clock() + agendas.LEASE)
                ours.append(time.perf_counter() - began)
                assert (await browsing.run(service, OPERATOR, run.id)).report.verdict == "healthy"
            check, own = (statistics.median(times) * 1000 for times in (ours, theirs))
            print(f"{name}: the check {check:.0f} ms, DuckDB {own:.0f} ms, {check / own:.1f} times")
        await dataset_admin.remove(service, OPERATOR, dataset.name)
        await models.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time a pinned check against DuckDB alone.")
    parser.add_argument("--rows", type=int, default=10_000_000)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "orders.parquet")
        duckdb.sql(ROWS.format(rows=parser.parse_args().rows)).write_parquet(str(file))
        asyncio.run(measure(Path(folder), file.read_bytes()))
