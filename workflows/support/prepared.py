"""Statements that are built once and then only run, for the paths that every run and decision takes.

The ORM spends several times longer building a short query than the database spends on it. Use these where a profile
says so, and the ORM everywhere else: they send no signals, and take plain values only.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from enum import Enum
from functools import cache, wraps
from typing import Any, TypeVar, TypeVarTuple, cast

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, JSONField, Model, QuerySet
from django.db.models.expressions import DatabaseDefault
from django.db.models.query import get_related_populators

Row = TypeVar("Row")
Stored = TypeVar("Stored", bound=Model)
Arguments = TypeVarTuple("Arguments")


def execute(sql: str, values: Sequence[Any] | Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """The rows of a statement that returns some. PostgreSQL plans it once for each connection."""
    connection: Any = connections[DEFAULT_DB_ALIAS]
    is_watched = connection.execute_wrappers or connection.queries_logged
    if connection.vendor == "sqlite" or is_watched:
        with connection.cursor() as cursor:
            return cursor.execute(sql, values).fetchall()
    connection.validate_no_broken_transaction()
    connection.close_if_health_check_failed()
    if connection.connection is None:
        connection.ensure_connection()
    # A cursor that is given the same statement again keeps its converters, which take longer to find than to use.
    opened, cursors = connection.__dict__.get("prepared_cursors", (None, {}))
    if opened is not connection.connection:
        connection.prepared_cursors = _, cursors = connection.connection, {}
    with connection.wrap_database_errors:
        cursor = cursors.pop(sql, None) or connection.Database.Cursor(connection.connection)
        rows = cursor.execute(sql, values).fetchall()
    if len(rows) <= 1:  # A cursor holds on to its last result.
        cursors[sql] = cursor
    return rows


def query(build: Callable[[*Arguments], QuerySet[Any, Row]]) -> Callable[[*Arguments], list[Row]]:
    """Decorates a function that puts its arguments, untouched, into a query for models or for tuples."""

    @cache
    def compiled() -> _Select:
        stand_ins: Any = [_Argument(index) for index in range(build.__code__.co_argcount)]
        return _Select(build(*stand_ins))

    @wraps(build)
    def run(*arguments: *Arguments) -> list[Row]:
        return compiled().run(arguments)

    return run


def insert(row: Stored, *, if_new: bool = False) -> Stored:
    """With `if_new`, a row that would break a unique constraint is left unsaved."""
    connection = connections[DEFAULT_DB_ALIAS]
    sql, fields = _insert(type(row), if_new)
    for field in fields:
        if isinstance(getattr(row, field.attname), DatabaseDefault):
            setattr(row, field.attname, field.db_default)
    values = [_stored(field, getattr(row, field.attname), connection) for field in fields]
    for (pk,) in execute(sql, values):
        row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS
    return row


def update(model: type[Model], where: Mapping[str, Any], **values: Any) -> int:
    """Set columns on the rows that equal `where`, and count them."""
    connection = connections[DEFAULT_DB_ALIAS]
    sql, fields = _update(model, tuple(values), tuple(where))
    given = zip(fields, [*values.values(), *where.values()], strict=True)
    return len(execute(sql, [_stored(field, value, connection) for field, value in given]))


def save(row: Model, *names: str) -> None:
    update(type(row), {"id": row.pk}, **{name: getattr(row, name) for name in names})


def count_up(model: type[Stored], pk: int, column: str) -> Stored:
    """Add one to a column, which locks the row on either database, and return the row as it then is."""
    for row in _count_up(model, column).run([pk]):
        return row
    raise cast(Any, model).DoesNotExist


@cache
def _count_up(model: type[Model], column: str) -> "_Select":
    select = _Select(model._default_manager.filter(pk=_Argument(0)))
    columns = ", ".join(f'"{field.column}"' for field in model._meta.fields)
    select.sql = f"UPDATE {model._meta.db_table} SET {column} = {column} + 1 WHERE id = %s RETURNING {columns}"
    return select


@cache
def _insert(model: type[Model], if_new: bool) -> tuple[str, list[Any]]:
    fields = [field for field in model._meta.fields if field is not model._meta.auto_field]
    columns, marks = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
    ending = f"{'ON CONFLICT DO NOTHING' if if_new else ''} RETURNING {model._meta.pk.column}"
    return f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({marks}) {ending}", fields


@cache
def _update(model: type[Model], names: tuple[str, ...], keys: tuple[str, ...]) -> tuple[str, list[Any]]:
    fields: list[Any] = [model._meta.get_field(name) for name in names + keys]
    terms = [f'"{field.column}" = %s' for field in fields]
    changes, conditions = ", ".join(terms[: len(names)]), " AND ".join(terms[len(names) :])
    return f"UPDATE {model._meta.db_table} SET {changes} WHERE {conditions} RETURNING 1", fields


def _stored(field: Any, value: Any, connection: Any) -> Any:
    if value is None or (type(value) in (str, int, bool) and not isinstance(field, JSONField)):
        return value
    return _plain(field.get_db_prep_save(value, connection))


def _plain(value: Any) -> Any:
    return value.value if isinstance(value, Enum) else value


class _Argument(Expression):
    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class _Select:
    def __init__(self, queryset: Any) -> None:
        self.compiler = compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self.values = compiler.as_sql()
        columns = [column for column, *_ in compiler.select]
        self.converters = compiler.get_converters(columns)
        self.model = queryset.model if queryset._fields is None else None
        if self.model:
            self.own = [columns[index].target.attname for index in compiler.klass_info["select_fields"]]
            self.related = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)  # type: ignore[call-arg]

    def run(self, arguments: Sequence[Any]) -> list[Any]:
        adapt = self.compiler.connection.ops.adapt_datetimefield_value
        given = [adapt(value) if isinstance(value, datetime) else value for value in arguments]
        values = [_plain(given[value.index] if isinstance(value, _Argument) else value) for value in self.values]
        rows = execute(self.sql, values)
        return [self._built(row) for row in self.compiler.apply_converters(rows, self.converters)]

    def _built(self, row: list[Any]) -> Any:
        if self.model is None:
            return tuple(row)
        built = self.model.from_db(DEFAULT_DB_ALIAS, self.own, row[: len(self.own)])
        for populator in self.related:
            populator.populate(row, built)
        return built
