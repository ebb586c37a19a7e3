"""Finding one's way among a dataset's tables, of which there may be thousands."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from automations.checks import datasets, engines, refreshing
from automations.model.workspace.datasets import Dataset, Table, named, no_table
from automations.store.context import Service
from automations.support.errors import Failure, Invalid

DEFAULT_MATCHES = 20
MAX_WORDS = 20
COLUMNS_NAMED = 12  # in a match's line


class Match(NamedTuple):
    dataset: Dataset
    table: Table
    columns: tuple[str, ...] = ()  # those that have one of the words

    @property
    def line(self) -> str:
        table = self.table
        names = list(dict.fromkeys([*self.columns, *(column.name for column in table.columns)]))
        size = "" if table.rows is None else f", {table.rows:,} rows"
        more = f" and {len(names) - COLUMNS_NAMED} more" * (len(names) > COLUMNS_NAMED)
        comment = f" -- {' '.join(table.comment.split())[:100]}" if table.comment else ""
        return f"{table.full_name} (in {self.dataset.name}{size}): {', '.join(names[:COLUMNS_NAMED])}{more}{comment}"


async def current(service: Service, actor: str, names: Sequence[str] = ()) -> list[Dataset]:
    """The datasets named, or all that the actor may see.

    A database that cannot be reached has its last known tables.
    """
    visible = await datasets.listed(service, actor)
    found = [named(visible, name) for name in names] or visible
    for at, dataset in enumerate(found):
        if dataset.live:
            with suppress(Failure):
                found[at] = await refreshing.current(service, dataset)
    return found


def search(scope: Sequence[Dataset], words: str) -> list[Match]:
    """The tables with any of the words in a name or a comment, best first. With no words, all of them."""
    wanted = list(dict.fromkeys(map(_stem, re.findall(r"[^\W_]+", words.casefold()))))[:MAX_WORDS]
    scored = []
    for dataset in scope:
        for table in dataset.tables:
            about = {one.name: f"{one.name} {one.comment}".casefold() for one in table.columns}
            score = sum(_score(word, table, " ".join(about.values())) for word in wanted)
            if score or not wanted:
                columns = tuple(name for name, text in about.items() if any(word in text for word in wanted))
                scored.append((score, Match(dataset, table, columns)))
    if wanted:  # "orders" before "orders_backup_2019"
        scored.sort(key=lambda one: (-one[0], len(one[1].table.name), -(one[1].table.rows or 0)))
    return [match for _, match in scored]


async def table(service: Service, scope: Sequence[Dataset], name: str) -> Dataset:
    """The table's dataset, cut down to it, with sample values.

    `name` may begin with a schema or a dataset.
    """
    bare = re.sub(r'["`]', "", name.strip()).casefold()
    every = [Match(dataset, one) for dataset in scope for one in dataset.tables]
    found = [one for one in every if one.table.full_name.casefold() == bare] or [
        one for one in every if bare in _spellings(one)
    ]
    if not found:
        raise no_table(scope, name)
    if len(found) > 1:
        names = ", ".join(f"{one.dataset.name}.{one.table.full_name}" for one in found[:DEFAULT_MATCHES])
        raise Invalid(f'There are several tables called "{name}". Give one of these: {names}.')
    dataset, chosen, _ = found[0]
    if dataset.live:
        with suppress(Failure):
            chosen = await engines.sampled(service, await refreshing.stored(service, dataset), chosen)
    return dataset.but(tables=(chosen,))


def _spellings(match: Match) -> set[str]:
    dataset, table = match.dataset, match.table
    own = {table.name, f"{table.schema_name or table.namespace or 'main'}.{table.name}"}
    return {name.casefold() for name in (*own, *(f"{dataset.name}.{one}" for one in own))}


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(?:ies|es|s|y)$", "", word)


def _score(word: str, table: Table, columns: str) -> int:
    name = table.name.casefold()
    places = (
        (name, 6),
        (table.comment.casefold(), 3),
        ((table.schema_name or "").casefold(), 2),
        (columns, 1),
    )
    return 4 * (_stem(name.removesuffix("e")) == word.removesuffix("e")) + sum(
        n for text, n in places if word in text
    )
