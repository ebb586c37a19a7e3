"""100 problems planted in 90 simulated days: `python -m benchmarks.checks.planted [--seed N]`.

Ten shops each feed a live SQLite database and have one check. Every morning its real verdict is reached and
committed, and every finding is acknowledged. No model investigates, and nothing is drawn or delivered.
"""

import argparse
import asyncio
import math
import sqlite3
import statistics
import tempfile
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy

from agent.check.verdict import CheckAgent
from agent.meter import Meter
from agent.models import Models
from automations.checks import dataset_admin
from automations.drafts import approval
from automations.drafts.drafting import Proposal
from automations.model.checks.state import is_news
from automations.model.definition.automation import with_run
from automations.model.definition.spec import Spec
from automations.model.messaging.places import OPERATOR
from automations.runs import items, verdicts
from automations.support.errors import Failure
from bot import main
from bot.settings import Settings

SHOPS, DAYS, HISTORY, EVERY = 10, 90, 45, 9  # a problem begins in each nine days
START = datetime(2027, 3, 1, tzinfo=UTC)
COUNTRIES = {"Germany": 0.35, "Brazil": 0.25, "Japan": 0.18, "India": 0.12, "Chile": 0.10}
WEEK = (1.15, 1.1, 1.05, 1.05, 1.0, 0.65, 0.55)
DRIFT_DAYS, DRIFT = 14, 0.02  # a day
KINDS = ("failures spike", "orders spike", "feed stops", "table emptied", "slow drift")
YESTERDAY = "FROM orders WHERE created_at >= date('now', '-1 day') AND created_at < date('now')"
RULES = [
    {
        "name": "Failure rate",
        "sql": f"SELECT country, avg(failed) {YESTERDAY} GROUP BY 1",
        "comparison": ">",
        "limit": 0.15,
    },
    {"name": "Orders", "sql": f"SELECT country, count(*) {YESTERDAY} GROUP BY 1", "comparison": "unusual"},
    {"name": "Basket", "sql": f"SELECT avg(amount) {YESTERDAY}", "comparison": "unusual"},
]


@dataclass
class Problem:
    kind: str
    days: range  # of data; each is seen on the next morning
    country: str
    sign: int
    alerted: int | None = None  # on which of its mornings

    @property
    def finding(self) -> str:
        titles = (
            f"Failure rate for {self.country}",
            f"Orders for {self.country}",
            "orders is out of date",
            "orders is empty",
            "Basket",
        )
        return titles[KINDS.index(self.kind)]

    def explains(self, title: str) -> bool:
        return title == self.finding or self.kind in ("feed stops", "table emptied")


class Shop:
    def __init__(self, path: Path, random: numpy.random.Generator) -> None:
        self.path, self.random = path, random
        self.size, self.growth = random.integers(400, 900), random.choice([0, 0.001])
        kinds = random.permutation(KINDS * 2).tolist()
        while any(a == b == "slow drift" for a, b in pairwise(kinds)) or kinds[-1] == "slow drift":
            kinds = random.permutation(
                kinds
            ).tolist()  # a drift has to end before the next, and before the last day
        self.problems = []
        for slot, kind in enumerate(kinds):
            first = slot * EVERY + int(random.integers(0, 5))
            length = DRIFT_DAYS if kind == "slow drift" else int(random.integers(1, 4))
            country, sign = str(random.choice(list(COUNTRIES))), int(random.choice([1, -1]))
            self.problems.append(Problem(kind, range(first, first + length), country, sign))
        with closing(sqlite3.connect(path)) as database:
            database.executescript(
                "CREATE TABLE orders (created_at TEXT, country TEXT, amount REAL, failed INTEGER);"
                "CREATE INDEX by_time ON orders (created_at); CREATE TABLE backup AS SELECT * FROM orders"
            )

    def active(self, day: int) -> list[Problem]:
        return [one for one in self.problems if day in one.days]

    def live(self, day: int) -> None:
        random, date = self.random, START + timedelta(day)
        active = {one.kind: one for one in self.active(day)}
        busy = self.size * WEEK[date.weekday()] * math.exp(self.growth * day + random.normal(0, 0.05))
        price = 50 * math.exp(random.normal(0, 0.015))
        if drift := active.get("slow drift"):
            price *= (1 + drift.sign * DRIFT) ** (day - drift.days.start + 1)
        rows = []
        for country, share in COUNTRIES.items():
            hit = {kind for kind, one in active.items() if one.country == country}
            count = random.poisson(busy * share * (3 if "orders spike" in hit else 1))
            hours, amounts = random.integers(0, 24, count), price * random.lognormal(0, 0.5, count)
            failed = random.random(count) < (0.4 if "failures spike" in hit else 0.02)
            stamp = f"{date:%Y-%m-%d}"
            rows += [
                (f"{stamp} {hour:02}:30:00", country, amount, fails)
                for hour, amount, fails in zip(
                    hours.tolist(), amounts.round(2).tolist(), failed.tolist(), strict=True
                )
            ]
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute("PRAGMA synchronous=OFF")
            if "feed stops" not in active:
                database.executemany("INSERT INTO orders VALUES (?, ?, ?, ?)", rows)
            source, target = ("orders", "backup") if "table emptied" in active else ("backup", "orders")
            database.executescript(f"INSERT INTO {target} SELECT * FROM {source}; DELETE FROM {source}")


async def no_model() -> None:
    raise Failure("No model is used here.")


async def simulate(home: Path, seed: int) -> None:
    shops = [Shop(home / f"shop{n}.db", numpy.random.default_rng([seed, n])) for n in range(SHOPS)]
    healthy, alarms = Counter[str](), []
    async with main.opened(
        Settings.model_validate({"DAYBOOK_HOME": str(home), "ENVIRONMENT": {}})
    ) as daybook:
        service, now = daybook.service, [START]
        service.clock = lambda: now[0]
        agent = CheckAgent(service, Models())
        for shop in shops:
            now[0], name = START + timedelta(hours=8), shop.path.stem
            for day in range(-HISTORY, 0):
                shop.live(day)
            await dataset_admin.connect(service, OPERATOR, name, f"sqlite:///{shop.path}")
            spec = Spec.model_validate(
                {"name": name, "check": {"goal": name, "datasets": [name], "rules": RULES}}
            )
            automation = await approval.submit(service, OPERATOR, Proposal(spec))
            alarms.append(0)
            for day in range(DAYS):
                shop.live(day)
                now[0] = START + timedelta(day + 1, hours=8)
                run = with_run(automation, now[0])[1].but(started_at=now[0])
                result = await agent.decided(await agent.opened(run, no_model), Meter())
                report = (await service.transact(partial(verdicts.concluded, run=run, result=result))).report
                told = [one.title for one in report.findings if one.is_open and is_news(one, now[0])]
                active = shop.active(day)
                for problem in active:
                    if report.verdict == "healthy":
                        early = problem.kind == "slow drift" and problem.alerted is None
                        healthy["before a drift was caught" if early else problem.kind] += 1
                    if problem.alerted is None and report.news and problem.finding in told:
                        problem.alerted = day - problem.days.start + 1
                if false := [title for title in told if not any(one.explains(title) for one in active)]:
                    alarms[-1] += 1
                    print(f"false alarm: {name}, day {day + 1}: {', '.join(false)}")
                if told:
                    await items.acknowledge(service, OPERATOR, name)

    for kind in KINDS:
        planted = [one for shop in shops for one in shop.problems if one.kind == kind]
        days = [one.alerted for one in planted if one.alerted]
        print(
            f"{kind}: {len(days)} of {len(planted)} alerted, on day {statistics.median(days):g} "
            f"(at worst {max(days)}); Healthy on {healthy[kind]} of its mornings"
        )
    print(f"Healthy on {healthy['before a drift was caught']} mornings before a drift was caught")
    months = DAYS / 30
    print(
        f"false alarms a month: {sum(alarms) / SHOPS / months:.2f} a check, and {max(alarms) / months:.2f} at worst"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Plant problems in simulated days, and count the alerts.")
    parser.add_argument("--seed", type=int, default=1)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(simulate(Path(folder), parser.parse_args().seed))
