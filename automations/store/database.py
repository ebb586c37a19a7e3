"""The connection to Redis, and everything that only reads or leases."""

import asyncio
import itertools
import logging
import random
import secrets
import ssl
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from importlib.resources import files
from itertools import islice
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import to_json
from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis
from redis.commands.core import AsyncScript

from automations.model.ports import Agenda
from automations.store import indexes, layout
from automations.store.batching import Batcher
from automations.store.clock import Clock
from automations.store.indexes import SEPARATOR
from automations.store.structures import PREFIX, Key, Stream, Writer
from automations.support.errors import Failure, Invalid, NewerData
from automations.support.values import Record

log = logging.getLogger(__name__)

R = TypeVar("R", bound=Record)

MAX_CONNECTIONS = 32  # requests are batched, so few are in flight
TIMEOUT_SECONDS = 30  # the largest import is one script, and takes several seconds
OPEN_SECONDS = 8  # a command is not kept waiting for minutes by a server that accepts and never answers
CLOCK_SECONDS = 2  # a laptop that wakes has the right time again this soon
RECEIPT_SECONDS = 600
IMPATIENT_RETRIES = 3
RETRY_SECONDS = (0.05, 0.1, 0.2, 0.4)  # the last repeats
LONG_OUTAGE_SECONDS = 5  # leases may have lapsed although their holders are alive
RECOVERY_SECONDS = 2  # for those holders to renew them
UNTRUSTED = (
    "Redis's certificate is not trusted: it is self-signed, expired or for another host. Set "
    "DAYBOOK_REDIS_CERTIFICATE to the file of its authority, or to `unchecked` where there is none, as on Heroku."
)
# Redis refuses with these before it has changed anything, and only for as long as its state lasts.
_PASSING_STATES = (exceptions.OutOfMemoryError, exceptions.ReadOnlyError, exceptions.MasterDownError)
_PASSING_CODES = ("BUSY ", "MISCONF ", "NOREPLICAS ")
_EVEN_IF_FULL = "#!lua flags=allow-oom\n"
_SET_PART = f"{_EVEN_IF_FULL}return redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])"
_LAST = b"\xff"  # sorts after any UTF-8


class _Commands(list[tuple[Any, ...]]):
    def do(self, command: str, key: str, *arguments: object) -> None:
        self.append((command, key, *arguments))


class Store:
    """A `patient` store waits for as long as Redis is away; any other fails within a second or so."""

    def __init__(self, url: str, *, patient: bool) -> None:
        try:
            pool = BlockingConnectionPool.from_url(
                url,
                max_connections=MAX_CONNECTIONS,
                timeout=None,
                protocol=2,
                socket_timeout=TIMEOUT_SECONDS,
                socket_connect_timeout=2,
            )
            pool.make_connection()  # only this finds an option that the client does not know
        except (ValueError, TypeError) as error:
            raise Invalid(f"REDIS_URL is not usable: {error}") from None
        self._redis = Redis.from_pool(pool)
        # What tells it from another workspace's, with no password.
        self.address = " ".join(
            str(pool.connection_kwargs.get(part)) for part in ("host", "port", "path", "db")
        )
        self.outdated = False  # whether it has to be migrated before it is used
        self.clock = Clock()
        self._patient = patient
        self._away = False
        self._steady_at = 0.0
        scripts = files(__package__)
        commit = scripts.joinpath("commit.lua").read_text()
        self._lease = self._redis.register_script(scripts.joinpath("lease.lua").read_text())
        self._allow = self._redis.register_script(scripts.joinpath("allowance.lua").read_text())
        self._beside: set[asyncio.Task[None]] = set()
        self.reads = Batcher(self._read_batch)
        self.commits = Batcher(partial(self._commit_batch, self._redis.register_script(commit)))
        # Deleting is the way out of a full Redis, so a transaction that removes a record is let through.
        self.removals = Batcher(
            partial(self._commit_batch, self._redis.register_script(_EVEN_IF_FULL + commit))
        )

    async def open(self) -> None:
        try:
            async with asyncio.timeout(None if self._patient else OPEN_SECONDS):
                # Reading first lets commands that only read work on a Redis that is full or read-only.
                found, migrating = await self.strings([layout.STORED_FORMAT.name, layout.MIGRATION.name])
                await self._set_clock()
        except TimeoutError:
            raise Failure(
                f"Redis did not answer within {OPEN_SECONDS} s. Check the server, and REDIS_URL."
            ) from None
        stored = int(found or await layout.STORED_FORMAT.get_or_set(self, str(layout.FORMAT)))
        _require_known(stored)
        self.outdated = stored < layout.FORMAT or bool(migrating)
        self.beside(self._keep_clock())

    async def require_known_format(self) -> None:
        """Raises `NewerData` if a later release has migrated the data since this process began."""
        _require_known(int(await layout.STORED_FORMAT.get(self) or layout.FORMAT))

    def strings(self, keys: list[str]) -> asyncio.Future[list[bytes | None]]:
        return self.reads.submit(keys)

    async def parsed(self, kind: type[R], raws: Sequence[bytes | None]) -> list[R]:
        try:
            return [kind.model_validate_json(raw) for raw in raws if raw]
        except ValidationError:
            await self.require_known_format()
            raise

    async def write(self, change: Callable[[Writer], object]) -> None:
        """Writes that need no transaction: they are sent one by one, and each may be sent twice."""
        change(commands := _Commands())
        for command in commands:
            await self.call(*command)

    def beside(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """A task that ends when the store closes, if not before."""
        self._beside.add(task := asyncio.create_task(work))
        task.add_done_callback(self._beside.discard)
        return task

    async def close(self) -> None:
        for task in self._beside:
            task.cancel()
        await asyncio.gather(*self._beside, return_exceptions=True)
        await self.reads.close()
        await self.commits.close()
        await self.removals.close()
        await self._redis.aclose()

    async def server_facts(self) -> dict[str, Any]:
        """Managed services switch CONFIG off, so all but `appendfsync` comes from INFO."""
        facts: dict[str, Any] = {}
        with suppress(Failure):
            facts |= await self.server("INFO")
            facts |= await self.server("CONFIG GET", "appendfsync")
        return facts

    async def steady(self) -> None:
        """After a long outage, wait until other processes have had time to renew their leases."""
        if self._away:
            await self._send(self._redis.ping)
        if (wait := self._steady_at - time.monotonic()) > 0:
            await asyncio.sleep(wait)

    async def call(self, command: str, key: str, *arguments: Any) -> Any:
        """One command on one key, for `structures`. It may be sent twice."""
        return await self._send(lambda: self._redis.execute_command(command, PREFIX + key, *arguments))

    async def send_ahead(self, key: str, part: bytes, seconds: int, *, even_if_full: bool) -> None:
        """A part of a large transaction."""
        if even_if_full:
            await self.server("EVAL", _SET_PART, 1, PREFIX + key, part, seconds)
        else:
            await self.call("SET", key, part, "EX", seconds)

    async def server(self, command: str, *arguments: Any) -> Any:
        """One command, as it is given. It may be sent twice."""
        return await self._send(lambda: self._redis.execute_command(command, *arguments))

    async def together(self, commands: Sequence[Sequence[Any]]) -> None:
        """Several commands as one step, as they are given. It may be taken twice."""
        await self._piped(commands, atomic=True)

    async def get(self, kind: type[R], id: str) -> R | None:
        return next(iter(await self.get_many(kind, [id])), None)

    async def get_many(self, kind: type[R], ids: Sequence[str]) -> list[R]:
        """Those that exist, in the order asked."""
        raws = await self.reads.submit([layout.record_key(kind, id) for id in ids]) if ids else []
        return await self.parsed(kind, raws)

    async def listed(self, index: str, *, after: str | None = None, limit: int = -1) -> list[tuple[str, str]]:
        """A page of an index, by name, as (cursor, id)."""
        start = f"({after}" if after else "-"
        entries = await self.call("ZRANGEBYLEX", layout.index(index).name, start, "+", "LIMIT", 0, limit)
        return [(entry, entry.rpartition(SEPARATOR)[2]) for entry in map(bytes.decode, entries)]

    async def named(self, index: str, *names: str) -> list[str]:
        """The ids listed under exactly these names, in any case."""
        key = PREFIX + layout.index(index).name
        starts = (f"[{indexes.folded(name)}{SEPARATOR}".encode() for name in names)
        found = await self._piped([("ZRANGEBYLEX", key, start, start + _LAST) for start in starts])
        return [entry.decode().rpartition(SEPARATOR)[2] for entries in found for entry in entries]

    async def lease(
        self, agenda: Agenda, now: datetime, until: datetime, *, take: int = 0, renew: Sequence[str] = ()
    ) -> list[str]:
        key = PREFIX + layout.agenda(agenda).name
        # An item that is due again has been released or added anew since its holder last looked. A run is
        # neither, so its lease has merely lapsed, and renewing it saves the run from being started over.
        leased_after = 0 if agenda == "runs" else now.timestamp()
        arguments: list[float | str] = [now.timestamp(), leased_after, until.timestamp(), take, *renew]
        return [item.decode() for item in await self._send(lambda: self._lease([key], arguments))]

    async def allow(self, allowance: Key, ask: Mapping[str, object]) -> tuple[int, float]:
        """How many of the requests may go, and the seconds until the next one could."""
        granted, wait = await self._send(lambda: self._allow([PREFIX + allowance.name], [to_json(ask)]))
        return granted, wait / 1000

    async def earliest(self, wanted: Sequence[tuple[Agenda, float]]) -> list[float | None]:
        """For each agenda, the first time on it after the one given."""
        first = ("+inf", "WITHSCORES", "LIMIT", 0, 1)
        keys = [(PREFIX + layout.agenda(agenda).name, f"({after}") for agenda, after in wanted]
        found = await self._piped([("ZRANGEBYSCORE", *key, *first) for key in keys], withscores=True)
        return [one[0][1] if one else None for one in found]

    async def follow(self, stream: Stream, after: str, *, seconds: float) -> list[tuple[str, bytes]]:
        """A stream's entries after this id, waiting a while if there are none yet."""
        streams = await self._send(
            lambda: self._redis.xread({PREFIX + stream.name: after}, block=int(seconds * 1000))
        )
        return [(id.decode(), fields[b"json"]) for _, entries in streams or [] for id, fields in entries]

    async def _set_clock(self) -> None:
        await self.clock.set_by(lambda: self._send(self._redis.time))

    async def _keep_clock(self) -> None:
        while True:
            await asyncio.sleep(CLOCK_SECONDS)
            with suppress(Failure):
                await self._set_clock()

    async def _read_batch(self, requests: list[list[str]]) -> list[list[bytes | None]]:
        keys = [PREFIX + key for request in requests for key in request]
        values = iter(await self._send(lambda: self._redis.mget(keys)))
        return [list(islice(values, len(request))) for request in requests]

    async def _commit_batch(self, script: AsyncScript, transactions: list[Any]) -> list[bool]:
        receipt = PREFIX + layout.receipt(secrets.token_hex(8)).name
        arguments: list[bytes | int] = [to_json(transactions), RECEIPT_SECONDS, layout.FORMAT]
        keys = [receipt, PREFIX + layout.BACKUP_JOURNAL.name, PREFIX + layout.STORED_FORMAT.name]
        outcomes = await self._send(lambda: script(keys, arguments))
        if isinstance(outcomes, int):
            raise NewerData(outcomes, layout.FORMAT)
        return [outcome == "1" for outcome in outcomes.decode()]

    async def _piped(
        self, commands: Sequence[Sequence[Any]], *, atomic: bool = False, **options: bool
    ) -> list[Any]:
        """The answers to several commands, in one round trip."""

        async def request() -> list[Any]:
            pipeline = self._redis.pipeline(transaction=atomic)
            for command in commands:
                pipeline.execute_command(*command, **options)
            answers = await pipeline.execute(raise_on_error=False)
            for answer in answers:
                if isinstance(answer, Exception):  # the client would quote the command, and hide the code
                    raise answer
            return answers

        answers: list[Any] = await self._send(request)
        return answers

    async def _send(self, request: Callable[[], Awaitable[Any]]) -> Any:
        began = time.monotonic()
        for failures in itertools.count():
            try:
                answer = await _cancellable(request)
            except exceptions.RedisError as error:
                if _is_untrusted(error):
                    raise Failure(UNTRUSTED, permanent=True) from error
                if not _may_pass(error) or (failures >= IMPATIENT_RETRIES and not self._patient):
                    cause = str(error).rstrip(".")
                    raise Failure(f"Cannot use Redis: {cause}. Check the server, and REDIS_URL.") from error
                await self._note_outage(error)
                await asyncio.sleep(
                    RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)] * random.uniform(0.5, 1)
                )
            else:
                break
        if failures and time.monotonic() - began > LONG_OUTAGE_SECONDS:
            self._steady_at = time.monotonic() + RECOVERY_SECONDS
        if failures and self._away:
            self._away = False
            log.info("Redis is back")
        return answer

    async def _note_outage(self, error: exceptions.RedisError) -> None:
        if not self._away:
            self._away = True
            if self._patient:
                log.warning("Waiting for Redis: %s", error)
        if isinstance(error, exceptions.ReadOnlyError):  # after a failover, its address leads elsewhere
            await self._redis.connection_pool.disconnect(inuse_connections=False)


async def _cancellable(request: Callable[[], Awaitable[Any]]) -> Any:
    """The client sends with `wait_for`, which in Python 3.11 drops a cancel that comes just as it ends."""
    task = asyncio.current_task()
    assert task
    cancels = task.cancelling()
    try:
        return await request()
    finally:
        if task.cancelling() > cancels:
            raise asyncio.CancelledError


def _is_untrusted(error: BaseException | None) -> bool:
    return error is not None and (
        isinstance(error, ssl.SSLCertVerificationError) or _is_untrusted(error.__cause__ or error.__context__)
    )


def _may_pass(error: exceptions.RedisError) -> bool:
    if isinstance(error, (exceptions.ConnectionError, exceptions.TimeoutError)):  # LOADING is one of these
        return not isinstance(error, exceptions.AuthenticationError)
    return isinstance(error, _PASSING_STATES) or str(error).startswith(_PASSING_CODES)


def _require_known(stored: int) -> None:
    if stored > layout.FORMAT:
        raise NewerData(stored, layout.FORMAT)
