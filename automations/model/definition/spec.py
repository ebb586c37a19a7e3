"""The definition of an automation: what people approve, import and export."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    model_validator,
)

from automations.model.definition.check import Check
from automations.model.definition.fields import (
    MAX_LISTED,
    MAX_RETRIES,
    MAX_TIMEOUT,
    About,
    Name,
    Retries,
    Tag,
    Timeout,
    is_default,
)
from automations.model.definition.task import Task
from automations.model.definition.triggers import Trigger
from automations.model.messaging.places import Place, Ref
from automations.schedule import Schedule
from automations.support.values import Frozen, falsy, unset

MAX_DESCRIPTION = 2_000
MAX_TASKS = 20  # all of them have to fit one form of 100 blocks
MAX_ROTATION = 100  # what a menu in Slack holds
TASK_GAP = timedelta(minutes=1)
CHECK_GAP = timedelta(minutes=15)  # twice the time that a run may take
CHECK_AT = "08:00"  # a new check starts as daily at this time, in chat and in the form
CHECK_WHEN = f"daily at {CHECK_AT}"
_FIXED = "a data check has fixed limits and makes one run at a time"
_UNUSED = "a data check only queries its datasets"
ONLY_FOR_TASKS = {
    "timeout_seconds": _FIXED,
    "if_running": _FIXED,
    "trigger": "a data check runs on its schedule",
    "rotation": "a data check posts only when it finds something",
    "image_model": _UNUSED,
    "vision_model": _UNUSED,
    "run_without_approvals": _UNUSED,
    "review_before_posting": "a data check raises what it finds at once",
}


def _choosable(place: Place) -> Place:
    if not place.traits.choosable:
        raise ValueError('must be a channel, a direct message ("dm") or the terminal')
    return place


OVERLAPS = {"skip": "Skip the new run", "queue": "Queue it", "always": "Run both"}
_EFFORTS = {None: "Default", "low": "Low", "medium": "Medium", "high": "High"}
_BACKOFFS = {"exponential": "Exponential", "linear": "Linear", "none": "None"}
Destination = Annotated[Place, AfterValidator(_choosable)]


class Spec(Frozen):
    """Its body is either `tasks` or a `check`."""

    format: Literal[1] = 1
    lane: Annotated[Literal["cloud", "device"], About("Where it runs", "own")] = "cloud"
    name: Annotated[Name, About("Name", "line", example="Support digest", basic=True)]
    description: Annotated[str, About("Description", "text", card="Description", detail=True)] = Field(
        "", max_length=MAX_DESCRIPTION
    )
    tags: Annotated[
        tuple[Tag, ...],
        About("Tags", "search", example="Choose or type a tag", options="tags", card="Tags", detail=True),
    ] = Field((), max_length=MAX_LISTED)
    schedule: Annotated[Schedule | None, About("Schedule", "own", basic=True)] = None
    trigger: Annotated[
        Trigger | None, About("Also run when", "own", "To run only then, set Repeat to No schedule.")
    ] = Field(None, exclude_if=unset)
    tasks: Annotated[tuple[Task, ...], About("Tasks", "own", basic=True)] = Field((), max_length=MAX_TASKS)
    check: Annotated[Check | None, About("Data check", "own", basic=True)] = Field(None, exclude_if=unset)
    destinations: Annotated[tuple[Destination, ...], About("Where the result goes", "own", basic=True)] = (
        Field((), max_length=MAX_LISTED)
    )
    mentions: Annotated[
        tuple[Ref, ...], About("Mention", "people", "The only people whom a post notifies.", card="Mentions")
    ] = Field((), max_length=MAX_LISTED)
    rotation: Annotated[
        tuple[Ref, ...],
        About(
            "Rotation",
            "people",
            "Each run names and mentions the next of them, starting with the first.",
            card="Rotation",
            card_text="{}, in turn. Each run mentions only the one whose turn it is",
        ),
    ] = Field((), max_length=MAX_ROTATION, exclude_if=falsy)
    model: Annotated[Name | None, About("Chat model", "own", options="chat", card="Model", detail=True)] = (
        None
    )
    image_model: Annotated[
        Name | None, About("Image model", "own", options="image", card="Image model", detail=True)
    ] = None
    vision_model: Annotated[
        Name | None, About("Vision model", "own", options="vision", card="Vision model", detail=True)
    ] = None
    reasoning_effort: Annotated[
        Literal["low", "medium", "high"] | None,
        About("Reasoning effort", "choice", choices=_EFFORTS, card="Reasoning effort", detail=True),
    ] = None
    timeout_seconds: Annotated[
        Timeout,
        About(
            "Timeout (seconds)", "number", f"Up to {MAX_TIMEOUT:,}.", card="Timeout (seconds)", detail=True
        ),
    ] = 600
    max_retries: Annotated[
        Retries,
        About("Retries", "number", f"For each task, up to {MAX_RETRIES}.", card="Retries", detail=True),
    ] = 2
    retry_backoff: Annotated[
        Literal["exponential", "linear", "none"],
        About("Backoff", "choice", choices=_BACKOFFS, card="Backoff", detail=True),
    ] = "exponential"
    if_running: Annotated[
        Literal["skip", "queue", "always"],
        About("If already running", "choice", choices=OVERLAPS, card="If already running", detail=True),
    ] = "skip"
    run_without_approvals: Annotated[
        bool,
        About(
            "Approvals",
            "switch",
            "Lets its tasks use the tools that they name for changing things. Off, those are refused too.",
            example="Run without asking for approvals",
            card="Run without asking for approvals",
        ),
    ] = True
    email_result: Annotated[
        bool,
        About(
            "Also",
            "switch",
            "Email goes to whoever created it.",
            example="Email me the result",
            card="Email the result",
        ),
    ] = False
    say_nothing_new: Annotated[
        bool,
        About(
            "Also",
            "switch",
            example="Post even when there is nothing new",
            card="Post when there is nothing new",
        ),
    ] = False
    # Its posts, notes and email all wait.
    review_before_posting: Annotated[
        bool,
        About(
            "Review",
            "switch",
            "It goes to its owner first, with Post, Edit and Discard.",
            example="Review each result before it is posted",
            basic=True,
            card="Review",
            card_text="Whoever asked for it and whoever approved it see each result first, to post, edit or discard it",
        ),
    ] = False

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if self.check is None:
            if not self.tasks:
                raise ValueError('tasks: give at least one task, or a "check"')
        elif self.tasks:
            raise ValueError('check: give either "tasks" or a "check", not both')
        else:
            for name, why in ONLY_FOR_TASKS.items():
                if not is_default(self, name):
                    raise ValueError(f"{name}: cannot be set, because {why}")
        return self

    @model_validator(mode="after")
    def _tasks_fit_together(self) -> Self:
        if sum(task.tracks or bool(task.themes) for task in self.tasks) > 1:
            raise ValueError("tasks: only one task can keep open items or count themes")
        if any(task.ask and task.ask.local_time for task in self.tasks[1:]):
            raise ValueError("tasks: only the first task can ask people in their own time zones")
        if self.asks_in_local_time and not (self.schedule and not self.schedule.every_seconds):
            raise ValueError("schedule: to ask people in their own time zones, it needs a time of day")
        if any(task.my_channels for task in self.tasks):
            shared = any(name and not name.startswith("@") for name in self.saves_to)
            if shared or [place.kind for place in self.destinations] != ["dm"]:
                raise ValueError(
                    "destinations: what is read from all of a person's channels goes only to them. Send it by "
                    "direct message, and save it in no notebook but their own"
                )
        return self

    @property
    def saves_to(self) -> list[str | None]:
        """The notebook for each result of a run: one for each task, or the check's."""
        return [self.check.save_to] if self.check else [task.save_to for task in self.tasks]

    @property
    def asks_in_local_time(self) -> bool:
        return any(task.ask and task.ask.local_time for task in self.tasks[:1])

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
