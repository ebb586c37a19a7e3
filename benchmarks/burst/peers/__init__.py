"""The same work on other engines. Each module is a program that starts one, and saves its schedules."""

import math
import time

from benchmarks.burst import measuring
from benchmarks.burst.model import served
from benchmarks.rig import rigged, until

SAVED_PER_SECOND = 500  # a cautious guess, used only to choose a due time that is still ahead

# The roles to start. Every process reports that it is ready, and then one of them saves the schedules.
PEERS = {
    "celery": (
        "Celery and RedBeat, two workers of 500 threads",
        "on_celery",
        ["beat", "worker", "worker", "save"],
    ),
    "apscheduler": ("APScheduler, Redis store, 1,000 threads", "on_apscheduler", ["threads"]),
    "apscheduler-asyncio": ("APScheduler, Redis store, asyncio", "on_apscheduler", ["asyncio"]),
    "rq": ("rq-scheduler and 64 preloaded rq workers", "on_rq", ["scheduler", "pool", "save"]),
}


async def burst(peer, count, *, limit):
    _, module, roles = PEERS[peer]
    async with served() as model:
        with rigged(model.url) as rig:
            for role in roles:
                rig.spawn("python", "-m", f"{__name__}.{module}", role)
            assert await until(lambda: rig.redis.llen("ready") == len(roles), 90), f"{peer} did not start"
            due = math.ceil(time.time() + 2 + count / SAVED_PER_SECOND)
            rig.redis.rpush("order", f"{due} {count}")
            assert await until(lambda: rig.redis.exists("saved"), 90), f"{peer} did not save its schedules"
            return await measuring.measure(
                rig, model, due, count, lambda: rig.redis.hlen("notes"), limit=limit
            )
