"""The form's sections. A field that no section names is drawn from its description, so none is left out."""

from dataclasses import replace
from typing import Any

from automations.drafts.form.state import LANES, TRIGGERS, FormState
from automations.drafts.form.timing import DATES, DAYS, MINUTES, REPEATS
from automations.model.definition import device_lane
from automations.model.definition.check import Check
from automations.model.definition.fields import About, described
from automations.model.definition.spec import MAX_TASKS, ONLY_FOR_TASKS, Spec
from automations.model.definition.task import Task
from automations.model.definition.triggers import PARTICULAR, SETTINGS, Trigger, of_its_kind
from automations.model.workspace.credits import Catalogue, Kind
from bot.web.form.controls import Control, Fields, Group, Item

MODELS: dict[str, Kind] = {"model": "chat", "image_model": "image", "vision_model": "vision"}
OWN_PARTS = ("name", "lane", "schedule", "trigger", "tasks", "check", "destinations")
WITH_DESTINATIONS = ("review_before_posting", "mentions", "email_result", "say_nothing_new")
_WORDS = "Such as “every other Friday at 4pm” or “the last working day of the month at 17:00”."
_JSON = 'The whole automation. A schedule may be {"when": "daily at 9", "timezone": "UTC"}.'


def sheet(form: FormState, catalogue: Catalogue) -> Group:
    if form.json_text is not None:
        text = Fields(vars(form)).line("json_text", About("JSON", "text", _JSON), widget="code")
        return Group("", "", [Group("json", "", [text])])
    fields, abouts = Fields(form.data), described(Spec)
    names = [name for name in abouts if _applies(form, name)]
    sections: list[Item] = [Group("what", "", [fields.of(Spec, "name"), _body(form)]), _when(form)]
    if "destinations" in names:
        where = fields.group(
            Spec, "Where the result goes", [one for one in WITH_DESTINATIONS if one in names]
        )
        about = About("Post it to", "own", example="A #channel or an @person")
        where.id, where.items = "where", [fields.chips("destinations", about, "places"), *where.items]
        sections.append(where)
    rest = [name for name in names if name not in (*OWN_PARTS, *WITH_DESTINATIONS)]
    others = fields.group(Spec, "Other settings", [name for name in rest if name not in MODELS])
    others.id = "others"
    others.folded += [_model(form, catalogue, name) for name in rest if name in MODELS]
    if form.purpose == "create" and not form.data.get("check"):
        others.items.insert(0, _lane(form))
    return Group("", "", [*sections, others])


def _applies(form: FormState, name: str) -> bool:
    if form.data["lane"] == "device":
        return name in device_lane.FIELDS
    return not (form.data.get("check") and name in ONLY_FOR_TASKS)


def _body(form: FormState) -> Item:
    if form.data.get("check"):
        return Fields(form.data["check"], "check.").group(Check, "")
    if form.data["lane"] == "device":
        prompt = Fields(form.data["tasks"][0], "tasks.0.").of(Task, "instruction")
        return replace(prompt, mentions=None) if isinstance(prompt, Control) else prompt
    about = described(Spec)["tasks"]
    tasks = Fields(form.data).listed("tasks", about, MAX_TASKS, _task, least=1)
    tasks.hint = "They run in order, and the last one's result is posted." if form.data["tasks"][1:] else ""
    return tasks


def _task(fields: Fields, title: str) -> Group:
    fields.data.setdefault("instruction", "")
    return fields.group(Task, title)


def _when(form: FormState) -> Group:
    fields, repeat = Fields(vars(form.timing), "schedule."), form.timing.repeat
    items: list[Item] = [fields.choice("repeat", About("Repeat", "choice"), REPEATS, redraws=True)]
    if repeat == "hour":
        items.append(fields.choice("minute", About("At minute", "choice"), MINUTES))
    elif repeat == "words":
        items.append(fields.line("words", About("When", "text", _WORDS)))
    elif repeat == "cron":
        about = About("Cron expression", "line", "Five fields, or six with seconds first.", "0 9 * * 1-5")
        items.append(fields.line("cron", about))
    elif repeat != "none":
        items.append(fields.line("time", About("At", "line"), widget="time"))
    if repeat == "days":
        items.append(fields.checks("days", About("Days", "choice"), DAYS))
    if repeat == "month":
        about = About("Day of the month", "choice", "A shorter month uses its last day.")
        items.append(fields.choice("date", about, DATES))
    if repeat != "none":
        items.append(
            fields.line("zone", About("Time zone", "search", example="Type a city", options="zones"))
        )
    return Group("schedule", "When it runs", items, _trigger(form) if _applies(form, "trigger") else [])


def _trigger(form: FormState) -> list[Item]:
    given = form.data.get("trigger") or {}
    chosen = {"on": given.get("on")}
    kind = Fields(chosen, "trigger.").choice("on", described(Spec)["trigger"], TRIGGERS, redraws=True)

    def take(values: list[str]) -> None:
        kind.take(values)
        form.data["trigger"] = of_its_kind(given | chosen) if chosen["on"] else None

    own = SETTINGS[given["on"]] if given else ()
    names = [name for name in described(Trigger) if given and (name in own or name not in PARTICULAR)]
    # The choice is taken last of all, since it drops the settings of another kind.
    choice = replace(kind, take=take, is_set=bool(given))
    return [choice, *(Fields(given, "trigger.").of(Trigger, name) for name in names)]


def _model(form: FormState, catalogue: Catalogue, name: str) -> Control:
    about = described(Spec)[name]
    offered: dict[Any, str] = {None: "Auto"} | {
        model.name: model.name
        if model.tier == "standard"
        else f"{model.name} (premium, {model.price} credits)"
        for model in catalogue.offered(MODELS[name])
    }
    if form.data["lane"] == "device":
        about, offered = (
            About("Coding agent", "choice"),
            {None: "Whichever is installed", **device_lane.AGENTS},
        )
    return replace(Fields(form.data).choice(name, about, offered), is_set=bool(form.data.get(name)))


def _lane(form: FormState) -> Control:
    about = replace(described(Spec)["lane"], help=f"{LANES[form.data['lane']]} This cannot be changed later.")
    lanes = {"cloud": "In the cloud", "device": "On people's devices"}
    choice = Fields(form.data).choice("lane", about, lanes, redraws=True)

    def take(values: list[str]) -> None:
        choice.take(values)
        form.data["model"] = None  # the lanes have no model in common

    return replace(choice, take=take)
