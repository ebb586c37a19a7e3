"""A table's charts as geometry, with positions from 0 to 1, for plot.typ to draw."""

import math
from typing import Any

from automations.checks.reports.charts import ticks_around
from automations.checks.tables import printing
from automations.checks.tables.table import Table, day_of
from automations.model.checks.figures import Style, column, stated
from automations.model.definition.queries import Show
from automations.support.errors import Invalid
from automations.support.text import clipped

MAX_PLOTS = 3  # one for each measure, since two scales in one chart mislead
MAX_BARS = 25
MAX_LABELLED = 13  # upright bars that have room for their values
MAX_POINTS = 400
MAX_SERIES = 6  # as many as colours can tell apart
X_LABELS = 7
MAX_LABEL = 32  # characters

Plot = dict[str, Any]


def plots(table: Table, kind: Show) -> list[Plot]:
    """Raises `Invalid` if the table cannot be drawn so."""
    if not (table.styles and table.labels):
        raise Invalid("A chart takes a column that names each row, such as a date, and then one of numbers.")
    if kind == "line" and table.period is None and len(table.labels) > 1:
        raise Invalid("A line chart takes its dates in the first column, as 2027-01-31 or 2027-01.")
    if len({tuple(str(row[at]) for at in table.labels) for row in table.rows}) < len(table.rows):
        raise Invalid("A chart takes one row for each of its points. Group the rows.")
    upright = kind == "line" or (table.period is not None and len(set(table.keys)) == 1)
    found = []
    for at, style in list(table.styles.items())[:MAX_PLOTS]:
        plot = _over_time(table, at, style, kind) if upright else _ranked(table, at, style)
        if len(table.styles) > MAX_PLOTS:
            plot["note"] += f" Only the first {MAX_PLOTS} of {len(table.styles)} columns are drawn."
        found.append({"name": printing.heading(table.columns[at]), **plot})
    return found


def _ranked(table: Table, at: int, style: Style) -> Plot:
    rows = table.rows[:MAX_BARS]
    names = zip(
        *(printing.labels(table, one, [row[one] for row in rows]) for one in table.labels), strict=True
    )
    values = [float(row[at] or 0) for row in rows]
    low, high = min([0, *values]), max([0, *values])
    span = (high - low) or 1
    bars = [
        {
            "label": clipped(", ".join(name), MAX_LABEL),
            "value": text or printing.NOTHING,
            "start": (min(value, 0) - low) / span,
            "length": abs(value) / span,
            "negative": value < 0,
        }
        for name, value, text in zip(names, values, column([row[at] for row in rows], style), strict=True)
    ]
    whole = f"{'more than ' * table.truncated}{len(table.rows):,}"
    return {
        "kind": "ranked",
        "bars": bars,
        "note": f"The first {len(rows)} of {whole}." * (len(rows) < len(table.rows)),
    }


def _over_time(table: Table, at: int, style: Style, kind: Show) -> Plot:
    across = table.labels[0] if table.period is None else table.period
    every = table.periods or list(dict.fromkeys(str(row[across]) for row in table.rows))
    steps = every[-MAX_POINTS:]
    series: dict[str, dict[str, Any]] = {}
    for row, key in zip(table.rows, table.keys, strict=True):
        series.setdefault(", ".join(key) if table.periods else "", {})[str(row[across])] = row[at]
    largest = sorted(series, key=lambda name: -sum(abs(float(one or 0)) for one in series[name].values()))
    drawn = {name: [series[name].get(step) for step in steps] for name in largest[:MAX_SERIES]}
    values = [float(one) for some in drawn.values() for one in some if one is not None]
    ticks = ticks_around([*values, *([0] if kind == "bar" or not values else [])])
    xs = _positions(steps, spaced=kind == "bar")

    def y(value: Any) -> float | None:
        return None if value is None else (float(value) - ticks[0]) / (ticks[-1] - ticks[0])

    notes = [
        f"The {len(drawn)} largest of {len(series):,}." * (len(drawn) < len(series)),
        f"The last {len(steps)} of {len(every):,}." * (len(steps) < len(every)),
        "The query had more rows than these." * table.truncated,
        "The latest period is not over yet." * bool(table.unfinished),
    ]
    names = printing.labels(table, across, steps)
    return {
        "kind": kind,
        "zero": min(max(y(0) or 0, 0), 1),
        "unfinished": bool(table.unfinished),
        "labelled": len(steps) <= MAX_LABELLED,
        "series": [
            {
                "name": clipped(name, MAX_LABEL),
                "points": [
                    {"x": x, "y": y(value), "value": text}
                    for x, value, text in zip(xs, some, column(some, style), strict=True)
                ],
            }
            for name, some in drawn.items()
        ],
        "y-ticks": [{"at": y(tick), "label": stated(round(tick, 12), style)} for tick in ticks],
        "x-ticks": [{"at": xs[n], "label": clipped(names[n], MAX_LABEL // 2)} for n in _spread(xs)],
        "note": " ".join(filter(None, notes)),
    }


def _positions(steps: list[str], *, spaced: bool) -> list[float]:
    """A line's points stand where their dates are, so that a missing week shows as a longer step."""
    days = [day.toordinal() for step in steps if (day := day_of(step))]
    if spaced or len(days) < len(steps) or len(set(days)) < 2:
        return [(n + 0.5) / len(steps) for n in range(len(steps))]
    return [0.04 + 0.92 * (day - min(days)) / (max(days) - min(days)) for day in days]


def _spread(xs: list[float]) -> list[int]:
    """The positions that get a label, which always include the last."""
    kept: list[int] = []
    for n in range(len(xs) - 1, -1, -math.ceil(len(xs) / X_LABELS) or -1):
        if not kept or xs[kept[-1]] - xs[n] >= 0.8 / X_LABELS:
            kept.append(n)
    return kept
