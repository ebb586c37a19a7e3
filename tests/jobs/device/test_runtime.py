import asyncio
import configparser
import json
import plistlib
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from jobs.device import background, login_items, managing, runtime
from tests.harness import wait_for
from tests.jobs.device.conftest import alive, settle, until

HOURLY = ("--when", "every 60 minutes")


def make_due(computer, name="Job", prompt="Tidy up"):
    """For a runtime in another process, whose clock cannot be moved: add it as of two hours ago."""
    computer.advance(hours=-2)
    managing.add(computer.device(), managing.Changes(name=name, prompt=prompt, when=HOURLY[1]))
    computer.advance(hours=2)


async def test_one_that_came_due_while_closed_fires_once_however_many_were_missed(computer):
    computer.add("Job", "x", *HOURLY)
    async with runtime.opened(computer.device(), "open") as opened:
        await settle(opened)
    assert computer.outcomes() == []

    computer.advance(days=40, minutes=59)
    async with runtime.opened(computer.device(), "open") as opened:
        await settle(opened)
        await settle(opened)
        assert computer.outcomes() == ["succeeded"]
        computer.advance(minutes=2)
        await settle(opened)

    assert computer.outcomes() == ["succeeded"] * 2


def test_runtimes_in_two_processes_never_fire_one_twice(computer):
    names = [f"Job {number}" for number in range(10)]
    for name in names:
        make_due(computer, name)

    runtimes = [computer.spawn("up"), computer.spawn("up")]
    wait_for(lambda: all((one["last_run"] or {}).get("ended_at") for one in computer("list")))

    assert [computer.outcomes(name) for name in names] == [["succeeded"]] * 10
    assert len(computer.calls) == 10
    assert [process.poll() for process in runtimes] == [None, None]


async def test_every_reachable_project_fires_and_a_missing_folder_is_a_skip(computer):
    for name in ("a", "b", "c"):
        (computer.folder / name).mkdir()
        computer("project", "add", name, computer.folder / name)
        computer("project", "use", name)
        computer.add(name, "x", *HOURLY)
    (computer.folder / "b").rmdir()

    computer.advance(hours=1)
    async with runtime.opened(computer.device(), "open") as opened:
        await settle(opened)

    assert [computer.outcomes(name) for name in "abc"] == [["succeeded"], ["skipped"], ["succeeded"]]
    assert "is not there" in computer("show", "b")["last_run"]["reason"]


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [("time", "timed_out"), ("cancel", "cancelled"), ("off", "cancelled"), ("close", "cancelled")],
)
async def test_ending_a_run_ends_everything_that_it_started(computer, ending, outcome):
    computer.add("Job", "hang", *HOURLY)
    computer.advance(hours=1)

    async with runtime.opened(computer.device(), "open") as opened:
        opened.tick()
        (call,) = await until(lambda: computer.calls)
        if ending == "time":
            computer.advance(minutes=10)
        elif ending != "close":
            computer(ending, "Job")
        await until(lambda: ending == "close" or not opened.busy)

    assert computer.outcomes() == [outcome]
    await until(lambda: not alive(call["pid"]) and not alive(call["child"]))


@pytest.mark.parametrize(
    ("policy", "second"), [("skip", "skipped"), ("queue", "pending"), ("always", "running")]
)
async def test_a_firing_during_a_run_obeys_the_overlap_setting(computer, policy, second):
    computer.add("Job", "hang", *HOURLY, "--if-running", policy, "--timeout", "9000")

    async with runtime.opened(computer.device(), "open") as opened:
        for _ in range(2):
            computer.advance(hours=1)
            opened.tick()

        assert computer.outcomes() == [second, "running"]


async def test_a_busy_device_runs_a_few_at_once_and_builds_no_backlog(computer, monkeypatch):
    monkeypatch.setattr(runtime, "MAX_AT_ONCE", 1)
    computer.add("Slow", "hang", *HOURLY, "--timeout", "9000")
    computer.add("Job", "x", *HOURLY)

    async with runtime.opened(computer.device(), "open") as opened:
        for _ in range(2):
            computer.advance(hours=1)
            opened.tick()
        assert computer.outcomes() == ["skipped", "pending"]
        computer("off", "Slow")
        await settle(opened)
        await settle(opened)

    assert computer.outcomes() == ["skipped", "succeeded"]


async def test_a_read_only_run_that_fails_is_tried_again(computer):
    computer.add("Job", "fail", *HOURLY, "--retries", "1")
    computer.advance(hours=1)

    async with runtime.opened(computer.device(), "open") as opened:
        opened.tick()
        await until(lambda: computer.advance(seconds=0.1) or not opened.busy)

    assert (computer.outcomes(), len(computer.calls)) == (["failed"], 2)


async def test_the_run_of_a_killed_runtime_is_ended_by_the_next_and_not_repeated(computer):
    computer.add("Job", "hang", "--may-edit")
    killed = computer.spawn("run", "Job")
    (call,) = await until(lambda: computer.calls)

    async with runtime.opened(computer.device(), "open") as opened:
        await settle(opened)
        assert computer.outcomes() == ["running"]
        killed.kill()
        killed.wait()
        await settle(opened)

    assert (computer.outcomes(), len(computer.calls)) == (["failed"], 1)
    await until(lambda: not alive(call["pid"]) and not alive(call["child"]))


async def test_the_background_gives_way_to_a_terminal_and_its_runs_get_no_tools(computer):
    computer.add("Job", "x", *HOURLY, "--model", "claude")

    async with runtime.opened(computer.device(), "background") as behind:
        async with runtime.opened(computer.device(), "open") as terminal:
            computer.advance(hours=1)
            await settle(behind)
            assert computer.calls == []
            await settle(terminal)
        computer.advance(hours=1)
        await settle(behind)

    with_tools, without = (json.loads(call["--mcp-config"])["mcpServers"] for call in computer.calls)
    assert (with_tools["daybook"]["args"][-2:], without) == (["mcp", "--unattended"], {})


def test_background_running_outlives_its_command_comes_back_at_login_and_switches_off(computer):
    def runtimes():
        return computer("status")["runtimes"]

    make_due(computer)
    assert computer("status")["background"] == "off"
    computer.stack.callback(computer.invoke, "background", "off")

    assert computer.spawn("background", "on").wait() == 0
    wait_for(lambda: computer.outcomes() == ["succeeded"])

    item = Path(computer("status")["login_item"])
    assert item.is_relative_to(computer.folder / "config/autostart") and runtimes() == ["background"]
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(item)
    store = computer.device().store
    store.prefer(background=False)  # stands for logging out
    wait_for(lambda: not runtimes())
    store.prefer(background=True)
    make_due(computer, "Later")
    at_login = {"HOME": computer.env["HOME"], "PATH": "/nowhere"}
    subprocess.run(shlex.split(entry["Desktop Entry"]["Exec"]), env=at_login, check=True)
    wait_for(lambda: computer.outcomes("Later") == ["succeeded"])

    computer.invoke("background", "off")
    assert not item.exists()
    wait_for(lambda: not runtimes())


async def test_the_background_retires_only_once_nothing_has_been_scheduled_for_a_while(computer, monkeypatch):
    monkeypatch.setattr(runtime, "TICK_SECONDS", 0.01)
    computer.add("Job", "x", *HOURLY)
    device = computer.device()
    device.store.prefer(background=True)
    serving = asyncio.create_task(background.serve(device))
    computer.advance(hours=1)
    await until(lambda: computer.outcomes() == ["succeeded"])
    assert not serving.done()

    managing.switch_off(device, "Job")
    computer.advance(minutes=4)

    await until(serving.done)
    assert (serving.result(), computer("status")["runtimes"]) == (None, [])


def test_a_setting_withholds_background_running(computer):
    computer.device().store.prefer(background=True)
    computer.env["DAYBOOK_DEVICE_BACKGROUND"] = "off"

    computer.add()
    assert not computer.device().store.preferences().background
    assert "withheld" in computer.refused("background", "on")

    assert (computer("status")["background"], computer("status")["login_item"]) == ("withheld", None)


def test_each_systems_login_item_keeps_an_awkward_path_whole(tmp_path, monkeypatch):
    for name in ("HOME", "APPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    command = ["/my apps/daybook", "/50% $x & <y>"]

    mac, windows, linux = (
        login_items.register(tmp_path, command, one) for one in ("darwin", "win32", "linux")
    )

    assert plistlib.loads(mac.read_bytes())["ProgramArguments"] == command
    assert windows.read_text().splitlines()[-1] == '"/my apps/daybook" "/50%% $x & <y>"'
    assert r'Exec="/my apps/daybook" "/50%% \\$x & <y>"' in linux.read_text()
    assert [one.parent.name for one in (mac, windows, linux)] == ["LaunchAgents", "Startup", "autostart"]


def test_the_terminal_chat_is_a_runtime_and_the_list_has_both_lanes(daybook, computer):
    daybook.env |= computer.env
    daybook.save(name="Digest")
    make_due(computer)

    output = daybook.cli(input="/list\n")

    assert "Done: Tidy up" in output and "On this device. On. Next run" in output
    listed = [(one["name"], one["lane"], one["last_run"]) for one in daybook.cli("list", "--long", "--json")]
    assert listed == [("Digest", "cloud", None), ("Job", "device", "succeeded")]


def test_closing_the_chats_terminal_ends_the_run_in_progress(daybook, computer):
    make_due(computer, prompt="hang")
    chat = daybook.spawn(env=computer.env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    (call,) = wait_for(lambda: computer.calls, 40)

    chat.send_signal(signal.SIGHUP)

    assert chat.wait() == -signal.SIGHUP
    assert computer.outcomes() == ["cancelled"]
    wait_for(lambda: not alive(call["pid"]) and not alive(call["child"]))


def test_an_agent_ends_with_a_runtime_that_is_killed_and_cancelling_clears_its_files(computer):
    computer.add("Job", "hang")
    killed = computer.spawn("run", "Job")
    (call,) = wait_for(lambda: computer.calls)
    killed.kill()
    killed.wait()
    wait_for(lambda: not alive(call["pid"]) and not alive(call["child"]))

    computer("cancel", "Job")

    assert not list((computer.folder / "daybook/device").glob("single-*"))
