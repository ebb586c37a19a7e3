"""APScheduler 3 with its Redis store. Processes cannot share a store, so there is one."""

import asyncio
import sys
import threading

import uvloop
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.jobstores.redis import RedisJobStore
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.schedulers.background import BackgroundScheduler

from benchmarks.burst.peers import work

THREADS = 1_000
LIFETIME_SECONDS = 600


def start(kind, job, **options):
    stores = {"default": RedisJobStore(connection_pool=work.store().connection_pool)}
    scheduler = kind(jobstores=stores, job_defaults={"misfire_grace_time": 3600}, timezone="UTC", **options)
    scheduler.start(paused=True)
    work.ready()
    work.save(lambda number, due: scheduler.add_job(job, "interval", [number], days=1, start_date=due))
    scheduler.resume()


async def on_a_loop():
    await work.run_async(0, "warm")
    start(AsyncIOScheduler, work.run_async)
    await asyncio.sleep(LIFETIME_SECONDS)


if __name__ == "__main__":
    if sys.argv[1] == "asyncio":
        uvloop.run(on_a_loop())
    else:
        work.run(0, "warm")
        start(BackgroundScheduler, work.run, executors={"default": ThreadPoolExecutor(THREADS)})
        threading.Event().wait(LIFETIME_SECONDS)
