"""Daybook's connection to one Slack workspace. Opening it sends nothing."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from automations.store.context import Service
from automations.support.errors import Invalid
from bot.settings import Settings
from bot.slack.api import Api
from bot.slack.canvas import CanvasMessenger
from bot.slack.directory import SlackDirectory
from bot.slack.messenger import SlackMessenger

if TYPE_CHECKING:
    from slack_sdk.web.async_client import AsyncWebClient


@dataclass(frozen=True)
class Connection:
    directory: SlackDirectory
    messenger: SlackMessenger
    canvas: CanvasMessenger

    @property
    def client(self) -> "AsyncWebClient":
        return self.directory.api.client


def connection(directory: SlackDirectory, service: Service) -> Connection:
    api = directory.api
    return Connection(directory, SlackMessenger(api, service), CanvasMessenger(api, service))


@asynccontextmanager
async def connected(settings: Settings, service: Service) -> AsyncIterator[Connection]:
    if settings.slack_bot_token is None:
        raise Invalid("Slack needs SLACK_BOT_TOKEN. docs/slack.md says how to get one.")
    api = Api(settings.slack_bot_token.get_secret_value().strip(), settings.slack_api_url, service)
    try:
        yield connection(SlackDirectory(api, service), service)
    finally:
        await api.close()
