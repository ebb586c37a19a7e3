"""Which dataset, table or column a request's words point to."""

import re
from collections.abc import Sequence

from automations.model.workspace.datasets import Column, Dataset, Table

STEM = 5  # letters that two forms of a word share


def likeliest(datasets: Sequence[Dataset], request: str) -> Dataset:
    asked = stems(request)
    return max(
        datasets,
        key=lambda one: (
            one.id in request.casefold(),
            max((bearing(table, asked) for table in one.tables), default=0),
        ),
    )


def stems(text: str) -> set[str]:
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    return {word.removesuffix("s")[:STEM] for word in words if len(word) > 2}


def bearing(table: Table, asked: set[str]) -> int:
    columns = stems(" ".join(column.name for column in table.columns))
    return 3 * len(stems(table.name) & asked) + len(columns & asked)


def mentioned(column: Column, asked: set[str], question: str) -> int:
    if column.references or (column.name.casefold().endswith("id") and "NULL" not in column.samples):
        return 0
    values = (sample.strip("'").casefold() for sample in column.samples if sample.startswith("'"))
    named = any(len(value) > 2 and value in question.casefold() for value in values)
    return 2 * named + bool(stems(column.name) & asked)
