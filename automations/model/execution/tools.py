"""A tool, and the evidence that using tools leaves behind."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from automations.model.execution.results import Named
from automations.model.workspace.connectors import Change
from automations.support.errors import Failure, Invalid

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    """`use` answers with untrusted text. It raises `Invalid` for what the model should be told and may mend."""

    name: str
    description: str
    parameters: dict[str, Any]
    use: Callable[[Arguments], Awaitable[str]]
    offered: bool = True  # otherwise the model is not told of it, and `use` only explains the refusal

    @property
    def schema(self) -> dict[str, Any]:
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        # The Responses API otherwise assumes strict schemas, in which no argument is optional.
        return {"type": "function", "function": {**function, "strict": False}}


def takes(*required: str, **optional: str) -> dict[str, Any]:
    """The JSON Schema of these required strings, and of optional arguments with the types given."""
    types = dict.fromkeys(required, "string") | optional
    properties = {name: {"type": kind} for name, kind in types.items()}
    return {"type": "object", "properties": properties, "required": list(required)}


def text_of(arguments: Arguments, name: str) -> str:
    value = arguments.get(name)
    if not (isinstance(value, str) and value.strip()):
        raise Invalid(f'Give "{name}" as a string.')
    return value.strip()


@dataclass(frozen=True)
class Miss:
    failure: Failure
    matters: bool  # the task named it, so a result without it is incomplete; a search hit is one of many


@dataclass
class Readings:
    """What was and was not read. Only code writes here, so it holds whatever the model goes on to say."""

    read: list[str] = field(default_factory=list)
    named: list[Named] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)
    missed: dict[str, Miss] = field(default_factory=dict)  # by what it was
    refused: list[str] = field(default_factory=list)  # gated tools, by id
    circles: list[str] = field(default_factory=list)  # that what was read is private to
    grounded: bool = False  # something that the task depends on has been read
    outside: bool = False  # the web or a connector has answered
    changes: list[Change] = field(default_factory=list)

    @property
    def acted(self) -> bool:
        return bool(self.changes)

    def add(self, phrase: str, *names: str, channels: int = 0, messages: int = 0) -> None:
        """`names` stand for the phrase where there is little room."""
        self.read.append(phrase)
        self.named += [Named(name=name, channels=channels, messages=messages) for name in names or [phrase]]

    def fell_short(self, phrase: str) -> None:
        self.read.append(phrase)
        self.shortfalls.append(phrase)

    def got(self, source: str, phrase: str, *names: str) -> None:
        names = names or (phrase,)
        if earlier := self.missed.pop(source, None):
            phrase += f" (after an error: {earlier.failure})"
        if phrase not in self.read:
            self.add(phrase, *names)

    def reached(self, source: str, phrase: str, *names: str) -> None:
        self.got(source, phrase, *names)
        self.grounded = self.outside = True

    def miss(self, source: str, failure: Failure, *, matters: bool = True) -> Invalid:
        """Record a failure, and give the error that tells the model about it."""
        self.missed[source] = Miss(failure, matters)
        return Invalid(f"That failed. {failure}")

    @property
    def gaps(self) -> list[str]:
        return [f"{source}. {miss.failure}" for source, miss in self.missed.items()]

    def require_grounds(self) -> None:
        """Raise "could not check" if something could not be read, and nothing else was."""
        if self.missed and not self.grounded:
            failures = [miss.failure for miss in self.missed.values()]
            raise Failure(
                f"Could not check {' '.join(self.gaps)}",
                permanent=all(failure.permanent for failure in failures),
                own=all(failure.own for failure in failures),
            )
