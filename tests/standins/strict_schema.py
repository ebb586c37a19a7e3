"""OpenAI's rules for a JSON schema marked `strict`."""

MAX_PROPERTIES, MAX_LEVELS, MAX_ENUM_VALUES, MAX_CHARACTERS = 5000, 10, 1000, 120_000
FORBIDDEN = ("allOf", "oneOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas")


def fault_in(schema):
    """Why OpenAI would refuse this schema, or None."""
    if schema.get("type") != "object" or "anyOf" in schema:
        return "the root must be of type 'object', without 'anyOf'"
    names, values, stack = [], [], [("#", schema, 1)]
    while stack:
        path, node, level = stack.pop()
        if not isinstance(node, dict) or not node.keys() & {"type", "anyOf", "$ref", "enum", *FORBIDDEN}:
            return f"in {path}, the schema must have a 'type' key"
        if found := [word for word in FORBIDDEN if word in node]:
            return f"in {path}, '{found[0]}' is not permitted"
        properties, kind = node.get("properties", {}), node.get("type", [])
        if "object" in kind:
            if node.get("additionalProperties") is not False:
                return f"in {path}, 'additionalProperties' is required to be supplied and to be false"
            if set(node.get("required", [])) != set(properties):
                return f"in {path}, 'required' must list every key in properties"
            if level > MAX_LEVELS:
                return f"more than {MAX_LEVELS} levels of nesting"
        if "array" in kind:
            stack.append((f"{path}/items", node.get("items"), level))
        names += properties
        values += node.get("enum", [])
        stack += [(f"{path}/{name}", child, level + 1) for name, child in properties.items()]
        stack += [(f"{path}/$defs/{name}", child, level) for name, child in node.get("$defs", {}).items()]
        stack += [(f"{path}/anyOf", child, level) for child in node.get("anyOf", [])]
    if len(names) > MAX_PROPERTIES or len(values) > MAX_ENUM_VALUES:
        return "too many properties or enum values"
    if sum(len(str(word)) for word in names + values) > MAX_CHARACTERS:
        return "names and enum values are too long in total"
    return None
