"""Writes that wait for the next round trip, and queries that go ahead, change nothing but when the server hears."""

import pytest
from django.db import DatabaseError, IntegrityError, connection, transaction

from approvals.models import Trouble
from workflows.support import prepared

pytestmark = pytest.mark.django_db(transaction=True)
failures_of = prepared.query(lambda name: Trouble.objects.filter(destination=name).values_list("failures"))


def add(name):
    return prepared.insert(Trouble(destination=name), later=True)


def stored():
    return sorted(Trouble.objects.values_list("destination", flat=True))


def test_the_orm_sees_a_write_that_was_waiting_and_a_commit_stores_one():
    with transaction.atomic():
        first = add("100% 'a'")
        assert stored() == ["100% 'a'"]
        second = add("名")

    assert dict(Trouble.objects.values_list("pk", "destination")) == {first.pk: "100% 'a'", second.pk: "名"}


def test_a_rollback_drops_exactly_the_writes_that_it_covers():
    with transaction.atomic():
        add("before")
        with transaction.atomic():
            add("inside")
            transaction.set_rollback(True)
        add("after")
    with transaction.atomic():
        add("never")
        transaction.set_rollback(True)

    assert stored() == ["after", "before"]


def test_a_write_that_fails_at_the_commit_loses_the_transaction_and_tells_nobody_that_it_was_committed():
    told = []

    @transaction.atomic
    def add_one_twice():
        transaction.on_commit(lambda: told.append(True))
        for name in ("a", "b", "a"):
            add(name)

    with pytest.raises(IntegrityError):
        add_one_twice()

    assert (told, stored()) == ([], [])
    assert add("a").pk


@pytest.mark.postgres
@pytest.mark.parametrize("then", [lambda: None, stored, lambda: failures_of("a"), lambda: add("b")])
def test_a_late_error_that_someone_else_swallows_is_raised_again_until_the_rollback(then):
    @transaction.atomic
    def swallow():
        add("a"), add("a")
        with pytest.raises(IntegrityError):
            failures_of("a")
        then()

    with pytest.raises(IntegrityError):
        swallow()
    with transaction.atomic():
        with pytest.raises(IntegrityError):
            swallow()
        add("c")

    assert stored() == ["c"]


@pytest.mark.postgres
def test_a_transaction_in_which_a_swallowed_query_failed_is_not_said_to_be_committed():
    @transaction.atomic
    def swallow():
        with pytest.raises(DatabaseError):
            connection.cursor().execute("SELECT nonsense")

    with pytest.raises(DatabaseError, match="can't be committed"):
        swallow()


@pytest.mark.parametrize("by", ["write", "update", "orm", "sql"])
def test_rows_that_were_read_ahead_are_not_used_after_a_write(by):
    add("a")
    with transaction.atomic():
        failures_of.ahead("a")
        failures_of("other")
        if by == "orm":
            Trouble.objects.update(failures=2)
        elif by == "sql":
            prepared.execute("UPDATE approvals_trouble SET failures = 2 RETURNING 1", [])
        else:
            getattr(prepared, by)(Trouble, {"destination": "a"}, failures=2)

        assert failures_of("a") == [(2,)]


@pytest.mark.postgres
@pytest.mark.parametrize("block", [transaction.atomic, prepared.together])
def test_rows_that_were_read_ahead_are_used_once_and_end_with_their_block(block):
    add("a"), add("b")
    with block():
        failures_of.ahead("a"), failures_of.ahead("b")
        failures_of("other")
        connection.connection.execute("UPDATE approvals_trouble SET failures = 2")  # as another session might

        assert [failures_of("a"), failures_of("a")] == [[(0,)], [(2,)]]
    assert failures_of("b") == [(2,)]


def test_more_than_the_sockets_can_hold_goes_both_ways_at_once():
    long_name = prepared.query(lambda: Trouble.objects.values_list("destination"))
    with transaction.atomic():
        row = add("")
        for _ in range(40):
            prepared.write(Trouble, {"failures": 0}, destination="x" * 200_000)
            long_name.ahead()

        assert long_name() == [("x" * 200_000,)]
    assert row.pk
