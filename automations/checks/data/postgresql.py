"""Live PostgreSQL: one SELECT, in a read-only transaction, with a statement timeout."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg import errors

from automations.checks.data.rows import BATCH, ONE_SELECT, Fetched, fetched, profiled
from automations.model.workspace.datasets import BadQuery, Table, quoted
from automations.support.errors import Failure, Invalid

CONNECT_SECONDS = 10
SAMPLE_SECONDS = 2.0  # for each table; a slow view goes without sample values
MAX_TABLES = 500  # no model could be told of more

# These can read the server's files or run programs from a SELECT, in a read-only transaction too.
_POWERFUL = """
SELECT EXISTS (SELECT FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER') AND (rolsuper OR rolname IN
    ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend')))
"""
_TABLES = """
SELECT n.nspname, c.relname, pg_table_is_visible(c.oid), c.reltuples::bigint,
    json_agg(json_build_array(a.attname, format_type(a.atttypid, a.atttypmod), (
        SELECT min(k.confrelid::regclass::text) FROM pg_constraint k
        WHERE k.conrelid = c.oid AND k.contype = 'f' AND a.attnum = ANY (k.conkey))) ORDER BY a.attnum)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND a.attnum > 0 AND NOT a.attisdropped
    AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
    AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
GROUP BY n.nspname, c.oid, c.relname, c.reltuples ORDER BY 1, 2
"""


def query(url: str, sql: str, limit: int, timezone: str, seconds: float) -> Fetched:
    with _opened(url, timezone, seconds) as connection:
        try:
            # The server declares a cursor only for a single query that changes nothing.
            with connection.cursor(name="daybook") as cursor:
                return fetched(cursor.execute(sql.encode()), limit)
        except psycopg.Error as error:
            if connection.broken:
                raise
            message = ". ".join(
                filter(None, [error.diag.message_primary or str(error), error.diag.message_hint])
            )
            refused = errors.SyntaxError, errors.FeatureNotSupported, errors.ReadOnlySqlTransaction
            raise BadQuery(f"{message}. {ONE_SELECT}" if isinstance(error, refused) else message) from None


def tables(url: str) -> tuple[Table, ...]:
    with _opened(url, "UTC", CONNECT_SECONDS) as connection:
        found = connection.execute(_TABLES).fetchall()
        if len(found) > MAX_TABLES:
            raise Invalid(
                f"That role can read more than {MAX_TABLES} tables. Grant it only those for checks."
            )
        connection.execute(f"SET LOCAL statement_timeout = {int(SAMPLE_SECONDS * 1000)}")
        return tuple(_table(connection, *row) for row in found)


def _table(
    connection: psycopg.Connection[Any], schema: str, name: str, visible: bool, estimate: int, columns: Any
) -> Table:
    sample, rows = [], estimate if estimate > 0 else None
    listed = ", ".join(quoted(column[0]) for column in columns)
    with suppress(psycopg.DatabaseError), connection.transaction():
        sample = connection.execute(f"SELECT {listed} FROM {quoted(schema, name)} LIMIT {BATCH}").fetchall()
        rows = len(sample) if len(sample) < BATCH else rows
    links = {column: target for column, _, target in columns if target}
    namespace = None if visible else schema
    return Table(name=name, namespace=namespace, rows=rows, columns=profiled(columns, sample, links))


@contextmanager
def _opened(url: str, timezone: str, seconds: float) -> Iterator[psycopg.Connection[Any]]:
    """Nothing is ever committed. Settings last for the transaction, so a pooler passes none of them on."""
    try:
        connection = psycopg.connect(
            url, connect_timeout=CONNECT_SECONDS, application_name="daybook", client_encoding="utf8"
        )
    except psycopg.ProgrammingError:  # its message quotes the URL
        raise Invalid("That is not a PostgreSQL URL. Percent-encode any symbols in its password.") from None
    except psycopg.Error as error:
        raise _unreachable(error, url) from None
    try:
        connection.read_only = True
        connection.execute(
            "SELECT set_config('statement_timeout', %s, true), set_config('TimeZone', %s, true)",
            [str(max(int(seconds * 1000), 1)), timezone],
        )
        # So that the server stops when this process is killed. Not before version 14, or on Windows.
        with suppress(errors.UndefinedObject, errors.InvalidParameterValue), connection.transaction():
            connection.execute("SET LOCAL client_connection_check_interval = 200")
        if connection.execute(_POWERFUL).fetchall()[0][0]:
            raise Failure(
                "That role is a superuser, or can reach the server's files or other sessions, which a read-only "
                "transaction does not prevent. Use one that only reads: "
                "CREATE ROLE daybook LOGIN PASSWORD '…' IN ROLE pg_read_all_data;",
                permanent=True,
            )
        yield connection
    except psycopg.Error as error:
        raise _unreachable(error, url) from None
    finally:
        connection.close()


def _unreachable(error: psycopg.Error, url: str) -> Failure:
    # With an unencoded "@" in the password, the rest of it is quoted as the host's name.
    cause = (
        "the URL has more than one @, so write the password's as %40" if url.count("@") > 1 else str(error)
    )
    return Failure(f"PostgreSQL cannot be used: {cause.partition(chr(10))[0]}")
