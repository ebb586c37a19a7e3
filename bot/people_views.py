"""A rotation and a question's answers as JSON, for the CLI and MCP."""

from typing import Any

from automations.asking import rotations
from automations.asking.overview import Overview
from automations.model.definition.automation import Automation


def rotation_json(automation: Automation) -> dict[str, Any]:
    return {
        "current": automation.on_turn and automation.on_turn.label,
        "coming": [
            {"person": person.label, "at": at and at.astimezone(automation.zone).isoformat()}
            for person, at in rotations.schedule_of(automation)
        ],
    }


def answers_json(shown: Overview) -> list[dict[str, Any]]:
    return [
        {"person": one.person.label, "standing": standing.lower(), "answer": one.answer or None}
        for standing, some in {"Answered": shown.answers, **shown.unanswered}.items()
        for one in some
    ]
