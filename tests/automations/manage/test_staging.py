import asyncio
import json
from datetime import timedelta

import pytest

from automations.manage.declared.loading import load
from automations.support.errors import Invalid
from bot import main
from tests.automations.manage.conftest import HEALTH, NEWS, QUESTIONS
from tests.harness import wait_for


def names(rows):
    return [row["name"] for row in rows]


def test_a_new_workspace_has_three_switched_off_that_stay_out_of_its_list(daybook, start_up):
    start_up()

    shipped = daybook.cli("builtin", "list", "--json")
    assert [(one["name"], one["on"]) for one in shipped] == [
        (QUESTIONS, False),
        (HEALTH, False),
        (NEWS, False),
    ]
    assert daybook.cli("list", "--json") == daybook.cli("list", "--all", "--json") == []
    assert names(daybook.cli("list", "--builtins", "--json")) == names(shipped)


def test_one_that_is_on_is_listed_but_never_exported_nor_matched_by_an_import(daybook):
    daybook.cli("builtin", "on", "whats-new")
    assert names(daybook.cli("list", "--json")) == [NEWS]
    assert daybook.cli("export", "--json") == []

    (own,) = daybook.cli(
        "import", "-", "--json", input=json.dumps({"name": NEWS, "tasks": [{"instruction": "Hi"}]})
    )

    assert own["version"] == 1 and daybook.show(NEWS).id == own["id"]
    assert daybook.cli("builtin", "off", NEWS, "--json")["on"] is False


def test_no_command_changes_or_removes_one(daybook):
    id = daybook.cli("builtin", "on", NEWS, "--json")["id"]
    before = daybook.show(id)
    spec = json.dumps({"id": id, "name": "Mine", "tasks": [{"instruction": "Hi"}]})

    for command in (["import", "-"], ["delete", id], ["archive", id], ["take-over", id]):
        result = daybook.invoke(*command, input=spec)
        assert result.exit_code == 1 and "built in" in result.stderr, command

    assert daybook.show(id) == before
    daybook.cli("pause", NEWS)
    assert "Switch it on first" in daybook.invoke("run", NEWS).stderr


def test_processes_that_start_together_stage_each_once_and_a_restart_changes_nothing(
    daybook, declare, start_up
):
    declare(head='surfaces = ["cloud"]\nstarts_on = true', when="every 6 hours")
    opened = daybook.opened

    async def together():
        await asyncio.gather(*(main.stage_builtins(opened) for _ in range(8)))

    daybook.run(together())
    staged = daybook.show("Tidy")
    daybook.advance(hours=1)
    start_up()

    assert staged.version == 1 and staged.next_run - staged.created_at <= timedelta(hours=6)
    assert daybook.show("Tidy") == staged
    assert len(daybook.cli("audit", "--json")) == 1


@pytest.mark.parametrize("starts_on", [True, False])
def test_the_switch_survives_an_upgrade_and_the_file_going_away(daybook, declare, start_up, starts_on):
    head = f'surfaces = ["cloud"]\nstarts_on = {json.dumps(starts_on)}'
    path = declare(head=head)
    start_up()
    daybook.cli("builtin", "off" if starts_on else "on", "tidy")

    declare(head=head, instruction="Say more.")
    start_up()
    upgraded = daybook.show("Tidy")
    path.unlink()
    start_up()
    assert "Tidy" not in daybook.cli("builtin", "list", "--all") + daybook.cli("list", "--builtins")
    assert daybook.show(upgraded.id).next_run is None
    declare(head=head)
    start_up()

    assert upgraded.spec.tasks[0].instruction == "Say more."
    assert upgraded.status == daybook.show("Tidy").status == ("paused" if starts_on else "active")


def test_a_fixed_unlisted_one_fires_in_the_workspaces_zone_and_cannot_be_switched(
    daybook, model, declare, start_up
):
    declare(head="starts_on = true\nswitchable = false\nlisted = false")
    model.script("Hello.")
    daybook.service.timezone = "Asia/Tokyo"
    start_up()
    daybook.start()
    due = daybook.show("builtin-tidy").next_run

    daybook.move_to(due)

    assert due.hour == 22 and daybook.wait_for_run("builtin-tidy").status == "succeeded"
    assert "Tidy" not in daybook.cli("builtin", "list") + daybook.cli("list", "--builtins")
    assert "Tidy" in daybook.cli("builtin", "list", "--all")
    for command in (
        ["builtin", "off", "tidy"],
        ["pause", "builtin-tidy"],
        ["schedule", "off", "builtin-tidy"],
    ):
        assert "switch is fixed" in daybook.invoke(*command).stderr


def test_one_that_cannot_start_says_why_and_is_tried_again_at_the_next_start(daybook, declare, start_up):
    path = declare(head='surfaces = ["cloud"]\nstarts_on = true')
    path.write_text(path.read_text() + 'files = ["plan.md"]\n')
    start_up()
    assert "plan.md" in daybook.cli("show", "Tidy", "--json")["status_reason"]

    (daybook.folder / "plan.md").write_text("Ship it.")
    daybook.cli("source", "add", "Plans", "plan.md")
    start_up()

    assert daybook.show("Tidy").status == "active"


def test_surfaces_decide_where_one_appears_and_an_operators_file_replaces_a_shipped_one(declare):
    declare("both", head="")
    declare("laptop", head='surfaces = ["device"]')
    path = declare("whats-new")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))

    cloud, device = ({one.id: one for one in load(path.parent, surface)} for surface in ("cloud", "device"))

    assert set(device) == {"both", "laptop"}
    assert set(cloud) == {"both", "health-report", "unanswered-questions", "whats-new"}
    assert cloud["whats-new"].spec["name"] == "Whats-New"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"head": "enabled = true"}, "enabled: is not a field"),
        ({"head": "listed = "}, "line 2"),
        ({"spec": "retries = 3"}, "spec.retries: is not a field"),
        ({"when": "every 5 seconds"}, "minute"),
        ({"when": "tomorrow at 9"}, "a built-in repeats"),
        ({"head": "", "spec": 'destinations = ["#ops"]'}, "surfaces = "),
        (
            {"head": 'surfaces = ["cloud"]\nstarts_on = true', "spec": 'destinations = ["$channel"]'},
            "start off",
        ),
    ],
)
def test_a_bad_file_is_named_with_its_fault(declare, fault, cause):
    path = declare(**fault)

    with pytest.raises(Invalid) as refusal:
        load(path.parent, "cloud")

    assert str(path) in str(refusal.value) and cause in str(refusal.value)


def test_a_real_process_stages_them_as_it_starts(daybook, declare):
    declare(head="starts_on = true")

    daybook.spawn("scheduler")

    assert names(wait_for(lambda: daybook.cli("list", "--json"))) == ["Tidy"]
