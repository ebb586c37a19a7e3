"""No field of a spec can be approved unseen, or be missing from the form."""

import pytest

from automations.drafts.spec_rows import compared
from automations.model.definition.ask import Ask
from automations.model.definition.check import Check
from automations.model.definition.fields import described
from automations.model.definition.parsing import read_spec
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.definition.triggers import SETTINGS, Trigger
from automations.sources import kinds
from automations.store.context import system_clock

# For each field, a value that is not its default.
OF_A_TASK = {
    "instruction": "Another.",
    "channels": ["#ops"],
    "thread": "https://example.slack.com/archives/C123/p1700000000000100",
    "ask": {"people": ["@sam"]},
    "mention_among": ["@sam"],
    "my_channels": True,
    "roll_call": True,
    "more_notebooks": ["Digests"],
    "track": "unanswered questions",
    "raise_after_minutes": 120,
    "escalate_after_minutes": 600,
    "escalate_to": ["@sam"],
    "mention_waiting": True,
    "themes": "complaints",
    "can_use": "web",
    "notebook": "Research",
    "files": ["plan.md"],
    "folders": ["plans"],
    "connectors": ["Tracker"],
    "may_change": ["Tracker.close_ticket"],
    "calls": ['Tracker.list_tickets {"state": "open"}'],
    "watch": ["https://example.com/pricing"],
    "watch_part": "#plans",
    "feeds": ["https://example.com/blog"],
    "queries": [{"name": "All", "sql": "SELECT 2"}],
    "numbers_only": True,
    "attach_csv": True,
    "attach_pdf": True,
    "only_if": "it rains",
    "until": "it stops",
    "reminder": True,
    "earlier_runs": 2,
    "only_new": True,
    "look_back_hours": 5,
    "save_to": "Digests",
    "timeout_seconds": 30,
    "max_retries": 0,
}
NEEDS = {
    "mention_among": {"mention_waiting": True},
    **{name: {"queries": OF_A_TASK["queries"]} for name in ("numbers_only", "attach_csv", "attach_pdf")},
    "watch_part": {"watch": OF_A_TASK["watch"]},
    "roll_call": {"channels": ["#ops"]},
    "themes": {"channels": ["#ops"]},
    "escalate_to": {"escalate_after_minutes": 60},
}
OF_AN_ASK = {
    "people": ["@kim"],
    "channels": ["#ops"],
    "minutes": 5,
    "local_time": True,
    "nudge": False,
    "report": "A tally",
}
OF_A_CHECK = {
    "goal": "Another.",
    "datasets": ["sales"],
    "rules": [{"name": "Late", "sql": "SELECT 1", "comparison": ">", "limit": 0}],
    "fresh_within_hours": 6,
    "dated_by": ["orders.day"],
    "may_be_quiet": ["errors"],
    "queries": [{"name": "All", "sql": "SELECT 2"}],
    "report_instructions": "Be brief.",
    "use_previous_runs": False,
    "template": "house",
    "save_to": "Checks",
}
OF_A_TRIGGER = {
    "notebook": "Contracts",
    "folder": "signed",
    "channel": "#ops",
    "containing": ["outage"],
    "from_apps": False,
    "emoji": "eyes",
    "debounce_seconds": 5,
    "max_runs_per_hour": 2,
}
OF_A_SPEC = {
    "lane": "device",
    "name": "Another",
    "description": "About it.",
    "tags": ["daily"],
    "schedule": {"when": "daily at 9"},
    "trigger": {"on": "webhook"},
    "destinations": ["#ops"],
    "mentions": ["@sam"],
    "rotation": ["@sam"],
    "model": "large",
    "image_model": "painter",
    "vision_model": "looker",
    "reasoning_effort": "high",
    "timeout_seconds": 30,
    "max_retries": 0,
    "retry_backoff": "none",
    "if_running": "queue",
    "run_without_approvals": False,
    "email_result": True,
    "say_nothing_new": True,
    "review_before_posting": True,
}


def spec(**fields):
    body = {} if "check" in fields else {"tasks": [{"instruction": "Say hello."}], "destinations": ["@sam"]}
    return read_spec({"name": "Digest", **body, **fields}, zone="UTC", now=system_clock()).spec


def shows_a_change(before, after):
    return any(row.before is not None for row in compared(before, after))


@pytest.mark.parametrize("kind", [Spec, Task, Check, Trigger])
def test_every_field_is_described(kind):
    assert set(kind.model_fields) - set(described(kind)) <= {"format", "on"}


@pytest.mark.parametrize("name", described(Task))
def test_each_field_of_a_task_reaches_the_card(name):
    plain = {"instruction": "Say hello.", "only_new": name == "look_back_hours"}
    plain |= NEEDS.get(name, {})

    assert shows_a_change(spec(tasks=[plain]), spec(tasks=[plain | {name: OF_A_TASK[name]}]))


@pytest.mark.parametrize("name", described(Ask))
def test_each_field_of_an_ask_reaches_the_card(name):
    before, after = (
        spec(
            schedule={"when": "daily at 9"},
            tasks=[{"instruction": "Well?", "ask": {"people": ["@sam"], **more}}],
        )
        for more in ({}, {name: OF_AN_ASK[name]})
    )

    assert shows_a_change(before, after)


@pytest.mark.parametrize("name", described(Check))
def test_each_field_of_a_check_reaches_the_card(name):
    plain = {"goal": "Look."}

    assert shows_a_change(spec(check=plain), spec(check=plain | {name: OF_A_CHECK[name]}))


@pytest.mark.parametrize("name", described(Trigger))
def test_each_field_of_a_trigger_reaches_the_card(name):
    on = next((on for on, own in SETTINGS.items() if name in own), "webhook")
    plain = {"on": on, **dict.fromkeys(SETTINGS[on][:1], "inbox")}

    assert shows_a_change(spec(trigger=plain), spec(trigger=plain | {name: OF_A_TRIGGER[name]}))


@pytest.mark.parametrize("name", sorted(described(Spec).keys() - {"tasks", "check"}))
def test_each_field_of_the_envelope_reaches_the_card(name):
    assert shows_a_change(spec(), spec(**{name: OF_A_SPEC[name]}))


@pytest.mark.parametrize("name", [name for name, about in described(Task).items() if about.source])
def test_a_field_that_names_a_source_belongs_to_a_kind_of_source(name):
    plain, task = (
        spec(tasks=[{"instruction": "Look.", **NEEDS.get(name, {}), **more}]).tasks[0]
        for more in ({}, {name: OF_A_TASK[name]})
    )

    # `only_new` narrows a source, and names none.
    assert set(kinds.used_by(task)) - set(kinds.used_by(plain)) or name == "only_new"


def test_a_copy_refuses_a_field_that_does_not_exist():
    with pytest.raises(TypeError, match="max_retrys"):
        spec().but(max_retrys=9)
