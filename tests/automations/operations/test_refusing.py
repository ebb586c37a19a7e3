"""Daybook refuses rather than loses, and never brings back what somebody withdrew."""

import json
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from automations.manage import actions, admin, controls
from automations.model.messaging.places import OPERATOR, Ref
from automations.notebooks import old_notes
from automations.operations import backups
from automations.people import keys, members
from automations.runs import firing
from automations.store.files import ForeignStore, WorkspaceFiles
from automations.support.errors import Forbidden
from tests.automations.runs import steps

HOURLY = {"when": "hourly"}


@pytest.fixture
def withdrawn(daybook, slack, team, tmp_path):
    """A backup, after which one of two keys was revoked, a role removed and an automation paused."""
    daybook.save(schedule=HOURLY)
    (revoked, revoked_text), (_, kept_text) = (daybook.call(keys.create, OPERATOR, "read") for _ in "ab")
    daybook.call(admin.set_role, OPERATOR, Ref(id=team.viewer), "owner")
    daybook.cli("backup", tmp_path / "before.zip")
    daybook.call(keys.revoke, OPERATOR, revoked.id)
    for person in (team.viewer, team.editor):
        daybook.call(admin.set_role, OPERATOR, Ref(id=person), "none")
    daybook.cli("pause", "Digest")
    return revoked_text, kept_text


def test_restoring_over_a_workspace_keeps_what_was_withdrawn_since(daybook, withdrawn, team):
    assert daybook.cli("restore", "before.zip", "--replace", "--json")["confirmed"]

    with pytest.raises(keys.BadKey):
        daybook.call(keys.holder, withdrawn[0])
    assert daybook.call(keys.holder, withdrawn[1])
    assert {daybook.call(members.member, one).role for one in (team.viewer, team.editor)} == {"none"}
    assert (daybook.show().status, daybook.show().next_run) == ("paused", None)


def test_after_the_loss_of_redis_keys_and_roles_are_off_until_an_owner_confirms(
    daybook, withdrawn, team, redis_server
):
    redis_server.client.flushall()

    assert "daybook workspace confirm" in daybook.invoke("restore", "before.zip").stderr

    with pytest.raises(keys.BadKey, match="restored"):
        daybook.call(keys.holder, withdrawn[0])
    with pytest.raises(Forbidden, match="restored"):
        daybook.call(controls.run_now, team.editor, "Digest")
    with pytest.raises(Forbidden, match="restored"):
        daybook.call(actions.press, team.viewer, "confirm_restore", "workspace")
    daybook.call(actions.press, team.owner, "confirm_restore", "workspace")
    assert daybook.call(keys.holder, withdrawn[1])


def test_another_hosts_file_store_is_neither_written_to_nor_taken_for_empty(daybook, tmp_path):
    daybook.save(tasks=[{"instruction": "Say hello.", "save_to": "Digests"}])
    daybook.run(daybook.service.files.require_own(settle=True))
    steps.carry_out(daybook, steps.run_now(daybook), steps.done("Hello."))
    daybook.advance(days=40)
    own = daybook.service.files
    daybook.service.files = WorkspaceFiles(str(tmp_path / "another"), daybook.service.store)

    with pytest.raises(ForeignStore):
        daybook.call(old_notes.move_old)

    assert not list((tmp_path / "another").iterdir())
    daybook.service.files = own
    daybook.call(old_notes.move_old)
    assert "Hello." in daybook.cli("notes", "Digests")
    daybook.env["DAYBOOK_FILES"] = str(tmp_path / "another")
    for command in (("notes", "Digests"), ("notebook", "forget-lost")):
        assert "same DAYBOOK_FILES" in daybook.invoke(*command).stderr
    del daybook.env["DAYBOOK_FILES"]
    shutil.rmtree(own.folder / "notes")
    for command in (("notes", "Digests"), ("search", "hello")):
        assert "missing 1 note" in daybook.invoke(*command).stderr
    assert daybook.cli("notebook", "forget-lost", "--json") == {"forgotten": 1}
    assert daybook.cli("notes", "Digests", "--json") == []


def test_what_was_stopped_stays_stopped_when_it_is_imported_elsewhere(daybook, elsewhere, tmp_path):
    for name in ("Active", "Archived", "Off", "Paused"):
        daybook.save(name=name, schedule=HOURLY)
    daybook.cli("pause", "Paused")
    daybook.cli("archive", "Archived")
    daybook.call(controls.switch_schedule, OPERATOR, "Off", on=False)
    specs = daybook.cli("export", "--json")
    (tmp_path / "all.json").write_text(
        json.dumps([*specs, specs[0] | {"id": "a", "name": "Over", "status": "completed"}])
    )

    imported = elsewhere.cli("import", tmp_path / "all.json", "--json")

    assert {one["name"]: (one["status"], bool(one["next_run"])) for one in imported} == {
        "Active": ("active", True),
        "Archived": ("archived", False),
        "Off": ("active", False),
        "Paused": ("paused", False),
        "Over": ("completed", False),
    }


def test_a_restore_repeats_no_firing_and_no_run_that_has_happened_since(daybook):
    saved = daybook.save(schedule=HOURLY)
    pending = steps.run_now(daybook)
    daybook.cli("backup", "before.zip")
    steps.carry_out(daybook, pending, steps.done("Hello."))
    daybook.move_to(saved.next_run + timedelta(seconds=5))
    daybook.call(firing.fire, saved.id)

    daybook.call(backups.restore, Path("before.zip"), keep_replaced_in=Path("replaced.zip"))

    assert daybook.show().next_run == saved.next_run + timedelta(hours=1)
    assert [run["status"] for run in daybook.cli("runs", "Digest", "--json")] == ["cancelled"]
