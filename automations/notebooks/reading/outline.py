"""Markdown, written as a parser goes, so that time and memory follow the size of the text."""

from dataclasses import dataclass, field

from automations.support.errors import Invalid

MAX_CHARACTERS = 5_000_000  # about 2,000 pages, and minutes of embedding
MAX_SPAN = 100  # columns that one cell can stand for


def require_short(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise Invalid(f"It has more than {MAX_CHARACTERS:,} characters of text. Split it up.")


@dataclass
class _Table:
    rows: list[list[str]] = field(default_factory=list)
    cell: list[str] | None = None
    span: int = 1


class Outline:
    """Starting a row or a cell ends the one before. A table inside a cell becomes that cell's text."""

    def __init__(self) -> None:
        self._blocks: list[str] = []
        self._tables: list[_Table] = []
        self._characters = 0

    def add(self, text: str, prefix: str = "") -> None:
        """A paragraph. `prefix` makes it a heading or an item of a list."""
        if text.strip():
            require_short(self._characters + len(text))
            self._characters += len(text)
            self._place(text, prefix)

    def start_table(self) -> None:
        self._tables.append(_Table())

    def start_row(self) -> None:
        if self._tables:
            self._end_cell()
            self._tables[-1].rows.append([])

    def start_cell(self) -> None:
        if self._tables:
            self._end_cell()
            self._tables[-1].cell = []

    def span(self, columns: str | None) -> None:
        if self._tables and columns and columns.isdecimal():
            self._tables[-1].span = min(int(columns[:6]), MAX_SPAN)

    def end_table(self) -> None:
        if not self._tables:
            return
        self._end_cell()
        rows = [row for row in self._tables.pop().rows if any(row)]
        if rows and self._tables:
            self._place("; ".join(", ".join(filter(None, row)) for row in rows))
        elif rows:
            rows.insert(1, ["---"] * max(map(len, rows)))
            lines = (" | ".join(cell.replace("|", "\\|") for cell in row) for row in rows)
            self._place("\n".join(f"| {line} |" for line in lines))

    def text(self) -> str:
        while self._tables:
            self.end_table()
        return "\n\n".join(self._blocks)

    def _place(self, text: str, prefix: str = "") -> None:
        if self._tables and (cell := self._tables[-1].cell) is not None:
            cell.append(" ".join(text.split()))
        else:
            self._blocks.append(prefix + text)

    def _end_cell(self) -> None:
        table = self._tables[-1]
        if table.cell is not None:
            table.rows = table.rows or [[]]
            table.rows[-1] += [" ".join(table.cell), *[""] * (table.span - 1)]
        table.cell, table.span = None, 1
