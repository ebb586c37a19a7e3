"""Channels and their messages, as Daybook sees them."""

from datetime import datetime

from automations.support.values import Frozen


class Channel(Frozen):
    id: str
    name: str
    private: bool = False
    archived: bool = False
    joined: bool = True  # the bot is a member


class Group(Frozen):
    """One of Slack's user groups."""

    id: str
    name: str  # its handle, without the "@"
    members: tuple[str, ...]


class Reaction(Frozen):
    name: str  # the emoji's, without colons
    count: int
    people: tuple[str, ...] = ()  # ids. Slack may list fewer than `count`


class Message(Frozen):
    ts: str
    at: datetime
    author: str
    text: str  # plain text, with mentions turned into names
    thread: str | None = None  # the parent's ts, on a reply
    link: str | None = None
    earlier: bool = False  # not news: it is given as the context of new replies in its thread
    author_id: str = ""  # empty for an app
    mentions: tuple[str, ...] = ()  # the ids of the people that it mentions
    reactions: tuple[Reaction, ...] = ()  # as they are now
    own: bool = False  # a post of Daybook's, which is only ever context

    @property
    def reaction_words(self) -> str:
        """To follow its text."""
        listed = ", ".join(f":{one.name}: {one.count}" for one in self.reactions)
        return f" (reactions: {listed})" if listed else ""


class Activity(Frozen):
    """When messages and replies were posted, as far back as `known_from`."""

    times: tuple[datetime, ...]
    known_from: datetime


class History(Frozen):
    """A period's messages, oldest first, each followed by its replies. `gaps` says what could not be read."""

    messages: tuple[Message, ...]
    gaps: tuple[str, ...] = ()
    unread_from: datetime | None = None  # a later reading that begins here makes up for them
