"""Channels and people as a spec names them, and the places that a message can go."""

import re
from typing import Any, Literal, NamedTuple, Self, assert_never

from pydantic import Field, model_validator

from automations.support.values import Frozen

OPERATOR = "operator"
"""The actor behind the terminal and the CLI. Slack's ids are upper case, so none can equal it."""

MAX_NAME = 255  # Slack's names stop at 80 characters
_SLACK_ID = re.compile(r"[CGDUW][A-Z0-9]{2,20}|S[A-Z0-9]{8,20}")


def _id_or_name(text: str) -> dict[str, str]:
    text = text.strip()
    bare = text.lstrip("#@")
    return {"id": text} if _SLACK_ID.fullmatch(text) and not text.isalpha() else {"name": bare}


class Ref(Frozen):
    """A channel, a person or a user group. The id decides; the name is what it was called when the spec was saved.

    It may be written as a string ("#support", "@sam" or an id). The id is empty until it has been looked up.
    """

    id: str = Field("", max_length=MAX_NAME)
    name: str = Field("", max_length=MAX_NAME)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return _id_or_name(value) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _says_which(self) -> Self:
        if not (self.id or self.name):
            raise ValueError("needs a name or an id")
        return self

    @property
    def label(self) -> str:
        return self.name or self.id

    @property
    def is_group(self) -> bool:
        return self.id.startswith("S")

    @property
    def words(self) -> str:
        """Of a person or a user group."""
        return f"everyone in @{self.label}" if self.is_group else f"@{self.label}"


PlaceKind = Literal["channel", "dm", "terminal", "web", "email", "owners", "canvas"]


class Traits(NamedTuple):
    """All that differs between kinds of place, apart from who is there: see `access.place_audience`."""

    words: str  # with a gap for its name
    choosable: bool = False  # as a spec's destination
    named: bool = False  # it needs a name or an id
    threaded: bool = False  # people can reply under what is posted there
    setting: str = "SLACK_BOT_TOKEN"  # what a worker needs in order to send there


def traits_of(kind: PlaceKind) -> Traits:
    match kind:
        case "channel":
            return Traits("#{}", choosable=True, named=True, threaded=True)
        case "dm":
            return Traits("a direct message to @{}", choosable=True, named=True, threaded=True)
        case "terminal":
            return Traits("the Daybook chat", choosable=True)  # the operator's, in the browser too
        case "web":
            return Traits("the chat in the browser")
        case "email":
            return Traits("an email to @{}", named=True, setting="SMTP_URL")
        case "owners":
            return Traits("the workspace's Owners")
        case "canvas":
            return Traits("the canvas of #{}")
        case _:
            assert_never(kind)


class Place(Frozen):
    """Where a message goes. It may be written as "#channel", "@person" or "terminal".

    `id` is a channel's for "channel" and "canvas", and a person's for "dm" and "email". "owners" stands for the
    workspace's Owners at the time of sending. `in_browser` makes a "web" place.
    """

    kind: PlaceKind
    id: str = Field("", max_length=MAX_NAME)
    name: str = Field("", max_length=MAX_NAME)
    thread: str | None = Field(None, pattern=r"^\d{1,12}\.\d{1,9}$")

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if value == "terminal":
            return {"kind": "terminal"}
        named = _id_or_name(value)
        person = value.startswith("@") or named.get("id", "").startswith(("U", "W"))
        return {"kind": "dm" if person else "channel", **named}

    @model_validator(mode="after")
    def _says_which(self) -> Self:
        if self.traits.named and not (self.id or self.name):
            raise ValueError(f"a {self.kind} destination needs a name or an id")
        return self

    @property
    def ref(self) -> Ref:
        return Ref(id=self.id, name=self.name)

    @property
    def person(self) -> str:
        """Whose it is, if it is one person's."""
        return self.id.partition("/")[0]

    @property
    def traits(self) -> Traits:
        return traits_of(self.kind)

    @property
    def words(self) -> str:
        words = self.traits.words.format(self.name or self.id)
        return f"a thread in {words}" if self.thread and self.kind == "channel" else words


def privately(actor: str) -> Place:
    """Where to tell one person something."""
    return Place(kind="terminal") if actor == OPERATOR else Place(kind="dm", id=actor)


def in_browser(actor: str, chat: str = "", notebook: str = "") -> Place:
    """One of a person's chats in the web pages: their main one, or that of the notebook with this id and name."""
    return Place(kind="web", id=f"{actor}/{chat}", name=notebook)
