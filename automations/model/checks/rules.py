"""Pinned rules: what their values mean, in code's own words."""

from collections.abc import Sequence
from hashlib import sha256

from automations.model.checks.report import COMPARISONS, Threshold, Value
from automations.model.definition.check import Check, Rule
from automations.model.items.item import Item

KEY_LENGTH = 12
_BARS = "▁▂▃▄▅▆▇█"


def key_of(*parts: str) -> str:
    return sha256("\0".join(parts).encode()).hexdigest()[:KEY_LENGTH]


def unmeasured(check: Check, rule: Rule) -> Value:
    """A new name or threshold continues a rule's trend, and another query starts a new one."""
    return Value(
        key=key_of(*check.datasets, *rule.sql.split()),
        name=rule.name,
        threshold=Threshold(comparison=rule.comparison, limit=rule.limit),
    )


def figure(number: float) -> str:
    return f"{number:,}" if isinstance(number, int) else f"{number:,.12g}"


def condition(threshold: Threshold) -> str:
    return f"{COMPARISONS[threshold.comparison]} {figure(threshold.limit)}"


def standing(value: Value) -> str:
    if value.number is None:
        return f"no value. {value.error}"
    return f"{figure(value.number)} ({condition(value.threshold)} needs attention)"


def sentence(value: Value) -> str:
    return f"{value.name}{'' if value.name.endswith('?') else ':'} {standing(value)}".removesuffix(".") + "."


def summary(values: Sequence[Value]) -> str:
    """Of the rules that tripped or, when none did, of all."""
    return " ".join(map(sentence, [value for value in values if value.tripped] or values))


def finding(value: Value) -> Item:
    """Two rules may share a query, as a warning and an alarm do, so the threshold is part of its key."""
    return Item(
        key=key_of(value.key, condition(value.threshold)),
        title=value.name,
        detail=f"It is {standing(value)}.",
        evidence=(value.step,),
    )


def sparkline(numbers: Sequence[float | None]) -> str:
    known = [number for number in numbers if number is not None]
    low, high = min(known, default=0), max(known, default=0)
    scale = (len(_BARS) - 1) / (high - low) if high > low else 0
    return "".join("·" if number is None else _BARS[round((number - low) * scale)] for number in numbers)
