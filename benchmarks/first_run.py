"""The README's four lines, typed into the real terminal chat with the local model, and timed.

python -m benchmarks.first_run [FOLDER ...]   # each folder is summarised as a notebook; examples/team by default
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHAT = [sys.executable, "-c", "from bot.cli.main import main; main()"]


def session(folders, typing, environment):
    """The person takes `typing` seconds over their first request, counted from when the chat is ready."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(CHAT, env=environment, text=True, bufsize=1, **pipes) as chat:

        def say(line, until):
            began = time.monotonic()
            chat.stdin.write(f"{line}\n")
            for shown in chat.stdout:
                print(shown, end="")
                if until in shown.casefold():
                    return time.monotonic() - began
            sys.exit(f"The chat ended before it said {until!r}.")

        for folder in folders:
            say(f"/add {folder}", "is ready")
            time.sleep(typing if folder == folders[0] else 0)
            card = say(f"every weekday at 9, summarise the {folder.name} notebook", "approve")
            say("approve", "run now")
            result = say("run now", "sources:")
            print(f"=== {folder.name}: the card took {card:.1f} s, and the run {result:.1f} s", flush=True)
        chat.stdin.close()
        chat.stdout.read()


def coverage(folders, environment):
    def command(*arguments):
        return json.loads(subprocess.check_output([*CHAT, *arguments, "--json"], env=environment))

    cited = {
        Path(one["label"]).name
        for automation in command("list")
        for run in command("runs", automation["id"])
        for task in run["tasks"]
        for one in task["cited"]
    }
    for folder in folders:
        names = {path.name for path in folder.iterdir()}
        print(f"{folder.name}: {len(names & cited)} of {len(names)} documents cited")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*", default=[Path("examples/team")])
    parser.add_argument("--typing", type=float, default=0, help="seconds before the first request")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        settings = {
            **os.environ,
            "DAYBOOK_HOME": home,
            "DAYBOOK_MODEL": "local",
            "PORT": "0",
            "PYTHONUNBUFFERED": "1",
        }
        session(options.folders, options.typing, settings)
        coverage(options.folders, settings)
