"""Summaries: what the local model is asked part by part, and the check that any model has covered its material."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from automations.manage import controls
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.channels import Message
from automations.model.workspace.credits import LOCAL
from automations.runs import live
from automations.runs.cards.results import result_card
from automations.sources.conversations import conversations
from tests.harness import wait_for
from tests.standins.model import Reply

DOCUMENTS = {
    "budget.md": "Travel spending is frozen until March.",
    "hiring.md": "Two engineers start on Monday, with 12000 shares.",
    "outage.md": "Payments failed for 47 minutes.",
    "survey.md": "Customers want faster exports.",
}
NOTEBOOK = {"instruction": "Summarise the Team notebook.", "notebook": "Team"}
CHAT = [
    ("ana", "does anyone know why the printer on the third floor keeps jamming?"),
    ("raj", "hi, which password does the guest network have since the move?"),
    ("tom", "ana: the tray is overfilled"),
    ("tom", "raj: it is written on the fridge"),
    ("ana", "that fixed it"),
    ("raj", "tom: found it, thanks"),
    ("lee", "morning"),
]


@pytest.fixture
def local(daybook):
    catalogue = daybook.service.catalogue
    daybook.service.catalogue = catalogue.but(models=(catalogue.models[0].but(name=LOCAL),))


@pytest.fixture
def notebook(add):
    for name, text in DOCUMENTS.items():
        add("Team", name, text)


def messages(lines, pause=timedelta(seconds=30)):
    start = datetime(2027, 1, 4, tzinfo=UTC)
    return [
        Message(ts=str(n), at=start + n * pause, author=author, text=text, thread=next(iter(thread), None))
        for n, (author, text, *thread) in enumerate(lines)
    ]


def test_conversations_are_told_apart_by_thread_by_name_and_by_time():
    threaded = [("mia", "Ship on Friday?"), ("ana", "raj: yes", "0"), ("mia", "Lunch is here")]

    assert conversations(messages(CHAT[:6])) == [[0, 2, 4], [1, 3, 5]]
    assert conversations(messages(threaded)) == [[0, 1], [2]]
    assert conversations(messages([("mia", "one"), ("mia", "two")])) == [[0, 1]]
    assert conversations(messages([("mia", "one"), ("mia", "two")], timedelta(hours=2))) == [[0], [1]]


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["ana", "raj", "tom", ""]),
            st.sampled_from(["", "?", *(text for _, text in CHAT)]),
            st.sampled_from([None, None, "0", "gone"]),
        )
    )
)
def test_every_message_is_in_one_conversation(lines):
    assert sorted(at for one in conversations(messages(lines)) for at in one) == list(range(len(lines)))


def test_each_document_is_summarised_and_cited_whatever_the_local_model_writes(
    local, notebook, perform, model
):
    answers = {
        "budget.md": "Travel is frozen [s4]. Travel is frozen [s4].",
        "hiring.md": Reply("Two engineers get 12,000 shares. They will then", finish_reason="length"),
        "outage.md": "Payments failed for 74 minutes.",
        "survey.md": "",
    }
    model.responder = lambda request: next(text for name, text in answers.items() if name in request.last)

    run = perform(NOTEBOOK)

    said = {one.label: one.number for one in run.results[0].cited}
    assert sorted(run.output.partition("\n\n")[0].splitlines()) == [
        f"- **budget.md**: Travel is frozen. [{said['budget.md']}]",
        f"- **hiring.md**: Two engineers get 12,000 shares. [{said['hiring.md']}]",
        f"- **outage.md**: “Payments failed for 47 minutes.” [{said['outage.md']}]",
        f"- **survey.md**: “Customers want faster exports.” [{said['survey.md']}]",
    ]
    assert (run.status, run.results[0].remarks, len(model.requests)) == ("succeeded", (), 4)


def test_the_local_models_lines_are_shown_as_they_are_written(local, notebook, daybook, model):
    model.script(held := Reply("First words and later ones.", midway="hold"), "", "", "")
    daybook.save(tasks=[NOTEBOOK])
    run = daybook.call(controls.run_now, OPERATOR, "Digest")
    daybook.call(live.expect, run.id)
    daybook.start("worker")

    shown = wait_for(lambda: (progress := daybook.call(live.glance, run.id)) and progress.text)
    held.release()

    assert shown.startswith("- **") and "First" in shown and "ones" not in shown
    assert daybook.wait_for_run().status == "succeeded"


def test_the_local_model_writes_a_line_for_each_conversation(local, perform, model, slack, team, daybook):
    people = {name: slack.add_user(name) for name in dict(CHAT)}
    for place, (name, text) in enumerate(CHAT):
        slack.seed(people[name], team.support, text, at=daybook.now() - timedelta(seconds=60 - place))
    model.script("The printer jams, as its tray is overfilled.", "The guest password is on the fridge.")

    run = perform({"instruction": "Post a digest of #support.", "channels": ["#support"]})

    assert "guest" not in model.requests[0].last and "printer" not in model.requests[1].last
    assert [line.count("](http") for line in run.output.splitlines()] == [2, 2]
    assert [one.author for one in run.results[0].cited] == ["ana", "tom", "raj", "tom"]


def test_another_task_of_the_local_model_loses_its_repeats_and_gains_links(local, perform, model, said):
    said("Lunch is here", "The printer upstairs is down again")
    model.script("- The printer upstairs is down.\n" * 3)

    run = perform({"instruction": "List the faults.", "channels": ["#support"]})

    assert run.output == f"- The printer upstairs is down. {run.results[0].cited[0].mark}"


def test_a_summary_of_one_document_in_four_is_sent_back_once_and_then_says_so(
    notebook, perform, again, model
):
    model.script("One [s1].", "One [s1], two [s2], three [s3].", "One [s1].", "One [s1].", "Two [s1][s2].")

    mended, stubborn, good = perform(NOTEBOOK), again(), again()

    assert "[s2] [s3] [s4]" in model.requests[1].last
    assert mended.results[0].remarks == good.results[0].remarks == ()
    assert "This covers 1 of the 4 documents that were read. Left out: " in result_card(stubborn).footer[-1]
    assert len(model.requests) == 5


@pytest.mark.parametrize("instruction", ["Summarise what it says about travel.", "When does the freeze end?"])
def test_a_narrow_task_may_use_one_document(notebook, perform, model, instruction):
    model.script("In March [s1].")

    run = perform({**NOTEBOOK, "instruction": instruction})

    assert (run.results[0].remarks, len(model.requests)) == ((), 1)
