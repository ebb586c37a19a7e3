"""The workspace's tools for devices that are signed in to it."""

from typing import Any

from automations.device import sharing
from automations.device.messages import Offer, Published
from bot.mcp.door import READS, Door, writes


def offer_sharing(door: Door) -> None:
    @door.offer(READS)
    async def list_shared_device_automations() -> Offer:
        """List the device automations that members may switch on, on their own computers."""
        return await sharing.offer(door.service, door.actor)

    @door.offer(writes(destructive=True, idempotent=False, open_world=False))
    async def share_device_automation(
        spec: dict[str, Any], id: str | None = None, version: int | None = None
    ) -> Published:
        """Share a device automation's spec with the whole workspace. `id` and `version` name what it replaces."""
        return await sharing.share(door.service, door.actor, spec, id, version)

    @door.offer(writes(destructive=True, idempotent=True, open_world=False))
    async def withdraw_device_automation(id: str) -> Published:
        """Archive a shared device automation, which stops it on every device."""
        return await sharing.withdraw(door.service, door.actor, id)
