"""Where things are kept. A record is JSON at `daybook:<its class, in lower case>:<id>`."""

import unicodedata

from automations.arrivals import topic_of
from automations.automation import Automation
from automations.values import Record
from automations.workspace.members import Grant
from automations.workspace.notebooks import Notebook

PREFIX = "daybook:"
FORMAT = 1
BACKUP_LOCK = "backup:lock"
BACKUP_JOURNAL = "backup:changed"  # the keys that commits have changed since a backup began
SEPARATOR = "\x01"  # between a name and an id in an index; it sorts before every character of a name


def record_key(kind: type[Record], id: str) -> str:
    return f"{kind.__name__.lower()}:{id}"


def agenda_key(agenda: str) -> str:
    return f"agenda:{agenda}"


def lane_key(agenda: str, lane: str) -> str:
    return f"lane:{agenda}:{lane}"


def copies_key(automation: str) -> str:
    return f"copies:{automation}"


def index_key(index: str) -> str:
    return f"index:{index}"


def folded(name: str) -> str:
    """A name as an index has it: the same in any case, and however its accents were typed."""
    return unicodedata.normalize("NFC", name.casefold()).replace(SEPARATOR, "\ufffd")


def index_entries(record: Record | None) -> set[tuple[str, str]]:
    """The (index, entry) pairs that a record is listed under. Entries sort by name, and end with the id."""
    match record:
        case Automation():
            views = ["all", "archived"] if record.status == "archived" else ["all", *_views(record)]
            if record.builtin:  # it joins the others only while it is at work, or has paused itself
                at_work = record.status != "paused" or record.status_reason
                shown = ["builtin", *(views if at_work else ())] if record.builtin.listed else []
                views = ["staged", *shown]
            entry = f"{folded(record.name)}{SEPARATOR}{record.id}"
            entries = {(f"automations:{view}", entry) for view in views}
            entries |= {("tags", f"{tag.casefold()}{SEPARATOR}{record.id}") for tag in record.spec.tags}
            if record.status != "archived" and (topic := topic_of(record.spec, record.reach)):
                entries.add(("triggers", f"{topic}{SEPARATOR}{record.id}"))
            if circles := record.reach.private_to:
                # Who may see it, so that a list can leave it out without reading it.
                entries.add(("private", f"{' '.join((record.keeper.id, *circles))}{SEPARATOR}{record.id}"))
            return entries
        case Notebook():
            return {("notebooks", f"{folded(record.name)}{SEPARATOR}{record.id}")}
        case Grant():
            return {("grants", f"{SEPARATOR}{record.id}")}
        case _:
            return set()


def _views(automation: Automation) -> list[str]:
    views = ["listed", *(f"owner:{owner}" for owner in automation.owners)]
    views += [f"tag:{tag.casefold()}" for tag in automation.spec.tags]
    if automation.status == "paused":
        views.append("paused")
    if automation.failing:
        views.append("failed")
    if automation.recent[-1:] == ("needs_attention",) or automation.undelivered:
        views.append("needs_attention")
    if automation.spec.lane == "device":
        views.append("device")
    return views
