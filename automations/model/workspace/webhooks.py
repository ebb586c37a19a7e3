"""A webhook's secret, and the signature that a call carries. The scheme is that of Standard Webhooks."""

import base64
import hmac
import re
import secrets
from dataclasses import dataclass
from datetime import datetime

from automations.support.errors import Forbidden
from automations.support.values import Record

PATH = "/webhooks/"
MAX_BODY = 64 * 2**10  # a model reads all of it
REPLAY_SECONDS = 300  # either way, which allows for the sender's clock
SECRET_BYTES = 32
SECRET_PREFIX = "whsec_"
HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")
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


def require_signed(call: Call, secret: str) -> None:
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    digest = hmac.digest(key, f"{call.id}.{call.timestamp}.".encode() + call.body, "sha256")
    expected = b"v1," + base64.b64encode(digest)
    if not any(
        hmac.compare_digest(one, expected) for one in call.signatures.encode(errors="replace").split()
    ):
        raise Forbidden(UNSIGNED)
