"""Tables and pages of JSON that the commands print alike, wherever the automation is."""

from typing import Any

from automations.model.execution.runs import status_words
from automations.model.messaging.words import LOCAL_MODEL, counted
from bot.cli.output import brief, fields, print_json, table

Json = dict[str, Any]


def versions(rows: list[Json], as_json: bool) -> None:
    lines = [(row["version"], brief(row["at"]), f"@{row['by']}", ", ".join(row["changed"])) for row in rows]
    return print_json(rows) if as_json else table(["Version", "Saved", "By", "Changed"], lines)


def due_times(rows: list[Json], as_json: bool) -> None:
    if as_json:
        return print_json(rows)
    lines = [(brief(row["due"]), row["outcome"], row["run"], brief(row["through"])) for row in rows]
    return table(["Due", "Outcome", "Run", "And all through"], lines, empty="It has not come due yet.")


def answers(rows: list[Json], as_json: bool) -> None:
    if as_json:
        return print_json(rows)
    lines = ([one["person"], one["answer"] or f"({one['standing']})"] for one in rows)
    return table(["Person", "Answer"], lines, empty="It has asked nobody in the last week.")


def run(one: Json, as_json: bool) -> None:
    """A run that is not in this database."""
    if as_json:
        return print_json(one)
    times = {"Due": "due", "Covers from": "since", "Started": "started_at", "Ended": "ended_at"}
    deliveries = [
        f"{status_words(sent['status'])}: {sent['to']} (delivery {sent['id']}) {sent['reason'] or ''}".strip()
        for sent in one["deliveries"]
    ]
    return fields(
        [
            ("Run", one["id"]),
            ("Automation", f"{one['name']}, version {one['version']}"),
            ("Status", status_words(one["status"])),
            ("Why", one["reason"] or one["waiting"]),
            ("Review", one["review"]),
            *((label, brief(one[name])) for label, name in times.items()),
            ("Cost", counted(one["credits"], "credit") if one["credits"] else None),
            ("Read", "\n".join(line for task in one["tasks"] for line in task["read"])),
            ("Not read", "\n".join(line for task in one["tasks"] for line in task["gaps"])),
            ("Result", "Nothing new." if one["quiet"] else one["output"]),
            ("", LOCAL_MODEL if one["local_model"] else ""),
            *(("File", file["name"]) for file in one["files"]),
            *(("Delivery", line) for line in deliveries),
        ]
    )
