"""A partial update of a spec, as JSON. It changes only what it names, and null resets a field."""

from typing import Any

Json = dict[str, Any]


def patched(spec: Json, changes: Json) -> Json:
    """The check, the trigger and each task keep the fields that are left out. Any other value is replaced."""
    changes = dict(changes)
    check, trigger, schedule, tasks = (spec.get(name) for name in ("check", "trigger", "schedule", "tasks"))
    if check and isinstance(given := changes.get("check"), dict):
        changes["check"] = _over(check, given)
    # Another kind of trigger has other settings.
    if (
        trigger
        and isinstance(given := changes.get("trigger"), dict)
        and given.get("on") in (None, trigger["on"])
    ):
        changes["trigger"] = _over(trigger, given)
    if schedule and isinstance(given := changes.get("schedule"), dict) and given.keys() <= {"timezone"}:
        changes["schedule"] = _over(schedule, given)
    if tasks and isinstance(given := changes.get("tasks"), list) and all(isinstance(t, dict) for t in given):
        changes["tasks"] = [_over(old, new) for old, new in zip(_meant(tasks, given), given, strict=True)]
    return _over(spec, changes)


def _meant(tasks: list[Json], given: list[Json]) -> list[Json]:
    """For each task given, the one that it changes: that with its instruction, or else that in its place."""
    free = dict(enumerate(tasks))
    meant: dict[int, Json] = {}
    for at, new in enumerate(given):
        same = [number for number, old in free.items() if old["instruction"] == new.get("instruction")]
        if same:
            meant[at] = free.pop(at if at in same else same[0])
    # Once tasks have been dropped, a place no longer says which task is meant.
    in_place = free if len(given) >= len(tasks) else {}
    return [meant.get(at) or in_place.get(at, {}) for at in range(len(given))]


def _over(old: Json, new: Json) -> Json:
    return {name: value for name, value in (old | new).items() if value is not None}
