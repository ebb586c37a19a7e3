import pytest

from automations.manage import controls
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.credits import LOCAL
from automations.notebooks import notes
from automations.runs.cards.results import result_card
from automations.support.errors import Invalid
from tests.agent.task.cards import card_rows
from tests.standins.model import call, error

HOURLY = {"when": "hourly"}
OUTAGE = {"channels": ["#support"], "only_if": "someone reports an outage", "save_to": "Log"}


def concludes(met, finding="Nobody has."):
    return call("conclude", finding=finding, met=met)


def test_a_day_of_hourly_sweeps_of_a_silent_channel_leaves_only_history(
    daybook, on_schedule, model, slack, team
):
    daybook.save(tasks=[{"instruction": "Report.", **OUTAGE}], schedule=HOURLY, destinations=["#general"])

    runs = [on_schedule() for _ in range(24)]

    assert {(run.quiet, run.credits, run.deliveries) for run in runs} == {(True, 0, ())}
    assert (len(daybook.runs()), model.requests) == (24, [])
    assert daybook.call(notes.notebooks, OPERATOR) == []


def test_a_condition_is_decided_by_its_field_and_never_by_words(daybook, perform, again, model, said):
    said("NO_REPLY")
    model.script(concludes(False, "An outage!"), concludes(True, "NO_REPLY [s1]"))

    silent = perform(OUTAGE, destinations=["#general"])
    daybook.advance(minutes=1)
    said("It is down")
    spoken = again()

    assert (silent.quiet, silent.output, silent.deliveries, silent.credits) == (True, None, (), 1)
    assert spoken.output.startswith("NO_REPLY [[1]]")
    assert (len(spoken.deliveries), spoken.results[0].met) == (1, True)
    assert "someone reports an outage" in model.requests[0].last


def test_a_condition_that_fails_silences_the_tasks_around_it(perform, model):
    model.script("A long list.", concludes(False))

    run = perform({}, {"only_if": "it is urgent"}, {}, destinations=["terminal"])

    assert (run.quiet, run.deliveries, len(model.requests)) == (True, (), 2)


def test_an_answer_without_a_verdict_is_asked_for_one_and_then_posted(perform, model, said):
    said("It is down")
    model.responder = "It is down."

    run = perform(OUTAGE)

    assert (run.status, run.output, len(model.requests)) == ("needs_attention", "It is down.", 2)


def test_a_condition_cannot_fail_without_a_look(daybook, perform, model):
    model.responder = concludes(False)

    run = perform({"instruction": "Check status.example", "can_use": "web", "only_if": "it is down"})

    assert (run.status, run.reason[:15]) == ("failed", "Could not check")


def test_the_local_model_gives_its_verdict_as_constrained_json(daybook, perform, model, said):
    catalogue = daybook.service.catalogue
    daybook.service.catalogue = catalogue.but(models=(catalogue.models[0].but(name=LOCAL),))
    said("Lunch?")
    model.script({"finding": "Only lunch.", "met": False})

    assert perform(OUTAGE).quiet
    assert (model.requests[0].tools, model.requests[0].format["schema"]["required"]) == (
        [],
        ["finding", "met"],
    )


def test_a_watched_page_costs_nothing_until_it_changes(watching, on_schedule, site, model):
    lines = "".join(f"<p>Plan {n} is described at some length here.</p>" for n in range(20))
    url = site.add("/prices", f"{lines}<p>Pro costs $10.</p>")
    watching("/prices")
    model.script("Pro is dearer [s1].")

    first, same = on_schedule(), on_schedule()
    site.add("/prices", f"{lines}<p>Pro costs $12.</p>")
    changed, after = on_schedule(), on_schedule()

    assert [run.quiet for run in (first, same, changed, after)] == [True, True, False, True]
    (request,) = model.requests
    assert "- Pro costs $10.\n+ Pro costs $12." in request.last
    assert "Plan 3 " not in request.last
    assert changed.output == (
        f"Pro is dearer [[1]]({url}).\n\nOn <{url}>:\n\n- Before: Pro costs $10.  \n  After: Pro costs $12."
    )


def test_neither_run_now_nor_a_failed_run_uses_up_a_change(daybook, watching, on_schedule, site, model):
    site.add("/a", "Pro costs $10.")
    watching("/a")
    on_schedule()
    site.add("/a", "Pro costs $12.")
    model.script("Dearer.", error("invalid"), "Dearer.")

    daybook.call(controls.run_now, OPERATOR, "Digest")
    manual = daybook.wait_for_run(count=2)

    assert [
        run.output and run.output[:7] for run in (manual, on_schedule(), on_schedule(), on_schedule())
    ] == [
        "Dearer.",
        None,
        "Dearer.",
        None,
    ]


def test_a_page_that_is_down_is_never_unchanged_and_is_caught_up(watching, on_schedule, site, model):
    site.add("/a", "A is one."), site.add("/b", "B is one.")
    watching("/a", "/b")
    model.responder = "Changed."
    on_schedule()

    site.answer("/b", status=503)
    blind = on_schedule()
    site.add("/a", "A is two.")
    partial = on_schedule()
    site.add("/b", "B is two.")
    on_schedule()

    assert (blind.status, partial.status) == ("needs_attention", "needs_attention")
    assert "+ B is two." in model.requests[-1].last
    assert "A is" not in model.requests[-1].last


def test_a_watch_with_a_condition_judges_the_page_at_once_and_its_copy_goes_with_it(
    daybook, watching, on_schedule, site, model, redis_server
):
    site.add("/a", "Pro costs $5.")
    watching("/a", only_if="Pro costs under $8")
    model.script(concludes(True, "It is $5."))

    assert [on_schedule().output, on_schedule().output] == ["It is $5.", None]
    assert redis_server.client.keys("*copies*")
    daybook.cli("delete", "Digest", "--yes")
    assert not redis_server.client.keys("*copies*")


@pytest.mark.parametrize("lacking", ["a model", "credits"])
def test_a_reminder_is_posted_without(daybook, perform, model, slack, team, lacking):
    if lacking == "a model":
        for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "DAYBOOK_MODEL"):
            del daybook.env[name]
        daybook.service.catalogue = daybook.service.catalogue.but(models=())
    else:
        catalogue = daybook.service.catalogue
        daybook.service.catalogue = catalogue.but(plan=catalogue.plan.but(monthly_credits=0))

    run = perform(
        {"instruction": "Stand-up!", "reminder": True}, destinations=["#general"], mentions=["@viewer"]
    )

    slack.wait_for_post(team.general, "Stand-up!")
    assert (run.credits, model.requests, slack.pinged(), result_card(run).footer) == (
        0,
        [],
        {team.viewer},
        (),
    )


def test_the_card_shows_each_of_them(daybook):
    reminder = card_rows(daybook, {"reminder": True})
    watch = card_rows(
        daybook, {"watch": ["example.com/pricing"], "only_if": "it is cheaper", "earlier_runs": 2}
    )

    assert ("no model" in reminder["Reminder"], "Cost" in reminder) == (True, False)
    assert watch["Posts only if"] == "it is cheaper"
    assert watch["Reads"].splitlines() == [
        "The page https://example.com/pricing: what changed since the last successful run",
        "Its own last 2 results",
    ]


@pytest.mark.parametrize(
    ("task", "why"),
    [
        ({"reminder": True, "notebook": "Log"}, "reads nothing"),
        ({"watch": ["the pricing page"]}, "address of a page"),
    ],
)
def test_a_spec_that_cannot_work_says_why(daybook, task, why):
    with pytest.raises(Invalid, match=why):
        card_rows(daybook, task)
