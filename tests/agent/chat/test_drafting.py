import pytest

from automations.drafts import approval
from automations.drafts.drafting import Proposal
from automations.model.definition.task import Task
from automations.model.messaging.places import Ref
from automations.support.errors import Stale
from tests.agent.chat.conftest import add_document, rows
from tests.agent.chat.scripts import asks, changes, drafts, together
from tests.standins.model import Reply, call, error


def test_a_request_becomes_a_card_in_one_model_call_and_nothing_is_saved(say, model, daybook):
    model.script(drafts(name="Team summary", notebook="team"))

    (card,) = say("every weekday at 9, summarise the team notebook")

    assert rows(card)["Schedule"].startswith("Every weekday at 09:00")
    assert rows(card)["Posts to"] == "the Daybook chat"
    assert "Notes notebook" in rows(card)["Filled in"]
    assert "Assumed" not in rows(card)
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


def test_a_one_off_answers_in_its_thread_and_a_digest_makes_new_posts(inside, model, team):
    say = inside("general")
    reminder = drafts(name="Invoice", instruction="Say: pay.", when="tomorrow at 3pm", mentions=["me"])
    model.script(together(drafts(channels=["#support"]), reminder))

    digest, once = say("every weekday at 9 digest #support, and remind me tomorrow at 3pm to pay")

    assert rows(digest)["Posts to"] == "#general, as a new post"
    assert say.draft(digest).spec.tasks[0].save_to == "#general"
    assert rows(once)["Posts to"] == "a thread in #general"
    assert say.draft(once).spec.mentions == (Ref(id=team.editor, name="editor"),)
    assert "Assumed" not in rows(digest) | rows(once)
    assert len(model.requests) == 1


def test_in_a_direct_message_the_result_and_its_note_are_the_persons_own(inside, model, team):
    say = inside()
    model.script(drafts())

    spec = say.draft(*say("every weekday at 9 say hello")).spec

    assert [(place.kind, place.id) for place in spec.destinations] == [("dm", team.editor)]
    assert (spec.tasks[0].save_to, spec.schedule.timezone) == ("@editor", "Europe/Berlin")


def test_a_linked_channel_is_the_one_read_even_if_it_has_been_renamed(inside, model, team):
    say = inside("general")
    model.script(drafts(channels=["#Help"]))

    (card,) = say("every weekday at 9 digest #help", channels=[Ref(id=team.support, name="help")])

    assert say.draft(card).spec.tasks[0].channels == (Ref(id=team.support, name="support"),)


def test_the_model_can_name_neither_the_actor_nor_someone_else_to_ping(inside, model, team):
    say = inside("general")
    model.script(drafts(actor=team.owner), drafts(mentions=["@owner", team.owner, "@channel"]))

    draft = say.draft(*say("every weekday at 9 say hello"))

    assert (draft.requester.id, draft.spec.mentions) == (team.editor, ())


def test_a_question_back_is_answered_in_the_thread_and_both_posts_count_as_the_request(say, model):
    model.script(asks("What should it summarise?"), drafts(notebook="team"))
    (question,) = say("every weekday at 9 give me a summary")

    (card,) = say("the team notebook")

    assert question.markdown == "What should it summarise?"
    assert "Assumed" not in rows(card)
    assert "give me a summary" in model.requests[1].text


def test_a_draft_with_no_word_about_when_asks_instead_of_guessing(say, model):
    model.script(drafts(when=""), drafts(when="on demand"))

    (question,) = say("make a digest")
    (card,) = say("on demand")

    assert question.status.startswith("When should “Support digest” run?")
    assert say.draft(card).spec.schedule is None


def test_a_model_that_claims_to_have_saved_something_is_contradicted(say, model, daybook):
    model.script("Saved! It will run every day.", Reply("Done, it is saved.", calls=drafts().calls))

    (claim,) = say("every weekday at 9 say hello")
    (card,) = say("every weekday at 9 say hello")

    assert claim.footer == ("Nothing was saved or changed.",)
    assert (claim.buttons, card.markdown) == ((), "")
    assert "waiting for approval" in card.status


def test_sources_and_destinations_are_redrafted_and_the_notes_follow(inside, model):
    say = inside("general")
    model.script(
        drafts(channels=["#support"], instruction="Sum up #support, and bug #12."),
        changes(add_sources=["#general"]),
    )
    model.script(changes(remove_sources=["#support"], post_to=["#support"]))
    say("every weekday at 9 digest #support")

    both = say.draft(say("add #general")[-1])
    moved = say.draft(say("drop #support and post it there")[-1])

    assert [channel.name for channel in both.spec.tasks[0].channels] == ["support", "general"]
    assert [channel.name for channel in moved.spec.tasks[0].channels] == ["general"]
    assert both.spec.tasks[0].instruction == "Sum up #support and #general, and bug #12."
    assert moved.spec.tasks[0].instruction == "Sum up #general, and bug #12."
    assert (moved.spec.destinations[0].name, moved.spec.tasks[0].save_to) == ("support", "#support")


def test_after_a_redraft_the_old_card_saves_nothing_and_the_new_one_saves_once(say, model, daybook):
    model.script(drafts(), changes(when="8:30"))
    (old,) = say("every weekday at 9 say hello")
    new = say("make it 8:30")[-1]

    with pytest.raises(Stale, match="out of date"):
        say.press(old)
    say.press(new)
    with pytest.raises(Stale, match="already approved"):
        say.press(new)

    assert len(daybook.cli("list", "--json")) == 1


def test_a_reply_after_approval_gives_a_change_card_and_changes_nothing_yet(say, model, daybook):
    model.script(drafts(), changes(when="8:30"))
    say.press(*say("every weekday at 9 say hello"))

    (card,) = say("make it 8:30")

    (row,) = [row for row in card.rows if row.before]
    assert ("09:00" in row.before, "08:30" in row.text) == (True, True)
    assert daybook.show("Support digest").version == 1


def test_with_two_open_cards_it_asks_which_one_is_meant(say, model):
    model.script(
        together(drafts(name="Alpha"), drafts(name="Beta")),
        changes(when="8:30"),
        changes("beta", when="8:30"),
    )
    say("every weekday at 9 say alpha, and separately beta")

    (question,) = say("make it 8:30")
    card = say("beta")[-1]

    assert "Which one" in question.status
    assert (card.title, "08:30" in rows(card)["Schedule"]) == ("Beta", True)


def test_every_setting_can_be_changed_and_cleared_by_chat(say, model, daybook):
    daybook.save(tasks=[{"instruction": "One.", "look_back_hours": 5}], reasoning_effort="high")
    settings = {"name": "New", "description": "Why", "tags": ["ops"], "model": "scripted", "max_retries": 0}
    settings |= {
        "timeout_seconds": 60,
        "retry_backoff": "linear",
        "if_running": "queue",
        "email_result": True,
    }
    settings |= {"say_nothing_new": True, "run_without_approvals": False}
    task = {"can_use": "web", "task_timeout_seconds": 30, "task_max_retries": 1, "save_to": "Log"}
    others = {"add_tasks": [{"instruction": "Zero."}], "task_order": [2, 1]}
    model.script(
        changes("digest", **settings, **task, **others, clear=["look_back_hours", "reasoning_effort"])
    )

    spec = say.draft(*say("change all of it")).spec.model_dump(mode="json", exclude_defaults=True)

    assert spec.pop("tasks") == [
        {"instruction": "Zero."},
        {"instruction": "One.", "can_use": "web", "timeout_seconds": 30, "max_retries": 1, "save_to": "Log"},
    ]
    assert spec == settings


def test_references_are_resolved_to_files_and_folders(say, model, daybook):
    add_document(daybook, "Team", "plans/roadmap.md", "Ship it.")
    add_document(daybook, "Team", "specs/api.md", "Paths.")
    model.script(
        drafts(references=["@roadmap", "@specs"], only_new=True), changes(remove_sources=["@roadmap"])
    )

    task = say.draft(*say("every weekday at 9 say what changed in @roadmap and @specs")).spec.tasks[0]
    after = say.draft(say("leave out @roadmap")[-1]).spec.tasks[0]

    assert [(one.notebook, one.name) for one in (*task.files, *task.folders)] == [
        ("Team", "plans/roadmap.md"),
        ("Team", "specs"),
    ]
    assert (after.files, after.folders, after.only_new) == ((), task.folders, True)


@pytest.mark.parametrize(
    "broken",
    [Reply(calls=[("draft", "{not json")]), call("approve", id="1"), drafts(max_retries=99), drafts(tags=3)],
)
def test_a_broken_call_may_be_mended_once_and_is_then_reported(say, model, broken):
    model.script(broken, drafts(), broken, broken)

    (mended,) = say("every weekday at 9 say hello")
    (reported,) = say("every weekday at 9 say goodbye")

    assert mended.buttons[0].action == "approve"
    assert (bool(reported.status), reported.buttons, len(model.requests)) == (True, (), 4)


def test_a_model_that_calls_tools_for_ever_is_stopped(say, model):
    model.responder = call("look_up")

    (card,) = say("hello")

    assert "too many steps" in card.status


def test_a_card_made_before_the_model_failed_is_still_shown(say, model):
    model.script(together(drafts(), call("look_up")), error("bad_key"))

    card, failure = say("every weekday at 9 say hello, and what else is there?")

    assert card.buttons[0].action == "approve"
    assert "could not finish" in failure.status


def test_drafting_works_through_the_responses_api_too(say, model, daybook):
    catalogue = daybook.service.catalogue
    daybook.service.catalogue = catalogue.but(models=(catalogue.models[0].but(api="responses"),))
    model.script(call("look_up"), drafts(changes="", notebook="", model=""))

    (card,) = say("every weekday at 9 say hello")

    assert card.buttons[0].action == "approve"
    assert {tool["strict"] for tool in model.requests[1].body["tools"]} == {False}


def test_a_draft_that_a_form_made_private_is_no_longer_spoken_of_in_its_thread(inside, model, daybook, team):
    say = inside("general")
    model.script(drafts(), "I see no draft.")
    draft = say.draft(*say("every weekday at 9 say hello"))
    task = Task(instruction="Watch the merger.", channels=["#secret"])
    daybook.call(
        approval.edit, team.editor, draft.id, draft.revision, Proposal(draft.spec.but(tasks=(task,)))
    )

    say("what does it do now?")

    assert "merger" not in model.requests[1].text


def test_what_the_model_cannot_mend_is_told_without_the_names_of_fields(inside, model):
    say = inside("general")
    clashing = drafts(channels=["#support"], only_if="an outage", until="a fix")
    model.script(clashing, clashing, drafts(channels=7), drafts(channels=7))

    (clash,) = say("every weekday at 9 tell me of an outage in #support, until a fix")
    (malformed,) = say("every weekday at 9 digest #support")

    assert clash.status.startswith('A task judges one condition: give "Only tell me if" and "End the')
    assert "ask again" in malformed.status and "channels" not in malformed.status
