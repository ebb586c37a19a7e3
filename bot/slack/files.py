"""Moving files to and from Slack."""

from urllib.parse import urljoin, urlsplit

from automations.support.errors import Failure, Invalid
from bot.slack.api import Api, Refused, reaching_slack

FILE_HOSTS = {"files.slack.com", "files.slack-gov.com"}
MAX_REDIRECTS = 3
TRANSFER_SECONDS = 300
CHUNK = 2**16


async def download(api: Api, id: str, max_bytes: int) -> bytes:
    from aiohttp import ClientTimeout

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
        with reaching_slack():
            async with api.session.get(
                url,
                headers={"Authorization": f"Bearer {api.token}"},
                allow_redirects=False,
                proxy=api.client.proxy,
                timeout=ClientTimeout(total=TRANSFER_SECONDS),
            ) as response:
                if 300 <= response.status < 400:
                    url = urljoin(url, response.headers.get("Location", ""))
                    continue
                if response.status == 429 or response.status >= 500:
                    raise Failure(f"Slack could not send {name} (HTTP {response.status}). Try again.")
                sign_in = response.content_type == "text/html" and file.get("mimetype") != "text/html"
                if response.status != 200 or sign_in:
                    break
                content = bytearray()
                async for chunk in response.content.iter_chunked(CHUNK):
                    content += chunk
                    if len(content) > max_bytes:
                        raise too_large
                return bytes(content)
    raise Failure(f"Slack would not give me {name}. Check that the app has files:read.", permanent=True)


async def upload(api: Api, name: str, content: bytes, channel: str, thread: str) -> str:
    """Share a file in a thread, and give its id. Nobody sees it until the last of the three steps."""
    from aiohttp import ClientTimeout

    slot = await api.read("files.getUploadURLExternal", filename=name, length=len(content))
    with reaching_slack():
        async with api.session.post(
            slot["upload_url"],
            data=content,
            proxy=api.client.proxy,
            timeout=ClientTimeout(total=TRANSFER_SECONDS),
        ) as response:
            response.raise_for_status()
    files = [{"id": slot["file_id"], "title": name}]
    await api.write("files.completeUploadExternal", files=files, channel_id=channel, thread_ts=thread)
    return str(slot["file_id"])


def _is_slack(api: Api, url: str) -> bool:
    """Whether the token may be sent there. A remote file's address can be any host."""
    origin = urlsplit(url)[:2]
    return origin == urlsplit(api.base_url)[:2] or (origin[0] == "https" and origin[1] in FILE_HOSTS)
