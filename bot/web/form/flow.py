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
from bot.web.page_requests import PageRequest, get, post
from bot.web.rendering import url

TEMPLATE = "form.html"
SUGGESTED = 8
UNWRITTEN = "…"  # stands in the summary for a name or an instruction that is still empty


async def create(request: PageRequest) -> Response:
    request.member.require("ask")
    return await _page(request, FormState.blank(request.member, as_check=request["kind"] == "check"))


async def edit(request: PageRequest) -> Response:
    await saving.load_latest(
        request.service, request.actor, form := FormState.unfilled("edit", request["id"])
    )
    return await _page(request, form)


async def edit_draft(request: PageRequest) -> Response:
    latest = await drafting.find(request.service, request.member, request["id"])
    _, draft = await approval.open_draft(request.service, request.actor, latest.id, latest.revision, "edit")
    (form := FormState.unfilled("draft", draft.id)).fill(draft, request.service.clock())
    return await _page(request, form, draft.problems)


async def act(request: PageRequest) -> Response:
    """Take in what has been entered, do what the button asks, and draw the form again unless it is saved."""
    service, (form, drawn) = request.service, await _gathered(request)
    problems, stale, focus = list[Problem](), False, request["changed"] or request["do"]
    try:
        match request["do"]:
            case "save":
                reading = _read(request, form)
                async with forms.saving_once(service, form.id):
                    return await _save(request, form, reading)
            case "try":
                await _try_out(request, form)
            case "json":
                form.json_text = form.as_json
            case "fields":
                form.leave_json(form.read_json(service.clock()), service.clock())
            case "latest":
                await saving.load_latest(service, request.actor, form)
            case command:
                id, _, verb = command.partition(" ")
                for group in drawn.walk():
                    if isinstance(group, Group) and group.id == id and verb in group.commands:
                        group.commands[verb]()
    except Refused as refused:
        problems = list(refused.problems)
    except DaybookError as error:
        problems = [Problem(field=getattr(error, "field", None) or "", message=str(error))]
        stale = isinstance(error, Stale) and request["do"] == "save" and form.purpose != "create"
    return request.part(
        f"{TEMPLATE}#form", **await _values(request, form, problems, stale=stale, focus=focus)
    )


async def summarise(request: PageRequest) -> Response:
    form, _ = await _gathered(request)
    return request.part(f"{TEMPLATE}#summary", summary=_summary(request, form))


async def follow(request: PageRequest) -> Response:
    service, place = request.service, _place(request, request["form"])

    async def stamp() -> object:
        return await trials.busy(service, request.actor), await browser_chat.latest(service, place)

    return live.stream(
        request, TEMPLATE, live.Part("trial", partial(_trial, form=request["form"]), stamp), every=0.3
    )


async def suggest(request: PageRequest) -> Response:
    """What completes an input, or an "@" or a "#" in an instruction."""
    source, query = request["source"], request["q"]
    menus = {"@": ("files", "folders", "connectors"), "#": ("channels",)}.get(source, (source,))
    if not set(menus) <= options.SOURCES.keys():
        raise NotFound("There is no such menu.")
    found = [
        {"label": label, "value": meant, "field": menu, "text": words_for(meant, "#" * (menu == "channels"))}
        for menu in menus
        for label, meant in (await options.choices(request.service, request.actor, menu, query))[:SUGGESTED]
        if meant is not None
    ]
    return JSONResponse(found)


async def _page(request: PageRequest, form: FormState, problems: Sequence[Problem] = ()) -> Response:
    values = await _values(request, form, problems)
    return request.page(TEMPLATE, **values, summary=_summary(request, form), **await _trial(request, form.id))


async def _values(
    request: PageRequest,
    form: FormState,
    problems: Sequence[Problem],
    *,
    stale: bool = False,
    focus: str = "",
) -> dict[str, Any]:
    drawn = sheet(form, request.service.catalogue)
    elsewhere = [problem.message for problem in problems if not _mark(drawn.controls, problem, form)]
    faulty = next((one.name for one in drawn.controls if one.fault), None)
    return {
        "form": form,
        "sheet": drawn,
        "state": await forms.keep(request.service, request.actor, form.model_dump_json()),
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


async def _gathered(request: PageRequest) -> tuple[FormState, Group]:
    """The form's state, with whatever has been touched since it was drawn, and the controls that it had then."""
    form = FormState.model_validate_json(await forms.kept(request.service, request.actor, request["state"]))
    drawn = sheet(form, request.service.catalogue)
    for control in sorted(drawn.controls, key=lambda one: one.redraws):
        given = request.form.getlist(control.name)
        entered = [one.replace("\r\n", "\n") for one in given if one and isinstance(one, str)]
        if entered != control.shown:
            control.take(entered)
    return form, drawn


def _read(request: PageRequest, form: FormState) -> Reading:
    return form.read_json(request.service.clock()) or form.read(request.service.clock())


async def _save(request: PageRequest, form: FormState, reading: Reading) -> Response:
    saved = await saving.save(request.service, request.actor, form, reading, in_browser(request.actor))
    if not isinstance(saved, Draft):
        notice = " ".join([f"{saved_card(saved).status}.", *reading.assumed])
        return request.done(notice, to=url("/automations/{}", saved.id))
    if form.purpose != "draft":
        return request.done(offered_card(saved), to=url("/drafts/{}", saved.id))
    place, to = saved.places[0], url("/drafts/{}", saved.id)
    if place.kind == "web" and place.person == request.actor:  # back to the chat that has its card
        to = url("/notebooks/{}/chat", place.id.partition("/")[2]) if place.name else "/"
    return request.done("The draft is changed. It still has to be approved.", to=to)


def _place(request: PageRequest, form: str) -> Place:
    return in_browser(request.actor, f"form-{form}")


async def _try_out(request: PageRequest, form: FormState) -> None:
    service, reading, place = request.service, _read(request, form), _place(request, form.id)
    if reading.spec.check:
        await check_trials.start(service, request.actor, reading.spec, place)
    else:
        draft = await approval.prepare(service, request.actor, saving.proposal_of(form, reading), place)
        await previews.start(service, request.member, draft, place)


async def _trial(request: PageRequest, form: str) -> dict[str, Any]:
    busy = await trials.busy(request.service, request.actor)
    shown = [] if busy else await browser_chat.read(request.service, _place(request, form))
    return {"trying": busy, "outcome": shown[-1].card if shown else None}


def _summary(request: PageRequest, form: FormState) -> list[Row]:
    """Of what has been entered so far. Names in it are looked up only on saving."""
    form, now = form.model_copy(deep=True), request.service.clock()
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
        reading = _read(request, form)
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
