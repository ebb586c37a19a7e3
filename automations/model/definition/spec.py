"""The definition of an automation: what people approve, import and export."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from automations import schedule as schedules
from automations.model.checks.report import Threshold
from automations.model.definition.triggers import Thread, Trigger, linked_thread
from automations.model.messaging.places import MAX_NAME, Place, Ref
from automations.model.workspace.datasets import MAX_SQL
from automations.model.workspace.web import addresses, sites
from automations.schedule import Schedule
from automations.support.errors import Invalid
from automations.support.values import Frozen

MAX_INSTRUCTION = 8_000
MAX_DESCRIPTION = 2_000
MAX_TASKS = 20  # all of them have to fit one form of 100 blocks
MAX_LISTED = 20  # channels, destinations, mentions or tags: an approver has to read them all
MAX_TAG = 50
MAX_PATH = 1_000  # a file's name, with its folders
MAX_TIMEOUT = 86_400
MAX_RETRIES = 10
MAX_CONDITION = 500
MAX_ADDRESS = 2_000  # what browsers and servers commonly take
MAX_EARLIER_RUNS = 31  # a month of a daily task
MAX_LOOK_BACK_HOURS = 24 * 366
MAX_REPORT_INSTRUCTIONS = 16_000
MAX_RULES = 5  # a check is about one concern, and all of its rules have to be tried within a run's time
TASK_GAP = timedelta(minutes=1)
CHECK_GAP = timedelta(minutes=15)  # twice the time that a run may take
CHECK_AT = "08:00"  # a new check starts as daily at this time, in chat and in the form
CHECK_WHEN = f"daily at {CHECK_AT}"
SCHEDULE_EXAMPLE = '{"when": "every Monday at 9am", "timezone": "Europe/Berlin"}'
# Where pydantic's own words are about Python, which whoever wrote the JSON never sees.
_IN_JSON_WORDS = {
    "extra_forbidden": "is not a field",
    "missing": "is needed",
    "model_type": "must be an object, in {{ }}",
    "tuple_type": "must be a list, in [ ]",
    "too_long": "can have at most {max_length} items",
    "string_unicode": "has half of a character (a lone surrogate)",
}
_FIXED = "a data check has fixed limits and makes one run at a time"
_UNUSED = "a data check only queries its datasets"
ONLY_FOR_TASKS = {
    "timeout_seconds": _FIXED,
    "if_running": _FIXED,
    "trigger": "a data check runs on its schedule",
    "image_model": _UNUSED,
    "vision_model": _UNUSED,
    "run_without_approvals": _UNUSED,
    "review_before_posting": "a data check raises what it finds at once",
}


def _unset(value: object) -> bool:
    return value is None


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):  # pydantic would take `true` for 1
        raise ValueError("must be a whole number")
    return value


def _address(text: str) -> str:
    found = addresses(text) or sites(text)
    if len(text.split()) != 1 or not found:
        raise ValueError('must be the address of a page, such as "https://example.com/pricing"')
    return text if text.startswith(found[0]) else found[0]


def _choosable(place: Place) -> Place:
    if place.kind not in ("channel", "dm", "terminal"):
        raise ValueError('must be a channel, a direct message ("dm") or the terminal')
    return place


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME),
    AfterValidator(_one_line),
]
Tag = Annotated[Name, Field(max_length=MAX_TAG)]
Condition = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_CONDITION),
    AfterValidator(_one_line),
]
Address = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=MAX_ADDRESS), AfterValidator(_address)
]
Whole = Annotated[int, BeforeValidator(_not_a_switch)]
Timeout = Annotated[Whole, Field(ge=1, le=MAX_TIMEOUT)]
Retries = Annotated[Whole, Field(ge=0, le=MAX_RETRIES)]


CanUse = Literal["documents", "documents_and_web", "web"]


class Reference(Frozen):
    """A file or a folder. It may be written as a string: "roadmap.md", or "plans/roadmap.md" with its folder.

    `notebook` is a notebook's name, which looking it up fills in. So it does a file's `id`, which then decides.
    """

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_PATH)]
    notebook: Name | None = None
    id: str = Field("", max_length=MAX_NAME)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"name": value.strip().removeprefix("@")} if isinstance(value, str) else value


class Task(Frozen):
    instruction: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_INSTRUCTION)
    ]
    channels: tuple[Ref, ...] = Field((), max_length=MAX_LISTED)
    thread: Thread | None = Field(None, exclude_if=_unset)  # all that it reads of its one channel
    can_use: CanUse = "documents"
    notebook: Name | None = None  # None is "any notebook"
    files: tuple[Reference, ...] = Field((), max_length=MAX_LISTED)
    folders: tuple[Reference, ...] = Field((), max_length=MAX_LISTED)
    connectors: tuple[Name, ...] = Field((), max_length=MAX_LISTED)
    watch: tuple[Address, ...] = Field((), max_length=MAX_LISTED)  # pages, of which it is given what changed
    only_if: Condition | None = None  # unless the model finds it met, the run ends here and posts nothing
    until: Condition | None = Field(None, exclude_if=_unset)  # once it is met, the automation is completed
    reminder: bool = False  # the instruction is the result, with no model and no charge
    earlier_runs: Whole = Field(0, ge=0, le=MAX_EARLIER_RUNS)  # how many of its own last results it is given
    only_new: bool = False
    # A fixed window that ends at the due time, in place of "since the last successful run".
    look_back_hours: Whole | None = Field(None, ge=1, le=MAX_LOOK_BACK_HOURS)
    save_to: Name | None = None
    timeout_seconds: Timeout | None = None
    max_retries: Retries | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_link(cls, value: Any) -> Any:
        """A thread may be written as its link, which also says which channel it is in."""
        if not (isinstance(value, dict) and (linked := linked_thread(value.get("thread")))):
            return value
        several = isinstance(named := value.get("channels"), list | tuple) and len(named) > 1
        return {**value, "channels": named if several else [{"id": linked[0]}], "thread": linked[1]}

    @property
    def condition(self) -> str | None:
        """What the model gives a verdict on."""
        return self.only_if or self.until

    @property
    def uses_web(self) -> bool:
        return self.can_use != "documents"

    @property
    def self_contained(self) -> bool:
        """Whether it names nothing to read or to judge."""
        reads = self.channels or self.notebook or self.files or self.folders or self.watch or self.connectors
        return not (reads or self.uses_web or self.only_new or self.condition or self.earlier_runs)

    @property
    def needs_search(self) -> bool:
        """Whether a search is its only way onto the web."""
        given = self.connectors or self.watch or addresses(self.instruction) or sites(self.instruction)
        return self.uses_web and not given

    @property
    def notebooks(self) -> list[str]:
        """The notebooks that it names, by itself or through a file or a folder."""
        names = (self.notebook, *(reference.notebook for reference in (*self.files, *self.folders)))
        return list(dict.fromkeys(name for name in names if name))

    @property
    def any_notebook(self) -> bool:
        """Whether it names nothing to read, and so looks in every notebook that its audience may see."""
        named = self.channels or self.notebook or self.files or self.folders or self.watch
        return self.can_use != "web" and not (named or self.reminder)

    @model_validator(mode="after")
    def _within_its_scope(self) -> Self:
        if self.thread and len(self.channels) != 1:
            raise ValueError("a task that reads a thread names its channel, and no other")
        if self.only_if and self.until and self.only_if.casefold() != self.until.casefold():
            raise ValueError(
                'a task judges one condition: give "only_if" and "until" the same words, or put one in a '
                "task of its own"
            )
        if self.can_use == "web" and (self.notebook or self.files or self.folders):
            raise ValueError(
                'a task that can use only the web reads no notebook, file or folder: choose "documents_and_web"'
            )
        if self.reminder and not self.self_contained:
            raise ValueError(
                "a plain reminder is posted as it is written, so it reads nothing and has no condition: "
                'remove those, or turn "reminder" off'
            )
        return self


class Query(Frozen):
    name: Name
    sql: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_SQL)]


class Rule(Threshold, Query):
    """A query that gives one number. The check needs attention when `number comparison limit` holds."""


def _distinct(queries: tuple[Query, ...]) -> tuple[Query, ...]:
    names = [query.name.casefold() for query in queries]
    for query in queries:
        if names.count(query.name.casefold()) > 1:
            raise ValueError(f'two are called "{query.name}"; give each a name of its own')
    if (size := sum(len(query.sql) for query in queries)) > MAX_SQL:
        raise ValueError(f"they have {size:,} characters of SQL in all, and the limit is {MAX_SQL:,}")
    return queries


class Check(Frozen):
    goal: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_INSTRUCTION)]
    datasets: tuple[Name, ...] = Field((), max_length=MAX_LISTED)  # left empty, review names the workspace's
    rules: Annotated[tuple[Rule, ...], Field(max_length=MAX_RULES), AfterValidator(_distinct)] = ()
    queries: Annotated[tuple[Query, ...], Field(max_length=MAX_LISTED), AfterValidator(_distinct)] = ()
    report_instructions: str = Field("", max_length=MAX_REPORT_INSTRUCTIONS)
    use_previous_runs: bool = True
    template: Name | None = None
    save_to: Name | None = None


class Spec(Frozen):
    """Its body is either `tasks` or a `check`."""

    format: Literal[1] = 1
    lane: Literal["cloud", "device"] = "cloud"  # where it runs; see device_lane
    name: Name
    description: str = Field("", max_length=MAX_DESCRIPTION)
    tags: tuple[Tag, ...] = Field((), max_length=MAX_LISTED)
    schedule: Schedule | None = None
    trigger: Trigger | None = Field(None, exclude_if=_unset)
    tasks: tuple[Task, ...] = Field((), max_length=MAX_TASKS)
    check: Check | None = Field(None, exclude_if=lambda check: check is None)
    destinations: tuple[Annotated[Place, AfterValidator(_choosable)], ...] = Field((), max_length=MAX_LISTED)
    mentions: tuple[Ref, ...] = Field((), max_length=MAX_LISTED)
    model: Name | None = None
    image_model: Name | None = None
    vision_model: Name | None = None
    reasoning_effort: Literal["low", "medium", "high"] | None = None
    timeout_seconds: Timeout = 600
    max_retries: Retries = 2
    retry_backoff: Literal["exponential", "linear", "none"] = "exponential"
    if_running: Literal["skip", "queue", "always"] = "skip"
    run_without_approvals: bool = True  # lets through the gated tools of the connectors that its tasks name
    email_result: bool = False
    say_nothing_new: bool = False
    review_before_posting: bool = False  # its posts, notes and email wait for its owner

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if self.check is None:
            if not self.tasks:
                raise ValueError('tasks: give at least one task, or a "check"')
        elif self.tasks:
            raise ValueError('check: give either "tasks" or a "check", not both')
        else:
            for name, why in ONLY_FOR_TASKS.items():
                if getattr(self, name) != Spec.model_fields[name].default:
                    raise ValueError(f"{name}: cannot be set, because {why}")
        return self

    @property
    def saves_to(self) -> list[str | None]:
        """The notebook for each result of a run: one for each task, or the check's."""
        return [self.check.save_to] if self.check else [task.save_to for task in self.tasks]

    @property
    def needs_arrivals(self) -> bool:
        """Whether its first task has nothing to work on but what its trigger brings."""
        if not (self.trigger and self.tasks):
            return False
        task = self.tasks[0]
        return task.any_notebook and not (task.only_new or task.uses_web or task.connectors)

    @property
    def shortest_gap(self) -> timedelta:
        return CHECK_GAP if self.check else TASK_GAP

    def written(self, *, exclude_none: bool = False) -> dict[str, Any]:
        """As JSON that `read_spec` takes back."""
        unused = {"tasks", *ONLY_FOR_TASKS} if self.check else None
        return self.model_dump(mode="json", exclude=unused, exclude_none=exclude_none)


@dataclass(frozen=True)
class Reading:
    spec: Spec
    assumed: tuple[str, ...] = ()


def read_spec(data: Any, *, zone: str, now: datetime) -> Reading:
    """Validate a spec as people write it, where the schedule may be `{"when": words, "timezone": zone}`."""
    if not isinstance(data, dict):
        raise Invalid('A spec is a JSON object, such as {"name": "…", "tasks": [{"instruction": "…"}]}.')
    for name, why in ONLY_FOR_TASKS.items() if data.get("check") is not None else ():
        if name in data:
            raise Invalid(f"{name}: cannot be set, because {why}", field=name)
    given, ways = data.get("schedule"), {"when", "rules", "once", "every_seconds"}
    if isinstance(given, str) or (isinstance(given, dict) and not given.keys() & ways):
        raise Invalid(f"schedule: write it as {SCHEDULE_EXAMPLE}, with words or cron", field="schedule")
    assumed: tuple[str, ...] = ()
    try:
        if isinstance(data.get("schedule"), dict) and "when" in data["schedule"]:
            reading = _read_words(data["schedule"], zone, now)
            data, assumed = {**data, "schedule": reading.schedule}, reading.assumed
        return Reading(Spec.model_validate(data), assumed)
    except ValidationError as error:
        raise explained(error) from None


class _Words(Frozen):
    when: str
    timezone: str | None = None


class _Worded(Frozen):
    schedule: _Words


def _read_words(given: dict[str, Any], zone: str, now: datetime) -> schedules.Reading:
    words = _Worded.model_validate({"schedule": given}).schedule
    try:
        if words.timezone:
            zone = schedules.zone_named(words.timezone, home=zone)
        return schedules.read(words.when, zone=zone, now=now)
    except Invalid as error:
        raise Invalid(f"schedule: {error}", field="schedule") from None


def explained(error: ValidationError) -> Invalid:
    """Pydantic's complaints as one message that names each field, with the first as its `field`."""
    faults = [
        (
            ".".join(map(str, fault["loc"])),
            _IN_JSON_WORDS[fault["type"]].format(**fault.get("ctx", {}))
            if fault["type"] in _IN_JSON_WORDS
            else fault["msg"].removeprefix("Value error, "),
        )
        for fault in error.errors()
    ]
    # A fault in the spec as a whole has no path, and names its field itself.
    faults = [(path, why) if path or ": " not in why else _split(why) for path, why in faults]
    # Pydantic drops a bad item and then finds its list too short, which is no fault of its own.
    inner = {path[:at] for path, _ in faults for at, char in enumerate(path) if char == "."}
    faults = [fault for fault in faults if fault[0] not in inner]
    return Invalid("; ".join(f"{path}: {why}" for path, why in faults[:MAX_LISTED]), field=faults[0][0])


def _split(message: str) -> tuple[str, str]:
    path, _, why = message.partition(": ")
    return path, why
