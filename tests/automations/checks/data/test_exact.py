import json
from decimal import Decimal

import duckdb
import pytest


@pytest.mark.parametrize(
    ("values", "total"),
    [
        ("0.10|0.20|-0.30", "0"),
        ("€1.234,10|€0,20|(€1.234,30)", "0"),
        ("10.1%|20.2%|-30.3%", "0"),
        ("0.30000000000000004|-0.1|-0.2", "0"),
        ("1234.5600000000002|1e-2|-1234.57", "0"),
        ("1234567890123456.7891|0.0001", "1234567890123456.7892"),
        ("1e300|0.5", "1e300"),
    ],
)
def test_a_file_s_amounts_add_up_exactly(daybook, add, values, total):
    add("t.tsv", "id\tv\n" + "".join(f"{n}\t{one}\n" for n, one in enumerate(values.split("|"))))

    printed = daybook.invoke("sql", "SELECT sum(v) FROM t", "--json").stdout

    assert json.loads(printed, parse_float=Decimal)["rows"] == [[Decimal(total)]]


def test_amounts_that_were_saved_as_floats_add_up_exactly(add, query, tmp_path):
    floats = "SELECT unnest([0.1, 0.2, -0.3])::DOUBLE AS v, 1 / 3 AS third"
    duckdb.sql(floats).write_parquet(str(tmp_path / "t.parquet"))
    add("t.parquet", (tmp_path / "t.parquet").read_bytes())

    assert query("SELECT sum(v), max(third) FROM t").rows == [[0, 1 / 3]]
