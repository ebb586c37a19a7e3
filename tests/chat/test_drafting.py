from tests.chat.conftest import rows
from tests.chat.scripts import changes, drafts


def test_a_request_becomes_a_card_in_one_model_call_and_nothing_is_saved(say, model, daybook):
    model.script(drafts(name="Team summary", notebook="team"))

    (card,) = say("every weekday at 9, summarise the team notebook")

    assert rows(card)["Schedule"].startswith("Every weekday at 09:00")
    assert rows(card)["Posts to"] == "the terminal chat"
    assert "Notes notebook" in rows(card)["Assumed"]
    assert "interpreted" not in rows(card)["Assumed"]
    assert len(model.requests) == 1
    assert daybook.cli("list", "--json") == []


def test_a_redraft_keeps_all_that_was_not_mentioned(say, model):
    model.script(drafts(when="every weekday at 9 until 1 June 2090", notebook="team"), changes(when="8:30"))
    (first,) = say("every weekday at 9 until 1 June 2090, summarise the team notebook")
    before = say.draft(first).spec

    old, new = say("make it 8:30")

    assert old.status.startswith("Out of date")
    assert rows(new)["Schedule"] == rows(first)["Schedule"].replace("09:00", "08:30")
    assert say.draft(new).spec.but(schedule=None) == before.but(schedule=None)
