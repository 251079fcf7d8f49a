"""PostgreSQL's statistics lag behind a backlog. What is wanted of one row or one foreach must not read all of it."""

import pytest
from django.db import connection

from approvals import ActionStep, Email
from approvals.review import decisions
from workflows import ForEachStep, Step, Workflow
from workflows.testing import run

BY_STATUS = ["branches_due", "branches_leased", "runs_by_status", "waits_by_deadline"]


@pytest.mark.postgres
@pytest.mark.django_db
def test_no_statement_of_a_runs_own_finds_its_rows_by_their_status(approver):
    mail = ActionStep("mail", lambda state: Email(to=["ops@example.com"], subject="Hi", body="Hello"))
    listing = Step("list", lambda state: state.set("items", list(range(6))))
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL plan_cache_mode = force_generic_plan")
        trial = run(Workflow("w", [listing, ForEachStep("e", lambda item, state: None, "items"), mail]))
        decisions.reject(trial.run.actions.get(), approver, 1, "No")
        cursor.execute("SELECT name, statement, cardinality(parameter_types) FROM pg_prepared_statements")
        own = [each for each in cursor.fetchall() if '"id" = ' in each[1].partition("WHERE")[2]]
        plans = {
            sql: str(cursor.execute(f"EXPLAIN EXECUTE {name}({', '.join(['NULL'] * count)})").fetchall())
            for name, sql, count in own
        }

    assert any("FROM leased" in sql and "fork_id" in sql for sql in plans)
    assert [(sql, index) for sql, plan in plans.items() for index in BY_STATUS if index in plan] == []
