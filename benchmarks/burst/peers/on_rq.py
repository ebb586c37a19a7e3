"""Stock rq: a job for each automation, and a pool of workers that are forked with everything imported."""

import sys
import threading

from rq import SimpleWorker
from rq.worker_pool import WorkerPool
from rq_scheduler import Scheduler

from benchmarks.burst.peers import work
from tests.harness import wait_for

WORKERS = 64


def main(role):
    scheduler = Scheduler(connection=work.store(), interval=0.1)
    if role == "pool":
        work.graph(False)

        def report():
            wait_for(lambda: SimpleWorker.count(connection=work.store()) == WORKERS, 90)
            work.ready()

        threading.Thread(target=report, daemon=True).start()
        pool = WorkerPool(
            ["default"], connection=work.store(), num_workers=WORKERS, worker_class=SimpleWorker
        )
        pool.start(logging_level="ERROR")
    elif role == "scheduler":
        work.ready()
        scheduler.run()
    else:
        work.ready()
        work.save(lambda number, due: scheduler.enqueue_at(due, work.run, number, job_result_ttl=0))


if __name__ == "__main__":
    main(sys.argv[1])
