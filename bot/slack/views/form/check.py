"""A data check's part of the form. One rule or query is unfolded at a time, as with tasks."""

from automations.model.definition.check import MAX_RULES, Check, Query, Rule
from automations.model.definition.fields import MAX_LISTED, described
from automations.model.definition.spec import Spec
from bot.slack.views.elements import DIVIDER, actions, button, context, header, literal, section
from bot.slack.views.form.controls import Fields, Item, Sheet
from bot.slack.views.form.state import Form

MAX_SPARE = 5  # with the first input, room for the longest report instructions
LONG_SQL = 15_000  # characters; its inputs then leave no room in the form's 100 blocks for the other queries
_RULE_FIELDS = ("sql", "comparison", "limit", "format", "unit", "decimals")
_KINDS = {"rules": MAX_RULES, "queries": MAX_LISTED}


def check(sheet: Sheet) -> list[Item]:
    form = sheet.form
    fields = Fields(form.data["check"], "check.")
    goal, datasets, *others = described(Check)
    return [
        header(described(Spec)["check"].label),
        *fields.of(Check, goal, datasets, spare=min(form.spare, 2)),
        context(described(Check)["rules"].help),
        *_listed(form, "rules"),
        *_listed(form, "queries"),
        *fields.of(Check, *others, spare=form.spare),
        *actions(
            button("Test", "form:test"),
            button("More room to write", "form:room") if form.spare < MAX_SPARE else None,
        ),
    ]


def rearrange(form: Form, command: str) -> None:
    """`command` is a verb, a kind and a position."""
    verb, kind, position = command.split()
    every = form.data["check"][kind]
    form.spare, form.query = 0, f"{kind}.{position}"
    if verb == "add":
        every.append({"name": "", "sql": "", **({"comparison": ">", "limit": 0} if kind == "rules" else {})})
    elif verb == "remove":
        del every[int(position)]
    if verb in ("remove", "close"):
        form.query = ""


def _crowded(form: Form) -> bool:
    check = form.data["check"]
    entries = {f"{kind}.{index}": entry for kind in _KINDS for index, entry in enumerate(check[kind])}
    return form.query in entries and len(entries[form.query]["sql"]) > LONG_SQL


def _listed(form: Form, kind: str) -> list[Item]:
    every, noun, most = form.data["check"][kind], described(Check)[kind].label, _KINDS[kind]
    items: list[Item] = []
    for index, entry in enumerate(every):
        title = f"*{noun} {index + 1}*"
        if form.query != f"{kind}.{index}":
            if _crowded(form):
                continue
            words = literal(entry["name"]) or "_Not named yet_"
            items.append(section(f"{title}  {words}", button("Edit", "form:query", f"open {kind} {index}")))
            continue
        fields = Fields(entry, f"check.{kind}.{index}.")
        items += [
            section(title, button("Remove", "form:query", f"remove {kind} {index}")),
            fields.line("name", f"{noun} name", example=described(Rule)["name"].example, optional=False),
            *fields.of(Rule if kind == "rules" else Query, *_RULE_FIELDS, spare=min(form.spare, 2)),
        ]
        items += [*actions(button("Fold it away", "form:query", f"close {kind} {index}")), DIVIDER]
    add = button(f"Add a {noun.lower()}", "form:query", f"add {kind} {len(every)}")
    return [*items, *actions(add if len(every) < most else None)]
