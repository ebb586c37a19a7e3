"""Opening the form, answering its buttons, and saving it."""

from collections.abc import Sequence

from automations.automation import Automation
from automations.cards.card import Card
from automations.cards.checks import today_rows
from automations.cards.controls import offered_card, saved_card
from automations.drafts import Draft, Problem
from automations.errors import DaybookError, Invalid, Stale
from automations.service import actions, approval, browsing, check_trials, drafting, forms, members
from automations.service.approval import Refused
from automations.service.drafting import Proposal
from automations.spec import CHECK_AT, Check, Reading, Spec, Task
from bot.slack.blocks import card_blocks
from bot.slack.markdown import Block
from bot.slack.views.elements import button, context, literal, modal, section, warning
from bot.slack.views.form import check, document, drawing, tasks
from bot.slack.views.form.drawing import TITLES, draw
from bot.slack.views.form.state import Form
from bot.slack.views.form.timing import Timing
from bot.slack.views.visits import Outcome, Visit


async def create(visit: Visit, *, as_check: bool = False) -> None:
    async def build() -> Block:
        member = await members.allowed(visit.service, visit.user, "ask")
        defaults = Spec(name="-", tasks=(Task(instruction="-"),)).model_dump(mode="json")
        to_me = {"kind": "dm", "id": member.id, "name": member.name}
        data = {**defaults, "name": "", "tasks": [tasks.blank()], "destinations": [to_me]}
        timing = Timing(zone=member.timezone)
        if as_check:
            defaults = Spec(name="-", check=Check(goal="-")).written()
            data = {**defaults, "name": "", "check": check.blank(), "destinations": [to_me]}
            timing = Timing(zone=member.timezone, repeat="day", time=CHECK_AT)
        form = Form(purpose="create", data=data, timing=timing, origin=visit.route)
        return await draw(visit, form)

    await visit.open(TITLES["create"], build)


async def edit(visit: Visit) -> None:
    async def build() -> Block:
        return await draw(visit, await _latest(visit, _empty(visit, "edit", visit.value)))

    await visit.open(TITLES["edit"], build)


async def edit_draft(visit: Visit) -> None:
    async def build() -> Block:
        id, revision = actions.draft_and_revision(visit.value)
        _, draft = await approval.open_draft(visit.service, visit.user, id, revision, "edit")
        form = _filled(visit, _empty(visit, "draft", id), draft)
        return await draw(visit, form, draft.problems)

    await visit.open(TITLES["draft"], build)


async def act(visit: Visit) -> None:
    """Any click inside the form: take in what has been entered, do what was asked, and draw it again."""
    try:
        form = await drawing.gather(visit)
    except Stale as error:
        await visit.update(_ended(visit, error), visit.view)
        return
    try:
        view = await draw(visit, form, top=await _do(visit, form))
    except Refused as refused:
        _unfold(form, refused.problems)
        view = await draw(visit, form, refused.problems)
    except DaybookError as error:
        view = await draw(visit, form, top=[warning(str(error))])
    await visit.update(view, visit.view)


async def submit(visit: Visit) -> Outcome:
    try:
        form = await drawing.gather(visit)
    except Stale as error:
        return Outcome(_ended(visit, error))
    try:
        reading = await _read_json(visit, form) or form.read(visit.service.clock())
        async with forms.saving_once(visit.service, form.id):
            return await _save(visit, form, reading)
    except Refused as refused:
        return await _refuse(visit, form, refused.problems)
    except Invalid as error:
        return await _refuse(visit, form, [Problem(field="", message=str(error))])
    except DaybookError as error:
        top = warning(str(error))
        if isinstance(error, Stale) and form.purpose != "create":
            question = "What you have entered here is replaced. To keep a copy, use Edit as JSON first."
            top["accessory"] = button("Load the latest", "form:latest", ask=question)
        return Outcome(await draw(visit, form, top=[top]))


async def _do(visit: Visit, form: Form) -> list[Block]:
    """Returns anything that there is to say about it."""
    match visit.argument:
        case "task":
            tasks.rearrange(form, visit.value)
        case "query":
            check.rearrange(form, visit.value)
        case "test":
            draft = await check_trials.start(visit.service, visit.user, form.read(visit.service.clock()).spec)
            return card_blocks(Card(status=check_trials.STARTED, rows=tuple(today_rows(draft.today))), "home")
        case "room":
            form.spare += 1
        case "json":
            form.json_text, form.spare = document.text_of(form), 0
        case "fields":
            if reading := await _read_json(visit, form):
                form.load(reading.spec, visit.service.clock())
                form.assumed = reading.assumed
            form.json_text, form.spare = None, 0
        case "download":
            return [
                context(literal(await visit.send_file("automation.json", (form.json_text or "").encode())))
            ]
        case "latest":
            await _latest(visit, form)
    return []


async def _read_json(visit: Visit, form: Form) -> Reading | None:
    """None unless the spec has been changed as JSON."""
    now = visit.service.clock()
    for file in drawing.uploaded(visit, form, document.FILE):
        content = await visit.service.slack.download(file, max_bytes=document.MAX_FILE_BYTES)
        return document.read(form, content, now)
    if form.json_text is None or form.json_text == document.text_of(form):
        return None
    return document.read(form, form.json_text, now)


async def _save(visit: Visit, form: Form, reading: Reading) -> Outcome:
    service, origin = visit.service, form.origin
    if form.purpose == "draft":
        await approval.edit(
            service, visit.user, form.subject, form.version, Proposal(reading.spec, reading.assumed)
        )
        return Outcome(home=origin, notice="The draft is changed. It still has to be approved.")
    proposal = Proposal(
        reading.spec, reading.assumed, target=form.subject or None, version=form.version or None
    )
    saved = await approval.submit(service, visit.user, proposal)
    if isinstance(saved, Draft):
        return Outcome(
            modal("Sent for approval", [section(literal(offered_card(saved).status, 1_000))]), home=origin
        )
    notice = " ".join([f"{saved_card(saved).status}.", *reading.assumed])
    return Outcome(home=origin and origin.to("automation", saved.id), notice=notice)


async def _refuse(visit: Visit, form: Form, problems: Sequence[Problem]) -> Outcome:
    beside, elsewhere = drawing.place(visit.service, form, problems)
    faulty = [task for problem in problems if (task := drawing.task_of(problem)) is not None]
    if faulty and form.task not in faulty and form.json_text is None:
        form.task, form.spare = faulty[0], 0
    _unfold(form, problems)
    return Outcome(await draw(visit, form, problems), None if elsewhere else beside)


def _unfold(form: Form, problems: Sequence[Problem]) -> None:
    """Show a rule or a starting query that is at fault."""
    paths = (problem.field.split(".") for problem in problems if problem.field.startswith("check."))
    faulty = [".".join(path[1:3]) for path in paths if path[3:]]
    if faulty and form.query not in faulty and form.json_text is None:
        form.query, form.spare = faulty[0], 0


def _empty(visit: Visit, purpose: str, subject: str) -> Form:
    origin = visit.route if visit.view.get("type") == "home" else None
    fields: dict[str, object] = {
        "purpose": purpose,
        "subject": subject,
        "origin": origin,
        "data": {},
        "timing": Timing(zone="UTC"),
    }
    return Form.model_validate(fields)


async def _latest(visit: Visit, form: Form) -> Form:
    if form.purpose == "edit":
        return _filled(visit, form, await browsing.automation(visit.service, visit.user, form.subject))
    member = await members.allowed(visit.service, visit.user, "ask")
    return _filled(visit, form, await drafting.find(visit.service, member, form.subject))


def _filled(visit: Visit, form: Form, source: Automation | Draft) -> Form:
    form.timing.zone, form.json_text = source.timezone, None
    form.load(source.spec, visit.service.clock())
    if isinstance(source, Draft):
        form.version, form.assumed = source.revision, source.assumed
    else:
        form.version = source.version
    return form


def _ended(visit: Visit, error: DaybookError) -> Block:
    return modal(visit.view["title"]["text"], [warning(str(error))])
