"""Reading SQL with sqlglot. These block, and some queries take long to parse: use `checks.statements`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import traverse_scope
from sqlglot.tokenizer_core import Token, TokenType

from automations.model.checks.statement import ClockUse, Reads, Statement, TableUse
from automations.model.workspace.datasets import Column, Table

_CLOCK_WORDS: dict[str, Reads] = {
    "current_date": "date",
    "current_time": "time",
    "current_timestamp": "zoned",
    "localtimestamp": "local",
}
_CLOCK_CALLS: dict[str, Reads] = {
    **_CLOCK_WORDS,
    **dict.fromkeys(("today", "curdate"), "date"),
    **dict.fromkeys(("now", "get_current_timestamp", "transaction_timestamp"), "zoned"),
}
_SQLITE_TIMES = ("date", "time", "datetime", "julianday", "strftime")
_WHOLE = (*exp.DataType.INTEGER_TYPES, exp.DataType.Type.BOOLEAN)  # SQLite adds up conditions


def read(sql: str, engine: str) -> Statement | None:
    """None for SQL that sqlglot does not know, which the engine may still accept."""
    dialect = _dialect(engine)
    try:
        tokens = [one for one in dialect.tokenize(sql) if one.token_type != TokenType.SEMICOLON]
        (tree,) = (one for one in dialect.parse(sql) if one and not isinstance(one, exp.Semicolon))
        tables = tuple(_tables(tree, dialect))
    except (SqlglotError, RecursionError, ValueError):
        return None
    return Statement(
        sql=sql[: tokens[-1].end + 1],
        engine=engine,
        tables=tables,
        columns=frozenset(column.name.casefold() for column in tree.find_all(exp.Column)),
        clocks=tuple(_clocks(tokens, engine)),
        divides=tree.find(exp.Div) is not None,
        share=_share(tree),
        of_yesterday=_of_yesterday(tree),
    )


def integer_division(sql: str, engine: str, tables: Sequence[Table]) -> str | None:
    """The first division that drops its remainder, unless floor() around it says that this is meant."""
    dialect = _dialect(engine)
    schema: dict[str, object] = {
        table.name.lower(): {column.name.lower(): _type(column, engine) for column in table.columns}
        for table in tables
        if table.columns
    }
    with suppress(SqlglotError, RecursionError):
        tree = next(one for one in dialect.parse(sql) if one)
        for division in tree.find_all(exp.Div):
            division.meta["written"] = division.sql(dialect)
        for table in tree.find_all(exp.Table):
            table.set("db", None)
            table.set("catalog", None)
        for name in tree.find_all(exp.Identifier):
            name.set("this", name.name.lower())
        tree = qualify(tree, schema=schema, dialect=dialect, validate_qualify_columns=False)
        tree = annotate_types(tree, schema=schema, dialect=dialect)
        if engine == "postgresql":
            _mark_numeric(tree)
            tree = annotate_types(tree, schema=schema, dialect=dialect)
        for division in tree.find_all(exp.Div):
            around = division.parent
            while isinstance(around, exp.Paren):
                around = around.parent
            whole = division.left.is_type(*_WHOLE) and division.right.is_type(*_WHOLE)
            if whole and not isinstance(around, exp.Floor):
                return str(division.meta.get("written") or division.sql(dialect))
    return None


def _dialect(engine: str) -> Dialect:
    return Dialect.get_or_raise("postgres" if engine == "postgresql" else engine)


def _tables(tree: exp.Expr, dialect: Dialect) -> Iterator[TableUse]:
    seen = set()
    tree = normalize_identifiers(tree.copy(), dialect=dialect)
    if isinstance(tree, exp.Pivot):  # a statement of its own in DuckDB, in which sqlglot sees no scope
        defined = tree.args.pop("with_", None)
        tree = exp.select("*").from_(tree.this)
        tree.set("with_", defined)
    for scope in traverse_scope(tree):
        for table in scope.tables:
            parts = table.parts
            named = parts and all(isinstance(one, exp.Identifier) and "start" in one.meta for one in parts)
            if named and (table.db or table.name not in scope.cte_sources):
                start, end = parts[0].meta["start"], parts[-1].meta["end"] + 1
                if start not in seen:
                    seen.add(start)
                    yield TableUse(tuple(one.name for one in parts), start, end, bool(table.alias))


def _clocks(tokens: Sequence[Token], engine: str) -> Iterator[ClockUse]:
    quoted = (TokenType.STRING, TokenType.IDENTIFIER)
    words = [f"'{one.text.lower()}'" if one.token_type in quoted else one.text.lower() for one in tokens]
    calls: list[int] = []  # where each bracket that is open began
    for at, word in enumerate(words):
        reads, last = None, at
        if word == "(":
            calls.append(at)
        elif word == ")":
            del calls[-1:]
        elif word in _CLOCK_CALLS and words[at + 1 : at + 3] == ["(", ")"]:
            reads, last = _CLOCK_CALLS[word], at + 2
        elif word in _CLOCK_WORDS and words[at + 1 : at + 2] != ["("]:
            reads = _CLOCK_WORDS[word]
        elif word == "'now'" and engine == "sqlite" and calls:
            function, arguments = words[calls[-1] - 1], words[calls[-1] : words.index(")", at)]
            if function == "unixepoch" or {"'localtime'", "'%s'"} & set(arguments):
                reads = "utc"
            elif function in _SQLITE_TIMES:
                reads = "local"
        if reads:
            reads = "local" if reads == "zoned" and engine in ("sqlite", "mysql") else reads
            yield ClockUse(reads, tokens[at].start, tokens[last].end + 1)


def _of_yesterday(tree: exp.Expr) -> bool:
    steps = {
        " ".join(step.right.sql().lower().replace("interval", "").replace("'", "").split())
        for step in tree.find_all(exp.Sub)
        if step.left.find(exp.CurrentDate)
    }
    if not tree.find(exp.Datetime) and not any(
        one.name.lower() == "datetime" for one in tree.find_all(exp.Anonymous)
    ):
        # SQLite's modifiers. With datetime(), '-1 day' would be the last 24 hours.
        texts = (one.name.lower() for one in tree.find_all(exp.Literal) if one.is_string)
        steps |= {text[1:] for text in texts if re.fullmatch(r"-\d+ [a-z]+", text)}
    return bool(steps) and steps <= {"1", "1 day", "1 days"}


def _share(tree: exp.Expr) -> Literal["fraction", "percent"] | None:
    if not (isinstance(tree, exp.Select) and tree.selects):
        return None
    last = tree.selects[-1]

    def counts(node: exp.Expr) -> bool:
        return bool(node.find(exp.Count, exp.CountIf)) and not node.find(exp.Distinct)

    def tallies(node: exp.Expr) -> bool:
        """A sum or an average of conditions, as against one of amounts."""
        total = node.find(exp.Sum, exp.Avg)
        inner = total and total.this.unnest()
        inner = inner.this.unnest() if isinstance(inner, exp.Cast) else inner
        if isinstance(inner, exp.Case | exp.If):
            return all(one.args["true"].name in ("1", "1.0") for one in inner.find_all(exp.If))
        return isinstance(inner, exp.Predicate)

    division = last.find(exp.Div)
    if division:
        some = (counts(division.left) and division.left.find(exp.Filter, exp.Case, exp.CountIf)) or tallies(
            division.left
        )
        found = bool(some and counts(division.right))
    else:
        found = bool(last.find(exp.Avg)) and tallies(last)
    factors = [
        float(side.name)
        for product in last.find_all(exp.Mul)
        for side in (product.left, product.right)
        if isinstance(side, exp.Literal) and side.is_number and float(side.name) != 1
    ]
    return None if not found else "percent" if factors == [100] else None if factors else "fraction"


def _type(column: Column, engine: str) -> str:
    kind = column.type.lower()
    if engine == "sqlite":  # a value's type is its own, and only REAL turns a whole one into a fraction
        numbers = [one for one in column.samples if one != "NULL"]
        real = any(word in kind for word in ("real", "floa", "doub"))
        whole = "int" in kind or (not real and any(one.lstrip("-").isdigit() for one in numbers))
        return "int" if whole else "unknown"
    return kind if kind in ("smallint", "integer", "bigint", "date") else "unknown"


def _mark_numeric(tree: exp.Expr) -> None:
    """PostgreSQL gives these as numeric, and the days between two dates as a whole number."""
    for node in list(tree.find_all(exp.Sum, exp.Extract, exp.Round, exp.Floor, exp.Ceil, exp.Sub)):
        if isinstance(node, exp.Sub):
            if node.left.is_type("date") and node.right.is_type("date"):
                node.replace(exp.Literal.number(1))
        elif not isinstance(node, exp.Sum) or node.this.is_type("bigint"):
            node.replace(exp.Literal.number("1.0"))
