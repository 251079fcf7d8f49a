"""Several statements in one round trip, each planned once for its connection. `workflows.support.prepared` uses it.

A statement that is added waits until another is run, the ORM wants the connection, or the transaction commits. So the
server is given the same statements in the same order, and only hears of them later. Psycopg's own pipeline mode costs
more than it saves on a nearby server, so this speaks to libpq through `psycopg.pq`.
"""

import re
from collections.abc import Callable, Generator, Sequence
from functools import cache, partial
from itertools import count
from types import SimpleNamespace
from typing import Any

import psycopg
from psycopg.adapt import AdaptersMap, PyFormat, Transformer
from psycopg.pq import ExecStatus, Format, TransactionStatus
from psycopg.waiting import Wait

Rows = list[tuple[Any, ...]]
Values = Sequence[Any] | dict[str, Any]
Taker = Callable[[Rows], object]
Question = tuple[str, tuple[Any, ...]]

TIME = psycopg.postgres.types["timestamptz"].oid
_PLACE = re.compile(r"%(?:\((\w+)\))?s|%%")
_numbers = count()


@cache
def _numbered(sql: str) -> tuple[bytes, bytes, list[str]]:
    """A name for it, its text with `$1` for each `%s` or `%(key)s`, and those keys."""
    keys: list[str] = []

    def number(place: re.Match[str]) -> str:
        if place[0] == "%%":
            return "%"
        keys.append(place[1])
        return f"${len(keys)}"

    return b"countersign%d" % next(_numbers), _PLACE.sub(number, sql).encode(), keys


class Pipeline:
    def __init__(self, connection: psycopg.Connection[Any], *, may_prepare: bool) -> None:
        self.connection, self.may_prepare = connection, may_prepare
        self._waiting: list[tuple[str, Sequence[Any], Taker | None]] = []
        # Queries to send behind the next statement that is run, and the rows of those that have been.
        self._wanted: list[Question] = []
        self._answers: dict[Question, Rows] = {}
        self._prepared: set[bytes] = set()
        self._failure: psycopg.Error | None = None
        # Django's loader for times is written in Python, and takes longer over a wide row than the server does.
        adapters = AdaptersMap(connection.adapters)
        adapters.register_loader(TIME, psycopg.adapters.get_loader(TIME, Format.TEXT))  # type: ignore[arg-type]
        self._adapter = Transformer(SimpleNamespace(connection=connection, adapters=adapters))

    def add(self, sql: str, values: Values, take: Taker | None = None) -> None:
        """`take` is given its rows once it has been sent."""
        given = [values[key] for key in _numbered(sql)[2]] if isinstance(values, dict) else values
        self._waiting.append((sql, self._adapter.dump_sequence(given, [PyFormat.TEXT] * len(given)), take))

    def run(self, sql: str, values: Values) -> Rows:
        rows: Rows = []
        self.add(sql, values, rows.extend)
        while self._wanted:
            question = self._wanted.pop(0)
            self.add(*question, partial(self._answers.__setitem__, question))
        self.send()
        return rows

    def ask_ahead(self, question: Question) -> None:
        self._wanted.append(question)

    def ask(self, question: Question) -> Rows:
        if question in self._answers:
            return self._answers.pop(question)
        if question in self._wanted:
            self._wanted.remove(question)
        return self.run(*question)

    def forget(self, table: str | None) -> None:
        """Drop the answers that a write to this table could change, or to any if it is not known."""
        for question in [question for question in self._answers if table is None or table in question[0]]:
            del self._answers[question]

    def forget_all(self) -> None:
        self._wanted.clear()
        self._answers.clear()

    def commit(self) -> None:
        self.forget_all()
        status = self.connection.pgconn.transaction_status
        if status == TransactionStatus.INERROR and not self._failure:
            # The server would roll back without a word.
            raise psycopg.errors.InFailedSqlTransaction("a statement failed, so the transaction can't be committed")
        if self._waiting or status != TransactionStatus.IDLE:
            self.run("COMMIT", ())

    def drop(self) -> None:
        self._waiting.clear()
        self._failure = None
        self.forget_all()

    def send(self) -> None:
        """After one that fails none is run, and its error is raised.

        It is raised again until the rollback, since whoever caught it first may not have known whose it was.
        """
        if self._failure:
            raise self._failure
        statements, self._waiting = self._waiting, []
        if not statements:
            return
        with self.connection.lock:
            line = self.connection.pgconn
            if not self.connection.autocommit and line.transaction_status == TransactionStatus.IDLE:
                statements.insert(0, ("BEGIN", (), None))
            # One statement needs no pipeline, which would hold the interpreter's lock while it was sent.
            is_alone = len(statements) == 1 and _numbered(statements[0][0])[0] in self._prepared
            try:
                if not is_alone:
                    line.enter_pipeline_mode()
                takers = self._write(statements)
                if not is_alone:
                    line.pipeline_sync()
                results = self.connection.wait(self._results(is_alone))
                line.exit_pipeline_mode()
            except BaseException:
                line.finish()  # Half way through an exchange, it is no use to anyone.
                raise
        # An implicit commit that fails gives one result more than was asked for.
        for take, result in zip([*takers, None], results, strict=False):
            if result.status == ExecStatus.FATAL_ERROR:
                error = psycopg.errors.error_from_result(result)
                self._failure = error if line.transaction_status == TransactionStatus.INERROR else None
                raise error
            if take:
                self._adapter.set_pgresult(result)
                take(self._adapter.load_rows(0, result.ntuples, tuple))

    def _write(self, statements: list[tuple[str, Sequence[Any], Taker | None]]) -> list[Taker | None]:
        line, takers, preparing = self.connection.pgconn, list[Taker | None](), set[bytes]()
        for sql, values, take in statements:
            name, text, _keys = _numbered(sql)
            if not self.may_prepare:
                line.send_query_params(text, values)
            else:
                if name not in self._prepared and name not in preparing:
                    preparing.add(name)
                    line.send_prepare(name, text)
                    takers.append(partial(self._note_prepared, name))
                line.send_query_prepared(name, values)
            takers.append(take)
        return takers

    def _note_prepared(self, name: bytes, _rows: Rows) -> None:
        self._prepared.add(name)

    def _results(self, is_alone: bool) -> Generator[Wait, Any, list[Any]]:
        """One for each thing sent. It yields what it waits for, as `Connection.wait` expects."""
        line, results = self.connection.pgconn, list[Any]()
        while line.flush():
            yield Wait.RW
            line.consume_input()
        while True:
            while line.is_busy():
                if (yield Wait.R):
                    line.consume_input()
            if (result := line.get_result()) is None:
                if self.connection.closed:
                    raise psycopg.OperationalError("the connection to the database was lost")
                if is_alone:
                    return results
            elif result.status == ExecStatus.PIPELINE_SYNC:
                return results
            else:
                results.append(result)
