"""Datasets, and a place to try a query."""

from starlette.responses import Response

from automations.checks import catalogue, dataset_admin, datasets
from automations.checks.uploads import added_card
from automations.model.workspace.datasets import MAX_FILE_BYTES, TABLES_NAMED
from automations.support.errors import Invalid
from bot.web.visits import MAX_FORM_BYTES, Visit, get, post


async def show(visit: Visit) -> Response:
    every = await datasets.listed(visit.service, visit.actor)
    first = next(((one, table) for one in every for table in one.tables), None)
    example = (
        f"SELECT * FROM {first[0].spelled(first[1].namespace, first[1].name)} LIMIT 100" if first else ""
    )
    if words := visit["words"].strip():
        found = catalogue.search(await catalogue.current(visit.service, visit.actor), words)
    else:
        found = catalogue.search(every, "")
    tables = {one.id: [match.table for match in found if match.dataset.id == one.id] for one in every}
    return visit.page(
        "data.html",
        datasets=every,
        example=example,
        words=words,
        found=tables,
        most=TABLES_NAMED,
        max_bytes=MAX_FILE_BYTES,
    )


async def query(visit: Visit) -> Response:
    within = [visit["dataset"]] if visit["dataset"] else []
    result = await datasets.ask(visit.service, visit.actor, visit["sql"], datasets=within)
    return visit.part("data.html#result", result=result)


async def add(visit: Visit) -> Response:
    if not (files := visit.files("file")):
        raise Invalid("Choose a file first.", field="file")
    name, data = visit["name"].strip() or None, await files[0].read()
    added = await dataset_admin.add(visit.service, visit.actor, files[0].filename or "", data, name=name)
    return visit.done(added_card(added))


async def follow(visit: Visit) -> Response:
    name = visit["name"].strip() or None
    return visit.done(
        added_card(await dataset_admin.follow(visit.service, visit.actor, visit["location"], name=name))
    )


async def connect(visit: Visit) -> Response:
    schemas = [name for part in visit["schemas"].split(",") if (name := part.strip())]
    added = await dataset_admin.connect(visit.service, visit.actor, visit["name"], visit["url"], schemas)
    return visit.done(added_card(added))


async def remove(visit: Visit) -> Response:
    return visit.done(
        f"Removed {(await dataset_admin.remove(visit.service, visit.actor, visit['name'])).name}."
    )


ROUTES = [
    get("/data", show),
    post("/data/query", query),
    post("/data/add", add, max_bytes=MAX_FILE_BYTES + MAX_FORM_BYTES),
    post("/data/follow", follow),
    post("/data/connect", connect),
    post("/data/remove", remove),
]
