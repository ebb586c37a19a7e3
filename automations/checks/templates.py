"""The workspace's report templates, and rendering a report with one."""

from automations.checks.reports import rendering
from automations.checks.reports.report import DEFAULT_TEMPLATE, MAX_TEMPLATE_BYTES, Rendered, Report, Template
from automations.checks.reports.trial import trial_reports
from automations.model.workspace.datasets import checked_name
from automations.people import audit, members
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure, Invalid, NotFound


async def listed(service: Service, actor: str) -> list[Template]:
    """The built-in one, then the workspace's by name."""
    await members.allowed(service, actor, "view")
    ids = await layout.TEMPLATES.members(service.store)
    return [await find(service, DEFAULT_TEMPLATE), *await service.store.get_many(Template, ids)]


async def find(service: Service, name: str) -> Template:
    id = name.strip().casefold()
    if id == DEFAULT_TEMPLATE:
        return Template(id=id, name=id, source=rendering.default_template())
    if template := await service.store.get(Template, id):
        return template
    raise NotFound(f'There is no report template called "{name}". `daybook template list` shows them.')


async def render(service: Service, report: Report, template: str = DEFAULT_TEMPLATE) -> Rendered:
    """Raises `Failure` with the cause, or `NotFound` if the template has been removed."""
    return await rendering.render(report, (await find(service, template)).source)


async def add(service: Service, actor: str, name: str, data: bytes) -> tuple[Template, Rendered]:
    """Add or replace a template, once it has rendered a bare report and a full one. Returns the full one."""
    owner = await members.allowed(service, actor, "administer")
    name = checked_name(name)
    if name.casefold() == DEFAULT_TEMPLATE:
        raise Invalid(f'"{DEFAULT_TEMPLATE}" is the built-in template. Choose another name.', field="name")
    if len(data) > MAX_TEMPLATE_BYTES:
        raise Invalid(f"A template can be up to {MAX_TEMPLATE_BYTES >> 10} kB.")
    try:
        source = data.decode("utf-8-sig")
        if not source.strip():
            raise Invalid("The template is empty. `daybook template show default` gives one to start from.")
        trials = [await rendering.render(report, source) for report in trial_reports(service.clock())]
    except UnicodeDecodeError:
        raise Invalid("A template is a typst file, saved as UTF-8.") from None
    except Failure as failure:
        raise Invalid(str(failure)) from None
    template = Template(
        id=name.casefold(), name=name, source=source, added_by=owner.ref, added_at=service.clock()
    )

    async def work(tx: Transaction) -> None:
        action = "replaced" if await tx.get(Template, template.id) else "added"
        tx.put(template)
        layout.TEMPLATES.add(tx, template.id)
        audit.log(tx, owner.ref, f"{action} a template", template.id, name)

    await service.transact(work)
    return template, trials[-1]


async def remove(service: Service, actor: str, name: str) -> Template:
    owner = await members.allowed(service, actor, "administer")
    template = await find(service, name)
    if template.id == DEFAULT_TEMPLATE:
        raise Invalid("The built-in template cannot be removed.")

    async def work(tx: Transaction) -> None:
        tx.remove(Template, template.id)
        layout.TEMPLATES.remove(tx, template.id)
        audit.log(tx, owner.ref, "removed a template", template.id, template.name)

    await service.transact(work)
    return template
