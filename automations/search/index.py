"""One process's index: a cache of stored passages, changed an entry at a time. Its methods block."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from automations.search.embedding import Vectors
from automations.search.keywords import Keywords
from automations.search.passages import Passages

CANDIDATES = 200  # from each method; a passage below this in both does not reach the top
KEYWORD_WEIGHT = 0.5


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


class Index:
    def __init__(self) -> None:
        self._lock = Lock()
        self._keywords = Keywords()
        self._rows: dict[str, list[int]] = {}
        self._held: list[tuple[str, int, str]] = []  # by row: entry, position in it, text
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
                    (entry.notebook, entry.id, row, f"{entry.title}\n{self._held[row][2]}")
                    for entry in added
                    for row in self._rows[entry.id]
                ),
            )

    def find(
        self, query: str, vector: Vectors | None, scope: Scope, limit: int, *, keywords: bool = True
    ) -> list[tuple[str, int, str]]:
        """The best passages in scope, as (entry, position in it, text)."""
        with self._lock:
            without = list(self._written.get(scope.without_automation or "", ()))
            only = None if scope.only is None else list(scope.only)
            depth = max(CANDIDATES, limit)
            words = self._keywords.best(
                query if keywords else "", depth, notebooks=scope.notebooks, only=only, without=without
            )
            ranked = list(words)
            if vector is not None and self._vectors.shape[1]:
                allowed = np.flatnonzero(self._allowed(scope, without) & self._embedded)
                if len(allowed):
                    ranked = self._fused(words, vector, allowed, depth)
            return [self._held[row] for row in ranked[:limit]]

    def _fused(
        self, words: dict[int, float], vector: Vectors, allowed: NDArray[np.intp], depth: int
    ) -> list[int]:
        near = self._vectors[: len(self._held)] @ vector
        nearest = allowed[np.argpartition(-near[allowed], min(depth, len(allowed)) - 1)[:depth]]
        rows = np.union1d(nearest, np.fromiter(words, np.intp))
        by_words = _scaled(np.array([words.get(row, 0.0) for row in rows.tolist()], np.float32))
        by_meaning = np.where(self._embedded[rows], _scaled(near[rows]), by_words)
        scores = KEYWORD_WEIGHT * by_words + (1 - KEYWORD_WEIGHT) * by_meaning
        return list(rows[np.argsort(-scores, kind="stable")].tolist())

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
        for position, text in enumerate(entry.passages.texts):
            rows.append(self._free.pop() if self._free else len(self._held))
            self._held[rows[-1] : rows[-1] + 1] = [(entry.id, position, text)]
        vectors = entry.passages.vectors
        self._make_room(self._vectors.shape[1] if vectors is None else vectors.shape[1])
        self._notebooks[rows] = self._codes.setdefault(entry.notebook, len(self._codes) + 1)
        self._embedded[rows] = vectors is not None
        self._vectors[rows] = 0 if vectors is None else vectors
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


def _scaled(scores: Vectors) -> Vectors:
    return np.asarray((scores - scores.min()) / (np.ptp(scores) or 1))
