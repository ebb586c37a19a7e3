"""A connector's schema of arguments, in a form that models' providers take.

OpenAI refuses a whole request if one tool's schema is not an object with properties, or has a choice at its top.
"""

import json
from typing import Any

Schema = dict[str, Any]

_CHOICES = ("oneOf", "anyOf")
_REFUSED_AT_TOP = (*_CHOICES, "allOf", "enum", "const", "not", "$ref")
MAX_PARTS = 200  # references can form a loop


def flattened(schema: Schema) -> Schema:
    """One object with every alternative's arguments. What that cannot express is put in its description."""
    properties, required = _arguments(schema, schema, [MAX_PARTS])
    flat = {key: value for key, value in schema.items() if key not in _REFUSED_AT_TOP}
    flat |= {"type": "object", "properties": properties}
    if rules := {key: schema[key] for key in _REFUSED_AT_TOP if key in schema}:
        rule = f"The arguments also have to fit this schema: {json.dumps(rules, ensure_ascii=False)}"
        flat |= {
            "required": sorted(required),
            "description": f"{schema.get('description', '')} {rule}".strip(),
        }
    return flat


def required_in(schema: Schema) -> set[str]:
    """The arguments that every alternative needs."""
    return _arguments(schema, schema, [MAX_PARTS])[1]


def _arguments(part: Any, root: Schema, budget: list[int]) -> tuple[Schema, set[str]]:
    budget[0] -= 1
    if not isinstance(part, dict) or budget[0] < 0:
        return {}, set()
    properties = dict(own) if isinstance(own := part.get("properties"), dict) else {}
    required = {name for name in _listed(part, "required") if isinstance(name, str)}
    for other in (*_listed(part, "allOf"), *_referred(part, root)):
        more, needed = _arguments(other, root, budget)
        properties, required = more | properties, required | needed
    for choice in _CHOICES:
        alternatives = [_arguments(other, root, budget) for other in _listed(part, choice)]
        forms: dict[str, list[Any]] = {}
        for more, _ in alternatives:
            for name, form in more.items():
                if form not in forms.setdefault(name, []):
                    forms[name].append(form)
        either = {name: found[0] if len(found) == 1 else {"anyOf": found} for name, found in forms.items()}
        properties = either | properties
        required |= set.intersection(*(needed for _, needed in alternatives)) if alternatives else set()
    return properties, required


def _listed(part: Schema, key: str) -> list[Any]:
    return value if isinstance(value := part.get(key), list) else []


def _referred(part: Schema, root: Schema) -> list[Any]:
    if not (isinstance(reference := part.get("$ref"), str) and reference.startswith("#/")):
        return []
    target: Any = root
    for step in reference[2:].split("/"):
        target = target.get(step) if isinstance(target, dict) else None
    return [target]
