"""Every Block Kit payload that the tests make Daybook send, judged by a validator that is not ours.

    python -m benchmarks.crosschecks.blocks [FILE]

It runs the tests that use Slack's stand-in and rebuilds what they sent with the `blockkit` library. FILE keeps
the payloads, and one that exists is judged without running the tests again. The exit status is 1 on any fault.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import slackblocks
from blockkit import core

ROOT = Path(__file__).parents[2]
# The library names a class after its type, apart from these.
BY_TYPE = {
    "plain_text": core.Text,
    "mrkdwn": core.Text,
    "text": core.RichTextEl,
    "link": core.RichLinkEl,
    "user": core.RichUserEl,
    "channel": core.RichChannelEl,
    "emoji": core.RichEmojiEl,
    "date": core.RichDateEl,
    "timepicker": core.TimePicker,
    "datepicker": core.DatePicker,
    "url_text_input": core.UrlInput,
    "email_text_input": core.EmailInput,
}
# Objects that have no type are known by the field that holds them.
BY_FIELD = {
    **dict.fromkeys(("options", "initial_option", "initial_options"), core.Option),
    "option_groups": core.OptionGroup,
    "confirm": core.Confirm,
    "filter": core.ConversationFilter,
    "dispatch_action_config": core.DispatchActionConfig,
    "style": core.RichStyle,
    "column_settings": core.ColumnSettings,
}


def rebuilt(value, seen, field=""):
    """A field that the library does not know is a TypeError."""
    if isinstance(value, list):
        return [rebuilt(item, seen, field) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {name: rebuilt(inner, seen, name) for name, inner in value.items()}
    if name := value.get("type"):
        seen[name] += 1
        kind = BY_TYPE.get(name) or getattr(core, name.title().replace("_", ""))
    else:
        kind = BY_FIELD[field]
    if kind is core.NumberInput:  # Slack takes these as text, which the library makes from numbers
        fields |= {name: json.loads(text) for name, text in fields.items() if name.endswith("_value")}
    if kind is not core.Text:
        fields.pop("type", None)
    return kind(**fields)


def undisputed(value):
    """Without the two things that `blockkit` refuses and Slack's reference allows. `slackblocks` judges those."""
    if isinstance(value, list):
        return list(map(undisputed, value))
    if not isinstance(value, dict):
        return value
    value = {name: undisputed(inner) for name, inner in value.items()}
    if value.get("min_query_length") == 0:
        slackblocks.ExternalSelectMenu("Any", "any", min_query_length=value.pop("min_query_length"))
    if value.get("type") == "home":
        slackblocks.HomeTabView(blocks=[slackblocks.TableBlock(rows=[[slackblocks.RawText("Any")]])])
        tables = [block for block in value["blocks"] if block["type"] == "table"]
        core.Message(text="Any", blocks=rebuilt(tables, Counter())).build()
        value["blocks"] = [{"type": "divider"} if block in tables else block for block in value["blocks"]]
    return value


def fault_in(kind, value, seen):
    whole = {"blocks": lambda blocks: core.Message(blocks=blocks), "view": lambda view: view}
    whole["options"] = lambda options: core.StaticSelect(options=options) if options else core.Divider()
    try:
        whole[kind](rebuilt(undisputed(value), seen, kind)).build()
    except (core.FieldValidationError, core.ComponentValidationError, TypeError, AttributeError) as error:
        return str(error)
    return None


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(sys.argv[1] if sys.argv[1:] else f"{folder}/payloads.jsonl").absolute()
        failed = False
        if not path.exists():
            plugin = ["-p", f"{__package__}.collecting", f"--payloads={path}"]
            failed = subprocess.call([sys.executable, "-m", "pytest", "-q", *plugin], cwd=ROOT)
        sent = [json.loads(line) for line in path.read_text().splitlines()]
    overlong = {"type": "header", "text": {"type": "plain_text", "text": "x" * 151}}
    assert fault_in("view", {"type": "home", "blocks": [overlong]}, Counter()), (
        "the validator refuses nothing"
    )
    distinct = {json.dumps(one["value"]): one for one in sent}.values()
    seen, faults = Counter(), {}
    for one in distinct:
        if fault := fault_in(one["kind"], one["value"], seen):
            faults.setdefault(fault, []).append(one["test"])
    print(f"{len(distinct):,} distinct payloads from {len({one['test'] for one in sent})} tests.")
    print("Types:", ", ".join(sorted(seen)))
    for fault, tests in faults.items():
        print(f"{len(tests):5} × {fault}\n        first in {tests[0]}")
    print(f"{sum(map(len, faults.values()))} refused.")
    sys.exit(bool(faults or failed))


if __name__ == "__main__":
    main()
