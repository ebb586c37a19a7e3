"""What a built-in's file says, and what is kept of it beside the automation that it becomes."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, StrictBool, model_validator

from automations.model.definition.parsing import read_spec
from automations.model.definition.spec import Spec
from automations.model.messaging.places import Place
from automations.model.workspace.members import Action
from automations.support.errors import Invalid
from automations.support.values import Frozen

Surface = Literal["cloud", "device"]
Computed = Literal["health"]

CHANNEL = "$channel"  # stands, in a spec's channels and destinations, for what is chosen when switching it on
UNCHOSEN = Place(kind="channel", name="the-chosen-channel")
ID_PREFIX = "builtin-"  # other automations have hexadecimal ids
FIXED = "It is built in, so it can only be switched on and off. For another version, create your own."


class Declaration(Frozen):
    id: str = Field(pattern=r"^[a-z][a-z0-9-]{0,59}$")
    surfaces: tuple[Surface, ...] = Field(("cloud", "device"), min_length=1)
    starts_on: StrictBool = False
    switchable: StrictBool = True
    listed: StrictBool = True
    to_owners: StrictBool = False  # its result goes to the Owners of the day, and only they switch it
    computed: Computed | None = None  # code writes its result, with no model and for no credits
    spec: dict[str, Any]

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if "device" in self.surfaces and (self.to_owners or self.computed or self.takes_channel):
            raise ValueError(f'surfaces: to_owners, computed and {CHANNEL} need surfaces = ["cloud"]')
        if self.takes_channel and (self.starts_on or not self.switchable):
            raise ValueError(
                f"spec: {CHANNEL} is chosen at the switch, so it must start off and be switchable"
            )
        if "lane" in self.spec:
            raise ValueError("spec.lane: is set by surfaces, so leave it out")
        return self

    @property
    def automation_id(self) -> str:
        return ID_PREFIX + self.id

    @property
    def takes_channel(self) -> bool:
        return self.needs_channel or _mentions_channel(self.spec.get("destinations"))

    @property
    def needs_channel(self) -> bool:
        """One that only posts there can do without: it then writes to whoever switched it on."""
        return _mentions_channel(self.spec.get("tasks"))

    @property
    def switching(self) -> Action:
        """What a person's role has to allow for them to switch it."""
        return "administer" if self.to_owners else "pause"

    def is_on(self, choice: bool | None) -> bool:
        """`choice` is how someone last left its switch."""
        return choice if self.switchable and choice is not None else self.starts_on

    def read(self, *, zone: str, now: datetime, surface: Surface = "cloud", place: Place = UNCHOSEN) -> Spec:
        """As an ordinary spec. A schedule that names no zone takes `zone`."""
        data = dict(self.spec) if surface == "cloud" else {**self.spec, "lane": surface}
        if self.needs_channel:
            data["tasks"] = _filled(data["tasks"], place.ref)
        if "destinations" in data:
            data["destinations"] = _filled(data["destinations"], place)
        try:
            return read_spec(data, zone=zone, now=now).spec
        except Invalid as error:
            raise Invalid(f"spec.{error}") from None


class Staged(Frozen):
    """What makes an automation a built-in. All but the declaration outlives an upgrade."""

    declaration: Declaration
    zone: str
    choice: bool | None = None
    place: Place | None = None  # what CHANNEL stands for
    retired: bool = False  # its file has gone

    @property
    def listed(self) -> bool:
        return self.declaration.listed and not self.retired


def _mentions_channel(value: Any) -> bool:
    return bool(_filled(value, None) != value)


def _filled(value: Any, chosen: object) -> Any:
    if isinstance(value, dict):
        return {key: _filled(inner, chosen) for key, inner in value.items()}
    if isinstance(value, list):
        return [_filled(inner, chosen) for inner in value]
    return chosen if value == CHANNEL else value
