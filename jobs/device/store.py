"""A device's records, in one SQLite file that any number of its processes share."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from automations.device.records import AuditEntry, DeviceAutomation, DeviceRun, Preferences, Project
from automations.support.errors import Failure
from automations.support.values import Record

R = TypeVar("R", bound=Record)

FORMAT = 1
BUSY_SECONDS = 30  # every write takes milliseconds, so only a stopped process holds the file this long
RUNS_KEPT = 200  # for each automation: over six months of a daily one
AUDIT_KEPT = 20_000

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS records (
    kind TEXT, id TEXT, parent TEXT, wake REAL, body TEXT NOT NULL, PRIMARY KEY (kind, id)
);
CREATE INDEX IF NOT EXISTS by_parent ON records (parent) WHERE parent IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_wake ON records (wake) WHERE wake IS NOT NULL;
CREATE TABLE IF NOT EXISTS audit (number INTEGER PRIMARY KEY, body TEXT NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Store:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._explained():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():  # closing any descriptor of the file would drop this process's locks on it
                path.touch(mode=0o600)
            self._db = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
            self._db.execute("PRAGMA secure_delete = ON")  # a key must be gone after signing out
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise Failure(f"{path} was written by a newer Daybook. Upgrade this one.", permanent=True)
            if not version:
                self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """One writer at a time across processes, which is what makes a firing happen once. It may be nested."""
        if self._db.in_transaction:
            yield
            return
        self._sql("BEGIN IMMEDIATE")
        try:
            yield
            self._sql("COMMIT")
        finally:
            self._db.rollback()

    def get(self, kind: type[R], id: str | None) -> R | None:
        return next(iter(self._read(kind, "id = ?", id)), None)

    def put(self, record: Record) -> None:
        parent = record.automation if isinstance(record, DeviceRun) else None
        self._sql(
            "INSERT INTO records VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET wake = excluded.wake, body = excluded.body",
            *(type(record).__name__, record.id, parent, _wake(record), record.model_dump_json()),
        )

    def remove(self, automation: DeviceAutomation) -> None:
        self._sql("DELETE FROM records WHERE parent = ?", automation.id)
        self._sql("DELETE FROM records WHERE kind = ? AND id = ?", DeviceAutomation.__name__, automation.id)

    def preferences(self) -> Preferences:
        return self.get(Preferences, "device") or Preferences()

    def prefer(self, **changes: Any) -> None:
        with self.transaction():
            self.put(self.preferences().but(**changes))

    def projects(self) -> list[Project]:
        return self._read(Project, "1 ORDER BY rowid")

    def automations(self) -> list[DeviceAutomation]:
        return sorted(self._read(DeviceAutomation, "1"), key=lambda one: (one.name.casefold(), one.id))

    def awake(self, now: datetime) -> list[DeviceAutomation]:
        """The automations that are due, or have a run in progress or waiting."""
        return self._read(DeviceAutomation, "wake <= ? ORDER BY wake, rowid", now.timestamp(), indexed=True)

    def anything_to_do(self) -> bool:
        return bool(self._sql("SELECT 1 FROM records WHERE wake IS NOT NULL LIMIT 1"))

    def runs(self, automation: str, limit: int) -> list[DeviceRun]:
        """Newest first."""
        return self._read(
            DeviceRun, "parent = ? ORDER BY rowid DESC LIMIT ?", automation, limit, indexed=True
        )

    def trim_runs(self, automation: DeviceAutomation) -> None:
        kept = (*automation.active, *automation.waiting)
        self._sql(
            "DELETE FROM records WHERE rowid IN "
            "(SELECT rowid FROM records WHERE parent = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?) "
            f"AND id NOT IN ({', '.join('?' * len(kept))})",
            *(automation.id, RUNS_KEPT, *kept),
        )

    def log(self, entry: AuditEntry) -> None:
        with self.transaction():
            self._sql("INSERT INTO audit (body) VALUES (?)", entry.model_dump_json())
            self._sql("DELETE FROM audit WHERE number <= last_insert_rowid() - ?", AUDIT_KEPT)

    def audit(self, limit: int) -> list[AuditEntry]:
        """Newest first."""
        rows = self._sql("SELECT body FROM audit ORDER BY number DESC LIMIT ?", limit)
        return [AuditEntry.model_validate_json(body) for (body,) in rows]

    def _read(self, kind: type[R], where: str, *values: object, indexed: bool = False) -> list[R]:
        # The plus sign keeps SQLite off the primary key, when `where` has a narrower index.
        query = f"SELECT body FROM records WHERE {'+' * indexed}kind = ? AND {where}"
        return [kind.model_validate_json(body) for (body,) in self._sql(query, kind.__name__, *values)]

    def _sql(self, query: str, *values: object) -> list[Any]:
        with self._explained():
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise Failure(f"This device's records in {self._path} cannot be used: {error}.") from error


def _wake(record: Record) -> float | None:
    if not isinstance(record, DeviceAutomation):
        return None
    if record.active or record.waiting:
        return 0
    return record.next_run.timestamp() if record.next_run else None
