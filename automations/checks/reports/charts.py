"""A trend's geometry, with positions from 0 to 1, for `chart` in prelude.typ to draw."""

import math
from datetime import datetime, timedelta
from typing import Any

from automations.checks.reports.report import Trend

MAX_POINTS = 400  # the latest ones; more could not be told apart
Y_STEPS = 4
X_LABELS = 5
_WORDS = {">": "above {}", ">=": "at {} or above", "<": "below {}", "<=": "at {} or below", "=": "at {}"}


def plotted(trend: Trend) -> dict[str, Any]:
    points = sorted(trend.points, key=lambda point: point.at)[-MAX_POINTS:]
    rule = trend.threshold
    values = [point.value for point in points if point.value is not None]
    ticks = ticks_around([*values, *([rule.limit] if rule else [])] or [0])
    times = [point.at for point in points]

    def x(at: datetime) -> float:
        return (at - times[0]) / (times[-1] - times[0]) if times[-1] > times[0] else 0.5

    def y(value: float) -> float:
        return (value - ticks[0]) / (ticks[-1] - ticks[0])

    latest = points[-1].value if points else None
    return {
        "name": trend.name,
        "latest": "No value" if latest is None else _figure(latest),
        "points": [
            {
                "x": x(point.at),
                "y": None if point.value is None else y(point.value),
                "tripped": bool(rule and point.value is not None and rule.tripped_by(point.value)),
            }
            for point in points
        ],
        "y-ticks": [{"at": y(tick), "label": _figure(tick)} for tick in ticks],
        "x-ticks": [
            {"at": at, "label": label} for at, label in _spaced([(x(t), _when(t, times)) for t in times])
        ],
        "threshold": rule
        and {
            "at": y(rule.limit),
            "side": {">": "above", "<": "below"}.get(rule.comparison[0]),
            "label": "Threshold: "
            + _WORDS.get(rule.comparison, "anything but {}").format(_figure(rule.limit)),
        },
    }


def ticks_around(values: list[float]) -> list[float]:
    """Round numbers around the values, from zero unless that would flatten the line."""
    low, high = min(values), max(values)
    if low > 0 and (low == high or low < high / 2):
        low = 0
    span = max(high - low, abs(high) * 1e-9) if high > low else abs(high) or 1
    power = 10.0 ** math.floor(math.log10(max(span / Y_STEPS, 1e-300)))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor * Y_STEPS >= span)
    if all(value == int(value) for value in values):
        step = max(step, 1)
    first = math.floor(low / step)
    # Room is left beyond the extremes, so that the side of a threshold that needs attention shows.
    first -= low != 0 and first * step >= low
    return [n * step for n in range(first, math.floor(high / step) + 2)]


def _spaced(labels: list[tuple[float, str]]) -> list[tuple[float, str]]:
    kept: list[tuple[float, str]] = []
    for at, label in reversed(labels):
        if not kept or (kept[-1][0] - at >= 1 / (X_LABELS + 1) and label != kept[-1][1]):
            kept.append((at, label))
    return kept


def _when(at: datetime, times: list[datetime]) -> str:
    span = times[-1] - times[0]
    detail = f" {at:%H:%M}" if span < timedelta(days=3) else f" {at:%Y}" if span > timedelta(days=300) else ""
    return f"{at.day} {at:%b}{detail}"


def _figure(value: float) -> str:
    return f"{value:,.12g}"
