"""Numbers that keep every digit.

A number is an `int`, a `float` whose shortest spelling is the number meant, or a `Decimal` when it has more digits
than a float holds. Do arithmetic and comparisons on `exact(number)`.
"""

import json
import re
import secrets
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import Any, TypeGuard

Number = int | float | Decimal

FLOAT_DIGITS = 15  # any decimal of this many comes back from a float unchanged
MAX_EXPONENT = 330  # no float goes further


def is_number(value: object) -> TypeGuard[Number]:
    return isinstance(value, Number) and not isinstance(value, bool)


def exact(number: Number) -> Decimal:
    return Decimal(repr(number)) if isinstance(number, float) else Decimal(number)


def narrowed(number: Decimal) -> Number:
    """A finite decimal as the plainest type that loses nothing."""
    if len(text := str(number)) <= FLOAT_DIGITS and "E" not in text:  # nearly all, and several times quicker
        return int(short) if (short := float(text)).is_integer() else short
    if number == number.to_integral_value():
        return int(number)
    digits = "".join(map(str, number.as_tuple().digits)).rstrip("0")
    return float(number) if len(digits) <= FLOAT_DIGITS and exact(float(number)) == number else number


def all_narrowed(numbers: Sequence[Decimal]) -> list[Number]:
    """As `narrowed` for each, in half the time when all are short."""
    texts = list(map(str, numbers))
    if max(map(len, texts), default=0) > FLOAT_DIGITS or "E" in "".join(texts):
        return list(map(narrowed, numbers))
    return [int(short) if short.is_integer() else short for short in map(float, texts)]


def parsed(value: object) -> Number:
    """Raises `ValueError` for anything but a finite number, or one written as text."""
    try:
        number = exact(value) if is_number(value) else Decimal(value if isinstance(value, str) else "nan")
    except InvalidOperation:
        raise ValueError("must be a number") from None
    if not number.is_finite() or abs(number.adjusted()) > MAX_EXPONENT:
        raise ValueError("must be a finite number")
    return value if isinstance(value, float) and not value.is_integer() else narrowed(number)


def spelled(number: Number) -> str:
    return f"{number:f}" if isinstance(number, Decimal) else repr(number)


def json_text(value: Any, **options: Any) -> str:
    """As `json.dumps`, which has no way to write a `Decimal` as a number."""
    mark = secrets.token_hex(8)
    text = json.dumps(value, default=lambda number: f"{mark}{number:f}", **options)
    return re.sub(f'"{mark}([^"]*)"', r"\1", text) if mark in text else text
