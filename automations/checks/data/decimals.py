"""The SQL type in which a column of fractions adds up exactly."""

from typing import TYPE_CHECKING

from automations.support.numbers import FLOAT_DIGITS

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# With more places it is a measurement and no amount, and a product of two would overflow the widest type.
MAX_PLACES = 12
MAX_WIDTH = 30  # of 38 digits, which leaves room for a sum
QUICK_WIDTH = 9  # two of these can be multiplied in 64 bits
NOISE = 4e-16  # what a float's last two bits are worth


def of_text(connection: "DuckDBPyConnection", table: str, digits: str) -> str:
    """SQL for a column of numbers as text, such as -12.50, as decimals if they can be."""
    measured = (
        "SELECT bool_and(regexp_full_match(n, '-?\\d*\\.?\\d*')), max(length(ltrim(split_part(n, '.', 1), '-'))), "
        "max(length(split_part(n, '.', 2))), max(length(trim(replace(n, '.', ''), '-0'))) "
        f"FROM (SELECT {digits} AS n FROM {table})"
    )
    plain, whole, places, significant = connection.execute(measured).fetchall()[0]
    # A program that prints floats writes 1234.5600000000002 for 1234.56.
    noisy = plain and places > MAX_PLACES // 2 and significant > FLOAT_DIGITS
    if not plain or noisy or places > MAX_PLACES:
        rounded = of_floats(connection, table, f"({digits})::DOUBLE")
        if not plain or places > MAX_PLACES or not rounded.endswith("DOUBLE"):
            return rounded
    return f"({digits})::{type_for(whole, places)}"


def of_floats(connection: "DuckDBPyConnection", table: str, value: str) -> str:
    """SQL for a column of floats, as decimals if every one of them is a short decimal."""
    fits = ", ".join(
        f"bool_and(abs(round(n, {places}) - n) <= abs(n) * {NOISE})" for places in range(MAX_PLACES // 2 + 1)
    )
    measured = f"SELECT bool_and(isfinite(n)), max(abs(n)), {fits} FROM (SELECT {value} AS n FROM {table})"
    finite, largest, *fitting = connection.execute(measured).fetchall()[0]
    if not (finite and True in fitting):
        return value
    whole, places = len(str(int(largest) + 1)), fitting.index(True)
    return f"{value}::{type_for(whole, places)}" if whole + places <= FLOAT_DIGITS else value


def type_for(whole: int, places: int) -> str:
    width = whole + places
    return "DOUBLE" if width > MAX_WIDTH else f"DECIMAL({18 if width <= QUICK_WIDTH else 38}, {places})"
