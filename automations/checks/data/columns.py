"""What each column of text really holds, judged by all of its values and never by a sample.

The text is in tables whose columns are `line` and some of `c0`, `c1` and so on. A value that could be read in
two ways is settled by the rest of its column, then by the other columns, and otherwise refused.
"""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from automations.checks.data import decimals
from automations.checks.data.grids import Grid
from automations.model.workspace.datasets import Spelling, literal
from automations.support.errors import Invalid

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Read as NULL among numbers, dates or truth values. Among words they stay: "NA" is Namibia.
MISSING = (
    *("n/a", "na", "n.a.", "nan", "null", "none", "\\n", "-", "--", "–", "—"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)
UNIT = r"[$€£¥₹%]|USD|EUR|GBP|CHF|JPY|CAD|AUD|kr|zł|kg|km|cm|mm|ms|pcs|kWh|°C|°F"
MOSTLY = 0.5  # a text column with more numbers or dates than this was probably meant to have only those
WIDE = 50  # columns; with more, the queries for each cost more than reading the values does
SERIAL_DAYS = (20_000, 60_000)  # 1954 to 2064, as spreadsheets count
RECENT_DAYS = (36_526, 49_310)  # 2000 to 2035: narrow enough to be worth a remark, whatever the column's name

_WHOLE = r"0|-?[1-9]\d{0,17}"
_FRACTION = r"(?:[eE][-+]?\d{1,3})?"
_NUMBERS = {
    "point": rf"-?(?:(?:\d+|[1-9]\d{{0,2}}(?:[, '’]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:\.\d*)?|\.\d+){_FRACTION}"
    r"|-?(?i:inf|infinity)",
    "comma": rf"-?(?:\d+|[1-9]\d{{0,2}}(?:[. '’]\d{{3}})+)(?:,\d+)?{_FRACTION}",
}
# Postal codes, telephone numbers, long ids and IP addresses, which would lose something as numbers.
_CODE = r"0\d+|\+\d{7,}|\d{19,}|[12]?\d?\d(?:\.[12]?\d?\d){3}"
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_CLOCK = r"(?: \d\d?:\d\d(?::\d\d)?(?: [AaPp][Mm])?)?"
_ISO = r"\d{4}-\d\d?-\d\d?(?:[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?))?)?"
_NUMERIC_DATE = rf"(?:\d\d?[-/]\d\d?[-/](?:\d\d|\d{{4}})|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d){_CLOCK}"
_WORDED_DATE = rf"(?:\d\d?[- ][A-Za-z]{{3,9}}[- ]|[A-Za-z]{{3,9}} \d\d?,? )(?:\d\d|\d{{4}}){_CLOCK}"
_ORDERS = {"day-first": ("%d/%m/",), "month-first": ("%m/%d/",)}
_WORDED = ("%d %b ", "%d %B ", "%b %d ", "%B %d ")
_DATE_NAME = re.compile(r"(?i:(?:^|[\W_])(?:date|datum)(?:$|[\W_])|_(?:at|on)$)|[a-z]Date$")


@dataclass(frozen=True)
class _Reading:
    """The SQL for each way in which a column can be read, and a value on which the ways differ."""

    ways: dict[str, str]
    example: tuple[int, str] | None = None


def typed(
    connection: "DuckDBPyConnection",
    names: dict[int, str],
    tables: dict[int, str],
    grid: Grid,
    spelling: Spelling,
) -> dict[int, str]:
    """The SQL that gives each column its type. `tables` says which table has each."""
    plain: dict[str, _Reading] = {}
    for table in set(tables.values()) if len(names) > WIDE else ():
        plain |= _plain(connection, table)
    readings = {
        i: plain.get(f"c{i}") or _Column(connection, tables[i], i, name, grid).reading()
        for i, name in names.items()
    }
    shown = {next(iter(one.ways)) for one in readings.values() if len(one.ways) == 1}
    return {i: _settled(one, shown, spelling, names[i], grid) for i, one in readings.items()}


def number(text: str, mark: str) -> str:
    """SQL for a number's text without its unit and grouping, and with a decimal point."""
    grouping = ", '’" if mark == "point" else ". '’"
    return f"replace(regexp_replace({_bare(text)}, {literal(f'[{grouping}]')}, '', 'g'), ',', '.')"


def _plain(connection: "DuckDBPyConnection", table: str) -> dict[str, _Reading]:
    """Types, with one query, the columns that leave nothing to decide or remark on, as `_Column` would."""
    whole, places = "length(ltrim(split_part(v, '.', 1), '-'))", "length(split_part(v, '.', 2))"
    fraction = r"-?(?:0|[1-9]\d{0,8})(?:\.\d{1,6})?"
    special = ", ".join(map(literal, (*MISSING, "true", "false", "inf", "infinity", "-inf", "-infinity")))
    kinds = {
        "whole": f"bool_and({_like('v', _WHOLE)}) "
        f"AND bool_or(try_cast(v AS BIGINT) NOT BETWEEN {SERIAL_DAYS[0]} AND {SERIAL_DAYS[1]})",
        "point": f"bool_and({_like('v', fraction)}) AND bool_or({places} <> 3 AND {_like('v', '.*[.].*[1-9].*')})",
        "date": f"bool_and({_like('v', '[0-9]{4}-[0-9]{2}-[0-9]{2}')} AND try_cast(v AS DATE) NOT NULL)",
        "text": f"bool_and(regexp_matches(v, '^[A-Za-z]{{4}}|^[A-Za-z ]+$') AND lower(v) NOT IN ({special})) "
        f"AND NOT bool_or({_like('v', _WORDED_DATE)})",
    }
    found = connection.execute(
        f"SELECT c, CASE {' '.join(f'WHEN {fits} THEN {literal(kind)}' for kind, fits in kinds.items())} END, "
        f"max({whole}), max({places}) FROM (UNPIVOT {table} ON COLUMNS(* EXCLUDE line) INTO NAME c VALUE v) GROUP BY c"
    ).fetchall()
    types = {"whole": "BIGINT", "date": "DATE", "text": "VARCHAR"}
    return {
        column: _Reading({kind: f"{column}::{types.get(kind) or decimals.type_for(*widths)}"})
        for column, kind, *widths in found
        if kind
    }


def _bare(text: str) -> str:
    narrow = f"translate({text}, '０１２３４５６７８９．，－−–', '0123456789.,---')"
    unitless = f"trim(regexp_replace({narrow}, {literal(UNIT)}, ''))"
    signed = rf"regexp_replace({unitless}, '^(?:\( ?(.+)\)|(.+)-|- (.+))$', '-\1\2\3')"
    return rf"CASE WHEN regexp_full_match({text}, '-?[\d.,]+') THEN {text} ELSE ltrim({signed}, '+') END"


def _settled(reading: _Reading, shown: set[str], spelling: Spelling, name: str, grid: Grid) -> str:
    ways = reading.ways
    if reading.example is None:
        return next(iter(ways.values()))
    line, value = reading.example
    numeric = "point" in ways
    elsewhere = shown & ways.keys()
    way = (spelling.decimal if numeric else spelling.dates) or (
        elsewhere.pop() if len(elsewhere) == 1 else None
    )
    if way is None and "." in value and not numeric:
        way = "day-first"
        grid.remarks.append(
            f'The column "{name}" has dates like "{value}", read with the day first. If the month comes first, '
            "add the file with --dates month-first."
        )
    if way:
        return ways[way]
    doubt = (
        "its mark could set off decimals or thousands. Write the numbers without thousands marks and with a "
        "decimal point, or add the file with --decimal point or --decimal comma"
        if numeric
        else "the day or the month could come first. Write the dates like 2024-01-31, or add the file with "
        "--dates day-first or --dates month-first"
    )
    raise Invalid(f'In {grid.unit} {line}, "{value}" under "{name}" is ambiguous: {doubt}.')


class _Column:
    def __init__(
        self, connection: "DuckDBPyConnection", table: str, index: int, name: str, grid: Grid
    ) -> None:
        self._connection = connection
        self._table = table
        self._name = name
        self._grid = grid
        self._exact = index in grid.exact
        self._text = f"c{index}"
        self._missing = f"lower({self._text}) IN ({', '.join(map(literal, MISSING))})"
        self._value = f"(CASE WHEN NOT {self._missing} THEN {self._text} END)"

    def reading(self) -> _Reading:
        reading = (self._truths() or self._numbers() or self._dates()) if self._first("true") else None
        if reading is None:
            self._explain_text()
            return _Reading({"text": self._text})
        found = f"SELECT count(*), min(line), arg_min({self._text}, line) FROM {self._table} WHERE {self._missing}"
        count, line, value = self._connection.execute(found).fetchall()[0]
        if count:
            self._remark(f'has {count:,} like "{value}" in {self._grid.unit} {line}, read as NULL')
        return reading

    def _truths(self) -> _Reading | None:
        if self._all(f"lower({self._text}) IN ('true', 'false')"):
            return _Reading({"truth": f"{self._value}::BOOLEAN"})
        return None

    def _numbers(self) -> _Reading | None:
        text = self._text
        if self._all(_like(text, _WHOLE)):
            return _Reading({"whole": self._whole(f"{self._value}::BIGINT")})
        marks = [mark for mark, pattern in _NUMBERS.items() if self._all(_like(_bare(text), pattern))]
        if not marks or self._first(_like(text, _CODE)):
            return None
        units = f"SELECT DISTINCT regexp_extract({text}, {literal(UNIT)}) FROM {self._table} WHERE NOT {self._missing}"
        found = sorted(unit for (unit,) in self._connection.execute(units).fetchall() if unit)
        percent = found == ["%"]
        if len(found) > 1 or (percent and not self._exact and not self._all(f"contains({text}, '%')")):
            self._remark(f"mixes units ({', '.join(found)}), so it is text")
            return None
        if found:
            self._remark("has percentages, read as fractions: 5% is 0.05" if percent else f"is in {found[0]}")
        example = self._first(_like(text, ".*[.,].*")) if len(marks) > 1 else None
        if self._exact and "point" in marks:
            marks, example = ["point"], None
        ways = {mark: self._number(mark, percent) for mark in marks}
        # Real numbers say nothing about how the text in other columns is spelled.
        return _Reading({"exact": ways[marks[0]]} if self._exact else ways, example)

    def _number(self, mark: str, percent: bool) -> str:
        digits = number(self._value, mark)
        if percent:
            fraction = f"({digits} || if(contains({self._text}, '%'), 'e-2', ''))::DOUBLE"
            return decimals.of_floats(self._connection, self._table, fraction)
        if self._all(_like(digits, r"-?\d{1,18}(?:\.0*)?")):
            return self._whole(f"split_part({digits}, '.', 1)::BIGINT")
        return decimals.of_text(self._connection, self._table, digits)

    def _whole(self, value: str) -> str:
        if _DATE_NAME.search(self._name) and self._all(
            f"{value} BETWEEN {SERIAL_DAYS[0]} AND {SERIAL_DAYS[1]}"
        ):
            self._remark("has a spreadsheet's day numbers, read as dates")
            return f"DATE '1899-12-30' + {value}::INTEGER"
        if self._all(f"{value} BETWEEN {RECENT_DAYS[0]} AND {RECENT_DAYS[1]}"):
            self._remark(
                "was read as numbers. If they are a spreadsheet's days, add them to DATE '1899-12-30'"
            )
        return value

    def _dates(self) -> _Reading | None:
        if not self._all(_like(self._text, _any_date())):
            return None
        zoned = self._first(_like(self._text, r".*:\d\d.*(?:Z|UTC|[-+]\d\d(?::?\d\d)?)"))
        kind = (
            "TIMESTAMPTZ" if zoned else "TIMESTAMP" if self._first(f"contains({self._text}, ':')") else "DATE"
        )
        ways = {order: self._date(formats, kind) for order, formats in _ORDERS.items()}
        if not self._first(_like(self._text, _NUMERIC_DATE)):
            ways = {"date": ways["day-first"]}
        ways = {order: sql for order, sql in ways.items() if self._all(f"{sql} IS NOT NULL")}
        example = self._first(" <> ".join(ways.values())) if len(ways) > 1 else None
        return _Reading(ways, example) if ways else None

    def _date(self, order: tuple[str, ...], kind: str) -> str:
        text = self._text

        def parsed(cleaned: str, starts: tuple[str, ...]) -> str:
            # Two digits go first: %Y would take "24" for the year 24.
            formats = [start + year + time for start in starts for year in ("%y", "%Y") for time in _TIMES]
            return f"try_strptime({cleaned}, [{', '.join(map(literal, formats))}])::{kind}"

        return (
            f"(CASE WHEN {_like(text, _NUMERIC_DATE)} THEN {parsed(f'''translate({text}, '.-', '//')''', order)}"
            f" WHEN {_like(text, _WORDED_DATE)} THEN {parsed(f'''translate({text}, '-,', ' ')''', _WORDED)}"
            f" WHEN {_like(text, _ISO)} THEN try_cast({text} AS {kind})"
            f" ELSE try_cast(translate({text}, './', '--') AS {kind}) END)"
        )

    def _explain_text(self) -> None:
        """Say which value kept a column from being numbers or dates."""
        text = self._text
        kinds = {
            "numbers": _like(_bare(text), "|".join(_NUMBERS.values())),
            "dates": _like(text, _any_date()),
        }
        for kind, fits in kinds.items():
            share = (
                f"SELECT avg(({fits})::INT) FROM (FROM {self._table} WHERE NOT {self._missing} LIMIT 1000)"
            )
            if (self._connection.execute(share).fetchall()[0][0] or 0) < MOSTLY:
                continue
            if odd := self._first(f"NOT {fits}"):
                self._remark(f'is text, not {kind}, because of "{odd[1][:40]}" in {self._grid.unit} {odd[0]}')
            elif not self._first(_like(text, _CODE)):
                self._remark(f"is text, because no one spelling fits all of its {kind}")

    def _first(self, condition: str) -> tuple[int, str] | None:
        found = f"SELECT line, {self._text} FROM {self._table} WHERE NOT {self._missing} AND ({condition}) LIMIT 1"
        return self._connection.execute(found).fetchone()

    def _all(self, condition: str) -> bool:
        return self._first(f"NOT ({condition})") is None

    def _remark(self, words: str) -> None:
        self._grid.remarks.append(f'The column "{self._name}" {words}.')


def _any_date() -> str:
    return rf"{_ISO}|\d{{4}}[./]\d\d?[./]\d\d?{_CLOCK}|{_NUMERIC_DATE}|{_WORDED_DATE}"


def _like(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"
