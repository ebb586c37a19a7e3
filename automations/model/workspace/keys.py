"""Keys for the MCP server. A key acts as one member, and only a hash of its secret is kept."""

import hashlib
import hmac
import re
import secrets
from datetime import datetime
from typing import Literal

from automations.model.messaging.places import Ref
from automations.support.values import Record

Scope = Literal["read", "write"]

MAX_LABEL = 80
_SHAPE = re.compile(r"dbk_([0-9a-f]{12})_[0-9a-f]{48}")  # a prefix lets secret scanners know one


class Key(Record, stored_as="key"):
    scope: Scope
    member: Ref
    label: str = ""
    created_by: Ref
    created_at: datetime
    digest: str | None = None  # None until its member has collected it


def minted(key: Key) -> tuple[Key, str]:
    """The key with a secret, and the text to show this once."""
    text = f"dbk_{key.id}_{secrets.token_hex(24)}"
    return key.but(digest=_digest(text)), text


def id_in(text: str) -> str | None:
    found = _SHAPE.fullmatch(text)
    return found[1] if found else None


def opens(key: Key, text: str) -> bool:
    return key.digest is not None and hmac.compare_digest(key.digest, _digest(text))


def _digest(text: str) -> str:
    # 192 random bits cannot be guessed, so a slow hash would only slow every request.
    return hashlib.sha256(text.encode()).hexdigest()
