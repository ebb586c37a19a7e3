"""The card. Renderers own escaping and size limits; nothing in here is markup except `markdown`."""

from typing import Literal

from automations.model.execution.results import File
from automations.model.messaging.places import Ref
from automations.support.values import Frozen

DETAILS = "details"


class Button(Frozen):
    """Pressing it calls `actions.press(action, value)`; those that edit open the door's own form."""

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
    # It waits behind Details. Never for what affects who sees what, or changes something outside.
    detail: bool = False


class Card(Frozen):
    title: str = ""
    status: str = ""  # what has happened to it, and who did that
    mentions: tuple[Ref, ...] = ()  # the only people whom it pings
    rows: tuple[Row, ...] = ()
    markdown: str = ""  # untrusted
    files: tuple[File, ...] = ()
    footer: tuple[str, ...] = ()
    brief: str = ""  # for a door that puts the footer's first line behind Details, which a result's can be
    buttons: tuple[Button, ...] = ()
    about: str | None = None  # the run whose result it shows, for replies to refer to

    @property
    def rows_in_view(self) -> tuple[Row, ...]:
        """The rows that are not behind Details. Without a Details button, that is all of them."""
        folds = any(button.action == DETAILS for button in self.buttons)
        return tuple(row for row in self.rows if not (folds and row.detail))

    @property
    def details(self) -> tuple[Row, ...]:
        return tuple(row for row in self.rows if row.detail)

    def unfolded(self) -> "Card":
        return self.but(buttons=tuple(button for button in self.buttons if button.action != DETAILS))


def details_button(kind: Literal["draft", "run"], id: str) -> Button:
    return Button(action=DETAILS, label="Details", value=f"{kind}:{id}")
