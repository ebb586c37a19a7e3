"""The local model: one server on loopback, shared by every Daybook process that has the same home."""

import hashlib
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from jobs.embedded import model_process, packages
from jobs.embedded.model_files import model_file
from jobs.embedded.sharing import shared_server
from jobs.embedded.supervisor import is_held

# The next command of a script finds the prompt cache warm, yet gigabytes are soon given back.
LINGER_SECONDS = 15.0


@dataclass(frozen=True)
class LocalModel:
    """What an OpenAI client needs. `context_tokens` bounds a request's prompt and answer together."""

    base_url: str
    api_key: str = field(repr=False)
    name: str
    context_tokens: int
    saved: Path  # the folder in which the server keeps what it has made of a prompt


@contextmanager
def local_model(home: Path, cache: Path, *, choice: str | None = None) -> Iterator[LocalModel]:
    """Yield a model that is ready to answer. `choice` is the setting DAYBOOK_LOCAL_MODEL."""
    model = model_file(cache, choice)
    runtime = packages.provided("xllamacpp", cache)
    template = "own" if model.recipe is None else "thinks" if model.recipe.thinks else "plain"
    # A folder per file, so that a process is never handed a model other than the one it chose.
    folder = home.resolve() / f"model-{hashlib.sha256(os.fsencode(model.path)).hexdigest()[:12]}"
    endpoint = folder / model_process.ENDPOINT
    # What was read with other weights, or by another llama.cpp, would be wrong.
    facts = model.path.stat()
    version = f"{model.path} {facts.st_size} {facts.st_mtime_ns} {packages.PINS['xllamacpp']}"
    saved = cache.absolute() / "prompts" / hashlib.sha256(os.fsencode(version)).hexdigest()[:12]
    saved.mkdir(mode=0o700, parents=True, exist_ok=True)
    # -P keeps the script's own folder off the import path.
    command = [
        sys.executable,
        "-P",
        model_process.__file__,
        model.name,
        str(model.path),
        template,
        str(runtime),
        str(saved),
    ]

    title = f"The local model {model.name}"
    with shared_server(title, folder, lambda: command, lambda: is_held(endpoint), LINGER_SECONDS):
        details = json.loads(endpoint.read_bytes())
        yield LocalModel(
            details["base_url"], details["api_key"], model.name, details["context_tokens"], saved
        )
