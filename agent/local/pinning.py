"""Turns a request into a pinned rule with the local model: first the question and its threshold, then the SQL.

Asked for both at once, a small model puts the threshold into the query.
"""

import difflib
import re
from collections.abc import Awaitable, Callable, Iterator

from agent.local.questions import Questioner
from automations.model.definition.check import Rule
from automations.model.messaging.places import MAX_NAME
from automations.model.workspace.datasets import MAX_ROWS, BadQuery, Dataset, Result, literal, quoted
from automations.support.errors import Invalid

TRIES = 5  # each takes a few seconds
MAX_ANSWER_TOKENS = 120
NEAR = 0.75  # how alike a value has to be to count as another spelling

Ask = Callable[[str, int], Awaitable[Result]]
"""Runs a query for up to that many rows."""

_COMPARISONS = {
    "more than": ">",
    "at least": ">=",
    "less than": "<",
    "at most": "<=",
    "exactly": "=",
    "anything but": "!=",
}
_FIELDS = {"question": {"type": "string"}, "alert_if": {"enum": [*_COMPARISONS]}, "limit": {"type": "number"}}
_EQUALS_TEXT = re.compile(r"""(\w+)"?\s*=\s*'((?:[^']|'')+)'""")
_JOIN = re.compile(r"\b(\w+)\.(\w+)\s*=\s*(\w+)\.(\w+)")
_MEMBER = re.compile(
    r"(?:(\w+)\.)?(\w+)\s+(?:not\s+)?in\s*\(\s*select\s+(?:distinct\s+)?(?:(\w+)\.)?(\w+)\s+from\s+(\w+)"
)
_FROM = re.compile(r"\bfrom\s+(\w+)")
_ALIAS = re.compile(r"(?i)(?=\b(?:FROM|JOIN)\s+(\w+)\s+(?:AS\s+)?(\w+))")
_FOR_EACH = re.compile(r"(?i)\b(each|every) \w")
_EQUALS_NULL = re.compile(r"(?i)(=|<>)\s*NULL\b")


async def pinned(questioner: Questioner, dataset: Dataset, request: str, ask: Ask) -> Rule:
    """Raises `Invalid` when no query that gives one number could be written."""
    answer = await questioner.filled("check_local_rule", request, _FIELDS, MAX_ANSWER_TOKENS)
    if _FOR_EACH.search(answer["question"]):  # that has many answers, and the SQL would add them up
        again = f"{request}\nCount how many of them do."
        answer = await questioner.filled("check_local_rule", again, _FIELDS, MAX_ANSWER_TOKENS)
    question, failed = answer["question"].strip() or request, list[tuple[str, str]]()
    while len(failed) < TRIES:
        sql = await questioner.sql([dataset], question, failed)
        try:
            await _try(sql, dataset, ask)
        except BadQuery as error:
            failed.append((sql, str(error)))
        else:
            comparison = _COMPARISONS[answer["alert_if"]]
            given = {
                "name": question[:MAX_NAME],
                "sql": sql,
                "comparison": comparison,
                "limit": answer["limit"],
            }
            return Rule.model_validate(given)
    raise Invalid(f"I could not write a query for “{question}” ({failed[-1][1].splitlines()[0]})")


async def _try(sql: str, dataset: Dataset, ask: Ask) -> None:
    """Run the query. It also refuses a mistake that counts nothing, and so would be Healthy for ever."""
    result = await ask(sql, 2)
    if len(result.rows) != 1 or "GROUP BY" in re.sub(r"\(.*\)", "", sql.upper(), flags=re.DOTALL):
        raise BadQuery(
            "That gives a row for each group. To count them, use SELECT COUNT(*) FROM (that query)."
        )
    result.number()
    if _EQUALS_NULL.search(sql):
        raise BadQuery("Nothing equals NULL. Use IS NULL.")
    _require_declared_joins(sql, dataset)
    for name, text in _EQUALS_TEXT.findall(sql):
        values: set[str] = set()
        for listing in _listings(dataset, sql, name):
            values.update(row[0] for row in (await ask(listing, MAX_ROWS)).rows if isinstance(row[0], str))
        if (wanted := text.replace("''", "'")) not in values:
            folded = {value.casefold(): value for value in values}
            for near in difflib.get_close_matches(wanted.casefold(), folded, 1, NEAR):
                if not any(char.isdigit() for char in near):  # a like number is another number
                    raise BadQuery(f"No {name} is {literal(wanted)}. It is spelled {literal(folded[near])}.")


def _require_declared_joins(sql: str, dataset: Dataset) -> None:
    """Ids are numbers, so a join on the wrong one runs, and gives a plausible count."""
    links = [
        (f"{table.name}.{column.name}", column.references.replace('"', ""))
        for table in dataset.tables
        for column in table.columns
        if column.references
    ]
    # A key stands for the column that it refers to, so two that refer to the same one may be joined.
    meant = {target.casefold(): target.casefold() for _, target in links}
    meant |= {own.casefold(): target.casefold() for own, target in links}
    tables = {alias: table for table, alias in _ALIAS.findall(sql.casefold())}
    for one, column, other, its in _matched_columns(sql.casefold()):
        pair = {f"{tables.get(one, one)}.{column}", f"{tables.get(other, other)}.{its}"}
        if pair <= meant.keys() and len({meant[name] for name in pair}) > 1:
            joined = {name.partition(".")[0] for name in pair}
            named = (link for link in links if link[0].partition(".")[0].casefold() in joined)
            keys = "; ".join(" = ".join(link) for link in named)
            raise BadQuery(f"That joins ids of different things. The keys are: {keys}.")


def _matched_columns(sql: str) -> Iterator[tuple[str, str, str, str]]:
    """Each table and column with the table and column that it is matched to, by `=` or by `IN (SELECT …)`."""
    yield from _JOIN.findall(sql)
    for found in _MEMBER.finditer(sql):
        outer = ["", *_FROM.findall(sql, 0, found.start())][-1]
        yield found[1] or outer, found[2], found[3] or found[5], found[4]


def _listings(dataset: Dataset, sql: str, name: str) -> Iterator[str]:
    for table in dataset.tables:
        for column in table.columns if table.name.casefold() in sql.casefold() else ():
            if column.name.casefold() == name.casefold():
                yield f"SELECT DISTINCT {quoted(column.name)} FROM {quoted(table.namespace, table.name)}"
