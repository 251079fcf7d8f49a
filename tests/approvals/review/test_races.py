"""Races between threads, each on a real connection of its own."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection

from approvals import ActionStep
from approvals.audit.verification import verify
from approvals.delivery import claim
from approvals.models import Action
from approvals.policy.policies import set_policy
from approvals.review import deadlines, decisions
from tests.support.approvals import ASKED, OPS, SENT, actions_of, add_rule, fresh, refusals, statuses
from workflows import Workflow
from workflows.engine import runs
from workflows.support import clock
from workflows.support.refusals import Conflict
from workflows.testing import drain, run

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def race():
    """Starts the calls together, and returns what each returned or was refused with."""

    def together(*calls):
        line = threading.Barrier(len(calls))

        def start(call):
            line.wait(30)
            try:
                return call()
            except Conflict as refusal:
                return refusal

        return list(pool.map(start, calls))

    with ThreadPoolExecutor(4) as pool:
        yield together
        together(*[lambda: connection.close()] * 4)
    assert verify().problems == []


def test_an_approval_against_a_rejection(race, propose, approver, second_approver, api_for, smtp):
    yes, no, won = api_for(approver), api_for(second_approver), 0
    for _ in range(50):
        action = propose()
        route, body = f"/actions/{action.public_id}", {"version": 1, "reason": "Mine"}
        replies = race(lambda: yes.post(f"{route}/approve", body), lambda: no.post(f"{route}/reject", body))  # noqa: B023
        claim.attend(action.pk)

        approved = replies[0].status_code == 200
        why = "This was already approved." if approved else "second_approver already rejected this."
        assert [reply.status_code for reply in replies] == ([200, 409] if approved else [409, 200])
        assert why in replies[approved].content.decode()
        assert (statuses(action), refusals(action)) == (ASKED + (SENT if approved else ["rejected"]), [why])
        won += approved
    assert len(smtp.to(OPS)) == won


def test_an_approval_against_expiry(race, propose, approver, api_for, smtp):
    api, won = api_for(approver), 0
    for round in range(50):
        action = propose()
        # From just past to well ahead, so that the deadline falls at each point of the approval.
        deadline = clock.now() + timedelta(milliseconds=round * 2)
        Action.objects.filter(pk=action.pk).update(deadline=deadline)

        def expire(deadline=deadline):
            while clock.now() < deadline:
                deadlines.keep_deadlines()
            deadlines.keep_deadlines()

        reply, _ = race(lambda id=action.public_id: api.post(f"/actions/{id}/approve", {"version": 1}), expire)
        claim.attend(action.pk)

        if reply.status_code == 200:
            assert statuses(action) == ASKED + SENT
            won += 1
        else:
            assert (reply.status_code, statuses(action)) == (409, [*ASKED, "expired"])
            assert refusals(action)[0] in ("This has expired. Nothing was sent.", "The deadline for this has passed.")
    assert len(smtp.to(OPS)) == won


@pytest.mark.parametrize("recheck", [None, lambda state, payload: "the same"], ids=["unclaimed", "claimed"])
def test_four_senders_make_one_call(race, bank, requester, approver, recheck):
    flow = Workflow("pay", [ActionStep("pay", lambda state: bank.Payment(amount=1), recheck=recheck)])
    for count in range(1, 9):
        action = decisions.approve(actions_of(run(flow, user=requester))[0], approver, 1)
        race(*[lambda pk=action.pk: claim.attend(pk)] * 4)
        assert (statuses(action), len(bank.calls)) == (ASKED + SENT, count)


def test_a_cancellation_against_the_sender(race, bank, requester, approver):
    flow = Workflow("pay", [ActionStep("pay", lambda state: bank.Payment(amount=1))])
    for _ in range(12):
        bank.calls.clear()
        trial = run(flow, user=requester)
        action = decisions.approve(actions_of(trial)[0], approver, 1)
        race(lambda run=trial.run: runs.cancel(run, requester), lambda pk=action.pk: claim.attend(pk))
        drain()
        assert (statuses(action), len(bank.calls)) in [(ASKED + SENT, 1), ([*ASKED, "approved", "cancelled"], 0)]
        assert trial.status == "cancelled"


def test_an_edit_against_an_approval_never_sends_the_unapproved_version(race, pay, bank, approver, second_approver):
    for _ in range(12):
        bank.calls.clear()
        action = pay(1)
        approval, edit = race(
            lambda action=action: decisions.approve(action, approver, 1),
            lambda action=action: decisions.edit(action, second_approver, 1, {"amount": "999"}),
        )
        claim.attend(action.pk)
        assert isinstance(approval, Conflict) != isinstance(edit, Conflict)
        assert bank.calls == ([] if isinstance(approval, Conflict) else [(action.public_id, 1)])


def test_two_approvals_at_once_make_a_quorum_and_a_double_click_does_not(race, admin, pay, approver, second_approver):
    set_policy(admin, "payment", quorum=2)
    for pair, status in [((approver, second_approver), "approved"), ((approver, approver), "pending_approval")] * 5:
        action = pay()
        race(*(lambda who=who, action=action: decisions.approve(action, who, 1) for who in pair))
        assert (fresh(action).status, action.decisions.count()) == (status, len(set(pair)))


def test_proposals_at_once_do_not_pass_the_cap_or_repeat_a_key(race, admin, pay):
    set_policy(admin, "payment", autonomy="automatic")
    add_rule(admin, "payment", "Any", daily_cap=6)
    made = [action for _ in range(3) for action in race(*[pay] * 4)]
    assert sorted(action.status for action in made) == ["approved"] * 6 + ["pending_approval"] * 6
    assert len(set(race(*[lambda: pay(key="once")] * 4))) == 1
