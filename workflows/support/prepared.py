"""Statements that are built once and then only run, for the paths that every run and decision takes.

The ORM spends several times longer building a short query than the database spends on it. Use these where a profile
says so, and the ORM everywhere else: they send no signals, and take plain values only.

On PostgreSQL they also share round trips. In a transaction, a write that returns nothing goes with the next statement
or the commit, so its error may be raised there. And `ahead` has a query go with the next statement too.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from enum import Enum
from functools import cache, cached_property, partial
from typing import Any, Generic, TypeVar, TypeVarTuple, cast

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BooleanField, Expression, Func, JSONField, Model, Q, QuerySet
from django.db.models.base import ModelState
from django.db.models.expressions import DatabaseDefault

Row = TypeVar("Row")
Stored = TypeVar("Stored", bound=Model)
Arguments = TypeVarTuple("Arguments")
Rows = list[tuple[Any, ...]]
Taker = Callable[[Rows], object]
Values = Sequence[Any] | dict[str, Any]

_is_together = ContextVar("is_together", default=False)


def execute(sql: str, values: Values) -> Rows:
    """The rows of a statement that returns some."""
    return _run(connections[DEFAULT_DB_ALIAS], sql, values)


def found_by_id(conditions: Mapping[str, str]) -> str:
    """SQL for columns that equal these placeholders. Beside an id, no other is given to an index.

    PostgreSQL's statistics lag behind a burst of work. It would then take a status for rare, look the row up by that,
    and read the whole backlog each time.
    """
    terms = {column: f'"{column}" = {value}' for column, value in conditions.items()}
    others = " AND ".join(term for column, term in terms.items() if column != "id")
    return f"{terms['id']} AND ({others}) IS TRUE" if "id" in terms and others else " AND ".join(terms.values())


def by_id(rows: QuerySet[Stored], *, id: int, **conditions: Any) -> QuerySet[Stored]:
    """A filter, of which the same is true."""
    others = [Func(Q(**conditions), template="(%(expressions)s) IS TRUE", output_field=BooleanField())]
    return rows.filter(*others * bool(conditions), id=id)


class Query(Generic[*Arguments, Row]):
    def __init__(self, build: Callable[[*Arguments], QuerySet[Any, Row]]) -> None:
        self._build = build

    def __call__(self, *arguments: *Arguments) -> list[Row]:
        connection: Any = connections[DEFAULT_DB_ALIAS]
        select, pipeline = self._select, _pipeline_of(connection)
        values = select.values_for(arguments, connection)
        if not pipeline:
            return select.built(_run(connection, select.sql, values))
        with connection.wrap_database_errors:
            return select.built(pipeline.ask((select.sql, values)))

    def ahead(self, *arguments: *Arguments) -> None:
        """Say that this call will be made, in this transaction or `together` block. It only saves a round trip.

        The query is run straight after the next statement, which can be the one that takes the lock on its rows.
        They are used once, and not at all if this connection has since written to one of their tables.
        """
        connection: Any = connections[DEFAULT_DB_ALIAS]
        if (connection.in_atomic_block or _is_together.get()) and (pipeline := _pipeline_of(connection)):
            pipeline.ask_ahead((self._select.sql, self._select.values_for(arguments, connection)))

    @cached_property
    def _select(self) -> "_Select":
        stand_ins: Any = [_Argument(index) for index in range(self._build.__code__.co_argcount)]
        return _Select(self._build(*stand_ins))


def query(build: Callable[[*Arguments], QuerySet[Any, Row]]) -> Query[*Arguments, Row]:
    """Decorates a function that puts its arguments, untouched, into a query for models or for tuples."""
    return Query(build)


@contextmanager
def together() -> Iterator[None]:
    """Lets `ahead` be used with no transaction. What it has read is dropped at the end."""
    connection: Any = connections[DEFAULT_DB_ALIAS]
    token = _is_together.set(True)
    try:
        yield
    finally:
        _is_together.reset(token)
        if pipeline := getattr(connection, "pipeline", None):
            pipeline.forget_all()


def insert(row: Stored, *, if_new: bool = False, later: bool = False) -> Stored:
    """With `if_new`, a row that would break a unique constraint is left unsaved.

    With `later`, it may not have its id until another statement has been run or the transaction has committed.
    """
    connection, sql, table = connections[DEFAULT_DB_ALIAS], _insert(type(row), if_new), row._meta.db_table

    def take(rows: Rows) -> None:
        for (pk,) in rows:
            mark_as_stored(row, pk)

    values = list(to_insert(row).values())
    if later:
        _run_later(connection, sql, values, table, take)
    else:
        take(_run(connection, sql, values, table))
    return row


def to_insert(row: Model) -> dict[str, Any]:
    """Its values by column, in the order of `new_columns`."""
    connection, held, values = connections[DEFAULT_DB_ALIAS], vars(row), {}
    for field in _new_fields(type(row)):
        if type(held[field.attname]) is DatabaseDefault:
            held[field.attname] = field.db_default
        values[field.column] = _stored(field, held[field.attname], connection)
    return values


def new_columns(model: type[Model]) -> list[str]:
    return [field.column for field in _new_fields(model)]


def mark_as_stored(row: Model, pk: Any) -> None:
    row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS


def update(model: type[Model], where: Mapping[str, Any], **values: Any) -> int:
    """Set columns on the rows that equal `where`, and count them."""
    connection = connections[DEFAULT_DB_ALIAS]
    return len(_run(connection, *_updating(model, where, values, connection), model._meta.db_table))


def write(model: type[Model], where: Mapping[str, Any], **values: Any) -> None:
    """As `update`, for a caller that need not know how many."""
    connection = connections[DEFAULT_DB_ALIAS]
    _run_later(connection, *_updating(model, where, values, connection), model._meta.db_table)


def save(row: Model, *names: str) -> None:
    write(type(row), {"id": row.pk}, **{name: getattr(row, name) for name in names})


def count_up(model: type[Stored], pk: int, column: str) -> Stored:
    """Add one to a column, which locks the row on either database, and return the row as it then is."""
    select = _count_up(model, column)
    for row in select.built(execute(select.sql, [pk])):
        return cast(Stored, row)
    raise cast(Any, model).DoesNotExist


def _pipeline_of(connection: Any) -> Any:
    return connection.pipeline if connection.vendor != "sqlite" and _can_bypass_django(connection) else None


def _can_bypass_django(connection: Any) -> bool:
    """Not while something is watching the queries that it makes. Otherwise this does what its cursor would."""
    if connection.execute_wrappers or connection.queries_logged:
        return False
    if connection.needs_rollback:
        connection.validate_no_broken_transaction()
    if not connection.health_check_done:
        connection.close_if_health_check_failed()
    if connection.connection is None:
        connection.ensure_connection()
    return True


def _run(connection: Any, sql: str, values: Values, table: str | None = None) -> Rows:
    """`table` is the only one that it changes, if that is known."""
    if isinstance(values, dict) and connection.vendor == "sqlite":
        values = [_plain(values[key], connection) for key in _keys_in(sql)]
        sql = _without_keys(sql)
    if not _can_bypass_django(connection):
        with connection.cursor() as cursor:
            return cursor.execute(sql, values).fetchall()
    with connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            return connection.connection.execute(_with_question_marks(sql), values).fetchall()
        connection.pipeline.forget(table)
        return connection.pipeline.run(sql, values)


_KEY = re.compile(r"%\((\w+)\)s")
_keys_in, _without_keys = cache(_KEY.findall), cache(partial(_KEY.sub, "%s"))


@cache
def _with_question_marks(sql: str) -> str:
    return sql % (("?",) * sql.replace("%%", "").count("%s"))


def _run_later(connection: Any, sql: str, values: Values, table: str, take: Taker | None = None) -> None:
    if connection.in_atomic_block and (pipeline := _pipeline_of(connection)):
        pipeline.forget(table)
        with connection.wrap_database_errors:
            pipeline.add(sql, values, take)
    else:
        rows = _run(connection, sql, values, table)
        if take:
            take(rows)


@cache
def _count_up(model: type[Model], column: str) -> "_Select":
    select = _Select(model._default_manager.filter(pk=_Argument(0)))
    columns = ", ".join(f'"{field.column}"' for field in model._meta.fields)
    select.sql = f"UPDATE {model._meta.db_table} SET {column} = {column} + 1 WHERE id = %s RETURNING {columns}"
    return select


@cache
def _new_fields(model: type[Model]) -> list[Any]:
    return [field for field in model._meta.fields if field is not model._meta.auto_field]


@cache
def _insert(model: type[Model], if_new: bool) -> str:
    fields = _new_fields(model)
    columns, marks = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
    ending = f"{'ON CONFLICT DO NOTHING' if if_new else ''} RETURNING {model._meta.pk.column}"
    return f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({marks}) {ending}"


def _updating(
    model: type[Model], where: Mapping[str, Any], values: Mapping[str, Any], connection: Any
) -> tuple[str, list[Any]]:
    sql, fields = _update(model, tuple(values), tuple(where))
    given = zip(fields, [*values.values(), *where.values()], strict=True)
    return sql, [_stored(field, value, connection) for field, value in given]


@cache
def _update(model: type[Model], names: tuple[str, ...], keys: tuple[str, ...]) -> tuple[str, list[Any]]:
    fields: list[Any] = [model._meta.get_field(name) for name in names + keys]
    assert "id" not in keys[1:], "the id must come first"
    changes = ", ".join(f'"{field.column}" = %s' for field in fields[: len(names)])
    conditions = found_by_id({field.column: "%s" for field in fields[len(names) :]})
    return f"UPDATE {model._meta.db_table} SET {changes} WHERE {conditions} RETURNING 1", fields


def _stored(field: Any, value: Any, connection: Any) -> Any:
    if value is None:
        return None
    if type(value) in (str, int, bool, datetime) and not isinstance(field, JSONField):
        return _plain(value, connection) if type(value) is datetime else value
    return _plain(field.get_db_prep_save(value, connection), connection)


def _plain(value: Any, connection: Any) -> Any:
    if type(value) is datetime:
        return connection.ops.adapt_datetimefield_value(value)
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
        self.sql, values = compiler.as_sql()
        self.values = [_plain(value, compiler.connection) for value in values]
        self.converters = compiler.get_converters([column for column, *_ in compiler.select])
        self.make = _Maker(compiler.klass_info, compiler.select) if queryset._fields is None else tuple

    def values_for(self, arguments: Sequence[Any], connection: Any) -> tuple[Any, ...]:
        given = [_plain(value, connection) for value in arguments]
        return tuple([given[value.index] if type(value) is _Argument else value for value in self.values])

    def built(self, rows: Rows) -> list[Any]:
        return list(map(self.make, self.compiler.apply_converters(rows, self.converters) if self.converters else rows))


class _Maker:
    """Makes a model of a row, and of those that it points to, as unpickling would: `__init__` is ten times slower."""

    def __init__(self, info: dict[str, Any], select: list[Any]) -> None:
        self.model, places = info["model"], info["select_fields"]
        self.names = [select[place][0].target.attname for place in places]
        self.columns = slice(places[0], places[-1] + 1)
        self.key = places[self.names.index(self.model._meta.pk.attname)]
        self.related = {each["field"].name: _Maker(each, select) for each in info.get("related_klass_infos", [])}

    def __call__(self, row: Sequence[Any]) -> Any:
        if row[self.key] is None:
            return None
        state, made = ModelState(), object.__new__(self.model)
        vars(state).update(
            db=DEFAULT_DB_ALIAS, adding=False, fields_cache={name: make(row) for name, make in self.related.items()}
        )
        vars(made).update(zip(self.names, row[self.columns], strict=True), _state=state)
        return made
