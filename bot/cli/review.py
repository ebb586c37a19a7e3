"""Deciding on a result that waits for review."""

from typing import TextIO

import click

from automations.model.execution.runs import Run
from automations.runs import result_review
from automations.runs.cards.reviews import decided_card
from automations.store.context import Service
from bot.cli import piped, records
from bot.cli.lanes import run_argument
from bot.cli.output import json_option, print_json, say
from bot.cli.runs import warn_without_worker
from bot.cli.session import OPERATOR, with_service


@click.command()
@run_argument
@click.option(
    "--text",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    help="A Markdown file to post in its place, or - for standard input.",
)
@json_option
@with_service
async def post(service: Service, id: str, text: TextIO | None, as_json: bool) -> None:
    """Post a result that waits for review, and save its note."""
    edited = piped.within(text, result_review.MAX_EDITED, "The text") if text else None
    run = await result_review.post(service, OPERATOR, id, edited)
    if any(receipt.status == "pending" for receipt in run.deliveries):
        await warn_without_worker(service)
    _report(run, as_json)


@click.command()
@run_argument
@json_option
@with_service
async def discard(service: Service, id: str, as_json: bool) -> None:
    """Discard a result that waits for review. It stays in the run's history."""
    _report(await result_review.discard(service, OPERATOR, id), as_json)


def _report(run: Run, as_json: bool) -> None:
    card = decided_card(run)
    return print_json(records.run_json(run)) if as_json else say(f"{card.title}: {card.status}.")
