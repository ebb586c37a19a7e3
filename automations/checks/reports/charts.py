"""A trend's geometry, with positions from 0 to 1, for `chart` in prelude.typ to draw."""

import math
from datetime import datetime, timedelta
from typing import Any

from automations.checks.reports.report import Trend
from automations.model.checks.figures import figure, stated

MAX_POINTS = 400  # the latest ones; more could not be told apart
Y_STEPS = 4
X_LABELS = 5
_WORDS = {">": "above {}", ">=": "at {} or above", "<": "below {}", "<=": "at {} or below", "=": "at {}"}


def plotted(trend: Trend) -> dict[str, Any]:
    points = sorted(trend.points, key=lambda point: point.at)[-MAX_POINTS:]
    rule, style = trend.threshold, trend.style
    limit = None if rule is None or rule.limit is None else float(rule.limit)
    values = [point.value for point in points if point.value is not None]
    bounds = [end for point in points if point.usual for end in (point.usual.low, point.usual.high)]
    ticks = ticks_around(
        [*values, *bounds, *([] if limit is None else [limit])] or [0], whole=style.format != "percent"
    )
    times = [point.at for point in points]

    def x(at: datetime) -> float:
        return (at - times[0]) / (times[-1] - times[0]) if times[-1] > times[0] else 0.5

    def y(value: float) -> float:
        return (value - ticks[0]) / (ticks[-1] - ticks[0])

    bare = style if len(style.unit or "") < 3 else style.but(unit=None)  # a word at every tick is clutter
    latest = points[-1].value if points else None
    return {
        "name": trend.name,
        "latest": trend.latest or ("No value" if latest is None else figure(latest, style)),
        "points": [
            {
                "x": x(point.at),
                "y": None if point.value is None else y(point.value),
                "tripped": bool(
                    rule and point.value is not None and rule.tripped_by(point.value, point.usual)
                ),
                "usual": point.usual and [y(point.usual.low), y(point.usual.high)],
            }
            for point in points
        ],
        "y-ticks": [{"at": y(tick), "label": stated(float(f"{tick:.15g}"), bare)} for tick in ticks],
        "x-ticks": [
            {"at": at, "label": label} for at, label in _spaced([(x(t), _when(t, times)) for t in times])
        ],
        "legend": "Shaded: the usual range for the weekday" if bounds else "",
        "threshold": None
        if rule is None or rule.limit is None
        else {
            "at": y(float(rule.limit)),
            "side": {">": "above", "<": "below"}.get(rule.comparison[0]),
            "label": "Needs attention "
            + _WORDS.get(rule.comparison, "at anything but {}").format(stated(rule.limit, style)),
        },
    }


def ticks_around(values: list[float], *, whole: bool = True) -> list[float]:
    """Round numbers around the values, from zero unless that would flatten the line."""
    low, high = min(values), max(values)
    if low > 0 and (low == high or low < high / 2):
        low = 0
    span = max(high - low, abs(high) * 1e-9) if high > low else abs(high) or 1
    power = 10.0 ** math.floor(math.log10(max(span / Y_STEPS, 1e-300)))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor * Y_STEPS >= span)
    if whole and all(value == int(value) for value in values):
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
