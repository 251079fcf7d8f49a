"""An edit that asks for something more makes its editor a requester."""

import pytest

from approvals.models import Action
from approvals.policy import switches
from approvals.policy.policies import set_policy
from approvals.review import decisions
from tests.support.approvals import LETTER, OPS, fresh, text_of
from workflows.support.refusals import NotAllowed
from workflows.testing import drain

ELSEWHERE = "me@home.test"


@pytest.mark.parametrize("edit", [{"to": [ELSEWHERE]}, {"cc": [ELSEWHERE]}, {"to": [OPS, "approver@example.com"]}])
def test_a_new_recipient_is_saved_and_waits_for_someone_else(propose, approver, second_approver, api_for, smtp, edit):
    action = propose()
    body = {"version": 1, "payload": LETTER | edit, "reason": "They should know"}
    reply = api_for(approver).post(f"/actions/{action.public_id}/approve", body).json()
    drain()

    assert (reply["status"], reply["version"], smtp.to(OPS), smtp.to(ELSEWHERE)) == ("pending_approval", 2, [], [])
    assert reply["history"][-1]["reason"] == "They should know"
    assert [Action.objects.waiting_for(user).count() for user in (approver, second_approver)] == [0, 1]
    with pytest.raises(NotAllowed, match="Your edit changed where this goes"):
        decisions.approve(action, approver, 2)
    assert decisions.approve(action, second_approver, 2).status == "approved"


def test_a_later_edit_of_the_wording_does_not_clear_the_editor(propose, approver, second_approver):
    action, moved = propose(), {**LETTER, "to": [ELSEWHERE]}
    decisions.edit(action, approver, 1, moved)
    decisions.edit(action, second_approver, 2, {**moved, "body": "Hello"})
    assert decisions.approve(action, approver, 3, payload={**moved, "body": "Hi"}).status == "pending_approval"
    assert decisions.approve(action, second_approver, 4).status == "approved"


def test_a_higher_risk_or_another_destination_counts_too(pay, propose, approver):
    assert decisions.approve(pay(100), approver, 1, payload={"amount": "200000"}).status == "pending_approval"
    task = propose("task", title="File it")
    edited = {"title": "File it", "assignee": "approver"}
    assert decisions.approve(task, approver, 1, payload=edited).status == "pending_approval"


@pytest.mark.parametrize("edit", [{"body": "Reworded"}, {"cc": []}, {"to": ["b@partner.test"], "cc": [OPS.upper()]}])
def test_rewording_or_removing_stays_one_step(propose, approver, edit):
    action = propose(cc=["b@partner.test"])
    assert decisions.approve(action, approver, 1, payload=action.current.payload | edit).status == "approved"


def test_where_requesters_may_approve_it_is_one_step_and_marked(propose, approver, admin):
    switches.set_just_me(admin, True)
    action = decisions.approve(propose(), approver, 1, payload={**LETTER, "to": [ELSEWHERE]})
    assert (action.status, action.decisions.get().self_approved) == ("approved", True)


def test_the_page_says_that_the_edit_was_only_saved(propose, approver, client_for):
    form = {"payload-to": ELSEWHERE, "version": 1, "decision": "approve"}
    page = text_of(client_for(approver).post(f"{propose().get_absolute_url()}edit/", form, follow=True))
    assert "Saved your edit of “Today”" in page


def test_a_recipient_that_the_policy_has_since_forbidden_can_be_edited_out(propose, approver, admin):
    action = propose(cc=["ann@example.com"])
    set_policy(admin, "email", allowed_domains=["example.com"])
    decisions.approve(action, approver, 1, payload={**LETTER, "to": ["ann@example.com"]})
    assert fresh(action).status == "approved"
