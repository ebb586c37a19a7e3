"""Live PostgreSQL: one SELECT, in a read-only transaction, with a statement timeout."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg import errors
from psycopg.types.datetime import DateLoader, TimestampLoader, TimestamptzLoader
from psycopg.types.string import TextLoader

from automations.checks.data.rows import ONE_SELECT, Fetched, fetched
from automations.model.workspace.datasets import BadQuery, Column, Table, quoted
from automations.support.errors import Failure, Invalid

CONNECT_SECONDS = 10
CATALOGUE_SECONDS = 50.0
# Python would print these in its own way, and count a month as 30 days.
_AS_TEXT = ("interval", "int4range", "int8range", "numrange", "daterange", "tsrange", "tstzrange")

# These can read the server's files or run programs from a SELECT, in a read-only transaction too.
_POWERFUL = """
SELECT EXISTS (SELECT FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER') AND (rolsuper OR rolname IN
    ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend')))
"""
_TABLES = """
SELECT n.nspname, c.relname, pg_table_is_visible(c.oid), c.reltuples::bigint, obj_description(c.oid, 'pg_class'),
    json_agg(json_build_array(a.attname, format_type(a.atttypid, a.atttypmod), k.target, d.description, e.labels)
        ORDER BY a.attnum)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid
    LEFT JOIN pg_description d ON d.objoid = c.oid AND d.classoid = 'pg_class'::regclass AND d.objsubid = a.attnum
    LEFT JOIN (SELECT enumtypid, array_agg(enumlabel ORDER BY enumsortorder) AS labels FROM pg_enum GROUP BY 1) e
        ON e.enumtypid = a.atttypid
    LEFT JOIN (SELECT conrelid, attnum, min(confrelid::regclass::text) AS target
        FROM pg_constraint, unnest(conkey) attnum WHERE contype = 'f' GROUP BY 1, 2) k
        ON k.conrelid = c.oid AND k.attnum = a.attnum
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND a.attnum > 0 AND NOT a.attisdropped
    AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
    AND (cardinality(%(schemas)s::text[]) = 0 OR n.nspname = ANY (%(schemas)s::text[]))
    AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
GROUP BY n.nspname, c.oid, c.relname, c.reltuples ORDER BY 1, 2
"""


def query(url: str, sql: str, limit: int, timezone: str, seconds: float, schemas: Sequence[str]) -> Fetched:
    with _opened(url, timezone, seconds, schemas) as connection:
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


def tables(url: str, schemas: Sequence[str]) -> tuple[Table, ...]:
    with _opened(url, "UTC", CATALOGUE_SECONDS, schemas) as connection:
        connection.execute("SET LOCAL jit = off")  # compiling this query takes longer than running it
        found = connection.execute(_TABLES, {"schemas": list(schemas)}).fetchall()
    return tuple(
        Table(
            name=name,
            namespace=None if visible else schema,
            schema_name=schema,
            rows=estimate if estimate > 0 else None,
            comment=comment or "",
            columns=tuple(
                Column(name=column, type=kind, references=target, comment=said or "", choices=labels or ())
                for column, kind, target, said, labels in columns
            ),
        )
        for schema, name, visible, estimate, comment, columns in found
    )


def _or_text(loader: Any) -> Any:
    """Python has no date for "infinity", or for one before Christ."""

    class Lenient(loader):  # type: ignore[misc]
        def load(self, data: bytes) -> Any:
            try:
                return super().load(data)
            except psycopg.DataError:
                return bytes(data).decode()

    return Lenient


_LOADERS = dict.fromkeys(_AS_TEXT, TextLoader) | {
    "date": _or_text(DateLoader),
    "timestamp": _or_text(TimestampLoader),
    "timestamptz": _or_text(TimestamptzLoader),
}


@contextmanager
def _opened(
    url: str, timezone: str, seconds: float, schemas: Sequence[str]
) -> Iterator[psycopg.Connection[Any]]:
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
        if schemas:  # before the role's own, where the functions of extensions may be
            path = "SELECT set_config('search_path', %s || ', ' || current_setting('search_path'), true)"
            connection.execute(path, [", ".join(map(quoted, schemas))])
        for name, loader in _LOADERS.items():
            connection.adapters.register_loader(name, loader)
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
