"""A unit of work: it commits only if nothing that it read has changed."""

from datetime import datetime, timedelta
from hashlib import sha1
from typing import cast

from pydantic_core import to_json

from automations.model.execution.events import Committed
from automations.model.ports import Agenda
from automations.store import indexes, layout
from automations.store.database import R, Store
from automations.store.structures import PREFIX, Counter, Key, Text
from automations.support.values import Record, new_id

# A large transaction is held as JSON and sent ahead in parts of this many commands, a few megabytes each. As one
# argument it would be copied several times over, both here and in Redis.
PART_COMMANDS = 5_000
PART_SECONDS = 600  # Redis drops the parts of one that never commits


class Transaction:
    """Reads see this transaction's own writes. Every change in it happens at the one time `now`."""

    def __init__(self, store: Store, now: datetime) -> None:
        self.now = now
        self.rings: set[Agenda] = set()
        self.events: list[Committed] = []
        self._store = store
        self._raw: dict[str, bytes | None] = {}
        self._guarded: set[str] = set()
        self._read: dict[str, Record | None] = {}
        self._written: dict[str, tuple[Record | None, timedelta | None]] = {}
        self._removes = False
        self._ceilings: list[tuple[str, str, int]] = []
        self._plans: dict[tuple[Agenda, str], datetime | None] = {}
        self._commands: list[list[str]] = []
        self._parts: list[bytes] = []  # the commands before those

    async def fetch(self, *keys: str | Key) -> None:
        """Read ahead, so that several later reads cost one round trip."""
        names = (key if isinstance(key, str) else key.name for key in keys)
        if missing := [name for name in names if name not in self._raw]:
            self._raw.update(zip(missing, await self._store.reads.submit(missing), strict=True))

    async def get(self, kind: type[R], id: str) -> R | None:
        key = layout.record_key(kind, id)
        if key in self._written:
            return cast(R | None, self._written[key][0])
        if key not in self._read:
            self._read[key] = next(iter(await self._store.parsed(kind, [await self._guard(key)])), None)
        return cast(R | None, self._read[key])

    async def text(self, key: Text) -> str | None:
        """A key's text as it was before this transaction, which commits only if it still is."""
        raw = await self._guard(key.name)
        return None if raw is None else raw.decode()

    async def number(self, counter: Counter) -> int:
        """A counter's value. It may change before the commit, unless `require_at_most` guards it."""
        await self.fetch(counter)
        return int(self._raw[counter.name] or 0)

    async def once(self, name: str, within: timedelta) -> bool:
        """True for only one transaction, until `within` has passed since the name was last used."""
        layout.once(name).set(self, 1, kept=within)
        return await self.text(layout.once(name)) is None

    def require_at_most(self, command: str, key: str, limit: int) -> None:
        self._ceilings.append((command, PREFIX + key, limit))

    def put(self, record: Record, *, kept: timedelta | None = None) -> None:
        self._written[layout.record_key(type(record), record.id)] = (record, kept)

    def remove(self, kind: type[Record], id: str) -> None:
        self._written[layout.record_key(kind, id)] = (None, None)
        self._removes = True

    def do(self, command: str, key: str, *arguments: object) -> None:
        if len(self._commands) == PART_COMMANDS:
            self._parts.append(to_json(self._commands))
            self._commands = []
        self._commands.append([command, PREFIX + key, *map(str, arguments)])

    def plan(self, agenda: Agenda, item: str, at: datetime | None) -> None:
        """Say when an item next needs a worker, or that it does not."""
        self._plans[agenda, item] = at

    def push(self, agenda: Agenda, queue: str, item: str) -> None:
        """Add to a queue: a queue that is on the agenda as one item, so that one worker at a time serves it."""
        layout.queue(agenda, queue).append(self, item)
        layout.agenda(agenda).put(self, queue, self.now.timestamp(), only="new")
        self.rings.add(agenda)

    def pop(self, agenda: Agenda, queue: str, item: str) -> None:
        layout.queue(agenda, queue).remove(self, item)

    async def commit(self) -> bool:
        for (agenda, item), at in self._plans.items():
            self._schedule(agenda, item, at)
        sent: list[str] = []
        for key, (record, kept) in self._written.items():
            self._write(key, record, kept)
            if self._parts:
                sent += await self._send_parts()
        sent += await self._send_parts()
        if not self._commands:
            return True
        unchanged = [(PREFIX + key, _digest(self._raw[key])) for key in self._guarded]
        batch = self._store.removals if self._removes else self._store.commits
        return await batch.submit((unchanged, self._ceilings, self._commands, sent))

    async def _guard(self, key: str) -> bytes | None:
        await self.fetch(key)
        self._guarded.add(key)
        return self._raw[key]

    async def _send_parts(self) -> list[str]:
        keys = []
        while self._parts:
            key = layout.part(new_id()).name
            await self._store.send_ahead(key, self._parts.pop(0), PART_SECONDS, even_if_full=self._removes)
            keys.append(PREFIX + key)
        return keys

    def _schedule(self, agenda: Agenda, item: str, at: datetime | None) -> None:
        if at is None:
            layout.agenda(agenda).remove(self, item)
            return
        layout.agenda(agenda).put(self, item, at.timestamp())
        if at <= self.now:
            self.rings.add(agenda)

    def _write(self, key: str, record: Record | None, kept: timedelta | None) -> None:
        if record is None:
            self.do("DEL", key)
        else:
            # Defaults are written too: a later release may choose others, and a stored spec must not move.
            expiry = ("EX", int(kept.total_seconds())) if kept else ()
            self.do("SET", key, record.model_dump_json(), *expiry)
        before, after = indexes.index_entries(self._read.get(key)), indexes.index_entries(record)
        for index, entry in before - after:
            layout.index(index).remove(self, entry)
        for index, entry in after - before:
            layout.index(index).put(self, entry, 0)


def _digest(raw: bytes | None) -> str:
    return sha1(raw, usedforsecurity=False).hexdigest() if raw is not None else ""
