"""The rq worker. It takes doorbell jobs in a thread, and the work that they announce runs on the event loop."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from redis import RedisError
from redis.client import Pipeline
from rq import Queue, SimpleWorker
from rq.exceptions import StopRequested
from rq.job import Job
from rq.timeouts import TimerDeathPenalty
from rq.worker import DequeueStrategy

from automations.model.ports import Agenda
from jobs import doorbell

log = logging.getLogger(__name__)

RECONNECT_SECONDS = 0.5
WORKER_TTL_SECONDS = 20  # rq then blocks for 5 s at a time, and forgets a dead worker soon


class Listener(SimpleWorker):
    death_penalty_class = TimerDeathPenalty  # signals reach only the main thread
    max_connection_wait_time = 1.0

    def _install_signal_handlers(self) -> None:
        """The event loop handles signals."""

    def subscribe(self) -> None:
        """rq's commands stop jobs, and ours are over at once. Its subscriber thread can also hang an exit."""

    def procline(self, message: str) -> None:
        """The process is more than this thread, so it keeps its title."""

    def heartbeat(self, timeout: int | None = None, pipeline: Pipeline | None = None) -> None:
        if self._stop_requested:  # rq itself looks only between jobs
            raise StopRequested
        super().heartbeat(timeout, pipeline)

    def prepare_job_execution(self, job: Job, remove_from_intermediate_queue: bool = False) -> None:
        """rq takes a started job's expiry away, and never clears a doubled one whose worker then dies."""
        with self.connection.pipeline() as pipeline:
            job.prepare_for_execution(self.name, pipeline)
            pipeline.expire(job.key, doorbell.JOB_TTL_SECONDS)
            pipeline.execute()

    def handle_execution_ended(self, job: Job, queue: Queue, heartbeat_ttl: int) -> None:
        """rq also writes a heartbeat, which would bring back a job that its double has deleted."""
        job.ended_at = datetime.now(UTC)

    def leave(self) -> None:
        self._stop_requested = True
        with suppress(RedisError):
            self.register_death()  # type: ignore[no-untyped-call]


@contextmanager
def listening(url: str, on_ring: Callable[[Agenda], None]) -> Iterator[None]:
    """Call `on_ring`, from another thread, for every doorbell job that this process takes."""
    leaving = threading.Event()
    current: list[Listener] = []

    def listen() -> None:
        doorbell.answer.set(lambda agenda: None if leaving.is_set() else on_ring(agenda))
        queues = [doorbell.queue_name(agenda) for agenda in doorbell.AGENDAS]
        while not leaving.is_set():
            # rq's loop ends on most errors from Redis, so riding out a restart means starting it again.
            try:
                current[:] = [
                    Listener(queues, connection=doorbell.connect(url), worker_ttl=WORKER_TTL_SECONDS)
                ]
                current[0].work(logging_level="CRITICAL", dequeue_strategy=DequeueStrategy.ROUND_ROBIN)
            except RedisError as error:
                if not leaving.is_set():
                    log.warning("Waiting for Redis: %s", error)
            except StopRequested:
                return
            except Exception:
                log.exception("The rq worker met an unexpected error, and starts again")
            leaving.wait(RECONNECT_SECONDS)

    threading.Thread(target=listen, name="rq", daemon=True).start()
    try:
        yield
    finally:
        leaving.set()
        for listener in current:
            listener.leave()
