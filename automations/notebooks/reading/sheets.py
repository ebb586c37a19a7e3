"""A workbook as Markdown tables.

Converter libraries read workbooks through pandas, which turns "007" into 7, "NA" and blanks into NaN,
and a title into column names. So cells are read here, as they are.
"""

import io
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from typing import Any
from zipfile import ZipFile

from automations.notebooks.reading.outline import require_short
from automations.support.errors import Invalid

MAX_CELLS = 2_000_000  # blank ones too: one stray cell in the far corner makes billions
MAX_DIGITS = 15  # all that Excel keeps

Sheet = tuple[str, Iterable[list[str]]]


def tables(sheets: Iterable[Sheet]) -> str:
    parts, cells, characters = [], 0, 0
    for name, rows in sheets:
        lines = []
        for row in rows:
            _require_few(cells := cells + max(len(row), 1))
            while row and not row[-1]:
                row.pop()
            if row:
                lines.append(f"| {' | '.join(row)} |")
                require_short(characters := characters + sum(map(len, row)))
        if lines:
            parts.append("\n".join([f"## {name}", *lines]))
    return "\n\n".join(parts)


def xlsx(data: bytes) -> Iterator[Sheet]:
    from openpyxl import load_workbook

    _require_few(_written_cells(data))  # at once, since parsing that many takes a quarter of a minute
    for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs write a wrong size, which would hide rows
        yield sheet.title, ([_shown(cell.value, cell.number_format) for cell in row] for row in sheet.rows)


def xls(data: bytes) -> Iterator[Sheet]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=data, ragged_rows=True, formatting_info=True, logfile=io.StringIO()
    )

    def shown(cell: Any) -> str:
        value = cell.value
        if cell.ctype == xlrd.XL_CELL_DATE:
            value = xlrd.xldate_as_datetime(value, book.datemode)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code[value]
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        return _shown(value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str)

    for sheet in book.sheets():
        yield sheet.name, ([shown(cell) for cell in row] for row in sheet.get_rows())


def _require_few(cells: int) -> None:
    if cells > MAX_CELLS:
        raise Invalid(f"It has more than {MAX_CELLS:,} cells. Split it up, or add it as a dataset.")


def _written_cells(data: bytes) -> int:
    """It can fall a little short, and is never over."""
    cells = 0
    with ZipFile(io.BytesIO(data)) as package:
        for name in package.namelist():
            if name.startswith("xl/worksheets/"):
                with package.open(name) as sheet:
                    while chunk := sheet.read(2**20):
                        cells += chunk.count(b"</c>")
    return cells


def _shown(value: object, number_format: str | None) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool):
        pattern = number_format or ""
        if "%" in pattern and '"%' not in pattern and "\\%" not in pattern:
            return f"{value * 100:.{MAX_DIGITS}g}%"
        return f"{value:.{MAX_DIGITS}g}".zfill(len(pattern) if set(pattern) == {"0"} else 0)
    return "" if value is None else " ".join(str(value).split()).replace("|", "\\|")
