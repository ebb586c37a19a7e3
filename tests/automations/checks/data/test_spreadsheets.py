"""Files as people save them. These call the loader in this process, since there are many."""

import csv
import gzip
import io
import tempfile
from datetime import date
from pathlib import Path

import openpyxl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from automations.checks.data import duck, loading
from automations.model.workspace.datasets import Spelling
from automations.support.errors import Invalid

CLEAN = "name,zip,amount,day\nMüller,01067,1234.5,2024-01-31\nCafé,75001,-20,2024-02-03\n"
ROWS = [["Müller", "01067", 1234.5, "2024-01-31"], ["Café", "75001", -20, "2024-02-03"]]
GERMAN = "name;zip;amount;day\r\nMüller;01067;1.234,5;31.01.2024\r\nCafé;75001;-20;03.02.2024\r\n"


def load(data, filename="t.csv", sql="FROM t", **spelling):
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "source"), Path(folder, "loaded.duckdb")
        source.write_bytes(data.encode() if isinstance(data, str) else data)
        _, remarks = loading.load(source, target, filename, "t", Spelling(**spelling))
        return duck.query({"t": str(target)}, sql, 1_000, "UTC").rows, " ".join(remarks)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        sheet["B2"].number_format = "00000"
    book.save(saved := io.BytesIO())
    return saved.getvalue()


SAVED = {
    "in German Windows": GERMAN.encode("cp1252"),
    "as Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "with a separator line": ("sep=;\n" + GERMAN).encode("utf-8-sig"),
    "with a title and notes": f"Suppliers,,,\nSource:,ERP\n\n{CLEAN},,,\nAs of Monday\n",
    "with units and a total": CLEAN.replace("day\n", "day\n,,EUR,\n") + "Total,,1214.5,\n",
    "by an accountant": CLEAN.replace("1234.5", '"$1,234.50"').replace("-20", "($20.00)"),
    "in America": CLEAN.replace("2024-01-31", "1/31/24").replace("2024-02-03", "2/3/24"),
    "with month names": CLEAN.replace("2024-01-31", "31-Jan-24").replace("2024-02-03", '"February 3, 2024"'),
    "from two exports": CLEAN.replace("Café", "\nname,zip,amount,day\n Cafe\u0301\xa0"),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_loads_like_a_clean_one(how):
    assert load(SAVED[how], sql="SELECT name, zip, amount, day FROM t")[0] == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,day\nx,01/02/2024\n", r'line 2, "01/02/2024" under "day" is ambiguous.*--dates'),
        ("a;n\nx;1.234\n", r'line 2, "1.234" under "n" is ambiguous.*--decimal'),
        ("a,n\nx,1.234\ny,12.500\nz,980\n", r'"1.234" under "n" is ambiguous'),
        ("a,n\nx,1\ny,2\nz,3,5\n", "Line 4 has more values"),
        ("x,1.5\ny,2.5\n", "should name the columns"),
        ("a,b,n\nx,y,1\nTotal,,7\n", "not the sum"),
        ("name\nSmith, John\nDoe, Jane\n", "Line 2 could be the header"),
        ("\n\n", "no table"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_the_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        load(text)


def test_an_ambiguous_column_is_settled_by_another_or_by_an_option():
    assert load("a;b\n1.234;2,5\n")[0] == [[1234, 2.5]]
    assert load("a;b\n1.234;01/02/2024\n", decimal="point", dates="day-first")[0] == [[1.234, "2024-02-01"]]


def test_what_only_looks_like_a_number_a_gap_or_a_total_is_kept():
    text = "name,country,phone,version,n\nShell,NA,+4930123456,1.2.10,5\nTotal,FR,+3312345678,1.3.11,n/a\n"
    rows, remarks = load(text)
    assert rows == [
        ["Shell", "NA", "+4930123456", "1.2.10", 5],
        ["Total", "FR", "+3312345678", "1.3.11", None],
    ]
    assert '"n/a" in line 3, read as NULL' in remarks
    assert load("name,n\nShell,5\nTotal,9\n")[0] == [["Shell", 5], ["Total", 9]]


def test_valid_utf8_is_never_taken_for_another_encoding():
    assert load("word\nxééx\n") == ([["xééx"]], "")


def test_day_numbers_are_dates_when_the_name_says_so_and_otherwise_remarked_on():
    rows, remarks = load("due date,joined\n45306,45306\n")
    assert rows == [["2024-01-15", 45306]] and '"joined" was read as numbers' in remarks


def test_one_stray_value_keeps_a_column_as_text_and_is_named():
    rows, remarks = load("n\n" + "1\n" * 30_000 + "about 2\n", sql="SELECT max(n) FROM t")
    assert rows == [["about 2"]] and '"about 2" in line 30002' in remarks


def test_a_workbook_keeps_shown_zeros_and_its_notes_do_not_take_the_name():
    rows = [["name", "zip", "amount", "day"], ["Müller", 1067, 1234.5, date(2024, 1, 31)]]
    assert load(workbook(Notes=[["Read me"]], Data=rows), "t.xlsx")[0] == ROWS[:1]
    assert load(workbook(A=rows, B=rows), "t.xlsx", "FROM t_a UNION ALL FROM t_b")[0] == ROWS[:1] * 2
    with pytest.raises(Invalid, match="formula in A2"):
        load(workbook(Data=[["n"], ["=1+1"]]), "t.xlsx")


def test_json_lines_may_differ_in_their_keys_and_be_nested():
    text = '{"a": 1.234, "b": {"c": 2}}\n\n{"d": true}\n'
    assert load(text, "t.jsonl", "SELECT a, b->>'c', d FROM t")[0] == [[1.234, "2", None], [None, None, True]]
    with pytest.raises(Invalid, match="Line 2 is not JSON"):
        load('{"a": 1}\n{"a": \n', "t.jsonl")


@pytest.mark.parametrize("filename", ["t.xlsx", "t.parquet", "t.sqlite", "t.pdf"])
def test_a_damaged_file_is_refused(filename):
    start = {"t.xlsx": b"PK\3\4", "t.parquet": b"PAR1", "t.sqlite": b"SQLite format 3\0"}.get(filename, b"")
    with pytest.raises(Invalid, match=filename):
        load(start + b"damaged" * 50, filename)


@settings(max_examples=12, phases=[Phase.generate], derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.text('ab,;"\t\n é', max_size=6), st.integers(-(10**9), 10**9), st.dates(date(1900, 1, 1))
        ),
        min_size=1,
    ),
    st.sampled_from(",;\t|"),
    st.booleans(),
)
def test_values_survive_any_separator_and_decimal_mark(records, separator, comma):
    marks = str.maketrans(",.", ".," if comma else ",.")
    writer = csv.writer(text := io.StringIO(), delimiter=separator)
    writer.writerow(["words", "amount", "day"])
    writer.writerows(
        [f"x{words}x", f"{cents / 100:,.2f}".translate(marks), day] for words, cents, day in records
    )
    assert load(text.getvalue())[0] == [
        [f"x{words}x", cents / 100, str(day)] for words, cents, day in records
    ]


@pytest.mark.parametrize(
    "text",
    [
        "region,n\nA,100\nB,200\nSubtotal,300\nC,50\nD,50\nSubtotal,100\nTotal,400\n",
        "region,shop,n\nNorth,A,100\nNorth,B,200\nNorth Total,,300\nSouth,C,100\nSouth Total,,100\nGrand Total,,400\n",
        "region;shop;n\nNord;A;100,5\nNord;B;199,5\nNord;Zwischensumme;300\nSüd;C;100\nSüd;Zwischensumme;100\n",
        "region,n\nA,1E+02\nB,3E+02\nSubtotal.,4E+02\n",
        "region,n\nA,100 EUR\nB,300 EUR\nSubtotal,400 EUR\n",
        "region,n\nTotal,400\nA,100\nB,300\n",
        "company,n\nShell,150\nTotal Energies,150\nBP,100\n",
        "id,day,n,pieces\n,yyyy-mm-dd,$,-\n1,2024-01-31,400,2\n",
    ],
)
def test_totals_subtotals_and_units_are_not_counted(text):
    assert load(text, sql="SELECT sum(n)::INT FROM t")[0] == [[400]]


def test_a_subtotal_that_is_no_sum_is_refused():
    with pytest.raises(Invalid, match="Line 4 looks like a total"):
        load("region,n\nA,1\nB,2\nSubtotal,9\nC,4\n")


def test_a_packed_file_is_read_and_can_be_pivoted():
    data = gzip.compress(b"shop,year,n\nA,2024,1\nA,2025,2\n")

    assert load(data, "t.csv.gz", "PIVOT t ON year USING sum(n);")[0] == [["A", 1, 2]]
    with pytest.raises(Invalid, match="Only one SELECT"):
        load(data, "t.csv.gz", "CREATE TEMP TABLE x AS PIVOT t ON year USING sum(n)")


def test_a_column_is_read_the_same_in_a_wide_file_as_in_a_narrow_one():
    columns = [
        "1|-20",
        "0.5|12",
        "1.234|2.5",
        "2024-01-31|",
        "red|dark blue",
        "true|false",
        "n/a|4",
        "01067|2",
    ]
    columns += ["45306|45307", "March 3, 2024|April 4, 2024", "inf|inf", "2.0|3.0", "2024-02-30|2024-01-01"]
    named = {f"c{n}": values.split("|") for n, values in enumerate(columns)}
    sql = f"SELECT {', '.join(f'{name}, typeof({name})' for name in named)} FROM t"

    def loaded(columns):
        csv.writer(text := io.StringIO()).writerows([columns, *zip(*columns.values(), strict=True)])
        return load(text.getvalue(), sql=sql)

    assert loaded(named | {f"more{n}": ["1", "2"] for n in range(50)}) == loaded(named)


def test_a_row_of_dashes_for_units_is_no_row():
    assert load("a,b\n-,-\n1,2\n")[0] == [[1, 2]]


def test_taking_the_day_first_in_a_dotted_date_is_remarked_on():
    rows, remarks = load("day,n\n01.02.2024,1\n")

    assert rows == [["2024-02-01", 1]] and "read with the day first" in remarks
    assert load("day,n\n01.02.2024,1\n", dates="month-first") == ([["2024-01-02", 1]], "")
