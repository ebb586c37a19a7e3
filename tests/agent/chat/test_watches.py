"""Drafting reminders, conditions and page watches, and asking what the notes add up to."""

import pytest

from automations.model.workspace.credits import LOCAL
from tests.agent.chat.conftest import rows
from tests.agent.chat.scripts import changes, drafts
from tests.agent.task.conftest import dns  # noqa: F401  # a card looks at its pages
from tests.automations.runs.steps import ran
from tests.harness import wait_for
from tests.standins.model import call

PAGE = "https://shop.example/prices"


@pytest.fixture
def local(daybook):
    catalogue = daybook.service.catalogue
    daybook.service.catalogue = catalogue.but(models=(catalogue.models[0].but(name=LOCAL),))


def created(task, **fields):
    return {
        "create": [{"when": "daily at 9", "task": task, "to": "here", "read": [], "name": "One", **fields}]
    }


def test_a_watch_with_a_condition_is_drafted_and_the_condition_removed(say, model):
    model.script(
        drafts(when="daily at 9", watch=[PAGE], only_if="Pro is cheaper"), changes(clear=["only_if"])
    )

    (first,) = say(f"daily at 9 check {PAGE} and only tell me if Pro is cheaper")
    second = say("tell me every change")[-1]

    assert rows(first)["Posts only if"] == "Pro is cheaper"
    assert PAGE in rows(second)["Reads"]
    assert "Posts only if" not in rows(second)


def test_an_address_that_the_model_composed_is_not_watched(say, model):
    model.script(drafts(when="daily at 9", watch=[PAGE]))

    (card,) = say("daily at 9 check their prices")

    assert "address of the page" in card.status


def test_a_reminder_that_is_given_a_condition_becomes_a_task(say, model):
    model.script(
        drafts(when="daily at 9", instruction="Stretch!", reminder=True), changes(only_if="it is Monday")
    )

    (first,) = say("remind me daily at 9 to stretch")
    second = say("only if it is Monday")[-1]

    assert ("Reminder" in rows(first), "Reminder" in rows(second)) == (True, False)


@pytest.mark.parametrize(
    ("request_", "answer", "fields"),
    [
        (
            "remind me to stretch",
            created("Write a reminder to stretch"),
            {"reminder": True, "instruction": "Reminder to stretch"},
        ),
        ("post a riddle", created("Post a riddle"), {"reminder": False}),
        (
            f"check {PAGE}, only if Pro is under $9.50",
            created("Say what changed", watch=[PAGE], read=["web"], only="if Pro is under $9.50"),
            {"watch": (PAGE,), "only_if": "Pro is under $9.50", "can_use": "documents"},
        ),
        (
            "sum up the digests",
            created("Sum up", read=["saved results"]),
            {"only_new": True, "any_notebook": False},
        ),
    ],
)
def test_the_local_model_drafts_them_too(say, model, local, request_, answer, fields):
    model.script(answer)

    (card,) = say(f"daily at 9 {request_}")

    task = say.draft(card).spec.tasks[0]
    assert {name: getattr(task, name) for name in fields} == fields
    assert answer["create"][0].get("only", "") in str(model.requests[0].format["schema"])


def test_when_something_first_came_up_is_answered_with_a_link(daybook, inside, model, slack, team):
    daybook.save(tasks=[{"instruction": "Report.", "save_to": "Log"}], destinations=["#support"])
    daybook.start("worker")
    for text in [
        "Much happened today, and someone mentioned the printer in passing.",
        *["Printer, printer."] * 7,
    ]:
        model.script(text)
        ran(daybook)
        daybook.advance(days=1)
    link = wait_for(lambda: daybook.runs()[-1].deliveries[0].link)
    daybook.stop()
    model.script(call("search", query="printer"), "On the first day [7].")

    (answer,) = inside("general")("when did the printer first come up?")

    assert "(the earliest note found with these words)\nMuch happened" in model.requests[-1].last
    assert link in answer.footer[0]
