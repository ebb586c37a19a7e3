"""Totals and subtotals among a sheet's rows, which would be counted twice.

A company may be called Total too, so a row is left out only if its numbers are sums of other rows.
"""

import re
from itertools import accumulate
from typing import TYPE_CHECKING

from automations.checks.data import columns
from automations.checks.data.grids import Grid
from automations.model.workspace.datasets import literal
from automations.support.errors import Invalid

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

LABEL_COLUMNS = 4  # a label stands near the left
SUMMED_COLUMNS = 8  # enough to tell a sum from a coincidence
MAX_TOTALS = 20_000  # more rows with such a label are a category
LEVELS = 200  # earlier totals that a total may span, short of all of them
ROUNDING = 0.5

_PARTIAL = "sub[- ]?totals?|subtotale|subtotaal|sous[- ]total|zwischensumme|小計|小计"
_WORD = f"{_PARTIAL}|(?:grand )?(?:totals?|totale|totaal|sum|summe|gesamt|gesamtsumme|итого|合計|合计)"
_ALONE = re.compile(rf"(?:{_WORD})[:.]?", re.IGNORECASE)
_SUBTOTAL = re.compile(rf"(?:.* )?(?:{_PARTIAL})(?:[ :.].*)?", re.IGNORECASE)
_LABEL = rf"(?i)(?:{_WORD})(?:[ :.].*)?|.* (?:{_WORD}):?"
_FIGURE = re.compile(
    r"[-+−(]?(?:[$€£¥]|[A-Z]{3})? ?[-−]?\d[\d.,' ]*(?:[eE][-+]?\d+)?[-%)]? ?(?:[$€£¥]|[A-Z]{3}|kr|zł|kg|km)?"
)

Row = tuple[int, list[str]]  # its line, and its cells


def drop(connection: "DuckDBPyConnection", header: list[str], grid: Grid) -> None:
    """Delete totals from the table `raw`, whose columns are `line`, `c0`, `c1` and so on."""
    labelled = " OR ".join(
        f"regexp_full_match(c{i}, {literal(_LABEL)})" for i in range(min(len(header), LABEL_COLUMNS))
    )
    found = connection.execute(f"FROM raw WHERE {labelled} ORDER BY line LIMIT {MAX_TOTALS + 1}").fetchall()
    rows = [(line, [cell or "" for cell in cells]) for line, *cells in found]
    rows = [row for row in rows if _is_mostly_figures(row[1])]
    if not rows or len(found) > MAX_TOTALS:
        return
    sums = _adding_up(connection, rows)
    (last,) = connection.execute("SELECT max(line) FROM raw").fetchall()[0]
    for line, cells in rows:
        if line not in sums:
            _doubt(line, cells, header, grid, is_last=line == last, among_sums=bool(sums))
    if sums:
        connection.execute(f"DELETE FROM raw WHERE line IN (SELECT unnest({sorted(sums)}))")
        what = "The total in" if len(sums) == 1 else f"{len(sums):,} totals and subtotals, from"
        grid.remarks.append(
            f"{what} {grid.unit} {min(sums)}{' was' if len(sums) == 1 else ', were'} left out."
        )


def _words(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell and not _FIGURE.fullmatch(cell)]


def _is_mostly_figures(cells: list[str]) -> bool:
    """Whether a row is mostly numbers. Beside its label it may name its group, or a currency."""
    return len(_words(cells)) <= 2 and any(map(_FIGURE.fullmatch, cells))


def _doubt(
    line: int, cells: list[str], header: list[str], grid: Grid, *, is_last: bool, among_sums: bool
) -> None:
    words, where = _words(cells), f"{grid.unit.title()} {line}"
    bare = len(words) == 1 and bool(_ALONE.fullmatch(words[0]))
    gaps = any(name.strip() and not cell for name, cell in zip(header, cells, strict=True))
    if any(map(_SUBTOTAL.fullmatch, words)) or (gaps and bare and is_last) or (among_sums and (gaps or bare)):
        raise Invalid(
            f"{where} looks like a total, but is not the sum of the rows above it. "
            "Delete it, or give it another label if it is data."
        )
    if bare and not any("looks like a total" in remark for remark in grid.remarks):
        grid.remarks.append(f"{where} was kept: it looks like a total, but is no sum.")


def _adding_up(connection: "DuckDBPyConnection", rows: list[Row]) -> set[int]:
    """The lines of those that are the sum of the rows since an earlier total, or of the rows that they head."""
    figures = sorted({i for _, cells in rows for i, cell in enumerate(cells) if _FIGURE.fullmatch(cell)})
    ways = [(i, mark) for i in figures[-SUMMED_COLUMNS:] for mark in ("point", "comma")]
    values = ", ".join(f"sum(try_cast({columns.number(f'c{i}', mark)} AS DOUBLE))" for i, mark in ways)
    # Stretch 2n holds the rows before total n, and stretch 2n + 1 the total itself.
    found = connection.execute(
        f"SELECT 2 * count_so_far - is_total::INT, count(*), {values} FROM ("
        "SELECT *, sum(is_total::INT) OVER (ORDER BY line) AS count_so_far FROM ("
        f"SELECT *, line IN (SELECT unnest({[line for line, _ in rows]})) AS is_total FROM raw)) GROUP BY 1"
    ).fetchall()
    stretches = {int(stretch): rest for stretch, *rest in found}
    between = [stretches.get(2 * n, [0] * (len(ways) + 1)) for n in range(len(rows) + 1)]
    counts, *running = ([0, *accumulate(one[k] or 0 for one in between)] for k in range(len(ways) + 1))

    def is_sum(n: int, start: int, end: int) -> bool:
        """Whether the total is the sum of the stretches of data from `start` up to `end`."""
        own, cells = stretches[2 * n + 1][1:], rows[n][1]
        matching = {
            i
            for (i, _), value, sums in zip(ways, own, running, strict=True)
            if value and abs(sums[end] - sums[start] - value) < ROUNDING
        }
        words = _words(cells)
        plain = any(map(_SUBTOTAL.fullmatch, words)) or (len(words) == 1 and _ALONE.fullmatch(words[0]))
        if plain:
            all_zero = not any(own) and not any(sums[end] - sums[start] for sums in running)
            return bool(matching or all_zero) and counts[end] > counts[start]
        given = {i for (i, _), value in zip(ways, own, strict=True) if value and "%" not in cells[i]}
        enough = counts[end] - counts[start] > (len(rows) == 1)
        return bool(matching) and 2 * len(matching) >= len(given) and enough

    def spans(n: int) -> list[tuple[int, int]]:
        above = [(start, n + 1) for start in (0, *range(max(n - LEVELS, 0), n + 1))]
        return above + ([(n + 1, n + 2), (n + 1, len(rows) + 1)] if not counts[1] else [])

    return {line for n, (line, _) in enumerate(rows) if any(is_sum(n, *span) for span in spans(n))}
