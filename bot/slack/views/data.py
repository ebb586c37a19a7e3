"""Home's Data page: the datasets that checks can query, and the templates for their PDFs."""

from typing import Any

from automations.checks import dataset_admin, datasets, templates, uploads
from automations.checks.reports.report import MAX_TEMPLATE_BYTES, Template
from automations.model.messaging.places import Place
from automations.model.messaging.words import counted
from automations.model.workspace.datasets import MAX_FILE_BYTES, TABLES_NAMED, Dataset, Spelling
from automations.model.workspace.members import Member
from automations.people import access, members
from automations.store.context import Service
from automations.support.errors import DaybookError, Invalid
from bot.slack.markdown import Block
from bot.slack.views.elements import (
    DIVIDER,
    actions,
    button,
    context,
    entries,
    field,
    header,
    literal,
    menu,
    modal,
    section,
)
from bot.slack.views.interactions import Interaction, Outcome, refusal
from bot.slack.views.routes import Route, part_of, parts

AUDIENCES = {"workspace": "The whole workspace", "me": "Only me", "channel": "The private channel below"}
DECIMALS = {"point": "A point: 1.5", "comma": "A comma: 1,5"}
DATES = {"day-first": "Day first: 31/12", "month-first": "Month first: 12/31"}
UNCLEAR = "Needed only if the file leaves it open."
FOLLOWED = "Such as a published sheet's. It is read again before each run, if it has changed."
_TEXT = {"type": "plain_text_input", "action_id": "view:nothing"}
_FILE = {"type": "file_input", "action_id": "view:nothing", "max_files": 1}


async def data_page(service: Service, member: Member, route: Route) -> list[Block]:
    owner = member.may("administer")
    listed = [_dataset(one, member) for one in await datasets.listed(service, member.id)]
    blocks = [
        header("Datasets"),
        *actions(
            button("Add a dataset", "data_form:dataset", style="primary") if member.may("edit") else None,
            button("Create a data check", "create_check"),
        ),
        *(
            listed
            or [section("There are none yet. A data check queries CSV, Excel, Parquet or SQLite files.")]
        ),
        context("An operator connects a live database with the command: daybook dataset connect."),
        DIVIDER,
        header("Report templates"),
        *actions(button("Add a template", "data_form:template") if owner else None),
        *(_template(one, owner) for one in await templates.listed(service, member.id)),
    ]
    return part_of(parts(blocks), route)


async def open_form(interaction: Interaction) -> None:
    form = _dataset_form() if interaction.argument == "dataset" else _template_form()

    async def build() -> Block:
        return form

    await interaction.open(form["title"]["text"], build)


async def submit_dataset(interaction: Interaction) -> Outcome:
    service, given = interaction.service, entries(interaction.view)
    try:
        circles = await _circles(interaction, given["audience"], given.get("channel"))
        options: dict[str, Any] = {
            "name": given.get("name"),
            "private_to": circles,
            "spelling": Spelling(decimal=given.get("decimal"), dates=given.get("dates")),
        }
        if bool(given.get("file")) == bool(given.get("location")):
            raise Invalid("Give either a file or an address.", field="location")
        if given.get("location"):
            dataset = await dataset_admin.follow(service, interaction.user, given["location"], **options)
        else:
            data = await service.slack.download(given["file"][0], max_bytes=MAX_FILE_BYTES)
            (upload,) = interaction.view["state"]["values"]["file"].values()
            dataset = await dataset_admin.add(
                service, interaction.user, upload["files"][0]["name"], data, **options
            )
    except DaybookError as error:
        return refusal(_dataset_form(), error)
    return Outcome(home=Route(page="data"), notice=" ".join([uploads.added_words(dataset), *dataset.remarks]))


async def submit_template(interaction: Interaction) -> Outcome:
    given = entries(interaction.view)
    try:
        data = await interaction.service.slack.download(given["file"][0], max_bytes=MAX_TEMPLATE_BYTES)
        template, _ = await templates.add(interaction.service, interaction.user, given["name"], data)
    except DaybookError as error:
        return refusal(_template_form(), error)
    return Outcome(home=Route(page="data"), notice=f"Added the template {template.name}.")


async def change(interaction: Interaction) -> str:
    service, name = interaction.service, interaction.value
    if interaction.argument == "dataset":
        return f"Removed the dataset {(await dataset_admin.remove(service, interaction.user, name)).name}."
    if interaction.argument == "template":
        return f"Removed the template {(await templates.remove(service, interaction.user, name)).name}."
    await members.allowed(service, interaction.user, "view")
    return await interaction.send_file(f"{name}.typ", (await templates.find(service, name)).source.encode())


async def _circles(interaction: Interaction, audience: str, channel: str | None) -> tuple[str, ...]:
    if bool(channel) != (audience == "channel"):
        raise Invalid(
            "Choose “The private channel below” together with a channel, or neither.", field="channel"
        )
    if not channel:
        return (f"@{interaction.user}",) if audience == "me" else ()
    circles = await uploads.circles_of(interaction.service, Place(kind="channel", id=channel))
    if not (
        circles
        and await access.in_circles(
            interaction.service, await members.member(interaction.service, interaction.user), circles
        )
    ):
        raise Invalid("Choose a private channel that you and I are both in.", field="channel")
    return circles


def _dataset(dataset: Dataset, member: Member) -> Block:
    facts = [
        literal(dataset.source),
        counted(len(dataset.tables), "table"),
        literal(f"@{dataset.added_by.label}"),
    ]
    facts += ["🔒 Private"] if dataset.private_to else []
    own = member.may("edit") and dataset.added_by.id == member.id
    may = member.may("administer") if dataset.live else own or member.may("delete")
    remove = button("Remove", "data:dataset", dataset.name, ask="Checks that read it will fail.")
    tables = literal(", ".join(table.name for table in dataset.tables[:TABLES_NAMED]))
    tables += ", …" * (len(dataset.tables) > TABLES_NAMED)
    if dataset.origin and dataset.origin.error:
        tables += f"\n⚠️ It could not be refreshed. {literal(dataset.origin.error)}"
    return section(f"*{literal(dataset.name)}*  ·  {'  ·  '.join(facts)}\n{tables}", remove if may else None)


def _template(template: Template, owner: bool) -> Block:
    if template.added_by is None:
        return section("*default*  ·  Built in", button("Send me its source", "data:source", template.name))
    remove = button("Remove", "data:template", template.name, ask="Checks that use it cannot render a PDF.")
    words = f"*{literal(template.name)}*  ·  {literal('@' + template.added_by.label)}"
    return section(words, remove if owner else None)


def _dataset_form() -> Block:
    channel = {
        "type": "conversations_select",
        "action_id": "view:nothing",
        "filter": {"include": ["private"]},
    }
    blocks = [
        field("file", "File", _FILE, hint="CSV, TSV, Excel, Parquet, JSON Lines or SQLite.", optional=True),
        field("location", "Or an address", _TEXT, hint=FOLLOWED, optional=True),
        field(
            "name", "Name", _TEXT, hint="The file's by default. It replaces one of that name.", optional=True
        ),
        field("audience", "Who can query it", menu("nothing", AUDIENCES, "workspace")),
        field("channel", "Private channel", channel, optional=True),
        field("decimal", "Decimal mark", menu("nothing", DECIMALS), hint=UNCLEAR, optional=True),
        field("dates", "Dates", menu("nothing", DATES), hint=UNCLEAR, optional=True),
    ]
    return modal("Add a dataset", blocks, submit="Add", callback="dataset")


def _template_form() -> Block:
    blocks = [
        field("file", "File", _FILE, hint="A typst file. The default's source is one to start from."),
        field("name", "Name", _TEXT, hint="It replaces one of that name."),
    ]
    return modal("Add a template", blocks, submit="Add", callback="template")
