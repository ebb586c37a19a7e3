import pytest

from automations.people import credits
from tests.bot.cli.specs import imported, refusal, spec
from tests.standins.model import Model

CATALOGUE = """
[[models]]
name = "big"
tier = "premium"

[[models]]
name = "small"
"""


@pytest.fixture
def catalogue(daybook, model):
    model.responder = lambda request: "Hello."
    del daybook.env["DAYBOOK_MODEL"]
    daybook.env["DAYBOOK_CATALOGUE"] = "models.toml"
    return (daybook.folder / "models.toml").write_text


def run(daybook, name="Digest"):
    return daybook.cli("run", name, "--wait", "--json")


def test_a_task_costs_one_credit_on_a_standard_model_and_five_on_a_premium_one(daybook, catalogue):
    catalogue(CATALOGUE)
    two_tasks = [{"instruction": "One."}, {"instruction": "Two."}]
    imported(daybook, spec("Cheap", model="small"), spec("Dear", model="big", tasks=two_tasks))

    assert (run(daybook, "Cheap")["credits"], run(daybook, "Dear")["credits"]) == (1, 10)
    month = daybook.cli("credits", "--json")
    assert (month["allowed"], month["spent"], month["left"]) == (10_000, 11, 9_989)
    assert [(one["name"], one["credits"]) for one in month["automations"]] == [("Dear", 10), ("Cheap", 1)]


def test_auto_picks_a_standard_model_in_the_plan(daybook, catalogue, model):
    catalogue(CATALOGUE + '[plan]\nmodels = ["big", "small"]')
    imported(daybook, spec())

    run(daybook)

    assert model.requests[0].body["model"] == "small"
    assert [one["name"] for one in daybook.cli("models", "--json") if one["auto"]] == ["small"]


def test_a_catalogue_is_not_passed_over_for_a_model_that_nobody_named(daybook, catalogue, model):
    catalogue(CATALOGUE)

    assert [
        one["name"] for one in daybook.cli("models", "--json") if one["auto"] and one["kind"] == "chat"
    ] == ["small"]


def test_a_model_with_its_own_endpoint_gets_only_its_own_key(daybook, catalogue, model):
    with Model("From ours.", key="our-key") as ours:
        catalogue(
            f'[[models]]\nname = "ours"\nmodel = "x-1"\nendpoint = "{ours.url}"\nkey_variable = "OUR_KEY"'
        )
        assert "OUR_KEY, which is not set" in refusal(daybook, "models")
        daybook.env["OUR_KEY"] = "our-key"
        imported(daybook, spec(model="ours"))

        assert run(daybook)["output"] == "From ours."
        assert (ours.requests[0].body["model"], model.requests) == ("x-1", [])
        assert "our-key" not in daybook.cli("models") + str(daybook.cli("models", "--json"))


def test_the_environments_key_is_not_sent_to_another_endpoint(daybook, catalogue, model):
    with Model("Let in.", key=model.key) as other:
        catalogue(f'[[models]]\nname = "other"\nendpoint = "{other.url}"')
        imported(daybook, spec(model="other"))

        assert run(daybook)["status"] == "failed"


def test_without_credits_the_task_fails_and_says_so(daybook, catalogue, model):
    catalogue(CATALOGUE + "[plan]\nmonthly_credits = 9")
    imported(daybook, spec(model="big"))

    first, second = run(daybook), run(daybook)

    assert (first["status"], second["status"], second["credits"]) == ("succeeded", "failed", 0)
    assert "Not enough credits: this needs" in second["reason"]
    assert len(model.requests) == 1


def test_a_model_outside_the_plan_is_refused_on_saving_and_fails_a_task(daybook, catalogue, model):
    catalogue(CATALOGUE)
    imported(daybook, spec(model="big"))
    catalogue(CATALOGUE + '[plan]\nmodels = ["small"]')

    failed = run(daybook)

    assert failed["status"] == "failed" and "not in the workspace's plan" in failed["reason"]
    assert model.requests == []
    with pytest.raises(AssertionError, match="not in the workspace's plan"):
        imported(daybook, spec("New", model="big"))


def test_a_task_that_times_out_is_not_charged(daybook, catalogue, model):
    catalogue(CATALOGUE)
    imported(daybook, spec(timeout_seconds=1))
    model.delay = 30

    assert run(daybook)["status"] == "timed_out"
    assert daybook.cli("credits", "--json")["spent"] == 0


def test_owners_are_warned_once_at_eighty_per_cent(daybook, catalogue, slack, team):
    catalogue(CATALOGUE + "[plan]\nmonthly_credits = 7")
    imported(daybook, spec("Dear", model="big"), spec("Cheap", model="small"))
    run(daybook, "Dear")
    daybook.call(credits.warn_if_low)
    assert daybook.invoke("credits").stderr == ""

    run(daybook, "Cheap")
    daybook.call(credits.warn_if_low)
    daybook.start("scheduler", "worker")

    slack.wait_for_post(slack.dm(team.owner), "6 of this month's 7 credits")
    assert len(slack.posts(containing="running low")) == 1
    assert "running low" in daybook.invoke("credits").stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[models]\n", "line 1"),
        ('[[models]]\nname = "a"\ntier = "gold"', "models.0.tier"),
        ("[plan]\ncredits = 5", "plan.credits: is not a field"),
        ("models = 3", "models"),
    ],
)
def test_a_mistake_in_the_catalogue_is_named(daybook, catalogue, text, cause):
    catalogue(text)

    assert cause in refusal(daybook, "models")
