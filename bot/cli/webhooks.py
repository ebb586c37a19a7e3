"""`daybook webhook`: the address and secret of an automation's webhook."""

import click

from automations.runs import webhooks
from automations.store.context import Service
from bot.cli.completion import name_argument
from bot.cli.output import fields, json_option, print_json
from bot.cli.session import OPERATOR, with_service


@click.group()
def webhook() -> None:
    """Show or rotate the secret of an automation that has a webhook trigger."""


@webhook.command()
@name_argument
@json_option
@with_service
async def show(service: Service, name: str, as_json: bool) -> None:
    """Print its address and secret."""
    _print(await webhooks.access(service, OPERATOR, name), as_json)


@webhook.command()
@name_argument
@json_option
@with_service
async def rotate(service: Service, name: str, as_json: bool) -> None:
    """Make a new secret. The old one stops working at once."""
    _print(await webhooks.access(service, OPERATOR, name, rotate=True), as_json)


def _print(access: webhooks.Access, as_json: bool) -> None:
    if as_json:
        print_json({"url": access.url, "secret": access.secret, "listening": access.base is not None})
    else:
        fields([(row.label, row.text) for row in access.card.rows])
