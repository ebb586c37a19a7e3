"""Looking at tables and querying them in chat. The model is shown only datasets that everyone there may see."""

from agent.chat.checks import NO_DATA
from agent.chat.exchange import Exchange
from agent.chat.tools import DataCall, QueryCall, ReportQueryFields
from automations.checks import catalogue, datasets, statements
from automations.checks.tables import claims, printing
from automations.checks.tables.table import table_of
from automations.model.checks.wording import code
from automations.model.definition.queries import TaskQuery
from automations.model.workspace.datasets import Dataset, cell_text, described, named
from automations.sources.queries import tried
from automations.support.errors import Failure, Invalid, NotFound
from automations.support.text import clipped

DESCRIBED_TABLES = 5  # of a search's best, with their columns, which saves the model a round
SHOWN_QUERIES = 3
TOLD_ROWS = 100
OFFER = "To get this on a schedule, say when: “post this every Monday at 9”."


async def describe(exchange: Exchange, call: DataCall) -> str:
    names = [one.name for one in _scope(exchange, call.dataset)]
    scope, room = await catalogue.current(exchange.service, exchange.actor, names), exchange.room // 2
    exchange.update(exposed=True)
    if call.table:
        return described([await catalogue.table(exchange.service, scope, call.table)], room)
    found = catalogue.search(scope, call.search or "")
    if not call.search and len(whole := described(scope, 2 * room)) <= room and "lack of room" not in whole:
        return whole
    if not found:
        return "No table has any of those words. Search for others."
    best = found[:DESCRIBED_TABLES] if call.search else []
    parts = [described([one.dataset.but(tables=(one.table,))], room // DESCRIBED_TABLES) for one in best]
    others = [one.line for one in found[len(best) : 2 * catalogue.DEFAULT_MATCHES]]
    advice = f"There are {len(found):,} in all. Give `search` to find others, or `table` to read one."
    return exchange.fitted("\n\n".join([*parts, "\n".join([*others, advice])]))


async def query(exchange: Exchange, call: QueryCall) -> str:
    service, actor = exchange.service, exchange.actor
    names = [one.name for one in _scope(exchange, call.dataset)]
    exchange.update(exposed=True)
    try:
        used = await datasets.read_by(service, actor, call.sql, names)
        for dataset in used:
            await statements.refuse_integer_division(call.sql, dataset)
        result = await datasets.ask(service, actor, call.sql, datasets=names, limit=TOLD_ROWS)
    except Failure as failure:  # the person hears of it at once
        raise exchange.readings.miss(", ".join(names), failure) from None
    exchange.update(queried=[table_of("", call.sql.strip(), result, {})])
    for dataset in used:
        exchange.readings.got(dataset.name, f"the dataset {dataset.name}")
    lines = (
        " | ".join(clipped(cell_text(cell, null="NULL"), printing.MAX_CELL) for cell in row)
        for row in (result.columns, *result.rows)
    )
    ending = "\n(There are more rows.)" if result.truncated else "" if result.rows else "\n(No rows.)"
    return exchange.fitted("\n".join(lines) + ending)


async def task_queries(exchange: Exchange, given: list[ReportQueryFields]) -> list[TaskQuery]:
    """Each has been tried, so that it is the model which is told what is wrong with one."""
    found = []
    for fields in given:
        one = TaskQuery.model_validate(fields.model_dump(exclude_none=True))
        if not exchange.datasets:
            raise Invalid(NO_DATA)
        used = await tried(exchange.service, exchange.actor, one, list(exchange.datasets), [])
        found.append(one.but(datasets=tuple(dataset.name for dataset in used)))
    return found


def unsupported(exchange: Exchange, text: str) -> list[str]:
    """The figures in an answer from data that nothing in the conversation bears out."""
    state = exchange.state
    if not state["queried"]:
        return []
    given = [exchange.request, str(exchange.service.clock().year), *state["background"]]
    given += [line.text for line in exchange.opened.conversation.lines]
    given += [one.text for one in state["talk"] if one.type == "tool" and one.name != "data"]
    return claims.unsupported(text, state["queried"], [*given, *(one.sql for one in state["queried"])])


def with_sql(exchange: Exchange, text: str) -> tuple[str, list[str]]:
    """An answer from data, with the SQL that really ran, which the next turn can then schedule, and its remarks."""
    state = exchange.state
    if not (text and state["queried"]) or state["drafts"]:
        return text, []
    figures = unsupported(exchange, text)
    remarks = [f"Not in any query's result: {', '.join(figures[: claims.MAX_NAMED])}."] if figures else []
    ran = list(dict.fromkeys(one.sql for one in state["queried"]))[-SHOWN_QUERIES:]
    offer = [OFFER] if exchange.opened.member.may("edit") and not state["asking"] else []
    return "\n\n".join([text, *(code(sql) for sql in ran if sql not in text), *offer]), remarks


def _scope(exchange: Exchange, name: str | None) -> list[Dataset]:
    if not exchange.datasets:
        raise NotFound(NO_DATA)
    return [named(exchange.datasets, name)] if name else list(exchange.datasets)
