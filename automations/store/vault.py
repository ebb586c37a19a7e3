"""Encrypts secrets before they are stored, with a key that Redis and its backups never hold."""

import base64
import hashlib
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING

from pydantic import SecretStr

from automations.errors import Failure

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


class Vault:
    """Without a `key`, the first secret makes one in `key_file`, which only this user can read."""

    def __init__(self, key: SecretStr | None, key_file: Path) -> None:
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

    def _cipher(self) -> "Fernet":
        from cryptography.fernet import Fernet  # most processes never need it

        key = self._key.get_secret_value() if self._key else self._key_file.read_text()
        return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.strip().encode()).digest()))

    def _generate(self) -> None:
        folder = self._key_file.parent
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile("w", dir=folder) as draft:
            draft.write(secrets.token_urlsafe(32))
            draft.flush()
            with suppress(FileExistsError):  # another process was first, and its key stands
                self._key_file.hardlink_to(draft.name)
