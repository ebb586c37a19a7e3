"""Delimited text, workbooks and JSON Lines as numbered rows of text."""

import csv
import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import islice
from typing import Any

from automations.notebooks.reading.decoding import decoded
from automations.support.errors import Invalid

TOP_ROWS = 60  # titles and notes above a table are shorter than this
MAX_CELL = 2**20  # characters; beyond it, a quote was left open
MAX_UNPACKED = 2**30  # a workbook is a zip, and a million rows come to about half of this

Row = tuple[int, list[str]]
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


@dataclass
class Grid:
    rows: Iterable[Row]
    sheet: str = ""
    unit: str = "line"  # what its rows are called in a message
    names: list[str] | None = None  # given by the format, so that no row is a header or a total
    separator: str = ""
    exact: set[int] = field(default_factory=set)  # columns with real numbers in them, known once it is read
    remarks: list[str] = field(default_factory=list)


def delimited(data: bytes) -> Grid:
    text, remarks = _text(data)
    top = list(islice(_lines(text), TOP_ROWS))
    declared = re.fullmatch(r'"?sep=(.)"?\s*', top[0], re.IGNORECASE) if top else None
    separator = declared[1] if declared else max("\t;,|", key=lambda one: _regularity(top, one))
    if not declared and not _regularity(top, separator):
        separator = ","

    def rows() -> Iterator[Row]:
        csv.field_size_limit(MAX_CELL)
        reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=True)
        line = 1
        try:
            for cells in reader:
                if not (declared and line == 1):
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise Invalid(
                f'Line {line} has a quote that is not closed where its value ends ({error}). Write " as "".'
            ) from None

    return Grid(rows(), separator=separator, remarks=remarks)


def json_lines(data: bytes) -> Grid:
    text, remarks = _text(data)
    names = list(dict.fromkeys(key for _, record in _records(text) for key in record))
    grid = Grid((), names=names, remarks=remarks)
    grid.rows = (
        (line, [_cell(record.get(name), i, grid) for i, name in enumerate(names)])
        for line, record in _records(text)
    )
    return grid


def xlsx(data: bytes) -> Iterator[Grid]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(io.BytesIO(data)) as package:
        if sum(member.file_size for member in package.infolist()) > MAX_UNPACKED:
            raise Invalid(f"It unpacks to more than {MAX_UNPACKED >> 20} MB. Save it as CSV.")
        for member in package.namelist():
            if member.startswith("xl/worksheets/") and (found := _UNCALCULATED.search(package.read(member))):
                raise Invalid(
                    f"The formula in {found[1].decode()} has no stored result. Open the file in a spreadsheet "
                    "program and save it again."
                )
    for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs write a wrong size, which would hide rows
        yield _sheet(sheet.title, ([(cell.value, cell.number_format) for cell in row] for row in sheet.rows))


def xls(data: bytes) -> Iterator[Grid]:
    from automations.notebooks.reading import sheets

    for name, rows in sheets.xls(data):
        cells = ([cell.replace("\\|", "|") for cell in row] for row in rows)  # escaped there for Markdown
        yield Grid(enumerate(cells, 1), sheet=name, unit="row")


def _sheet(name: str, rows: Iterable[list[tuple[Any, str | None]]]) -> Grid:
    grid = Grid((), sheet=name, unit="row")

    def shown(i: int, value: Any, pattern: str | None) -> str:
        padded = isinstance(value, int) and set(pattern or "") == {"0"}  # how postal codes keep their zeros
        return _cell(value, i, grid).zfill(len(pattern or "") if padded else 0)

    grid.rows = ((n, [shown(i, *cell) for i, cell in enumerate(row)]) for n, row in enumerate(rows, 1))
    return grid


def _cell(value: Any, column: int, grid: Grid) -> str:
    match value:
        case None:
            return ""
        case float():
            grid.exact.add(column)
        case bool() | list() | dict():
            return json.dumps(value, ensure_ascii=False)
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)


def _text(data: bytes) -> tuple[bytes, list[str]]:
    """As UTF-8, which takes a quarter of the memory that a text stream would."""
    text, remark = decoded(data)
    return text.replace("\0", "").encode(), [remark] if remark else []


def _lines(text: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text), encoding="utf-8")


def _regularity(lines: list[str], separator: str) -> int:
    """How many rows have the commonest number of fields, among those that the separator splits at all."""
    widths = Counter(map(len, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
    rows = max((count for width, count in widths.items() if width > 1), default=0)
    return rows if rows * 4 > widths[1] else 0


def _records(text: bytes) -> Iterator[tuple[int, dict[str, Any]]]:
    whole = text.lstrip()[:1] == b"["
    for line, source in enumerate([text.decode()] if whole else _lines(text), 1):
        source = source.rstrip().removesuffix(",")
        if not source or source.lstrip().startswith(("//", "```")):
            continue
        try:
            value = json.loads(source)
        except json.JSONDecodeError as error:
            raise Invalid(
                f"Line {line + error.lineno - 1} is not JSON: {error.msg}, at character {error.colno}. "
                "Give one object a line, or one list of objects."
            ) from None
        for number, record in enumerate(value if whole else [value], line):
            if not isinstance(record, dict):
                raise Invalid(f"Record {number} is not an object with named fields.")
            yield number, record
