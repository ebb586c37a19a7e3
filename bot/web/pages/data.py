"""Datasets, and a place to try a query."""

from starlette.responses import Response

from automations.checks import catalogue, dataset_admin, datasets
from automations.checks.uploads import added_card
from automations.model.workspace.datasets import MAX_FILE_BYTES, TABLES_NAMED
from automations.support.errors import Invalid
from bot.web.page_requests import MAX_FORM_BYTES, PageRequest, get, post


async def show(request: PageRequest) -> Response:
    every = await datasets.listed(request.service, request.actor)
    first = next(((one, table) for one in every for table in one.tables), None)
    example = (
        f"SELECT * FROM {first[0].spelled(first[1].namespace, first[1].name)} LIMIT 100" if first else ""
    )
    if words := request["words"].strip():
        found = catalogue.search(await catalogue.current(request.service, request.actor), words)
    else:
        found = catalogue.search(every, "")
    tables = {one.id: [match.table for match in found if match.dataset.id == one.id] for one in every}
    return request.page(
        "data.html",
        datasets=every,
        example=example,
        words=words,
        found=tables,
        most=TABLES_NAMED,
        max_bytes=MAX_FILE_BYTES,
    )


async def query(request: PageRequest) -> Response:
    within = [request["dataset"]] if request["dataset"] else []
    result = await datasets.ask(request.service, request.actor, request["sql"], datasets=within)
    return request.part("data.html#result", result=result)


async def add(request: PageRequest) -> Response:
    if not (files := request.files("file")):
        raise Invalid("Choose a file first.", field="file")
    name, data = request["name"].strip() or None, await files[0].read()
    added = await dataset_admin.add(request.service, request.actor, files[0].filename or "", data, name=name)
    return request.done(added_card(added))


async def follow(request: PageRequest) -> Response:
    name = request["name"].strip() or None
    return request.done(
        added_card(await dataset_admin.follow(request.service, request.actor, request["location"], name=name))
    )


async def connect(request: PageRequest) -> Response:
    schemas = [name for part in request["schemas"].split(",") if (name := part.strip())]
    added = await dataset_admin.connect(
        request.service, request.actor, request["name"], request["url"], schemas
    )
    return request.done(added_card(added))


async def remove(request: PageRequest) -> Response:
    return request.done(
        f"Removed {(await dataset_admin.remove(request.service, request.actor, request['name'])).name}."
    )


ROUTES = [
    get("/data", show),
    post("/data/query", query),
    post("/data/add", add, max_bytes=MAX_FILE_BYTES + MAX_FORM_BYTES),
    post("/data/follow", follow),
    post("/data/connect", connect),
    post("/data/remove", remove),
]
