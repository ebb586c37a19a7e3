"""Schedules: reading them from people's words, describing them, and working out when they fire."""

from automations.schedule.firings import (
    anchored,
    check,
    count_between,
    latest,
    next_after,
    one_cadence_back,
    upcoming,
)
from automations.schedule.model import Schedule
from automations.schedule.reading import Reading, read
from automations.schedule.said import Expected
from automations.schedule.unread import unread_words
from automations.schedule.wording import describe
from automations.schedule.zones import search_zones, zone_named

__all__ = [
    "Expected",
    "Reading",
    "Schedule",
    "anchored",
    "check",
    "count_between",
    "describe",
    "latest",
    "next_after",
    "one_cadence_back",
    "read",
    "search_zones",
    "unread_words",
    "upcoming",
    "zone_named",
]
