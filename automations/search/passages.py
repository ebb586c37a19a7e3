"""A text cut into passages, with their vectors, and the form in which they are stored."""

import json
from dataclasses import dataclass

import numpy as np
from semantic_text_splitter import TextSplitter

from automations.search.embedding import Encoder, Vectors

# In characters. A paragraph stays whole up to what the model can read, and short ones are joined.
LENGTH = (400, 2_000)


@dataclass(frozen=True)
class Passages:
    texts: list[str]
    vectors: Vectors | None = None
    model: str = ""  # the tag of the one that made the vectors

    def embedded(self, encoder: Encoder, model: str) -> "Passages":
        # Rounded as they will be stored, so that every process ranks alike.
        return Passages(self.texts, encoder.encode(self.texts).astype(np.float16).astype(np.float32), model)

    def packed(self) -> bytes:
        """A line of JSON, then the vectors."""
        vectors = b"" if self.vectors is None else self.vectors.astype("<f2").tobytes()
        return json.dumps({"model": self.model, "texts": self.texts}).encode() + b"\n" + vectors


def cut(text: str) -> Passages:
    return Passages(TextSplitter(LENGTH).chunks(text) or [""])


def unpacked(data: bytes, model: str) -> Passages:
    """Without vectors, if another model made them."""
    line, _, vectors = data.partition(b"\n")
    head = json.loads(line)
    if head["model"] != model:
        return Passages(head["texts"])
    matrix = np.frombuffer(vectors, "<f2").reshape(len(head["texts"]), -1)
    return Passages(head["texts"], matrix.astype(np.float32), model)
