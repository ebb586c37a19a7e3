import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from automations.model.checks import judging, rules
from automations.model.checks.figures import Style, figure
from automations.model.checks.freshness import rhythm
from automations.model.checks.report import Measurement, Threshold, Value
from automations.model.checks.usual import usual
from automations.model.workspace.datasets import BadQuery, Result

NOW = datetime(2027, 3, 2, 8, tzinfo=UTC)


def judged(rows, comparison=">", limit=0, history=(), open=()):
    blank = Value(key="k", name="N", threshold=Threshold(comparison=comparison, limit=limit))
    result = Result(columns=("c",) * len(rows[0]), rows=rows)
    return judging.judged(blank, result, history, NOW, open)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(-3, 3), min_size=1, max_size=6), st.sampled_from([">", ">=", "<", "<=", "=", "!="])
)
def test_exactly_the_keys_over_the_limit_trip(numbers, comparison):
    holds = {">": [1], ">=": [0, 1], "<": [-1], "<=": [-1, 0], "=": [0], "!=": [-1, 1]}[comparison]
    values = judged([[str(n), number] for n, number in enumerate(numbers)], comparison).values
    expected = {str(n) for n, number in enumerate(numbers) if (number > 0) - (number < 0) in holds}
    assert {one.label for one in values if one.tripped} == expected


@pytest.mark.parametrize(
    ("number", "limit", "tripped"),
    [
        (-2.842170943040401e-14, 0, False),
        (0.1 + 0.2, 0.3, False),
        (1 / 3e9, 0, True),
        (Decimal("1234567890123456.7891"), "1234567890123456.7891", False),
        (Decimal("1234567890123456.7892"), "1234567890123456.7891", True),
    ],
)
def test_a_comparison_is_exact_and_a_float_s_noise_is_no_difference(number, limit, tripped):
    (value,) = judged([[number]], "!=", limit).values
    assert Value.model_validate_json(value.model_dump_json()).tripped == tripped


def test_a_regular_key_that_has_no_row_counts_as_zero_and_too_many_keys_are_not_dropped():
    past = {"k": None, "k:a": 50.0, "k:b": 50.0, "k:2027-02-01": 50.0}
    history = [Measurement(at=NOW - timedelta(n), values=past) for n in (3, 2, 1)]
    (value,) = judged([["a", 50]], "<", 10, history).values
    assert (
        rules.sentence(value) == "N for b came to nothing at all, below the minimum of 10 and down from 50."
    )

    many = judged([[n, 1] for n in range(judging.MAX_OPEN + 7)])
    assert (len(many.values), len(many.rest)) == (judging.MAX_OPEN, 7)
    with pytest.raises(BadQuery, match="Two rows have the key"):
        judged([["a", 1], ["a", 2]])


@pytest.mark.parametrize(
    ("number", "style", "unlike", "text"),
    [
        (0.410451823625, {"format": "percent"}, None, "41.0%"),
        (0.050004, {"format": "percent"}, 0.05, "5.0004%"),
        (-1234.5, {"format": "money", "unit": "€"}, None, "-€1,234.50"),
        (Decimal("1234567890123456.7891"), {"unit": "USD"}, None, "1,234,567,890,123,456.7891 USD"),
        (1000 / 3, {}, None, "333.33"),
        (1 / 30_000, {}, None, "0.0000333"),
    ],
)
def test_a_figure_reads_as_a_person_would_write_it(number, style, unlike, text):
    assert figure(number, Style(**style), unlike=unlike) == text


def test_noise_and_growth_are_usual_and_a_drift_is_not():
    noise = random.Random(1)

    def alarms(level):
        points = [(NOW + timedelta(n), level(n) * (1, 1, 1, 1, 0.5, 0.5, 1)[n % 7]) for n in range(100)]
        points = [(at, value * noise.gauss(1, 0.05)) for at, value in points]
        return [n for n, (at, value) in enumerate(points) if n > 20 and usual(points, at, value).side(value)]

    assert alarms(lambda n: 1000) == []
    assert alarms(lambda n: 1000 * 1.005**n) == []
    assert 70 < alarms(lambda n: 1000 * 0.99 ** max(n - 70, 0))[0] < 90


def test_a_feed_of_working_days_is_not_missed_at_the_weekend():
    monday = date(2027, 3, 1)
    feed = rhythm({day: 50 for n in range(1, 29) if (day := monday - timedelta(n)).weekday() < 5})
    friday = monday - timedelta(3)
    assert feed.words == "new rows every weekday"
    assert [feed.missed(friday, monday + timedelta(n)) for n in (0, 1)] == [False, True]


def test_a_unit_that_is_the_rule_s_name_is_said_once():
    (value,) = judged([[9]], limit=5).values
    value = value.but(name="Orders", style=Style(unit="orders"))
    assert rules.sentence(value) == "Orders came to 9, above the limit of 5."
