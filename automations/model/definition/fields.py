"""What the fields of a spec share: their types and limits, and the description that forms and cards draw on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
)

from automations.model.messaging.places import MAX_NAME
from automations.model.workspace.web import addresses, sites
from automations.support.values import Frozen

MAX_INSTRUCTION = 8_000
MAX_LISTED = 20  # channels, destinations, mentions or tags: an approver has to read them all
MAX_TAG = 50
MAX_TIMEOUT = 86_400
MAX_RETRIES = 10
MAX_CONDITION = 500
MAX_ADDRESS = 2_000  # what browsers and servers commonly take

Input = Literal[
    "line",
    "text",
    "addresses",  # of web pages or feeds, one to a line
    "phrases",  # one to a line
    "number",
    "decimal",
    "switch",
    "choice",
    "search",  # among the things that `options` names
    "channel",
    "channels",
    "people",
    "own",  # each form has a part of its own for it
]


@dataclass(frozen=True)
class About:
    """A field's one description. It goes in the field's `Annotated`."""

    label: str
    input: Input
    help: str = ""
    example: str = ""  # shown while it is empty; for a switch, what being on means
    basic: bool = False  # a form always shows it, and may fold the others away
    choices: Mapping[Any, str] = field(default_factory=dict)
    options: str = ""
    # It names something to read, and its kind in `automations.sources` puts it on the card.
    source: bool = False
    card: str | None = None  # the label of its row, which a card has whenever it is not at its default
    card_text: str = "{}"
    detail: bool = False  # its row waits behind Details: see `Row.detail`


def described(kind: type[Frozen]) -> dict[str, About]:
    """By field, in the order in which they are declared."""
    return {
        name: about
        for name, info in kind.model_fields.items()
        for about in info.metadata
        if isinstance(about, About)
    }


def is_default(value: Frozen, name: str) -> bool:
    return bool(getattr(value, name) == type(value).model_fields[name].default)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):  # pydantic would take `true` for 1
        raise ValueError("must be a whole number")
    return value


def _address(text: str) -> str:
    found = addresses(text) or sites(text)
    if len(text.split()) != 1 or not found:
        raise ValueError('must be the address of a page, such as "https://example.com/pricing"')
    return text if text.startswith(found[0]) else found[0]


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME),
    AfterValidator(_one_line),
]
Tag = Annotated[Name, Field(max_length=MAX_TAG)]
Condition = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_CONDITION),
    AfterValidator(_one_line),
]
Address = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=MAX_ADDRESS), AfterValidator(_address)
]
Whole = Annotated[int, BeforeValidator(_not_a_switch)]
Timeout = Annotated[Whole, Field(ge=1, le=MAX_TIMEOUT)]
Retries = Annotated[Whole, Field(ge=0, le=MAX_RETRIES)]

Instruction = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_INSTRUCTION)
]
SaveTo = Annotated[
    Name | None,
    About(
        "Save results to notebook",
        "search",
        example="Don't save",
        options="saving",
        basic=True,
        card="Saves to",
        card_text="The {} notebook, as a dated note",
    ),
]
