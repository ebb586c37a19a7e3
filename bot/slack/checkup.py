"""Whether Slack accepts the tokens, and has given the app what it needs."""

from automations.operations.diagnostics import Diagnosis
from automations.support.errors import Failure
from bot.settings import Settings
from bot.slack.api import Api, Refused, reaching_slack

# As in slack-manifest.yaml, which an installed Daybook does not have.
SCOPES = frozenset(
    {
        *("app_mentions:read", "canvases:write", "channels:history", "channels:read", "chat:write"),
        *("files:read", "files:write", "groups:history", "groups:read", "im:history", "im:write"),
        *("reactions:read", "reactions:write", "usergroups:read", "users:read", "users:read.email"),
    }
)
HOW = "docs/slack.md says where to find it."


async def bot_token(settings: Settings) -> list[Diagnosis]:
    assert settings.slack_bot_token
    api = Api(settings.slack_bot_token.get_secret_value().strip(), settings.slack_api_url)
    try:
        identity = await api.identity()
        with reaching_slack():
            headers = (await api.client.auth_test()).headers
    except Failure as failure:
        return [Diagnosis("slack", "failed", str(failure), "Check SLACK_BOT_TOKEN and the network.")]
    finally:
        await api.close()
    accepted = Diagnosis("slack", "ok", f"The bot's token is accepted by {identity.url}")
    listed = next((value for name, value in headers.items() if name.lower() == "x-oauth-scopes"), None)
    if listed is None:
        return [accepted, Diagnosis("slack scopes", "skipped", "Slack did not list the token's scopes.")]
    if missing := SCOPES - set(listed.replace(",", " ").split()):
        fix = "Add them under OAuth & Permissions in the app's settings, and reinstall the app."
        return [accepted, Diagnosis("slack scopes", "failed", f"Missing: {', '.join(sorted(missing))}.", fix)]
    return [accepted, Diagnosis("slack scopes", "ok", f"The app has all {len(SCOPES)}.")]


async def events(settings: Settings) -> Diagnosis:
    if not settings.slack_app_token:
        if settings.slack_signing_secret:
            return Diagnosis(
                "slack events", "skipped", "Over HTTP. Only a request from Slack can prove the secret."
            )
        fix = f"Set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for HTTP. {HOW}"
        return Diagnosis("slack events", "failed", "The bot has no way to receive events.", fix)
    api = Api(settings.slack_app_token.get_secret_value().strip(), settings.slack_api_url)
    try:
        await api.write("apps.connections.open")  # it gives an address, and takes no events from the bot
    except Failure as failure:
        detail = (
            f"Slack refuses SLACK_APP_TOKEN ({failure.code})." if isinstance(failure, Refused) else failure
        )
        fix = f"It has to be an app-level token (xapp-...) with the scope connections:write. {HOW}"
        return Diagnosis("slack events", "failed", str(detail), fix)
    finally:
        await api.close()
    return Diagnosis("slack events", "ok", "The token for Socket Mode is accepted.")
