"""A check's findings are items, at every door."""

import pytest

from automations.runs import items
from automations.support.errors import NotFound
from tests.automations.checks.suppliers import answer
from tests.bot.slack.clicking import cast


def test_a_finding_is_listed_with_its_age_and_is_new_again_if_it_was_not_really_done(
    daybook, slack, team, suppliers, model
):
    model.responder = lambda request: answer()
    _, editor, viewer = cast(daybook, slack, team, "bot", "worker")
    suppliers.missing(3)
    suppliers.save(team.editor, destinations=["#general"])
    first = suppliers.run().report.findings[0]
    daybook.advance(days=3, minutes=1)
    suppliers.run()

    (listed,) = daybook.cli("items", "VAT", "--json")
    assert (listed["key"], listed["title"], listed["state"]) == (first.key, "No VAT ID", "open")
    viewer.visit("VAT")
    assert "Still open (3 days)" in viewer.sees
    assert "Done" not in viewer.buttons

    editor.visit("VAT")
    editor.press("Done")
    assert daybook.cli("items", "VAT", "--json") == []
    daybook.cli("item", "reopen", "VAT", first.key)
    assert "snoozed until" in daybook.cli("item", "snooze", "VAT", first.key, "--days", "2")
    daybook.cli("item", "done", "VAT", first.key)
    assert "not open" in daybook.invoke("item", "done", "VAT", first.key).stderr

    assert [one.state for one in suppliers.run().report.findings] == ["new"]


def test_private_findings_are_listed_only_to_those_who_may_see_their_data(
    daybook, slack, team, suppliers, model
):
    model.responder = lambda request: answer()
    daybook.start("worker")
    suppliers.missing(3, team.editor, private_to=(team.secret,))
    suppliers.save(team.editor, check={"datasets": ["suppliers"]}, destinations=["#secret"])
    run = suppliers.run()

    assert daybook.call(items.listed, team.editor, "VAT").items
    for id in ("VAT", run.id):
        with pytest.raises(NotFound):
            daybook.call(items.listed, team.owner, id)
