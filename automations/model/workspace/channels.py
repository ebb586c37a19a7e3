"""Channels and their messages, as Daybook sees them."""

from datetime import datetime

from automations.support.values import Frozen


class Channel(Frozen):
    id: str
    name: str
    private: bool = False
    archived: bool = False
    joined: bool = True  # the bot is a member


class Message(Frozen):
    ts: str
    at: datetime
    author: str
    text: str  # plain text, with mentions turned into names
    thread: str | None = None  # the parent's ts, on a reply
    link: str | None = None
    earlier: bool = False  # from before the period: the parent of new replies, given as context


class Activity(Frozen):
    """When messages and replies were posted, as far back as `known_from`."""

    times: tuple[datetime, ...]
    known_from: datetime


class History(Frozen):
    """A period's messages, oldest first, each followed by its replies. `gaps` says what could not be read."""

    messages: tuple[Message, ...]
    gaps: tuple[str, ...] = ()
