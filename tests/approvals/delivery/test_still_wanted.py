"""An action goes only while its run, and whoever asked for it, still want it."""

import pytest

from approvals import ActionStep
from approvals.policy.policies import set_policy
from approvals.review import decisions
from project.accounts import people
from tests.support.approvals import ASKED, SENT, actions_of, add_rule, fresh, statuses, text_of
from workflows import PermanentError, Step, Workflow
from workflows.definitions import registry
from workflows.engine import reruns
from workflows.notices.models import Notice
from workflows.support.refusals import Conflict
from workflows.testing import drain, run


@pytest.fixture
def fail_to_pay(bank, requester, approver):
    def fail_to_pay(**options):
        steps = [Step("reserve", lambda s: None, **options), ActionStep("pay", lambda s: bank.Payment(amount=5))]
        trial = run(Workflow("order", steps), user=requester)
        bank.script.append(PermanentError("Closed"))
        action = decisions.approve(actions_of(trial)[0], approver, 1)
        drain()
        assert (fresh(action).status, trial.status) == ("failed", "failed")
        return trial.run, action

    return fail_to_pay


def test_a_failed_action_cannot_be_retried_once_its_run_was_undone(fail_to_pay, approver, client_for):
    _run, action = fail_to_pay(compensate=lambda state: None)
    with pytest.raises(Conflict, match="undone"):
        decisions.retry(action, approver, 1)
    assert "Try sending again" not in text_of(client_for(approver).get(action.get_absolute_url()))


def test_nor_is_it_sent_once_its_run_has_been_run_again(fail_to_pay, requester, approver, bank):
    original, action = fail_to_pay()
    decisions.retry(action, approver, 1)
    assert registry.find("order")
    reruns.rerun(original, requester, "pay")
    drain()
    assert (fresh(action).status, len(bank.calls)) == ("cancelled", 1)


def test_a_deactivated_requester_is_flagged_everywhere(pay, admin, requester, approver, client_for, api_for):
    action = pay()
    people.change(admin, requester, is_active=False)

    assert "Requester deactivated" in text_of(client_for(approver).get("/inbox/"))
    assert "has been deactivated" in text_of(client_for(approver).get(action.get_absolute_url()))
    assert "has been deactivated" in api_for(approver).get(f"/actions/{action.public_id}").json()["warnings"][0]
    decisions.approve(action, approver, 1)
    drain()
    assert statuses(action) == ASKED + SENT


def test_an_approval_given_before_the_requester_left_is_asked_for_again(pay, bank, admin, requester, approver):
    set_policy(admin, "payment", autonomy="automatic")
    add_rule(admin, "payment", "Small", ("amount", "below", "10"))
    actions = [pay(1), decisions.approve(pay(100), approver, 1)]
    people.change(admin, requester, is_active=False)
    drain()
    assert ([fresh(action).status for action in actions], bank.calls) == (["pending_approval"] * 2, [])


def test_a_requester_is_told_of_an_admins_withdrawal_and_not_of_their_own(pay, admin, requester):
    decisions.withdraw(pay(), requester)
    decisions.withdraw(pay(), admin)
    drain()
    [notice] = Notice.objects.filter(user=requester)
    assert "Withdrawn by admin" in notice.body
