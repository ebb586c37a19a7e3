"""An entry in the log of changes and decisions."""

from datetime import datetime

from automations.model.messaging.places import Ref
from automations.support.values import Frozen

KEPT = 100_000  # years of a busy workspace, in about 25 MB
DAYBOOK = Ref(id="daybook", name="Daybook")  # the actor when it pauses or expires something by itself


class Entry(Frozen):
    at: datetime
    by: Ref
    action: str
    subject: str = ""  # the id of the automation, draft, run or person
    detail: str = ""
    private_to: tuple[str, ...] = ()


class TakenBack(Frozen):
    """What one removal covered, so that a restore can repeat it. It holds ids, and none of the text."""

    at: datetime
    by: str = ""  # a name
    message: tuple[str, str, str | None] | None = None  # its channel, timestamp and thread
    edited_note: str | None = None
    deleted_note: str | None = None
    # Whatever quoted something.
    notes: tuple[str, ...] = ()
    runs: tuple[str, ...] = ()
    items: dict[str, list[str]] = {}  # noqa: RUF012  # their keys, by automation
    answers: tuple[str, ...] = ()
    conversations: tuple[str, ...] = ()
    shown: tuple[tuple[str, str], ...] = ()  # in a browser's chat: its place, and the entry's key
    inbox: tuple[str, ...] = ()
