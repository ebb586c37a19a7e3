import json
from pathlib import Path

import pytest

from automations.drafts.approval import Refused
from automations.manage import actions, admin, controls
from automations.manage.quotes import removal
from automations.model.asking.questions import Poll, Question
from automations.store import layout
from automations.support.errors import NotFound
from tests.automations.asking.conftest import settle, summarising
from tests.harness import wait_for
from tests.standins.slack import text_of

ROOT = Path(__file__).parents[3]


def ask(daybook, team, people, *, task=(), **fields):
    daybook.start()
    task = {"instruction": "How is it going?", "ask": {"people": people, "minutes": 30}, **dict(task)}
    saved = daybook.save(
        team.editor, **{"name": "Check-in", "tasks": [task], "destinations": ["#general"], **fields}
    )
    daybook.call(controls.run_now, team.editor, "Check-in")
    settle(daybook)
    return saved


def later(daybook, **amount):
    settle(daybook)
    daybook.advance(**amount)
    settle(daybook)


def answers(daybook):
    return {
        one["person"]: one["answer"] or one["standing"]
        for one in daybook.cli("answers", "Check-in", "--json")
    }


def test_an_answer_can_be_typed_amended_withdrawn_or_late(daybook, slack, team, model):
    guest, late, later_still = slack.add_user("guest", "guest"), slack.add_user("lee"), slack.add_user("kim")
    slack.add_group("crew", [team.owner, team.viewer, guest, late, later_still, slack.bot])
    model.script("Paris.", summarising)
    ask(daybook, team, ["@crew"])
    question = slack.wait_for_post(team.owner, "How is it going?")
    assert "Who sees your answer: #general; anyone in the workspace" in text_of(question)

    first = slack.say(team.owner, team.owner, "Fine")
    slack.redeliver(first)
    slack.edit(first, "Very fine")
    slack.delete(slack.say(team.owner, team.owner, "My password is hunter2"))
    slack.say(team.owner, team.owner, "And shipping", thread=question)
    slack.click(guest, slack.wait_for_post(guest), "Answer")
    wait_for(lambda: "Your answer" in str(slack.modal(guest)))
    assert not slack.submit(guest, {"Your answer": "From the form"}).errors
    slack.say(team.viewer, team.viewer, "What is the capital of France?")
    slack.click(team.viewer, slack.wait_for_post(team.viewer, "Thanks"), "Not an answer")
    slack.wait_for_post(team.viewer, "Paris.")
    later(daybook, minutes=31)

    summary = slack.wait_for_post(team.general, "2 of 5 answered")
    assert "Did not reply: kim, lee, viewer." in text_of(summary) and "guest's answer" in text_of(summary)
    assert answers(daybook)["owner"] == "Very fine\nAnd shipping"
    assert not any(words in model.requests[-1].text for words in ("hunter2", "France"))

    slack.say(late, late, "Sorry <!channel>, all good")
    assert "all good" in text_of(wait_for(lambda: slack.replies(summary))[0]) and not slack.pinged(
        team.general
    )
    later(daybook, hours=2)
    slack.say(later_still, later_still, "Out all morning")
    offer = slack.wait_for_post(later_still, "Is that your answer?")
    assert len(slack.replies(summary)) == 1
    slack.click(later_still, offer, "Add my answer")
    slack.wait_for_post(team.general, "Out all morning")
    assert daybook.runs("Check-in")[0].credits == 1

    assert daybook.call(removal.remove, team.owner, '"very fine"').counts["answer"] == 1
    assert answers(daybook)["owner"] == "removed by an owner"


def test_answers_go_no_further_than_people_were_told(daybook, slack, team, model):
    model.script(summarising, "Nothing to add.")
    saved = ask(daybook, team, ["@viewer"], destinations=["#secret"])
    question = text_of(slack.wait_for_post(team.viewer))
    assert "a private channel; @editor" in question and "secret" not in question and "anyone" not in question
    slack.say(team.viewer, team.viewer, "blocked on my manager")
    later(daybook, minutes=31)
    slack.wait_for_post(team.secret, "blocked on my manager")

    wider = saved.spec.written() | {"destinations": ["#general"]}
    wider["tasks"] = [{"instruction": "Recap.", "earlier_runs": 3, "track": "blockers"}]
    (daybook.folder / "wider.json").write_text(json.dumps(wider))
    daybook.cli("import", "wider.json")
    daybook.call(controls.run_now, "operator", "Check-in")
    daybook.wait_for_run("Check-in", 2)
    settle(daybook)

    assert not any("manager" in request.text for request in model.requests[1:])
    assert not slack.posts(team.general, "manager")


def test_silence_is_reported_with_no_model_and_a_pause_ends_the_asking(daybook, slack, team, model):
    ask(daybook, team, ["@viewer", "@owner"])
    slack.click(team.owner, slack.wait_for_post(team.owner), "I'm away")
    wait_for(lambda: "Back on" in str(slack.modal(team.owner)))
    assert not slack.submit(team.owner).errors
    later(daybook, minutes=31)
    slack.wait_for_post(team.general, "Did not reply: viewer. Away: owner.")

    daybook.call(controls.run_now, team.editor, "Check-in")
    settle(daybook)
    question = slack.posts(team.viewer)[-1]
    daybook.call(controls.pause, team.editor, "Check-in")
    later(daybook, minutes=25)
    slack.say(team.viewer, team.viewer, "Too late?", thread=question)

    slack.wait_for_post(team.viewer, "no longer being collected")
    assert not slack.posts(team.viewer, "only reminder") and not model.requests
    assert [run.credits for run in daybook.runs("Check-in")] == [0, 0]


def test_only_those_in_the_named_group_are_mentioned_for_a_blocker(daybook, slack, team, model):
    slack.add_group("leads", [team.owner])
    everyone = slack.add_group("everyone-else", [team.viewer])
    model.script(summarising)
    task = {"mention_waiting": True, "mention_among": ["@leads"]}
    ask(daybook, team, ["@viewer", "@editor"], task=task, mentions=["@everyone-else"])
    slack.say(team.viewer, team.viewer, "blocked on owner")
    slack.say(team.editor, team.editor, "blocked on viewer")
    later(daybook, minutes=31)

    assert set(slack.pinged(team.general)) == {team.owner, everyone}


def test_whom_it_cannot_ask_is_refused_on_saving(daybook, slack, team):
    for name, words in (
        ("@nobody", "can't find"),
        (team.outsider, "another organisation"),
        ("#secret", "can't find"),
    ):
        with pytest.raises(Refused, match=words):
            daybook.save(team.owner, tasks=[{"instruction": "Well?", "ask": {"people": [name]}}])


def test_people_choose_their_own_direct_messages(daybook, slack, team):
    slack.join(team.viewer, team.secret)
    daybook.start()
    task = {"instruction": "Water the plants.", "reminder": True}
    public = daybook.save(team.editor, name="Public", tasks=[task], destinations=["#general", "@owner"])
    private = daybook.save(team.editor, name="Private", tasks=[task], destinations=["#secret"])
    for one in (public, private):
        daybook.call(actions.press, team.viewer, "subscribe", one.id)

    def run_both():
        for one in (public, private):
            daybook.call(controls.run_now, team.editor, one.id)
        settle(daybook)
        return [len(slack.posts(person, "plants")) for person in (team.owner, team.viewer)]

    assert run_both() == [1, 2]
    slack.click(team.owner, slack.posts(team.owner, "plants")[0], "Stop sending me this")
    wait_for(lambda: slack.ephemerals(team.owner))
    slack.leave(team.viewer, team.secret)
    assert run_both() == [1, 3]
    with pytest.raises(NotFound, match="no automation"):
        daybook.call(actions.press, team.owner, "subscribe", private.id)


def test_a_run_that_the_command_line_waits_for_asks_with_no_worker(daybook, slack, team):
    daybook.save(team.editor, tasks=[{"instruction": "Well?", "ask": {"people": ["@viewer", "@owner"]}}])

    daybook.spawn("run", "Digest", "--wait", env={"PYTHONPATH": str(ROOT)})

    assert all(slack.wait_for_post(person, "Well?", timeout=60) for person in (team.viewer, team.owner))


def test_a_deleted_answer_takes_its_item_and_a_deleted_automation_its_answers(
    daybook, slack, team, model, redis_server
):
    model.script(summarising)
    ask(daybook, team, ["@owner", "@viewer"])
    blocker = slack.say(team.owner, team.owner, "blocked on keys from viewer")
    slack.say(team.viewer, team.viewer, "blocked on budget from owner")
    aside = slack.say(team.viewer, team.viewer, "cheers")
    wait_for(lambda: "cheers" in answers(daybook)["viewer"])
    later(daybook, minutes=31)
    assert len(daybook.cli("items", "Check-in", "--json")) == 2

    slack.delete(aside)
    slack.delete(blocker)
    wait_for(lambda: not any(word in str(answers(daybook)) for word in ("cheers", "keys")))
    settle(daybook)
    (left,) = daybook.cli("items", "Check-in", "--json")
    assert "budget" in str(left) and "cheers" not in str(left)

    assert redis_server.client.keys(f"daybook:{layout.record_key(Question, '*')}")
    daybook.call(admin.delete, team.owner, "Check-in")
    settle(daybook)
    for kept in (layout.record_key(Question, "*"), layout.record_key(Poll, "*"), layout.asked_by("*").name):
        assert not redis_server.client.keys(f"daybook:{kept}")
