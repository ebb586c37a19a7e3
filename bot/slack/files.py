"""Moving files to and from Slack."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING
from urllib.parse import urljoin, urlsplit

from automations.support.errors import Failure, Invalid
from bot.slack.api import Api, Refused

if TYPE_CHECKING:
    from httpx2 import AsyncClient

FILE_HOSTS = {"files.slack.com", "files.slack-gov.com"}
MAX_REDIRECTS = 3
TRANSFER_SECONDS = 300


async def download(api: Api, id: str, max_bytes: int) -> bytes:
    try:
        file = (await api.read("files.info", file=id))["file"]
    except Refused as refusal:
        if refusal.code in ("file_not_found", "file_deleted", "not_visible", "access_denied"):
            raise Invalid("That file was deleted, or I may not see it. Share it with me again.") from None
        raise
    name = file.get("name") or "That file"
    too_large = Invalid(f"{name} is larger than the limit of {max_bytes:,} bytes.")
    if file.get("size", 0) > max_bytes:
        raise too_large
    url = "" if file.get("is_external") else file.get("url_private_download") or file.get("url_private", "")
    for _ in range(MAX_REDIRECTS + 1):
        if not _is_slack(api, url):
            raise Invalid(f"{name} is kept outside Slack, where I cannot read it. Upload the file itself.")
        headers = {"Authorization": f"Bearer {api.token}"}
        async with _transferring(api) as client, client.stream("GET", url, headers=headers) as response:
            status = response.status_code
            if 300 <= status < 400:
                url = urljoin(url, response.headers.get("Location", ""))
                continue
            if status == 429 or status >= 500:
                raise Failure(f"Slack could not send {name} (HTTP {status}). Try again.")
            is_page = response.headers.get("Content-Type", "").startswith("text/html")
            if status != 200 or (is_page and file.get("mimetype") != "text/html"):  # the page to sign in on
                break
            content = bytearray()
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > max_bytes:
                    raise too_large
            return bytes(content)
    raise Failure(f"Slack would not give me {name}. Check that the app has files:read.", permanent=True)


async def upload(api: Api, name: str, content: bytes, channel: str, thread: str) -> str:
    """Share a file in a thread, and give its id. Nobody sees it until the last of the three steps."""
    slot = await api.read("files.getUploadURLExternal", filename=name, length=len(content))
    async with _transferring(api) as client:
        response = await client.post(slot["upload_url"], content=content, follow_redirects=True)
        response.raise_for_status()
    files = [{"id": slot["file_id"], "title": name}]
    await api.write("files.completeUploadExternal", files=files, channel_id=channel, thread_ts=thread)
    return str(slot["file_id"])


@asynccontextmanager
async def _transferring(api: Api) -> AsyncIterator["AsyncClient"]:
    import httpx2  # every command opens this module, and few move a file

    from automations.connections.pages import tls

    trusted = await asyncio.to_thread(tls)
    try:
        async with (
            asyncio.timeout(TRANSFER_SECONDS),
            httpx2.AsyncClient(
                verify=trusted, proxy=api.client.proxy, trust_env=False, timeout=None
            ) as client,
        ):
            yield client
    except (httpx2.HTTPError, TimeoutError) as error:
        raise Failure("Slack did not answer. Try again in a moment.") from error


def _is_slack(api: Api, url: str) -> bool:
    """Whether the token may be sent there. A remote file's address can be any host."""
    origin = urlsplit(url)[:2]
    return origin == urlsplit(api.base_url)[:2] or (origin[0] == "https" and origin[1] in FILE_HOSTS)
