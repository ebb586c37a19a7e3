from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from automations.checks.tables import claims, printing
from automations.checks.tables.table import against_periods, against_run, table_of
from automations.model.workspace.datasets import Result


def table(columns, *rows):
    return table_of("T", "SELECT", Result(columns=columns.split(), rows=list(map(list, rows))), {})


SALES = against_run(
    table("country revenue orders", ("Germany", 48210.5, 412), ("Peru", 9120, 77), ("Chad", 1033.25, 16)),
    [table("country revenue orders", ("Germany", 44600, 391), ("Peru", 9900, 81), ("Chad", 800, 12)).kept],
    "Monday",
)


@pytest.mark.parametrize(
    "prose",
    [
        "Germany made $48,210.50 from 412 orders in the week of 21–27 December 2026 [s1].",
        "1. Revenue was $58.4k, up 5.5%; Germany rose 8.1% to about 48,000.",
        "Peru fell by 780 (−7.9%), and the top 2 make up 98%.",
        "Germany's average order was $117.",
        "Deutschland: 48.210,50 € am 28.12.2026 um 09:00.",
        "From Monday 21 to Sunday 27 December 2019, as on March 3, 2018 and in 2017.",
        "As sam said, 23 tickets are open.",
    ],
)
def test_figures_that_follow_from_the_rows_pass(prose):
    assert claims.unsupported(prose, [SALES], ["sam, 2026: 23 tickets"]) == []


@pytest.mark.parametrize("figure", ["$48,120.50", "31%", "421", "61k", "$52,000", "77%"])
def test_a_figure_that_does_not_is_found(figure):
    assert claims.unsupported(f"It came to {figure} this time.", [SALES], []) == [figure]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("0123456789.,% -$kMay[s]\n", max_size=40))
def test_marking_changes_nothing_but_for_the_marks(prose):
    assert claims.flagged(prose, [SALES], [], "?").replace(" ?", "") == prose


def test_a_period_that_is_still_running_is_not_compared():
    months = table("month n", ("2026-11-01", 100), ("2026-12-01", 90), ("2027-01-01", 4))

    shown = printing.printed(against_periods(months, date(2027, 1, 2)), 10)

    assert shown.rows == [
        ["Nov 2026", "100", "–"],
        ["Dec 2026", "90", "−10 (−10.0%)"],
        ["Jan 2027", "4", "so far"],
    ]


def test_ids_and_years_are_no_measures_and_one_row_is_a_figure_to_a_line():
    assert printing.printed(table("CustomerId year n", (1234, 2026, 5678), (2, 2026, 1)), 1).rows == [
        ["1234", "2026", "5,678"]
    ]
    before, now = (table("week orders", row) for row in (("2026-12-14", 10), ("2026-12-21", 12)))
    assert printing.printed(against_run(now, [before.kept], "Monday"), 1).rows == [
        ["Orders", "12", "10", "+2 (+20.0%)"]
    ]
