"""One process's index: a cache of stored passages, changed an entry at a time. Its methods block."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from automations.notebooks.search import ranking
from automations.notebooks.search.embedding import Meaning, Vectors, unit
from automations.notebooks.search.keywords import Keywords
from automations.notebooks.search.passages import Passages

CANDIDATES = 200  # from each method; a passage below this in both does not reach the top


@dataclass(frozen=True)
class Entry:
    """A source or a note."""

    id: str
    notebook: str
    title: str  # its words find every passage
    passages: Passages
    automation: str = ""  # that wrote it


@dataclass(frozen=True)
class Scope:
    notebooks: Sequence[str]
    only: Collection[str] | None = None  # entries
    without_automation: str | None = None
    without: Collection[str] = ()  # entries


class Found(NamedTuple):
    entry: str
    position: int
    text: str
    meaning: Meaning | None


class Index:
    def __init__(self) -> None:
        self._lock = Lock()
        self._keywords = Keywords()
        self._rows: dict[str, list[int]] = {}
        self._held: list[Found] = []  # by row
        self._free: list[int] = []
        self._written: dict[str, set[str]] = defaultdict(set)
        self._codes: dict[str, int] = {}
        self._notebooks = np.zeros(0, np.int32)  # by row; 0 for a free one
        self._embedded = np.zeros(0, np.bool_)
        self._vectors: Vectors = np.zeros((0, 0), np.float32)

    def change(self, removed: Iterable[str], added: Sequence[Entry]) -> None:
        """An entry that is added again replaces itself."""
        with self._lock:
            gone = [id for id in {*removed, *(entry.id for entry in added)} if id in self._rows]
            for id in gone:
                rows = self._rows.pop(id)
                self._notebooks[rows] = 0
                self._free += rows
            for entry in added:
                self._place(entry)
            self._keywords.change(
                gone,
                (
                    (entry.notebook, entry.id, row, f"{entry.title}\n{self._held[row].text}")
                    for entry in added
                    for row in self._rows[entry.id]
                ),
            )

    def find(self, query: str, vector: Vectors | None, scope: Scope, limit: int) -> list[Found]:
        """The best passages in scope. Without a vector, by keywords alone."""
        with self._lock:
            without = [*self._written.get(scope.without_automation or "", ()), *scope.without]
            only = None if scope.only is None else list(scope.only)
            depth = max(CANDIDATES, limit)
            words = self._keywords.best(query, depth, notebooks=scope.notebooks, only=only, without=without)
            rows = list(words)
            allowed = np.flatnonzero(self._allowed(scope, without) & self._embedded)
            if vector is not None and len(allowed):
                rows = sorted({*rows, *self._nearest(vector, allowed, depth)})
                coverage = np.array([words.get(row, 0) for row in rows], np.float32)
                scores = ranking.scores(vector, coverage, [self._held[row].meaning for row in rows])
                rows = [rows[at] for at in np.argsort(-scores, kind="stable")]
            return [self._held[row] for row in rows[:limit]]

    def _nearest(self, vector: Vectors, allowed: NDArray[np.intp], count: int) -> list[int]:
        if len(allowed) > count:
            # Not BLAS: its threads spin, and on a busy machine they wait for each other.
            cosines = np.einsum("ij,j->i", self._vectors[: len(self._held)], vector)
            allowed = allowed[np.argpartition(-cosines[allowed], count)[:count]]
        return list(allowed.tolist())

    def _allowed(self, scope: Scope, without: Iterable[str]) -> NDArray[np.bool_]:
        allowed = np.isin(self._notebooks, [self._codes.get(id, -1) for id in scope.notebooks])
        if scope.only is not None:
            chosen = np.zeros_like(allowed)
            chosen[self._rows_of(scope.only)] = True
            allowed &= chosen
        allowed[self._rows_of(without)] = False
        return allowed

    def _rows_of(self, entries: Iterable[str]) -> list[int]:
        return [row for id in entries for row in self._rows.get(id, ())]

    def _place(self, entry: Entry) -> None:
        rows = self._rows[entry.id] = []
        meanings = entry.passages.meanings
        for position, text in enumerate(entry.passages.texts):
            rows.append(self._free.pop() if self._free else len(self._held))
            found = Found(entry.id, position, text, meanings[position] if meanings else None)
            self._held[rows[-1] : rows[-1] + 1] = [found]
        self._make_room(meanings[0].shape[1] if meanings else self._vectors.shape[1])
        self._notebooks[rows] = self._codes.setdefault(entry.notebook, len(self._codes) + 1)
        self._embedded[rows] = bool(meanings)
        if meanings:
            self._vectors[rows] = unit(np.array([meaning[0] for meaning in meanings], np.float32))
        if entry.automation:
            self._written[entry.automation].add(entry.id)

    def _make_room(self, width: int) -> None:
        size, had = self._vectors.shape
        if len(self._held) <= size and width == had:
            return
        vectors = np.zeros(
            (max(size, 2 * len(self._held)), width), np.float32
        )  # untouched pages cost nothing
        vectors[:size, :had] = self._vectors
        self._vectors = vectors
        self._notebooks = np.pad(self._notebooks, (0, len(vectors) - size))
        self._embedded = np.pad(self._embedded, (0, len(vectors) - size))
