"""The indexes: sorted lists of names, which a commit keeps in step with the records that it writes."""

import unicodedata

from automations.model.definition.automation import Automation
from automations.model.definition.spec import Spec
from automations.model.execution import provenance
from automations.model.execution.arrivals import topic_of
from automations.model.execution.runs import Run
from automations.model.workspace.audiences import Reach
from automations.model.workspace.members import Grant
from automations.model.workspace.notebooks import Notebook
from automations.support.values import Record

SEPARATOR = "\x01"  # between a name and an id in an index; it sorts before every character of a name

CHANNEL_READERS = "channel-readers"  # the active automations that have a task which reads a channel
CIRCLES = "circles"  # the automations that read, post in or save to each channel, or send to each person
GRANTS = "grants"
NOTEBOOKS = "notebooks"
PRIVATE = "private"
QUOTING = "quoting"  # the runs whose evidence quotes each message in Slack
TAGS = "tags"
TRIGGERS = "triggers"


def automations(view: str) -> str:
    return f"automations:{view}"


def view_named(view: str) -> str:
    """In any case, except for an owner's id."""
    return view if view.startswith("owner:") else view.casefold()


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
            entries = {(automations(view), entry) for view in views}
            entries |= {(TAGS, f"{tag.casefold()}{SEPARATOR}{record.id}") for tag in record.spec.tags}
            if record.status != "archived" and (topic := topic_of(record.spec, record.reach)):
                entries.add((TRIGGERS, f"{topic}{SEPARATOR}{record.id}"))
            if circles := record.reach.private_to:
                # Who may see it, so that a list can leave it out without reading it.
                entries.add((PRIVATE, f"{' '.join((record.keeper.id, *circles))}{SEPARATOR}{record.id}"))
            return entries | reader_entries(record) | circle_entries(record.id, record.spec, record.reach)
        case Run():
            return {quoting(*message, record.id) for result in record.results for message in result.messages}
        case Notebook():
            return {(NOTEBOOKS, f"{folded(record.name)}{SEPARATOR}{record.id}")}
        case Grant():
            return {(GRANTS, f"{SEPARATOR}{record.id}")}
        case _:
            return set()


def reader_entries(automation: Automation) -> set[tuple[str, str]]:
    """An entry changes whenever the next run's period or time does, which is how the scheduler notices."""
    if automation.status != "active" or not any(task.channels for task in automation.spec.tasks):
        return set()
    moments = (automation.next_run, automation.covered_until)
    state = " ".join(str(part) for part in (automation.version, *(at and at.timestamp() for at in moments)))
    return {(CHANNEL_READERS, f"{state}{SEPARATOR}{automation.id}")}


def circle_entries(id: str, spec: Spec, reach: Reach) -> set[tuple[str, str]]:
    named = provenance.circles_of(provenance.of_spec(spec, reach, "", ()))
    return {(CIRCLES, f"{folded(circle)}{SEPARATOR}{id}") for circle in named}


def quoting(channel: str, ts: str, run: str) -> tuple[str, str]:
    return QUOTING, f"{folded(channel)}:{ts}{SEPARATOR}{run}"


def _views(automation: Automation) -> list[str]:
    views = ["listed", *(f"owner:{owner}" for owner in automation.owners)]
    views += [f"tag:{tag.casefold()}" for tag in automation.spec.tags]
    if automation.status == "paused":
        views.append("paused")
    if automation.failing:
        views.append("failed")
    if automation.recent[-1:] == ("needs_attention",) or automation.undelivered or automation.missed_at:
        views.append("needs_attention")
    if automation.spec.lane == "device":
        views.append("device")
    return views
