"""Encrypts secrets before they are stored, with a key that Redis and its backups never hold."""

import base64
import hashlib
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING

from pydantic import SecretStr

from automations.support.errors import Failure

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

_SEALED = re.compile(rb'"sealed\w*\\?": ?\\?"(gAAAAA[\w=-]+)')


def sealed_in(stored: bytes) -> list[str]:
    """The secrets in a record's JSON, quoted or not. A field that holds one is named sealed, or sealed_…."""
    return [found.decode() for found in _SEALED.findall(stored)]


class Vault:
    """Without a `key`, the first secret makes one in `key_file`, which only this user can read."""

    def __init__(self, key: SecretStr | None, key_file: Path, *, one_host: bool = True) -> None:
        self._one_host = one_host
        self._key = key
        self._key_file = key_file

    def seal(self, secret: str) -> str:
        if not (self._key or self._key_file.exists()):
            self._generate()
        return self._cipher().encrypt(secret.encode()).decode()

    def unseal(self, sealed: str) -> str:
        from cryptography.fernet import InvalidToken

        try:
            return self._cipher().decrypt(sealed).decode()
        except (InvalidToken, OSError):
            raise Failure(
                "Its token was encrypted with a key that this process does not have. Give every host the "
                "same DAYBOOK_SECRET_KEY, or add the connector again.",
                permanent=True,
            ) from None

    def unreadable(self, sealed: Iterable[str]) -> int:
        count = 0
        for one in sealed:
            try:
                self.unseal(one)
            except Failure:
                count += 1
        return count

    def _cipher(self) -> "Fernet":
        from cryptography.fernet import Fernet  # most processes never need it

        key = self._key.get_secret_value() if self._key else self._key_file.read_text()
        return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.strip().encode()).digest()))

    def _generate(self) -> None:
        if not self._one_host:
            raise Failure(
                "A secret cannot be stored without DAYBOOK_SECRET_KEY: DAYBOOK_FILES is a bucket, so other hosts "
                "would not find a key made on this one. Give them all the same one, from `openssl rand -hex 32`.",
                permanent=True,
            )
        folder = self._key_file.parent
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile("w", dir=folder) as draft:
            draft.write(secrets.token_urlsafe(32))
            draft.flush()
            with suppress(FileExistsError):  # another process was first, and its key stands
                self._key_file.hardlink_to(draft.name)
