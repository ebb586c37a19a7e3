"""The embedding model: a sentence-transformers model, exported to ONNX and run on the CPU."""

import hashlib
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock

import numpy as np
from numpy.typing import NDArray

log = logging.getLogger(__name__)

Vectors = NDArray[np.float32]
Meaning = NDArray[np.int8]
"""A passage's vector, then one for each stretch of it. One pass of the model gives them all."""

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
OFF = "off"
MAX_TOKENS = 512  # the most that BERT models take
RETRY_SECONDS = 300  # a failed download is slow, so it is not tried for every file and query
STRETCH_TOKENS = 40  # a sentence or two


class Encoder:
    def __init__(self, model: Path, tokenizer: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        settings = Tokenizer.from_file(str(tokenizer))
        settings.padding, settings.truncation = None, Truncation(MAX_TOKENS)
        self._tokenizer = settings.compile()
        options = onnxruntime.SessionOptions()
        # Several texts at once, a thread each, use the cores better than several threads on one text.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]

    def query(self, text: str) -> Vectors:
        return unit(self._tokens(text).mean(axis=0))

    def passages(self, texts: Sequence[str]) -> list[Meaning]:
        """One at a time, because a CPU spends as long on padding as on words."""
        meanings = []
        for tokens in map(self._tokens, texts):
            count = round(len(tokens) / STRETCH_TOKENS)
            stretches = np.array_split(tokens, count) if count > 1 else []
            meanings.append(quantised(np.stack([part.mean(axis=0) for part in (tokens, *stretches)])))
        return meanings

    def _tokens(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens: Vectors = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        return tokens


class Model:
    """Loaded, and downloaded if need be, on first use. `remark` says why it is missing, when it is."""

    def __init__(self, name: str, downloads: Path) -> None:
        self.name = name
        self.tag = hashlib.sha256(name.encode()).hexdigest()[:12]  # vectors from two models do not compare
        self.remark = ""
        self._downloads = downloads
        self._encoder: Encoder | None = None
        self._next_try = 0.0
        self._lock = Lock()

    def encoder(self) -> Encoder | None:
        with self._lock:
            if self._encoder is None and self.name != OFF and time.monotonic() >= self._next_try:
                self._load()
        return self._encoder

    def _load(self) -> None:
        # The default model's 8-bit weights are twice as fast, and rank as well.
        weights = "onnx/model_quantized.onnx" if self.name == DEFAULT_MODEL else "onnx/model.onnx"
        try:
            self._encoder, self.remark = Encoder(self._file(weights), self._file("tokenizer.json")), ""
        except Exception as error:  # the hub, the tokenizer and the runtime share no class of error
            cause = str(error).strip().partition("\n")[0].partition(". ")[0][:200].rstrip(".")
            self.remark = (
                f"Search uses keywords only, because the embedding model {self.name} could not be loaded "
                f"({cause}). Check the network and DAYBOOK_EMBEDDINGS."
            )
            self._next_try = time.monotonic() + RETRY_SECONDS
            log.info(self.remark)

    def _file(self, name: str) -> Path:
        if self.name.startswith(("/", ".", "~")) or Path(self.name).is_dir():
            return (Path(self.name).expanduser() / name).resolve(strict=True)
        link = self._downloads / f"{self.tag}-{Path(name).name}"  # the hub's client is slow to import
        if not link.exists():
            from huggingface_hub import hf_hub_download, try_to_load_from_cache

            held = try_to_load_from_cache(self.name, name, cache_dir=self._downloads)
            held = (
                held if isinstance(held, str) else hf_hub_download(self.name, name, cache_dir=self._downloads)
            )
            link.unlink(missing_ok=True)
            with suppress(FileExistsError):
                link.symlink_to(held)
        return link


@cache
def model(name: str | None, cache_folder: Path) -> Model:
    """One for each process."""
    return Model(name or DEFAULT_MODEL, cache_folder / "embeddings")


def quantised(vectors: Vectors) -> Meaning:
    """Vectors at a quarter of the size. Only directions matter, so the scale is not kept."""
    largest = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-9)
    return np.asarray(np.rint(vectors / largest * 127), dtype=np.int8)


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), dtype=np.float32)
