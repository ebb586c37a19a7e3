"""Turn the setting DAYBOOK_LOCAL_MODEL into a GGUF file on disk, downloading it once."""

import os
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from automations.support.errors import Failure, Invalid

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"


@dataclass(frozen=True)
class Recipe:
    """Where a model's ready GGUF is, how to convert the model where that cannot be had, and how to prompt it."""

    ready: str  # as owner/repo/file.gguf
    pre_tokenizer: str
    quantisation: str
    download_gigabytes: float
    # Whether the model reasons aloud unless its prompt says not to.
    thinks: bool


KNOWN_MODELS = {
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": Recipe(
        "HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF/smollm2-1.7b-instruct-q4_k_m.gguf",
        "smollm",
        "Q8_0",
        3.4,
        thinks=False,
    ),
    "HuggingFaceTB/SmolLM3-3B": Recipe(
        "ggml-org/SmolLM3-3B-GGUF/SmolLM3-Q4_K_M.gguf", "smaug-bpe", "Q4_0", 6.2, thinks=True
    ),
}
# After anything else, such as a broken connection, the larger download is no cure.
REFUSALS = (
    401,
    403,
    404,
    410,
)
HUB_FILE = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)/(?P<file>(?:\w[\w.+-]*/)*\w[\w.+-]*\.gguf)")


@dataclass(frozen=True)
class ModelFile:
    """`recipe` is None for any other GGUF, which brings its own chat template."""

    name: str
    path: Path
    recipe: Recipe | None = None


def model_file(cache: Path, choice: str | None) -> ModelFile:
    """The chosen model's file. Nothing touches the network once it is in the cache."""
    choice = (choice or "").strip() or DEFAULT_MODEL
    models = cache.absolute() / "models"
    for repo, recipe in KNOWN_MODELS.items():
        name = repo.partition("/")[2]
        if choice.lower() in (repo.lower(), name.lower()):
            return ModelFile(name, _known(repo, recipe, models), recipe)
    path = Path(os.path.expanduser(choice))  # noqa: PTH111 - pathlib's raises for an unknown "~name".
    if path.is_file():
        _require_gguf(path)
        return ModelFile(path.stem, path.resolve())
    if hub := HUB_FILE.fullmatch(choice):
        return ModelFile(path.stem, _downloaded(hub["repo"], hub["file"], models))
    raise Invalid(
        f"DAYBOOK_LOCAL_MODEL is {choice!r}, but there is no such file. Give the path of a GGUF file, "
        f"a Hugging Face file as owner/repo/file.gguf, or one of {', '.join(KNOWN_MODELS)}.",
        field="DAYBOOK_LOCAL_MODEL",
    )


def _require_gguf(path: Path) -> None:
    try:
        with path.open("rb") as file:
            if file.read(4) == b"GGUF":
                return
        problem = "it is not a GGUF file"
    except OSError as error:
        problem = str(error.strerror)
    raise Invalid(f"DAYBOOK_LOCAL_MODEL cannot be {path}: {problem}.", field="DAYBOOK_LOCAL_MODEL")


def _known(repo: str, recipe: Recipe, models: Path) -> Path:
    """Fetch a model that has a recipe. A mirror of the hub may carry only the original weights."""
    converted = models / f"{repo.partition('/')[2]}-{recipe.quantisation}.gguf"
    if not converted.exists():
        source, _, file = recipe.ready.rpartition("/")
        try:
            return _downloaded(source, file, models)
        except Failure as failure:
            if not _is_refusal(failure.__cause__):
                raise
            print("That file is not to be had here, so the original is converted.", file=sys.stderr)
    return _converted(repo, recipe, converted)


def _is_refusal(error: BaseException | None) -> bool:
    """The hub's client wraps a 403 in an error about its cache."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    return status in REFUSALS or (error is not None and _is_refusal(error.__cause__))


def _converted(repo: str, recipe: Recipe, target: Path) -> Path:
    def build(scratch: Path) -> Path:
        from huggingface_hub import snapshot_download

        from jobs.embedded.conversion import convert

        print(f"Downloading {repo} ({recipe.download_gigabytes} GB, once)...", file=sys.stderr)
        wanted = ["config.json", "tokenizer.json", "model*.safetensors"]
        snapshot_download(repo, local_dir=scratch, allow_patterns=wanted)
        result = scratch / "converted.gguf"
        convert(scratch, result, pre_tokenizer=recipe.pre_tokenizer, quantisation=recipe.quantisation)
        return result

    return _build_once(repo, target, build)


def _downloaded(repo: str, file: str, models: Path) -> Path:
    def build(scratch: Path) -> Path:
        from huggingface_hub import hf_hub_download

        print(f"Downloading {file} from {repo} (once)...", file=sys.stderr)
        return Path(hf_hub_download(repo, file, local_dir=scratch))

    return _build_once(f"{repo}/{file}", models / repo / file, build)


def _build_once(title: str, target: Path, build: Callable[[Path], Path]) -> Path:
    """`target` appears whole or not at all. A failed attempt keeps its finished downloads for the next."""
    scratch = target.with_suffix(".download")
    if target.exists() and not scratch.exists():
        return target
    lock = FileLock(target.with_suffix(".lock"))
    try:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            print(f"Waiting for another Daybook process to fetch {title}...", file=sys.stderr)
            lock.acquire()
        if not target.exists():
            build(scratch).replace(target)
        shutil.rmtree(scratch, ignore_errors=True)
    except Exception as error:  # The hub, its HTTP client and the disk share no narrower class.
        raise Failure(
            f"The local model {title} could not be fetched: {error}\n"
            f"Check the name, the network and the free space in {target.parent}, then try again; "
            "or set DAYBOOK_LOCAL_MODEL to a GGUF file that you have."
        ) from error
    finally:
        lock.release()
    return target
