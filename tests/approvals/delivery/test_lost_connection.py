import pytest
from django.db import Error, connection

from approvals.notices import digests
from approvals.review import decisions, intake


def test_a_decision_whose_connection_is_lost_while_telling_people_is_not_acknowledged(
    transactional_db, requester, approver, second_approver, monkeypatch
):
    payload = {"to": ["ops@example.com"], "subject": "Hi", "body": "Hello"}
    action = intake.propose(requester, "email", payload, None, [])

    def lose_the_connection(*arguments, **options):
        if connection.vendor == "postgresql":
            connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")
        # On SQLite some errors, such as a full disk, end the whole transaction too.
        connection.cursor().execute("ROLLBACK")
        raise Error

    monkeypatch.setattr(digests, "hold", lose_the_connection)
    with pytest.raises(Error):
        decisions.edit(action, approver, action.version, payload | {"body": "Hullo"})

    action.refresh_from_db()
    assert action.version == 1
