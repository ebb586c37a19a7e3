"""How a number is printed for people."""

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from automations.model.definition.fields import About, Whole
from automations.support.numbers import Number, exact, is_number
from automations.support.values import Frozen

MAX_PLACES = 12
KEPT_PLACES = 4  # a number that needs no more than these is an amount, and is never rounded
SIGNIFICANT = 3  # digits of a quotient below 1
FORMATS = {
    None: "Judged from the rule",
    "number": "A number",
    "percent": "A percentage: 0.41 is 41.0%",
    "money": "Money",
}
_BEFORE = frozenset("$€£¥₹₩₪₺")
_WIDE = Context(prec=700, rounding=ROUND_HALF_UP)  # no float has more digits


class Style(Frozen):
    format: Annotated[
        Literal["number", "percent", "money"] | None, About("Shown as", "choice", choices=FORMATS)
    ] = None
    unit: Annotated[
        Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=30)] | None,
        About("Unit", "line", example="€, USD, orders or ms"),
    ] = None
    decimals: Annotated[
        Annotated[Whole, Field(ge=0, le=MAX_PLACES)] | None,
        About("Decimal places", "number", "By default, as many as it needs."),
    ] = None


PLAIN = Style.model_construct()


def figure(number: Number, style: Style = PLAIN, *, unlike: Number | None = None) -> str:
    """With more places than usual if it would otherwise look the same as `unlike`."""
    value = _scaled(number, style)
    places = _places(value, style)
    if unlike is not None and (other := _scaled(unlike, style)) != value:
        while _rounded(value, places) == _rounded(other, places):
            places += 1
    return _dressed(_rounded(value, places), style)


def stated(number: Number, style: Style = PLAIN) -> str:
    """A number that somebody chose, such as a limit or a chart's tick: every digit, and no more."""
    value = _scaled(number, style)
    places = _needed(value)
    return _dressed(_rounded(value, max(places, 2) if places and style.format == "money" else places), style)


def column(cells: Sequence[Any], style: Style = PLAIN) -> list[Any]:
    """A table's cells with its numbers as text, all to the same places. Other cells stay as they are."""
    numbers = [_scaled(cell, style) for cell in cells if is_number(cell)]
    places = max((_places(one, style) for one in numbers), default=0)
    places = 2 if places == 1 and style == PLAIN else places  # most such columns are money
    if style == PLAIN and not places:  # whole numbers may be years or ids, which take no commas
        return [str(int(cell)) if is_number(cell) else cell for cell in cells]
    return [
        _dressed(_rounded(_scaled(one, style), places), style) if is_number(one) else one for one in cells
    ]


def _scaled(number: Number, style: Style) -> Decimal:
    return _WIDE.multiply(exact(number), 100) if style.format == "percent" else exact(number)


def _needed(value: Decimal) -> int:
    return max(-int(value.normalize(_WIDE).as_tuple().exponent), 0)


def _places(value: Decimal, style: Style) -> int:
    if style.decimals is not None:
        return style.decimals
    if style.format == "percent" or style.unit == "%":
        return max(1, min(1 - value.adjusted(), _needed(value)))
    least, needed = 2 if style.format == "money" else 0, _needed(value)
    if needed <= KEPT_PLACES:
        return max(needed, least)
    return max(2, min(SIGNIFICANT - 1 - value.adjusted(), needed))


def _rounded(value: Decimal, places: int) -> Decimal:
    return value.quantize(Decimal(1).scaleb(-places), context=_WIDE)


def _dressed(value: Decimal, style: Style) -> str:
    sign, digits = "-" if value < 0 else "", f"{value.copy_abs():,f}"
    if style.format == "percent" or style.unit == "%":
        return f"{sign}{digits}%"
    if style.unit and style.unit[-1] in _BEFORE:
        return f"{sign}{style.unit}{digits}"
    return f"{sign}{digits} {style.unit}" if style.unit else f"{sign}{digits}"
