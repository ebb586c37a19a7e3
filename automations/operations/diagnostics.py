"""How the installation is doing, for `daybook doctor`, the start-up warnings and the metrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, get_args

from automations.model.ports import Agenda
from automations.model.workspace.connectors import Authorization, Connector
from automations.model.workspace.datasets import Dataset
from automations.model.workspace.webhooks import Hook
from automations.operations import presence
from automations.store import layout, snapshot, vault
from automations.store.context import Service
from automations.store.files import WITNESS, FileStore, ForeignStore
from automations.support.errors import Failure, NotFound
from automations.support.values import new_id

MIN_REDIS = 7
FULL = 0.8  # of maxmemory: rewriting the append-only file needs room too
BEHIND_SECONDS = 60  # work is normally taken within a second, and a dead worker's within twenty
SEALING = (Authorization, Connector, Dataset, Hook)  # the records that hold a secret


@dataclass(frozen=True)
class Diagnosis:
    check: str
    status: Literal["ok", "skipped", "warning", "failed"]
    detail: str
    fix: str | None = None


@dataclass(frozen=True)
class Queue:
    waiting: int  # due, and not taken by any worker
    oldest_seconds: float


async def writable(service: Service) -> None:
    """A Redis that is full, or a replica, still answers reads while no work can be done."""
    await service.store.write(lambda tx: layout.HEALTH_PROBE.set(tx, 1, kept=timedelta(seconds=1)))


async def redis(service: Service) -> list[Diagnosis]:
    facts = await service.store.server_facts()
    if "aof_enabled" not in facts:
        fix = "Make sure that it has appendonly yes and maxmemory-policy noeviction."
        return [Diagnosis("redis", "warning", "Redis answers, but does not tell its settings.", fix)]
    return [_server(facts), _persistence(facts), _eviction(facts), _memory(facts)]


async def processes(service: Service) -> dict[presence.Process, int]:
    return {kind: await presence.alive(service, kind) for kind in get_args(presence.Process)}


async def queues(service: Service) -> dict[Agenda, Queue]:
    now, agendas = service.clock().timestamp(), get_args(Agenda)
    firsts = await service.store.earliest([(agenda, 0.0) for agenda in agendas])
    return {
        agenda: Queue(
            await layout.agenda(agenda).size(service.store, high=now),
            max(0.0, now - (first or now)),
        )
        for agenda, first in zip(agendas, firsts, strict=True)
    }


async def process_health(service: Service, wanted: Sequence[presence.Process]) -> list[Diagnosis]:
    """Whether these processes are alive, and keep up."""
    alive, findings = await processes(service), []
    for kind in wanted:
        if alive[kind]:
            findings.append(Diagnosis(kind, "ok", f"{alive[kind]} running."))
        else:
            detail = f"No {kind} has been heard from in {presence.SILENT_SECONDS} s."
            findings.append(Diagnosis(kind, "failed", detail, f"Start `daybook serve`, or `daybook {kind}`."))
    waiting = {agenda: queue for agenda, queue in (await queues(service)).items() if queue.waiting}
    detail = "; ".join(f"{name}: {q.waiting:,}, for {q.oldest_seconds:.0f} s" for name, q in waiting.items())
    if any(queue.oldest_seconds > BEHIND_SECONDS for queue in waiting.values()):
        fix = "Start a scheduler and a worker. If they run, add a worker or raise DAYBOOK_CONCURRENCY."
        return [*findings, Diagnosis("queues", "warning", f"Work is waiting. {detail}.", fix)]
    return [*findings, Diagnosis("queues", "ok", f"{detail}." if detail else "Nothing is waiting.")]


async def files_work(files: FileStore) -> Diagnosis:
    key = f"{WITNESS}/trial-{new_id()}"
    try:
        await files.put(key, b"trial")
        await files.get(key)
        await files.delete(key)
    except (Failure, NotFound) as error:
        fix = "Check the folder's permissions and space, or the bucket and the AWS_ settings."
        return Diagnosis("files", "failed", str(error), fix)
    return Diagnosis(
        "files", "ok", f"A file was written, read and deleted in {files.folder or 'the bucket'}."
    )


async def files_shared(service: Service, *, settle: bool) -> Diagnosis:
    """Whether this file store is the workspace's. With `settle`, it becomes that if there is none yet."""
    try:
        if not await service.files.require_own(settle=settle):
            return Diagnosis("shared files", "skipped", "No process has run on this Redis yet.")
    except ForeignStore:
        return Diagnosis("shared files", "failed", ForeignStore.CAUSE, ForeignStore.FIX)
    except Failure as failure:
        return Diagnosis("shared files", "failed", str(failure), "Repair the file store first.")
    return Diagnosis("shared files", "ok", "This is the workspace's file store.")


async def secrets(service: Service) -> Diagnosis:
    sealed = []
    for kind in SEALING:
        if keys := await snapshot.keys_from(service.store, layout.record_key(kind, "")):
            for raw in filter(None, await service.store.strings(keys)):
                sealed += vault.sealed_in(raw)
    if unreadable := service.vault.unreadable(sealed):
        detail = f"{unreadable} of {len(sealed)} stored secrets cannot be read with this process's key."
        fix = "Give every process the same DAYBOOK_SECRET_KEY: the text of secret.key, if they were saved with that."
        return Diagnosis("secret key", "failed", detail, fix)
    return Diagnosis(
        "secret key", "ok", "Every stored secret can be read." if sealed else "No secret is stored."
    )


def _server(facts: dict[str, Any]) -> Diagnosis:
    valkey = facts.get("valkey_version")
    name = f"Valkey {valkey}" if valkey else f"Redis {facts['redis_version']}"
    if int(str(facts["redis_version"]).partition(".")[0]) < MIN_REDIS:
        return Diagnosis(
            "redis", "failed", f"{name} is too old.", f"Use Redis {MIN_REDIS} or later, or Valkey."
        )
    if facts.get("cluster_enabled") or facts.get("role") == "slave":
        detail = f"{name} is {'in cluster mode' if facts.get('cluster_enabled') else 'a replica'}."
        return Diagnosis(
            "redis", "failed", detail, "Point REDIS_URL at a primary that is not in cluster mode."
        )
    return Diagnosis("redis", "ok", f"{name}.")


def _persistence(facts: dict[str, Any]) -> Diagnosis:
    if not facts["aof_enabled"]:
        detail = "Redis has no append-only file, so a restart loses recent work, and runs can repeat."
        fix = "Run `CONFIG SET appendonly yes` and then `CONFIG REWRITE`, or use the provider's setting."
        return Diagnosis("persistence", "failed", detail, fix)
    if facts.get("aof_last_write_status", "ok") != "ok":
        return Diagnosis("persistence", "failed", "Redis cannot write to its disk.", "Free some space there.")
    if facts.get("appendfsync") == "no":
        detail = "Redis has appendfsync no, so a power cut can lose half a minute of work."
        return Diagnosis("persistence", "warning", detail, "Set appendfsync to always or everysec.")
    return Diagnosis(
        "persistence", "ok", f"Append-only file, with appendfsync {facts.get('appendfsync', 'unknown')}."
    )


def _eviction(facts: dict[str, Any]) -> Diagnosis:
    if (policy := facts.get("maxmemory_policy")) == "noeviction":
        return Diagnosis("eviction", "ok", "Redis never drops a key.")
    return Diagnosis(
        "eviction",
        "failed" if facts.get("maxmemory") else "warning",
        f"Redis has maxmemory-policy {policy}, so it drops Daybook's records when it reaches a memory limit.",
        "Run `CONFIG SET maxmemory-policy noeviction` and then `CONFIG REWRITE`.",
    )


def _memory(facts: dict[str, Any]) -> Diagnosis:
    used, limit = facts["used_memory"], facts.get("maxmemory", 0)
    detail = f"Redis uses {used / 1e6:,.0f} MB" + (f" of {limit / 1e6:,.0f} MB." if limit else ".")
    if limit and used > limit * FULL:
        fix = "Raise maxmemory, or delete automations that you no longer need. A full Redis stops all work."
        return Diagnosis("memory", "failed" if used >= limit else "warning", detail, fix)
    return Diagnosis("memory", "ok", detail)
