"""One score from keywords and meaning.

Both are on scales that mean the same for any query and any number of passages, so they are simply added.
Fusing by rank would forget by how much a passage won, and a passage with every rare word should win by a lot.
"""

from collections.abc import Sequence

import numpy as np

from automations.notebooks.search.embedding import Meaning, Vectors, unit

KEYWORD_WEIGHT = 0.3  # having all the query's words is worth this much cosine
FEEDBACK_FROM = 3  # passages that resemble the best few are often relevant in other words
FEEDBACK_WEIGHT = 0.2  # small, so that it settles near ties and cannot change the subject


def scores(query: Vectors, coverage: Vectors, meanings: Sequence[Meaning | None]) -> Vectors:
    """`coverage` is each candidate's keyword score. At least one candidate has a meaning."""
    known = np.array([meaning is not None for meaning in meanings])
    present = [meaning for meaning in meanings if meaning is not None]
    starts = np.cumsum([0, *map(len, present[:-1])])
    vectors = unit(np.concatenate(present).astype(np.float32))
    cosines = vectors @ query
    # Half for the whole passage and half for its best stretch: an answer is often one sentence of many.
    near = (cosines[starts] + np.maximum.reduceat(cosines, starts)) / 2
    best = np.argsort(-(near + KEYWORD_WEIGHT * coverage[known]))[:FEEDBACK_FROM]
    if len(present) > FEEDBACK_FROM:
        near += FEEDBACK_WEIGHT * (vectors[starts] @ vectors[starts[best]].mean(axis=0))
    total = KEYWORD_WEIGHT * coverage
    total[known] += near
    # A passage that is still waiting for its meaning is taken to be as near as its words suggest.
    total[~known] += np.minimum(coverage[~known], 1) * max(near.max(), 0)
    return total
