"""Keyed rules, data that cannot be Healthy, and values that are unusual."""

from datetime import timedelta

import pytest

from automations.checks import dataset_admin
from automations.model.messaging.places import OPERATOR
from automations.runs import items
from automations.support.errors import Invalid
from tests.automations.checks.suppliers import card_rows
from tests.standins.slack import text_of

RATE = {
    "name": "Failure rate",
    "sql": "SELECT country, failed / total FROM rates",
    "comparison": ">",
    "limit": 0.05,
}
FAILED = {
    "name": "Failed payments",
    "sql": "SELECT count(*) FROM pay WHERE failed",
    "comparison": ">",
    "limit": 0,
}
ORDERS = {
    "name": "Orders",
    "sql": "SELECT sum(n) FROM pay WHERE day = current_date - 1",
    "comparison": "unusual",
}


@pytest.fixture
def add(daybook):
    return lambda name, text: daybook.call(dataset_admin.add, OPERATOR, f"{name}.csv", text.encode())


def rates(**failed):
    return "country,failed,total\n" + "".join(f"{name},{count},1000\n" for name, count in failed.items())


def days(daybook, first, last, count=lambda day: 100):
    dates = (daybook.now().date() - timedelta(n) for n in range(first, last - 1, -1))
    return "day,failed,n\n" + "".join(f"{day},false,{count(day)}\n" for day in dates)


def test_each_key_is_a_finding_and_neither_acknowledge_nor_snooze_hides_a_new_or_much_worse_one(
    daybook, slack, team, suppliers, add
):
    daybook.start("worker")
    add("rates", rates(Brazil=70, Germany=18))
    suppliers.save(check={"rules": [RATE]}, destinations=["#general"])
    suppliers.run()
    daybook.call(items.acknowledge, OPERATOR, "VAT")

    def run(**failed):
        add("rates", rates(**failed))
        report = suppliers.run().report
        return report.news, {
            one.title.split()[-1]: "worse" if one.worse else one.state for one in report.findings
        }

    assert run(Brazil=90, Germany=18) == (False, {"Brazil": "open"})
    assert run(Brazil=90, Germany=410.45) == (True, {"Germany": "new", "Brazil": "open"})
    post = text_of(slack.wait_for_post(team.general, "for Germany"))
    assert (
        "Needs attention: Failure rate for Germany came to 41.0%, above the limit of 5% and up from 1.8%."
        in post
    )
    assert "0.41" not in post
    assert "the file is from" in post

    daybook.call(items.snooze, OPERATOR, "VAT")
    assert run(Brazil=150, Germany=1) == (True, {"Brazil": "worse", "Germany": "resolved"})
    daybook.call(items.snooze, OPERATOR, "VAT")
    assert run(Brazil=1, Germany=1) == (True, {"Brazil": "resolved"})
    assert run(Brazil=60, Germany=1) == (True, {"Brazil": "new"})

    many = {f"K{n}": 100 for n in range(30)}
    run(**many)
    daybook.call(items.acknowledge, OPERATOR, "VAT")
    news, states = run(**many, Last=51)
    assert (news, next(iter(states.items()))) == (True, ("Last", "new"))
    assert len(daybook.cli("items", "VAT", "--json")) == 31


def test_data_that_is_empty_old_or_has_stopped_is_not_healthy_until_it_is_back(daybook, suppliers, add):
    daybook.start("worker")
    add("pay", days(daybook, 20, 1))
    assert card_rows(daybook, rules=[FAILED])["Freshness"] == (
        "pay, by day: its newest row is from yesterday, and the check expects new rows every day."
    )
    with pytest.raises(Invalid, match="not a column of dates"):
        suppliers.save(check={"rules": [FAILED], "dated_by": ["pay.n"]})
    suppliers.save(check={"rules": [FAILED]})

    for text, cause in [
        (days(daybook, 20, 2), "pay is out of date"),
        ("day,failed,n\n", "pay is empty"),
        ("day,failed,n\n2024-03-01,false,1\n", "newest row is from 1 Mar 2024"),
    ]:
        add("pay", text)
        run = suppliers.run()
        assert (run.report.verdict, run.report.news, run.credits) == ("needs_attention", True, 0)
        assert cause in run.report.summary

    assert card_rows(daybook, rules=[FAILED], may_be_quiet=["pay"])["Today's value"] == "0: Healthy"
    add("pay", days(daybook, 20, 3))
    assert card_rows(daybook, rules=[FAILED], fresh_within_hours=96)["Today's value"] == "0: Healthy"
    add("pay", days(daybook, 20, 0))
    run = suppliers.run()
    assert (run.report.verdict, [one.state for one in run.report.findings]) == ("healthy", ["resolved"])
    assert "its newest row is from today" in run.output


def test_a_weekend_s_figure_is_unusual_on_a_weekday_from_the_first_run(daybook, suppliers, add):
    yesterday = daybook.now().date() - timedelta(1)

    def orders(*odd):
        def count(day):
            quiet = (yesterday - day).days % 7 in (3, 4) or (yesterday - day).days in odd
            return (400 if quiet else 1000) + day.toordinal() * 37 % 41

        return days(daybook, 80, 1, count)

    daybook.start("worker")
    add("pay", orders(9))
    assert "needed attention on 1, with 1 alert" in card_rows(daybook, rules=[ORDERS])["Past days"]
    suppliers.save(check={"rules": [ORDERS]})
    assert suppliers.run().report.verdict == "healthy"

    add("pay", orders(9, 0))
    assert f"unusually low for a {yesterday:%A}, when about 1,0" in suppliers.run().report.summary


def test_without_a_history_it_is_too_early_to_say(daybook, suppliers):
    daybook.start("worker")
    suppliers.missing(0)
    rule = {**ORDERS, "sql": "SELECT count(*) FROM suppliers"}
    with pytest.raises(Invalid, match="leave it out"):
        suppliers.save(check={"rules": [{**rule, "limit": 1}]})
    suppliers.save(check={"rules": [rule]})

    assert suppliers.run().report.headline.startswith("Too early to say")


def test_the_channel_hears_once_that_a_check_is_not_running_and_then_that_it_is(
    daybook, slack, team, suppliers
):
    daybook.start("worker")
    suppliers.missing(0)
    suppliers.save(destinations=["#general"])
    daybook.call(dataset_admin.remove, OPERATOR, "suppliers")

    suppliers.run(), suppliers.run(), suppliers.run(0)

    slack.wait_for_post(team.general, "Healthy: No VAT ID")
    assert ["is not running" in text_of(one) for one in slack.posts(team.general)] == [True, False]


def test_a_card_that_needs_attention_today_never_says_that_it_would_not_have_alerted(daybook, add):
    rule = {**ORDERS, "comparison": ">", "limit": 500}
    today = daybook.now().date()

    add("pay", days(daybook, 20, 1, lambda day: 900 if (today - day).days == 1 else 100))
    tripped = card_rows(daybook, rules=[rule])
    add("pay", days(daybook, 40, 9))
    stale = card_rows(
        daybook,
        rules=[
            {**rule, "sql": rule["sql"].replace("= current_date - 1", "> current_date - 30")}
            | {"limit": 9000}
        ],
    )

    assert "Needs attention" in tripped["Today's value"] and "today is new" in tripped["Past days"]
    assert "Needs attention" in stale["Today's value"] and "late or missing data" in stale["Past days"]
