"""What a process tells its operator: a line and a count for what it does, and its health, over HTTP.

It has a port of its own, on loopback, because the port for the pages, Slack and webhooks faces the internet.
"""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from importlib.metadata import version
from typing import get_args

from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from automations.model.execution.events import Charged, Committed, DeliveryEnded, RunMoved, SlotPassed
from automations.model.execution.runs import Run, Status
from automations.operations import diagnostics, presence
from automations.people import credits
from automations.store.context import Service
from automations.support.errors import Failure
from bot import http_server
from bot.settings import Settings

log = logging.getLogger(__name__)

PORTS = 16  # tried in turn, so that every process of a Procfile finds one
REDIS_SECONDS = 2  # probes commonly give up after a few
BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2, 5, 15, 60, 300, 900, 3_600)  # in seconds, up to the latest start


class Monitor:
    """No label names an automation, a channel or a person."""

    def __init__(self, service: Service, kinds: Sequence[str]) -> None:
        self._service = service
        self._kinds = kinds
        self._about = {"version": version("daybook"), "processes": list(kinds)}
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"daybook_{name}", meaning, labels, registry=registry)

        def seconds(name: str, meaning: str) -> Histogram:
            return Histogram(f"daybook_{name}_seconds", meaning, buckets=BUCKETS, registry=registry)

        self._lateness = seconds("run_lateness", "From a scheduled run's turn to its start.")
        self._duration = seconds("run_duration", "From a run's start to its end.")
        self._delay = seconds("delivery_delay", "From entering the outbox to being sent.")
        self._slots = counter("slots", "Due times, by what was done about them.", "outcome")
        self._deliveries = counter("deliveries", "Finished deliveries.", "kind", "outcome")
        runs = counter("runs", "Finished runs.", "status")
        charges = counter("credits_charged", "Credits charged.", "purpose")
        tokens = counter("run_tokens", "Tokens that finished runs used.", "direction")
        # Made now, so that the first of each is an increase from 0, and a run looks nothing up.
        self._runs = {one: runs.labels(one) for one in get_args(Status) if one not in ("pending", "running")}
        self._charges = {True: charges.labels("chat"), False: charges.labels("runs")}
        self._read, self._written = tokens.labels("input"), tokens.labels("output")

    def observe(self, event: Committed) -> None:
        match event:
            case RunMoved(run) if run.finished:
                self._ended(run)
            case RunMoved(run) if run.trigger == "schedule" and run.started_at:
                self._lateness.observe(_lateness(run))
            case SlotPassed(outcome):
                self._slots.labels(outcome).inc()
            case Charged(amount, chat):
                self._charges[chat].inc(amount)
            case DeliveryEnded(delivery, sent):
                kind, outcome = delivery.place.kind, "sent" if sent else "not_delivered"
                self._deliveries.labels(kind, outcome).inc()
                if sent:
                    self._delay.observe((self._service.clock() - delivery.created_at).total_seconds())
                facts = {"run": delivery.run, "delivery": delivery.id, "kind": kind, "outcome": outcome}
                log.log(logging.INFO if sent else logging.WARNING, "Delivery ended", extra={"facts": facts})

    async def live(self, _: Request) -> Response:
        return JSONResponse({"status": "ok", **self._about})

    async def health(self, request: Request) -> Response:
        try:
            async with asyncio.timeout(REDIS_SECONDS):
                await diagnostics.writable(self._service)
                deaf = "bot" in self._kinds and not await presence.alive(self._service, "bot")
        except (Failure, TimeoutError):
            return JSONResponse({"status": "waiting for Redis", **self._about}, status_code=503)
        if deaf:
            return JSONResponse({"status": "not connected to Slack", **self._about}, status_code=503)
        return await self.live(request)

    async def metrics(self, _: Request) -> Response:
        shared = CollectorRegistry()
        up = Gauge("daybook_redis_up", "Whether Redis answered this scrape.", registry=shared)
        with suppress(Failure, TimeoutError):
            async with asyncio.timeout(REDIS_SECONDS):
                await self._read_workspace(shared)
            up.set(1)
        body = generate_latest(self._registry) + generate_latest(shared)
        return Response(body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    def _ended(self, run: Run) -> None:
        self._runs[run.status].inc()
        self._read.inc(max(0, run.usage.input_tokens))
        self._written.inc(max(0, run.usage.output_tokens))
        facts: dict[str, object] = {"run": run.id, "status": run.status, "trigger": run.trigger}
        if run.started_at and run.ended_at:
            self._duration.observe(took := (run.ended_at - run.started_at).total_seconds())
            facts |= {"late_seconds": round(_lateness(run), 3), "seconds": round(took, 3)}
        # Its reason may quote a source or a model. `daybook result RUN` shows it.
        facts |= {"cause": run.cause, "credits": run.credits, "tokens": run.usage.tokens}
        log.info("Run ended", extra={"facts": facts})

    async def _read_workspace(self, registry: CollectorRegistry) -> None:
        service = self._service
        alive, queues = await diagnostics.processes(service), await diagnostics.queues(service)
        (spent,) = await credits.spent(service, [credits.TOTAL])
        memory = (await service.store.server_facts()).get("used_memory")

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"daybook_{name}", meaning, labels, registry=registry)

        processes = gauge("processes", "Processes that are alive.", "kind")
        for kind, count in alive.items():
            processes.labels(kind).set(count)
        waiting = gauge("queue_waiting", "Work that is due and not yet taken.", "queue")
        oldest = gauge("queue_oldest_seconds", "How long the first of it has waited.", "queue")
        for agenda, queue in queues.items():
            waiting.labels(agenda).set(queue.waiting)
            oldest.labels(agenda).set(queue.oldest_seconds)
        gauge("month_credits_spent", "Credits spent this month.").set(spent)
        gauge("month_credits_allowed", "The plan's monthly credits.").set(
            service.catalogue.plan.monthly_credits
        )
        if memory:
            gauge("redis_memory_bytes", "Memory that Redis uses.").set(memory)


@asynccontextmanager
async def monitored(settings: Settings, service: Service, kinds: Sequence[str]) -> AsyncIterator[None]:
    """Serve /live, /health and /metrics for as long as the block lasts. Having no port stops nothing else."""
    monitor = Monitor(service, kinds)
    service.observe = monitor.observe
    site = Starlette(
        routes=[
            Route("/live", monitor.live),
            Route("/health", monitor.health),
            Route("/metrics", monitor.metrics),
        ]
    )
    bound = _bound(settings.daybook_health_bind, settings.daybook_health_port)
    async with http_server.serving(site, bound, drain_seconds=REDIS_SECONDS) if bound else nullcontext():
        warning = asyncio.create_task(_warn_of_risks(service))  # a slow bucket must not hold up the start
        try:
            yield
        finally:
            warning.cancel()


async def _warn_of_risks(service: Service) -> None:
    """What `daybook doctor` would say about the data's safety."""
    with suppress(Failure):  # an outage has been logged where it was met
        for check in (diagnostics.redis, _own_setup):
            for finding in await check(service):
                if finding.fix:
                    log.warning(
                        "%s %s", finding.detail, finding.fix, extra={"facts": {"check": finding.check}}
                    )


async def _own_setup(service: Service) -> list[diagnostics.Diagnosis]:
    return [await diagnostics.secrets(service), await diagnostics.files_shared(service, settle=True)]


def _bound(host: str, first: int) -> socket.socket | None:
    for port in range(first, min(first + PORTS, 65_536)):
        try:
            bound = http_server.bind(host, port)
        except OSError as error:
            cause = error.strerror
        else:
            facts = {"host": host, "port": bound.getsockname()[1]}
            log.info("Serving /health and /metrics", extra={"facts": facts})
            return bound
    log.warning("Cannot serve /health: %s. Check DAYBOOK_HEALTH_BIND and DAYBOOK_HEALTH_PORT.", cause)
    return None


def _lateness(run: Run) -> float:
    """A run that is queued behind another by choice is not late until its turn has come."""
    return max(0.0, ((run.started_at or run.due) - (run.ready_at or run.due)).total_seconds())
