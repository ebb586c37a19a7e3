"""Real chat, served as a Slack workspace would serve it.

The logs are of #ubuntu, from Kummerfeld et al. (jkkummerfeld/irc-disentanglement, CC BY 4.0).
"""

import re
from pathlib import Path

from automations.model.workspace.channels import Channel, History, Message

LINE = re.compile(r"\[\d\d:\d\d\] <([^>]+)> (.+)")


def logged(folder: Path) -> list[tuple[str, str]]:
    """Each message's author and text, from the folder's ubuntu-support-*.txt."""
    files = sorted(folder.glob("ubuntu-support-*.txt"))
    if not files:
        raise SystemExit(f"There is no ubuntu-support-*.txt in {folder}.")
    lines = (line for file in files for line in file.read_text(errors="replace").splitlines())
    return [(found[1], found[2]) for line in lines if (found := LINE.fullmatch(line))]


class Directory:
    """Public channels, with no people: everything is done as the operator."""

    def __init__(self, *channels):
        self.messages = {name: [] for name in channels}

    def say(self, channel, at, author, text):
        ts = f"{at.timestamp():.6f}"
        link = f"https://team.slack.com/archives/{_id(channel)}/p{ts.replace('.', '')}"
        self.messages[channel].append(Message(ts=ts, at=at, author=author, text=text, link=link))

    async def channel(self, ref):
        name = next((name for name in self.messages if ref.name == name or ref.id == _id(name)), None)
        return Channel(id=_id(name), name=name) if name else None

    async def history(self, channel, since, until):
        (said,) = (said for name, said in self.messages.items() if _id(name) == channel)
        return History(messages=tuple(message for message in said if since < message.at <= until))

    async def has_outsiders(self, channel):
        return False


def _id(name):
    return f"C0{name.upper():0<9.9}"
