"""The JSON Schema of a spec as people write it. `Spec`'s own describes only the form in which one is stored."""

from typing import Any

from automations.model.definition.spec import Spec

_SCHEDULE = {
    "type": "object",
    "description": "Words or cron in `when`, or a stored schedule as get_automation gives it.",
    "properties": {
        "when": {"type": "string", "description": 'Such as "every weekday at 9" or "0 9 * * 1-5"'},
        "timezone": {"type": "string", "description": "Such as Europe/Berlin. By default, the member's"},
    },
}
_AS_TEXT = {
    "Ref": '"#channel" or "@person"',
    "Place": '"#channel", "@person" or "terminal"',
    "Reference": 'A path in a notebook, such as "plans/roadmap.md"',
}


def spec_schema(*, whole: bool) -> dict[str, Any]:
    """With nothing left behind a $ref, which several clients cannot follow. Part of one requires no field."""
    schema = Spec.model_json_schema()
    definitions = schema.pop("$defs")

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return [inlined(item) for item in node]
        if not isinstance(node, dict):
            return node
        if name := node.get("$ref", "").rpartition("/")[2]:
            if name in _AS_TEXT:
                return {"anyOf": [{"type": "string"}, {"type": "object"}], "description": _AS_TEXT[name]}
            return _SCHEDULE if name == "Schedule" else inlined(definitions[name])
        return {
            key: inlined(value) for key, value in node.items() if key != "title" or isinstance(value, dict)
        }

    found: dict[str, Any] = inlined(schema)
    if whole:
        return found
    partial = _optional(found)
    fields = partial["properties"]
    fields["tasks"]["anyOf"][0]["items"] = _optional(found["properties"]["tasks"]["items"])
    for name in ("check", "trigger"):
        fields[name] = {"anyOf": [_optional(found["properties"][name]["anyOf"][0]), {"type": "null"}]}
    return partial


def _optional(schema: dict[str, Any]) -> dict[str, Any]:
    """A client that filled in defaults would undo settings that it was not asked to touch."""
    fields = {
        name: {"anyOf": [{key: value for key, value in field.items() if key != "default"}, {"type": "null"}]}
        for name, field in schema["properties"].items()
    }
    return {**schema, "properties": fields, "required": []}
