"""Celery with RedBeat: a pool of threads, with no results, gossip or heartbeats."""

import os
import sys
from datetime import timedelta

from celery import Celery, signals
from redbeat import RedBeatSchedulerEntry

from benchmarks.burst.peers import work

THREADS = 500


def main(role):
    app = Celery(broker=os.environ["REDIS_URL"])
    app.conf.update(
        task_ignore_result=True,
        worker_prefetch_multiplier=1,  # or one worker would take the other's share
        beat_max_loop_interval=1,
        redbeat_lock_timeout=60,
    )
    app.task(name="run")(work.run)

    def schedule(number, due):
        day = timedelta(days=1)
        entry = RedBeatSchedulerEntry(str(number), "run", day, args=[number], app=app, last_run_at=due - day)
        entry.save().reschedule(due - day)

    if role == "worker":
        work.run(0, "warm")
        signals.worker_ready.connect(lambda **_: work.ready(), weak=False)
        quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel=ERROR"]
        app.start(["worker", "--pool=threads", f"--concurrency={THREADS}", f"-n{os.getpid()}", *quiet])
    elif role == "beat":
        work.ready()
        app.start(["beat", "--scheduler=redbeat.RedBeatScheduler", "--loglevel=ERROR"])
    else:
        work.ready()
        work.save(schedule)


if __name__ == "__main__":
    main(sys.argv[1])
