"""A real SMTP server on loopback, with TLS and a login."""

import email
import email.policy
import ssl

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

PASSWORD = "p@ss/word"


class MailServer(Controller):
    """`replies` are given in turn to messages; "hang up" stores one and drops the connection."""

    def __init__(self, folder, tls="starttls"):
        authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        self.ca_file = folder / "ca.pem"
        authority.cert_pem.write_to_path(self.ca_file)
        self.tls, self.messages, self.recipients, self.replies, self.logins = tls, [], [], [], []
        super().__init__(
            self,
            hostname="127.0.0.1",
            port=0,
            server_hostname="localhost",
            ssl_context=context if tls == "implicit" else None,
            tls_context=context if tls == "starttls" else None,
            auth_require_tls=tls == "starttls",
            authenticator=self._log_in,
        )

    def url(self, password="p%40ss%2Fword", trusted=True):
        scheme = "smtps" if self.tls == "implicit" else "smtp"
        trust = f"&ca_file={self.ca_file}" if trusted else ""
        return f"{scheme}://bot:{password}@127.0.0.1:{self.port}?from=day+book@example.com{trust}"

    async def handle_DATA(self, server, session, envelope):
        reply = self.replies.pop(0) if self.replies else "250 OK"
        if reply in ("250 OK", "hang up"):
            self.recipients.append(envelope.rcpt_tos)
            content = envelope.content.replace(b"\r\n", b"\n")
            self.messages.append(email.message_from_bytes(content, policy=email.policy.default))
        if reply == "hang up":
            server.transport.abort()
        return reply

    def _log_in(self, server, session, envelope, mechanism, data):
        self.logins.append(data.login)
        return AuthResult(success=data.password == PASSWORD.encode(), handled=False)

    def _trigger_server(self):
        self.port = self.server.sockets[0].getsockname()[1]  # the controller does not expect port 0
        super()._trigger_server()
