"""No gaps and no repeats, and what later runs make of earlier ones."""

import re
from datetime import timedelta

import pytest

from automations.drafts import approval
from automations.drafts.drafting import Proposal
from automations.model.messaging.places import OPERATOR
from automations.notebooks import documents
from automations.runs.cards.results import result_card
from tests.automations.runs.steps import ran
from tests.harness import wait_for
from tests.standins.model import error

DAILY = {"when": "daily at 9"}


@pytest.fixture
def later(daybook, said):
    def later(*texts, **options):
        daybook.advance(minutes=1)
        return said(*texts, **options)

    return later


def digest(daybook, *channels, task=(), **spec):
    task = {"instruction": "Report.", "channels": channels or ["#support"], **dict(task)}
    return daybook.save(**{"tasks": [task], "schedule": DAILY, "max_retries": 0, **spec})


def heard(request):
    return re.findall(r"editor: (\w+)", request.last)


def delivered(daybook, name="Digest"):
    return wait_for(lambda: daybook.runs(name)[0].deliveries[0].link)


def test_each_message_is_in_one_scheduled_digest_despite_a_failure_and_run_now(
    daybook, on_schedule, model, later
):
    digest(daybook)
    model.script("One.", error("invalid"), "Now.", "Two.")

    later("first")
    on_schedule()
    later("second")
    on_schedule()
    later("third")
    ran(daybook)
    run = on_schedule()

    assert [heard(request) for request in model.requests] == [
        ["first"],
        ["second"],
        *[["second", "third"]] * 2,
    ]
    assert re.fullmatch(r"Read 2 messages in #support, .*09:00 to .*09:00", result_card(run).footer[0])
    assert on_schedule().quiet


def test_a_new_reply_in_a_thread_from_last_month_counts_once(daybook, model, slack, team, redis_server):
    parent = slack.seed(team.editor, team.support, "question", at=daybook.now() - timedelta(days=40))
    slack.seed(team.editor, team.support, "stale", thread=parent, at=daybook.now() - timedelta(days=39))
    digest(daybook, schedule=None)
    daybook.start()
    model.script("Solved [s3].")

    slack.say(team.editor, team.support, "solved", thread=parent)
    wait_for(lambda: redis_server.client.keys("*replied*"))
    daybook.advance(seconds=5)
    runs = [ran(daybook), ran(daybook)]

    assert heard(model.requests[0]) == ["question", "stale", "solved"]
    assert f"thread_ts={parent['ts']}" in runs[0].results[0].cited[0].link
    assert runs[1].quiet


def test_a_channel_that_could_not_be_read_is_caught_up_and_the_others_are_not_repeated(
    daybook, on_schedule, model, slack, team, later
):
    digest(daybook, "#support", "#general")
    model.responder = "Digest."
    slack.leave(slack.bot, team.general)
    for day in ("mon", "tue"):
        later(f"{day}_support"), later(f"{day}_general", channel=team.general)
        partial = on_schedule()
    slack.join(slack.bot, team.general)

    on_schedule()

    assert "Not read: #general" in result_card(partial).footer[1]
    assert heard(model.requests[-1]) == ["mon_general", "tue_general"]
    assert on_schedule().quiet


def test_a_file_that_was_off_is_caught_up(daybook, on_schedule, model, add):
    add("Research", "a.md", "A is one."), add("Research", "b.md", "B is one.")
    daybook.save(
        tasks=[{"instruction": "Report.", "files": ["a.md", "b.md"], "only_new": True}], schedule=DAILY
    )
    model.responder = "Digest."
    file = daybook.show().spec.tasks[0].files[1].id

    daybook.call(documents.switch, OPERATOR, "Research", file, on=False)
    on_schedule()
    daybook.call(documents.switch, OPERATOR, "Research", file, on=True)
    on_schedule()

    assert [re.findall(r"(\w) is one", request.last) for request in model.requests] == [["A"], ["B"]]


def test_a_weekly_summary_of_digests_links_to_their_posts_and_to_the_messages(
    daybook, on_schedule, model, later
):
    digest(daybook, task={"save_to": "Log"}, destinations=["#general"])
    model.script("Long ago [s1].", "Printer down [s1].", "A bad week [s1], as reported [s2]")
    later("old")
    on_schedule()
    later("printer")
    message = on_schedule().results[0].cited[0]
    post = delivered(daybook)
    weekly = {"instruction": "Sum up.", "notebook": "Log", "only_new": True, "look_back_hours": 12}
    daybook.save(name="Weekly", tasks=[weekly])

    run = ran(daybook, "Weekly")

    assert "Long ago" not in model.requests[-1].last
    assert run.output == f"A bad week [[1]]({message.link}), as reported [[2]]({post})"
    assert run.results[0].cited[0].excerpt == "printer"


def test_a_task_is_given_its_own_last_results_which_are_never_news(daybook, on_schedule, model, later):
    digest(daybook, task={"earlier_runs": 2})
    model.responder = lambda request: f"Said {heard(request)[0]}."
    for word in ("one", "two", "three"):
        later(word)
        on_schedule()
    assert on_schedule().quiet
    later("four")
    ran(daybook)

    on_schedule()

    assert re.findall(r"Said (\w+)", model.requests[-1].last) == ["two", "three"]


def test_earlier_results_do_not_follow_an_edit_to_a_wider_audience(daybook, on_schedule, model, team, later):
    tasks = [{"instruction": "Report.", "channels": ["#secret"], "earlier_runs": 3}]
    saved = daybook.save(team.editor, tasks=tasks, schedule=DAILY, destinations=["#secret"])
    model.script("The merger.", "The printer.")
    later("merger", channel=team.secret)
    on_schedule()
    spec = saved.spec.written() | {
        "tasks": [tasks[0] | {"channels": ["#support"]}],
        "destinations": ["#secret", "#general"],
    }
    daybook.call(
        approval.submit, team.editor, Proposal(type(saved.spec).model_validate(spec), target=saved.id)
    )
    later("printer")

    assert on_schedule().output == "The printer."
    assert "merger" not in model.requests[-1].text
