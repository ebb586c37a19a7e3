"""The form's sections, apart from the tasks. `sections_of` says which a form has."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from automations import schedule as schedules
from automations.drafts.form.state import TRIGGERS
from automations.drafts.form.timing import DATES, DAYS, MINUTES, REPEATS, Timing
from automations.drafts.outlook import FIRINGS_SHOWN
from automations.model.definition.fields import described
from automations.model.definition.spec import ONLY_FOR_TASKS, OVERLAPS, Spec
from automations.model.definition.task import Task
from automations.model.messaging.places import Place
from automations.model.messaging.words import counted, moment, schedule_words
from automations.model.workspace.credits import Kind
from automations.support.errors import Invalid
from automations.support.values import Frozen
from bot.slack.views.elements import actions, button, context, header, literal, section
from bot.slack.views.form.check import check
from bot.slack.views.form.controls import (
    FIELD,
    Control,
    Fields,
    Item,
    Section,
    Sheet,
    checkboxes,
    slack_picker,
)
from bot.slack.views.form.device import lane, prompt, running
from bot.slack.views.form.state import Form
from bot.slack.views.form.tasks import tasks
from bot.slack.views.form.trigger import trigger

NAMING = ("name", "description", "tags")
NOTIFYING = ("mentions", "email_result", "say_nothing_new", "review_before_posting")
MODELS: dict[Kind, str] = {"chat": "model", "image": "image_model", "vision": "vision_model"}
# The fields that no other section has, so that a new one is never left out.
RUNNING = [name for name in described(Spec) if name not in (*NAMING, *NOTIFYING, "reasoning_effort")]
IN_BRIEF = ("name", "tasks", "check", "instruction", "channels", "schedule", "destinations")
FOLDED = "Notebooks, the web, triggers, mentions, models and limits"
MAX_MODELS = 98  # a menu holds 100, with Auto and one that is no longer offered


def sections_of(form: Form) -> list[Section]:
    if form.data["lane"] == "device":
        return [lane, naming, prompt, schedule, running]
    body = check if form.data.get("check") else tasks
    if form.brief:
        return [naming, body, schedule, destinations, more]
    starts = [schedule] if form.data.get("check") else [schedule, trigger]
    return [lane, naming, body, *starts, destinations, models, limits, summary]


def naming(sheet: Sheet) -> list[Item]:
    return Fields(sheet.form.data).of(Spec, *(NAMING[:1] if _is_brief(sheet) else NAMING))


def more(sheet: Sheet) -> list[Item]:
    """The section that stands for the folded fields. They are saved too, so it names those that are set."""
    data = sheet.form.data
    parts: list[tuple[type[Frozen], dict[str, Any]]] = [(Spec, data)]
    parts += [(Task, task) for task in data.get("tasks", ())]
    labels = [
        about.example if about.input == "switch" else about.label
        for kind, part in parts
        for name, about in described(kind).items()
        if name not in IN_BRIEF and _is_set(part.get(name), kind.model_fields[name].default)
    ]
    also = f"Also set: {literal(', '.join(dict.fromkeys(labels)), 1_000)}" if labels else FOLDED
    return [section(also, button("More options", "form:more"))]


def _is_set(value: object, default: object) -> bool:
    return value not in (None, [], default)


def _is_brief(sheet: Sheet) -> bool:
    return sheet.form.brief and sheet.form.data["lane"] == "cloud"


def schedule(sheet: Sheet) -> list[Item]:
    timing = sheet.form.timing
    fields = Fields(vars(timing), "schedule.")
    repeat = fields.choice("repeat", "Repeat", REPEATS, live=True)
    if timing.repeat == "none":
        return [header("Schedule"), repeat]
    zone = fields.search("zone", "Time zone", "zones", empty="Type a city", optional=False)
    first, *others = _pickers(timing, fields)
    assert isinstance(first, Control)
    last = context(f"Times are in {literal(timing.zone)}.") if _is_brief(sheet) else zone
    return [header("Schedule"), repeat, replace(first, path=f"schedule/{timing.repeat}"), *others, last]


def destinations(sheet: Sheet) -> list[Item]:
    data = sheet.form.data
    fields = Fields(data)

    def pickable(place: dict[str, Any], kind: str) -> bool:
        return place["kind"] == kind and bool(place.get("id")) and not place.get("thread")

    def picker(kind: str, label: str, menu: str) -> Control:
        known = {place["id"]: place for place in data["destinations"] if pickable(place, kind)}

        def take(ids: list[str]) -> None:
            rest = [place for place in data["destinations"] if not pickable(place, kind)]
            data["destinations"] = [*rest, *(known.get(id, {"kind": kind, "id": id}) for id in ids)]

        return Control(f"destinations/{kind}", label, slack_picker(menu, list(known)), list(known), take)

    others = [one for one in data["destinations"] if not (pickable(one, "channel") or pickable(one, "dm"))]
    return [
        header(described(Spec)["destinations"].label),
        picker("channel", "Post in channels", "conversations"),
        picker("dm", "Send to people", "users"),
        *fields.leftovers(
            "destinations", "Also post to", others, lambda one: Place.model_validate(one).words
        ),
        *fields.of(Spec, *_that_apply(data, () if _is_brief(sheet) else NOTIFYING)),
    ]


def models(sheet: Sheet) -> list[Item]:
    fields = Fields(sheet.form.data)
    items: list[Item] = [header("Models")]
    for kind, key in MODELS.items():
        if key not in fields.data:  # a check uses only a chat model
            continue
        offered = {
            model.name: model.name
            if model.tier == "standard"
            else f"★ Premium, {model.price} credits: {model.name}"
            for model in sheet.catalogue.offered(kind)[:MAX_MODELS]
        }
        hint = "Auto picks a standard model." if offered else f"The workspace's plan has no {kind} model."
        items.append(fields.choice(key, described(Spec)[key].label, {None: "Auto", **offered}, hint=hint))
    return [*items, *fields.of(Spec, "reasoning_effort")]


def limits(sheet: Sheet) -> list[Item]:
    data = sheet.form.data
    fixed = context(
        "A data check makes one run at a time, at least 15 minutes apart, and stops after 7 minutes."
    )
    return [
        header("Running"),
        *([fixed] if data.get("check") else []),
        *Fields(data).of(Spec, *_that_apply(data, RUNNING)),
    ]


def summary(sheet: Sheet) -> list[Item]:
    data = sheet.form.data
    places = ", ".join(map(_place, data["destinations"])) or "nowhere: the result stays in its history"
    steps = data.get("tasks") or [data["check"]]
    body = "a data check" if data.get("check") else counted(len(steps), "task")
    saved = dict.fromkeys(literal(task["save_to"], 40) for task in steps if task.get("save_to"))
    lines = [
        f"*{literal(data['name']) or 'Not named yet'}*: {body}, in the cloud",
        *_when(sheet),
        *([f"Also runs when: {TRIGGERS[data['trigger']['on']]}"] if data.get("trigger") else []),
        f"Posts to {places}" + (f". Saves notes in {', '.join(saved)}" if saved else ""),
    ]
    settings = [
        f"Model: {literal(data.get('model') or 'Auto')}",
        f"Timeout: {literal(str(data['timeout_seconds']))} s" if "timeout_seconds" in data else None,
        f"Retries: {literal(str(data['max_retries']))}",
        OVERLAPS[data.get("if_running", "skip")] + " if already running",
        *(
            about.example
            for key, about in described(Spec).items()
            if about.input == "switch" and data.get(key)
        ),
    ]
    update = button("Update summary", "form:field")
    return [header("Summary"), section("\n".join(lines)), context(*settings), *actions(update)]


def _that_apply(data: dict[str, Any], names: Sequence[str]) -> list[str]:
    return [name for name in names if not (data.get("check") and name in ONLY_FOR_TASKS)]


def _pickers(timing: Timing, fields: Fields) -> list[Item]:
    clock = {"type": "timepicker", "action_id": FIELD, "initial_time": timing.time}
    at = Control("schedule.time", "At", clock, timing.time, partial(setattr, timing, "time"), optional=False)
    match timing.repeat:
        case "hour":
            return [fields.choice("minute", "At minute", MINUTES)]
        case "days":
            return [
                Control(
                    "", "Days", checkboxes(DAYS, timing.days), timing.days, partial(setattr, timing, "days")
                ),
                at,
            ]
        case "month":
            return [
                fields.choice("date", "Day of the month", DATES, hint="A shorter month uses its last day."),
                at,
            ]
        case "words":
            hint = "Such as “every other Friday at 4pm” or “the last working day of the month at 17:00”."
            return fields.text("words", "When", optional=False, hint=hint)
        case "cron":
            hint = "Five fields, or six with seconds first."
            return [fields.line("cron", "Cron expression", example="0 9 * * 1-5", optional=False, hint=hint)]
        case _:
            return [at]


def _when(sheet: Sheet) -> list[str]:
    try:
        reading = sheet.form.schedule(sheet.now)
    except Invalid as error:
        return [f"⚠️ {literal(str(error))}"]
    lines = [
        literal(schedule_words(reading.schedule)),
        *(f"Assumed: {literal(one)}" for one in reading.assumed),
    ]
    if (when := reading.schedule) and (firings := schedules.upcoming(when, sheet.now, FIRINGS_SHOWN)):
        lines.insert(1, f"Next: {'; '.join(moment(at, when.tzinfo) for at in firings)}")
    return lines


def _place(data: dict[str, Any]) -> str:
    place = Place.model_validate(data)
    if place.name or place.kind == "terminal":
        return literal(place.words, 80)
    # Just picked, so only Slack knows its name. A mention in a modal notifies nobody.
    return f"<{'#' if place.kind == 'channel' else '@'}{literal(place.id)}>"
