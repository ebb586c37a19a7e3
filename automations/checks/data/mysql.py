"""Live MySQL and MariaDB: one SELECT, in a read-only session, with a statement timeout."""

import re
import ssl
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import pymysql
from pymysql.constants import CR, ER, FIELD_TYPE
from pymysql.converters import conversions
from pymysql.cursors import Cursor, SSCursor

from automations.checks.data.rows import ONE_SELECT, Fetched, fetched
from automations.model.workspace.datasets import BadQuery, Column, Table
from automations.schedule.zones import tzinfo_of
from automations.support.errors import Failure, Invalid

CONNECT_SECONDS = 10
CATALOGUE_SECONDS = 50.0

_OPTIONS = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key", "tls", "charset")
# The server runs what these comments hold, and a hint can lift the timeout.
_RUN_COMMENT = re.compile(r"/\*(?:M?!|\+)")
_QUERY = re.compile(r"(?:[\s(]|/\*.*?\*/|(?:--\s|#)[^\n]*\n)*+(?:select|with)\b", re.IGNORECASE | re.DOTALL)
_LOCKING = re.compile(r"'(?:[^'\\]|\\.)*+'|\b(lock\s+in\s+share\s+mode|for\s+share)\b", re.IGNORECASE)
# These reach the server's files or settings from a SELECT, in a read-only transaction too.
_POWERFUL = re.compile(
    r"GRANT [\w, ]*\b(?:ALL PRIVILEGES|FILE|SUPER|SYSTEM_VARIABLES_ADMIN)\b[\w, ]* ON \*\.\*"
)
_UNVERIFIED = (
    "Add ?ssl_ca=FILE to its URL, with the authority that signed its certificate. On a network that you trust, "
    "?tls=unchecked connects without verifying the server, and without TLS if it has none."
)
_READ_ONLY = 1792  # "Cannot execute statement in a READ ONLY transaction"
_CLIENT_ERRORS = range(2000, 3000)
_SERVER_GOING = (ER.SERVER_SHUTDOWN, 1927)  # the second is MariaDB's "Connection was killed"

_OWN = "('mysql', 'information_schema', 'performance_schema', 'sys')"
_TABLES = (
    "SELECT table_schema, table_name, table_rows, table_comment, table_type FROM information_schema.tables"
)
_COLUMNS = (
    "SELECT table_schema, table_name, column_name, column_type, column_comment, ordinal_position "
    "FROM information_schema.columns"
)
_LINKS = "SELECT table_schema, table_name, column_name, referenced_table_name FROM information_schema.key_column_usage"


class _Rows:
    """PyMySQL ends its rows with a tuple, where other drivers give a list."""

    def __init__(self, cursor: SSCursor) -> None:
        self.description = cursor.description
        self._cursor = cursor

    def fetchmany(self, size: int, /) -> Sequence[Sequence[Any]]:
        return list(self._cursor.fetchmany(size))


def query(url: str, sql: str, limit: int, timezone: str, seconds: float, mark: str) -> Fetched:
    """`mark` is what `stop` finds it by."""
    if _RUN_COMMENT.search(sql) or not _QUERY.match(sql) or any(_LOCKING.findall(sql)):
        raise BadQuery(ONE_SELECT)
    with _opened(url, timezone, seconds) as session:
        session.execute(f"SET SESSION sql_select_limit = {limit + 1}")
        cursor = SSCursor(session.connection)  # never closed, which would read every row that is left
        try:
            cursor.execute(f"/* {mark} */ {sql}")
            if cursor.description is None:
                raise BadQuery(ONE_SELECT)
            return fetched(_Rows(cursor), limit)
        except pymysql.Error as error:
            code, message = _parts(error)
            if not code or code in _CLIENT_ERRORS or code in _SERVER_GOING:
                raise
            refused = code in (ER.PARSE_ERROR, _READ_ONLY)
            raise BadQuery(f"{message.rstrip('.')}. {ONE_SELECT}" if refused else message) from None


def stop(url: str, mark: str) -> None:
    """The server does not notice that a query's client has gone until it has a row to send."""
    with _opened(url, "UTC", CONNECT_SECONDS) as session:
        running = "SELECT id FROM information_schema.processlist WHERE info LIKE %s"
        for (id,) in _all(session, running, [f"/* {mark} */%"]):
            with suppress(pymysql.OperationalError):  # it has ended meanwhile
                session.execute("KILL QUERY %s", [id])


def tables(url: str, schemas: Sequence[str]) -> tuple[Table, ...]:
    """With no schemas, those of the URL's database, or of all if it names none."""
    with _opened(url, "UTC", CATALOGUE_SECONDS) as session:
        ((current,),) = _all(session, "SELECT database()")
        wanted = [tuple(schemas) or (current,)] if schemas or current else None
        where = " WHERE table_schema " + ("IN %s" if wanted else f"NOT IN {_OWN}")
        keys = _all(session, f"{_LINKS}{where} AND referenced_table_name IS NOT NULL", wanted)
        links = {(schema, table, column): target for schema, table, column, target in keys}
        columns = defaultdict(list)
        listed = sorted(_all(session, _COLUMNS + where, wanted), key=lambda row: row[-1])
        for schema, table, name, kind, comment, _ in listed:
            link = links.get((schema, table, name))
            columns[schema, table].append(Column(name=name, type=kind, comment=comment, references=link))
        return tuple(
            Table(
                name=name,
                namespace=None if schema == current else schema,
                schema_name=schema,
                rows=rows or None,
                comment="" if kind == "VIEW" else comment or "",
                columns=tuple(columns[schema, name]),
            )
            for schema, name, rows, comment, kind in sorted(_all(session, _TABLES + where, wanted))
            if columns[schema, name]
        )


def _all(session: Cursor, sql: str, arguments: Any = None) -> Sequence[tuple[Any, ...]]:
    session.execute(sql, arguments)
    return session.fetchall()


@contextmanager
def _opened(url: str, timezone: str, seconds: float) -> Iterator[Cursor]:
    """Nothing is ever committed, and the driver refuses several statements in one."""
    try:
        connection = pymysql.connect(
            **_arguments(url),
            connect_timeout=CONNECT_SECONDS,
            program_name="daybook",
            conv={**conversions, FIELD_TYPE.TIME: str},
        )
    except (pymysql.Error, OSError) as error:
        raise _unreachable(error) from None
    try:
        session = connection.cursor()
        if "mariadb" in _all(session, "SELECT version()")[0][0].lower():
            session.execute(f"SET SESSION max_statement_time = {max(seconds, 0.001):f}")
        else:
            session.execute(f"SET SESSION max_execution_time = {max(int(seconds * 1000), 1)}")
        # A quotient otherwise has four decimal places, which makes a small rate zero.
        session.execute("SET SESSION div_precision_increment = 14")
        _set_zone(session, timezone)
        if any(_POWERFUL.match(grant) for (grant,) in _all(session, "SHOW GRANTS")):
            raise Failure(
                "That user is an administrator, or can reach the server's files, which a read-only transaction "
                "does not prevent. Use one that only reads: CREATE USER daybook IDENTIFIED BY '…'; "
                "GRANT SELECT ON shop.* TO daybook;",
                permanent=True,
            )
        # For the session, because a statement that defines a table would end the transaction first.
        session.execute("SET SESSION TRANSACTION READ ONLY")
        session.execute("START TRANSACTION READ ONLY")
        yield session
    except pymysql.Error as error:
        raise _unreachable(error) from None
    finally:
        connection.close()


def _set_zone(session: Cursor, timezone: str) -> None:
    """A server knows zones by name only if they have been loaded into it. Today's offset then stands in."""
    offset = f"{datetime.now(tzinfo_of(timezone)):%z}"
    try:
        session.execute("SET SESSION time_zone = %s", [timezone])
    except pymysql.OperationalError:
        session.execute("SET SESSION time_zone = %s", [f"{offset[:3]}:{offset[3:]}"])


def _arguments(url: str) -> dict[str, Any]:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:  # its message quotes a part of the URL
        raise Invalid("That is not a MySQL URL. Percent-encode any symbols in its password.") from None
    options = dict(parse_qsl(parts.query))
    if options.keys() - set(_OPTIONS):
        raise Invalid(f"A MySQL URL can have only these options: {', '.join(_OPTIONS)}.")
    if not (parts.hostname or "unix_socket" in options):
        raise Invalid("That MySQL URL names no host.")
    return {
        **_encryption(parts.hostname, options),
        "unix_socket": options.get("unix_socket"),
        "charset": "utf8mb4",  # whatever a URL written for another program says
        "host": parts.hostname,
        "port": port or 3306,
        "user": unquote(parts.username or ""),
        "password": unquote(parts.password or "").encode(),
        "database": unquote(parts.path.lstrip("/")) or None,
    }


def _encryption(host: str | None, options: dict[str, str]) -> dict[str, Any]:
    """Left to itself, the driver gives the password to whoever answers, and goes without TLS if they say so."""
    if options.get("tls", "unchecked") != "unchecked":
        raise Invalid("In a MySQL URL, tls can only be unchecked. Leave it out to have the server verified.")
    local = host == "localhost" or "unix_socket" in options
    if "ssl_ca" not in options and (local or "tls" in options):
        return {name: options.get(name) for name in ("ssl_cert", "ssl_key")}
    context = ssl.create_default_context(cafile=options.get("ssl_ca"))
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # which the certificates that MySQL makes do not pass
    if "ssl_cert" in options:
        context.load_cert_chain(options["ssl_cert"], options.get("ssl_key"))
    return {"ssl": context}


def _parts(error: Exception) -> tuple[int, str]:
    match error.args:
        case (int(code), str(message)):
            return code, message
    return 0, str(error)


def _unreachable(error: Exception) -> Failure:
    code, message = _parts(error)
    cause = f"MySQL cannot be used: {message or 'the connection was closed'}."
    if code == CR.CR_SSL_CONNECTION_ERROR or "CERTIFICATE_VERIFY_FAILED" in message:
        return Failure(f"{cause} {_UNVERIFIED}", permanent=True)
    return Failure(cause)
