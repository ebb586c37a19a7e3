"""How a source is named by whatever reads it, or was made from it."""

from typing import Literal

from pydantic import Field

from automations.support.values import Frozen, falsy

WORKSPACE = "workspace"


class SourceRef(Frozen):
    """Something that is read, as far as that decides who may see it. A public web page needs none."""

    kind: Literal["channel", "notebook", "dataset", "connector", "webhook", "answers"]
    id: str = ""  # for answers, whom people were told of: ids of channels and people, and perhaps `WORKSPACE`
    name: str = ""
    # For material in a note, or that came through one: its notebook's id, and what a card approved on the way there.
    via: str = Field("", exclude_if=falsy)
    private_approved: bool = Field(False, exclude_if=falsy)  # though the source is private
    outsiders_approved: bool = Field(False, exclude_if=falsy)  # though the notebook's channel has guests

    @property
    def is_channel(self) -> bool:
        """Only a channel's notebook has a name that begins with "#", and only a person's one with "@"."""
        return self.kind == "channel" or (self.kind == "notebook" and self.name.startswith("#"))
