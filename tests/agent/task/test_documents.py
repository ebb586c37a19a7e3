import pytest

from automations.model.messaging.places import OPERATOR
from automations.notebooks import documents
from automations.support.errors import Invalid
from tests.agent.task.cards import card_rows
from tests.harness import wait_for
from tests.standins.model import Reply, call

PRICES = {"instruction": "What is the price of widgets?"}


def test_a_notebook_gives_all_its_switched_on_sources_in_one_call(daybook, perform, model, add):
    add("Research", "a.md", "Apples are up.")
    add("Research", "b.md", "Bananas are down.")
    add("Other", "c.md", "Cherries are flat.")
    daybook.call(documents.switch, OPERATOR, "Research", "b.md", on=False)
    model.script("Done.")

    run = perform({"notebook": "Research"})

    (request,) = model.requests
    assert [fruit in request.text for fruit in ("Apples", "Bananas", "Cherries")] == [True, False, False]
    assert run.results[0].read == ("1 document in the Research notebook",)


def test_only_new_shows_what_was_added_and_changed_and_is_then_quiet(daybook, perform, again, model, add):
    plan = "\n".join(f"Step {n} stays." for n in range(30))
    add("Research", "plan.md", f"{plan}\nShip in May.")
    add("Research", "old.md", "Ancient history.")
    daybook.advance(days=2)
    add("Research", "plan.md", f"{plan}\nShip in June.")
    add("Research", "plan.md", f"{plan}\nShip in July.")
    add("Research", "fresh.md", "A new idea.")
    model.script("Done.")

    perform({"notebook": "Research", "only_new": True, "save_to": "Research"})

    told = model.requests[0].text
    assert all(part in told for part in ("- Ship in May.", "+ Ship in July.", "A new idea."))
    assert not any(part in told for part in ("Ancient", "June", "Step 3 "))
    assert again().quiet


def test_another_automations_notes_are_material(perform, model):
    model.script("Monday was calm.", "A calm week.")
    perform({"save_to": "Dailies"}, name="Daily")

    perform({"notebook": "Dailies", "only_new": True})

    assert "Monday was calm." in model.requests[1].text


def test_references_are_resolved_on_the_card_and_are_all_that_is_read(daybook, perform, model, add):
    add("Research", "plans/2027/q1.md", "Hire two.")
    add("Research", "roadmap.md", "Ship search.")
    add("Research", "gossip.md", "Rumours.")
    task = {"files": ["@roadmap", "plans"]}
    model.script("Done.")

    reads = card_rows(daybook, task)["Reads"]
    perform(task)

    assert reads == "The folder plans (Research): all its documents\nThe file roadmap.md (Research)"
    assert [word in model.requests[0].text for word in ("Hire", "Ship", "Rumours")] == [True, True, False]


@pytest.mark.parametrize(
    ("task", "problem"),
    [
        ({"notebook": "Reserch"}, 'no notebook called "Reserch"'),
        ({"files": ["salaries.md"]}, 'no file or folder called "salaries.md"'),
        ({"connectors": ["ledger"]}, 'no connector called "ledger"'),
        ({"connectors": ["jira"]}, "needs the Atlassian connector"),
    ],
)
def test_what_does_not_exist_or_is_not_theirs_is_caught_on_the_card(daybook, slack, team, add, task, problem):
    add("#secret", "salaries.md", "Too much.")

    assert problem in card_rows(daybook, task, team.owner)["Fix this first"]


def test_a_removed_file_could_not_be_checked_and_one_of_two_needs_attention(
    daybook, perform, again, model, add
):
    add("Research", "a.md", "Apples.")
    add("Research", "b.md", "Bananas.")
    model.responder = "All is well."
    perform({"files": ["a.md", "b.md"]})

    daybook.call(documents.remove, OPERATOR, "Research", "a.md")
    partly = again()
    daybook.call(documents.remove, OPERATOR, "Research", "b.md")
    wholly = again()

    assert (partly.status, partly.results[0].gaps) == ("needs_attention", ("a.md. It has been removed.",))
    assert (wholly.status, wholly.output) == ("failed", None)
    assert wholly.reason.startswith("Could not check a.md")


def test_a_notebook_that_was_never_filled_is_not_taken_for_nothing_new(perform):
    assert (
        "Could not check the Research notebook" in perform({"notebook": "Research", "only_new": True}).reason
    )


def test_any_notebook_finds_documents_added_since_the_last_run_and_can_search_again(
    perform, again, model, add
):
    model.script("No idea.", call("search_documents", query="gadgets"), "Nine and four.")
    perform(PRICES)
    add("Sales", "widgets.md", "Widgets cost nine euros.")
    add("Sales", "gadgets.md", "Gadgets cost four euros.")

    run = again()

    assert "nine euros" in model.requests[1].text
    assert "four euros" in model.requests[2].last
    assert run.status == "succeeded"


@pytest.mark.parametrize(
    ("spec", "task", "visible"),
    [
        ({"destinations": ["#general"]}, {}, {"public"}),
        ({"destinations": ["#secret"]}, {}, {"public", "private"}),
        ({"destinations": ["#secret"]}, {"save_to": "Digests"}, {"public"}),
        ({"destinations": ["#secret", "#general"]}, {}, {"public"}),
        ({"destinations": ["#partners"]}, {}, set()),
        ({"destinations": ["@editor"]}, {}, {"public", "private"}),
        ({}, {}, {"public"}),
    ],
)
def test_any_notebook_reaches_only_what_the_whole_audience_may_see(
    perform, model, slack, team, add, spec, task, visible
):
    add("Sales", "list.md", "Widgets have a public price.")
    add("#secret", "deal.md", "Widgets have a private price.")
    add("@owner", "mine.md", "Widgets have a personal price.")
    model.script("Done.")

    run = perform(PRICES | task, actor=team.editor, **spec)

    assert {word for word in ("public", "private", "personal") if word in model.requests[0].text} == visible
    assert run.results[0].private_to == ((team.secret,) if "private" in visible else ())


def test_what_was_searched_is_checked_again_at_delivery(daybook, model, slack, team, add):
    add("#secret", "deal.md", "Widgets have a private price.")
    model.script(held := Reply("Nine euros.", hold=True))
    daybook.save(team.editor, tasks=[PRICES], destinations=["#secret", "@editor"])
    daybook.start("worker")
    daybook.cli("run", "Digest")
    model.wait_for(lambda: model.requests)

    slack.leave(team.editor, team.secret)
    daybook.advance(minutes=6)
    held.release()

    wait_for(lambda: [one.status for one in daybook.runs()[0].deliveries] == ["not_delivered"] * 2)
    assert not slack.posts(containing="Nine euros")


def test_the_web_only_scope_has_no_documents(daybook, perform, model, add):
    add("Sales", "widgets.md", "Widgets cost nine euros.")
    model.script(call("search_documents", query="widgets"), "Done.")

    perform({"instruction": "Price widgets on shop.example.", "can_use": "web"})

    assert "no such tool" in model.requests[1].last
    assert "nine euros" not in model.requests[1].text
    with pytest.raises(Invalid, match="only the web"):
        daybook.save(tasks=[{**PRICES, "can_use": "web", "notebook": "Sales"}])
