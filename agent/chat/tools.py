"""What the model may ask for. None of it names an actor, and none of it can approve a draft."""

from datetime import date
from functools import cache
from typing import Any, Literal

from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import ConfigDict, Field

from automations.model.checks.report import Comparison
from automations.model.definition.queries import Show
from automations.model.definition.task import CanUse
from automations.model.definition.triggers import Kind
from automations.support.values import Frozen

MAX_HOURS_READ = 24 * 366 * 20


class QueryFields(Frozen):
    name: str
    sql: str


class ReportQueryFields(QueryFields):
    show: Show | None = Field(
        None, description="How its rows are posted. A chart takes a label, then numbers"
    )
    units: list[str] | None = Field(
        None, description='Such as "revenue: $", or "rate: percent" for a fraction'
    )
    datasets: list[str] | None = Field(None, description="Only if several have its tables")


class AskFields(Frozen):
    """Puts `instruction` to people privately as a question, waits, and posts a summary of their answers."""

    people: list[str] | None = Field(
        None, description='"@person", "@group", "me"; "#name" or "here" for members'
    )
    closes: str | None = Field(None, description='Their words for when the summary is due: "at 10"')
    minutes: int | None = Field(None, description="In place of `closes`, if they say how long to wait")
    local_time: bool | None = Field(None, description="If asked for each person's own time zone")
    nudge: bool | None = None
    report: str | None = Field(None, description="What to make of the answers, if not a plain summary")


class TaskFields(Frozen):
    instruction: str | None = Field(None, description="What a run does, without when or where to post")
    channels: list[str] | None = Field(None, description='To read: "#name" or "here"')
    notebook: str | None = Field(None, description="To read, if they name one")
    more_notebooks: list[str] | None = Field(
        None, description='To read as well. "#name" has the digests posted there'
    )
    ask: AskFields | None = None
    my_channels: bool | None = Field(None, description='For "all my channels"')
    roll_call: bool | None = Field(None, description="It has to know who has not posted")
    references: list[str] | None = Field(None, description="Files, folders and connectors that they name")
    may_change: list[str] | None = Field(
        None,
        description='Only if asked to change things in a connector: "connector.tool", from connector_tools',
    )
    calls: list[str] | None = Field(
        None,
        description="Read-only calls whose answers are all that each run needs from a connector: connector.tool "
        '{"argument": …}, from connector_tools. No fixed dates. [] removes them',
    )
    can_use: CanUse | None = None
    only_new: bool | None = Field(
        None, description="Only documents and notes that are new since the last run"
    )
    watch: list[str] | None = Field(None, description="Addresses of pages to report changes to")
    watch_part: str | None = Field(
        None, description="To watch one part: its heading or label, or a CSS selector"
    )
    feeds: list[str] | None = Field(
        None, description="Addresses of feeds, or of blogs, to report new posts of"
    )
    queries: list[ReportQueryFields] | None = Field(None, description="Of datasets, for it to read or post")
    numbers_only: bool | None = Field(None, description="It posts its queries' rows alone, with no model")
    attach_csv: bool | None = Field(None, description="Of its queries' rows")
    attach_pdf: bool | None = Field(None, description="Of the result with its queries' tables and charts")
    only_if: str | None = Field(None, description='For "only tell me if X": X')
    until: str | None = Field(None, description='For "keep checking until X": X. It then ends itself')
    thread: str | None = Field(None, description='To read one thread only: "here" or its link')
    track: str | None = Field(
        None, description="If it is about what is open, blocked, waiting or unanswered: what"
    )
    raise_after_minutes: int | None = Field(
        None, description="It posts nothing but items that have been open this long"
    )
    escalate_after_minutes: int | None = Field(
        None, description="An open item is escalated once, at this age"
    )
    escalate_to: list[str] | None = None
    mention_waiting: bool | None = Field(None, description="If asked to ping whoever an item waits on")
    mention_among: list[str] | None = Field(None, description="If that is limited to people or a group")
    themes: str | None = Field(None, description="For counts or top themes of messages: what is counted")
    reminder: bool | None = Field(None, description="`instruction` is the very text to post, with no model")
    earlier_runs: int | None = Field(None, description="How many of its own last results it needs to see")
    look_back_hours: int | None = Field(None, description="Only for a fixed period that they ask for")
    save_to: str | None = Field(None, description="The notebook for the result")
    task_timeout_seconds: int | None = None
    task_max_retries: int | None = None


class RuleFields(QueryFields):
    comparison: Comparison
    limit: float | None = Field(None, description="It needs attention when `number comparison limit` holds")
    format: Literal["number", "percent", "money"] | None = Field(None, description="percent shows 0.05 as 5%")
    unit: str | None = None
    decimals: int | None = None


class CheckFields(Frozen):
    goal: str | None = None
    datasets: list[str] | None = None
    rules: list[RuleFields] | None = None
    queries: list[QueryFields] | None = Field(None, description="To start an investigation from")
    fresh_within_hours: int | None = None
    dated_by: list[str] | None = Field(None, description="table.column, if code chose the wrong one")
    may_be_quiet: list[str] | None = Field(None, description="Tables that may be empty or old")
    report_instructions: str | None = None
    use_previous_runs: bool | None = None
    template: str | None = None


class TriggerFields(Frozen):
    """Runs it when this happens, and gives it what happened. It then needs no `when`."""

    on: Kind | None = None
    notebook: str | None = Field(None, description="Where a document arrives")
    folder: str | None = None
    channel: str | None = Field(None, description='Of a message or reaction: "#name" or "here"')
    containing: list[str] | None = Field(None, description="Any of these words; outage* allows any ending")
    from_apps: bool | None = None
    emoji: str | None = Field(None, description="Slack's name for it")
    debounce_seconds: int | None = None
    max_runs_per_hour: int | None = None


Clearable = Literal[
    "template",
    "notebook",
    "look_back_hours",
    "watch_part",
    "only_if",
    "until",
    "thread",
    "track",
    "raise_after_minutes",
    "escalate_after_minutes",
    "themes",
    "ask",
    "trigger",
    "save_to",
    "task_timeout_seconds",
    "task_max_retries",
    "model",
    "image_model",
    "vision_model",
    "reasoning_effort",
]


class DraftCall(TaskFields):
    """Show a card for a new automation, or for a change to one. Give only what the person asked for."""

    changes: str | None = Field(None, description="The id or name of the draft or automation to change")
    name: str | None = None
    lane: Literal["cloud", "device"] | None = Field(
        None,
        description="device only if asked to run on their own computers; `model` is then claude, codex or gemini",
    )
    when: str | None = Field(None, description="Their words that say when, copied exactly, with any zone")
    restated: str | None = Field(None, description="The whole schedule in plain English, if `when` is not")
    trigger: TriggerFields | None = None
    also: str | None = Field(None, description="In a change: a sentence to add to the instruction")
    post_to: list[str] | None = Field(
        None, description='"here" (the default), "#channel", "@person" or "me"; [] posts nowhere'
    )
    mentions: list[str] | None = Field(None, description='Whom to ping, if asked: "@person" or "me"')
    rotation: list[str] | None = Field(
        None, description="People who take turns; code names and pings one a run"
    )
    add_sources: list[str] | None = Field(None, description="Channels or references to read as well")
    remove_sources: list[str] | None = None
    task: int | None = Field(None, description="The number of the task that the task fields change")
    add_tasks: list[TaskFields] | None = Field(
        None, description="Later steps, each given the earlier results"
    )
    task_order: list[int] | None = Field(None, description="The numbers of the tasks to keep, in order")
    check: CheckFields | None = Field(None, description="Only for a data check")
    description: str | None = None
    tags: list[str] | None = None
    model: str | None = None
    image_model: str | None = None
    vision_model: str | None = None
    reasoning_effort: Literal["low", "medium", "high"] | None = None
    timeout_seconds: int | None = None
    max_retries: int | None = None
    retry_backoff: Literal["exponential", "linear", "none"] | None = None
    if_running: Literal["skip", "queue", "always"] | None = None
    run_without_approvals: bool | None = None
    email_result: bool | None = None
    say_nothing_new: bool | None = None
    review_before_posting: bool | None = None
    clear: list[Clearable] | None = Field(None, description="Settings to remove")


class ManageCall(Frozen):
    """Act on a saved automation, or show its definition (explain) or whether and why it posted or not (history).

    Leaving out some runs is skip, and no change of schedule. Resume also takes skips back."""

    action: Literal[
        "explain",
        "history",
        "run",
        "skip",
        "pause",
        "resume",
        "archive",
        "delete",
        "schedule_on",
        "schedule_off",
    ]
    automation: str = Field(description="Its id, or the words that they call it by")
    when: str | None = Field(
        None,
        description='Their words, in English. For skip, which runs: "tomorrow", "next week", "the next 2 runs". '
        'For a pause that starts now and ends by itself: "until the 15th", "for two weeks"',
    )
    channel: str | None = Field(None, description='For a built-in that resume switches on: "#name" or "here"')


class ListCall(Frozen):
    """Show the person a list of automations."""

    view: Literal["listed", "mine", "paused", "failed", "needs_attention", "archived", "builtin"] = "listed"
    tag: str | None = None


class LookUpCall(Frozen):
    """Read automations and their latest runs yourself, to answer a question or to reword an instruction."""

    automation: str = Field("", description="An id or words of a name; empty lists them")


class SearchCall(Frozen):
    """Search the team's documents and notes."""

    query: str = Field(description="May end with since:YYYY-MM-DD and until:YYYY-MM-DD")
    notebook: str | None = None


class NoteCall(Frozen):
    """Show a card that edits or deletes a saved note, or deletes a notebook."""

    action: Literal["edit", "delete", "delete_notebook"]
    note: str = Field("this", description='An id, "this", "latest", or words of its title or text')
    notebook: str | None = None
    replace: str | None = Field(None, description="The exact words to change; without it, all of them")
    text: str | None = Field(None, description="In their place")


class ReadChannelCall(Frozen):
    """Read a channel's messages, as far back as the question says, or one thread, to answer a question now."""

    channel: str = Field("here", description='"#name" or "here"')
    hours: int = Field(24, ge=1, le=MAX_HOURS_READ)
    since: date | None = Field(None, ge=date(2013, 1, 1), description="In place of hours")
    until: date | None = Field(None, ge=date(2013, 1, 1), le=date(9000, 1, 1))
    thread: str | None = Field(None, description='"here", or the link that they gave')


class ItemsCall(Frozen):
    """Show an automation's open items, or act on one, as in "item 2 is sorted"."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    action: Literal["list", "done", "reopen", "acknowledge", "snooze", "assign"]
    automation: str = Field("this", description="Its id or name")
    item: str | None = Field(None, description="Its number")
    person: str | None = None
    days: int | None = None


class PeopleCall(Frozen):
    """At once, with no card to approve: a rotation's turns, who has answered (show), or the person's own DMs."""

    action: Literal[
        "show", "skip", "swap", "hand_over", "subscribe", "unsubscribe", "opt_out", "opt_in", "away", "back"
    ] = Field(description="skip and swap are of coming turns, hand_over of the present one")
    automation: str = Field("this", description="Its id or name")
    people: tuple[str, ...] = Field((), description="Whose turns, or to whom")
    back_on: str | None = Field(None, description='For away: "Monday", "15 March"')


class DataCall(Frozen):
    """Read the datasets' tables, columns and sample values: all if they are few, those that match, or one."""

    dataset: str | None = None
    search: str | None = Field(None, description="Words in names and comments")
    table: str | None = None


class QueryCall(Frozen):
    """Run one read-only SELECT now, in its dataset's SQL, to answer a question or to try it."""

    sql: str
    dataset: str | None = None


class ConnectCall(Frozen):
    """Show a card for connecting one of the team's tools, if they ask to or a question needs it. Not for a draft."""

    name: str


class SayCall(Frozen):
    """Ask one question back, or answer a question beside other calls."""

    text: str
    needs_answer: bool = True


TOOLS: dict[str, type[Frozen]] = {
    "draft": DraftCall,
    "manage": ManageCall,
    "items": ItemsCall,
    "people": PeopleCall,
    "list": ListCall,
    "look_up": LookUpCall,
    "search": SearchCall,
    "note": NoteCall,
    "read_channel": ReadChannelCall,
    "data": DataCall,
    "query": QueryCall,
    "connect": ConnectCall,
    "say": SayCall,
}


@cache
def definitions(*, data: bool = False) -> list[dict[str, Any]]:
    """Not strict, which would make the model write out every field that it leaves alone.

    Without `data`, where there is no dataset, no tokens are spent on data checks and reports.
    """
    offered: list[dict[str, Any]] = [
        {"type": "function", "function": {**_lean(convert_to_openai_tool(kind)["function"]), "name": name}}
        for name, kind in TOOLS.items()
        if data or kind not in (DataCall, QueryCall)
    ]
    if not data:
        draft = offered[0]["function"]["parameters"]["properties"]
        del draft["check"]
        for name in ("queries", "numbers_only", "attach_csv", "attach_pdf"):
            del draft[name], draft["add_tasks"]["items"]["properties"][name]
    return offered


def _lean(schema: Any) -> Any:
    """Without "or null", defaults and the like, which would be half of its tokens."""
    if not isinstance(schema, dict):
        return schema
    if choices := schema.get("anyOf"):
        schema = {**choices[0], **{key: value for key, value in schema.items() if key != "anyOf"}}
    lean = {
        key: _lean(value)
        for key, value in schema.items()
        if key not in ("default", "additionalProperties") and not (key == "title" and isinstance(value, str))
    }
    return lean | {"strict": False} if "parameters" in lean else lean
