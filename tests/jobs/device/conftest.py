import asyncio
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

from bot.cli.main import main
from bot.device import opened_device
from bot.settings import Settings
from tests.harness import DAYBOOK, FOREIGN

STAND_IN = Path(__file__).parents[2] / "standins" / "coding_agent.py"


class Computer:
    """Someone's computer, with stand-ins for all three agents and nothing else on its PATH."""

    def __init__(self, folder):
        self.folder, self.offset, self.stack = folder, timedelta(), ExitStack()
        (folder / "bin").mkdir(parents=True)
        for name in ("claude", "codex", "gemini"):
            (folder / "bin" / name).write_text(f"#!{sys.executable} -IS\n{STAND_IN.read_text()}")
            (folder / "bin" / name).chmod(0o755)
        self.env = {
            "HOME": str(folder),
            "XDG_CONFIG_HOME": str(folder / "config"),
            "PATH": str(folder / "bin"),
            "DAYBOOK_HOME": str(folder / "daybook"),
            "LANG": "C.UTF-8",
        }

    def invoke(self, *arguments, input=None):
        arguments = ["device", *map(str, arguments)]
        return CliRunner().invoke(main, arguments, env=self.env, input=input, catch_exceptions=False)

    def __call__(self, *arguments, input=None):
        result = self.invoke(*arguments, "--json", input=input)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def refused(self, *arguments, input=None):
        result = self.invoke(*arguments, input=input)
        assert result.exit_code == 1, result.output
        return result.stderr

    def add(self, name="Job", prompt="Tidy up", *options):
        return self("add", name, "--prompt", prompt, *options)

    def spawn(self, *arguments):
        process = subprocess.Popen([DAYBOOK, "device", *arguments], env=self.env, cwd=self.folder)
        self.stack.callback(process.wait)
        self.stack.callback(process.terminate)
        return process

    def device(self):
        """For a runtime in this process, whose clock `advance` moves."""
        with CliRunner().isolation(env=self.env):
            settings = Settings.model_validate({**self.env, "ENVIRONMENT": self.env})
            device = self.stack.enter_context(opened_device(settings))
        device.clock = lambda: datetime.now(UTC) + self.offset
        return device

    def advance(self, **amount):
        self.offset += timedelta(**amount)

    def outcomes(self, name="Job"):
        return [run["status"] for run in self("runs", name)]

    @property
    def calls(self):
        path = self.folder / "calls"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def until(condition):
    async with asyncio.timeout(20):
        while not (value := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return value


async def settle(runtime):
    runtime.tick()
    await until(lambda: not runtime.busy)


@pytest.fixture
def computers(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith((*FOREIGN, "ANTHROPIC_", "CLAUDE", "CODEX_", "GEMINI_", "GOOGLE_")):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("jobs.device.running.POLL_SECONDS", 0.01)
    with ExitStack() as stack:

        def make(name):
            made = Computer(tmp_path / name)
            stack.enter_context(made.stack)
            return made

        yield make


@pytest.fixture
def computer(computers):
    return computers("computer")
