"""The form's inputs, drawn from the fields' descriptions. Each knows how to write what was entered back."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from automations.model.definition.fields import MAX_LISTED, About, described
from automations.model.messaging.places import Place
from automations.support.values import Frozen

Json = dict[str, Any]
Widget = Literal["line", "text", "code", "number", "time", "switch", "choice", "checks", "chips"]
_MARKS = {"channels": "#", "channel": "#", "people": "@"}


@dataclass
class Control:
    name: str  # the spec's field, as errors name it
    about: About
    widget: Widget
    shown: list[str]  # what a browser sends for it when it has not been touched
    take: Callable[[list[str]], None]
    # Labels by value; for chips, of those that it has.
    choices: Mapping[str, str] = field(default_factory=dict)
    options: str = ""  # the menu that completes it
    redraws: bool = False
    mentions: str | None = None  # the path of the task whose sources "@" and "#" add to
    is_set: bool = False  # to something else than its default
    fault: str = ""


@dataclass
class Group:
    id: str
    title: str
    items: list["Control | Group"] = field(default_factory=list)
    folded: list["Control | Group"] = field(default_factory=list)
    hint: str = ""
    # Its buttons. Those called "up", "down" and "remove" are in its heading, and any other is under it.
    commands: dict[str, Callable[[], object]] = field(default_factory=dict)

    def walk(self) -> Iterator["Control | Group"]:
        yield self
        for item in (*self.items, *self.folded):
            yield from item.walk() if isinstance(item, Group) else [item]

    @property
    def controls(self) -> list[Control]:
        return [one for one in self.walk() if isinstance(one, Control)]

    @property
    def out_of_sight(self) -> list[Control]:
        return Group("", "", self.folded).controls


Item = Control | Group


@dataclass(frozen=True)
class Fields:
    """Makes controls for the keys of `data`, which sits at `prefix` in the spec."""

    data: Json
    prefix: str = ""

    def group(self, kind: type[Frozen], title: str, names: Iterable[str] | None = None) -> Group:
        """The fields that matter first, and the others folded away."""
        group, abouts = Group(self.prefix, title), described(kind)
        for name in abouts if names is None else names:
            first = abouts[name].basic or kind.model_fields[name].is_required()
            (group.items if first else group.folded).append(self.of(kind, name))
        return group

    def of(self, kind: type[Frozen], key: str) -> Item:
        about, info = described(kind)[key], kind.model_fields[key]
        default = (
            "" if info.is_required() else to_jsonable_python(info.get_default(call_default_factory=True))
        )
        if key not in self.data and not info.is_required():
            self.data[key] = default
        if about.input == "own" and (inner := _inner(info.annotation)):
            if not isinstance(default, list):
                return self._optional(key, inner, about)
            most = next((one.max_length for one in info.metadata if hasattr(one, "max_length")), MAX_LISTED)
            return self.listed(key, about, most, lambda fields, title: fields.group(inner, title))
        control = self._drawn(key, about, default)
        control.is_set = self.data.get(key) != default
        return control

    def _drawn(self, key: str, about: About, default: Any) -> Control:
        match about.input:
            case "search" | "channels" | "people" if isinstance(default, list):
                return self.chips(key, about, "channels" if about.input == "channels" else about.options)
            case "line" | "search":
                return self.line(key, about, empty=default)
            case "channel":
                shown = words_for(self.data.get(key), "#") if self.data.get(key) else ""
                return self._one(
                    key, about, "line", shown, lambda text: text.strip() or None, options="channels"
                )
            case "text":
                widget: Widget = "code" if key == "sql" else "text"
                control = self._one(key, about, widget, self.data.get(key) or "", str)
                control.mentions = self.prefix if key == "instruction" else None
                return control
            case "addresses" | "phrases":
                split = str.split if about.input == "addresses" else _lines
                return self._one(key, about, "text", "\n".join(map(str, self.data.get(key) or ())), split)
            case "number" | "decimal":
                shown = "" if self.data.get(key) is None else str(self.data[key]).removesuffix(".0")
                return self._one(key, about, "number", shown, lambda text: _number(text.strip(), default))
            case "switch":
                return self._one(key, about, "switch", "yes" if self.data.get(key) else "", bool)
            case "choice":
                return self.choice(key, about, about.choices)
            case _:  # a field that this form has no part of its own for
                shown = (
                    ""
                    if self.data.get(key) == default
                    else json.dumps(self.data.get(key), ensure_ascii=False)
                )
                return self._one(
                    key, about, "code", shown, lambda text: _json(text) if text.strip() else default
                )

    def line(self, key: str, about: About, *, empty: Any = "", widget: Widget = "line") -> Control:
        shown = str(self.data.get(key) or "")
        return self._one(key, about, widget, shown, lambda text: text.strip() or empty, options=about.options)

    def choice(self, key: str, about: About, choices: Mapping[Any, str], *, redraws: bool = False) -> Control:
        current = self.data.setdefault(key, next(iter(choices)))
        offered = {**choices, current: choices.get(current, f"{current} (not available)")}
        values = {"" if value is None else str(value): value for value in offered}
        shown = "" if current is None else str(current)
        control = self._one(key, about, "choice", shown, lambda text: values.get(text, current))
        control.choices, control.redraws = {text: offered[value] for text, value in values.items()}, redraws
        return control

    def checks(self, key: str, about: About, choices: Mapping[str, str]) -> Control:
        def take(ticked: list[str]) -> None:
            self.data[key] = [one for one in choices if one in ticked]

        return Control(self.prefix + key, about, "checks", list(self.data[key]), take, choices)

    def chips(self, key: str, about: About, options: str) -> Control:
        """A chip's value is its entry as JSON. What was typed and not picked arrives as plain text."""

        def take(values: list[str]) -> None:
            entries = (_json(one) if one[0] in '{"' else one.strip() for one in values if one.strip())
            self.data[key] = list({json.dumps(one): one for one in entries}.values())

        mark = _MARKS.get(about.input, "")
        chosen = {json.dumps(one): words_for(one, mark) for one in self.data.get(key) or ()}
        return Control(self.prefix + key, about, "chips", list(chosen), take, chosen, options)

    def listed(
        self, key: str, about: About, most: int, draw: Callable[["Fields", str], Group], *, least: int = 0
    ) -> Group:
        """A list of parts that can be added, removed and moved."""
        every, noun = self.data[key], about.label.removesuffix("s")
        whole = Group(self.prefix + key, "", hint=about.help)
        for at, entry in enumerate(every):
            part = draw(Fields(entry, f"{self.prefix}{key}.{at}."), f"{noun} {at + 1}" if every[1:] else noun)
            possible = {"up": at > 0, "down": at < len(every) - 1, "remove": len(every) > least}
            part.commands |= {verb: _moving(every, at, verb) for verb in possible if possible[verb]}
            whole.items.append(part)
        if len(every) < most:
            whole.commands[f"Add a {noun.lower()}"] = lambda: every.append({})
        return whole

    def _optional(self, key: str, kind: type[Frozen], about: About) -> Group:
        if self.data[key] is None:
            adding = {f"Add: {about.label}": lambda: self.data.update({key: {}})}
            return Group(self.prefix + key, "", hint=about.help, commands=dict(adding))
        part = Fields(self.data[key], f"{self.prefix}{key}.").group(kind, about.label)
        part.hint, part.commands["remove"] = about.help, lambda: self.data.update({key: None})
        return part

    def _one(
        self,
        key: str,
        about: About,
        widget: Widget,
        shown: str,
        read: Callable[[str], Any],
        options: str = "",
    ) -> Control:
        def take(values: list[str]) -> None:
            self.data[key] = read(values[0] if values else "")

        return Control(self.prefix + key, about, widget, [shown] if shown else [], take, options=options)


def words_for(entry: Any, mark: str = "") -> str:
    """What a chip says."""
    if not isinstance(entry, dict):
        return str(entry)
    with suppress(ValidationError):
        return Place.model_validate(entry).words
    return f"{mark}{entry.get('name') or entry.get('id')}"


def _inner(annotation: Any) -> type[Frozen] | None:
    """The described value that a field holds one of, or a list of."""
    kinds = (one for one in get_args(annotation) if isinstance(one, type) and issubclass(one, Frozen))
    return next((kind for kind in kinds if described(kind)), None)


def _moving(every: list[Json], at: int, verb: str) -> Callable[[], object]:
    if verb == "remove":
        return lambda: every.pop(at)
    return lambda: every.insert(at + (1 if verb == "down" else -1), every.pop(at))


def _lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]


def _number(text: str, default: Any) -> Any:
    """Anything but a whole number is left for validation to read, or to refuse."""
    return int(text) if re.fullmatch(r"-?[0-9]{1,15}", text) else text or default


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
