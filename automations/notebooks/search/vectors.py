"""Each passage's vector, and what a search filters on, in two flat files that are scanned where they lie."""

import os
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from automations.notebooks.search.embedding import Meaning, Vectors, unit
from automations.notebooks.search.keywords import Owner, Scope

# `length` is the vector's, and 0 in a row that has none.
FACTS = np.dtype([("notebook", "<i8"), ("automation", "<i8"), ("at", "<f8"), ("length", "<f4")])
STEP = 1_024  # rows at a time, so that their 32-bit copy stays in the processor's cache


class VectorTable:
    def __init__(self, folder: Path) -> None:
        self._facts, self._vectors = folder / "facts", folder / "vectors"

    def put(self, rows: Sequence[tuple[int, Owner, Meaning]]) -> None:
        if not rows:
            return
        places, vectors = [row for row, _, _ in rows], np.stack([meaning[0] for _, _, meaning in rows])
        lengths = np.maximum(np.linalg.norm(vectors.astype(np.float32), axis=1), 1)
        _mapped(self._vectors, (np.int8, vectors.shape[1]), max(places) + 1)[places] = vectors
        _mapped(self._facts, FACTS, max(places) + 1)[places] = [
            (_code(owner.notebook), _code(owner.automation), owner.at, length)
            for (_, owner, _), length in zip(rows, lengths, strict=True)
        ]

    def clear(self, rows: Sequence[int]) -> None:
        facts = _mapped(self._facts, FACTS)
        if held := [row for row in rows if row < len(facts)]:
            facts[held] = 0
            _mapped(self._vectors, (np.int8, self._vectors.stat().st_size // len(facts)))[held] = 0

    def nearest(
        self, vector: Vectors, count: int, scope: Scope, only: Sequence[int] | None, without: Sequence[int]
    ) -> list[int]:
        """`only` and `without` are the rows of what the scope names."""
        facts = _mapped(self._facts, FACTS)
        allowed = np.isin(facts["notebook"], [_code(id) for id in scope.notebooks])
        allowed &= (facts["at"] >= scope.since) & (facts["at"] < scope.before)
        if scope.without_automation:
            allowed &= facts["automation"] != _code(scope.without_automation)
        rows = np.flatnonzero(allowed)
        rows = rows[np.isin(rows, without, invert=True)]
        rows = rows if only is None else rows[np.isin(rows, only)]
        if len(rows) > count:
            vectors = _mapped(self._vectors, (np.int8, len(vector)))
            # Not BLAS: its threads spin, and on a busy machine they wait for each other.
            products = [
                np.einsum("ij,j->i", vectors[rows[start : start + STEP]].astype(np.float32), vector)
                for start in range(0, len(rows), STEP)
            ]
            rows = rows[np.argpartition(-np.concatenate(products) / facts["length"][rows], count)[:count]]
        return list(rows.tolist())

    def mean(self, rows: Sequence[int], width: int) -> Vectors:
        """What these passages are about together."""
        return unit(unit(_mapped(self._vectors, (np.int8, width))[rows].astype(np.float32)).sum(axis=0))


def _mapped(path: Path, row: DTypeLike, at_least: int = 0) -> NDArray[Any]:
    kind = np.dtype(row)
    path.touch()
    size = path.stat().st_size
    if size < at_least * kind.itemsize:
        with path.open("ab") as file:  # real zeros: a hole would fail as a signal when the disk is full
            file.write(bytes(at_least * kind.itemsize - size))
            os.fsync(file)
    elif not size:
        return np.zeros(0, kind)
    return np.asarray(np.memmap(path, kind, "r+"))


def _code(id: str) -> int:
    return int.from_bytes(blake2b(id.encode(), digest_size=7).digest()) + 1
