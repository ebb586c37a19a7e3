"""The Procfile under honcho, as if on separate hosts: nothing is shared but one Redis and one S3 bucket.

    python -m benchmarks.hosts [--embeddings FOLDER] [--through SERVER]...

It needs SeaweedFS's `weed` on PATH. A bot, a scheduler and two workers each get an empty data folder, cache and
working folder, and so does every command. Afterwards a backup of the running workspace is restored into each
SERVER (a redis-server or valkey-server) in turn, and compared. Everything listens on loopback only.
"""

import argparse
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx
import psutil
import redis

from automations.operations import presence
from benchmarks.rig import ROOT, rigged
from tests.automations.checks.suppliers import RULE, answer, csv
from tests.automations.operations.stored import keys_of
from tests.bot.slack.scene import as_installed
from tests.harness import DAYBOOK, FOREIGN, Daybook, wait_for
from tests.standins.model import Model, call
from tests.standins.slack import Slack
from tests.standins.tracker import Tracker

BUCKET = "daybook"
PATIENCE_SECONDS = 120
# It stands in for `daybook` on PATH, so that the Procfile is run as it is.
ON_A_NEW_HOST = f"""#!/bin/sh
host=$(mktemp -d "$HOSTS/host.XXXXXX") && cd "$host" || exit
DAYBOOK_HOME="$host/data" XDG_CACHE_HOME="$host/cache" TMPDIR="$host" exec "{DAYBOOK}" "$@"
"""


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def start_s3(rig):
    """Gives the settings for its bucket."""
    parts = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(parts, free_ports(len(parts)), strict=True))
    login = {"accessKey": "daybook-trial", "secretKey": secrets.token_hex(16)}
    identity = {"name": "daybook", "credentials": [login], "actions": ["Admin", "Read", "Write", "List"]}
    (rig.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    (data := rig.folder / "s3").mkdir()
    options = {
        "dir": data,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "s3.config": rig.folder / "s3.json",
        **ports,
    }
    options |= {"s3.port.iceberg": 0, "master.telemetry": "false", "master.peers": "none"}
    options |= {"master.volumeSizeLimitMB": 64, "volume.max": 32}
    rig.spawn(shutil.which("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items()))

    def made():
        with suppress(httpx.TransportError), httpx.Client(trust_env=False) as client:
            client.get(f"http://127.0.0.1:{ports['s3.port']}/status")
            return client.post(f"http://127.0.0.1:{ports['filer.port']}/buckets/{BUCKET}/").status_code in (
                201,
                409,
            )

    wait_for(made, PATIENCE_SECONDS)
    return {
        "DAYBOOK_FILES": f"s3://{BUCKET}/team",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ALLOW_HTTP": "true",
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": login["accessKey"],
        "AWS_SECRET_ACCESS_KEY": login["secretKey"],
    }


def command(rig, *arguments, **settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith((*FOREIGN, "AWS_"))}
    line = [rig.folder / "bin/daybook", *map(str, arguments), "--json"]
    done = subprocess.run(
        line, env=inherited | rig.env | settings, capture_output=True, timeout=PATIENCE_SECONDS
    )
    assert done.returncode == 0, (arguments, done.stdout, done.stderr)
    return json.loads(done.stdout)


def passed(what):
    print(f"ok  {what}", flush=True)


def use(rig, slack, model, tracker):
    sam = slack.add_user("sam", "admin")
    general = slack.add_channel("general", [sam])
    (rig.folder / "plan.md").write_text("The launch moves to Lisbon in March.")
    (rig.folder / "suppliers.csv").write_bytes(csv(3))
    task = {"instruction": "Report.", "notebook": "Research", "connectors": ["Tracker"], "save_to": "Digests"}
    check = {"goal": "Suppliers need a VAT ID.", "rules": [RULE], "template": "default"}
    specs = [{"name": "Digest", "tasks": [task]}, {"name": "VAT", "check": check}]
    (rig.folder / "specs.json").write_text(
        json.dumps([spec | {"destinations": ["#general"]} for spec in specs])
    )

    command(rig, "source", "add", "Research", rig.folder / "plan.md")
    assert command(rig, "search", "launch")[0]["source"] == "plan.md"
    passed("a source added on one host is found on another")
    command(rig, "dataset", "add", rig.folder / "suppliers.csv")
    assert command(rig, "sql", "SELECT count(*) FROM suppliers")["rows"] == [[5]]
    passed("a dataset added on one host is queried on another")
    command(rig, "connector", "add", "Tracker", tracker.url, "--token", tracker.token)
    command(rig, "import", rig.folder / "specs.json")

    model.script(call("Tracker__list_tickets"), "The walrus has arrived.")
    assert command(rig, "run", "Digest", "--wait")["status"] == "succeeded"
    assert "Lisbon" in model.requests[-1].text and "the printer is down" in model.requests[-1].text
    slack.wait_for_post(general, "walrus", timeout=PATIENCE_SECONDS)
    assert "walrus" in command(rig, "search", "walrus")[0]["text"]
    passed("a worker reads that source, opens the connector's token, and its note is found")

    model.responder = lambda _: answer()
    run = command(rig, "run", "VAT", "--wait")
    alert = slack.wait_for_post(general, "No VAT ID: 3", timeout=PATIENCE_SECONDS)
    command(rig, "pdf", run["id"], "-o", rig.folder / "report.pdf")
    assert (rig.folder / "report.pdf").read_bytes().startswith(b"%PDF")

    def posted():
        shared = [
            file for post in (alert, *slack.replies(alert)) for file in slack.current(post).get("files", [])
        ]
        return any(slack.content_of(file).startswith(b"%PDF") for file in shared)

    wait_for(posted, PATIENCE_SECONDS)
    passed("a worker checks the dataset, and its PDF reaches Slack and another host")

    model.responder = lambda _: "Noted."
    upload = slack.add_file(sam, "minutes.txt", b"The heron was elected treasurer.")
    slack.say(sam, general, f"<@{slack.bot}> keep this", files=[upload])
    wait_for(lambda: "minutes.txt" in str(command(rig, "search", "heron treasurer")), PATIENCE_SECONDS)
    passed("a file given to the bot is stored by a worker, and found on another host")
    model.script(call("get_weather", city="Lisbon"))
    assert command(rig, "doctor")["ok"]
    passed("doctor")


def carry(rig, servers):
    """Each server is given the backup of the one before it, and the last one's goes back to the first kind."""
    archive, before = rig.folder / "backup.zip", None
    began = time.monotonic()
    made = command(rig, "backup", archive)
    passed(
        f"a backup while running: {made['keys']} keys and {made['files']} files in {time.monotonic() - began:.1f} s"
    )
    for number, server in enumerate(servers):
        with tempfile.TemporaryDirectory() as folder:
            url = f"unix://{folder}/r.sock"
            process = rig.spawn(server, "--port", "0", "--unixsocket", f"{folder}/r.sock", "--dir", folder)
            wait_for(Path(folder, "r.sock").exists)
            files = f"s3://{BUCKET}/copy-{number}" if number % 2 else f"{folder}/files"
            there = {"REDIS_URL": url, "DAYBOOK_FILES": files}
            assert command(rig, "restore", archive, **there)["unreadable_secrets"] == 0
            with redis.Redis.from_url(url) as client:
                held, facts = keys_of(client), client.info()
            assert held == (before or held) and len(held) == made["keys"]
            assert command(rig, "sql", "SELECT count(*) FROM suppliers", **there)["rows"] == [[5]]
            assert command(rig, "search", "launch", **there)[0]["source"] == "plan.md"
            command(rig, "backup", archive, "--force", **there)
            before = held
            rig.kill(process)
        name = (
            f"Valkey {facts['valkey_version']}"
            if "valkey_version" in facts
            else f"Redis {facts['redis_version']}"
        )
        passed(f"restored into {name} and {'a bucket' if number % 2 else 'a folder'}")


def sizes(honcho, when):
    for process in psutil.Process(honcho.pid).children(recursive=True):
        with suppress(psutil.Error):
            if DAYBOOK in (line := process.cmdline()):
                helpers = sum(child.memory_info().rss for child in process.children(recursive=True))
                print(
                    f"    {when}: {line[-1]} {process.memory_info().rss / 1e6:.0f} MB, helpers {helpers / 1e6:.0f} MB"
                )


def stop(honcho):
    honcho.terminate()  # it passes this on to its processes, which are in groups of their own
    honcho.wait(PATIENCE_SECONDS)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--embeddings", default="off", help="a folder that holds the embedding model")
    parser.add_argument("--through", action="append", default=[], type=Path, metavar="SERVER")
    options = parser.parse_args()
    if not shutil.which("weed"):
        sys.exit("Put SeaweedFS's `weed` on PATH. conda-forge has it as seaweedfs.")
    with ExitStack() as stack:
        model, slack, tracker = (stack.enter_context(one()) for one in (Model, Slack, Tracker))
        as_installed(slack)
        rig = stack.enter_context(rigged(model.url))
        (wrapper := rig.folder / "bin/daybook").parent.mkdir()
        wrapper.write_text(ON_A_NEW_HOST)
        wrapper.chmod(0o700)
        watcher = stack.enter_context(closing(Daybook(dict(rig.env), rig.folder)))
        del rig.env["DAYBOOK_CATALOGUE"]
        rig.env |= start_s3(rig) | slack.env | {"DAYBOOK_SECRET_KEY": secrets.token_hex(32)}
        rig.env |= {"DAYBOOK_EMBEDDINGS": options.embeddings, "DAYBOOK_HEALTH_PORT": str(free_ports(1)[0])}
        rig.env |= {"HOSTS": str(rig.folder), "PATH": f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}"}
        honcho = rig.spawn(
            "honcho", "-f", str(ROOT / "Procfile"), "-d", str(rig.folder), "start", "-c", "worker=2"
        )
        stack.callback(stop, honcho)
        for kind, count in {"bot": 1, "scheduler": 1, "worker": 2}.items():
            wait_for(lambda k=kind, n=count: watcher.call(presence.alive, k) == n, PATIENCE_SECONDS)
        sizes(honcho, "idle")
        use(rig, slack, model, tracker)
        sizes(honcho, "after")
        ports = re.findall(r'Serving /health.*"port": (\d+)', rig.log)
        assert [httpx.get(f"http://127.0.0.1:{p}/health", trust_env=False).status_code for p in ports] == [
            200
        ] * 4
        passed("each process answers /health on a port of its own")
        carry(rig, options.through)
        assert not [path for path in rig.folder.glob("host.*/data/**/*") if path.is_file()]
        passed("no data folder holds a file")
        print(*re.findall(r'^.*"level": "(?:warning|error|critical)".*$', rig.log, re.MULTILINE), sep="\n")


if __name__ == "__main__":
    main()
