"""Everything under the key prefix: copied out while work goes on, and put back in one step.

While a copy is made, `commit.lua` notes each key that it changes. Those keys are read again at the end, in
one script, so the copy is the database as it was at that moment, and Redis is never held up for all of it.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from typing import Any, Literal, NamedTuple

from automations.store.database import Store
from automations.store.layout import BACKUP_JOURNAL, BACKUP_LOCK, STORED_FORMAT, TRANSIENT, WITNESS
from automations.store.structures import PREFIX
from automations.support.errors import Failure
from automations.support.values import new_id

Kind = Literal["string", "list", "set", "hash", "zset", "stream", "none"]

KEYS_AT_ONCE = 500  # a few milliseconds of Redis's time
VALUES_AT_ONCE = 1_000  # in one command; an even number, which keeps pairs together
BYTES_AT_ONCE = 4 * 2**20
LOCK_SECONDS = 60  # how long a backup that was killed keeps the next from starting
STAGING = "daybook-restoring:"

# A full Redis is one that badly needs a backup.
_LOCK = """#!lua flags=allow-oom
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])
redis.call('DEL', KEYS[2])
redis.call('SADD', KEYS[2], KEYS[1])
return redis.call('EXPIRE', KEYS[2], ARGV[2])
"""
_RENEW = """#!lua flags=allow-oom
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('EXPIRE', KEYS[2], ARGV[2])
return redis.call('EXPIRE', KEYS[1], ARGV[2])
"""
# With nothing staged, this is a repeat of a request whose answer was lost.
_SWAP = """
local staged = redis.call('KEYS', ARGV[2] .. '*')
if #staged == 0 then return 0 end
for _, key in ipairs(redis.call('KEYS', ARGV[1] .. '*')) do redis.call('UNLINK', key) end
for _, key in ipairs(staged) do redis.call('RENAME', key, ARGV[1] .. string.sub(key, #ARGV[2] + 1)) end
return #staged
"""


class Entry(NamedTuple):
    """One key, without the prefix. A later entry for a key replaces an earlier one, and "none" removes it."""

    key: str
    kind: Kind
    expires: int | None  # in milliseconds since 1970
    values: list[Any]  # as Redis lists them; a stream's are [id, fields]


@asynccontextmanager
async def locked(store: Store) -> AsyncIterator[None]:
    """For as long as a backup takes. Meanwhile nothing is deleted from the file store."""
    keys = (PREFIX + BACKUP_LOCK.name, PREFIX + BACKUP_JOURNAL.name)
    arguments = (len(keys), *keys, new_id(), LOCK_SECONDS)
    if not await store.server("EVAL", _LOCK, *arguments):
        raise Failure(f"Another backup is being made. If it was killed, try again in {LOCK_SECONDS} s.")

    async def renew() -> None:
        while True:
            await asyncio.sleep(LOCK_SECONDS / 6)
            with suppress(Failure):
                await store.server("EVAL", _RENEW, *arguments)

    renewing = asyncio.create_task(renew())
    try:
        yield
        if not await store.server("EVAL", _RENEW, *arguments):
            raise _interrupted()
    finally:
        renewing.cancel()
        with suppress(Failure):
            if await store.server("EVAL", _RENEW, *arguments):
                await store.server("DEL", *keys)


async def entries(store: Store) -> AsyncIterator[list[Entry]]:
    """Call it inside `locked`."""
    script = files(__package__).joinpath("read.lua").read_text()
    async for keys in scanned(store):
        yield _entries(await store.server("EVAL", script, len(keys), *keys))
    changed = await store.server("EVAL", script, 0, PREFIX + BACKUP_JOURNAL.name)
    if changed is None:
        raise _interrupted()
    await store.write(BACKUP_JOURNAL.delete)
    yield _entries(changed)


async def scanned(store: Store, pattern: str = f"{PREFIX}*") -> AsyncIterator[list[bytes]]:
    cursor = None
    while cursor != 0:
        cursor, keys = await store.server("SCAN", cursor or 0, "MATCH", pattern, "COUNT", KEYS_AT_ONCE)
        if keys:
            yield keys


async def keys_from(store: Store, start: str) -> list[str]:
    """The keys that begin this way, in order and without the prefix."""
    found = {key async for keys in scanned(store, f"{PREFIX}{start}*") for key in keys}
    return sorted(key.decode().removeprefix(PREFIX) for key in found)


async def is_empty(store: Store) -> bool:
    blank = tuple((PREFIX + name).encode() for name in (*TRANSIENT, STORED_FORMAT.name, WITNESS.name))
    async for keys in scanned(store):
        if not all(key.startswith(blank) for key in keys):
            return False
    return True


@asynccontextmanager
async def replacing(store: Store, given: Iterable[Entry], now: int) -> AsyncIterator[None]:
    """Load these beside what is there, and put them in its place if the block ends well."""
    await _unstage(store)
    try:
        commands: list[list[Any]] = []
        size = 0
        for entry in given:
            commands += _commands(entry, now)
            size += sum(map(len, entry.values))
            if len(commands) >= KEYS_AT_ONCE or size >= BYTES_AT_ONCE:
                await store.together(commands)
                commands, size = [], 0
        await store.together(commands)
        yield
        await store.server("EVAL", _SWAP, 0, PREFIX, STAGING)
    finally:
        with suppress(Failure):
            await _unstage(store)


async def _unstage(store: Store) -> None:
    async for keys in scanned(store, f"{STAGING}*"):
        await store.server("UNLINK", *keys)


def _commands(entry: Entry, now: int) -> Iterator[list[Any]]:
    key, values = _bytes(STAGING + entry.key), _bytes(entry.values)
    yield ["DEL", key]
    if entry.kind == "stream":
        yield from (["XADD", key, id, *fields] for id, fields in values)
    elif entry.kind != "none":
        command = {"string": "SET", "list": "RPUSH", "set": "SADD", "hash": "HSET", "zset": "ZADD"}[
            entry.kind
        ]
        if entry.kind == "zset":  # it is read as member and score, and written as score and member
            values.reverse()
        for start in range(0, len(values), VALUES_AT_ONCE):
            yield [command, key, *values[start : start + VALUES_AT_ONCE]]
    if entry.expires is not None:
        yield ["PEXPIRE", key, entry.expires - now]


def _entries(answer: list[Any]) -> list[Entry]:
    found = (
        Entry(_text(key).removeprefix(PREFIX), _text(kind), expires if expires > 0 else None, _text(values))
        for key, kind, expires, values in answer
    )
    return [entry for entry in found if not entry.key.startswith(TRANSIENT)]


def _text(value: Any) -> Any:
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else list(map(_text, value))


def _bytes(value: Any) -> Any:
    return value.encode(errors="surrogateescape") if isinstance(value, str) else list(map(_bytes, value))


def _interrupted() -> Failure:
    return Failure("The backup was out of touch with Redis for too long to be consistent. Make it again.")
