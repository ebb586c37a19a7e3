"""A webhook's secret, and the signature that a call carries. The schemes are Standard Webhooks' and GitHub's."""

import base64
import hmac
import json
import re
import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import unquote_plus

from automations.support.errors import Forbidden, Invalid
from automations.support.values import Record

PATH = "/webhooks/"
MAX_BODY = 64 * 2**10  # a model reads all of it
REPLAY_SECONDS = 300  # either way, which allows for the sender's clock
SECRET_BYTES = 32
SECRET_PREFIX = "whsec_"
HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")
GITHUB_HEADERS = ("x-github-delivery", "x-github-event", "x-hub-signature-256")
MAX_GITHUB_BODY = 2**20  # its sender cannot make it smaller, so it is cut down to MAX_BODY here
# It is also the answer where there is no such webhook, so that ids cannot be probed for.
UNSIGNED = (
    "The signature does not match. Check the address and the secret; docs/triggers.md shows how to sign."
)

_ID = re.compile(r"[!-\-/-~]{1,200}")  # no full stop, which ends it in what is signed
_SECONDS = re.compile(r"[0-9]{1,15}")


class Hook(Record, stored_as="hook"):
    """The secret of the automation with this id. It is no part of the spec, so no export or version has it."""

    sealed: str


@dataclass(frozen=True)
class Call:
    id: str
    timestamp: str
    signatures: str  # several, with spaces between them, while a sender changes secrets
    body: bytes


@dataclass(frozen=True)
class GitHubCall:
    """Only its body is signed, and it has no timestamp. So a repeat is known by its signature."""

    id: str
    event: str
    signature: str
    body: bytes


def new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(SECRET_BYTES)).decode()


def require_fresh(call: Call, now: datetime) -> None:
    """What can be refused without looking anything up."""
    if not (_ID.fullmatch(call.id) and _SECONDS.fullmatch(call.timestamp) and call.signatures):
        raise Forbidden(
            "A call needs the headers webhook-id (up to 200 ASCII characters, with no space or full stop), "
            "webhook-timestamp (Unix seconds) and webhook-signature."
        )
    if abs(now.timestamp() - int(call.timestamp)) > REPLAY_SECONDS:
        raise Forbidden(
            f"webhook-timestamp is more than {REPLAY_SECONDS} seconds from now. Give it in Unix seconds, and "
            "sign each try afresh."
        )


def require_signed_by_github(call: GitHubCall, secret: str) -> None:
    """GitHub's key is the secret as it was pasted."""
    expected = "sha256=" + hmac.digest(secret.encode(), call.body, "sha256").hex()
    if not hmac.compare_digest(call.signature.encode(errors="replace"), expected.encode()):
        raise Forbidden(UNSIGNED)
    if not (_ID.fullmatch(call.id) and re.fullmatch(r"[a-z0-9_]{1,60}", call.event)):
        raise Invalid("A call from GitHub needs the headers X-GitHub-Delivery and X-GitHub-Event.")


def text_of(call: Call | GitHubCall) -> str:
    try:
        text = call.body.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid("The body has to be text in UTF-8, such as JSON, and not compressed.") from None
    if isinstance(call, Call):
        return text
    if text.startswith("payload="):  # GitHub's default content type is a form
        text = unquote_plus(text.removeprefix("payload="))
    try:
        text = json.dumps(json.loads(text, object_hook=_without_api_links), ensure_ascii=False)
    except (ValueError, RecursionError):
        raise Invalid("A call from GitHub has JSON as its body.") from None
    cut = f"\n(Cut here: {len(text) - MAX_BODY:,} more characters were left out.)" * (len(text) > MAX_BODY)
    return f"GitHub event: {call.event}\n{text[:MAX_BODY].encode(errors='replace').decode()}{cut}"


def _without_api_links(fields: dict[str, Any]) -> dict[str, Any]:
    """They are most of a payload, and nobody can open them."""
    return {
        key: value
        for key, value in fields.items()
        if not (isinstance(value, str) and value.startswith("https://api.github.com/"))
    }


def require_signed(call: Call, secret: str) -> None:
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    digest = hmac.digest(key, f"{call.id}.{call.timestamp}.".encode() + call.body, "sha256")
    expected = b"v1," + base64.b64encode(digest)
    if not any(
        hmac.compare_digest(one, expected) for one in call.signatures.encode(errors="replace").split()
    ):
        raise Forbidden(UNSIGNED)
