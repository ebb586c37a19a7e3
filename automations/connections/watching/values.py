"""JSON as one line for each value, so that spacing, the order of keys and 1 against 1.0 make no difference."""

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

_IDENTIFIERS = ("id", "key", "uuid", "slug", "sku", "name")


def lines(data: bytes) -> list[str] | None:
    """None if it is not JSON."""
    try:
        return list(_lines(json.loads(data, parse_float=Decimal), ""))
    except (ValueError, RecursionError, ArithmeticError):
        return None


def lines_of_text(text: str) -> list[str]:
    """For an answer that may be JSON, plain text, or text with lines of JSON in it."""
    if (whole := lines(text.encode(errors="replace"))) is not None:
        return whole
    found = []
    for line in filter(None, map(str.strip, text.splitlines())):
        found += (line[0] in "[{" and lines(line.encode(errors="replace"))) or [line]
    return found


def _lines(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict) and value:
        for key in sorted(value):
            name = key if key.replace("-", "_").isidentifier() else _text(key)
            yield from _lines(value[key], f"{path}.{name}" if path else name)
    elif isinstance(value, list) and value:
        if key := _identifier(value):  # records are the same records in any order
            for item in sorted(value, key=lambda item: _text(item[key])):
                yield from _lines(item, f"{path}[{key}={_text(item[key])}]")
        else:
            yield from (f"{path}[]: {_text(item)}" for item in value)
    else:
        yield f"{path}: {_text(value)}" if path else _text(value)


def _identifier(items: list[Any]) -> str | None:
    for key in _IDENTIFIERS:
        found = {_text(item[key]) for item in items if isinstance(item, dict) and key in item}
        if len(found) == len(items):
            return key
    return None


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_text(key)}: {_text(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, Decimal):
        plain = f"{value:f}" if abs(value.adjusted()) < 100 else str(value.normalize())
        return plain.rstrip("0").removesuffix(".") if "." in plain and "E" not in plain else plain
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
