"""The workspace's MCP server, with all its tools."""

from typing import Any

from automations.store.context import Service
from bot.mcp import controls, data, items, people, reading, removing, sharing, trials, writing
from bot.mcp.door import Door


def build(service: Service, *, key: str | None = None, **options: Any) -> Door:
    door = Door(service, key, **options)
    reading.offer_automations(door)
    reading.offer_notebooks(door)
    items.offer_items(door)
    people.offer_people(door)
    data.offer_data(door)
    trials.offer_trials(door)
    writing.offer_changes(door)
    controls.offer_controls(door)
    removing.offer_removals(door)
    sharing.offer_sharing(door)
    return door
