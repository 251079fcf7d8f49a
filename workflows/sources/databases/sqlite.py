"""SQLite. Opened read-only, it still lets ATTACH and VACUUM INTO write other files, so an authorizer stops them."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from workflows.sources.databases.address import Address
from workflows.sources.databases.selection import CONNECT_SECONDS, Selection, failed, not_one_select

READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
# By a part of a column's declared type, the first that it has. SQLite does not hold the values to it.
DECLARED = {
    "BOOL": "BOOLEAN",
    "DATETIME": "TIMESTAMP",
    "TIMESTAMP": "TIMESTAMP",
    "DATE": "DATE",
    "TIME": "TIME",
    "INT": "BIGINT",
    **dict.fromkeys(("DEC", "NUMERIC"), "DECIMAL"),
    **dict.fromkeys(("REAL", "FLOA", "DOUB"), "DOUBLE"),
}


@contextmanager
def select(address: Address, sql: str, seconds: float) -> Iterator[Selection]:
    """It runs in this process, so the deadline that ends the process is all that it needs."""
    try:
        uri = f"{Path(address.database).as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=CONNECT_SECONDS, isolation_level=None)) as connection:
            connection.text_factory = lambda text: text.decode(errors="replace")
            types = _declared_types(connection, sql)
            connection.set_authorizer(
                lambda action, *_names: sqlite3.SQLITE_OK if action in READING else sqlite3.SQLITE_DENY
            )
            cursor = connection.execute(sql)
            names = [each[0] for each in cursor.description]
            types = types or [[] for _name in names]
            yield Selection(names, types, _rows(cursor, types))
    except sqlite3.Error as error:
        writes = "one statement" in str(error) or getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_AUTH
        raise (not_one_select() if writes else failed(error)) from None


def _declared_types(connection: sqlite3.Connection, sql: str) -> list[list[str]]:
    """Python tells them only of a view, and only a SELECT can be one. Any other statement is refused when it is run."""
    try:
        connection.execute(f"CREATE TEMP VIEW countersign_selection AS {sql}")
    except sqlite3.OperationalError:
        return []
    declared = connection.execute("SELECT upper(type) FROM pragma_table_info('countersign_selection')").fetchall()
    kinds = [next((kind for part, kind in DECLARED.items() if part in name), "") for (name,) in declared]
    return [["TIMESTAMP", "TIMESTAMPTZ"] if kind == "TIMESTAMP" else [kind] * bool(kind) for kind in kinds]


def _rows(cursor: sqlite3.Cursor, types: list[list[str]]) -> Iterator[list[str | bytes | None]]:
    """Once they are read, a column that holds only numbers has gained their type."""
    stored: list[set[type]] = [set() for _each in types]
    for row in cursor:
        for seen, value in zip(stored, row, strict=True):
            seen.add(type(value))
        yield [str(value) if isinstance(value, int | float) else value for value in row]
    for each, seen in zip(types, stored, strict=True):
        if seen & {int, float} and not seen & {str, bytes}:
            each.append("DOUBLE" if float in seen else "BIGINT")
