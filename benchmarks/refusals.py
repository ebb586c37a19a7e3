"""Input past every door's limits, given to real processes under a cap on memory and time.

    python -m benchmarks.refusals [WORD]

Each has to be refused in words, without a traceback, and a server has to answer afterwards. WORD picks the cases
whose names contain it. Everything is on loopback. It needs Linux, and the exit status is 1 on any miss.
"""

import gzip
import json
import resource
import socket
import sys
import time
from contextlib import suppress

import httpx
import psutil
from slack_sdk.signature import SignatureVerifier

from automations.model.workspace import webhooks
from benchmarks.workspace import using, workspace
from bot.mcp.http import MAX_REQUESTS
from tests.bot.mcp.client import new_key
from tests.harness import wait_for
from tests.journeys.transports import launch, over_http
from tests.standins.model import Model

MEMORY = 3 * 2**29  # of heap
SECONDS = 20  # of CPU, for a command
MB = 2**20
ENDLESS = None  # /dev/zero
DEEP = b"[" * 200_000
SPEC = {"name": "A", "tasks": [{"instruction": "Go."}]}
# The arguments, where the input goes ("-" is a pipe), a function that makes it, and words of the refusal.
COMMANDS = {
    "import, endless": ("import -", "-", ENDLESS, "limit of 128 MB"),
    "import, deep": ("import -", "-", lambda: DEEP, "nested"),
    "import, 40 million lists": ("import -", "-", lambda: b"[" + b"[]," * 40 * MB + b"1]", "brackets"),
    "import, 3 million objects": ("import -", "-", lambda: b"[" + b"{}," * 3 * MB + b"1]", "entries"),
    "import, a long number": ("import -", "-", lambda: b"9" * MB, "digits"),
    "import, a million tags": (
        "import -",
        "-",
        lambda: json.dumps(SPEC | {"tags": [1] * MB}).encode(),
        "tags",
    ),
    "when, long": ("when " + "daily," * 20_000, "-", bytes, "4000"),
    "search, long": ("search " + "word," * 20_000, "-", bytes, "4,000"),
    "sql, endless": ("sql -", "-", ENDLESS, "64,000"),
    "sql, deep": ("sql -", "-", lambda: b"SELECT " + b"(" * 30_000 + b"1" + b")" * 30_000, "Error"),
    "dataset, endless": ("dataset add /dev/stdin --name a", "-", ENDLESS, "512 MB"),
    "dataset URL, endless": ("dataset connect a", "-", ENDLESS, "16,000"),
    "template, endless": ("template add /dev/stdin --name a", "-", ENDLESS, "256 kB"),
    "source, large": ("source add A big.txt", "big.txt", lambda: b"a" * 51 * MB, "50 MB"),
    "token, endless": ("connector add a http://127.0.0.1:1/ --token", "-", ENDLESS, "16,000"),
    "reviewed text, endless": ("post a --text -", "-", ENDLESS, "50,000"),
    "terminal, an endless line": ("", "-", ENDLESS, "1,000,000"),
    "device, an endless prompt": ("device add A --prompt -", "-", ENDLESS, "8000"),
    ".env, large": ("list", ".env", lambda: b"A=1\n" * MB, "64,000"),
    "models.toml, large": ("models", "home/models.toml", lambda: b"#" * 2 * MB, "1 MB"),
    "models.toml, deep": ("models", "home/models.toml", lambda: b"a=" + DEEP, "nested"),
    "models.toml, a long key": ("models", "home/models.toml", lambda: b"a." * 400_000 + b"a=1", "dotted"),
    "built-in, a long key": ("serve", "home/builtins/a.toml", lambda: b"a." * 400_000 + b"a=1", "dotted"),
}


def capped(pid, seconds=resource.RLIM_INFINITY):
    resource.prlimit(pid, resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.prlimit(pid, resource.RLIMIT_CPU, (seconds, seconds))


def row(name, refused, said, cpu, peak):
    words = " ".join(said.split())[-90:].replace("|", "/")
    print(
        f"| {name} | {'yes' if refused else '**NO**'} | {cpu:.2f} | {peak / MB:.0f} | {words} |", flush=True
    )
    return refused


def command(daybook, name, arguments, where, make, words):
    path, errors = daybook.folder / ("input" if where == "-" else where), daybook.folder / "errors"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(make() if make else b"")
    with open(path if make else "/dev/zero", "rb") as given, errors.open("wb") as log:  # noqa: PTH123
        process = daybook.spawn(*arguments.split(), stdin=given, stdout=log, stderr=log)
    capped(process.pid, SECONDS)
    peak, watched = 0, psutil.Process(process.pid)

    def ended():
        nonlocal peak
        peak = max(peak, watched.memory_info().rss)
        return watched.status() == psutil.STATUS_ZOMBIE

    wait_for(ended, 3 * SECONDS)
    cpu, said = sum(watched.cpu_times()[:2]), errors.read_text(errors="replace")
    path.unlink()
    return row(name, process.wait() == 1 and words in said and "Traceback" not in said, said, cpu, peak)


def served(name, process, send, status, words=""):
    watched = psutil.Process(process.pid)
    before = sum(watched.cpu_times()[:2])
    answer = send()
    refused = answer.status_code == status and words in answer.text and process.poll() is None
    cpu = sum(watched.cpu_times()[:2]) - before
    return row(name, refused, f"{answer.status_code} {answer.text[:85]}", cpu, watched.memory_info().rss)


def servers(daybook, slack, web):
    over_http(daybook, slack)
    (bot,) = launch(daybook, ["serve"])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    mcp = daybook.spawn("mcp", "--port", str(port))
    for process in (bot, mcp):
        capped(process.pid)
    hook = slack.request_url.replace("/slack/events", f"{webhooks.PATH}a")
    bomb = {"content": gzip.compress(bytes(200 * MB)), "headers": {"Content-Encoding": "gzip"}}
    key = {"Authorization": f"Bearer {new_key(daybook, 'write')}", "Content-Type": "application/json"}
    key["Accept"] = "application/json, text/event-stream"

    def signed(body):
        now = str(int(time.time()))
        signature = SignatureVerifier(slack.signing_secret).generate_signature(timestamp=now, body=body)
        headers = {"X-Slack-Request-Timestamp": now, "X-Slack-Signature": signature}
        return web.post(
            slack.request_url, content=body, headers=headers | {"Content-Type": "application/json"}
        )

    def rpc(body):
        with suppress(httpx.ConnectError):
            return web.post(f"http://127.0.0.1:{port}/mcp", content=body, headers=key)

    def create(spec):
        call = {"name": "create_automation", "arguments": {"spec": spec}}
        return rpc(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}))

    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    wait_for(lambda: rpc(ping), 60)
    yield "Slack, large", bot, lambda: web.post(slack.request_url, content=bytes(5 * MB)), 413
    yield "Slack, compressed", bot, lambda: web.post(slack.request_url, **bomb), 401  # it is never inflated
    yield "Slack, deep and unsigned", bot, lambda: web.post(slack.request_url, content=DEEP), 401
    yield "Slack, deep and signed", bot, lambda: signed(DEEP), 400
    yield "webhook, large", bot, lambda: web.post(hook, content=bytes(MB)), 413
    yield "webhook, compressed", bot, lambda: web.post(hook, **bomb), 413
    yield "MCP, large", mcp, lambda: rpc(bytes(3 * MB)), 413
    yield "MCP, deep", mcp, lambda: rpc(DEEP), 400
    yield "MCP, a deep spec", mcp, lambda: create({"a": json.loads("[" * 50 + "]" * 50)}), 200, "nested"
    yield "MCP, a long list", mcp, lambda: create(SPEC | {"tags": [1] * 500_000}), 200, "entries"
    yield "MCP, too often", mcp, lambda: [rpc(ping) for _ in range(MAX_REQUESTS)][-1], 429


def main():
    wanted = sys.argv[1] if sys.argv[1:] else ""
    print("| Input | Refused | CPU s | MB | Answer |\n|---|---|---:|---:|---|")
    with Model() as model, workspace(using(model) | {"DAYBOOK_EMBEDDINGS": "off"}) as (daybook, slack):
        daybook.env |= {"DAYBOOK_HEALTH_PORT": "0", "DAYBOOK_LOG_LEVEL": "error"}
        results = [command(daybook, name, *case) for name, case in COMMANDS.items() if wanted in name]
        with httpx.Client(trust_env=False, timeout=SECONDS) as web:
            results += [served(*case) for case in servers(daybook, slack, web) if wanted in case[0]]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
