"""The `daybook` command. A subcommand's module is imported only when it is used, to keep start-up short."""

from pkgutil import resolve_name
from typing import Any

import click

from automations.errors import DaybookError

COMMANDS = {
    "serve": "bot.cli.processes:serve",
    "bot": "bot.cli.processes:bot",
    "scheduler": "bot.cli.processes:scheduler",
    "worker": "bot.cli.processes:worker",
    "when": "bot.cli.when:when",
}


class Daybook(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(COMMANDS[cmd_name]) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DaybookError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Daybook, name="daybook", invoke_without_command=True)
@click.version_option(package_name="daybook")
def main() -> None:
    """Run a team's recurring work. With no command, opens the chat in this terminal."""
