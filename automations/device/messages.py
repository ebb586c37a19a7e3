"""What passes between a workspace and the devices that are signed in to it."""

from typing import Any, Literal

from pydantic import ConfigDict

from automations.support.values import Frozen

# The workspace's MCP tools that carry these.
OFFER_TOOL = "list_shared_device_automations"
SHARE_TOOL = "share_device_automation"
WITHDRAW_TOOL = "withdraw_device_automation"


class _Message(Frozen):
    model_config = ConfigDict(extra="ignore")  # the two ends are upgraded at different times


class Shared(_Message):
    id: str
    version: int
    by: str
    spec: dict[str, Any]  # read apart, so that one which a device cannot understand does not hide the rest


class Offer(_Message):
    member: str
    automations: tuple[Shared, ...]


class Published(_Message):
    id: str  # the automation's, or the draft's while a new one waits for approval
    version: int | None
    status: Literal["shared", "waiting_for_approval", "withdrawn"]
