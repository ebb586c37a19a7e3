"""The index of one workspace on one host: a folder that all its processes share, and that any of them can rebuild.

It holds no text, only where each passage is, hashes of its words and its vectors. Its methods block.
"""

import json
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from automations.notebooks.search import ranking
from automations.notebooks.search.embedding import Vectors
from automations.notebooks.search.keywords import Keywords, Owner, Scope, terms
from automations.notebooks.search.passages import Passages
from automations.notebooks.search.vectors import VectorTable
from automations.support.errors import Failure

CANDIDATES = 200  # from each method; a passage below this in both does not reach the top
# A passage with no entry is a free row. `waiting` is how many of an entry's passages have no vector yet.
_TABLES = """
CREATE TABLE IF NOT EXISTS notebooks (id TEXT PRIMARY KEY, revision BLOB);
CREATE TABLE IF NOT EXISTS entries (id TEXT PRIMARY KEY, notebook TEXT, stamp TEXT, at REAL, waiting INTEGER);
CREATE INDEX IF NOT EXISTS stamps ON entries (notebook, id, stamp);
CREATE INDEX IF NOT EXISTS unembedded ON entries (at, notebook, waiting) WHERE waiting;
CREATE TABLE IF NOT EXISTS passages (row INTEGER PRIMARY KEY, entry TEXT, position INTEGER, meaning BLOB);
CREATE INDEX IF NOT EXISTS of_entry ON passages (entry, position);
PRAGMA secure_delete = ON;
"""
_GIVEN = "(SELECT value FROM json_each(?))"


class Damaged(Failure):
    """The index has been emptied, so that trying again rebuilds it."""


@dataclass(frozen=True)
class Entry:
    """A document or a note."""

    owner: Owner
    stamp: str  # changes whenever its text does
    title: str  # its words find every passage
    passages: Passages


class Found(NamedTuple):
    entry: str
    position: int


class Waiting(NamedTuple):
    entry: str
    notebook: str
    stamp: str
    passages: int


class Index:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._data = folder / "data"
        self._unfinished = self._data / "unfinished"  # there while its parts may disagree
        self._vectors = VectorTable(self._data)

    def revisions(self) -> dict[str, bytes | None]:
        """Of each notebook that it has anything of. None for one that it has only in part."""
        with self._opened() as tables:
            return dict(tables.execute("SELECT id, revision FROM notebooks"))

    def stamps(self, notebook: str) -> dict[str, str]:
        with self._opened() as tables:
            return dict(tables.execute("SELECT id, stamp FROM entries WHERE notebook = ?", [notebook]))

    def waiting(self, notebooks: Collection[str], most: int) -> list[Waiting]:
        """Entries without vectors, newest first."""
        query = "SELECT id, notebook, stamp, waiting FROM entries INDEXED BY unembedded "
        query += f"WHERE waiting AND notebook IN {_GIVEN} ORDER BY at DESC LIMIT ?"
        with self._opened() as tables:
            return [Waiting(*row) for row in tables.execute(query, [json.dumps([*notebooks]), most])]

    def change(self, notebook: str, removed: Sequence[str], added: Sequence[Entry]) -> None:
        """`settle` has to follow the last of them. What is added is not there, or is among what is removed."""
        words = [[terms(f"{entry.title}\n{text}") for text in entry.passages.texts] for entry in added]
        with self._changing() as tables:
            tables.execute("REPLACE INTO notebooks VALUES (?, NULL)", [notebook])
            self._vectors.clear(_rows_of(tables, removed))
            gone = [json.dumps(removed)]
            tables.execute(f"UPDATE passages SET entry = NULL, meaning = NULL WHERE entry IN {_GIVEN}", gone)
            tables.execute(f"DELETE FROM entries WHERE id IN {_GIVEN}", gone)
            rows = [_place(tables, entry) for entry in added]
            self._give_vectors(tables, added)
            placed = list(zip((entry.owner for entry in added), rows, words, strict=True))
            parts = ((owner, *part) for owner, own, texts in placed for part in zip(own, texts, strict=True))
            Keywords(self._data / "passages").change(removed, parts)
            wholes = ((owner, own[0], list(chain(*texts))) for owner, own, texts in placed)
            Keywords(self._data / "wholes").change(removed, wholes)

    def settle(self, notebook: str, revision: bytes | None, entries: int) -> None:
        """It now has this revision of the notebook, or nothing if that has none."""
        with self._opened() as tables, tables:
            if tables.execute("SELECT count(*) FROM entries WHERE notebook = ?", [notebook]).fetchone() != (
                entries,
            ):
                raise ValueError("it was emptied while it was being filled")
            tables.execute("REPLACE INTO notebooks VALUES (?, ?)", [notebook, revision])
            tables.execute("DELETE FROM notebooks WHERE id = ? AND revision IS NULL", [notebook])

    def embed(self, entries: Sequence[Entry]) -> None:
        """Take the vectors of those that have not changed meanwhile."""
        with self._changing() as tables:
            query = f"SELECT id, stamp FROM entries WHERE id IN {_GIVEN}"
            stamps = dict(tables.execute(query, [json.dumps([entry.owner.id for entry in entries])]))
            self._give_vectors(tables, [one for one in entries if stamps.get(one.owner.id) == one.stamp])

    def find(self, query: str, vector: Vectors | None, scope: Scope, limit: int) -> list[Found]:
        """The best passages in scope. Without a vector, by keywords alone."""
        depth = max(CANDIDATES, limit)
        with self._opened() as tables:
            words = Keywords(self._data / "passages").best(query, depth, scope)
            wholes = Keywords(self._data / "wholes").best(query, depth, scope)
            rows = set(words)
            if vector is not None:
                only = None if scope.only is None else _rows_of(tables, scope.only)
                rows.update(
                    self._vectors.nearest(vector, depth, scope, only, _rows_of(tables, scope.without))
                )
            found, candidates = [], []
            query = f"SELECT row, entry, position, meaning FROM passages WHERE row IN {_GIVEN}"
            for row, entry, position, meaning in tables.execute(query, [json.dumps([*rows])]):
                meaning = (
                    np.frombuffer(meaning, np.int8).reshape(-1, len(vector))
                    if meaning and vector is not None
                    else None
                )
                found.append(Found(entry, position))
                candidates.append(ranking.Candidate(entry, words.get(row, 0), meaning))
            embedded = {one.entry for one in candidates if one.meaning is not None}
            documents = {
                entry: ranking.Whole(
                    wholes.get(own[0], 0),
                    self._vectors.mean(own, len(vector))
                    if vector is not None and entry in embedded
                    else None,
                )
                for entry, own in _rows_by_entry(tables, {one.entry for one in found}).items()
                if len(own) > 1
            }
        return [found[at] for at in ranking.order(vector, candidates, documents)[:limit]]

    def _give_vectors(self, tables: sqlite3.Connection, entries: Iterable[Entry]) -> None:
        embedded = {entry.owner.id: entry for entry in entries if entry.passages.meanings}
        given = [
            (row, embedded[id].owner, meaning)
            for id, rows in _rows_by_entry(tables, embedded).items()
            for row, meaning in zip(rows, embedded[id].passages.meanings or (), strict=True)
        ]
        self._vectors.put(given)
        tables.executemany(
            "UPDATE passages SET meaning = ? WHERE row = ?", [(m.tobytes(), row) for row, _, m in given]
        )
        tables.execute(f"UPDATE entries SET waiting = 0 WHERE id IN {_GIVEN}", [json.dumps([*embedded])])

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """Open the index afresh, which takes a millisecond, since another process may have changed or emptied
        it.
        """
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.folder / "use.lock", poll_interval=0.005):
            try:
                if self._unfinished.exists():
                    raise ValueError("a change to it was cut short")
                self._data.mkdir(exist_ok=True)
                (self.folder / "used").touch()
                with closing(sqlite3.connect(self._data / "tables")) as tables:
                    tables.executescript(_TABLES)
                    yield tables
            except (sqlite3.DatabaseError, ValueError, IndexError) as error:  # tantivy's are ValueErrors
                shutil.rmtree(self._data)
                raise Damaged(f"The search index in {self.folder} could not be used: {error}") from error

    @contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        with self._opened() as tables:
            self._unfinished.touch()
            with tables:
                yield tables
            self._unfinished.unlink()


def _place(tables: sqlite3.Connection, entry: Entry) -> list[int]:
    owner, count = entry.owner, len(entry.passages.texts)
    tables.execute(
        "INSERT INTO entries VALUES (?, ?, ?, ?, ?)", [owner.id, owner.notebook, entry.stamp, owner.at, count]
    )
    free: list[Any] = [
        row for (row,) in tables.execute("SELECT row FROM passages WHERE entry IS NULL LIMIT ?", [count])
    ]
    return [
        tables.execute("REPLACE INTO passages VALUES (?, ?, ?, NULL)", [row, owner.id, position]).lastrowid
        or 0
        for position, row in enumerate(free + [None] * (count - len(free)))
    ]


def _rows_by_entry(tables: sqlite3.Connection, entries: Iterable[str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    query = f"SELECT entry, row FROM passages WHERE entry IN {_GIVEN} ORDER BY entry, position"
    for entry, row in tables.execute(query, [json.dumps([*entries])]):
        rows[entry].append(row)
    return rows


def _rows_of(tables: sqlite3.Connection, entries: Iterable[str]) -> list[int]:
    return list(chain(*_rows_by_entry(tables, entries).values()))
