"""The steps from each stored format to the next. They work on JSON, since today's records may not read it yet."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from automations.model.definition.spec import Spec
from automations.model.workspace.notebooks import Notebook
from automations.sources import kinds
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


def _list_sources(record: Json) -> None:
    reach = record["reach"]
    notebooks = {name: Notebook.model_validate(one) for name, one in reach["notebooks"].items()}
    reach["sources"] = [
        ref.model_dump() for ref in kinds.refs_of(Spec.model_validate(record["spec"]), notebooks)
    ]


def _findings_as_items(state: Json) -> None:
    state["items"] = state.pop("findings")
    state["sources"] = [
        {"kind": "dataset", "id": name.casefold(), "name": name} for name in state.pop("datasets")
    ]


# In the order in which they are taken.
STEPS = [
    *(rewriting(2, "list sources", kind, _list_sources) for kind in ("automation", "draft", "run")),
    rewriting(2, "list sources", "trial", lambda trial: _list_sources(trial["run"])),
    rewriting(2, "findings as items", "watch", _findings_as_items),
]
