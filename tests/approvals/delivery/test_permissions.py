"""An agent asks, a person approves, and the agent claims it once and reports."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection

from approvals import Kind
from approvals.audit.verification import verify
from approvals.kinds import base
from approvals.kinds.permission import Permission
from approvals.models import Action, Version
from approvals.policy import policies, switches
from approvals.retention import blank_payloads
from approvals.review import decisions
from tests.support.approvals import ASKED, LETTER, fresh, refusals, statuses, text_of
from workflows import testing
from workflows.support import clock
from workflows.support.refusals import Conflict

DEPLOY = {"tool": "Bash", "arguments": {"command": "./deploy prod"}, "summary": "Only lists files"}


@pytest.fixture
def agent(api_for, requester, no_workers):
    return api_for(requester, name="Deploy bot", scopes=["propose"])


def ask(agent, payload=DEPLOY, **more):
    reply = agent.post("/actions", {"kind": "permission", "payload": payload, **more})
    assert reply.status_code == 200, reply.content
    return Action.objects.get(public_id=reply.json()["id"])


@pytest.fixture
def approved(agent, approver):
    return decisions.approve(ask(agent), approver, 1)


def claim(agent, action, query=""):
    return agent.post(f"/actions/{action.public_id}/claim{query}")


def report(agent, action, outcome="completed", result=None):
    return agent.post(f"/actions/{action.public_id}/report", {"outcome": outcome, "result": result})


def test_it_is_claimed_once_as_edited_and_completed_only_by_the_report(agent, approver, client_for):
    action = ask(agent, reason="The release is due.", reference="release-7")
    assert [claim(agent, action).status_code, report(agent, action).status_code] == [409, 409]

    edited = {**DEPLOY, "arguments": {"command": "./deploy staging"}}
    decisions.approve(action, approver, 1, payload=edited)
    testing.drain()
    assert agent.get(f"/actions/{action.public_id}", wait=60).json()["status"] == "approved"
    page = text_of(client_for(approver).get(action.get_absolute_url()))
    assert all(text in page for text in ("Approved, not yet used", "The release is due.", "Deploy bot", "release-7"))

    claimed = claim(agent, action).json()
    assert (claimed["status"], claimed["payload"], claimed["agent_reason"]) == (
        "executing",
        edited,
        "The release is due.",
    )
    assert claim(agent, action).json() == {"detail": "This permission has already been used."}
    testing.drain()
    assert fresh(action).standing == "In use"

    done = report(agent, action, result={"exit": 0}).json()
    assert (done["status"], done["result"]) == ("completed", {"exit": 0})
    assert report(agent, action, result={"exit": 0}).status_code == 200
    assert report(agent, action, "failed").status_code == 409
    assert statuses(action) == [*ASKED, "pending_approval", "approved", "executing", "completed"]
    assert not verify().problems


@pytest.mark.django_db(transaction=True)
def test_of_racing_claims_one_wins(approved, api_for, requester):
    agents, start = [api_for(requester) for _ in range(6)], Barrier(6)

    def race(agent):
        try:
            start.wait()
            return claim(agent, approved).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(race, agents)) == [200, 409, 409, 409, 409, 409]
    assert approved.deliveries.count() == 1


def test_only_its_proposer_uses_it_and_no_other_kind_can_be_claimed(agent, approved, api_for, admin, approver, propose):
    assert claim(api_for(admin), approved).status_code == 403
    assert refusals(approved) == ["Only whoever asked for a permission can use it."]
    assert claim(agent, approved).status_code == 200
    assert report(api_for(admin), approved).status_code == 403

    email = decisions.approve(propose(), approver, 1)
    assert [claim(agent, email).status_code, report(agent, email).status_code] == [409, 409]
    assert fresh(email).status == "approved"


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda action, admin, approver: testing.advance(timedelta(hours=25)), "expired"),
        (lambda action, admin, approver: switches.set_paused(admin, True), "approved"),
        (lambda action, admin, approver: decisions.withdraw(action, admin), "cancelled"),
        (lambda action, admin, approver: policies.set_policy(admin, "permission", quorum=2), "pending_approval"),
        (
            lambda action, admin, approver: type(approver).objects.filter(pk=approver.pk).update(is_active=False),
            "pending_approval",
        ),
        (
            lambda action, admin, approver: Version.objects.update(payload_json='{"tool":"Bash","arguments":{}}'),
            "pending_approval",
        ),
    ],
    ids=["lapsed", "paused", "withdrawn", "stricter", "approver left", "altered"],
)
def test_a_claim_passes_the_same_gate(agent, approved, admin, approver, change, status):
    change(approved, admin, approver)
    assert claim(agent, approved).status_code == 409
    assert (fresh(approved).status, approved.deliveries.count()) == (status, 0)


def test_with_no_report_in_time_it_is_unknown_and_a_late_one_settles_it(agent, approved, approver):
    claim(agent, approved, "?report_within=600")
    testing.advance(timedelta(seconds=590))
    testing.drain()
    assert fresh(approved).status == "executing"
    testing.advance(timedelta(seconds=20))
    testing.drain()
    unknown = fresh(approved)
    assert (unknown.status, "did not report in time" in unknown.reason) == ("outcome_unknown", True)
    assert claim(agent, approved).status_code == 409
    with pytest.raises(Conflict, match="used once"):
        decisions.settle(unknown, approver, unknown.version, "resend", "Try it again.")

    failed = report(agent, approved, "failed", "Disk full").json()
    assert (failed["status"], failed["result"]) == ("failed", "Disk full")
    with pytest.raises(Conflict, match="used once"):
        decisions.retry(approved, approver, failed["version"])


def test_a_token_that_only_asks_sees_its_users_proposals_and_nothing_else(api_for, admin, propose, no_workers):
    agent = api_for(admin, scopes=["propose"])
    own, others = ask(agent, reference="mine"), propose()
    Action.objects.update(reference="mine")
    assert agent.get(f"/actions/{own.public_id}").status_code == 200
    assert [each["id"] for each in agent.get("/actions", reference="mine").json()["items"]] == [own.public_id]
    assert [agent.get(route).status_code for route in (f"/actions/{others.public_id}", "/actions", "/runs")] == [
        403
    ] * 3


def test_any_kind_keeps_its_reason_and_reference_until_retention(agent, approver, client_for):
    sent = agent.post("/actions", {"kind": "email", "payload": LETTER, "reason": "They asked.", "reference": "T-1"})
    assert (sent.json()["agent_reason"], sent.json()["reference"]) == ("They asked.", "T-1")
    assert "They asked." in text_of(client_for(approver).get(f"/inbox/{sent.json()['id']}/"))
    assert LETTER["subject"] in text_of(client_for(approver).get("/inbox/", {"q": "T-1"}))

    decisions.reject(Action.objects.get(), approver, 1, "No.")
    blank_payloads(clock.now() + timedelta(seconds=1))
    blanked = agent.get(f"/actions/{sent.json()['id']}").json()
    assert (blanked["agent_reason"], blanked["reference"]) == ("", "")


def test_a_users_own_kind_of_that_name_is_still_carried_out_by_countersign(propose, approver):
    try:

        class Mine(Kind, name="permission"):
            door: str

            def execute(self, sending):
                return "opened"

        action = decisions.approve(propose("permission", door="A"), approver, 1)
        testing.drain()
        assert fresh(action).status == "completed"
    finally:
        del base.KNOWN["permission"]
        base.register(Permission)
