"""The card. Renderers own escaping and size limits; nothing in here is markup except `markdown`."""

from typing import Literal

from automations.model.execution.runs import File
from automations.model.messaging.places import Ref
from automations.support.values import Frozen


class Button(Frozen):
    """Pressing it calls `service.actions.press(action, value)`; "edit" opens the door's own form."""

    action: str
    label: str
    value: str
    style: Literal["primary", "danger"] | None = None
    confirm: str | None = None  # a question to ask first


class Row(Frozen):
    label: str
    text: str
    before: str | None = None  # what a change replaces
    warning: bool = False


class Card(Frozen):
    title: str = ""
    status: str = ""  # what has happened to it, and who did that
    mentions: tuple[Ref, ...] = ()  # the only people whom it pings
    rows: tuple[Row, ...] = ()
    markdown: str = ""  # untrusted
    files: tuple[File, ...] = ()
    footer: tuple[str, ...] = ()
    buttons: tuple[Button, ...] = ()
    about: str | None = None  # the run whose result it shows, for replies to refer to
