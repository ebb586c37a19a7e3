"""Opening the form, answering its buttons, and saving it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from starlette.responses import JSONResponse, Response

from automations import schedule as schedules
from automations.drafts import approval, browser_chat, check_trials, drafting, forms, previews, trials
from automations.drafts.approval import Refused
from automations.drafts.form import options, saving
from automations.drafts.form.state import FormState
from automations.drafts.outlook import FIRINGS_SHOWN
from automations.drafts.spec_rows import spec_rows
from automations.manage.cards.controls import offered_card, saved_card
from automations.model.definition.drafts import Draft, Problem
from automations.model.definition.parsing import Reading
from automations.model.messaging.card import Row
from automations.model.messaging.places import Place, in_browser
from automations.model.messaging.words import moment
from automations.support.errors import DaybookError, Invalid, NotFound, Stale
from bot.web import live
from bot.web.form.controls import Control, Group, words_for
from bot.web.form.sections import sheet
from bot.web.rendering import url
from bot.web.visits import Visit, get, post

TEMPLATE = "form.html"
SUGGESTED = 8
UNWRITTEN = "…"  # stands in the summary for a name or an instruction that is still empty


async def create(visit: Visit) -> Response:
    visit.member.require("ask")
    return await _page(visit, FormState.blank(visit.member, as_check=visit["kind"] == "check"))


async def edit(visit: Visit) -> Response:
    await saving.load_latest(visit.service, visit.actor, form := FormState.unfilled("edit", visit["id"]))
    return await _page(visit, form)


async def edit_draft(visit: Visit) -> Response:
    latest = await drafting.find(visit.service, visit.member, visit["id"])
    _, draft = await approval.open_draft(visit.service, visit.actor, latest.id, latest.revision, "edit")
    (form := FormState.unfilled("draft", draft.id)).fill(draft, visit.service.clock())
    return await _page(visit, form, draft.problems)


async def act(visit: Visit) -> Response:
    """Take in what has been entered, do what the button asks, and draw the form again unless it is saved."""
    service, (form, drawn) = visit.service, await _gathered(visit)
    problems, stale, focus = list[Problem](), False, visit["changed"] or visit["do"]
    try:
        match visit["do"]:
            case "save":
                reading = _read(visit, form)
                async with forms.saving_once(service, form.id):
                    return await _save(visit, form, reading)
            case "try":
                await _try_out(visit, form)
            case "json":
                form.json_text = form.as_json
            case "fields":
                form.leave_json(form.read_json(service.clock()), service.clock())
            case "latest":
                await saving.load_latest(service, visit.actor, form)
            case command:
                id, _, verb = command.partition(" ")
                for group in drawn.walk():
                    if isinstance(group, Group) and group.id == id and verb in group.commands:
                        group.commands[verb]()
    except Refused as refused:
        problems = list(refused.problems)
    except DaybookError as error:
        problems = [Problem(field=getattr(error, "field", None) or "", message=str(error))]
        stale = isinstance(error, Stale) and visit["do"] == "save" and form.purpose != "create"
    return visit.part(f"{TEMPLATE}#form", **await _values(visit, form, problems, stale=stale, focus=focus))


async def summarise(visit: Visit) -> Response:
    form, _ = await _gathered(visit)
    return visit.part(f"{TEMPLATE}#summary", summary=_summary(visit, form))


async def follow(visit: Visit) -> Response:
    service, place = visit.service, _place(visit, visit["form"])

    async def stamp() -> object:
        return await trials.busy(service, visit.actor), await browser_chat.latest(service, place)

    return live.stream(
        visit, TEMPLATE, live.Part("trial", partial(_trial, form=visit["form"]), stamp), every=0.3
    )


async def suggest(visit: Visit) -> Response:
    """What completes an input, or an "@" or a "#" in an instruction."""
    source, query = visit["source"], visit["q"]
    menus = {"@": ("files", "folders", "connectors"), "#": ("channels",)}.get(source, (source,))
    if not set(menus) <= options.SOURCES.keys():
        raise NotFound("There is no such menu.")
    found = [
        {"label": label, "value": meant, "field": menu, "text": words_for(meant, "#" * (menu == "channels"))}
        for menu in menus
        for label, meant in (await options.choices(visit.service, visit.actor, menu, query))[:SUGGESTED]
        if meant is not None
    ]
    return JSONResponse(found)


async def _page(visit: Visit, form: FormState, problems: Sequence[Problem] = ()) -> Response:
    values = await _values(visit, form, problems)
    return visit.page(TEMPLATE, **values, summary=_summary(visit, form), **await _trial(visit, form.id))


async def _values(
    visit: Visit, form: FormState, problems: Sequence[Problem], *, stale: bool = False, focus: str = ""
) -> dict[str, Any]:
    drawn = sheet(form, visit.service.catalogue)
    elsewhere = [problem.message for problem in problems if not _mark(drawn.controls, problem, form)]
    faulty = next((one.name for one in drawn.controls if one.fault), None)
    return {
        "form": form,
        "sheet": drawn,
        "state": await forms.keep(visit.service, visit.actor, form.model_dump_json()),
        "refused": bool(problems),
        "elsewhere": elsewhere,
        "stale": stale,
        "focus": (faulty or "refusal") if problems else focus,
    }


def _mark(controls: list[Control], problem: Problem, form: FormState) -> bool:
    """Put a problem beside its field, or else beside the first field of the part that it is about."""
    path = f"{problem.field}."
    inside = [one for one in controls if problem.field and one.name.startswith(path)]
    fitting = [one for one in controls if path.startswith(f"{one.name}.")] or inside[
        problem.field == "schedule" :
    ]
    if form.json_text is not None and problem.field:
        fitting = controls
        named = problem.message.startswith(problem.field)
        problem = problem if named else problem.but(message=f"{problem.field}: {problem.message}")
    for control in fitting[:1]:
        control.fault = f"{control.fault} {problem.message}".strip()
    return bool(fitting)


async def _gathered(visit: Visit) -> tuple[FormState, Group]:
    """The form's state, with whatever has been touched since it was drawn, and the controls that it had then."""
    form = FormState.model_validate_json(await forms.kept(visit.service, visit.actor, visit["state"]))
    drawn = sheet(form, visit.service.catalogue)
    for control in sorted(drawn.controls, key=lambda one: one.redraws):
        given = visit.form.getlist(control.name)
        entered = [one.replace("\r\n", "\n") for one in given if one and isinstance(one, str)]
        if entered != control.shown:
            control.take(entered)
    return form, drawn


def _read(visit: Visit, form: FormState) -> Reading:
    return form.read_json(visit.service.clock()) or form.read(visit.service.clock())


async def _save(visit: Visit, form: FormState, reading: Reading) -> Response:
    saved = await saving.save(visit.service, visit.actor, form, reading, in_browser(visit.actor))
    if not isinstance(saved, Draft):
        notice = " ".join([f"{saved_card(saved).status}.", *reading.assumed])
        return visit.done(notice, to=url("/automations/{}", saved.id))
    if form.purpose != "draft":
        return visit.done(offered_card(saved), to=url("/drafts/{}", saved.id))
    place, to = saved.places[0], url("/drafts/{}", saved.id)
    if place.kind == "web" and place.person == visit.actor:  # back to the chat that has its card
        to = url("/notebooks/{}/chat", place.id.partition("/")[2]) if place.name else "/"
    return visit.done("The draft is changed. It still has to be approved.", to=to)


def _place(visit: Visit, form: str) -> Place:
    return in_browser(visit.actor, f"form-{form}")


async def _try_out(visit: Visit, form: FormState) -> None:
    service, reading, place = visit.service, _read(visit, form), _place(visit, form.id)
    if reading.spec.check:
        await check_trials.start(service, visit.actor, reading.spec, place)
    else:
        draft = await approval.prepare(service, visit.actor, saving.proposal_of(form, reading), place)
        await previews.start(service, visit.member, draft, place)


async def _trial(visit: Visit, form: str) -> dict[str, Any]:
    busy = await trials.busy(visit.service, visit.actor)
    shown = [] if busy else await browser_chat.read(visit.service, _place(visit, form))
    return {"trying": busy, "outcome": shown[-1].card if shown else None}


def _summary(visit: Visit, form: FormState) -> list[Row]:
    """Of what has been entered so far. Names in it are looked up only on saving."""
    form, now = form.model_copy(deep=True), visit.service.clock()
    if form.json_text is None:
        steps = [(form.data["check"], "goal")] if form.data.get("check") else []
        for part, key in [
            (form.data, "name"),
            *steps,
            *((one, "instruction") for one in form.data.get("tasks", ())),
        ]:
            part[key] = (part.get(key) or "").strip() or UNWRITTEN
    rows, when = [], schedules.Reading(None)
    try:
        when = form.schedule(now) if form.json_text is None else when
        reading = _read(visit, form)
        rows, when = spec_rows(reading.spec), schedules.Reading(reading.spec.schedule, reading.assumed)
    except Invalid as error:
        rows.append(Row(label="Not ready yet", text=str(error), warning=True))
    if when.schedule:
        schedule = when.schedule if not form.rescheduled else schedules.anchored(when.schedule, now, None)
        firings = [moment(at, schedule.tzinfo) for at in schedules.upcoming(schedule, now, FIRINGS_SHOWN)]
        rows.append(Row(label="Next runs", text="\n".join(firings) or "None", warning=not firings))
    return rows + ([Row(label="Assumed", text="\n".join(when.assumed), warning=True)] if when.assumed else [])


ROUTES = [
    get("/automations/new", create),
    get("/automations/{id}/edit", edit),
    get("/drafts/{id}/edit", edit_draft),
    post("/form", act),
    post("/form/summary", summarise),
    get("/form/live", follow),
    get("/options", suggest),
]
