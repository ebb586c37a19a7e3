"""`daybook web` and `daybook link`: the web pages."""

import asyncio
import signal
import webbrowser
from contextlib import suppress

import click

from automations.people import sessions
from automations.runs import webhooks
from automations.support.errors import Invalid
from bot.cli.operating import processes
from bot.cli.operating.workspace import ref_of
from bot.cli.output import json_option, print_json, say, stamp, warn
from bot.cli.session import OPERATOR, with_daybook
from bot.main import Daybook
from bot.terminal.processes import Processes
from bot.web import port

UPKEEP_SECONDS = 0.25
AT_ONCE = "#now"  # the sign-in page then presses its own button


@click.command()
@click.option("--no-open", is_flag=True, help="Print the sign-in link, and open no browser.")
@click.option("--only", is_flag=True, help="Serve the pages and start nothing else, as in the Procfile.")
def web(no_open: bool, only: bool) -> None:
    """Start whatever is not already running, and open the pages, signed in."""
    if only:
        processes.alone("web")
    else:
        _with_the_rest(opens=not no_open)


@click.command()
@click.option("--as", "who", metavar="@PERSON", help="The member whom it signs in. By default, the operator.")
@json_option
@with_daybook
async def link(daybook: Daybook, who: str | None, as_json: bool) -> None:
    """Print a link that signs in to the pages. It works once, within ten minutes."""
    service, settings = daybook.service, daybook.settings
    path = await sessions.link(service, OPERATOR, who=ref_of(who) if who else None)
    served = await webhooks.address(service)
    usual = port.address_of(settings, settings.port)
    url = (usual if settings.daybook_public_url else served or usual) + path
    if as_json:
        expires_at = stamp(service.clock() + sessions.LINK_LASTS)
        return print_json({"url": url, "expires_at": expires_at, "listening": served is not None})
    say(url)
    return None if served else warn("Nothing is serving the pages. Start `daybook web` or `daybook serve`.")


@with_daybook
async def _with_the_rest(daybook: Daybook, *, opens: bool) -> None:
    running, task = Processes(daybook, warn), asyncio.current_task()
    assert task
    try:
        with suppress(asyncio.CancelledError):
            await running.fill()
            # Only now, since fetching the local model holds the loop, and has to be interruptible.
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
            if (url := await running.sign_in_link()) is None:
                raise Invalid(
                    f"The pages cannot be served on port {daybook.settings.port}. Set PORT to another."
                )
            say(f"Daybook is at {url}")
            if opens:
                await asyncio.to_thread(webbrowser.open, url + AT_ONCE)
            if running.any:
                say("That link works once; `daybook link` prints another. Ctrl-C stops Daybook.")
            while running.any:
                await asyncio.sleep(UPKEEP_SECONDS)
                await running.fill()
    finally:
        await running.close()
