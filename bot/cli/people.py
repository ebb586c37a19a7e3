"""An automation's rotation, and the answers to its question."""

import click

from automations.asking import overview, rotations
from automations.store.context import Service
from automations.support.errors import Invalid
from bot.cli import tables
from bot.cli.completion import name_argument
from bot.cli.output import json_option, print_json, say
from bot.cli.session import OPERATOR, with_service
from bot.people_views import answers_json, rotation_json

ACTIONS: dict[str, rotations.Action] = {"skip": "skip", "swap": "swap", "hand-over": "hand_over"}


@click.command()
@name_argument
@click.argument("action", type=click.Choice(list(ACTIONS)), required=False)
@click.argument("people", nargs=-1)
@json_option
@with_service
async def rotation(
    service: Service, name: str, action: str | None, people: tuple[str, ...], as_json: bool
) -> None:
    """Show whose turn it is and who is next. Or skip a turn, swap two, or hand over the present one."""
    if action:
        await rotations.act(service, OPERATOR, name, ACTIONS[action], rotations.named(people))
    shown = await overview.of(service, OPERATOR, name)
    if not shown.automation.spec.rotation:
        raise Invalid(f"{shown.automation.name} has no rotation.")
    if as_json:
        return print_json(rotation_json(shown.automation))
    return say("\n".join(f"{row.label}:\n{row.text}" for row in shown.card.rows))


@click.command()
@name_argument
@json_option
@with_service
async def answers(service: Service, name: str, as_json: bool) -> None:
    """List the answers to its latest question, and who has given none. They are kept for a week."""
    tables.answers(answers_json(await overview.of(service, OPERATOR, name)), as_json)
