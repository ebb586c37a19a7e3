"""Which of a folder's files make one table."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from automations.checks.data.grids import Grid
from automations.checks.data.layout import column_names
from automations.model.workspace.datasets import slug, stem_of
from automations.support.errors import Invalid

# What tells one export of a series from the next: dates, numbers, months, quarters and hashes.
_VARYING = re.compile(
    r"(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|[qwtv](?=\d)|part)(?![a-z])|\b[\da-f-]{8,}\b|\d+"
)


@dataclass
class Part:
    """A file, or one sheet of it."""

    file: str
    columns: list[str]
    select: str
    grid: Grid | None = None  # None if its columns have types already
    exact: set[str] = field(default_factory=set)  # the columns that have real numbers in them


def grouped(parts: list[Part], name: str) -> dict[str, list[Part]]:
    """The files by table.

    All make one if they have the same columns; otherwise those whose names differ only by a date do.
    """
    series: defaultdict[str, list[Part]] = defaultdict(list)
    alike = len({frozenset(map(str.casefold, part.columns)) for part in parts}) == 1
    for part in parts:
        series[name if alike else _series(part, parts) or name].append(part)
    for together in series.values():
        if len({part.grid is None for part in together}) > 1:
            raise Invalid(
                f"{together[0].file} and the files like it are partly Parquet. Keep one kind there."
            )
    return {name: parts} if len(series) == 1 else series


def columns_of(parts: list[Part]) -> list[str]:
    """The columns that any of the files has, and last the column for the file's name."""
    every: dict[str, str] = {}
    for column in (column for part in parts for column in part.columns):
        every.setdefault(column.casefold(), column)
    return column_names([*every.values(), "file"])


def remarks(parts: list[Part], table: str, origin: str) -> list[str]:
    if len(parts) == 1:
        return []
    said = [
        f'{table} has the rows of {len(parts):,} files, and its column "{origin}" says which each is from.'
    ]
    for column in columns_of(parts)[:-1]:
        if without := [one.file for one in parts if column.casefold() not in map(str.casefold, one.columns)]:
            said.append(f'The column "{column}" is NULL for {len(without):,} of them, such as {without[0]}.')
    return said


def _series(part: Part, parts: list[Part]) -> str:
    *folders, filename = part.file.split("/")
    words = [folder for folder in folders if "=" not in folder] + [stem_of(filename)]
    if part.grid and part.grid.sheet and sum(other.file == part.file for other in parts) > 1:
        words.append(part.grid.sheet)
    kept = _VARYING.sub(" ", " ".join(words).lower().replace("_", " ").replace(".snappy", ""))
    return slug(kept) if re.search(r"\w", kept) else ""
