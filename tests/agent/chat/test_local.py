"""The local model's way of being asked, with the scripted server answering in its place."""

import pytest

from automations.model.messaging.words import LOCAL_MODEL
from automations.model.workspace.credits import LOCAL
from benchmarks.drafting import cases
from prompts import prompt
from tests.agent.chat.conftest import add_document, rows
from tests.standins.model import Reply


@pytest.fixture(autouse=True)
def local(daybook):
    catalogue = daybook.service.catalogue
    daybook.service.catalogue = catalogue.but(models=(catalogue.models[0].but(name=LOCAL),))


def created(when, read=()):
    return {
        "create": [{"when": when, "task": "Summarise.", "read": list(read), "to": "here", "name": "Summary"}]
    }


def test_it_drafts_and_redrafts_behind_the_same_fixed_prompt(say, model, daybook):
    add_document(daybook, "Team", "a.md", "Hello.")
    model.script(created("every weekday at 9", ["team notebook"]), {"change": "this", "when": "8:30"})

    say("every weekday at 9, summarise the team notebook")
    card = say("make it 8:30")[-1]

    first, second = model.requests
    assert first.messages[:-1] == second.messages[:-1]
    assert "team notebook" in str(first.format["schema"])
    assert say.draft(card).spec.tasks[0].notebook == "Team"
    assert rows(card)["Schedule"].startswith("Every weekday at 08:30")
    assert LOCAL_MODEL in card.footer


def test_a_refused_phrase_is_restated_by_a_second_short_call(say, model):
    model.script(created("chaque lundi à 9h"), "every Monday at 09:00")

    (card,) = say("chaque lundi à 9h, dis bonjour")

    assert model.requests[1].last == "chaque lundi à 9h"
    assert "interpreted" in rows(card)["Assumed"]


def test_it_is_not_asked_to_answer_from_a_search_that_found_nothing(say, model, daybook):
    model.script({"search": "launch"}, {"search": "launch"}, "In May [1].")

    (nothing,) = say("when is the launch?")
    add_document(daybook, "Team", "plan.md", "The launch is in May.")
    (answer,) = say("when is the launch?")

    assert "found nothing" in nothing.status
    assert answer.footer[0] == "[1] plan.md, in Team"

    model.script({"search": "launch"})
    assert "found nothing" in say("when is the launch? until:2020-01-01")[0].status


def test_an_answer_that_was_cut_off_is_reported(say, model):
    model.script(Reply('{"create":[{"when":"every', finish_reason="length"))

    (card,) = say("every day say hello")

    assert "ran on for too long" in card.status


def test_no_evaluation_request_is_an_example_in_a_prompt():
    prompts = " ".join(map(prompt, ["chat", "chat_local", "chat_local_when"])).casefold()

    assert [case.text for case in cases.load("evaluation") if case.text.casefold() in prompts] == []


def test_it_acts_at_once_only_on_an_automation_that_the_person_named(say, model, daybook):
    daybook.save()
    model.script({"archive": "digest"}, {"pause": "digest"})

    say("nice one")
    assert daybook.show().status == "active"
    say("pause the digest")

    assert daybook.show().status == "paused"
