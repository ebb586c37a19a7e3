"""`daybook test`: trying a spec on real data, with nothing saved or posted."""

import sys
from pathlib import Path

import click

from automations.drafts import check_trials, transfer
from automations.model.definition.parsing import read_spec
from automations.model.definition.spec import Spec
from automations.model.execution.evidence import footnoted
from automations.operations import presence
from automations.runs import browsing
from automations.store.context import Service
from automations.support.errors import Invalid
from bot.cli.completion import complete_name
from bot.cli.lanes import either_lane
from bot.cli.output import fields, json_option, print_json, say, warn
from bot.cli.session import OPERATOR, with_daybook
from bot.data_views import TrialView
from bot.main import Daybook, with_local_model


@click.command("test")
@click.argument("which", metavar="NAME_OR_FILE", shell_complete=complete_name)
@either_lane
@json_option
@with_daybook
async def try_out(daybook: Daybook, which: str, as_json: bool) -> None:
    """Test a data check, or preview tasks: a saved automation, or one in a JSON file (- for standard input).

    Nothing is posted or saved. A model that it asks is charged for.
    """
    service = daybook.service
    content = _content(which)
    spec = (
        (await browsing.automation(service, OPERATOR, which)).spec
        if content is None
        else _spec(service, content)
    )

    async def carry_out() -> None:
        if not await presence.alive(service, "worker"):
            from jobs.one_trial import work_on  # it imports the agent, which other commands do without

            async with with_local_model(daybook) as ready:
                await work_on(ready.service, OPERATOR)

    card = await check_trials.outcome(service, OPERATOR, spec, carry_out)
    if as_json:
        print_json(TrialView.of(card).model_dump())
        return
    if card.status or card.rows:
        fields([(card.title, card.status), *((row.label, row.text) for row in card.rows)])
    say(footnoted(card.markdown))
    for line in card.footer:
        warn(line)


def _content(which: str) -> bytes | None:
    """None if it is no file."""
    if which == "-":
        return sys.stdin.buffer.read(transfer.MAX_BYTES + 1)
    try:
        with Path(which).open("rb") as file:
            return file.read(transfer.MAX_BYTES + 1)
    except OSError as error:
        if which.lower().endswith(".json"):
            raise Invalid(f"{which} cannot be read: {error.strerror}.") from None
    return None


def _spec(service: Service, content: bytes) -> Spec:
    transfer.check_shape(data := transfer.parse(content))
    data = data[0] if isinstance(data, list) and len(data) == 1 else data
    if not isinstance(data, dict):
        raise Invalid("Give one automation to test.")
    exported = ("id", "status", "schedule_on")
    data = {name: value for name, value in data.items() if name not in exported}
    return read_spec(data, zone=service.timezone, now=service.clock()).spec
