"""Slack's Web API, with its errors turned into the product's own.

The SDK and aiohttp are imported on first use: every command opens this, and few of them call Slack.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from automations.channels import bulk
from automations.store.context import Service
from automations.support.errors import Failure, OutcomeUnknown, Unavailable
from automations.support.waiting import at_most, on_behalf_of
from bot.slack.lookups import Lookups

if TYPE_CHECKING:
    from aiohttp import ClientSession
    from slack_sdk.errors import SlackApiError
    from slack_sdk.web.async_client import AsyncWebClient

Json = dict[str, Any]

TIMEOUT_SECONDS = 20
PAGE = 999  # the most that Slack gives at once
MAX_REFUSALS = 10  # in a row, for one page; after that the caller decides whether to go on waiting
WRITE_SECONDS = 2  # that a post waits for its turn. The outbox takes a try that lasts much longer for lost
IDENTITY_SECONDS = 86_400  # only the workspace's address can change, and the old one redirects

UNKNOWN_OUTCOME = {"internal_error", "fatal_error", "service_unavailable", "request_timeout"}
BAD_TOKEN = {
    *("invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"),
    "not_allowed_token_type",
}
UNUSABLE = {
    "not_in_channel": "I'm not in that channel. Type /invite @Daybook there.",
    "channel_not_found": "That conversation was deleted, or I was removed from it. Type /invite @Daybook "
    "there, or choose another.",
    "is_archived": "That channel is archived. Unarchive it, or choose another.",
    "restricted_action": "The workspace's settings do not let me post there. Ask a Slack admin.",
    "restricted_action_read_only_channel": "That channel is read-only. Ask a Slack admin to let me post.",
    "restricted_action_thread_locked": "That thread is locked. Choose another place.",
    "restricted_action_thread_only_channel": "That channel takes only replies in threads.",
    "restricted_action_non_threadable_channel": "That channel takes no replies in threads.",
    "cannot_reply_to_message": "That thread no longer takes replies. Choose another place.",
    "messages_tab_disabled": "The app's Messages tab is off. Turn it on in the app's settings.",
    "ekm_access_denied": "The workspace's admins have suspended access to that channel.",
    "user_disabled": "That person's account is deactivated.",
    "user_not_found": "That person is not in this workspace.",
    "cannot_dm_bot": "A bot cannot be sent a direct message.",
}


class Refused(Failure):
    """Slack said no, and did nothing. `code` is its own word for why."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message, permanent=True, own=code in UNUSABLE)
        self.code = code


class _Limited(Unavailable):
    """Slack answered that a rate limit has been passed."""


@dataclass(frozen=True)
class Identity:
    """Who the bot is."""

    user: str
    bot: str
    team: str
    url: str

    def wrote(self, message: Json) -> bool:
        return message.get("user") == self.user or message.get("bot_id") == self.bot

    def link(self, channel: str, ts: str, thread: str | None = None) -> str:
        """A permalink, in the form that `chat.getPermalink` gives, without a call for each message."""
        link = f"{self.url.rstrip('/')}/archives/{channel}/p{ts.replace('.', '')}"
        return f"{link}?thread_ts={thread}&cid={channel}" if thread else link


class Api:
    """Calls are paced by the allowances that `service` shares with other processes."""

    def __init__(self, token: str, base_url: str | None, service: Service | None = None) -> None:
        self.token = token
        self.base_url = (base_url or "https://slack.com/api").rstrip("/") + "/"
        self._service = service
        self._identity = Lookups(self._identify, allowance=0, busy_seconds=IDENTITY_SECONDS)

    @cached_property
    def session(self) -> "ClientSession":
        import aiohttp

        return aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS))

    @cached_property
    def client(self) -> "AsyncWebClient":
        from bot.slack.limits import PacedClient

        # The SDK's default handler sends a post again when its response is lost.
        return PacedClient(
            self._service,
            self.token,
            self.base_url,
            timeout=TIMEOUT_SECONDS,
            session=self.session,
            retry_handlers=[],
        )

    async def close(self) -> None:
        if "session" in vars(self):
            await self.session.close()

    async def identity(self) -> Identity:
        return await self._identity.get(None)

    async def _identify(self, _: None) -> Identity:
        me = await self.read("auth.test")
        if not me.get("bot_id"):
            raise Refused("not_allowed_token_type", "SLACK_BOT_TOKEN has to be a bot's token (xoxb-...).")
        return Identity(me["user_id"], me["bot_id"], me["team_id"], me["url"])

    async def dm(self, user: str, *, seconds: float = WRITE_SECONDS) -> str:
        """The id of the bot's conversation with this person. It waits no longer than `seconds` for its turn."""

        async def opened() -> str:
            with on_behalf_of(at_most(seconds)):
                return str(
                    (await self._patiently("conversations.open", json={"users": user}))["channel"]["id"]
                )

        return await (bulk.dm(self._service, user, opened) if self._service else opened())

    async def read(self, method: str, **arguments: Any) -> Json:
        """A call that changes nothing. It waits out a rate limit for as long as whoever it is for would."""
        return await self._patiently(method, http_verb="GET", params=_given(arguments))

    async def bodies(self, method: str, **arguments: Any) -> AsyncIterator[tuple[Json, bool]]:
        """Each page, and whether another follows. A page may be short, or empty, while more remain."""
        cursor = None
        while True:
            body = await self.read(method, limit=PAGE, cursor=cursor, **arguments)
            cursor = (body.get("response_metadata") or {}).get("next_cursor")
            yield body, bool(cursor)
            if not cursor:
                return

    async def pages(self, method: str, key: str, **arguments: Any) -> AsyncIterator[Any]:
        """Every item of every page."""
        async for body, _ in self.bodies(method, **arguments):
            for item in body.get(key) or []:
                yield item

    async def write(self, method: str, **arguments: Any) -> Json:
        """One try at a call that changes something."""
        with on_behalf_of(at_most(WRITE_SECONDS)):
            return await self._call(method, unsure=OutcomeUnknown, json=_given(arguments))

    async def _patiently(self, method: str, **request: Any) -> Json:
        """Repeat a call that a rate limit refuses. The shared allowance makes each further try wait."""
        for _ in range(MAX_REFUSALS if self._service else 0):
            with suppress(_Limited):
                return await self._call(method, unsure=Unavailable, **request)
        return await self._call(method, unsure=Unavailable, **request)

    async def _call(self, method: str, *, unsure: type[Failure], **request: Any) -> Json:
        from slack_sdk.errors import SlackApiError

        try:
            with reaching_slack(unsure):
                body = (await self.client.api_call(method, **request)).data
        except SlackApiError as error:
            raise _failure(method, error, unsure) from None
        if not isinstance(body, dict):
            raise unsure("Slack's answer could not be read. Check SLACK_API_URL.")
        return body


@contextmanager
def reaching_slack(unsure: type[Failure] = Unavailable) -> Iterator[None]:
    """Explains network errors. `unsure` is raised where the request may have arrived."""
    import aiohttp

    try:
        yield
    except aiohttp.ClientConnectorError as error:
        raise Unavailable(f"Slack cannot be reached at {error.host}. Check the network.") from error
    except aiohttp.InvalidURL as error:
        raise Failure("SLACK_API_URL is not a web address.", permanent=True) from error
    except (aiohttp.ClientError, TimeoutError, OSError) as error:
        raise unsure("Slack did not answer. Try again in a moment.") from error


def _failure(method: str, error: "SlackApiError", unsure: type[Failure]) -> Failure:
    from bot.slack.limits import answer_of, asked_to_wait

    status, answer = answer_of(error)
    code = answer.get("error")
    if wait := asked_to_wait(status, answer, error.response.headers):
        return _Limited(f"Slack asked me to slow down. Try again in {wait} s.", retry_after=wait)
    if status >= 500 or not code or code in UNKNOWN_OUTCOME:
        return unsure(f"Slack had an error of its own ({code or f'HTTP {status}'}). Try again in a moment.")
    if code in BAD_TOKEN:
        return Refused(code, f"Slack refuses SLACK_BOT_TOKEN ({code}). docs/slack.md says how to get one.")
    if code == "missing_scope":
        needed = answer.get("needed") or f"for {method}"
        return Refused(code, f"The Slack app lacks the scope {needed}. Add it and reinstall the app.")
    return Refused(code, UNUSABLE.get(code) or f"Slack refused {method} ({code}).")


def _given(arguments: Json) -> Json:
    return {name: value for name, value in arguments.items() if value is not None}
