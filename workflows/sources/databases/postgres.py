"""PostgreSQL. A read-only transaction is not enough, since a second statement can end it. A cursor takes only one."""

import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager

import psycopg
from psycopg.adapt import AdaptersMap
from psycopg.types.numeric import IntDumper
from psycopg.types.string import TextLoader

from workflows.sources.databases.address import Address
from workflows.sources.databases.selection import CONNECT_SECONDS, Selection, failed, not_connected, not_one_select

TYPES = {
    **dict.fromkeys(("int2", "int4", "int8"), "BIGINT"),
    **dict.fromkeys(("float4", "float8"), "DOUBLE"),
    "numeric": "DECIMAL",
    "bool": "BOOLEAN",
    "date": "DATE",
    "time": "TIME",
    "timestamp": "TIMESTAMP",
    "timestamptz": "TIMESTAMPTZ",
}
BY_OID = {psycopg.postgres.types[name].oid: kind for name, kind in TYPES.items()}
MAY_WRITE = """
    SELECT current_setting('is_superuser')::bool OR EXISTS (
        SELECT FROM pg_class
        WHERE relkind IN ('r', 'p') AND has_table_privilege(oid, 'INSERT, UPDATE, DELETE, TRUNCATE')
    )"""


@contextmanager
def select(address: Address, sql: str, seconds: float) -> Iterator[Selection]:
    with closing(_connect(address)) as connection:  # Never committed.
        connection.read_only = True
        try:
            connection.execute(
                f"""SET LOCAL statement_timeout = {int(seconds * 1000)}; SET LOCAL cursor_tuple_fraction = 1;
                SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3"""
            )
            may_write = connection.execute(MAY_WRITE).fetchone() == ("t",)
            with connection.cursor("countersign") as cursor:
                cursor.itersize = 2_000
                columns = cursor.execute(sql).description or []
                types = [[BY_OID.get(each.type_code, "VARCHAR")] for each in columns]
                yield Selection([each.name for each in columns], types, cursor, may_write)
        except psycopg.Error as error:
            raise (not_one_select() if _writes(error) else failed(error.diag.message_primary or error)) from None


def _connect(address: Address) -> psycopg.Connection:
    # With no other loader, every value arrives as the server writes it, even a date that Python has no room for.
    as_text = AdaptersMap(types=psycopg.postgres.types)
    as_text.register_loader(0, TextLoader)
    as_text.register_dumper(int, IntDumper)  # For FETCH's count.
    mode = address.options.get("sslmode")
    authorities = ssl.get_default_verify_paths().cafile if mode == "verify-full" else None
    try:
        return psycopg.connect(
            host=address.host,
            port=address.port,
            user=address.user,
            password=address.password,
            dbname=address.database,
            sslmode=mode,
            sslrootcert=address.options.get("sslrootcert", authorities),
            passfile="/nonexistent",  # The passwords of whoever runs Countersign are not an admin's to use.
            client_encoding="utf8",
            application_name="Countersign",
            connect_timeout=CONNECT_SECONDS,
            context=as_text,
        )
    except psycopg.Error as error:
        raise not_connected(str(error).splitlines()[0].rpartition(" failed: FATAL:")[2]) from None


def _writes(error: psycopg.Error) -> bool:
    """By where the server noticed, since its messages may be in any language."""
    noticed_in = ("exec_parse_message", "transformDeclareCursorStmt", "transformSelectStmt")
    return isinstance(error, psycopg.errors.ReadOnlySqlTransaction) or error.diag.source_function in noticed_in
