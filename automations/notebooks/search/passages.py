"""A text cut into passages, with their vectors, and the form in which they are stored."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from semantic_text_splitter import TextSplitter

from automations.notebooks.search.embedding import Meaning

# In characters. A paragraph stays whole up to about what the model can read.
SHORTEST, LONGEST = 400, 2_000
BLOCK = 8 * LONGEST  # the splitter is quadratic in text without sentences, so it gets this much at a time


@dataclass(frozen=True)
class Passages:
    texts: list[str]
    meanings: list[Meaning] | None = None
    model: str = ""  # the tag of the one that made the meanings

    def packed(self) -> bytes:
        """A line of JSON, then the vectors."""
        meanings = self.meanings or []
        head = {"model": self.model, "texts": self.texts, "rows": [len(meaning) for meaning in meanings]}
        return b"".join([json.dumps(head).encode(), b"\n", *(meaning.tobytes() for meaning in meanings)])


def cut(text: str) -> Passages:
    """A heading, or any other short piece, stays with what follows it."""
    spans: list[tuple[int, int]] = []
    for start, chunk in _chunks(text):
        short = spans and start - spans[-1][0] < SHORTEST
        spans.append((spans.pop()[0] if short else start, start + len(chunk)))
    return Passages([text[start:end] for start, end in spans] or [""])


def _chunks(text: str) -> Iterator[tuple[int, str]]:
    splitter, at = TextSplitter((SHORTEST, LONGEST)), 0
    while at < len(text):
        chunks, step = splitter.chunk_indices(text[at : at + BLOCK]), BLOCK
        if at + BLOCK < len(text) and chunks and chunks[-1][0]:
            step, _ = chunks.pop()  # it may have been cut short, so the next block starts with it
        yield from ((at + start, chunk) for start, chunk in chunks)
        at += step


def unpacked(data: bytes, model: str) -> Passages:
    """Without meanings, if another model made them."""
    line, _, vectors = data.partition(b"\n")
    head = json.loads(line)
    if head["model"] != model:
        return Passages(head["texts"])
    matrix = np.frombuffer(vectors, np.int8).reshape(sum(head["rows"]), -1)
    meanings = [matrix[start:end] for start, end in pairwise(accumulate(head["rows"], initial=0))]
    return Passages(head["texts"], meanings, model)
