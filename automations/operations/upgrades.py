"""The steps from each stored format to the next. They work on JSON, since today's records may not read it yet."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from automations.model.definition.automation import Automation
from automations.operations import upgrade_sources as sources
from automations.store import indexes, layout
from automations.store.context import Service
from automations.store.structures import Text
from automations.store.transaction import Transaction

Json = dict[str, Any]


@dataclass(frozen=True)
class Step:
    format: int  # the first that has this change
    name: str  # stored while an upgrade is unfinished, so it never changes
    keys: str  # how the keys that it visits begin
    change: Callable[[Service, Transaction, str], Awaitable[None]]


def rewriting(format: int, name: str, kind: str, change: Callable[[Json], object]) -> Step:
    """A step that changes the JSON of every record of a kind in place. Expiry and indexes stay as they are."""

    async def rewrite(service: Service, tx: Transaction, key: str) -> None:
        if text := await tx.text(Text(key)):
            change(record := json.loads(text))
            Text(key).replace(tx, json.dumps(record, separators=(",", ":")))

    return Step(format, f"{name} ({kind})", f"{kind}:", rewrite)


def _findings_as_items(state: Json) -> None:
    state["items"] = state.pop("findings")
    state["sources"] = [
        {"kind": "dataset", "id": name.casefold(), "name": name} for name in state.pop("datasets")
    ]


async def _list_channel_reader(service: Service, tx: Transaction, key: str) -> None:
    if automation := await tx.get(Automation, key.partition(":")[2]):
        for index, entry in indexes.reader_entries(automation):
            layout.index(index).put(tx, entry, 0)


# In the order in which they are taken.
STEPS = [
    *(rewriting(2, "list sources", kind, sources.list_named) for kind in ("automation", "draft", "run")),
    rewriting(2, "list sources", "trial", lambda trial: sources.list_named(trial["run"])),
    rewriting(2, "findings as items", "watch", _findings_as_items),
    Step(2, "trace sources (run)", "run:", sources.trace_run),
    Step(2, "trace sources (trial)", "trial:", sources.trace_run),
    Step(2, "trace sources (report)", "archived:", sources.trace_reports),
    # These two read runs as today's records, so they come after every step that changes a run.
    Step(2, "trace sources (automation)", "automation:", sources.trace_automation),
    Step(2, "trace sources (note)", "notes:", sources.trace_notes),
    Step(2, "list channel readers", "automation:", _list_channel_reader),  # it reads today's record too
]
