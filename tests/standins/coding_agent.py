"""A stand-in for a coding agent's CLI. It notes how it was started, then does what its prompt's first word says."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

prompt = sys.stdin.read()
word, _, rest = prompt.partition(" ")
noted = {"arguments": sys.argv, "prompt": prompt, "environment": dict(os.environ), "folder": str(Path.cwd())}
noted |= {"pid": os.getpid(), "group": os.getpgrp()}
for option in ("--mcp-config", "--policy"):
    if option in sys.argv:
        noted[option] = Path(sys.argv[sys.argv.index(option) + 1]).read_text()
if word == "hang":
    sleeper = [sys.executable, "-ISc", "import time; time.sleep(60)"]
    noted["child"] = subprocess.Popen(sleeper, start_new_session=True).pid
with (Path(os.environ["HOME"]) / "calls").open("a") as calls:
    calls.write(json.dumps(noted) + "\n")

if word == "hang":
    time.sleep(60)
elif word == "fail":
    sys.exit("no credit left")
elif word == "start":  # as Codex does, with an environment of its own choosing
    bare = {name: os.environ[name] for name in ("HOME", "PATH")}
    print(subprocess.run(json.loads(rest), env=bare, stderr=subprocess.STDOUT).returncode)
elif word == "ramble":
    print("é" * 200_000, "the end")
else:
    print(f"Done: {prompt}")
