"""The database does not refuse: it stops answering, or has no room."""

import resource
import time
from contextlib import closing

import httpx2
import pytest
from django.db import connection

from approvals import ActionStep, Email
from tests.support.approvals import LETTER, OPS
from tests.support.relay import Relay
from tests.support.servers import wait_for
from workflows import Workflow
from workflows.definitions import registry
from workflows.engine import driver, runs

EMAIL = {"kind": "email", "payload": LETTER}
# It goes with its session, which is ended when an outage is waited out.
TROUBLE_FOR_NOW = """
    CREATE FUNCTION pg_temp.trouble() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {}; RETURN NEW; END';
    CREATE TRIGGER trouble BEFORE INSERT ON approvals_auditentry FOR EACH ROW
        WHEN (NEW.status = 'pending_approval') EXECUTE FUNCTION pg_temp.trouble()
"""


@pytest.mark.once
def test_a_sender_outlives_silent_connections_and_stops_in_time(new_stack, own_postgres, smtp):
    stack = new_stack(postgres=own_postgres)
    stack.start("web", "scheduler", EMAIL_URL=smtp.url, COUNTERSIGN_LEASE_SECONDS="4")
    slow = "from django.db import connection; connection.cursor().execute('SELECT pg_sleep(3.6)')"
    sleeper = stack.spawn("shell", "-c", slow)
    with closing(Relay(own_postgres.port)) as relay:
        stack.env["DATABASE_URL"] = own_postgres.url.replace(str(own_postgres.port), str(relay.port))
        stack.spawn("worker", "--queue", "sending", "--threads", "1")  # With more, a fresh one would take over.
        stack.approve(stack.post("/actions", EMAIL)["id"])
        wait_for(lambda: smtp.to(OPS), "the first email")
        action = stack.post("/actions", {**EMAIL, "payload": {**LETTER, "subject": "Second"}})["id"]
        time.sleep(0.3)  # for the sender's threads to be idle, with their connections open

        relay.go_silent()
        relay.mend()
        stack.approve(action)
        stack.wait_for_action(action, seconds=20)
        assert len(smtp.to(OPS)) == 2
        assert sleeper.wait(10) == 0, "A statement that is only slow is left alone."

        relay.go_silent()
        asked = time.monotonic()
        stack.stop("sending")
        assert time.monotonic() - asked < 15


@pytest.mark.once
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux can limit another process's files")
def test_a_full_disk_holds_a_receipt_until_there_is_room(new_stack, smtp):
    stack = new_stack(postgres=False)
    stack.start("web", "sending", "scheduler", EMAIL_URL=smtp.url, COUNTERSIGN_LEASE_SECONDS="2")
    action = stack.post("/actions", EMAIL)["id"]
    wait_for(lambda: len(smtp.messages) == 3, "the notices to the reviewers")
    smtp.fail("kept", "hang")
    stack.approve(action)
    wait_for(smtp.hanging.is_set, "the message")

    stack.limit_files(40_000)
    smtp.release()
    health = httpx2.get(f"{stack.url}/healthz")
    assert (health.status_code, health.json()["reason"]) == (503, "disk_full")
    time.sleep(3)  # Longer than the lease.
    assert stack.sql("SELECT status FROM approvals_action") == [("executing",)]

    stack.limit_files()
    history = stack.wait_for_action(action, seconds=10)["history"]
    assert [entry["status"] for entry in history][-3:] == ["approved", "executing", "completed"]
    assert len(smtp.to(OPS)) == 1
    assert httpx2.get(f"{stack.url}/healthz").status_code == 200


@pytest.mark.django_db(transaction=True)
@pytest.mark.postgres
@pytest.mark.parametrize("trouble", ["RAISE disk_full", "PERFORM pg_terminate_backend(pg_backend_pid())"])
def test_an_outage_just_before_reviewers_are_told_fails_no_run(no_workers, requester, approver, trouble):
    mail = registry.add(Workflow("mail", [ActionStep("send", lambda state: Email(**LETTER))]), replace=True)
    run = runs.start(mail, requester)
    connection.cursor().execute(TROUBLE_FOR_NOW.format(trouble))
    try:
        driver.drive(run.branches.get().pk)
    finally:
        connection.close()

    assert list(run.attempts.values_list("status", "error")) == [("waiting", "")]
    assert run.actions.get().status == "pending_approval"
