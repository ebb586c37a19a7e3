"""`daybook doctor`: checks everything that Daybook depends on, and says how to fix what is wrong."""

import asyncio
from collections.abc import Awaitable
from dataclasses import asdict

import click
import uvloop

from automations.model.workspace.credits import Catalogue, Model
from automations.operations import diagnostics
from automations.operations.diagnostics import Diagnosis
from automations.operations.presence import Process
from automations.store.files import FileStore
from automations.support.errors import DaybookError
from bot.cli.output import json_option, plain, print_json
from bot.main import opened
from bot.settings import Settings, load_catalogue, load_settings

PATIENCE_SECONDS = 30  # for each service; they are all asked at once
MODEL_SECONDS = 120  # two calls, to a server that may first have to load the model
COLOURS = {"ok": "green", "skipped": None, "warning": "yellow", "failed": "red"}


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check Redis, the processes, the file store, the models, Slack and the mail server.

    Each hosted chat model is asked to call a tool and to use its answer. Nothing is posted or mailed.
    Exits with 1 if a check failed.
    """
    findings = uvloop.run(_examined())
    healthy = all(finding.status != "failed" for finding in findings)
    if as_json:
        print_json({"ok": healthy, "checks": list(map(asdict, findings))})
    else:
        width = max(len(finding.check) for finding in findings)
        for finding in findings:
            status = click.style(finding.status.ljust(7), fg=COLOURS[finding.status])
            click.echo(f"{status}  {plain(finding.check).ljust(width)}  {plain(finding.detail)}")
            if finding.fix:
                click.echo(f"{'':{width + 11}}Fix: {finding.fix}")
    if not healthy:
        raise SystemExit(1)


async def _examined() -> list[Diagnosis]:
    try:
        settings = load_settings()
        catalogue = load_catalogue(settings)
    except DaybookError as error:
        return [Diagnosis("settings", "failed", str(error), "docs/operations.md lists every setting.")]
    models = _models(catalogue)  # before any clock starts: importing the client takes seconds on a small host
    groups = await asyncio.gather(
        _tried("redis", _workspace(settings), "Start Redis, or correct REDIS_URL."),
        _tried("files", _files(settings), "Check DAYBOOK_FILES and the AWS_ settings."),
        *models,
        _tried("slack", _slack(settings), "Check the network, and SLACK_API_URL if it is set."),
        _tried("email", _email(settings), "Correct SMTP_URL; docs/email.md has examples."),
    )
    return [finding for group in groups for finding in group]


async def _tried(
    check: str, findings: Awaitable[list[Diagnosis]], fix: str, seconds: float | None = None
) -> list[Diagnosis]:
    seconds = seconds or PATIENCE_SECONDS
    try:
        async with asyncio.timeout(seconds):
            return await findings
    except DaybookError as error:
        return [Diagnosis(check, "failed", str(error), fix)]
    except TimeoutError:
        return [Diagnosis(check, "failed", f"There was no answer in {seconds} s.", fix)]


async def _workspace(settings: Settings) -> list[Diagnosis]:
    wanted: list[Process] = ["scheduler", "worker"]
    if settings.slack_bot_token:
        wanted.append("bot")
    # A malformed SMTP_URL is for its own check to report.
    async with opened(settings.model_copy(update={"smtp_url": None})) as daybook:
        service = daybook.service
        return [
            *await diagnostics.redis(service),
            *await diagnostics.process_health(service, wanted),
            await diagnostics.secrets(service),
            await diagnostics.files_shared(service, settle=False),
        ]


async def _files(settings: Settings) -> list[Diagnosis]:
    return [await diagnostics.files_work(FileStore(settings.files))]


def _models(catalogue: Catalogue) -> list[Awaitable[list[Diagnosis]]]:
    offered = catalogue.offered()
    if any(not model.local for model in offered):
        import agent.checkup  # noqa: F401

    fix = "Check OPENAI_API_KEY, OPENAI_BASE_URL and DAYBOOK_MODEL, or its entry in the catalogue."
    asked: list[Model | None] = [*offered]
    return [_tried("model", _model(model), fix, MODEL_SECONDS) for model in asked or [None]]


async def _model(model: Model | None) -> list[Diagnosis]:
    if model is None:
        fix = "Set OPENAI_API_KEY, or DAYBOOK_MODEL=local. docs/models.md has the choices."
        return [Diagnosis("model", "failed", "No chat model is configured.", fix)]
    if model.local:
        return [Diagnosis("model", "skipped", "The local model is downloaded and started by a worker.")]
    from agent.checkup import round_trip

    if (name := await round_trip(model)) != model.names[0]:
        detail = f'The provider does not offer "{model.names[0]}", so "{name}" is used. It answers, and uses tools.'
        return [Diagnosis("model", "warning", detail, "Choose a model that it offers with DAYBOOK_MODEL.")]
    return [Diagnosis("model", "ok", f'"{model.name}" answers, and uses tools.')]


async def _slack(settings: Settings) -> list[Diagnosis]:
    if not settings.slack_bot_token:
        return [Diagnosis("slack", "skipped", "SLACK_BOT_TOKEN is not set.")]
    from bot.slack import checkup

    return [*await checkup.bot_token(settings), await checkup.events(settings)]


async def _email(settings: Settings) -> list[Diagnosis]:
    if not settings.smtp_url:
        return [Diagnosis("email", "skipped", "SMTP_URL is not set.")]
    from bot.email.server import Server

    server = Server.named_by(settings.smtp_url.get_secret_value())
    await server.send(None)
    return [
        Diagnosis("email", "ok", f"{server.host} accepts TLS{' and the login' if server.username else ''}.")
    ]
