"""Rules about the source that import-linter cannot state."""

import re
from pathlib import Path

from automations.support.values import Record
from tests.automations.operations.make_fixture import record_kinds

ROOT = Path(__file__).parents[1]
SOURCE = [
    path for folder in ("agent", "automations", "bot", "jobs") for path in (ROOT / folder).rglob("*.py")
]


def test_only_the_store_spells_redis_commands():
    raw = re.compile(r"\b(?:store\.(?:call|server|together)|tx\.do)\(")

    assert not [path for path in SOURCE if path.parent.name != "store" and raw.search(path.read_text())]


def test_no_two_kinds_of_record_share_a_name():
    record_kinds()

    names = [kind.stored_as for kind in Record.__subclasses__() if kind.__module__.startswith("automations.")]
    assert len(names) == len(set(names))
