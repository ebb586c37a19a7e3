"""The `daybook` command. A subcommand's module is imported only when it is used, to keep start-up short."""

import io
import sys
from pkgutil import resolve_name
from typing import Any

import click
from click.shell_completion import CompletionItem

from automations.support.errors import DaybookError
from bot.cli.output import plain

# Each command's place under bot.cli, and its line in the help, which would otherwise import them all.
SECTIONS = {
    "Automations": {
        "list": ("automations:list_", "List automations."),
        "show": ("automations:show", "Show one in full."),
        "import": ("specs:import_", "Create or change automations from a JSON file."),
        "export": ("specs:export", "Print automations as JSON that import takes back."),
        "edit": ("specs:edit", "Change one in your editor."),
        "pause": ("automations:pause", "Stop its schedule and triggers, and cancel its runs."),
        "skip": ("automations:skip", "Leave out some runs, such as tomorrow's."),
        "resume": ("automations:resume", "Bring it back from a pause or the archive."),
        "archive": ("automations:archive", "Stop it and hide it, keeping its history."),
        "delete": ("automations:delete", "Delete it with its history."),
        "take-over": ("automations:take_over", "Become the person whose rights it runs with."),
        "hand-over": ("operating.workspace:hand_over", "Give all of one person's automations to another."),
        "duplicates": ("operating.workspace:duplicates", "List automations that repeat another."),
        "schedule": ("automations:schedule", "Switch its schedule on or off, or see when it came due."),
        "version": ("specs:version", "List, show and restore its versions."),
        "draft": ("drafts:draft", "List, approve and reject drafts."),
        "webhook": ("webhooks:webhook", "Show or rotate the secret of its webhook."),
        "builtin": ("builtins:builtin", "List the built-in automations, and switch them."),
        "when": ("when:when", "Show how a schedule in words or cron is read."),
    },
    "Runs": {
        "run": ("runs:run", "Run an automation now."),
        "test": ("trials:try_out", "Try one on real data, saving and posting nothing."),
        "runs": ("runs:runs", "List its runs, newest first."),
        "result": ("runs:result", "Show one run in full, or save its files."),
        "items": ("items:items", "List what it has open, a check's findings included."),
        "item": ("items:item", "Mark an item done, or acknowledge, snooze or assign it."),
        "answers": ("people:answers", "List the answers to its latest question."),
        "rotation": ("people:rotation", "Show whose turn it is, and skip or swap turns."),
        "cancel": ("runs:cancel", "Cancel a run."),
        "resend": ("runs:resend", "Send a run's result again."),
        "post": ("review:post", "Post a result that waits for review."),
        "discard": ("review:discard", "Discard a result that waits for review."),
    },
    "Notebooks and tools": {
        "notebook": ("data.notebooks:notebook", "List and manage notebooks."),
        "notes": ("data.notebooks:notes", "List a notebook's notes."),
        "note": ("data.removing:note", "Edit or delete a note."),
        "source": ("data.notebooks:source", "Add and manage a notebook's documents."),
        "search": ("data.notebooks:search", "Search documents and notes."),
        "connector": ("data.connectors:connector", "Manage the outside tools that tasks can use."),
    },
    "Data": {
        "dataset": ("data.datasets:dataset", "Add and manage the data that checks and reports query."),
        "sql": ("data.datasets:sql", "Run one read-only query."),
        "evidence": ("data.checks:evidence", "Show a check's queries and rows, or save them as CSV."),
        "finding": ("items:item", "The same as item."),
        "pdf": ("data.checks:pdf", "Render a check's report as a PDF."),
        "template": ("data.datasets:template", "Add and manage templates for PDF reports."),
    },
    "This computer": {
        "device": ("device.commands:device", "Automations that your own coding agent runs here."),
    },
    "Workspace": {
        "workspace": ("operating.workspace:workspace", "See and set its policy, or pause everything."),
        "link": ("operating.web:link", "Print a link that signs in to the web pages."),
        "role": ("operating.workspace:role", "List and set people's roles."),
        "key": ("operating.keys:key", "Create, list and revoke keys for MCP."),
        "credits": ("operating.workspace:credits", "Show this month's spending."),
        "models": ("operating.workspace:models", "List the model catalogue."),
        "quotes": ("data.removing:quotes", "Find and remove all that quotes a message, source or person."),
        "audit": ("operating.workspace:audit", "Show the log of changes and decisions."),
        "completion": ("completion:completion", "Print the script for shell completion."),
    },
    "Processes": {
        "web": ("operating.web:web", "Start what is needed, and open Daybook in the browser."),
        "serve": ("operating.processes:serve", "Run the bot, the web pages, a scheduler and a worker."),
        "bot": ("operating.processes:bot", "Receive Slack's events and clicks."),
        "scheduler": ("operating.processes:scheduler", "Start automations when they come due."),
        "worker": ("operating.processes:worker", "Carry out runs, chat turns and deliveries."),
        "mcp": ("operating.mcp:mcp", "Serve the workspace to MCP clients."),
    },
    "Operating": {
        "help": ("main:help_", "Show this, or the help for a command."),
        "doctor": ("operating.doctor:doctor", "Check everything that Daybook depends on."),
        "backup": ("operating.backups:backup", "Save all data and files in one file."),
        "restore": ("operating.backups:restore", "Load a backup."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}


class Daybook(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(f"bot.cli.{COMMANDS[cmd_name][0]}") if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), line) for name, (_, line) in section.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [name for name in COMMANDS if name.startswith(incomplete)]
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [*(CompletionItem(name, help=COMMANDS[name][1]) for name in names), *options]

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DaybookError as error:
            raise click.ClickException(plain(str(error))) from error
        except UnicodeEncodeError as error:  # how an argument's undecodable bytes come to light
            raise click.ClickException(
                "An argument is not valid text. Check the terminal's encoding."
            ) from error


@click.command("help")
@click.argument("words", nargs=-1, metavar="[COMMAND]...")
@click.pass_context
def help_(ctx: click.Context, words: tuple[str, ...]) -> None:
    """Show the list of commands, or the help for one."""
    ctx = ctx.find_root()
    for word in words:
        if not (isinstance(ctx.command, click.Group) and (command := ctx.command.get_command(ctx, word))):
            raise click.UsageError(f"No such command {word!r}.", ctx)
        ctx = click.Context(command, parent=ctx, info_name=word)
    click.echo(ctx.get_help())


@click.group(
    cls=Daybook,
    name="daybook",
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="daybook")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Run a team's recurring work. With no command, opens the chat in this terminal."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a locale may lack a name's characters
    if ctx.invoked_subcommand is None:
        from bot.terminal.chat import chat

        chat()
