"""The part of a task that puts its instruction to people."""

from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from automations.model.definition.fields import MAX_LISTED, About, Condition, Whole
from automations.model.messaging.places import Ref
from automations.support.values import Frozen

MAX_ASKED = 1_000  # two minutes of Slack's allowance for posts
MAX_MINUTES = 60 * 24 * 7


class Ask(Frozen):
    people: Annotated[tuple[Ref, ...], About("People to ask", "people", basic=True)] = Field(
        (), max_length=MAX_ASKED
    )
    channels: Annotated[
        tuple[Ref, ...],
        About("Also ask the members of", "channels", "Whoever is in them at each run.", basic=True),
    ] = Field((), max_length=MAX_LISTED)
    minutes: Annotated[
        Whole, About("Minutes to answer", "number", "The summary is written after that.", basic=True)
    ] = Field(60, ge=1, le=MAX_MINUTES)
    local_time: Annotated[
        bool, About("Asking", "switch", example="At the scheduled time in each person's own time zone")
    ] = False
    nudge: Annotated[bool, About("Asking", "switch", example="Remind those who have not answered, once")] = (
        True
    )
    report: Annotated[
        Condition | None, About("What to make of the answers", "line", example="A summary, person by person")
    ] = None

    @model_validator(mode="before")
    @classmethod
    def _channels_among_people(cls, value: Any) -> Any:
        """ "#eng" may be written among the people."""
        people = value.get("people") if isinstance(value, dict) else None
        if not (isinstance(people, list) and isinstance(listed := value.get("channels", []), list)):
            return value
        channels = [one for one in people if isinstance(one, str) and one.startswith("#")]
        others = [one for one in people if one not in channels]
        return {**value, "people": others, "channels": [*listed, *channels]}

    @model_validator(mode="after")
    def _names_somebody(self) -> Self:
        if not (self.people or self.channels):
            raise ValueError("say whom to ask: people, a user group, or a channel's members")
        return self

    @property
    def wait(self) -> timedelta:
        return timedelta(minutes=self.minutes)

    @property
    def words(self) -> str:
        return ", ".join(
            [*(one.words for one in self.people), *(f"everyone in #{one.label}" for one in self.channels)]
        )
