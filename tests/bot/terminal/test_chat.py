import re

import pytest

from automations.model.messaging.card import Card, Row
from automations.model.messaging.places import Place
from automations.store import outbox
from bot.terminal import welcome
from bot.terminal.screen import Screen
from tests.agent.chat.scripts import changes, drafts, manages, together
from tests.standins.model import error

REQUEST = "every weekday at 9am, say hello"


def digest(**fields):
    return drafts(**{"name": "Digest", "when": "every weekday at 9am", **fields})


def talk(daybook, *lines):
    """What the chat printed, with its boxes and line breaks taken out."""
    output = daybook.cli(input="".join(f"{line}\n" for line in lines))
    return " ".join(re.sub("[│╭╮╰╯─]", " ", output).split())


def post(daybook, place, card):
    async def work(tx):
        outbox.post(tx, place, card)

    daybook.run(daybook.service.transact(work))


def test_the_suggested_first_steps_lead_to_a_result(daybook, model):
    model.script(digest(notebook="team", when="every weekday at 9"), "The **roadmap** is full.")
    greeting = talk(daybook)
    assert "/add" in greeting and welcome.REQUEST in greeting

    output = talk(daybook, f"/add {welcome.EXAMPLES}", welcome.REQUEST, "approve", "run now", "/list")

    steps = [
        "roadmap.md",
        "[approve] [reject] [edit]",
        "Approved by",
        "The roadmap is full.",
        "› /list",
        "Active.",
    ]
    assert re.search(".*".join(map(re.escape, steps)), output), output
    assert output.count("The roadmap is full.") == 1
    assert "invoic" in model.requests[-1].text.lower()


def test_examples_are_not_suggested_where_there_are_none(daybook, monkeypatch, tmp_path):
    monkeypatch.setattr(welcome, "EXAMPLES", tmp_path / "absent")

    assert "/add team PATH" in talk(daybook)


def test_a_redraft_replaces_the_card_that_is_approved(daybook, model):
    model.script(digest(), changes(when="8:30am"))

    talk(daybook, REQUEST, "make it 8:30am", "/approve")

    assert "08:30" in daybook.cli("show", "Digest")


def test_a_rejected_card_saves_nothing_and_offers_nothing(daybook, model):
    model.script(digest(), "Approve what?")

    output = talk(daybook, REQUEST, "Reject", "/approve", "approve")

    assert "no card offers it" in output and "Approve what?" in output
    assert daybook.cli("list", "--json") == []


def test_a_number_picks_one_of_two_cards(daybook, model):
    model.script(together(digest(name="One"), digest(name="Two")))

    output = talk(daybook, REQUEST, "approve 7", "approve 1")

    assert "Card 7 does not offer that" in output
    assert [one["name"] for one in daybook.cli("list", "--json")] == ["One"]


def test_editing_asks_again_for_only_the_field_that_was_refused(daybook, model):
    model.script(digest())

    form = ["Renamed", "", "", "Journal", "every blue moon"]
    output = talk(daybook, REQUEST, "edit", *form, "", "every Friday at 4pm", "approve")

    assert re.search(
        "Schedule: every blue moon Review each .+: no Schedule: .+ Schedule: every Friday at 4pm",
        output,
    )
    spec = daybook.show("Renamed").spec
    assert (spec.tasks[0].instruction, spec.tasks[0].save_to) == ("Write a digest.", "Journal")
    assert spec.schedule.rules[0].weekdays == ("fri",)


def test_a_draft_from_an_earlier_chat_can_still_be_approved(daybook, model):
    model.script(digest(), "Hello.")
    talk(daybook, REQUEST)

    output = talk(daybook, "/drafts", "approve", "run now")

    assert "Waiting for approval: 1 draft" in output and "Hello." in output


def test_a_run_started_in_words_is_waited_for_and_its_failure_told_once(daybook, model):
    daybook.save()
    model.script(manages("run", "Digest"), error("bad_key"))

    output = talk(daybook, "run Digest")

    assert output.count("Failed: the run due") == 1


def test_a_result_that_came_while_it_was_closed_is_shown_once(daybook, model):
    daybook.save(destinations=[{"kind": "terminal", "id": "terminal-long-gone"}])
    model.script("While you were out.")
    daybook.cli("run", "Digest", "--wait")

    assert "While you were out." in talk(daybook)
    assert "While you were out." not in talk(daybook)


def test_another_terminals_conversation_is_not_shown(daybook):
    post(daybook, Place(kind="terminal", id="terminal-other"), Card(markdown="Not for this one."))
    post(daybook, Place(kind="terminal"), Card(markdown="For whoever is there."))

    output = talk(daybook)

    assert "For whoever is there." in output and "Not for this one." not in output


def test_it_uses_the_processes_that_are_running_and_leaves_them_so(daybook, model):
    daybook.start()
    model.script("Fine.")

    assert "Fine." in talk(daybook, "How are you?", "/quit", "Never read.")
    assert daybook.cli("workspace", "show", "--json")["processes"]["worker"] == len(model.requests) == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("/add", "Say what to add"),
        ("/add it's", "not closed"),
        ("/add nowhere.md", "nowhere.md"),
        ("x" * 50_000, "limit"),
    ],
    ids=["nothing", "quote", "missing", "long"],
)
def test_a_bad_line_is_explained_and_the_chat_goes_on(daybook, line, cause):
    output = talk(daybook, line, "/help")

    assert cause in output and "Leave." in output


def test_a_card_shows_markup_html_and_escape_sequences_as_text(capsys):
    text = "[red]a[/] <b> \x1b[2J"
    markdown = f"{text} &#x202e; ![p](http://localhost/p.png)"

    Screen().card(
        Card(title=text, status=text, rows=(Row(label="A", text=text),), markdown=markdown, footer=(text,))
    )

    output = capsys.readouterr().out
    assert output.count(r"[red]a[/] <b> \x1b[2J") == 5
    assert "localhost/p.png" in output and "\x1b" not in output and "\u202e" not in output


@pytest.mark.parametrize(("notebook", "kept"), [("", True), ("Journal", False)])
def test_a_new_schedule_in_the_form_keeps_what_else_is_still_assumed(daybook, model, notebook, kept):
    model.script(digest(when="every weekday at 7"))

    form = ["", "", "", notebook, "Fridays at 4pm", ""]
    output = talk(daybook, "every weekday at 7, say hello", "edit", *form, "details")

    first, edited = output.split("Schedule: Fridays at 4pm")
    assert "is taken as" in first and "is taken as" not in edited
    assert ("The result comes back here" in edited) == kept


def test_an_approved_card_can_be_edited_and_paused(daybook, model):
    model.script(digest(when="every weekday at 9"))

    talk(daybook, "every weekday at 9, say hello", "approve", "edit", "Renamed", "", "", "", "", "", "pause")

    assert (daybook.show("Renamed").version, daybook.show("Renamed").status) == (2, "paused")
