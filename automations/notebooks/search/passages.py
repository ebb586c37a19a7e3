"""A text cut into passages, with their vectors, and the form in which they are stored."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from automations.notebooks.search.embedding import Meaning

# In characters. A paragraph stays whole up to about what the model can read.
SHORTEST, USUAL, LONGEST = 400, 1_400, 2_000
BLOCK = 8 * LONGEST  # the splitter is quadratic in text without sentences, so it gets this much at a time
_BREAK = re.compile(r"\n(?:[ \t\r]*+\n)++|\n(?=#{1,6} )")
_WRAP = re.compile(r"\r?\n(?![ \t]*+(?:[-*+•|>]|\d{1,3}[.)] ))")  # but not before an item or a table's row


@dataclass(frozen=True)
class Passages:
    texts: list[str]
    meanings: list[Meaning] | None = None
    model: str = ""  # the tag of the model that made the vectors

    def packed(self) -> bytes:
        """A line of JSON, then the vectors."""
        meanings = self.meanings or []
        head = {"model": self.model, "texts": self.texts, "rows": [len(meaning) for meaning in meanings]}
        return b"".join([json.dumps(head).encode(), b"\n", *(meaning.tobytes() for meaning in meanings)])


def cut(text: str) -> Passages:
    """At paragraphs and headings. A short piece stays with what follows it, or at the end with what it follows."""
    spans: list[tuple[int, int]] = []
    for start, end in _pieces(text):
        short = spans and spans[-1][1] - spans[-1][0] < SHORTEST and end - spans[-1][0] <= SHORTEST + LONGEST
        spans.append((spans.pop()[0] if short else start, end))
    if len(spans) > 1 and spans[-1][1] - spans[-1][0] < SHORTEST and spans[-1][1] - spans[-2][0] <= LONGEST:
        spans[-2:] = [(spans[-2][0], spans[-1][1])]
    return Passages([text[start:end].strip() for start, end in spans] or [""])


def _pieces(text: str) -> Iterator[tuple[int, int]]:
    edges = [0, *(found.end() for found in _BREAK.finditer(text)), len(text)]
    for start, end in pairwise(edges):
        paragraph = text[start:end].rstrip()
        if len(paragraph) > LONGEST:
            yield from ((start + at, start + at + len(chunk)) for at, chunk in _chunks(paragraph))
        elif paragraph:
            yield start, start + len(paragraph)


def _chunks(paragraph: str) -> Iterator[tuple[int, str]]:
    """Of about the same size, and between sentences: where a line was wrapped means nothing."""
    from semantic_text_splitter import TextSplitter

    text = _WRAP.sub(lambda found: " " * len(found[0]), paragraph)
    size = len(text) // math.ceil(len(text) / USUAL)
    splitter, at = TextSplitter((size, LONGEST)), 0
    while at < len(text):
        chunks, step = splitter.chunk_indices(text[at : at + BLOCK]), BLOCK
        if at + BLOCK < len(text) and chunks and chunks[-1][0]:
            step, _ = chunks.pop()  # it may have been cut short, so the next block starts with it
        yield from ((at + start, chunk) for start, chunk in chunks)
        at += step


def unpacked(data: bytes, model: str) -> Passages:
    """The reverse of `packed`. The vectors are left out if another model made them."""
    line, _, vectors = data.partition(b"\n")
    head = json.loads(line)
    if head["model"] != model:
        return Passages(head["texts"])
    matrix = np.frombuffer(vectors, np.int8).reshape(sum(head["rows"]), -1)
    meanings = [matrix[start:end] for start, end in pairwise(accumulate(head["rows"], initial=0))]
    return Passages(head["texts"], meanings, model)
