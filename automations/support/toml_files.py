"""TOML files that an operator writes, read within limits."""

import re
import tomllib
from pathlib import Path
from typing import Any

MAX_BYTES = 2**20  # the longest spec is a fifth of this
MAX_KEY_PARTS = 32  # tomllib's time and memory grow with the square of a dotted key's length

_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(f"(?:{_PART}){{{MAX_KEY_PARTS}}}")


def read_toml(path: Path) -> dict[str, Any]:
    """Raises `OSError`, or a `ValueError` that says what is wrong with the file."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES // 2**20} MB.")
    try:
        text = content.decode("utf-8-sig")
        if _LONG_KEY.search(text):
            raise ValueError(f"it has a dotted key of more than {MAX_KEY_PARTS} parts.")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise ValueError("it is nested too deeply to be read.") from None
