"""The refund workflow in docs/how-to/add-a-kind.md, run as it is printed there."""

import re
import sys
from types import ModuleType

import pytest

from approvals.kinds import registry
from approvals.policy.policies import set_policy
from approvals.review import decisions
from tests.support.approvals import ASKED, SENT, actions_of, add_rule, group_of, statuses
from tests.support.stack import ROOT
from workflows.support.refusals import NotAllowed
from workflows.testing import run

CUSTOMER = "customer@partner.test"


@pytest.fixture
def manual(monkeypatch):
    monkeypatch.setitem(sys.modules, "refunds", ModuleType("refunds"))
    names = vars(sys.modules["refunds"])
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/how-to/add-a-kind.md").read_text(), re.S):
        exec(code, names)
    yield names
    del registry.everything()["refund"]


@pytest.fixture
def start(manual, admin, requester, outsider, second_approver, http_service, smtp, monkeypatch):
    monkeypatch.setenv("PAYMENTS_URL", http_service.url)
    http_service.answer = lambda request: (200, {"refund": "r-1"}, {})
    group_of("Warehouse", outsider)
    finance = group_of("Finance", second_approver)
    set_policy(admin, "refund", autonomy="automatic")
    add_rule(admin, "refund", "Small", ("amount", "at_most", "500"))
    add_rule(admin, "refund", "Large", ("amount", "above", "5000"), effect="review", group=finance)

    def start(amount, answer="Yes"):
        trial = run(manual["refund"], {"order": "A-17", "amount": amount, "customer": CUSTOMER}, user=requester)
        assert trial.questions == ["Has order A-17 come back?"]
        return trial.answer(answer, user=outsider)

    return start


def test_its_own_test_passes(manual, db, django_user_model):
    manual["test_the_receipt_states_the_edited_amount"](db, django_user_model)


def test_finance_edits_a_large_refund_and_the_receipt_says_so(start, approver, second_approver, http_service, smtp):
    trial = start("6000")
    [refund] = actions_of(trial)
    with pytest.raises(NotAllowed, match="Finance"):
        decisions.approve(refund, approver, 1)
    decisions.approve(refund, second_approver, 1, payload={"order": "A-17", "amount": "5500.50"})
    decisions.approve(actions_of(trial.proceed())[1], approver, 1)

    assert (trial.proceed().status, statuses(refund)) == ("completed", [*ASKED, "pending_approval", *SENT])
    assert [request.json for request in http_service.requests] == [{"order": "A-17", "amount": "5500.50"}]
    assert [message.text for message in smtp.to(CUSTOMER)] == ["We have refunded 5500.50 for order A-17."]


def test_a_small_refund_is_automatic_and_found_again_when_its_reply_is_lost(start, http_service):
    http_service.script.append("drop")
    refund, receipt = actions_of(start("500"))
    assert statuses(refund) == ["draft", "validated", "approved", "executing", "outcome_unknown", "completed"]
    assert ([request.method for request in http_service.requests], statuses(receipt)) == (["PUT", "GET"], ASKED)


def test_nothing_is_refunded_for_goods_that_never_came_back(start, http_service):
    trial = start("10", "No")
    assert (trial.status, actions_of(trial), http_service.requests) == ("completed", [], [])
