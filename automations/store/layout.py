"""Every key in Redis, each under the prefix `daybook:`. Renaming one, or changing what it holds, needs a migration."""

from datetime import timedelta

from automations.model.checks.report import Measurement
from automations.model.definition.automation import Version
from automations.model.execution.arrivals import Arrival
from automations.model.execution.slots import Slot
from automations.model.messaging.conversations import FeedEntry
from automations.model.ports import Agenda
from automations.model.workspace.audit import Entry, TakenBack
from automations.store.structures import Counter, Hash, Key, List, Queue, Set, SortedSet, Stream, Text
from automations.support.values import Record

FORMAT = 2

# The store's own.
STORED_FORMAT = Text("format")
MIGRATION = Text("migration")  # how far an upgrade has come, while it is unfinished
WITNESS = Text("witness")  # the name of a file that the workspace's own file store has
HEALTH_PROBE = Text("alive:probe")
BACKUP_LOCK = Text("backup:lock")
BACKUP_JOURNAL = Set("backup:changed")  # the keys that commits have changed since a backup began
# These describe the processes of the moment and not the workspace, so a backup leaves them out.
TRANSIENT = (
    "session",
    "signin:",
    "alive:",
    "receipt:",
    "part:",
    "live:",
    "backup:",
    "allowance:",
    "lock:",
    "log:",
    "slack:",
    "condensed:",
)


def record_key(kind: type[Record], id: str) -> str:
    """A record is JSON."""
    return f"{kind.stored_as}:{id}"


def index(name: str) -> SortedSet:
    return SortedSet(f"index:{name}")


def agenda(name: Agenda) -> SortedSet:
    return SortedSet(f"agenda:{name}")


def queue(agenda: Agenda, name: str) -> Queue:
    return Queue(f"lane:{agenda}:{name}")


def once(name: str) -> Text:
    return Text(f"once:{name}")


def receipt(id: str) -> Key:
    return Key(f"receipt:{id}")


def part(id: str) -> Text:
    return Text(f"part:{id}")


def alive(process: str) -> SortedSet:
    return SortedSet(f"alive:{process}")


def lock(name: str) -> Text:
    return Text(f"lock:{name}")


def allowance(name: str) -> Key:
    return Key(f"allowance:{name}")


def followed(id: str) -> Text:
    """Set while a door follows this turn or run."""
    return Text(f"live:followed:{id}")


def progress(id: str) -> Text:
    return Text(f"live:progress:{id}")


# People.
AUDIT = List("audit", Entry)
TAKEN_BACK = List("taken-back", TakenBack)
KEYS = Set("keys")
SESSIONS = SortedSet("sessions")  # in the web pages, scored by when each ends


def committed_credits(month: str) -> Counter:
    """Those that are spent or set aside."""
    return Counter(f"credits:{month}")


def chat_credits(month: str) -> Counter:
    """Chat's part of those."""
    return Counter(f"credits:{month}:chat")


def spend(month: str) -> Hash:
    return Hash(f"spend:{month}")


def charges(month: str) -> Hash:
    """Credits, tokens and money, for each combination of an account, a person and a model."""
    return Hash(f"charges:{month}")


def leaver_announced(person: str) -> Text:
    return Text(f"leaver:{person}")


def form(actor: str, digest: str) -> Text:
    return Text(f"form:{actor}:{digest}")


def questions(person: str) -> SortedSet:
    """Those that they were asked lately, by when."""
    return SortedSet(f"questions:{person}")


def asked_by(automation: str) -> SortedSet:
    """Its questions that may still be kept, by when they close."""
    return SortedSet(f"asked-by:{automation}")


def feed(place: str) -> List[FeedEntry]:
    return List(f"feed:{place}", FeedEntry)


# Automations and their runs.
STOPPED = SortedSet("stopped")  # runs that were ended from outside their worker
ARCHIVING = Set("archiving")  # runs to move to the file store, which cannot take part in a commit
DISCARDED = Set("discarded")  # files to delete from it, for the same reason
STALLED = SortedSet("stalled")  # runs that are waiting out an outage, by when they began to
OUTAGE = SortedSet("outage")  # the models of those that the Owners were told about, by when each worked again
OUTAGE_TOLD = Text("outage:told")
INBOX = Stream("inbox")  # cards for the terminal
INBOX_SEEN = Text("inbox:seen")
WEBHOOK_ADDRESS = Text("webhooks:address")


def versions(automation: str) -> List[Version]:
    return List(f"versions:{automation}", Version)


def slots(automation: str) -> List[Slot]:
    return List(f"slots:{automation}", Slot, exclude_none=True)


def condensed(run: str) -> Hash:
    """The notes on each part of its material, by a digest of the request for them."""
    return Hash(f"condensed:{run}")


def kept_for_automations(month: str) -> Text:
    """The credits that they are expected to need for the rest of it."""
    return Text(f"forecast:{month}")


def archived_files(automation: str) -> Set:
    return Set(f"archived:{automation}")


def backlog(automation: str) -> List[Arrival]:
    return List(queue("arrivals", automation).name, Arrival)


def dropped_arrivals(automation: str) -> Counter:
    return Counter(f"dropped:{automation}")


# Channels. What is under "log:" and "slack:" can be read from Slack again, so no backup has it.
LOGGED_CHANNELS = Set("log:channels")
HEARD_UNTIL = Text("alive:heard")  # when a bot was last connected. A restore must not set it back
LISTENING = Text("log:listening")  # since when a bot has been connected
NEVER_LONG_AWAY = Text("log:never-long-away")  # the same, passing over short absences


def logged_threads(channel: str) -> SortedSet:
    """Their parents, scored by the last message."""
    return SortedSet(f"log:threads:{channel}")


def logged_replies(channel: str) -> Hash:
    """The parent of each."""
    return Hash(f"log:replies:{channel}")


def slack_list(name: str, kept: timedelta) -> Text:
    return Text(f"slack:list:{name}:{kept.seconds}")


def slack_members(channel: str) -> Text:
    return Text(f"slack:members:{channel}")


def slack_dm(person: str) -> Text:
    return Text(f"slack:dm:{person}")


def replied_threads(channel: str) -> SortedSet:
    return SortedSet(f"replied:{channel}")


def deleted_message(channel: str, ts: str) -> Text:
    return Text(f"deleted:{channel}:{ts}")


# Notebooks.
DOCUMENT_COUNT = Counter("count:sources")
DOCUMENTS_BY_NOTEBOOK = SortedSet("stocked")  # scored by how many each has
NOTES_MOVED_UNTIL = Hash("moved:notes")  # for each notebook, the time of the last note that left Redis


def notes(notebook: str) -> SortedSet:
    return SortedSet(f"notes:{notebook}")


def edited_notes(notebook: str) -> Hash:
    """The revision of each note that has been edited."""
    return Hash(f"edited:{notebook}")


def note_groups(notebook: str) -> Set:
    """Each combination of sources that some of its notes were made from."""
    return Set(f"note-groups:{notebook}")


def note_group(notebook: str, digest: str) -> Set:
    return Set(f"note-group:{notebook}:{digest}")


def documents(notebook: str) -> SortedSet:
    return SortedSet(f"sources:{notebook}")


def searchable(notebook: str) -> Hash:
    """The version of each document that is switched on."""
    return Hash(f"searchable:{notebook}")


def left_out(notebook: str) -> Set:
    """The origins of the files that were removed from its folders."""
    return Set(f"left-out:{notebook}")


def revision(notebook: str) -> Text:
    return Text(f"revision:{notebook}")


# Data checks.
DATASETS = Set("datasets")
TEMPLATES = Set("templates")


def trend(automation: str) -> List[Measurement]:
    return List(f"trend:{automation}", Measurement)


# Connections.
CONNECTORS = Set("connectors")


def page_copies(automation: str) -> Hash:
    return Hash(f"copies:{automation}")
