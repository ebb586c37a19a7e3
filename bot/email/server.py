"""The mail server that SMTP_URL names. Nothing is sent to it without verified TLS."""

import asyncio
import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from email.errors import MessageError
from email.headerregistry import Address
from email.message import EmailMessage
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit

from automations.support.errors import Failure, Invalid, OutcomeUnknown

PORTS = {"smtp": 587, "smtps": 465}
TIMEOUT_SECONDS = 60  # for each step; a server may scan a message before it answers
QUIT_SECONDS = 1
EXAMPLE = "smtp://user:password@mail.example.com?from=daybook@example.com"


def address(text: str) -> Address | None:
    """One plain address, or None. Whatever else a header could hold is refused."""
    with suppress(ValueError, IndexError, MessageError):
        parsed = Address(addr_spec=text)
        if text.isprintable() and parsed.domain and parsed.addr_spec == text:
            return parsed
    return None


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    implicit_tls: bool  # otherwise STARTTLS, which the server has to offer
    sender: Address
    username: str
    password: str = field(repr=False)
    ca_file: str | None

    @classmethod
    def named_by(cls, url: str) -> Self:
        """Errors never quote the URL, which holds a password."""
        try:
            parts = urlsplit(url)
            if parts.scheme not in PORTS or not parts.hostname or parts.fragment or parts.path.strip("/"):
                raise ValueError
            port = parts.port or PORTS[parts.scheme]
        except ValueError:
            raise Invalid(
                f"SMTP_URL should look like {EXAMPLE}, or start with smtps://. "
                "Percent-encode any of / ? # [ ] in the password."
            ) from None
        options = dict(parse_qsl(parts.query.replace("+", "%2B")))  # an address may have a plus in it
        if options.keys() - {"from", "ca_file"}:
            raise Invalid("SMTP_URL takes only the parameters `from` and `ca_file`. TLS is always required.")
        username = unquote(parts.username or "")
        sender = address(options.get("from", username))
        if sender is None or not sender.addr_spec.isascii():
            raise Invalid(f"SMTP_URL needs the sender's plain address, as in {EXAMPLE}.")
        password = unquote(parts.password or "")
        return cls(
            parts.hostname, port, parts.scheme == "smtps", sender, username, password, options.get("ca_file")
        )

    async def send(self, message: EmailMessage | None) -> None:
        """With no message, it only connects and logs in."""
        import aiosmtplib  # every command builds the messenger, and few send

        client = aiosmtplib.SMTP(
            hostname=self.host,
            port=self.port,
            username=self.username or None,
            password=self.password or None,
            use_tls=self.implicit_tls,
            start_tls=not self.implicit_tls,
            tls_context=await asyncio.to_thread(self._trust),
            timeout=TIMEOUT_SECONDS,
        )
        connected = False
        try:
            await client.connect()
            connected = True
            if message is not None:
                await client.send_message(message)
        except (aiosmtplib.SMTPException, OSError) as error:
            raise self._failure(error, connected) from error
        else:
            with suppress(
                aiosmtplib.SMTPException, OSError
            ):  # it has taken the message, whatever it says now
                await client.quit(timeout=QUIT_SECONDS)
        finally:
            client.close()

    def _trust(self) -> ssl.SSLContext:
        try:
            return ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise Failure(f"The ca_file in SMTP_URL cannot be read: {error}", permanent=True) from error

    def _failure(self, error: Exception, connected: bool) -> Failure:
        import aiosmtplib

        server = f"The mail server {self.host}"
        if isinstance(error, aiosmtplib.SMTPRecipientsRefused):
            error = error.recipients[0]
        for cause in (error, error.__cause__):
            if isinstance(cause, ssl.SSLCertVerificationError):
                advice = "If a private authority signed it, add ca_file to SMTP_URL."
                return Failure(
                    f"{server} has no trusted certificate: {cause.verify_message}. {advice}", permanent=True
                )
            if isinstance(cause, ssl.SSLError) and cause.reason == "WRONG_VERSION_NUMBER":
                return Failure(f"{server} does not start with TLS on this port. Try smtp://.", permanent=True)
        if isinstance(error, aiosmtplib.SMTPResponseException):
            what = (
                "the login in SMTP_URL"
                if isinstance(error, aiosmtplib.SMTPAuthenticationError)
                else "the email"
            )
            # A reply of 5xx is final, and one of 4xx asks for another try.
            return Failure(
                f"{server} refused {what}: {error.code} {error.message}", permanent=error.code >= 500
            )
        if not isinstance(error, OSError):
            return Failure(
                f"{server} cannot be used: {error} Daybook needs TLS; check SMTP_URL.", permanent=True
            )
        if connected:
            return OutcomeUnknown(f"{server} went away while it was being given the email: {error}")
        return Failure(f"{server} cannot be reached: {error}")
