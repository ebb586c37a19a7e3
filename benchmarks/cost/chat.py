"""Real chat, served as a Slack workspace would serve it.

The logs are of #ubuntu, from Kummerfeld et al. (jkkummerfeld/irc-disentanglement, CC BY 4.0).
"""

import re
from datetime import timedelta
from pathlib import Path

from automations.model.workspace.channels import Channel, History, Message, Reaction

LINE = re.compile(r"\[\d\d:\d\d\] <([^>]+)> (.+)")
ADDRESSED = re.compile(r"([^\s:,]+)[:,] ")
THREAD_LASTS = timedelta(days=2)
REACTED_TO = 12  # one message in this many


def logged(folder: Path) -> list[tuple[str, str]]:
    """Each message's author and text, from the folder's ubuntu-support-*.txt."""
    files = sorted(folder.glob("ubuntu-support-*.txt"))
    if not files:
        raise SystemExit(f"There is no ubuntu-support-*.txt in {folder}.")
    lines = (line for file in files for line in file.read_text(errors="replace").splitlines())
    return [(found[1], found[2]) for line in lines if (found := LINE.fullmatch(line))]


class Directory:
    """Public channels, with no people: everything is done as the operator.

    A line that addresses someone is a reply in the thread of their last message.
    """

    def __init__(self, *channels):
        self.messages = {name: [] for name in channels}

    def say(self, channel, at, author, text):
        ts = f"{at.timestamp():.6f}"
        link = f"https://team.slack.com/archives/{_id(channel)}/p{ts.replace('.', '')}"
        said, named = self.messages[channel], ADDRESSED.match(text)
        theirs = (
            one for one in reversed(said) if named and one.author == named[1] and at - one.at < THREAD_LASTS
        )
        thread = next((one.thread or one.ts for one in theirs), None)
        reactions = () if len(said) % REACTED_TO else (Reaction(name="+1", count=2),)
        said.append(
            Message(ts=ts, at=at, author=author, text=text, link=link, thread=thread, reactions=reactions)
        )

    async def channel(self, ref):
        name = next((name for name in self.messages if ref.name == name or ref.id == _id(name)), None)
        return Channel(id=_id(name), name=name) if name else None

    async def history(self, channel, since, until):
        """Each thread that has news, with all its earlier messages as context."""
        parents = {one.thread or one.ts for one in self._said(channel) if since < one.at <= until}
        whole = await self.threads(channel, parents, until)
        return History(messages=tuple(one.but(earlier=one.at <= since) for one in whole.messages))

    async def threads(self, channel, parents, until):
        said = (one for one in self._said(channel) if (one.thread or one.ts) in parents and one.at <= until)
        return History(messages=tuple(sorted(said, key=lambda one: (one.thread or one.ts, one.ts))))

    def _said(self, channel):
        return next(said for name, said in self.messages.items() if _id(name) == channel)

    async def has_outsiders(self, channel):
        return False


def _id(name):
    return f"C0{name.upper():0<9.9}"
