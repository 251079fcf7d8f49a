"""Countersign behind a real PgBouncer in transaction mode, with no setting to say so."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.servers import PgBouncer, wait_for

pytestmark = pytest.mark.once

FLOWS = """
import time
from pathlib import Path
from approvals import ActionStep, Email
from workflows import Step, Workflow

def hold(state):
    Path("held").touch()
    while not Path("go").exists():
        time.sleep(0.02)

def draft(state):
    return Email(to=["ops@partner.test"], subject=state.run.public_id, body="Hello")

mail = Workflow("mail", [Step("hold", hold), ActionStep("email", draft)])
"""
IDLE_LIMITS = """
from django.db import connection, transaction
from approvals.models import Switches

def limit():
    return connection.cursor().execute("SHOW idle_in_transaction_session_timeout").fetchone()[0]

with transaction.atomic():
    print(limit())
Switches.read()
print(limit(), connection.cursor().execute("SELECT count(*) > 0 FROM pg_prepared_statements").fetchone()[0])
"""


@pytest.fixture
def pooler(own_postgres):
    server = PgBouncer(own_postgres).start()
    yield server
    server.stop()


def test_runs_are_approved_and_sent_once_even_through_a_restart(pooler, own_postgres, new_stack, smtp):
    stack = new_stack(postgres=pooler).write_workflows(FLOWS)
    stack.start(EMAIL_URL=smtp.url, COUNTERSIGN_LEASE_SECONDS="5").wait_until_announced()
    runs = [stack.start_run("mail") for _ in range(8)]
    wait_for((stack.folder / "held").exists, "a step to start")
    own_postgres.stop()
    (stack.folder / "go").touch()
    own_postgres.start()

    waiting = "SELECT public_id FROM approvals_action WHERE status = 'pending_approval'"
    direct = new_stack(empty=True, postgres=own_postgres)
    wait_for(lambda: len(direct.sql(waiting)) == len(runs), "every run to propose")
    wait_for(lambda: all(stack.api().get("/runs").is_success for _ in range(10)), "the web server to reconnect")
    for (action,) in direct.sql(waiting):
        stack.approve(action)
    for run in runs:
        stack.wait_for_run(run)

    assert sorted(message["Subject"] for message in smtp.to("ops@partner.test")) == sorted(runs)
    assert "prepared statement" not in stack.log
    stack.manage("backup", "copy.zip")
    stack.manage("audit", "verify")


def test_machines_migrate_one_at_a_time_and_leave_nothing_in_a_session(pooler, own_postgres, new_stack):
    machines = [new_stack(empty=True, postgres=pooler) for _ in range(2)]
    direct = new_stack(empty=True, postgres=own_postgres)
    for stack in [*machines, direct]:
        stack.env["COUNTERSIGN_SIGNING_KEY"] = "k" * 32

    with ThreadPoolExecutor() as threads:
        limits = list(threads.map(lambda stack: stack.shell(IDLE_LIMITS).split(), machines))

    assert limits == [["30s", "0", "False"]] * 2
    assert direct.shell(IDLE_LIMITS).split() == ["30s", "30s", "True"]
    assert direct.sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == [(0,)]
