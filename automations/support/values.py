"""The frozen value that every record is made of."""

import secrets
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, WithJsonSchema

from automations.support.numbers import Number, parsed, spelled

# A number in a record. A `Decimal` is stored as text, since JSON's readers would round it.
Exact = Annotated[
    Number,
    PlainValidator(parsed),
    PlainSerializer(lambda one: spelled(one) if isinstance(one, Decimal) else one, when_used="json"),
    WithJsonSchema({"type": ["number", "string"]}),
]


class Frozen(BaseModel):
    # Validators are built on first use: a command pays only for the records that it touches.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def but(self, **changes: Any) -> Self:
        """A copy with some fields replaced. The new values are trusted, not validated."""
        if unknown := changes.keys() - type(self).__pydantic_fields__.keys():
            raise TypeError(f"{type(self).__name__} has no field called {', '.join(sorted(unknown))}")
        return self.model_copy(update=changes)


class Record(Frozen):
    """A value that is stored under its id. `stored_as` names its kind in keys, so a class can be renamed."""

    stored_as: ClassVar[str]

    id: str

    def __init_subclass__(cls, *, stored_as: str, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.stored_as = stored_as


def build_validators(kind: type[Frozen] = Frozen) -> None:
    """For a process that keeps running, so that its first piece of work does not wait for them."""
    for one in kind.__subclasses__():
        one.model_rebuild()
        build_validators(one)


def new_id() -> str:
    return secrets.token_hex(6)


def unset(value: object) -> bool:
    """For a field's `exclude_if`, which leaves it out of the JSON. So is `falsy`."""
    return value is None


def falsy(value: object) -> bool:
    return not value
