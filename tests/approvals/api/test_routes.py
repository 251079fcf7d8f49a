"""The action routes, as an outside agent and a reviewer's script use them."""

import threading
import time

import pytest
from django.db import connection

from approvals.models import Action, AuditEntry
from approvals.review import decisions
from tests.support.approvals import ASKED, LETTER, OPS, SENT, refusals
from workflows.testing import drain

PROPOSAL = {"kind": "email", "payload": LETTER}


def test_an_agent_proposes_and_a_reviewer_approves(api_for, requester, approver, smtp):
    agent = api_for(requester)
    action = agent.post("/actions", PROPOSAL).json()
    unset = {"cc": [], "attachments": [], "in_reply_to": "", "references": [], "sender": ""}
    assert (action["status"], action["version"], action["payload"]) == ("pending_approval", 1, LETTER | unset)

    reply = api_for(approver).post(f"/actions/{action['id']}/approve", {"version": 1, "reason": "Checked"})
    assert (reply.status_code, reply.json()["status"]) == (200, "approved")
    drain()

    done = agent.get(f"/actions/{action['id']}").json()
    assert [change["status"] for change in done["history"]] == ASKED + SENT
    assert {"actor": "approver", "reason": "Checked"}.items() <= done["history"][3].items()
    assert done["recipients"] == [{"recipient": OPS, "status": "accepted", "detail": ""}]
    assert (done["is_open"], len(smtp.to(OPS))) == (False, 1)


def test_a_repeated_key_gives_the_same_action_to_the_same_agent_only(api_for, requester, outsider):
    body = {**PROPOSAL, "idempotency_key": "week-52"}
    first, again, other = (api_for(user).post("/actions", body).json() for user in (requester, requester, outsider))
    assert first["id"] == again["id"] != other["id"]

    changed = api_for(requester).post("/actions", {**body, "payload": {**LETTER, "body": "Other"}})
    assert (changed.status_code, Action.objects.count()) == (409, 2)


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ({"kind": "fax", "payload": {}}, "no kind of action named “fax”"),
        ({"kind": "email", "payload": {"to": [OPS]}}, "subject: This is required."),
        ({"kind": "email", "payload": {**LETTER, "bcc": [OPS]}}, "bcc: There is no such field."),
        ({"kind": "email", "payload": {**LETTER, "to": []}}, "at least one recipient"),
        ({"kind": "email", "payload": {**LETTER, "to": [f"{OPS}\r\nBcc: x@x.test"]}}, "not an email address"),
        ({"kind": "email", "payload": {**LETTER, "to": ["x%x.test@example.com"]}}, "not an email address"),
        ({"kind": "email", "payload": {**LETTER, "subject": "Hi\r\nBcc: x@x.test"}}, "line break"),
        ({"kind": "email", "payload": {**LETTER, "body": "a\x00b"}}, "NUL"),
        ({"kind": "email", "payload": {**LETTER, "body": "x" * 1_000_001}}, "1 MB"),
        ({"kind": "task", "payload": {"title": "Call", "assignee": "nobody"}}, "username “nobody”"),
        ({"kind": "task", "payload": {"op": "delete", "target": "7"}}, "no task with the id “7”"),
        ({"kind": "webhook", "payload": {"endpoint": "crm", "body": {}}}, "No endpoint is registered"),
        ({**PROPOSAL, "idempotency_key": "a\x00"}, "NUL"),
        ({**PROPOSAL, "evidence": [{"url": "javascript:void(0)"}]}, "must start with https://"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_proposal_is_refused_with_its_cause(api_for, requester, body, says):
    reply = api_for(requester).post("/actions", body)
    assert (reply.status_code, Action.objects.count()) == (422, 0)
    assert says in reply.json()["detail"]
    assert AuditEntry.objects.filter(event="attempt.refused", actor="requester").count() == 1


def test_each_refusal_has_its_status_and_is_recorded_once(api_for, propose, approver, outsider, auditor):
    action = propose()
    route, reviewer = f"/actions/{action.public_id}", api_for(approver)
    replies = [
        api_for(outsider).post(f"{route}/approve", {"version": 1}),
        api_for(auditor).post(f"{route}/approve", {"version": 1}),
        api_for(approver, scopes=("read", "propose")).post(f"{route}/approve", {"version": 1}),
        reviewer.post(f"{route}/approve", {"version": 10**30}),
        reviewer.post(f"{route}/reject", {"version": 1, "reason": " "}),
        reviewer.post(f"{route}/settle", {"version": 1, "outcome": "resend", "reason": "Go"}),
        reviewer.post(f"{route}/send-back", {"version": 1, "reason": "Shorter"}),
        reviewer.post(f"{route}/approve", {"version": 1}),
    ]
    assert [reply.status_code for reply in replies] == [403, 403, 403, 409, 422, 409, 200, 409]
    assert len(refusals(action)) == 7
    assert api_for(outsider).get(route).status_code == 403
    assert api_for(auditor).post("/actions", PROPOSAL).status_code == 403


def test_the_list_is_paged_filtered_and_private(api_for, propose, requester, outsider, approver):
    first, second, task = propose(), propose(), propose("task", title="Call")
    decisions.reject(first, approver, 1, "No")

    def ids(user, **query):
        return [row["id"] for row in api_for(user).get("/actions", **query).json()["items"]]

    assert ids(requester, limit=1, offset=1) == [second.public_id]
    assert ids(requester, kind="task") == [task.public_id]
    assert ids(approver, status="rejected") == [first.public_id]
    assert ids(approver, waiting_for_me=True) == [task.public_id, second.public_id]
    assert ids(outsider) == []


def test_an_agent_can_withdraw_only_its_own_proposal(api_for, propose, requester, approver):
    route = f"/actions/{propose().public_id}/withdraw"
    assert api_for(approver).post(route).status_code == 403
    assert api_for(requester).post(route).json()["status"] == "cancelled"
    assert api_for(requester).post(route).status_code == 409


def test_a_long_poll_ends_with_the_outcome(transactional_db, api_for, propose, requester, approver):
    action = propose()

    def reject():
        decisions.reject(action, approver, 1, "No")
        connection.close()

    later, began = threading.Timer(0.3, reject), time.monotonic()
    later.start()
    found = api_for(requester).get(f"/actions/{action.public_id}", wait=50).json()
    later.join()
    assert (found["status"], found["reason"]) == ("rejected", "No")
    assert time.monotonic() - began < 25
