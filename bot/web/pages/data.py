"""Datasets, and a place to try a query."""

from starlette.responses import Response

from automations.checks import dataset_admin, datasets
from automations.checks.uploads import added_card
from automations.model.workspace.datasets import MAX_FILE_BYTES, quoted
from automations.support.errors import Invalid
from bot.web.visits import MAX_FORM_BYTES, Visit, get, post


async def show(visit: Visit) -> Response:
    every = await datasets.listed(visit.service, visit.actor)
    table = next((table for one in every for table in one.tables), None)
    example = f"SELECT * FROM {quoted(table.namespace, table.name)} LIMIT 100" if table else ""
    return visit.page("data.html", datasets=every, example=example)


async def query(visit: Visit) -> Response:
    within = [visit["dataset"]] if visit["dataset"] else []
    result = await datasets.query(visit.service, visit.actor, visit["sql"], datasets=within)
    return visit.part("data.html#result", result=result)


async def add(visit: Visit) -> Response:
    if not (files := visit.files("file")):
        raise Invalid("Choose a file first.", field="file")
    name, data = visit["name"].strip() or None, await files[0].read()
    added = await dataset_admin.add(visit.service, visit.actor, files[0].filename or "", data, name=name)
    return visit.done(added_card(added))


async def connect(visit: Visit) -> Response:
    return visit.done(
        added_card(await dataset_admin.connect(visit.service, visit.actor, visit["name"], visit["url"]))
    )


async def remove(visit: Visit) -> Response:
    return visit.done(
        f"Removed {(await dataset_admin.remove(visit.service, visit.actor, visit['name'])).name}."
    )


ROUTES = [
    get("/data", show),
    post("/data/query", query),
    post("/data/add", add, max_bytes=MAX_FILE_BYTES + MAX_FORM_BYTES),
    post("/data/connect", connect),
    post("/data/remove", remove),
]
