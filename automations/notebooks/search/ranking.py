"""One score from keywords and meaning.

Both are on scales that mean the same for any query and any number of passages, so they are simply added.
Fusing by rank would forget by how much a passage won, and a passage with every rare word should win by a lot.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from automations.notebooks.search.embedding import Meaning, Vectors, unit

KEYWORD_WEIGHT = 0.3  # having all the query's words is worth this much cosine
FEEDBACK_FROM = 3  # passages that resemble the best few are often relevant in other words
FEEDBACK_WEIGHT = 0.2  # small, so that it settles near ties and cannot change the subject
FURTHER_PASSAGE = 0.05  # what a document's other passages give up, so that it does not crowd out near equals


class Candidate(NamedTuple):
    entry: str
    coverage: float  # its keyword score
    meaning: Meaning | None


class Whole(NamedTuple):
    """A document of several passages, taken as one text."""

    coverage: float
    vector: Vectors | None


def order(query: Vectors | None, candidates: Sequence[Candidate], wholes: Mapping[str, Whole]) -> list[int]:
    """Best first. A document may fit better than any one passage of it, and then its best is credited with that."""
    coverage = np.array([one.coverage for one in candidates], np.float32)
    near, likeness = _nearness(query, coverage, [one.meaning for one in candidates])
    total = KEYWORD_WEIGHT * coverage + near + likeness
    seen = set()
    for at in np.argsort(-total, kind="stable"):
        entry = candidates[at].entry
        if entry in seen:
            total[at] -= FURTHER_PASSAGE
        elif whole := wholes.get(entry):
            total[at] += KEYWORD_WEIGHT * max(0, whole.coverage - coverage[at])
            if query is not None and whole.vector is not None:
                total[at] += max(0, whole.vector @ query - near[at])
        seen.add(entry)
    return list(np.argsort(-total, kind="stable").tolist())


def _nearness(
    query: Vectors | None, coverage: Vectors, meanings: Sequence[Meaning | None]
) -> tuple[Vectors, Vectors]:
    """Each candidate's similarity to the query, and to the best few candidates."""
    near, likeness = np.zeros_like(coverage), np.zeros_like(coverage)
    present = [meaning for meaning in meanings if meaning is not None]
    if query is None or not present:
        return near, likeness
    known = np.array([meaning is not None for meaning in meanings])
    starts = np.cumsum([0, *map(len, present[:-1])])
    vectors = unit(np.concatenate(present).astype(np.float32))
    cosines = vectors @ query
    # Half for the whole passage and half for its best stretch: an answer is often one sentence of many.
    near[known] = (cosines[starts] + np.maximum.reduceat(cosines, starts)) / 2
    best = np.argsort(-(near + KEYWORD_WEIGHT * coverage)[known])[:FEEDBACK_FROM]
    if len(present) > FEEDBACK_FROM:
        likeness[known] = FEEDBACK_WEIGHT * (vectors[starts] @ vectors[starts[best]].mean(axis=0))
    # A passage that has no vector yet is taken to be as near as its words suggest.
    near[~known] = np.minimum(coverage[~known], 1) * max((near + likeness).max(), 0)
    return near, likeness
