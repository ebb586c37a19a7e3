from datetime import UTC, datetime
from decimal import Decimal

import pytest

from automations.manage import controls
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.credits import Model
from automations.people import prices
from automations.people.prices import Tokens
from tests.bot.slack.clicking import cast
from tests.bot.web.visitor import Visitor, serve
from tests.standins.model import Reply
from tests.standins.slack import text_of

CATALOGUE = '[[models]]\nname = "scripted"\ndollars_per_million = [2.50, 10]\n'
NOW = datetime(2026, 6, 1, tzinfo=UTC)


@pytest.fixture
def priced(daybook, model):
    (daybook.folder / "models.toml").write_text(CATALOGUE)
    daybook.env["DAYBOOK_CATALOGUE"] = str(daybook.folder / "models.toml")
    model.responder = lambda request: Reply("Hello. <finished/>", usage=(100_000, 25_000))  # $0.50


def ran(daybook, name):
    before = len(daybook.runs(name))
    daybook.call(controls.run_now, OPERATOR, name)
    return daybook.wait_for_run(name, before + 1)


def test_a_listed_price_holds_only_at_its_provider_and_counts_cached_tokens_for_less():
    def cost(endpoint, cached=0):
        return prices.cost(Model(name="gpt-5", endpoint=endpoint), "gpt-5", Tokens(10**6, 10**5, cached), NOW)

    assert cost(None) == Decimal("2.25")
    assert cost(None, cached=10**6) == Decimal("1.125")
    assert cost("https://llm.example.com/v1") is None
    assert prices.cost(Model(name="made-up"), "made-up", Tokens(5, 5), NOW) is None


def test_spending_is_shown_by_automation_person_and_model_and_stops_at_the_cap(daybook, slack, team, priced):
    owner, *_ = cast(daybook, slack, team)
    daybook.save(team.editor, name="Open", destinations=["#general"])
    daybook.save(team.editor, name="Layoffs", destinations=["#secret"])
    daybook.save(team.owner, name="Mine", destinations=["#general"])
    for name in ("Open", "Open", "Layoffs", "Mine"):
        assert ran(daybook, name).status == "succeeded"

    report = daybook.cli("credits", "--json")
    assert (report["spent"], report["tokens"], report["dollars"]) == (4, 500_000, 2)
    assert [(one["name"], one["credits"], one["dollars"]) for one in report["people"]] == [
        ("@editor", 3, 1.5),
        ("@owner", 1, 0.5),
    ]
    assert "$2.00" in daybook.cli("credits", "--by", "model").splitlines()[-1]
    owner.open_home()
    owner.press("Owners")
    page = text_of(owner.press("Spending"))
    assert "Open: $1.00, 2 credits" in page
    assert "Private automations: $0.50, 1 credit" in page
    assert "Layoffs" not in page

    owner.press("Set a cap")
    assert "US dollars" in owner.submit({"Each month": "2,50"})["Each month"]
    owner.save({"Each month": "$2.50"})
    assert ran(daybook, "Mine").status == "succeeded"
    stopped = ran(daybook, "Mine")
    assert (stopped.status, stopped.usage.model_calls) == ("failed", 0)
    assert "cap of $2.50" in stopped.reason
    slack.wait_for_post(slack.dm(team.owner), "Spending has reached its cap")

    month = daybook.cli("credits", "--json")["month"]
    daybook.advance(days=32)
    assert ran(daybook, "Mine").status == "succeeded"
    assert daybook.cli("credits", "--month", month, "--json")["dollars"] == 2.5


def test_a_failed_attempt_costs_money_too_and_the_pages_show_it(daybook, model, priced):
    serve(daybook, "worker")
    model.script(Reply("", usage=(400_000, 0)))
    daybook.save(max_retries=0)

    assert ran(daybook, "Digest").status == "failed"

    visitor = Visitor(daybook).open("/owners")
    assert f"Paid for models: ${daybook.cli('credits', '--json')['dollars']:.2f}" in visitor.sees
    assert daybook.cli("credits", "--json")["dollars"] >= 1
    visitor.press("Set", monthly_cap="1,200")
    assert "of a cap of $1,200.00" in visitor.open("/owners").sees


def test_an_unknown_price_is_shown_as_unknown_and_cannot_be_capped(daybook, model):
    model.responder = lambda request: "Hello. <finished/>"
    daybook.start("worker")
    daybook.save()
    ran(daybook, "Digest")

    assert "Paid for models: unknown" in daybook.cli("credits")
    assert daybook.cli("credits", "--json")["dollars"] is None
    assert "price of scripted is unknown" in daybook.invoke("workspace", "set", "--monthly-cap", "50").output
