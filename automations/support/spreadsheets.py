"""Writing CSV that a spreadsheet opens as text and numbers, never as formulas."""

import csv
import re
from collections.abc import Iterable
from io import StringIO

_NUMBER = re.compile(r"[+-][$€£]?\d[\d,.]*(?:%|[eE][+-]?\d+)?")
_FORMULA = tuple("=+-@＝＋－＠")


def csv_of(rows: Iterable[Iterable[str]]) -> bytes:
    written = StringIO()
    csv.writer(written).writerows([_inert(cell) for cell in row] for row in rows)
    return written.getvalue().encode("utf-8-sig")  # without the mark, Excel reads it in a legacy encoding


def _inert(cell: str) -> str:
    bare = cell.strip()
    cell = f"'{cell}" if bare.startswith(_FORMULA) and not _NUMBER.fullmatch(bare) else cell
    # Where the decimal mark is a comma, Excel begins a new cell at each semicolon.
    return re.sub(r';(?=[\s"]*[=+@-])', ";'", cell)
