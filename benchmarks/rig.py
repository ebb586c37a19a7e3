"""A throwaway Redis on loopback and the processes around it, which all end with the block."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
import redis

from bot import main
from bot.settings import Settings
from jobs.embedded.redis_server import redis_binary
from tests.harness import FOREIGN, wait_for

ROOT = Path(__file__).parents[1]
CREDITS = 10_000_000


class Rig:
    def __init__(self, folder, model_url, fsync):
        self.folder, self.processes, self._fsync = folder, [], fsync
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        (folder / "models.toml").write_text(f"[plan]\nmonthly_credits = {CREDITS}\n")
        self.env = {
            "DAYBOOK_HOME": str(folder),
            "DAYBOOK_CATALOGUE": str(folder / "models.toml"),
            "DAYBOOK_MODEL": "stand-in",
            "PORT": "0",
            "DAYBOOK_HEALTH_PORT": "0",
            "REDIS_URL": f"redis://127.0.0.1:{self._port}/0",
            "OPENAI_BASE_URL": model_url,
            "OPENAI_API_KEY": "test-key",
        }
        self.redis = redis.Redis.from_url(self.env["REDIS_URL"])

    def start_redis(self):
        def answers():
            with suppress(redis.ConnectionError):
                return self.redis.ping()

        options = {"bind": "127.0.0.1", "port": self._port, "dir": self.folder, "save": ""}
        options |= {"appendonly": "yes", "appendfsync": self._fsync}
        arguments = [str(part) for name, value in options.items() for part in (f"--{name}", value)]
        self.server = self.spawn(redis_binary(platformdirs.user_cache_path("daybook")), *arguments)
        wait_for(answers, 60)

    def spawn(self, program, *arguments):
        """`program` is a path, or the name of one beside this Python."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)}
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                [Path(sys.executable).parent / program, *arguments],
                env={**inherited, **self.env, "PYTHONPATH": str(ROOT)},
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def kill(self, process):
        """With the children that it forked."""
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self.processes.remove(process)

    def opened(self):
        return main.opened(Settings.model_validate({**self.env, "ENVIRONMENT": self.env}), patient=True)

    @property
    def log(self):
        return (self.folder / "log").read_text()


@contextmanager
def rigged(model_url, *, fsync="everysec"):
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder), model_url, fsync)
        try:
            rig.start_redis()
            yield rig
        except Exception:
            print(rig.log[-4_000:], file=sys.stderr)
            raise
        finally:
            for process in rig.processes[::-1]:
                rig.kill(process)


async def until(condition, seconds):
    """Whether the condition, which may be async, came true in time."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        value = condition()
        if await value if asyncio.iscoroutine(value) else value:
            return True
        await asyncio.sleep(0.1)
    return False
