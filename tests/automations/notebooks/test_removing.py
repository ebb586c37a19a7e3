"""Taking things back, through each door."""

# ruff: noqa: F811  # fixtures that other tests share

import pytest

from automations.manage import admin, controls
from automations.manage.quotes import removal
from automations.model.messaging.places import OPERATOR, Ref
from automations.notebooks import notes, old_notes, removing
from automations.runs import backlog, browsing
from automations.support.errors import Forbidden, NotFound, Stale
from tests.agent.chat.conftest import inside, talks  # noqa: F401
from tests.automations.notebooks.test_mirror import canvases  # noqa: F401
from tests.bot.slack.scene import Scene
from tests.bot.terminal.test_chat import talk
from tests.harness import wait_for
from tests.standins.model import Reply, call
from tests.standins.slack import text_of

SAID = "The password is hunter2. Ask at the desk."


@pytest.fixture
def copies(daybook, redis_server):
    """The keys and files that hold these words."""
    client = redis_server.client
    read = {
        b"string": client.get,
        b"list": lambda key: client.lrange(key, 0, -1),
        b"hash": client.hgetall,
        b"set": client.smembers,
        b"zset": lambda key: client.zrange(key, 0, -1),
        b"stream": client.xrange,
    }

    def copies(words):
        keys = [key for key in client.scan_iter() if words in str(read.get(client.type(key), id)(key))]
        files = (daybook.folder / "home/files").rglob("*")
        return keys + [path for path in files if path.is_file() and words.encode() in path.read_bytes()]

    return copies


def actions(daybook):
    return [entry["action"] for entry in daybook.cli("audit", "--json")]


@pytest.mark.parametrize("old", [False, True])
def test_an_edit_and_a_deletion_leave_no_copy(daybook, note, found, copies, old):
    first, second = f"{note(SAID).id}-1", f"{note('The zeppelin has landed.').id}-1"
    daybook.stop()
    if old:
        daybook.advance(days=40)
        daybook.call(old_notes.move_old)
    assert found("hunter2") and found("zeppelin")

    daybook.cli("note", "edit", first, "--text", "-", input="Ask at the kiosk.")
    assert daybook.cli("note", "delete", second, "--yes", "--json")["deleted"]

    assert [one["text"] for one in daybook.cli("notes", "Digests", "--json")] == ["Ask at the kiosk."]
    assert found("kiosk") and not (found("hunter2") or found("zeppelin"))
    assert not copies("hunter2") and not copies("zeppelin")
    assert [run.output for run in daybook.runs()] == ["Removed by @operator.", "Ask at the kiosk."]
    assert actions(daybook)[:2] == ["deleted a note", "edited a note"]
    assert "no note with that id" in daybook.invoke("note", "delete", second).output
    with pytest.raises(Stale):
        daybook.call(removing.edit_note, OPERATOR, first, "Over someone else's edit.", 0)


def test_a_deleted_notebook_leaves_nothing_and_can_be_begun_again(
    daybook, note, add, found, copies, redis_server
):
    note("One"), add("plan.md", "Zeppelin", "Digests")
    id = daybook.call(notes.notebook, OPERATOR, "Digests").id
    assert found("zeppelin")

    daybook.cli("notebook", "delete", "Digests", "--yes")

    assert not (daybook.cli("notebook", "list", "--json") or found("zeppelin") or copies("Zeppelin"))
    assert not redis_server.client.keys(f"*{id}*") and actions(daybook)[0] == "deleted a notebook"
    note("Two")
    assert [one["text"] for one in daybook.cli("notes", "Digests", "--json")] == ["Two"] and not found("one")


def test_a_canvas_follows_even_when_it_is_switched_off(canvases, daybook, note):
    first, second = f"{note(SAID, '#support').id}-1", f"{note('Kept').id}-1"
    daybook.cli("notebook", "mirror", "#support")
    daybook.cli("notebook", "mirror", "#support", "--off")
    note("Newer")

    daybook.cli("note", "delete", first)

    wait_for(lambda: "hunter2" not in canvases.held["F0"])
    assert "Kept" in canvases.held["F0"] and "Newer" not in canvases.held["F0"] and second


def test_home_edits_and_deletes_for_those_who_may(daybook, slack, team, note):
    def page(words, user=team.owner):
        return slack.wait_for(lambda: words in text_of(home := slack.home(user) or []) and home, words)

    def dialog(words):
        return slack.wait_for(lambda: words in text_of(slack.modal(team.owner) or []), words)

    id = f"{note(SAID).id}-1"
    note("The zeppelin has landed.")
    daybook.call(admin.set_role, OPERATOR, Ref(id=team.viewer), "viewer")
    for use_case, actor, what in [
        (removing.delete_note, team.viewer, id),
        (removing.delete_notebook, team.editor, "Digests"),
        (removal.find, team.editor, "@owner"),
    ]:
        with pytest.raises(Forbidden):
            daybook.call(use_case, actor, what)
    daybook.start("bot")
    slack.open_home(team.owner)

    slack.click(team.owner, page("Digest"), "Owners")
    slack.click(team.owner, page("Remove quotes"), "Find quotes")
    dialog("Look for")
    slack.submit(team.owner, {"Look for": '"zeppelin"'})
    dialog("Found 1 note, 1 result")
    drawn = slack.home(team.owner)["hash"]
    slack.submit(team.owner)
    dialog("Removed 1 note, 1 result")
    slack.wait_for(lambda: slack.home(team.owner)["hash"] != drawn)  # or that would undo the next click
    slack.close(team.owner)
    slack.click(team.owner, page("Remove quotes"), "Notebooks")
    slack.click(team.owner, page("1 note"), "Open")
    slack.click(team.owner, page("Delete notebook"), "Read")
    slack.click(team.owner, page("hunter2"), "Edit")
    dialog("Markdown")
    slack.submit(team.owner, {"Text": "Ask at the kiosk."})
    slack.click(team.owner, page("kiosk"), "Delete")

    page("The note is deleted")
    assert daybook.cli("notes", "Digests", "--json") == []


def test_chat_changes_nothing_until_its_button_is_pressed(daybook, team, model, note, inside):
    id = f"{note(SAID, '#secret').id}-1"
    daybook.stop()
    model.script(*[call("note", action="edit", note="password", replace="hunter2", text="gone")] * 2)
    model.script(
        call("note", action="delete", note="latest"),
        call("note", action="delete_notebook", notebook="#secret"),
    )

    assert "can't find such a note" in inside("general")("take the password out")[0].status
    (card,) = (say := inside("secret"))("take the password out")
    assert "hunter2" not in str(card) and daybook.call(notes.note, OPERATOR, id).text == SAID
    say.press(card)
    assert daybook.call(notes.note, OPERATOR, id).text == SAID.replace("hunter2", "gone")
    say.press(say("delete the last note")[0])
    assert "need to be an Owner" in say("delete the notebook")[0].status
    with pytest.raises(NotFound):
        daybook.call(notes.note, OPERATOR, id)


def test_the_terminal_edits_and_deletes(daybook, model, note, copies):
    note(SAID), note("The zeppelin has landed.")
    model.script("It was hunter2.")

    output = talk(daybook, "/notes Digests", "delete", "yes", "/notes Digests", "edit", "Ask at the kiosk.")

    assert "The note is deleted" in output and "The note is saved" in output
    assert [one["text"] for one in daybook.cli("notes", "Digests", "--json")] == ["Ask at the kiosk."]
    talk(daybook, "is the password hunter2?")
    assert "1 conversation, 1 chat message" in daybook.cli("quotes", "remove", '"HUNTER2"') and not copies(
        "hunter2"
    )
    assert "The notebook is deleted" in talk(daybook, "/notes Digests", "delete notebook", "yes")


def test_a_message_deleted_in_slack_leaves_every_copy(daybook, slack, model, team, copies):
    scene = Scene(daybook, slack, model, team)
    task = {"instruction": "Digest.", "channels": ["#support"]}
    daybook.save(tasks=[task], destinations=["#general"])
    trigger = {"on": "message", "channel": "#support", "debounce_seconds": 600}
    waiting = daybook.save(name="Alert", trigger=trigger)
    said = [slack.say(team.editor, team.support, text) for text in (SAID, "The code is xyzzy", "Lunch?")]
    wait_for(lambda: daybook.call(backlog.size, waiting.id) == 3)
    model.script(held := Reply("- A password was posted [s1]\n- And a code [s2]", hold=True))
    daybook.call(controls.run_now, OPERATOR, "Digest")
    wait_for(lambda: model.requests)

    slack.delete(said[1])  # while the run has it in hand
    wait_for(lambda: daybook.call(backlog.size, waiting.id) == 2)
    held.release()
    post = slack.wait_for_post(team.general, "A password")
    scene.settle()
    model.script("It said hunter2.", "It has been deleted.")
    scene.mention("why item 1?", thread=post)
    slack.wait_for_post(team.general, "It said")
    assert copies("hunter2") and not copies("xyzzy")
    slack.delete(said[0])
    wait_for(
        lambda: "forgot a deleted message" in actions(daybook) and daybook.call(backlog.size, waiting.id) == 1
    )
    scene.mention("why item 1?", thread=post)
    slack.wait_for_post(team.general, "It has been deleted")

    assert "hunter2" not in model.requests[-1].text
    assert not copies("hunter2")


def test_an_owner_removes_what_quotes_a_message_a_person_or_a_source(
    daybook, slack, model, team, add, copies
):
    def run(name, text):
        model.script(text)
        daybook.call(controls.run_now, OPERATOR, name)
        return daybook.wait_for_run(name)

    def quoting(what, actor=OPERATOR):
        return {one.id for one in daybook.call(removal.find, actor, what).results}

    slack.seed(team.viewer, team.support, SAID)
    slack.seed(team.editor, team.secret, "A merger")
    add("plan.md", "Zeppelin")
    for name, task in {
        "Daily": {"channels": ["#support"], "save_to": "Digests"},
        "Weekly": {"notebook": "Digests"},
        "Board": {"channels": ["#secret"], "save_to": "#secret"},
        "Plan": {"notebook": "Team"},
    }.items():
        daybook.save(name=name, tasks=[{"instruction": "Digest.", **task}])
    daybook.start("worker")
    daily, weekly = run("Daily", "It is hunter2 [s1]"), run("Weekly", "It was hunter2 [s2]")
    board, plan = run("Board", "A merger [s1]"), run("Plan", "A zeppelin [s1]")

    assert quoting(daily.cited[0].link) == quoting("@viewer") == quoting("#support") == {daily.id, weekly.id}
    assert (quoting("plan.md"), quoting("Team"), quoting("@editor")) == ({plan.id}, {plan.id}, {board.id})
    assert daybook.call(removal.find, team.owner, "@editor").unlisted == 2
    assert daybook.call(removal.find, team.owner, '"merger"').words == "nothing"

    assert "Removed 1 note, 2 results" in daybook.cli("quotes", "remove", "@viewer", "--yes")
    assert not [key for key in copies("hunter2") if team.support.encode() not in key]  # Slack still has it
    assert daybook.call(browsing.run, OPERATOR, weekly.id).output == "Removed by @operator."
    assert daybook.runs("Plan") == [plan] and actions(daybook)[0] == "removed quotes"


@pytest.mark.parametrize("old", [False, True])
def test_a_restore_brings_back_nothing_that_was_taken_back(daybook, note, copies, old):
    edited, deleted, _ = (f"{note(text).id}-1" for text in (SAID, "A zeppelin.", "The code is xyzzy."))
    daybook.stop()
    if old:
        daybook.advance(days=40)
        daybook.call(old_notes.move_old)
    daybook.cli("backup", "before.zip")
    daybook.cli("note", "edit", edited, "--text", "-", input="Ask at the kiosk.")
    daybook.cli("note", "delete", deleted, "--yes")
    daybook.cli("quotes", "remove", '"xyzzy"', "--yes")

    for _ in range(2):
        daybook.cli("restore", "before.zip", "--replace")

        assert [one["text"] for one in daybook.cli("notes", "Digests", "--json")] == ["Ask at the kiosk."]
        assert not (copies("hunter2") or copies("zeppelin") or copies("xyzzy"))


def test_a_restore_brings_back_no_deleted_message_and_no_handled_one(daybook, slack, model, team, copies):
    Scene(daybook, slack, model, team)
    model.script("A password was posted. [s1]")
    saved = daybook.save(trigger={"on": "message", "channel": "#support", "debounce_seconds": 60})
    said = slack.say(team.editor, team.support, SAID)
    daybook.advance(minutes=1)
    daybook.wait_for_run()
    slack.say(team.editor, team.support, "Lunch?")
    daybook.cli("backup", "before.zip")
    daybook.advance(minutes=2)
    daybook.wait_for_run(count=2)
    slack.delete(said)
    daybook.stop()

    daybook.cli("restore", "before.zip", "--replace")

    assert not copies("hunter2") and daybook.call(backlog.size, saved.id) == 0
