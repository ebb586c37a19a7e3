"""Everything that is clicked in Slack outside a message: App Home, its pages and the forms."""

from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from automations.service.context import Service


def register(app: AsyncApp, service: Service, client: AsyncWebClient) -> None:
    """Listen for Home being opened, `view:` and `card:edit:` actions, submissions and options requests."""
