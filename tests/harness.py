"""A real Redis, and Daybook running against it: in this process for speed, or as real processes.

def test_example(daybook, model):
    daybook.start()                                   # scheduler and worker; the bot too with `slack`
    saved = daybook.save(name="Digest", schedule={"when": "hourly"})
    daybook.advance(hours=1)
    run = daybook.wait_for_run("Digest")
    assert daybook.call(browsing.runs, OPERATOR, "Digest") == [run]
    assert daybook.cli("runs", "Digest", "--json")[0]["status"] == "succeeded"
"""

import asyncio
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import AsyncExitStack, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import platformdirs
import redis
import uvloop
from click.testing import CliRunner

from automations.drafts import approval
from automations.drafts.drafting import Proposal
from automations.model.definition.parsing import read_spec
from automations.model.messaging.places import OPERATOR
from automations.operations import presence
from automations.runs import browsing
from bot import main
from bot.cli.main import main as command
from bot.settings import Settings
from jobs.doorbell import AGENDAS
from jobs.embedded.redis_server import redis_binary

DAYBOOK = str(Path(sys.executable).with_name("daybook"))
FOREIGN = ("DAYBOOK_", "OPENAI_", "SLACK_", "REDIS_", "SMTP_", "TAVILY_", "EXA_", "BROWSERBASE_")


def wait_for(condition, seconds=15):
    """The first truthy value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.01)
    return value


class RedisServer:
    def __init__(self, folder, *, fsync="no"):
        self.url = f"unix://{folder}/r.sock"
        self.client = redis.Redis.from_url(self.url)
        binary = redis_binary(platformdirs.user_cache_path("daybook"))
        self._command = [
            binary,
            "--port",
            "0",
            "--unixsocket",
            f"{folder}/r.sock",
            "--dir",
            folder,
            "--save",
            "",
        ]
        self._command += ["--appendonly", "yes", "--appendfsync", fsync]
        self.start()

    def start(self):
        def answers():
            with suppress(redis.ConnectionError):
                return self.client.ping()

        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_for(answers)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Daybook:
    """`env` may be changed until the first call. The clock moves only for what runs in this process."""

    def __init__(self, env, folder):
        self.env = env
        self.folder = folder
        self.offset = timedelta()
        self.processes = []
        self._opened = None
        self._tasks = []
        self._stack = AsyncExitStack()
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    @property
    def opened(self):
        if self._opened is None:
            settings = Settings.model_validate({**self.env, "ENVIRONMENT": self.env})
            self._opened = self.run(self._stack.enter_async_context(main.opened(settings, patient=True)))
            self._opened.service.clock = self.now
        return self._opened

    @property
    def service(self):
        return self.opened.service

    def call(self, use_case, *arguments, **options):
        return self.run(use_case(self.service, *arguments, **options))

    def now(self):
        return datetime.now(UTC) + self.offset

    def advance(self, **amount):
        self.offset += timedelta(**amount)
        for agenda in AGENDAS:
            self._loop.call_soon_threadsafe(self.service.bell.ring, agenda)

    def move_to(self, moment):
        self.advance(seconds=(moment - self.now()).total_seconds())

    def start(self, *kinds):
        kinds = kinds or ("scheduler", "worker", *(["bot"] if "SLACK_BOT_TOKEN" in self.env else []))
        opened = self.opened

        async def begin():
            self._tasks += [asyncio.create_task(main.run_process(opened, k, drain_seconds=0)) for k in kinds]

        self.run(begin())
        for kind in kinds:
            wait_for(lambda kind=kind: self._crashed() or self.call(presence.alive, kind))

    def stop(self):
        """Shut down what `start` began, as SIGTERM would."""

        async def end():
            tasks, self._tasks = self._tasks, []
            for task in tasks:
                task.cancel()
            for outcome in await asyncio.gather(*tasks, return_exceptions=True):
                if isinstance(outcome, Exception):
                    raise outcome

        self.run(end())

    def spawn(self, *arguments, env=None, **options):
        """A real `daybook` process, which is killed when the test ends."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)}
        environment = {**inherited, **self.env, **(env or {})}
        self.processes.append(
            subprocess.Popen([DAYBOOK, *arguments], env=environment, cwd=self.folder, **options)
        )
        return self.processes[-1]

    def invoke(self, *arguments, input=None):
        """A command, run in this process. Gives click's result."""
        return CliRunner().invoke(
            command, list(map(str, arguments)), env=self.env, input=input, catch_exceptions=False
        )

    def cli(self, *arguments, input=None):
        """The output of a command that has to succeed, parsed if it was asked for JSON."""
        result = self.invoke(*arguments, input=input)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    def save(self, actor=OPERATOR, **fields):
        data = {"name": "Digest", "tasks": [{"instruction": "Say hello."}], **fields}
        return self.call(approval.submit, actor, Proposal(read_spec(data, zone="UTC", now=self.now()).spec))

    def show(self, name="Digest"):
        return self.call(browsing.automation, OPERATOR, name)

    def runs(self, name="Digest"):
        return self.call(browsing.runs, OPERATOR, name, limit=1_000)

    def wait_for_run(self, name="Digest", count=1, **options):
        """The newest run, once there are `count` and all have finished."""

        def finished():
            runs = self.runs(name)
            return len(runs) >= count and all(run.finished for run in runs) and runs[0]

        return wait_for(finished, **options)

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        try:
            self.stop()
            self.run(self._stack.aclose())
            self.run(self._loop.shutdown_default_executor())
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _crashed(self):
        for task in self._tasks:
            if task.done():
                task.result()
