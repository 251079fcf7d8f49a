"""MySQL and MariaDB. A read-only session still allows INTO OUTFILE, and SET STATEMENT lifts it.

Neither can stand in a subquery, so the server must first accept the text both as one and alone. PREPARE runs nothing.
"""

import re
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pymysql
from pymysql.constants import FIELD_TYPE as Field
from pymysql.cursors import Cursor, SSCursor

from workflows.sources.databases.address import Address
from workflows.sources.databases.selection import CONNECT_SECONDS, Selection, failed, not_connected, not_one_select

TYPES = {
    **dict.fromkeys((Field.TINY, Field.SHORT, Field.INT24, Field.LONG, Field.YEAR), ("BIGINT",)),
    **dict.fromkeys((Field.LONGLONG, Field.BIT), ("BIGINT", "DECIMAL")),
    **dict.fromkeys((Field.DECIMAL, Field.NEWDECIMAL), ("DECIMAL",)),
    **dict.fromkeys((Field.FLOAT, Field.DOUBLE), ("DOUBLE",)),
    Field.DATE: ("DATE",),
    Field.TIME: ("TIME", "VARCHAR"),  # It is also used for durations.
    Field.DATETIME: ("TIMESTAMP",),
    Field.TIMESTAMP: ("TIMESTAMPTZ",),
}
ONLY_READS = re.compile(r"GRANT ((USAGE|SELECT( \(.*?\))?|SHOW VIEW)(, )?)+ ON .*")
WRITE_IN_READ_ONLY_TRANSACTION = 1792


@contextmanager
def select(address: Address, sql: str, seconds: float) -> Iterator[Selection]:
    with closing(_connect(address)) as connection:
        try:
            cursor = connection.cursor()
            is_mariadb = "mariadb" in connection.get_server_info().lower()
            deadline = (
                f"max_statement_time = {seconds}" if is_mariadb else f"max_execution_time = {int(seconds * 1000)}"
            )
            # A TIMESTAMP is written in the session's zone with no offset, so the zone must be a known one.
            cursor.execute(f"SET SESSION {deadline}, time_zone = '+00:00'")
            cursor.execute("SET SESSION TRANSACTION READ ONLY")
            cursor.execute("SHOW GRANTS")
            may_write = not all(ONLY_READS.fullmatch(grant) for (grant,) in cursor.fetchall())
            _check_only_reads(cursor, sql)
            rows = connection.cursor(SSCursor)
            rows.execute(sql)
            columns = rows.description
            yield Selection([each[0] for each in columns], [_types(each) for each in columns], rows, may_write)
        except pymysql.Error as error:
            writes = error.args[0] == WRITE_IN_READ_ONLY_TRANSACTION
            raise (not_one_select() if writes else failed(error.args[-1])) from None
        finally:
            if connection._result:  # Otherwise PyMySQL tries to read the rest of a result that was given up.
                connection._result.unbuffered_active = False


def _connect(address: Address) -> pymysql.Connection:
    mode = address.options.get("sslmode", "prefer")
    try:
        return pymysql.connect(
            host=address.host,
            port=address.port or 3306,
            database=address.database,
            user=address.user,
            password=address.password.encode(),
            connect_timeout=CONNECT_SECONDS,
            # With no other decoder, every value arrives as the server writes it.
            conv={**pymysql.converters.encoders, Field.BIT: lambda bits: str(int.from_bytes(bits))},
            ssl_disabled=mode == "disable",
            ssl=_tls(mode, address.options.get("sslrootcert")),
        )
    except (pymysql.Error, OSError) as error:
        raise not_connected(error.args[-1]) from None


def _tls(mode: str, authorities: str | None) -> ssl.SSLContext | None:
    if mode not in ("require", "verify-full"):
        return None
    context = ssl.create_default_context(cafile=authorities)
    context.check_hostname = mode == "verify-full"
    if mode == "require" and not authorities:  # As PostgreSQL takes it.
        context.verify_mode = ssl.CERT_NONE
    return context


def _check_only_reads(cursor: Cursor, sql: str) -> None:
    cursor.execute("PREPARE checked FROM %s", [sql])
    try:
        cursor.execute("PREPARE checked FROM %s", [f"SELECT EXISTS ({sql}\n)"])
    except pymysql.Error:
        raise not_one_select() from None


def _types(column: tuple[Any, ...]) -> list[str]:
    _name, code, _shown, width, *_rest = column
    is_flag = code in (Field.TINY, Field.BIT) and width == 1  # BOOLEAN is another name for TINYINT(1).
    return [*["BOOLEAN"] * is_flag, *TYPES.get(code, ["VARCHAR"])]
