"""A task: an instruction, and what it is given to read."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    StringConstraints,
    model_validator,
)

from automations.model.definition.ask import Ask
from automations.model.definition.check import distinct
from automations.model.definition.fields import (
    MAX_INSTRUCTION,
    MAX_LISTED,
    MAX_RETRIES,
    About,
    Address,
    Condition,
    Instruction,
    Name,
    Retries,
    SaveTo,
    Timeout,
    Whole,
    described,
)
from automations.model.definition.queries import MAX_QUERIES, Show, TaskQuery, undeliverable
from automations.model.definition.triggers import Thread, linked_thread
from automations.model.messaging.places import MAX_NAME, Ref
from automations.model.workspace.connectors import FixedCall, tool_parts
from automations.model.workspace.web import addresses, sites
from automations.support.values import Frozen, falsy, unset

MAX_PATH = 1_000  # a file's name, with its folders
MAX_EARLIER_RUNS = 31  # a month of a daily task
MAX_LOOK_BACK_HOURS = 24 * 366
MAX_WAIT_MINUTES = 60 * 24 * 366
MAX_CALL = 2_000  # characters: an approver has to read all of it
CanUse = Literal["documents", "documents_and_web", "web"]
Call = Annotated[
    str, StringConstraints(max_length=MAX_CALL), AfterValidator(lambda call: FixedCall.read(call).written)
]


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


CAN_USE = {"documents": "Documents only", "documents_and_web": "Documents and the web", "web": "The web only"}
_INHERITED = "Leave it empty to use the automation's."


class Task(Frozen):
    instruction: Annotated[
        Instruction,
        About(
            "Instruction",
            "text",
            f"What to do, as you would tell a colleague. Up to {MAX_INSTRUCTION:,} characters.",
            basic=True,
            card="",
        ),
    ]
    channels: Annotated[tuple[Ref, ...], About("Channels to read", "channels", basic=True, source=True)] = (
        Field((), max_length=MAX_LISTED)
    )
    ask: Annotated[
        Ask | None,
        About("Ask people", "own", "The instruction is then the question that they get.", source=True),
    ] = Field(None, exclude_if=unset)
    my_channels: Annotated[
        bool,
        About(
            "Channels",
            "switch",
            example="All that I share with Daybook, sent only to me",
            source=True,
        ),
    ] = Field(False, exclude_if=falsy)
    roll_call: Annotated[
        bool, About("Channels", "switch", example="Also find who has not posted there", source=True)
    ] = Field(False, exclude_if=falsy)
    # All that it reads of its one channel.
    thread: Annotated[
        Thread | None,
        About("Read only this thread", "line", example="Paste the link to a message", source=True),
    ] = Field(None, exclude_if=unset)
    can_use: Annotated[CanUse, About("Can use", "choice", choices=CAN_USE, source=True)] = "documents"
    notebook: Annotated[
        Name | None,
        About("Notebook", "search", example="Any notebook", options="reading", basic=True, source=True),
    ] = None
    more_notebooks: Annotated[
        tuple[Name, ...],
        About("More notebooks", "search", example="Choose notebooks", options="reading", source=True),
    ] = Field((), max_length=MAX_LISTED, exclude_if=falsy)
    files: Annotated[
        tuple[Reference, ...], About("Files", "search", example="Find a file", options="files", source=True)
    ] = Field((), max_length=MAX_LISTED)
    folders: Annotated[
        tuple[Reference, ...],
        About("Folders", "search", example="Find a folder", options="folders", source=True),
    ] = Field((), max_length=MAX_LISTED)
    connectors: Annotated[
        tuple[Name, ...],
        About("Connectors", "search", example="Choose connectors", options="connectors", source=True),
    ] = Field((), max_length=MAX_LISTED)
    may_change: Annotated[
        tuple[Name, ...],
        About(
            "Tools that may change things",
            "search",
            "Without one named here, it can only read from its connectors.",
            example="None",
            options="changing_tools",
            source=True,
        ),
    ] = Field((), max_length=MAX_LISTED, exclude_if=lambda tools: not tools)
    calls: Annotated[
        tuple[Call, ...],
        About(
            "Fixed calls",
            "phrases",
            'Read-only calls for every run, one to a line: GitHub.search_issues {"query": "is:open"}',
            source=True,
        ),
    ] = Field((), max_length=MAX_LISTED, exclude_if=falsy)
    watch: Annotated[
        tuple[Address, ...],
        About("Pages to watch", "addresses", "One address to a line. It is told what changed.", source=True),
    ] = Field((), max_length=MAX_LISTED)
    watch_part: Annotated[
        Condition | None,
        About(
            "Part of the pages to watch",
            "line",
            "Words that are on the page, or a CSS selector. Leave it empty for all of it.",
            example="the Team plan",
            card="Watches only",
        ),
    ] = Field(None, exclude_if=unset)
    feeds: Annotated[
        tuple[Address, ...],
        About("Feeds to follow", "addresses", "A feed's address, or its site's. One to a line.", source=True),
    ] = Field((), max_length=MAX_LISTED)
    queries: Annotated[
        tuple[TaskQuery, ...],
        Field(max_length=MAX_QUERIES, exclude_if=falsy),
        AfterValidator(distinct),
        About(
            "Query", "own", "A read-only query of a dataset, whose rows the task reads or posts.", source=True
        ),
    ] = ()
    numbers_only: Annotated[
        bool,
        About(
            "Its queries' rows",
            "switch",
            example="Post only those, with no model",
            card="Numbers only",
            card_text="Posted as they are, with no model and at no cost",
        ),
    ] = Field(False, exclude_if=falsy)
    attach_csv: Annotated[
        bool, About("Its queries' rows", "switch", example="Attach them as CSV", card="Attaches CSV")
    ] = Field(False, exclude_if=falsy)
    attach_pdf: Annotated[
        bool, About("Its queries' rows", "switch", example="Attach a PDF report", card="Attaches a PDF")
    ] = Field(False, exclude_if=falsy)
    # Unless the model finds it met, the run ends here and posts nothing.
    only_if: Annotated[
        Condition | None,
        About("Only tell me if", "line", example="someone reports an outage", card="Posts only if"),
    ] = None
    until: Annotated[
        Condition | None,
        About("End the automation when", "line", example="someone confirms the fix", card="Ends itself when"),
    ] = Field(None, exclude_if=unset)
    track: Annotated[
        Condition | None,
        About(
            "Keep as open items",
            "line",
            example="questions that nobody has answered",
            card="Open items",
            card_text="Kept from run to run until they are settled: {}",
        ),
    ] = Field(None, exclude_if=unset)
    # The task is then a sweep, which posts only when an item comes due.
    raise_after_minutes: Annotated[
        Whole | None,
        About(
            "Raise an item after (minutes)", "number", "Runs then post nothing else. Empty: list it at once."
        ),
    ] = Field(None, ge=1, le=MAX_WAIT_MINUTES, exclude_if=unset)
    escalate_after_minutes: Annotated[
        Whole | None, About("Escalate an item after (minutes)", "number", "Once, if it is still open.")
    ] = Field(None, ge=1, le=MAX_WAIT_MINUTES, exclude_if=unset)
    escalate_to: Annotated[
        tuple[Ref, ...], About("Escalate to", "people", "Mentioned when an item is escalated.")
    ] = Field((), max_length=MAX_LISTED, exclude_if=falsy)
    mention_waiting: Annotated[
        bool, About("Open items", "switch", example="Mention whoever an item waits on, once")
    ] = Field(False, exclude_if=falsy)
    mention_among: Annotated[
        tuple[Ref, ...],
        About("But mention only", "people", "Leave it empty for the item's channel, or the people asked."),
    ] = Field((), max_length=MAX_LISTED, exclude_if=falsy)
    themes: Annotated[
        Condition | None,
        About(
            "Count by theme",
            "line",
            example="customers' complaints",
            card="Counts by theme",
            card_text="Against the period before: {}",
        ),
    ] = Field(None, exclude_if=unset)
    reminder: Annotated[
        bool,
        About(
            "Reminder",
            "switch",
            example="Post the instruction as it is, with no model",
            card="Reminder",
            card_text="Posted as it is written, with no model and at no cost",
        ),
    ] = False
    earlier_runs: Annotated[
        Whole, About("Its own earlier results to read", "number", f"Up to {MAX_EARLIER_RUNS}.", source=True)
    ] = Field(0, ge=0, le=MAX_EARLIER_RUNS)
    only_new: Annotated[
        bool,
        About("Documents", "switch", example="Only what was added or changed in the period", source=True),
    ] = False
    # A fixed window that ends at the due time.
    look_back_hours: Annotated[
        Whole | None, About("Period (hours)", "number", "Leave it empty for: since the last successful run.")
    ] = Field(None, ge=1, le=MAX_LOOK_BACK_HOURS)
    save_to: SaveTo = None
    timeout_seconds: Annotated[
        Timeout | None,
        About(
            "This task's timeout (seconds)",
            "number",
            _INHERITED,
            card="Time limit",
            card_text="{} seconds",
            detail=True,
        ),
    ] = None
    max_retries: Annotated[
        Retries | None,
        About(
            "This task's retries",
            "number",
            f"Up to {MAX_RETRIES}. {_INHERITED}",
            card="Retry limit",
            detail=True,
        ),
    ] = None

    @model_validator(mode="before")
    @classmethod
    def _from_link(cls, value: Any) -> Any:
        """A thread may be written as its link, which also says which channel it is in."""
        if not (isinstance(value, dict) and (linked := linked_thread(value.get("thread")))):
            return value
        several = isinstance(named := value.get("channels"), list | tuple) and len(named) > 1
        return {**value, "channels": named if several else [{"id": linked[0]}], "thread": linked[1]}

    @model_validator(mode="before")
    @classmethod
    def _without_instruction(cls, value: Any) -> Any:
        if isinstance(value, dict) and value.get("queries") and not value.get("instruction"):
            return {**value, "instruction": "Post the rows of its queries.", "numbers_only": True}
        return value

    def shown_as(self, query: TaskQuery) -> Show | None:
        return query.show or ("table" if self.numbers_only else None)

    @property
    def needs_model(self) -> bool:
        return not (self.reminder or self.numbers_only)

    @property
    def undeliverable(self) -> str | None:
        """Why a run would not deliver a chart or a file that its instruction asks for."""
        chart = any(query.show in ("line", "bar") for query in self.queries)
        return (
            None
            if self.reminder or self.may_change
            else undeliverable(self.instruction, chart=chart, pdf=self.attach_pdf)
        )

    @property
    def condition(self) -> str | None:
        """What the model gives a verdict on."""
        return self.only_if or self.until

    @property
    def tracks(self) -> bool:
        """Whether its card says that it keeps open items."""
        return bool(
            self.track or self.raise_after_minutes or self.escalate_after_minutes or self.mention_waiting
        )

    @property
    def whole_notebooks(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.notebook, *self.more_notebooks])))

    @property
    def uses_web(self) -> bool:
        return self.can_use != "documents"

    @property
    def browsed_connectors(self) -> list[str]:
        """The connectors whose tools the model is given.

        A fixed call takes their place, unless the task may change things.
        """
        fixed, changed = ({tool_parts(id)[0] for id in ids} for ids in (self.calls, self.may_change))
        return [name for name in self.connectors if name not in fixed - changed]

    @property
    def compared(self) -> list[str]:
        """Every address that code fetches and compares with a copy."""
        return [url for name in ADDRESS_FIELDS for url in getattr(self, name)]

    @property
    def self_contained(self) -> bool:
        """Whether it names nothing to read or to judge."""
        return not (self._source_fields or self.condition or self.tracks)

    @property
    def needs_search(self) -> bool:
        """Whether a search is its only way onto the web."""
        given = self.connectors or self.compared or addresses(self.instruction) or sites(self.instruction)
        return self.uses_web and not given

    @property
    def notebooks(self) -> list[str]:
        """The notebooks that it names, by itself or through a file or a folder."""
        names = (*self.whole_notebooks, *(reference.notebook for reference in (*self.files, *self.folders)))
        return list(dict.fromkeys(name for name in names if name))

    @property
    def any_notebook(self) -> bool:
        """Whether it names nothing to read, and so looks in every notebook that its audience may see."""
        return self.can_use != "web" and not (self._source_fields - _BESIDE_ANY_NOTEBOOK or self.reminder)

    @property
    def _source_fields(self) -> set[str]:
        return {name for name, default in _SOURCE_DEFAULTS.items() if getattr(self, name) != default}

    @model_validator(mode="after")
    def _within_its_scope(self) -> Self:
        if self.thread and len(self.channels) != 1:
            raise ValueError("a task that reads a thread names its channel, and no other")
        if self.watch_part and not self.watch:
            raise ValueError('"watch_part" narrows the pages in "watch", so give a page or remove it')
        if self.only_if and self.until and self.only_if.casefold() != self.until.casefold():
            raise ValueError(
                'a task judges one condition: give "only_if" and "until" the same words, or put one in a '
                "task of its own"
            )
        if self.can_use == "web" and (self.whole_notebooks or self.files or self.folders):
            raise ValueError(
                "a task that can use only the web reads no notebook, file or folder: let it use documents too"
            )
        if self.roll_call and (self.thread or not self.channels):
            raise ValueError(
                "roll_call: name the channels, and no thread, in which people are to have posted"
            )
        if self.themes and not (self.channels or self.my_channels):
            raise ValueError("themes: what is counted is messages, so name a channel to read")
        if self.themes and self.raise_after_minutes:
            raise ValueError(
                "themes: a task that posts only when an item is raised would not post its counts"
            )
        if self.escalate_to and not self.escalate_after_minutes:
            raise ValueError("escalate_to: also say after how many minutes an item is escalated")
        if self.mention_among and not self.mention_waiting:
            raise ValueError('mention_among: it narrows "mention_waiting", so turn that on or remove it')
        if self.thread and self.my_channels:
            raise ValueError("my_channels: a task that reads a thread reads no other channel")
        for name in ("numbers_only", "attach_csv", "attach_pdf"):
            if getattr(self, name) and not self.queries:
                raise ValueError(f"{name}: this is for the rows of queries, so give the task one")
        if self.numbers_only and (self._source_fields != {"queries"} or self.condition or self.tracks):
            raise ValueError(
                "numbers_only: with no model, nothing would read its other sources or judge its condition"
            )
        if self.reminder and not self.self_contained:
            raise ValueError(
                "a plain reminder is posted as it is written, so it reads nothing and has no condition: "
                'remove those, or turn "reminder" off'
            )
        return self


ADDRESS_FIELDS = [name for name, about in described(Task).items() if about.input == "addresses"]
_SOURCE_DEFAULTS = {
    name: Task.model_fields[name].default for name, about in described(Task).items() if about.source
}
# These do not take its place.
_BESIDE_ANY_NOTEBOOK = {"can_use", "connectors", "may_change", "earlier_runs", "only_new"}
