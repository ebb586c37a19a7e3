"""Starting Daybook as real processes, over either of Slack's transports."""

import socket

from automations.operations import presence
from tests.harness import wait_for

KINDS = ("bot", "scheduler", "worker")


def over_http(daybook, slack):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    del daybook.env["SLACK_APP_TOKEN"]
    daybook.env |= {
        "SLACK_SIGNING_SECRET": slack.signing_secret,
        "PORT": str(port),
        "DAYBOOK_BIND": "127.0.0.1",
    }
    slack.deliver_to(f"http://127.0.0.1:{port}/slack/events")


def launch(daybook, commands=KINDS, seconds=90):
    processes = [daybook.spawn(command) for command in commands]

    def ready():
        assert all(process.poll() is None for process in processes), "a process ended while starting"
        return all(daybook.call(presence.alive, kind) for kind in KINDS)

    wait_for(ready, seconds)
    return processes
