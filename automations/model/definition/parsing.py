"""Reading a spec as people write it, with errors that name the field at fault."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import (
    ValidationError,
)

from automations import schedule as schedules
from automations.model.definition.check import Check
from automations.model.definition.fields import (
    MAX_LISTED,
    described,
)
from automations.model.definition.spec import ONLY_FOR_TASKS, Spec
from automations.model.definition.task import Task
from automations.model.definition.triggers import Trigger
from automations.support.errors import Invalid
from automations.support.values import Frozen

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


def with_labels(error: Invalid) -> str:
    """Its message for someone who wrote no JSON: each field is called what the form calls it."""
    if error.field is None or not str(error).startswith(f"{error.field}: "):
        return str(error)
    labels = {
        name: about.label for kind in (Trigger, Check, Task, Spec) for name, about in described(kind).items()
    }

    def subject(found: re.Match[str]) -> str:
        name = next(part for part in reversed(found[2].split(".")) if not part.isdecimal())
        return f"{found[1]}{labels.get(name) or name.replace('_', ' ').capitalize()}: "

    words = re.sub(r"(^|; )([a-z_][a-z_.\d]*): ", subject, str(error)).removeprefix(": ")
    words = words[:1].upper() + words[1:]
    return re.sub(r'"([a-z_]+)"', lambda found: f'"{labels.get(found[1], found[1])}"', words)


def _split(message: str) -> tuple[str, str]:
    path, _, why = message.partition(": ")
    return path, why
