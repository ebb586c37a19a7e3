"""Interactive elements: finding them, and the state that Slack keeps for them."""

from tests.standins.slack.blockkit import IN_ACTIONS, IN_INPUT, MULTI, length, walk

STATE_KEYS = {
    "checkboxes": "selected_options",
    "datepicker": "selected_date",
    "timepicker": "selected_time",
    "datetimepicker": "selected_date_time",
    "file_input": "files",
    "rich_text_input": "rich_text_value",
    **dict.fromkeys(["static_select", "external_select", "radio_buttons", "overflow"], "selected_option"),
    **dict.fromkeys(["multi_static_select", "multi_external_select"], "selected_options"),
    **{f"{noun}s_select": f"selected_{noun}" for noun in ("user", "conversation", "channel")},
    **{f"multi_{noun}s_select": f"selected_{noun}s" for noun in ("user", "conversation", "channel")},
}
LISTS = MULTI | {"checkboxes", "file_input"}
INTERACTIVE = IN_ACTIONS | IN_INPUT


def controls(blocks):
    return [(b, node) for b in blocks or [] for node in walk(b) if node.get("type") in INTERACTIVE]


def name_parts(blocks, new_id):
    """Slack makes up the ids that an app leaves out, and discards a markdown block's."""
    for block in blocks:
        if block["type"] == "markdown" or "block_id" not in block:
            block["block_id"] = new_id("b")
    for _, element in controls(blocks):
        element.setdefault("action_id", new_id("a"))
    return blocks


def label_of(block, element):
    return (block.get("label") or element.get("text") or element.get("placeholder") or {}).get("text")


def find(surface, name, nth=None):
    """The (block, element) with this label, action id or block id; `nth` picks among several."""
    every = controls(surface.get("blocks"))
    found = [(b, e) for b, e in every if name in (label_of(b, e), e["action_id"], b["block_id"])]
    assert found, f"No {name!r} among {[label_of(b, e) or e['action_id'] for b, e in every]}"
    assert nth is not None or len(found) == 1, f"{len(found)} controls are called {name!r}; pass nth="
    return found[nth or 0]


def state_key(element):
    return STATE_KEYS.get(element["type"], "value")


def entry(element, value):
    return {"type": element["type"], state_key(element): value}


def state_of(surface, typed):
    """`state.values`: what was typed, else the initial value."""
    values = {}
    for block, element in controls(surface.get("blocks")):
        if element["type"] in IN_INPUT:
            initial = next((value for key, value in element.items() if key.startswith("initial_")), None)
            value = typed.get(identity(block, element), initial)
            empty = [] if element["type"] in LISTS else None
            values.setdefault(block["block_id"], {})[element["action_id"]] = entry(element, value or empty)
    return values


def identity(block, element):
    return block["block_id"], element["action_id"], element["type"]


def pick(options, wanted):
    if isinstance(wanted, dict):
        return wanted
    found = [option for option in options if wanted in (option["value"], option["text"]["text"])]
    assert found, f"No option {wanted!r} among {[option['text']['text'] for option in options]}"
    return found[0]


def options_of(element):
    groups = element.get("option_groups") or [element]
    return [option for group in groups for option in group.get("options", [])]


def check_fillable(view, values):
    """Slack's client does not submit a form with a required field empty or a text of the wrong length."""
    for block, element in controls(view["blocks"]):
        if block["type"] == "input":
            value = values[block["block_id"]][element["action_id"]][state_key(element)]
            label = label_of(block, element)
            assert value or block.get("optional"), f"Slack would not submit: {label!r} is required"
            if value and element["type"] == "plain_text_input":
                least, most = element.get("min_length", 0), element.get("max_length", 3000)
                assert least <= length(value) <= most, f"{label!r} takes {least} to {most} characters"
