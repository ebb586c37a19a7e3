"""From a form's state to its view, and from what was entered in that view back to the state."""

from collections.abc import Sequence
from typing import Any

from automations.drafts import forms
from automations.model.definition.drafts import Problem
from automations.store.context import Service
from bot.slack.markdown import Block
from bot.slack.views import options
from bot.slack.views.elements import TEXT_SIZE, context, entries, field, literal, modal, warning
from bot.slack.views.form.controls import Control, Item, Sheet
from bot.slack.views.form.document import document
from bot.slack.views.form.sections import sections_of
from bot.slack.views.form.state import Form
from bot.slack.views.interactions import Interaction

TITLES = {"create": "New automation", "edit": "Edit automation", "draft": "Edit draft"}
CALLBACK = "form"
MAX_MARKED = 8  # faults shown under their fields; each takes one of the view's 100 blocks


async def draw(
    interaction: Interaction, form: Form, problems: Sequence[Problem] = (), top: Sequence[Block] = ()
) -> Block:
    """`form` is left as it is, so that it still matches the view that was submitted."""
    form = form.model_copy(update={"drawing": form.drawing + 1})
    if place(interaction.service, form, problems)[1]:  # the field at fault may be folded away
        form.brief = False
    beside, elsewhere = place(interaction.service, form, problems)
    marked = dict(list(beside.items())[:MAX_MARKED])
    blocks = list(top)
    if problems:
        blocks.append(
            warning(" ".join(["Not saved yet.", *elsewhere, "See the marked fields." if beside else ""]))
        )
    for item in _items(interaction.service, form):
        if not isinstance(item, Control):
            blocks.append(item)
            continue
        block = field(_id(form, item), item.label, item.element, hint=item.hint, optional=item.optional)
        blocks.append(block | {"dispatch_action": True} if item.live else block)
        if fault := marked.get(block["block_id"]):
            blocks.append(context(f"⚠️ *{literal(fault, TEXT_SIZE // 2)}*"))
    key = await forms.keep(interaction.service, interaction.user, form.model_dump_json())
    return modal(TITLES[form.purpose], blocks, submit="Save", callback=CALLBACK, state=key)


async def gather(interaction: Interaction) -> Form:
    """The form's state, with whatever the person has touched since it was drawn."""
    form = Form.model_validate_json(
        await forms.kept(interaction.service, interaction.user, interaction.view["private_metadata"])
    )
    entered = entries(interaction.view)
    for control in _controls(interaction.service, form):
        value = entered.get(_id(form, control), control.shown)
        if _plain(value) == _plain(control.shown):
            continue
        if not (value or control.optional or control.element["type"].endswith("_input")):
            continue  # a picker that has to have a value was cleared, and keeps the one that it had
        if control.picked is not None:
            values = value if isinstance(value, list) else [value] if value else []
            value = [await options.meaning(interaction, one, control.picked) for one in values]
        control.take(value)
    return form


def place(service: Service, form: Form, problems: Sequence[Problem]) -> tuple[dict[str, str], list[str]]:
    """Messages by the id of the input that each is about, and those whose input is not on show."""
    controls = _controls(service, form)
    beside: dict[str, str] = {}
    elsewhere = []
    for problem in problems:
        task = task_of(problem)
        # The one rule about a task as a whole is that its sources are within what it can use.
        path = f"{problem.field}.can_use." if problem.field == f"tasks.{task}" else f"{problem.field}."
        about = next((one for one in controls if path.startswith(f"{one.path.partition('/')[0]}.")), None)
        if about := about or (controls[0] if form.json_text is not None else None):
            words = problem.message
            if form.json_text is not None and problem.field:
                words = f"{problem.field}: {words}"
            beside[_id(form, about)] = f"{beside.get(_id(form, about), '')} {words}".strip()
        else:
            elsewhere.append(problem.message if task is None else f"Task {task + 1}: {problem.message}")
    return beside, elsewhere


def task_of(problem: Problem) -> int | None:
    kind, _, rest = problem.field.partition(".")
    return int(rest.partition(".")[0]) if kind == "tasks" and rest else None


def uploaded(interaction: Interaction, form: Form, path: str) -> list[str]:
    return list(entries(interaction.view).get(f"{path}@{form.drawing}") or [])


def _items(service: Service, form: Form) -> list[Item]:
    sheet = Sheet(form, service.catalogue, service.clock())
    sections = sections_of(form) if form.json_text is None else [document]
    return [item for section in sections for item in section(sheet)]


def _controls(service: Service, form: Form) -> list[Control]:
    return [item for item in _items(service, form) if isinstance(item, Control)]


def _id(form: Form, control: Control) -> str:
    return f"{control.path}@{form.drawing}"


def _plain(value: Any) -> Any:
    """A value without the differences that Slack may make by itself."""
    return sorted(value) if isinstance(value, list) else (value or "").strip()
