"""How long commands take: start-up, listing 10,000 automations, and the largest import.

    python -m benchmarks.commands [--listed 10000] [--imported 100000]

Each figure is the median over real `daybook` processes on a Redis of their own. "Own" is the time from when
a command's modules are imported to when it has printed everything.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.harness import FOREIGN, RedisServer

REPEATS = 7
ZONES = ("Europe/Berlin", "America/New_York", "Asia/Tokyo")
TIMED = """
import sys, time
from bot.cli.main import main
main.get_command(None, sys.argv[1])
began = time.perf_counter()
main(sys.argv[1:], "daybook", standalone_mode=False)
sys.stdout.flush()
print(time.perf_counter() - began, file=sys.stderr)
"""


def specs(count: int) -> list[dict[str, object]]:
    return [
        {
            "name": f"Digest {number}",
            "schedule": {
                "when": f"every weekday at {number // 60 % 24:02}:{number % 60:02}",
                "timezone": ZONES[number // 1440 % len(ZONES)],
            },
            "tasks": [
                {"instruction": "Summarise what is new, and who has to act. " * 4, "save_to": "Digests"}
            ],
        }
        for number in range(count)
    ]


def once(folder: Path, url: str, arguments: list[str]) -> tuple[float, float, float, float]:
    """Seconds by the clock, of CPU and of its own, and peak megabytes."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)}
    environment |= {"REDIS_URL": url, "DAYBOOK_HOME": str(folder)}
    command = [sys.executable, "-P", "-c", TIMED, *arguments]
    began = time.perf_counter()
    with subprocess.Popen(
        command, env=environment, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, said
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, float(said.split()[-1]), megabytes


def report(folder: Path, url: str, command: str, note: str, repeats: int = REPEATS) -> None:
    samples = [once(folder, url, command.split()) for _ in range(repeats)]
    wall, cpu, own, megabytes = map(statistics.median, zip(*samples, strict=True))
    print(f"{command:22}{note:12}{wall:8.3f}{cpu:8.3f}{own:8.3f}{megabytes:7.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listed", type=int, default=10_000)
    parser.add_argument("--imported", type=int, default=100_000)
    options = parser.parse_args()
    print(f"{'Command':22}{'Automations':12}{'Wall s':>8}{'CPU s':>8}{'Own s':>8}{'MB':>7}")
    with tempfile.TemporaryDirectory() as name:
        folder, server = Path(name), RedisServer(name)
        try:
            for command in ("--help", "when daily", "list", "audit", "device list"):
                report(folder, server.url, command, "0")
            for count in filter(None, (options.listed, options.imported)):
                server.client.flushall()
                (folder / "specs.json").write_text(json.dumps(specs(count)))
                report(folder, server.url, "import specs.json", f"{count:,}", repeats=1)
                report(folder, server.url, "export", f"{count:,}", repeats=1)
                if count == options.listed:
                    for command in ("list", "list --json", "list --long"):
                        report(folder, server.url, command, f"{count:,}")
        finally:
            server.kill()


if __name__ == "__main__":
    main()
