"""The frozen value that every record is made of."""

import secrets
from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    # Validators are built on first use: a command pays only for the records that it touches.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def but(self, **changes: Any) -> Self:
        """A copy with some fields replaced. The new values are trusted, not validated."""
        return self.model_copy(update=changes)


class Record(Frozen):
    """A value that is stored under its id."""

    id: str


def build_validators(kind: type[Frozen] = Frozen) -> None:
    """For a process that keeps running, so that its first piece of work does not wait for them."""
    for one in kind.__subclasses__():
        one.model_rebuild()
        build_validators(one)


def new_id() -> str:
    return secrets.token_hex(6)
