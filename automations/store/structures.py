"""Redis's data types as typed keys. Features use these, and never spell a command.

A read takes the store. A write takes a transaction, or the writer that `Store.write` lends.
"""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass
from datetime import timedelta
from math import inf
from typing import Any, Generic, Literal, Protocol, TypeVar

from automations.support.values import Frozen

PREFIX = "daybook:"

V = TypeVar("V", bound=Frozen)


class Reader(Protocol):
    def call(self, command: str, key: str, *arguments: Any) -> Awaitable[Any]: ...

    def strings(self, keys: list[str]) -> asyncio.Future[list[bytes | None]]: ...


class Writer(Protocol):
    def do(self, command: str, key: str, *arguments: object) -> None: ...


class Guarded(Writer, Protocol):
    def require_at_most(self, command: str, key: str, limit: int) -> None: ...


@dataclass(frozen=True)
class Key:
    name: str  # without the prefix

    async def exists(self, store: Reader) -> bool:
        return bool(await store.call("EXISTS", self.name))

    def delete(self, tx: Writer) -> None:
        tx.do("DEL", self.name)

    def expire(self, tx: Writer, after: timedelta) -> None:
        tx.do("EXPIRE", self.name, int(after.total_seconds()))

    def expire_within(self, tx: Writer, most: timedelta) -> None:
        """Never puts off an expiry that it already has."""
        tx.do("EXPIRE", self.name, int(most.total_seconds()), "LT")


class Text(Key):
    async def get(self, store: Reader) -> str | None:
        """Reads made in one turn of the event loop share a round trip."""
        (raw,) = await store.strings([self.name])
        return None if raw is None else raw.decode()

    async def get_or_set(self, store: Reader, value: str) -> str:
        # The client would turn the answer to SET with GET into true or false.
        return value if await store.call("SET", self.name, value, "NX") else await self.get(store) or value

    def set(self, tx: Writer, value: object, *, kept: timedelta | None = None) -> None:
        tx.do("SET", self.name, value, *(("EX", int(kept.total_seconds())) if kept else ()))

    def replace(self, tx: Writer, value: str) -> None:
        """Keeps its expiry."""
        tx.do("SET", self.name, value, "XX", "KEEPTTL")


class Counter(Key):
    async def get(self, store: Reader) -> int:
        (raw,) = await store.strings([self.name])
        return int(raw or 0)

    def add(self, tx: Writer, amount: int) -> None:
        tx.do("INCRBY", self.name, amount)

    def require_at_most(self, tx: Guarded, limit: int) -> None:
        """The transaction is tried again if the counter is higher when it commits."""
        tx.require_at_most("GET", self.name, limit)


class Set(Key):
    async def members(self, store: Reader) -> list[str]:
        return sorted(_texts(await store.call("SMEMBERS", self.name)))

    async def has(self, store: Reader, member: str) -> bool:
        return bool(await store.call("SISMEMBER", self.name, member))

    async def some(self, store: Reader, most: int) -> list[str]:
        return _texts(await store.call("SRANDMEMBER", self.name, most))

    def add(self, tx: Writer, *members: str) -> None:
        if members:
            tx.do("SADD", self.name, *members)

    def remove(self, tx: Writer, *members: str) -> None:
        if members:
            tx.do("SREM", self.name, *members)

    def add_all_of(self, tx: Writer, other: "Set") -> None:
        tx.do("SUNIONSTORE", self.name, PREFIX + self.name, PREFIX + other.name)


class Queue(Key):
    """A list of texts, served from its front."""

    async def size(self, store: Reader) -> int:
        return int(await store.call("LLEN", self.name))

    async def first(self, store: Reader) -> str | None:
        raw = await store.call("LINDEX", self.name, 0)
        return raw.decode() if raw else None

    def append(self, tx: Writer, item: str) -> None:
        tx.do("RPUSH", self.name, item)

    def remove(self, tx: Writer, item: str) -> None:
        tx.do("LREM", self.name, 1, item)

    def drop_first(self, tx: Writer, count: int) -> None:
        tx.do("LTRIM", self.name, count, -1)

    def require_at_most(self, tx: Guarded, size: int) -> None:
        tx.require_at_most("LLEN", self.name, size)


@dataclass(frozen=True)
class List(Queue, Generic[V]):
    """A list of values. A history is kept newest first."""

    kind: type[V]
    exclude_none: bool = False

    async def between(self, store: Reader, first: int = 0, last: int = -1) -> list[V]:
        """By position, with both ends. A negative one counts from the back."""
        raws = await store.call("LRANGE", self.name, first, last)
        return [self.kind.model_validate_json(raw) for raw in raws]

    def prepend(self, tx: Writer, *values: V, keep: int | None = None) -> None:
        tx.do("LPUSH", self.name, *map(self._json, reversed(values)))
        if keep:
            tx.do("LTRIM", self.name, 0, keep - 1)

    async def written(self, store: Reader) -> list[tuple[str, V]]:
        """Each value with its text, which is what `remove` takes."""
        raws = await store.call("LRANGE", self.name, 0, -1)
        return [(raw.decode(), self.kind.model_validate_json(raw)) for raw in raws]

    def prepend_if_present(self, tx: Writer, value: V, *, keep: int) -> None:
        tx.do("LPUSHX", self.name, self._json(value))
        tx.do("LTRIM", self.name, 0, keep - 1)

    def replace(self, tx: Writer, old: V, new: V) -> None:
        tx.do("LINSERT", self.name, "AFTER", self._json(old), self._json(new))
        tx.do("LREM", self.name, -1, self._json(old))

    def _json(self, value: V) -> str:
        return value.model_dump_json(exclude_none=self.exclude_none)


class SortedSet(Key):
    """Members in the order of their scores, which are mostly times in Unix seconds."""

    async def size(self, store: Reader, low: float = -inf, high: float = inf) -> int:
        return int(await store.call("ZCOUNT", self.name, low, high))

    async def between(self, store: Reader, low: float = -inf, high: float = inf) -> list[str]:
        """Lowest first, with both ends."""
        return _texts(await store.call("ZRANGEBYSCORE", self.name, low, high))

    async def highest(self, store: Reader, *, offset: int = 0, limit: int | None = None) -> list[str]:
        last = -1 if limit is None else offset + limit - 1
        return _texts(await store.call("ZREVRANGE", self.name, offset, last))

    async def score(self, store: Reader, member: str) -> float | None:
        score = await store.call("ZSCORE", self.name, member)
        return None if score is None else float(score)

    async def raised_by(self, store: Reader, member: str, amount: float) -> float:
        """A write that has to be answered, and so cannot be part of a transaction."""
        return float(await store.call("ZINCRBY", self.name, amount, member))

    def put(
        self,
        tx: Writer,
        member: str,
        score: float,
        *,
        only: Literal["new", "present", "higher"] | None = None,
    ) -> None:
        flags = {None: (), "new": ("NX",), "present": ("XX",), "higher": ("GT",)}[only]
        tx.do("ZADD", self.name, *flags, score, member)

    def raise_by(self, tx: Writer, member: str, amount: float) -> None:
        tx.do("ZINCRBY", self.name, amount, member)

    def remove(self, tx: Writer, member: str) -> None:
        tx.do("ZREM", self.name, member)

    def drop_up_to(self, tx: Writer, score: float) -> None:
        tx.do("ZREMRANGEBYSCORE", self.name, "-inf", score)

    def keep_highest(self, tx: Writer, count: int) -> None:
        tx.do("ZREMRANGEBYRANK", self.name, 0, -count - 1)


class Hash(Key):
    async def get(self, store: Reader, field: str) -> str | None:
        return (await self.get_many(store, [field]))[0]

    async def get_many(self, store: Reader, fields: list[str]) -> list[str | None]:
        raws = await store.call("HMGET", self.name, *fields) if fields else []
        return [None if raw is None else raw.decode() for raw in raws]

    async def fields(self, store: Reader) -> list[str]:
        return _texts(await store.call("HKEYS", self.name))

    async def items(self, store: Reader) -> dict[str, str]:
        found = await store.call("HGETALL", self.name)
        return {field.decode(): value.decode() for field, value in found.items()}

    def set(self, tx: Writer, field: str, value: object) -> None:
        tx.do("HSET", self.name, field, value)

    def add(self, tx: Writer, field: str, amount: int) -> None:
        tx.do("HINCRBY", self.name, field, amount)

    def remove(self, tx: Writer, field: str) -> None:
        tx.do("HDEL", self.name, field)


class Stream(Key):
    """`Store.follow` reads it."""

    async def entries(self, store: Reader) -> list[tuple[str, bytes]]:
        return [
            (id.decode(), fields[b"json"]) for id, fields in await store.call("XRANGE", self.name, "-", "+")
        ]

    def remove(self, tx: Writer, id: str) -> None:
        tx.do("XDEL", self.name, id)

    def append(self, tx: Writer, value: Frozen, *, keep: int) -> None:
        tx.do("XADD", self.name, "MAXLEN", "~", keep, "*", "json", value.model_dump_json())


def _texts(raws: list[bytes]) -> list[str]:
    return [raw.decode() for raw in raws]
