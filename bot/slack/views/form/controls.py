"""The form's inputs. Each shows one part of a dict, and knows how to write what was entered back."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from typing import Any, assert_never

from automations.model.definition.fields import MAX_LISTED, About, described
from automations.model.messaging.places import Ref
from automations.model.workspace.credits import Catalogue
from automations.support.values import Frozen
from bot.slack.markdown import Block, width
from bot.slack.views.elements import TEXT_SIZE, menu, option, plain
from bot.slack.views.form.long_text import pieces_of
from bot.slack.views.form.state import Form

FIELD = "view:form:field"
PER_BOX = "A box takes 3,000."
TOO_MANY = "These are too long to show here. Change them with Edit as JSON."


@dataclass(frozen=True)
class Sheet:
    """What a section is drawn from."""

    form: Form
    catalogue: Catalogue
    now: datetime


@dataclass(frozen=True)
class Control:
    path: str  # the spec's field, as errors name it; "/" and a suffix tell several controls for one apart
    label: str
    element: Block
    shown: Any  # what Slack reports for it when it has not been touched
    take: Callable[[Any], None]
    hint: str = ""
    optional: bool = True
    live: bool = False  # changing it redraws the form
    picked: Sequence[Any] | None = None  # what its first options stand for, if it searches for more


Item = Control | Block
Section = Callable[[Sheet], list[Item]]


@dataclass(frozen=True)
class Fields:
    """Makes controls for the keys of `data`, which sits at `prefix` in the spec."""

    data: dict[str, Any]
    prefix: str = ""

    def of(self, kind: type[Frozen], *names: str, spare: int = 0, required: bool = False) -> list[Item]:
        """Controls for these fields, drawn from their descriptions. Switches that share a label share a control."""
        items: list[Item] = []
        abouts = described(kind)
        for _, group in groupby((name for name in names if name in abouts), lambda name: abouts[name].label):
            name, *others = group
            about, info = abouts[name], kind.model_fields[name]
            if about.input == "switch":
                self.data.setdefault(name, info.default)
                labels = {one: abouts[one].example for one in (name, *others)}
                items.append(replace(self.switches(name, about.label, labels), hint=about.help))
            else:
                items += self._drawn(
                    name, about, info.default, spare, optional=not (required or info.is_required())
                )
        return items

    def _drawn(self, key: str, about: About, default: object, spare: int, *, optional: bool) -> list[Item]:
        label, hint = about.label, about.help
        match about.input:
            case "line" if default is None:
                return [self.optional_line(key, label, example=about.example)]
            case "line":
                return [self.line(key, label, example=about.example, optional=optional)]
            case "text":
                return self.text(
                    key, label, spare=spare, optional=optional, hint=hint and f"{hint} {PER_BOX}"
                )
            case "addresses" | "phrases":
                return [self.lines(key, label, by_word=about.input == "addresses", hint=hint)]
            case "number" if default == 0:
                return [self.count(key, label, hint=hint)]
            case "number":
                return [self.number(key, label, optional=default is None, hint=hint)]
            case "decimal":
                return [self.decimal(key, label, optional=optional, hint=hint)]
            case "choice":
                return [self.choice(key, label, about.choices, hint=hint)]
            case "search":
                return [
                    self.search(
                        key, label, about.options, empty=about.example, many=default == (), optional=optional
                    )
                ]
            case "channel":
                return [self.channel(key, label)]
            case "channels":
                return [self.refs(key, label, "conversations", hint=hint), *self.unfound(key, "#")]
            case "people":
                return [
                    self.refs(key, label, "users", hint=hint),
                    self.groups(key, label),
                    *self.unfound(key, "@"),
                ]
            case "switch" | "own":
                return []
            case _:
                assert_never(about.input)

    def channel(self, key: str, label: str) -> Control:
        id = (self.data.get(key) or {}).get("id") or ""
        element = {
            "type": "conversations_select",
            "action_id": FIELD,
            "placeholder": plain("Choose a channel"),
            "filter": {"include": ["public", "private"]},
            **({"initial_conversation": id} if id else {}),
        }
        return self._control(key, label, element, id, lambda picked: {"id": picked}, optional=False)

    def line(self, key: str, label: str, *, example: str, **options: Any) -> Control:
        value = self.data.get(key) or ""
        element = _text_input(value) | {"placeholder": plain(example)}
        return self._control(key, label, element, value, lambda text: text or "", **options)

    def optional_line(self, key: str, label: str, *, example: str) -> Control:
        shown = self.line(key, label, example=example)
        return self._control(
            key, label, shown.element, shown.shown, lambda text: (text or "").strip() or None
        )

    def text(
        self, key: str, label: str, *, spare: int = 0, optional: bool = True, hint: str = ""
    ) -> list[Item]:
        """As many inputs as the text needs, and `spare` empty ones."""
        pieces = [*pieces_of(self.data.get(key) or ""), *[("\n", "")] * spare]

        def control(index: int) -> Control:
            def take(text: str | None) -> None:
                pieces[index] = pieces[index][0], text or ""
                self.data[key] = "".join(gap + piece for gap, piece in pieces if piece)

            value = pieces[index][1]
            return Control(
                f"{self.prefix}{key}/{index}",
                f"{label}, part {index + 1}" if index else label,
                _text_input(value) | {"multiline": True},
                value,
                take,
                hint="" if index else hint,
                optional=optional or index > 0,
            )

        return [control(index) for index in range(len(pieces))]

    def lines(self, key: str, label: str, *, by_word: bool, **options: Any) -> Control:
        """A list, with an entry to a line. `by_word` is for things that have no spaces in them."""

        def entries(text: str | None) -> list[str]:
            return (
                (text or "").split()
                if by_word
                else [line for line in (text or "").splitlines() if line.strip()]
            )

        value = "\n".join(self.data.get(key) or ())
        if width(value) > TEXT_SIZE:  # it cannot be shown, so it stays as it is
            return Control(f"{self.prefix}{key}", label, _text_input(""), "", lambda _: None, hint=TOO_MANY)
        element = _text_input(value) | {"multiline": True}
        return self._control(key, label, element, value, entries, **options)

    def number(self, key: str, label: str, **options: Any) -> Control:
        value = "" if self.data.get(key) is None else str(self.data[key])
        element = _text_input(value) | {"type": "number_input", "is_decimal_allowed": False}
        return self._control(key, label, element, value, _whole, **options)

    def count(self, key: str, label: str, **options: Any) -> Control:
        """A number for which empty means 0."""
        shown = Fields({key: self.data.get(key) or None}).number(key, label)
        return self._control(
            key, label, shown.element, shown.shown, lambda text: _whole(text) or 0, **options
        )

    def decimal(self, key: str, label: str, **options: Any) -> Control:
        """What was typed is left for validation to read."""
        value = "" if self.data.get(key) is None else str(self.data[key]).removesuffix(".0")
        element = _text_input(value) | {"type": "number_input", "is_decimal_allowed": True}
        return self._control(key, label, element, value, lambda text: text or "", **options)

    def choice(self, key: str, label: str, choices: Mapping[Any, str], **options: Any) -> Control:
        """Options go by their position, because a model's name can be longer than a value."""
        current = self.data.get(key)
        labels = {**choices, current: choices.get(current, f"{current} (not available)")}
        values = list(labels)
        shown = str(values.index(current))
        element = menu("form:field", {str(n): labels[value] for n, value in enumerate(values)}, shown)
        return self._control(
            key, label, element, shown, lambda at: values[int(at)], optional=False, **options
        )

    def switches(self, name: str, label: str, labels: Mapping[str, str]) -> Control:
        def take(ticked: list[str]) -> None:
            self.data.update({key: key in ticked for key in labels})

        on = [key for key in labels if self.data.get(key)]
        return Control(f"{self.prefix}{name}", label, checkboxes(labels, on), on, take)

    def refs(self, key: str, label: str, kind: str, **options: Any) -> Control:
        """Channels ("conversations") or people ("users")."""
        known = {ref["id"]: ref for ref in self.data.get(key, []) if _pickable(ref)}
        lost = [ref for ref in self.data.get(key, []) if not _pickable(ref)]

        def chosen(ids: list[str]) -> list[Any]:
            return [
                *(known.get(id, {"id": id}) for id in ids),
                *(ref for ref in lost if ref in self.data[key]),
            ]

        picker = slack_picker(kind, list(known))
        if kind == "users":  # their limits differ, and saving says if one is passed
            del picker["max_selected_items"]
        return self._control(key, label, picker, list(known), chosen, **options)

    def groups(self, key: str, label: str) -> Control:
        """The user groups in a list of people, which Slack's picker of people cannot hold."""
        held = Fields({key: [ref for ref in self.data.get(key, []) if _is_group(ref)]})
        menu = held.search(key, f"{label}: user groups", "groups", empty="Choose user groups", many=True)

        def take(chosen: list[Any]) -> None:
            menu.take(chosen)
            self.data[key] = [*(ref for ref in self.data.get(key, []) if not _is_group(ref)), *held.data[key]]

        return replace(menu, path=f"{self.prefix}{key}/groups", take=take)

    def leftovers(
        self, key: str, label: str, items: Sequence[Any], words: Callable[[Any], str]
    ) -> list[Item]:
        """Entries of a list that no picker can show. They stay unless they are taken off."""
        if not items:
            return []
        options = [option(words(item), str(n)) for n, item in enumerate(items)]
        element = {
            "type": "multi_static_select",
            "action_id": FIELD,
            "options": options,
            "initial_options": options,
        }

        def take(values: list[str]) -> None:
            gone = [item for n, item in enumerate(items) if str(n) not in values]
            self.data[key] = [item for item in self.data[key] if item not in gone]

        return [Control(f"{self.prefix}{key}/rest", label, element, [one["value"] for one in options], take)]

    def unfound(self, key: str, mark: str) -> list[Item]:
        lost = [ref for ref in self.data.get(key, []) if not ref.get("id")]
        return self.leftovers(key, "Not found", lost, lambda ref: f"{mark}{ref['name']}")

    def search(
        self, key: str, label: str, source: str, *, empty: str, many: bool = False, **options: Any
    ) -> Control:
        """A menu that `options.py` fills from `source` as the person types."""
        current = self.data.get(key)
        picked = list(current or []) if many else [current] if current else []
        initial = [
            option(item["name"] if isinstance(item, dict) else item, f"#{n}") for n, item in enumerate(picked)
        ]
        element: Block = {
            "type": "multi_external_select" if many else "external_select",
            "action_id": f"view:options:{source}",
            "placeholder": plain(empty),
            "min_query_length": 0,
        }
        if initial:
            element |= {"initial_options": initial} if many else {"initial_option": initial[0]}

        def chosen(items: list[Any]) -> Any:
            unique = [item for n, item in enumerate(items) if item not in items[:n]]
            return unique if many else next(iter(items), None)

        values = [one["value"] for one in initial]
        return self._control(
            key, label, element, values if many else "".join(values), chosen, picked=picked, **options
        )

    def _control(
        self, key: str, label: str, element: Block, shown: Any, read: Callable[[Any], Any], **options: Any
    ) -> Control:
        def take(entry: Any) -> None:
            self.data[key] = read(entry)

        return Control(f"{self.prefix}{key}", label, element, shown, take, **options)


def checkboxes(labels: Mapping[str, str], ticked: Sequence[str]) -> Block:
    options = [option(label, value) for value, label in labels.items()]
    initial = [one for one in options if one["value"] in ticked]
    element = {"type": "checkboxes", "action_id": FIELD, "options": options}
    return element | ({"initial_options": initial} if initial else {})


def slack_picker(kind: str, ids: list[str]) -> Block:
    element: Block = {
        "type": f"multi_{kind}_select",
        "action_id": FIELD,
        "max_selected_items": MAX_LISTED,
        "placeholder": plain("Choose people" if kind == "users" else "Choose channels"),
    }
    if kind == "conversations":
        element["filter"] = {"include": ["public", "private"]}
    return element | ({f"initial_{kind}": ids} if ids else {})


def _pickable(ref: dict[str, str]) -> bool:
    """Slack's pickers cannot show a user group, or a name that was never found."""
    return bool(ref.get("id")) and not _is_group(ref)


def _is_group(ref: dict[str, str]) -> bool:
    return bool(ref.get("id")) and Ref(id=ref["id"]).is_group


def _text_input(value: str) -> Block:
    return {"type": "plain_text_input", "action_id": FIELD, **({"initial_value": value} if value else {})}


def _whole(text: str | None) -> int | str | None:
    """Anything but a number is left for validation to refuse."""
    return int(text) if text and re.fullmatch(r"\d{1,9}", text) else text or None
