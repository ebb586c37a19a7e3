import pytest

from automations.model.messaging.places import OPERATOR
from automations.notebooks import old_notes
from automations.notebooks.notes import note
from automations.support.errors import NotFound
from tests.automations.runs import steps
from tests.harness import wait_for


@pytest.fixture
def notes(daybook):
    """Two of over a month ago, and one of today."""
    daybook.save(tasks=[{"instruction": "Say hello.", "save_to": "Digests"}])
    for days, text in ((-60, "The walrus arrived."), (20, "The otter left."), (40, "The heron stayed.")):
        daybook.advance(days=days)
        steps.carry_out(daybook, steps.run_now(daybook), steps.done(text))
    return daybook.cli("notes", "Digests", "--json")


def test_old_notes_leave_redis_and_still_open_and_are_found(daybook, notes, redis_server):
    oldest = f"{notes[-1]['run']}-1"

    daybook.start("scheduler")
    wait_for(lambda: len(redis_server.client.keys("daybook:note:*")) == 1)

    assert daybook.cli("notes", "Digests", "--json") == notes
    assert daybook.cli("search", "walrus", "--json")[0]["text"] == "The walrus arrived."
    assert daybook.call(note, OPERATOR, oldest).text == "The walrus arrived."


def test_a_note_stays_in_redis_until_the_file_store_has_it(daybook, notes, redis_server, tmp_path):
    (tmp_path / "home/files").mkdir(parents=True, exist_ok=True)
    (blocked := tmp_path / "home/files/notes").touch()

    with pytest.raises(Exception, match="file store"):
        daybook.call(old_notes.move_old)
    assert len(redis_server.client.keys("daybook:note:*")) == 3
    blocked.unlink()
    daybook.call(old_notes.move_old)
    daybook.advance(days=40)
    daybook.call(old_notes.move_old)

    assert not redis_server.client.keys("daybook:note:*")
    assert daybook.cli("notes", "Digests", "--json") == notes


@pytest.mark.parametrize("id", ["../reports/x", "", "a//b", "nothing-1"])
def test_a_typed_id_opens_no_other_file(daybook, id):
    with pytest.raises(NotFound, match="no note"):
        daybook.call(note, OPERATOR, id)
