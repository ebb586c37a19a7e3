"""Asking the small local model about data: one narrow question at a time, with only the schema that it needs."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.check.relevance import bearing, mentioned, stems
from agent.local.examples import examples
from agent.meter import Meter
from agent.models import Models
from automations.model.workspace.credits import Model
from automations.model.workspace.datasets import DIALECTS, Column, Dataset, Table, quoted
from automations.support.errors import Failure

SCHEMA_CHARACTERS = 3_000  # some 25 s of reading, and then cached
MAX_SAMPLED = 6  # columns whose values are shown
MAX_SQL_TOKENS = 220
MAX_ERROR = 300  # characters; the engine names the cause first


@dataclass(frozen=True)
class Questioner:
    models: Models
    model: Model
    meter: Meter

    async def filled(self, name: str, request: str, fields: dict[str, Any], most: int) -> dict[str, Any]:
        """The answer to the prompt `name`, as an object with exactly these fields."""
        shape = {"response_format": {"type": "json_schema", "json_schema": {"schema": exactly(fields)}}}
        text = await self._ask([*examples(name), HumanMessage(request)], most, extra_body=shape)
        try:
            answer = json.loads(text)
            return {field: answer[field] for field in fields}
        except (ValueError, TypeError, KeyError):
            raise Failure("The local model's answer could not be read.", permanent=True) from None

    async def sql(self, datasets: Sequence[Dataset], question: str, failed: Sequence[tuple[str, str]]) -> str:
        """A query that answers the question. `failed` has its earlier tries, each with its error."""
        # Shown a failed query it mostly writes it again, so every other try starts afresh, with only the named tables.
        tries = len(failed)
        tables = schema(datasets, question, narrow=bool(tries))
        messages = [*examples("check_local_sql"), HumanMessage(f"{tables}\n{question}")]
        if tries and tries % 2 == 0:
            sql, error = failed[-1]
            messages += [AIMessage(sql), HumanMessage(f"{error[:MAX_ERROR]}\nWrite a corrected query.")]
        text = await self._ask(messages, MAX_SQL_TOKENS, temperature=0.7 if tries > 2 else 0, seed=1)
        fenced = re.search(r"```(?:sql)?(.*?)(?:```|\Z)", text, re.DOTALL)
        return (fenced[1] if fenced else text).strip().removesuffix(";")

    async def _ask(self, messages: list[BaseMessage], most: int, **options: Any) -> str:
        options = {"temperature": 0, "max_tokens": most, **options}
        return (await self.models.ask(self.model, messages, self.meter, **options)).text


def exactly(fields: dict[str, Any]) -> dict[str, Any]:
    """The JSON Schema of an object with all these fields, in this order, and no others."""
    return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}


def schema(datasets: Sequence[Dataset], question: str, *, narrow: bool = False) -> str:
    """The tables first, in an order that does not depend on the question, so that they stay in the cache."""
    asked = stems(question)
    tables = [table for dataset in datasets for table in dataset.tables]
    kept, room = list[Table](), SCHEMA_CHARACTERS
    for table in sorted(tables, key=lambda table: -bearing(table, asked)):
        if (
            narrow
            and kept
            and not stems(table.name) <= asked
            and any(stems(one.name) <= asked for one in kept)
        ):
            continue
        if len(line := _declared(table)) <= room or not kept:
            kept.append(table)
            room -= len(line)
    lines = [_declared(table)[:SCHEMA_CHARACTERS] for table in tables if table in kept]
    sampled = [
        (score + bool(stems(table.name) & asked), f"{_bare(table.name)}.{_bare(column.name)}", column)
        for table in kept
        for column in table.columns
        if column.samples and (score := mentioned(column, asked, question))
    ]
    for _, name, column in sorted(sampled, key=lambda one: -one[0])[:MAX_SAMPLED]:
        lines.append(f"-- {name} has values like {', '.join(column.samples[:4])}")
    return "\n".join([f"-- {DIALECTS[datasets[0].engine]}", *lines])


def _declared(table: Table) -> str:
    columns = (f"{_bare(column.name)} {_kind(column)}" for column in table.columns)
    name = ".".join(_bare(part) for part in (table.namespace, table.name) if part)
    return f"CREATE TABLE {name} ({', '.join(columns)});"


def _kind(column: Column) -> str:
    if column.references:
        return f"references {column.references.rpartition('.')[0] or column.references}"
    return column.type.partition("(")[0].lower().replace("varchar", "text")


def _bare(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name) else quoted(name)
