"""Shell completion, of commands and of automations' names."""

import os
import shlex
from collections.abc import Callable
from typing import Any

import click
from click.shell_completion import get_completion_class

from automations.manage import listing
from automations.store.context import Service
from automations.support.errors import DaybookError
from bot.cli.lanes import either_lane
from bot.cli.session import with_service

MAX_OFFERED = 200  # more than anyone reads; another letter narrows it


def complete_name(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    @with_service
    async def names(service: Service) -> list[str]:
        return await listing.names(service, typed, limit=MAX_OFFERED)

    try:
        offered = [name for name in names() if name.isprintable()]
    except DaybookError:  # an error message would land in the middle of the line being typed
        return []
    # Bash inserts a completion as it is; zsh and fish quote it themselves.
    return [shlex.quote(name) for name in offered] if _for_bash() else offered


def _for_bash() -> bool:
    return os.environ.get("_DAYBOOK_COMPLETE", "").startswith("bash")


def name_argument(command: Callable[..., Any]) -> Callable[..., Any]:
    """An automation's name or id, in whichever lane it is."""
    return click.argument("name", shell_complete=complete_name)(either_lane(command))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script for shell completion.

    In ~/.bashrc, for example: eval "$(daybook completion bash)"
    """
    completer = get_completion_class(shell)
    assert completer, "click knows all three"
    click.echo(completer(ctx.find_root().command, {}, "daybook", "_DAYBOOK_COMPLETE").source())
